"""Merges three versions of a file: writes one side's cells into the other's file, and checks the result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.wording import show
from fsmr.formats.content import RawFile
from fsmr.formats.errors import LoadError
from fsmr.formats.sheets.workbook import KnownRows, chosen_names
from fsmr.formats.sheets.writing import write_changes
from fsmr.workspace.branches.carrying import Target, changes_towards
from fsmr.workspace.branches.cells import CellMerge, Side, decided, differ_in_order, is_reordered
from fsmr.workspace.branches.comparing import FORMULA, Comparison, Version
from fsmr.workspace.branches.keys import NO_OUTLINE, Outline, Reader
from fsmr.workspace.branches.matching import Id, View, match, match_renamed_records, tab_ids
from fsmr.workspace.branches.model import Contents, Feature, Tab
from fsmr.workspace.branches.reading import read_contents


class Merged(NamedTuple):
    content: bytes
    conflicts: list[Diagnostic]  # their spans are in `content`
    notices: list[str]


class _Branch:
    """A side's version, and its edits but those to values."""

    def __init__(self, base: Version, version: Version) -> None:
        self.version, comparison = version, Comparison(base, version)
        self.cells = list(comparison.changed_cells())
        pairs = list(comparison.pairs(base.contents.features, version.contents.features))
        self.added = [new for old, new in pairs if new and (not old or comparison.has_grown(old, new))]
        self.removed = [old for old, new in pairs if old and not new]
        is_sorted = any(is_reordered(v.row_ids) or is_reordered(v.column_ids) for v in version.views.values())
        # Reasons to start from this side's file, the strongest first.
        self.claims = (
            any(isinstance(each.row, int) and isinstance(each.column, int) for each in self.cells),
            bool(self.added or self.removed),
            is_sorted,
            bool(self.cells),
            version.contents.view != base.contents.view,
        )

    def restyled(self, tab: Id) -> dict[Id, list[Id]]:
        rows = defaultdict(list)
        for each in self.cells:
            if each.tab == tab:
                row, column = self.version.views[tab].turn(each.row, each.column)
                rows[row].append(column)
        return rows


class _Attempt(NamedTuple):
    result: Version
    losses: list[Diagnostic]  # the `field` of each has the ids of its tab, its row and its column


