"""Completions, hovers, definitions, references, symbols and renames."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

from fsmr.config.files import TypeFiles
from fsmr.config.model import Within
from fsmr.config.section import Section
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import part_at
from fsmr.core.keys import elements_of
from fsmr.core.markers import INVALID, marker_of
from fsmr.core.merging import settle
from fsmr.core.spans import Span
from fsmr.core.suggest import Suggestion
from fsmr.core.wording import counted, dotted, show
from fsmr.formats.content import ZIP_START, FileText, RawFile, Splice
from fsmr.plan.mappers import INDEX
from fsmr.types.model import ABSENT, Enumeration, Field, Flags, Named, RefTo, Struct, Union, parts_of
from fsmr.types.rules import expressions_in
from fsmr.types.syntax import spell
from fsmr.workspace.choices import Choice, first, label_of, rows_like
from fsmr.workspace.language.cursor import as_typed, inside_quotes, places_of, text_of, underlined
from fsmr.workspace.language.in_config import spot_in_config
from fsmr.workspace.language.in_sources import spot_in_source
from fsmr.workspace.language.project import Project, Spot, Target
from fsmr.workspace.model import Layer, Occurrence, Path, Place, WrittenField
from fsmr.workspace.proposal import Proposal, Request
from fsmr.workspace.rename.declared import Search, declared_name
from fsmr.workspace.rename.renaming import RenameDeclared, RenameKey

_COMPLETIONS = 200  # with more, the editor asks again at the next letter
_SYMBOLS = 50  # each costs the reading of a file
_LINES = 25  # of one block of a hover


class Location(NamedTuple):
    file: str
    text: FileText | None  # None for a workbook or an asset
    start: int = 0
    end: int = 0


class Found(NamedTuple):
    spot: Spot
    location: Location  # of its word


class Block(NamedTuple):
    """A paragraph of a hover."""

    text: str
    is_code: bool = False


class FileEdits(NamedTuple):
    file: str
    text: FileText
    splices: list[Splice]
    moves_to: str | None = None


def find(project: Project, path: str, text: FileText, offset: int) -> Found | None:
    spot, written = None, text.text
    if project.is_config(path):
        spot = spot_in_config(project, path, written, offset)
    elif source := project.source(path):
        spot = spot_in_source(project, source, written, offset)
    if spot is None:
        return None
    return Found(spot, Location(path, text, *spot.word.offsets(written, inside_quotes(written, offset))))


def completions(project: Project, found: Found) -> tuple[list[tuple[Choice, str]], bool]:
    """Each choice with what to write for it, and whether a further letter may bring others."""
    spot, (path, text, _, end) = found
    assert text
    some, has_more = first(spot.choices(), _COMPLETIONS)
    write = partial(as_typed, is_key=spot.offers_keys, loader=project.loader(path), text=text.text, end=end)
    # What is in the config's expressions and types is no value, and stands as it is.
    written = [
        write(each.label, is_text=isinstance(each.value, str | list))
        if spot.offers_keys or each.value is not None
        else each.label
        for each in some
    ]
    return list(zip(some, written, strict=True)), has_more


def marked(
    project: Project, file: str, found: Sequence[Diagnostic]
) -> Iterator[tuple[Location, Suggestion | None]]:
    """What to underline for each of a file's diagnostics, and what may take its place."""
    text = None if any(each.cell for each in found) else project.text(file)
    for each in found:
        if text is None:
            yield Location(file, None), None
            continue
        start, end = underlined(text, each.span or Span(1, None, 1, None))
        places = []
        if isinstance(hint := each.hint, Suggestion) and each.span:
            places = places_of(hint.word, text, start, end)
            if not places and each.end_line != each.line:
                places = places_of(hint.word, text, *text.offsets(each.span))
        if isinstance(hint, Suggestion) and len(places) == 1:  # of several, it is not known which is meant
            yield Location(file, text, *places[0]), hint
        else:
            yield Location(file, text, start, end), None


# Hovers


def hover(project: Project, spot: Spot) -> list[Block]:
    blocks = [Block(spot.doc)] if spot.doc else []
    if spot.target and spot.target != spot.record:
        blocks += _described(project, spot.target)
    if spot.field and not blocks:
        blocks += _described(project, spot.field)
    return blocks + (list(_unwritten(project, spot.record)) if spot.record else [])


