"""Settles whether each mapping is a struct, a union or a map, and joins those that are one type."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from fsmr.types.syntax import folded
from fsmr.workspace.inference.naming import is_generated, one_of
from fsmr.workspace.inference.shapes import (
    Draft,
    DraftKind,
    Fields,
    MappingShape,
    Writing,
    join,
    join_mappings,
    make_map,
    ungroup,
)
from fsmr.workspace.inference.targets import Keys

_FIELD_NAME = re.compile(r"[^\d\W][\w -]*|[@$#][\w:]+|\w+:\w+")
_SPARSE_NAMES = 6
_FEW_VARIANTS = 3
_NEARLY_ALL = 0.8
_SLIPS = 0.25  # of a struct's names, at most


def settle_list(shape: Draft, writing: Writing) -> None:
    """Where a lone value is how a list of one is written, makes it an item."""
    is_joined = DraftKind.JOINED in shape.kinds and not (shape.has_prose or shape.is_key)
    if (writing is Writing.MARKUP) if DraftKind.LIST in shape.kinds else is_joined:
        assert shape.items
        lone = replace(shape, kinds=shape.kinds - {DraftKind.JOINED, DraftKind.LIST}, nulls=0, items=None)
        lone.count = shape.sample.total()
        shape.kinds, shape.mapping, shape.sample = {DraftKind.LIST}, None, Counter()
        join(shape.items, lone)


def family(shape: Draft) -> frozenset[DraftKind]:
    """Its kinds, without the differences that one type can cover."""
    wider = {DraftKind.INT: DraftKind.FLOAT, DraftKind.DATE: DraftKind.TEXT}
    return frozenset(wider.get(kind, kind) for kind in shape.kinds)


def are_distinct(names: Collection[str]) -> bool:
    """As the names in one declaration must be."""
    return len(set(map(folded, names))) == len(names)


def is_map(mapping: MappingShape, keys: Keys) -> bool:
    names = mapping.names()
    if any(not name or name.startswith("!") for name in names):
        return True
    if not are_distinct(names) and not _are_slips(mapping):
        return True
    if mapping.is_row or mapping.writing is Writing.MARKUP or not names:
        return False
    odd = sum(not _FIELD_NAME.fullmatch(name) or is_generated(name) for name in names)
    if odd * 2 > len(names) or (odd * 2 == len(names) and any(map(is_generated, names))):
        return True
    if len(mapping.groups) > 1 or not _are_alike([shape for _, shape in mapping.fields()]):
        return False
    [group] = mapping.groups.values()
    filled = group.present.total() / (len(names) * group.count)
    if len(names) >= _SPARSE_NAMES and filled < 1 / 3:
        return True
    return filled < 1 and len(names) > 1 and len(keys.lacking(names)) < len(keys.targets)


def _are_slips(mapping: MappingShape) -> bool:
    """Whether its names that differ only in spelling are a few typing slips, which aliases can read."""
    names = mapping.names()
    others = len(names) - len(set(map(folded, names)))
    return not mapping.keeps_spellings and others <= _SLIPS * len(names)


def _are_alike(shapes: list[Draft]) -> bool:
    if len({family(shape) for shape in shapes if shape.kinds}) > 1:
        return False
    inner = [set(shape.mapping.names()) for shape in shapes if shape.mapping]
    every = set().union(*inner)
    return all(len(names) * 2 >= len(every) for names in inner)


def is_union(mapping: MappingShape) -> bool:
    """Whether the tag explains most of why records lack fields that others have."""
    if len(mapping.groups) < 2 or not are_distinct([str(tag) for tag in mapping.groups]):
        return False
    if _tag_is_a_name(mapping):
        return False
    counts = [(group.count, field_paths(group)) for group in mapping.groups.values()]
    usual = {path for count, paths in counts for path, found in paths.items() if found * 2 > count}
    # A gap is a record that lacks one of those fields. It is explained if its whole variant does.
    gaps = sum(count - paths[path] for count, paths in counts for path in usual)
    explained = [(count, path) for count, paths in counts for path in usual if path not in paths]
    if len(counts) > _FEW_VARIANTS and len({path for _, path in explained}) < 2:
        return False  # an enum, and one optional field
    return sum(count for count, _ in explained) >= max(2, gaps / 2, mapping.count / 2)


def _tag_is_a_name(mapping: MappingShape) -> bool:
    """Whether nearly each record has a tag of its own, which would explain any gap."""
    is_key = any(name == mapping.tag and shape.is_key for name, shape in mapping.fields())
    return len(mapping.groups) > _NEARLY_ALL * mapping.count and (
        is_key or len(mapping.groups) > _FEW_VARIANTS
    )


def field_paths(group: Fields) -> Counter[tuple[str, ...]]:
    """How many records have each field, and each field of a field."""
    found = Counter[tuple[str, ...]]({(name,): count for name, count in group.present.items()})
    for name, shape in group.shapes.items():
        for inner in shape.mapping.groups.values() if shape.mapping else ():
            # A shared struct has counted the records of other places too.
            share = min(1, shape.count / shape.mapping.count) if shape.mapping else 1
            found.update({(name, each): round(count * share) for each, count in inner.present.items()})
    return found


class _Use(NamedTuple):
    mapping: MappingShape
    name: str
    table: str
    outer: tuple[MappingShape, ...]


def settle(rows: Mapping[str, tuple[Draft, Writing]], keys: Keys) -> None:
    # Tags are judged last, on all the records of a type: one small table may show too little.
    # So are types of different names, which may only seem alike until all their records are together.
    for judge_tags, across_names in ((False, False), (True, False), (True, True)):
        while _share(_uses(rows, keys, judge_tags), keys, across_names):
            pass


def _uses(rows: Mapping[str, tuple[Draft, Writing]], keys: Keys, judge_tags: bool) -> Iterator[_Use]:
    """Each mapping that holds records, outermost first."""
    waiting: deque[tuple[Draft, Writing, str, str, tuple[MappingShape, ...]]] = deque(
        (shape, writing, one_of(table), table, ()) for table, (shape, writing) in rows.items()
    )
    seen: set[MappingShape] = set()
    while waiting:
        shape, writing, name, table, outer = waiting.popleft()
        settle_list(shape, writing)
        if shape.kinds == {DraftKind.LIST} and shape.items:
            waiting.append((shape.items, writing, name, table, outer))
        if shape.kinds != {DraftKind.MAPPING} or (mapping := shape.mapping) is None or mapping in seen:
            continue
        seen.add(mapping)
        if not mapping.entries and is_map(mapping, keys):
            make_map(mapping)
        if mapping.entries:
            waiting.append((mapping.entries[1], writing, name, table, outer))
            continue
        if judge_tags and mapping.tag and not is_union(mapping):
            ungroup(mapping)
        for group in mapping.groups.values():
            for usual, *others in group.spellings():
                for other in others:
                    join(group.shapes[usual], group.shapes[other])
                    group.shapes[other] = group.shapes[usual]
        yield _Use(mapping, name, table, outer)
        inner = (*outer, mapping)
        waiting += [(each, writing, one_of(field), table, inner) for field, each in mapping.fields()]


def _share(uses: Iterable[_Use], keys: Keys, across_names: bool) -> bool:
    """Joins each mapping to an earlier one that is like it. Says whether any was."""
    earlier: dict[str | frozenset[str], list[_Use]] = defaultdict(list)  # by name, and by its fields' names
    has_joined = False
    for use in uses:
        mapping, names = use.mapping, frozenset(use.mapping.names())
        if not names:
            continue
        likely = [*earlier[use.name], *(earlier[names] if across_names else ())] if not mapping.is_row else []
        like = next((each.mapping for each in likely if _is_one_type(each, use, keys)), None)
        like = like or next((each for each in use.outer if _is_recursive(each.current, mapping)), None)
        if like:
            join_mappings(like, mapping)
            has_joined = True
        elif not mapping.is_row:  # Two tables with the same columns are still two types.
            earlier[use.name].append(use)
            earlier[names].append(use)
    return has_joined


def _is_one_type(first: _Use, second: _Use, keys: Keys) -> bool:
    one, other = first.mapping.current, second.mapping
    if one is other or one.entries or one.is_row or not _can_join(one, other):
        return False
    ours, theirs = _paths(one, other), _paths(other, one)
    if first.name != second.name:
        if ours != theirs or len(one.names()) < 2:
            return False
    elif not _overlap(ours, theirs):
        return False
    shapes = dict(one.fields())
    return not any(
        _point_apart(shapes[name], shape, keys) for name, shape in other.fields() if name in shapes
    )


def _is_recursive(outer: MappingShape, inner: MappingShape) -> bool:
    if outer is inner or outer.entries or not _can_join(outer, inner):
        return False
    if outer.tag and outer.groups.keys() & inner.groups.keys():
        return _overlap(_paths(outer, inner), _paths(inner, outer))
    ours, theirs = _paths(outer, inner), _paths(inner, outer)
    if len(outer.groups) == len(inner.groups) == 1 and not outer.tag:
        ours, theirs = {path[:1] for path in ours}, {path[:1] for path in theirs}
    # The leaves of a tree may lack the field that holds the branches.
    return len(ours & theirs) >= 2 and len(ours ^ theirs) <= 1 + len(ours) // 5


def _can_join(one: MappingShape, other: MappingShape) -> bool:
    """Whether no field would become `any`, and no union be lost."""
    if one.writing is not other.writing or one.tag != other.tag:
        return False
    pairs = [
        (family(shape), family(one.groups[tag].shapes[name]))
        for tag, group in other.groups.items()
        if tag in one.groups
        for name, shape in group.shapes.items()
        if name in one.groups[tag].shapes
    ]
    return all(ours <= theirs or theirs <= ours for ours, theirs in pairs)


def _paths(mapping: MappingShape, beside: MappingShape) -> set[tuple[str, ...]]:
    """The fields of the variants that both have, or else of all."""
    tags = mapping.groups.keys() & beside.groups.keys() or mapping.groups
    return {path for tag in tags for path in field_paths(mapping.groups[tag])}


def _overlap(ours: set[tuple[str, ...]], theirs: set[tuple[str, ...]]) -> bool:
    both = len(ours & theirs)
    return both >= 0.75 * min(len(ours), len(theirs)) and both >= 0.6 * len(ours | theirs)


def _point_apart(one: Draft, other: Draft, keys: Keys) -> bool:
    """Whether each holds keys, and of different tables."""
    ours = keys.holding(one)
    return bool(ours and (theirs := keys.holding(other)) and not set(ours) & set(theirs))