class Merge:
    """Raises LoadError if a version cannot be read, or the file cannot be merged by key."""

    def __init__(self, readers: Sequence[Reader], base: bytes, ours: bytes, theirs: bytes) -> None:
        loader = next((each for each in readers if each.has_key), readers[0]).loader

        def read(name: str, content: bytes) -> Contents:
            try:
                return read_contents(RawFile(loader.use, content, loader.options, 1), self._known)
            except LoadError as error:
                error.reword(message=f"in {name}, {error.first.message}")
                raise

        self._known: KnownRows = {}
        contents = list(map(read, ("the base", "our side", "their side"), (base, ours, theirs)))
        self._readers = readers
        self._keyless: set[Id] = set()  # the tabs whose rows have their place for a key
        tabs = [
            {id: each.tabs[name] for name, id in tab_ids(contents[0].tabs, each.tabs).items()}
            for each in contents
        ]
        views: list[dict[Id, View]] = [{}, {}, {}]
        for id in dict.fromkeys(id for some in tabs for id in some):
            having = [at for at, some in enumerate(tabs) if id in some]
            matched = self._matched(id, [(contents[at], tabs[at][id]) for at in having])
            for at, view in zip(having, matched, strict=True):
                views[at][id] = view
        self._base, *versions = map(Version, contents, views)
        self._branches = {side: _Branch(self._base, each) for side, each in zip(Side, versions, strict=True)}

    def _matched(self, id: Id, tabs: list[tuple[Contents, Tab]]) -> list[View]:
        """The views of a tab's versions, of which the base's is the first unless the tab is new."""
        if isinstance(id, tuple) or all(tab.rows == tabs[0][1].rows for _, tab in tabs):
            return [View(tab) for _, tab in tabs]
        readers = [
            reader
            for reader in self._readers
            if any(not c.book or tab.name in chosen_names(c.book, reader.loader.options) for c, tab in tabs)
        ]
        choices = (_views(reader, [tab for _, tab in tabs]) for reader in readers if reader.has_key)
        # Of several jobs' keys, the one that tells the most records apart.
        views = max(filter(None, choices), key=lambda some: _count_of_keys(some[0].outline), default=None)
        if readers and (views is None or any(reader.counts_rows for reader in readers)):
            if not tabs[0][0].book:
                raise LoadError("its key is not in its cells")
            self._keyless.add(id)
        base, *branches = views = views or [View(tab) for _, tab in tabs]
        for view in branches:
            match(base, view)
        if len(branches) == 2:
            match_renamed_records(*views)
        return views

    def result(self, winner: Side | None) -> Merged:
        """With each conflict settled for the `winner`. With none, it is to be the base of another merge."""
        merges, conflicts = {}, []
        for id, base in self._base.views.items():
            if all(id in branch.version.views for branch in self._branches.values()):
                merges[id] = self._cell_merge(id, base, winner)
                conflicts += [each._replace(field=(id, *each.field)) for each in merges[id].conflicts]
        disputed = {each.field for each in conflicts}
        attempts: dict[Side, _Attempt | LoadError] = {}
        for start in sorted(Side, key=lambda side: self._branches[side].claims, reverse=True):
            try:
                attempts[start] = attempt = self._attempt(start, merges, disputed)
            except LoadError as error:
                attempts[start] = error
            else:
                if not attempt.losses:
                    break
        else:
            if isinstance(chosen := attempts[start := decided(winner)], LoadError):
                raise chosen
            attempt = chosen
            losses = (
                each for found in attempts.values() if isinstance(found, _Attempt) for each in found.losses
            )
            conflicts += dict.fromkeys(losses)
        located = [_located(attempt.result, each) for each in conflicts]
        return Merged(attempt.result.contents.file.content, located, list(self._notices(start, merges)))

    def _cell_merge(self, id: Id, base: View, winner: Side | None) -> CellMerge:
        views = {side: branch.version.views[id] for side, branch in self._branches.items()}
        restyled = {side: branch.restyled(id) for side, branch in self._branches.items()}
        ours, theirs = (view.rows for view in views.values())
        if id not in self._keyless or base.rows in (ours, theirs) or ours == theirs:
            return CellMerge(base, views, restyled, winner)
        loser = decided(winner).other
        merge = CellMerge(base, views | {loser: base}, restyled | {loser: {}}, winner)
        message = f"both sides have changed the tab {show(base.tab.name)}, whose key is not in its cells"
        merge.conflicts = [Diagnostic(message, field=(None, None))]
        return merge

    def _attempt(self, start: Side, merges: dict[Id, CellMerge], disputed: set[tuple[Id, ...]]) -> _Attempt:
        own, other = (self._branches[side].version for side in (start, start.other))
        targets = {id: Target.of(merge, start) for id, merge in merges.items()}
        changes = [
            c for id, each in targets.items() for c in changes_towards(each, own.views[id], other.views[id])
        ]
        contents = own.contents
        if changes:
            file = contents.file._replace(content=write_changes(contents.file, changes).content)
            contents = read_contents(file, self._known)
        views, losses = {}, []
        for id, view in own.views.items():
            views[id] = written = View(contents.tabs[view.tab.name], view.is_turned)
            target = targets.get(id)
            written.row_ids, written.column_ids = (target or view).row_ids, (target or view).column_ids
            for cell in target.missing_in(written, other.views[id]) if target else ():
                losses.append(_loss(start.other, "a cell", (id, *cell)))
        result = Version(contents, views)
        for id, view in other.views.items():
            kept = own.views.get(id) or self._base.views.get(id)
            if id not in merges and kept and kept.rows != view.rows:
                losses.append(_loss(start.other, f"the tab {show(view.tab.name)}", (id, None, None)))
        is_rewritten = any(each.moves_lines_of(own.views[id]) for id, each in targets.items())
        for side in Side:
            branch, is_whole = self._branches[side], side is start and is_rewritten
            if is_whole:  # only values have moved, so all else is checked, as if it had been added to nothing
                branch = _Branch(Version(contents._replace(features=[]), {}), own)
            losses += self._losses(side, branch, result, disputed, is_whole)
        return _Attempt(result, losses)

    def _losses(
        self, side: Side, branch: _Branch, result: Version, disputed: set[tuple[Id, ...]], is_whole: bool
    ) -> Iterator[Diagnostic]:
        version, comparison = branch.version, Comparison(branch.version, result)
        disputed_rows, disputed_columns = ({(each[0], each[at]) for each in disputed} for at in (1, 2))
        for kind, tab, *place in comparison.lost_cells(branch.cells):
            row, column = version.views[tab].turn(*place)
            view = result.views.get(tab)
            is_gone = view and (row not in view.row_of or column not in view.column_of)
            is_settled = (tab, row) in disputed_rows or (tab, column) in disputed_columns
            is_listed = not disputed.isdisjoint([(tab, row, column), (tab, row, None), (tab, None, None)])
            if not (is_listed or (is_gone and (is_whole or is_settled))):
                written = version.upright(tab).written_formula(*place) if kind == FORMULA else None
                what = f"a formula to {show(f'={written}')}" if written else kind
                yield _loss(side, what, (tab, row, column))
        if not branch.added and not branch.removed:
            return
        pairs = list(comparison.pairs(version.contents.features, result.contents.features))
        missing = {old for old, new in pairs if not new}
        extra = [new for old, new in pairs if new and not old]
        with_base = Comparison(self._base, result)
        lost = [(version, each) for each in branch.added if each in missing]
        lost += [
            (self._base, old) for old in branch.removed if any(with_base.resembles(old, new) for new in extra)
        ]
        for holder, feature in lost:
            yield _loss(side, feature.kind, _place_of(holder, feature))

    def _notices(self, start: Side, merges: Iterable[Id]) -> Iterator[str]:
        for id in merges:
            ours, theirs = (branch.version.views[id] for branch in self._branches.values())
            for noun, one, other in (
                ("rows", ours.row_ids, theirs.row_ids),
                ("columns", ours.column_ids, theirs.column_ids),
            ):
                if is_reordered(one) and is_reordered(other) and differ_in_order(one, other):
                    where = f" of {show(ours.tab.name)}" if ours.tab.name else ""
                    yield f"both sides have sorted the {noun}{where}, and the order is {start.value}"