def _described(project: Project, target: Target) -> list[Block]:
    what, owner, name = target
    declared = project.system.declarations.get(name if what == "type" else owner)
    lines: list[str] = []
    doc = None
    if what == "key":
        return list(_row(project, target))
    if what == "asset":
        lines = [project.config.root.relative(_asset_file(project, target))]
    elif what == "table" and (job := project.config.jobs.get(name)):
        tables = project.analysis.tables if project.analysis else {}
        lines = [
            f"{name}: {job.type or 'any'}"
            + (f"  # {counted(len(tables[name]), 'row')}" if name in tables else "")
        ]
    elif what == "type" and declared:
        lines, doc = [f"{name}:", *(f"  {each}" for each in _contents(declared))], declared.doc
    elif what == "field" and (field := _field(project, target)):
        options = {"min": field.min, "max": field.max, "pattern": field.pattern}
        lines = [f"{owner}.{name}: {spell(field.type)}"]
        lines += [f"default: {show(field.default)}"] * (field.default is not ABSENT)
        lines += [f"{option}: {show(value)}" for option, value in options.items() if value is not None]
        lines += [f"compute: {field.compute}"] * bool(field.compute)
        doc = field.doc
    elif what == "field" and isinstance(declared, Union):
        lines, doc = [f"{owner}.{name}: {' | '.join(declared.variants)}"], declared.doc
    elif what == "member" and isinstance(declared, Union) and name in declared.variants:
        return _described(project, Target("type", "", declared.variants[name]))
    elif what == "member" and isinstance(declared, Enumeration | Flags):
        for member in (each for each in declared.members if each.name == name):
            lines, doc = [f"{owner}.{name}: {member.value}"], member.doc
    return [_code(lines)] * bool(lines) + [Block(doc or "")] * bool(doc)


def _contents(declared: Struct | Union | Enumeration | Flags) -> list[str]:
    if isinstance(declared, Struct):
        return [f"{each.name}: {spell(each.type)}" for each in declared.fields]
    if isinstance(declared, Union):
        return [f"{name}: {struct}" for name, struct in declared.variants.items()]
    return [f"{each.name}: {each.value}" for each in declared.members]


def _row(project: Project, target: Target) -> Iterator[Block]:
    if not (project.analysis and project.is_written(target)):
        return
    table, languages = project.analysis.tables[target.owner], project.config.jobs[target.owner].languages
    row: Any
    if languages:
        row = {each: table[each, target.name] for each in languages if (each, target.name) in table}
    else:
        row = table.get(target.name, ABSENT)
    if row is ABSENT and target.name in (records := project.analysis.records_table(target.owner)):
        row = settle(records[target.name])  # an abstract one
    title = f"{target.owner}[{show(target.name)}]"
    if row is ABSENT:
        yield Block(f"{title} has no row, because of an error.")
    elif isinstance(row, dict):
        values = ((name, value) for name, value in row.items() if name != INVALID and value is not None)
        yield _code([f"{title}:", *(f"  {name}: {_shown(value, bool(languages))}" for name, value in values)])
    else:
        yield _code([f"{title}: {_shown(row)}"])
    if places := project.analysis.records(target.owner, project.stored_key(target)):
        yield Block("Written in " + ", ".join(map(_named, places[:5])))


def _unwritten(project: Project, target: Target) -> Iterator[Block]:
    """The values of a row that its own record does not show."""
    analysis, job = project.analysis, project.config.jobs[target.owner]
    if not analysis or job.languages or target.name not in analysis.tables.get(job.name, ()):
        yield from _row(project, target)
        return
    notes = {
        each.field: (each, note) for each in analysis.fields(job.name, target.name) if (note := _origin(each))
    }
    ranked = sorted(notes.values(), key=lambda each: each[1] == Layer.DEFAULT.value)
    lines = [f"  {dotted(each.field)}: {_shown(each.value)}  # {note}" for each, note in ranked]
    yield _code([f"{job.name}[{show(target.name)}]" + ":" * bool(lines), *lines])


def _origin(written: WrittenField) -> str | None:
    place = written.place
    if written.working:
        return " = ".join(dict.fromkeys(written.working))
    if place is None or place.layer is Layer.RECORD:
        return None
    if place.layer is Layer.DEFAULT:
        return Layer.DEFAULT.value if written.value not in (None, [], {}) else None
    return f"from {f'{show(place.parent)}, ' * (place.parent is not None)}{_named(place)}"


def _shown(value: Any, is_whole: bool = False) -> str:
    return "?" if marker_of(value) == INVALID else show(value, 2000 if is_whole else 100)


def _named(place: Place) -> str:
    return f"{place.path}, {place.cell}" if place.cell else place.path + f":{place.line}" * bool(place.line)


def _code(lines: Sequence[str]) -> Block:
    more = [f"  # and {len(lines) - _LINES:,} more"] * (len(lines) > _LINES)
    return Block("\n".join([*lines[:_LINES], *more]), is_code=True)


def _field(project: Project, target: Target) -> Field | None:
    is_struct = isinstance(project.system.declarations.get(target.owner), Struct)
    child = project.system.child(Named(target.owner), target.name) if is_struct else None
    return child and child.field


