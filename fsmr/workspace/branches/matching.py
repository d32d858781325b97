"""Says which of a branch's tabs, columns and rows are which of the base's.

Each gets an id: its position in the base or, if it is new, a tuple that is the same in the other branch
just if that has added the same one.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

from fsmr.workspace.branches.keys import NO_OUTLINE, Outline
from fsmr.workspace.branches.model import Row, Tab

Id = Hashable
Pairs = dict[int, int]  # from a position in the branch to one in the base
_MOST_COMPARISONS = 250_000  # within one stretch of changed rows that have no keys


@dataclass
class View:
    """One version of a tab, turned if its loader turns it."""

    tab: Tab
    is_turned: bool = False
    outline: Outline = NO_OUTLINE

    def __post_init__(self) -> None:
        self.rows: list[Row] = list(zip(*self.tab.rows, strict=True)) if self.is_turned else self.tab.rows
        self.width = len(self.rows[0]) if self.rows else 0
        self.row_ids: list[Id] = list(range(len(self.rows)))
        self.column_ids: list[Id] = list(range(self.width))  # there may be more, of columns that are blank

    @cached_property
    def row_of(self) -> dict[Id, int]:
        return {id: row for row, id in enumerate(self.row_ids)}

    @cached_property
    def column_of(self) -> dict[Id, int]:
        return {id: at for at, id in enumerate(self.column_ids)}

    def turn(self, row: Any, column: Any) -> tuple[Any, Any]:
        """From its tab's row and column to its own, or back."""
        return (column, row) if self.is_turned else (row, column)

    def projected(self, columns: Sequence[Id]) -> list[Row]:
        """Its rows with these columns."""
        return projected(self.rows, [self.column_of.get(id) for id in columns], self.width)


def projected(rows: list[Row], columns: Sequence[int | None], width: int) -> list[Row]:
    """A column that is None, or past the width, is blank."""
    places = [width if at is None else min(at, width) for at in columns]
    if places == list(range(width)):
        return rows
    pick = itemgetter(*places, width, width)  # so that it always gives a tuple
    return [pick((*row, ""))[:-2] for row in rows]


def tab_ids(base: Mapping[str, Tab], branch: Mapping[str, Tab]) -> dict[str, Id]:
    """A tab of the base is known by its name there."""
    old, new = [name for name in base if name not in branch], [name for name in branch if name not in base]

    def cells(tab: Tab) -> Counter[Any]:
        return Counter(cell for row in tab.rows for cell in row if cell != "")

    gone, added = [cells(base[name]) for name in old], [cells(branch[name]) for name in new]
    pairs = _most_alike(range(len(old)), range(len(new)), lambda a, b: _overlap(gone[a], added[b]))
    renamed = {new[b]: old[a] for b, a in pairs.items()}
    return {name: name if name in base else renamed.get(name, (name,)) for name in branch}


def match(base: View, branch: View) -> None:
    """Gives the branch's columns and rows their ids."""
    if base.rows != branch.rows:
        branch.column_ids = _column_ids(base, branch)
        branch.row_ids = _row_ids(base, branch)


def _column_ids(base: View, branch: View) -> list[Id]:
    old_names, new_names = base.outline.names, branch.outline.names
    filled = ({at: name for at, name in v.outline.names.items() if at < v.width} for v in (base, branch))
    pairs = _unique_pairs(*filled)

    @cache
    def cells(is_base: bool, at: int) -> Counter[Any]:
        """With their records or, where that can be, their rows: many columns have the same few values."""
        view, is_level = base if is_base else branch, len(base.rows) == len(branch.rows) and not old_names
        filled = ((n, row[at]) for n, row in enumerate(view.rows) if row[at] != "")
        return Counter((view.outline.keys.get(n, is_level and n), cell) for n, cell in filled)

    def likeness(a: int, b: int) -> float:
        return _overlap(cells(True, a), cells(False, b)) if cells(True, a) else 0

    old, new = _unpaired(pairs, range(base.width), range(branch.width))
    pairs |= {at: at for at in set(old) & set(new) if likeness(at, at) == 1}
    pairs |= _most_alike(*_unpaired(pairs, old, new), likeness)
    # A column with no name is where it was, even if it is cleared or rewritten.
    old, new = _unpaired(pairs, range(base.width), range(branch.width + base.width))
    unnamed = [at for at in old if at not in old_names], [at for at in new if at not in new_names]
    for gone, added in _stretches(pairs, *unnamed):
        pairs.update(zip(added, gone, strict=False))
    width = max(branch.width, max(pairs, default=-1) + 1)
    ids: list[Id] = []
    after, count = None, 0
    for at in range(width):
        if at in pairs:
            after, count = pairs[at], 0
        elif at not in new_names:
            count += 1
        ids.append(pairs[at] if at in pairs else new_names.get(at) or (None, after, count))
    return ids