def _views(reader: Reader, tabs: list[Tab]) -> list[View] | None:
    """None if no version has the reader's key."""
    outlines = [reader.outline(tab.sheet) if tab.sheet and tab.rows else NO_OUTLINE for tab in tabs]
    if (named := next((each for each in outlines if each.key_columns is not None), None)) is None:
        return None
    for at, (tab, outline) in enumerate(zip(tabs, outlines, strict=True)):
        if outline.key_columns is None and tab.sheet and tab.rows:
            # The key's column has another name there than in the config, which is that of one branch.
            if any(
                outline.names.get(each) in (None, *named.names.values()) for each in named.key_columns or ()
            ):
                return None
            outlines[at] = reader.outline(tab.sheet, named.key_columns)
    is_turned = bool(reader.loader.options.get("transpose"))
    return [View(tab, is_turned, outline) for tab, outline in zip(tabs, outlines, strict=True)]


def _count_of_keys(outline: Outline) -> int:
    return len(set(outline.keys.values()))


def _loss(side: Side, what: str, place: tuple[Id, ...]) -> Diagnostic:
    message = f"{side.value} has changed {what}, which fsmr cannot carry over into {side.other.value}"
    return Diagnostic(message, field=place)


def _place_of(version: Version, feature: Feature) -> tuple[Id, ...]:
    id = version.id_of(feature.tab)
    (_, rows, columns), region = version.upright(id), next(iter(feature.regions), None)
    if region and region.tab == feature.tab and region.top < len(rows.ids) and region.left < len(columns.ids):
        return id, *version.views[id].turn(rows.ids[region.top], columns.ids[region.left])
    return id, None, None


def _located(result: Version, conflict: Diagnostic) -> Diagnostic:
    """At its cell or its row, if the result has that."""
    id, row_id, column_id = conflict.field
    conflict, view = conflict._replace(field=()), result.views.get(id)
    if not view or not view.tab.sheet:
        return conflict
    row, column = view.turn(view.row_of.get(row_id), view.column_of.get(column_id))
    if row is None:
        tab = view.tab.name
        return conflict._replace(message=f"in {show(tab)}, {conflict.message}") if tab else conflict
    return conflict.at(view.tab.sheet.span(row + 1, column), None)