def _asset_file(project: Project, target: Target) -> str:
    return os.path.normpath(os.path.join(project.config.assets[target.owner], target.name))


# Locations


def definitions(project: Project, target: Target | None) -> list[Location]:
    """None in a workbook, which an editor cannot show. The hover names those."""
    if target is None:
        return []
    what, owner, name = target
    if what == "asset":
        return [Location(file, None)] if os.path.isfile(file := _asset_file(project, target)) else []
    if what == "key":
        if not (project.analysis and project.is_written(target)):
            return []
        places = project.analysis.records(owner, project.stored_key(target))
        return _locations(project, [(each, elements_of(name)[0]) for each in places if not each.cell])
    written = project.config.types.declarations.get(owner) or {}
    at: Path | None = None
    if what == "table" and name in project.config.jobs:
        at = ("jobs", name)
    elif what == "type" and name in project.system.declarations:
        at = ("types", name)
    elif what == "field" and (field := _field(project, target)):
        at = ("types", field.declared_in, "fields", name)
    elif what == "field" and written.get("tag") == name:
        at = ("types", owner, "tag")
    elif what == "member":
        for kind in (each for each in ("enum", "flags", "union") if name in written.get(each, ())):
            at = (
                "types",
                owner,
                kind,
                written[kind].index(name) if isinstance(written[kind], list) else name,
            )
    return _locations(project, [(place, name) for place in _in_config(project, [at] if at else [])])


def references(project: Project, target: Target | None) -> list[Location]:
    if target is None:
        return []
    what, owner, name = target
    analysis, system, config = project.analysis, project.system, project.config
    owners, in_rows, in_config = frozenset([owner or name]), list[Any](), list[Path]()
    if what == "key" and analysis and owner in analysis.tables:
        # An index is written nowhere: its place would be some other word of the row.
        indexes = {table for table, job in config.jobs.items() if job.mapper is INDEX}
        in_rows += (
            each for each in analysis.uses(owner, project.stored_key(target)) if each.table not in indexes
        )
    elif what in ("field", "member") and definitions(project, target):
        # They are what a rename would change.
        renamed = declared_name(system, what, _declared_as(project, target), "\0")
        search, owners = Search(renamed, system.written), renamed.owners
        for table, typed in system.tables.items():
            if analysis and table in analysis.tables and search.reaches(typed.value):
                in_rows += (
                    Occurrence(table, key, change.path, part_at(row, change.path))
                    for key, row in analysis.tables[table].items()
                    for change in search.changes(typed.value, row)
                )
    elif what in ("type", "table"):
        in_config += _naming(project, target)
    for at, expression in expressions_in(config, system):
        uses = (each for each in expression.uses if (each.what, each.name) == (what, name))
        in_config += [(*at, Within(expression.text, *each[3:])) for each in uses if each.owner in owners]
    places = [each for each in analysis.places(in_rows) if each] if analysis else []
    places = [each for each in places if each.layer not in (Layer.DEFAULT, Layer.COMPUTED)]
    places += _in_config(project, in_config)
    return _locations(project, [(each, elements_of(name)[-1]) for each in places])


def _naming(project: Project, target: Target) -> Iterator[Path]:
    """The places of the types and options that name a type or a table."""
    system, name = project.system, target.name

    def is_in(type: Any) -> bool:
        if target.what == "type":
            return Named(name) in parts_of(type)
        return any(isinstance(each, RefTo) and name in each.tables for each in parts_of(type))

    for owner, declared in system.declarations.items():
        if isinstance(declared, Struct):
            yield from (each.place("type") for each in declared.fields if is_in(each.type))
            yield from [("types", owner, "extends")] * is_in(Named(declared.base or ""))
        elif isinstance(declared, Union):
            variants = declared.variants.items()
            yield from (("types", owner, "union", each) for each, struct in variants if is_in(Named(struct)))
    for table, job in project.config.jobs.items():
        yield from [("jobs", table, "type")] * (table in system.tables and is_in(system.tables[table].value))
        if target.what == "table":
            for option, tables in ("from", job.tables), ("uses", job.uses):
                yield from [("jobs", table, option)] * (name in tables)
            yield from (("jobs", table, "refs", each.field) for each in job.refs if each.table == name)