def _row_ids(base: View, branch: View) -> list[Id]:
    old_keys, new_keys = base.outline.keys, branch.outline.keys
    pairs = _unique_pairs(old_keys, new_keys)
    shared = [id for id in branch.column_ids if isinstance(id, int)]
    old, new = _unpaired(pairs, range(len(base.rows)), range(len(branch.rows)))
    known = {old_keys.get(row) for row in old} | {None}
    kept = {new_keys.get(row) for row in new} | {None}
    # What is left has no key, or shares one, and is known by its cells.
    old, new = [n for n in old if old_keys.get(n) in kept], [n for n in new if new_keys.get(n) in known]
    before, after = (
        {row: (view.outline.keys.get(row), *cells) for row, cells in zip(rows, some, strict=True)}
        for view, rows in ((base, old), (branch, new))
        for some in [projected([view.rows[n] for n in rows], [view.column_of[c] for c in shared], view.width)]
    )
    pairs |= _unique_pairs(*({n: t for n, t in each.items() if _is_filled(t)} for each in (before, after)))
    replacing: dict[int, Id] = {}
    for gone, added in _stretches(pairs, *_unpaired(pairs, old, new)):
        matcher = SequenceMatcher(None, [before[n] for n in gone], [after[n] for n in added])
        for kind, *ends in matcher.get_opcodes():
            a, b = gone[ends[0] : ends[1]], added[ends[2] : ends[3]]
            found = dict(zip(b, a, strict=True)) if kind == "equal" else _edited_rows(a, b, before, after)
            pairs |= found
            a, b = _unpaired(found, a, b)
            if a := [row for row in a if _is_filled(before[row])]:
                replacing.update((row, ("for", a[0], n)) for n, row in enumerate(b))
    moved = defaultdict(list)
    old, new = _unpaired(pairs, old, new)
    for row in reversed(old):
        moved[before[row]].append(row)
    pairs |= {row: moved[after[row]].pop() for row in new if _is_filled(after[row]) and moved[after[row]]}

    ids: list[Id] = []
    seen, above = Counter[Id](), None
    for row in range(len(branch.rows)):
        if row in pairs:
            ids.append(above := pairs[row])
            continue
        if (key := new_keys.get(row)) is not None and key not in known:
            id: Id = key
        else:
            id = replacing.get(row) or (key, above, *(cell for cell in branch.rows[row] if cell != ""))
        ids.append((id, seen[id]))
        seen[id] += 1
    return ids


def _edited_rows(
    old: list[int], new: list[int], before: Mapping[int, Row], after: Mapping[int, Row]
) -> Pairs:
    """Among rows that stand in the place of others."""

    def likeness(a: int, b: int) -> float:
        (key, *one), (its_key, *other) = before[a], after[b]
        same = [x == y for x, y in zip(one, other, strict=True) if x != "" or y != ""]
        return sum(same) / len(same) if same and key == its_key else 0

    pairs = _most_alike(old, new, likeness) if len(old) * len(new) <= _MOST_COMPARISONS else {}
    if len(old) == len(new) and all(old.index(a) == new.index(b) for b, a in pairs.items()):
        return {b: a for a, b in zip(old, new, strict=True) if before[a][0] == after[b][0]}
    return pairs


def match_renamed_records(base: View, ours: View, theirs: View) -> None:
    """A record whose key both branches have changed, and in two ways, is still one record."""
    gone = [row for row in base.outline.keys if row not in ours.row_of and row not in theirs.row_of]
    key_columns = base.outline.key_columns or ()
    columns = [at for at in range(base.width) if at not in key_columns]
    if not gone or not key_columns:
        return

    def by_place_and_cells(view: View, rows: Iterable[int]) -> dict[int, Hashable]:
        places = [view.column_of.get(at) for at in columns]
        rows = [row for row in rows if view.outline.keys.get(row, (None, 1))[1] == 0]
        cells = projected([view.rows[row] for row in rows], places, view.width)
        above = (view.row_ids[row - 1] if row else None for row in rows)
        return {row: (id, each) for row, id, each in zip(rows, above, cells, strict=True) if _is_filled(each)}

    old = by_place_and_cells(base, gone)
    found = []
    for view, other in (ours, theirs), (theirs, ours):
        new = (n for n, id in enumerate(view.row_ids) if not isinstance(id, int) and id not in other.row_of)
        pairs = _unique_pairs(old, by_place_and_cells(view, new))
        found.append({a: b for b, a in pairs.items()})
    for row in found[0].keys() & found[1].keys():
        for view, rows in zip((ours, theirs), found, strict=True):
            del view.row_of[view.row_ids[rows[row]]]
            view.row_ids[rows[row]], view.row_of[row] = row, rows[row]


def _unique_pairs(old: Mapping[int, Hashable], new: Mapping[int, Hashable]) -> Pairs:
    """Of those that are equal, and the only such on both sides."""
    before, after = _unique(old), _unique(new)
    return {at: before[value] for value, at in after.items() if value in before}


def _unique(values: Mapping[int, Hashable]) -> dict[Hashable, int]:
    places = dict(zip(values.values(), values, strict=True))
    if len(places) < len(values):
        for value in {value for at, value in values.items() if places[value] != at}:
            del places[value]
    return places


def _unpaired(pairs: Pairs, old: Iterable[int], new: Iterable[int]) -> tuple[list[int], list[int]]:
    taken = set(pairs.values())
    return [at for at in old if at not in taken], [at for at in new if at not in pairs]


def _stretches(pairs: Pairs, old: list[int], new: list[int]) -> list[tuple[list[int], list[int]]]:
    """The old and the new ones that follow the same pair or, failing that, precede it."""
    found = []
    for step in 1, -1:
        before = dict(_by_neighbour(old[::step], {at: at for at in pairs.values()}, step))
        after = dict(_by_neighbour(new[::step], pairs, step))
        found += [(before.pop(at)[::step], after.pop(at)[::step]) for at in list(after) if at in before]
        old, new = (sorted(at for some in each.values() for at in some) for each in (before, after))
    return found


def _by_neighbour(places: list[int], pairs: Pairs, step: int) -> Iterator[tuple[int | None, list[int]]]:
    paired = sorted(pairs) if places else []

    def neighbour(at: int) -> int | None:
        index = bisect_left(paired, at) - (step > 0)
        return pairs[paired[index]] if 0 <= index < len(paired) else None

    return ((at, list(some)) for at, some in groupby(places, neighbour))


def _most_alike(old: Iterable[int], new: Sequence[int], likeness: Callable[[int, int], float]) -> Pairs:
    """Those that are at least half alike: the most alike first, and then the nearest."""
    scores = [(-score, abs(a - b), a, b) for a in old for b in new if (score := likeness(a, b)) >= 0.5]
    pairs: Pairs = {}
    taken = set()
    for *_, a, b in sorted(scores):
        if a not in taken and b not in pairs:
            pairs[b] = a
            taken.add(a)
    return pairs


def _overlap(one: Counter[Any], other: Counter[Any]) -> float:
    size = one.total() + other.total()
    return 2 * (one & other).total() / size if size else 1


def _is_filled(row: Row) -> bool:
    return any(cell not in ("", None) for cell in row)