def symbols(project: Project, query: str) -> list[tuple[str, str, Location]]:
    """The rows whose key or name has the query: what each is called, its table, and its record."""
    if not (project.analysis and project.shown):
        return []
    found = [
        (table, each)
        for table, job in project.analysis.config.jobs.items()
        if job.files and not job.single
        for each in islice(rows_like(project.shown, table, query), _SYMBOLS)
    ]
    wanted = query.lower()
    found.sort(
        key=lambda each: (wanted not in (each[1].label.lower(), each[1].detail.lower()), len(each[1].label))
    )
    keys = [
        Target("key", table, tuple(each.value) if isinstance(each.value, list) else each.value)
        for table, each in found[:_SYMBOLS]
    ]
    places = project.analysis.places(
        [Occurrence(each.owner, project.stored_key(each), None) for each in keys]
    )
    locate = _locator(project)
    return [
        (
            " ".join(dict.fromkeys(filter(None, choice[:2]))),
            table + f", {place.cell}" * bool(place.cell),
            locate(place, elements_of(key.name)[0]),
        )
        for (table, choice), key, place in zip(found, keys, places, strict=False)
        if place
    ]


def _in_config(project: Project, paths: Iterable[Path]) -> list[Place]:
    config = project.config
    files = TypeFiles(Section({"types": list(config.types.patterns)}, (), config.folder, []), config.text)
    return [Place.of(files.locate(Diagnostic("", field=at))) for at in paths]


def _locations(project: Project, places: Iterable[tuple[Place, Any]]) -> list[Location]:
    locate = _locator(project)
    return list(dict.fromkeys(locate(*each) for each in places))


def _locator(project: Project) -> Callable[[Place, Any], Location]:
    """A place is the start of an entry or a record. The name itself is there, or else on that line."""
    text_at = cache(project.text)

    def locate(place: Place, name: Any) -> Location:
        if place.cell:
            return Location(place.file, None)
        text = text_at(place.file)
        start, end = underlined(text, Span.point(place.line or 1, place.column or 1))
        line, label = text.line_around(start), label_of(name) if place.line else ""
        found = places_of(label, text, start, line.end) or places_of(label, text, line.start, start)
        return Location(place.file, text, *(found[0] if found else (start, end)))

    return locate


# Renames


def rename_request(project: Project, spot: Spot, new: str) -> Request:
    """Raises Failure."""
    target = spot.target
    if target and target.what == "key" and not isinstance(target.name, tuple):
        return RenameKey(target.owner, str(target.name), new)
    if target and target.what in ("field", "member"):
        return RenameDeclared(target.what, _declared_as(project, target), new)
    raise Failure(Diagnostic("only a key of one part, a field or a member can be renamed"))


def _declared_as(project: Project, target: Target) -> str:
    field = _field(project, target) if target.what == "field" else None
    return f"{field.declared_in if field else target.owner}.{target.name}"


def rename_edits(project: Project, proposal: Proposal, moves_files: bool) -> list[FileEdits]:
    """All of a rename or, with Failure, none. `moves_files` is whether the editor can."""
    if proposal.refusals:
        raise Failure(*proposal.refusals)
    files, config = proposal.files.values(), project.config
    moved = {each.change.moved_from: each for each in files if each.change.moved_from}
    edits = []
    for path, change, hunks in (each for each in files if each.change.old is not None):
        old, heir = change.old or b"", moved.get(path)
        new = (heir.change.new if heir else change.new) or b""
        obstacle = "renames the file" if heir and not moves_files else None
        if old.startswith(ZIP_START) and old != new:
            obstacle = f"reaches {hunks[0].cell} in" if hunks and hunks[0].cell else "reaches the workbook"
        if obstacle:
            request: Any = proposal.outcomes[0].request
            first_word = f"--{request.what}" if isinstance(request, RenameDeclared) else request.table
            words = shlex.join(
                [os.path.basename(config.text.file or ""), first_word, request.old, request.new]
            )
            hint = f"Nothing was renamed. Save your files, and run `fsmr rename {words} --write`."
            raise Failure(Diagnostic(f"this rename {obstacle} {config.root.relative(path)}", hint=hint))
        before, after = (
            RawFile("text", each, project.loader(path).options, 1).text("replace") for each in (old, new)
        )
        edits.append(FileEdits(path, text_of(before), list(_differences(before, after)), heir and heir.path))
    return edits


def _differences(old: str, new: str) -> Iterator[Splice]:
    """Word by word. A rename seldom changes the number of lines, and then they need no matching."""
    old_lines, new_lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    if len(old_lines) != len(new_lines):
        yield 0, len(old), new
        return
    for start, before, after in zip(
        accumulate(map(len, old_lines), initial=0), old_lines, new_lines, strict=False
    ):
        if before != after:
            ours, theirs = (re.findall(r"\w+|\W", each) for each in (before, after))
            ends = list(accumulate(map(len, ours), initial=start))
            for change, a, b, c, d in SequenceMatcher(None, ours, theirs).get_opcodes():
                if change != "equal":
                    yield ends[a], ends[b], "".join(theirs[c:d])
