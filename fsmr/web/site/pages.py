"""Each page: from its address to a template and what that is to show."""

import re
from functools import cache
from http import HTTPStatus
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from starlette.requests import Request

from fsmr.core.diagnostics import Failure
from fsmr.core.keys import Key, encode_if_key, encode_key
from fsmr.core.suggest import did_you_mean
from fsmr.core.values import pack
from fsmr.core.wording import dotted, show
from fsmr.report import Report
from fsmr.web.results import Grouping, listing
from fsmr.web.site import charts
from fsmr.web.site.addresses import key_from
from fsmr.web.site.build_changes import changed_row, drafted_tables
from fsmr.web.site.cache import Visit
from fsmr.web.site.grid import (
    Choice,
    chosen,
    column_named,
    columns_of,
    inner_numbers,
    is_unsaved,
    moved_by,
    row_id,
    window,
)
from fsmr.web.site.history import History
from fsmr.web.site.languages import LINES_ON_A_PAGE, side_by_side
from fsmr.web.site.row import MOST_LINES, MOST_USES, USES_SHOWN, background_of, lines_of, with_places
from fsmr.workspace.columns import BadQuery, Column, name_of
from fsmr.workspace.filter import MOST_TERMS, quoted, words_of
from fsmr.workspace.model import Occurrence
from fsmr.workspace.ranking import Fit, best_rows
from fsmr.workspace.search import SoughtText, occurrences_in
from fsmr.workspace.translations.status import Status

if TYPE_CHECKING:
    from fsmr.web.site.editor import Editor

MOST_PROBLEMS = 500
_ROWS_ABOVE, _ROWS_AT_FIRST, _ANCHORS = 6, 40, 10
_VIEW = ("filter", "sort", "order", "x", "y", "colour", "log")  # the rows and the charts keep each other's

_DRAFTED_ROWS, _MOST_DRAFTED_ROWS = 100, 5000  # of one table
_ROWS, _FIELDS = 8, 3
_BEFORE, _AFTER = 40, 100  # characters around a match


class Asked(NamedTuple):
    request: Request
    builds: History
    visit: Visit | None
    editor: "Editor | None"

    @property
    def report(self) -> Report | None:
        """Of the last build, or of the draft if that is what is shown."""
        if self.visit and self.visit.proposal:
            return self.visit.proposal.report
        return self.builds.last and self.builds.last.report

    def text(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    def count(self, name: str) -> int:
        text = self.text(name)
        return int(text) if text.isdecimal() and len(text) < 16 else 0

    @property
    def choice(self) -> Choice:
        return Choice(self.text("filter").strip(), self.text("sort"), self.text("order"))


class Page(NamedTuple):
    template: str
    shown: dict[str, Any]
    status: int = HTTPStatus.OK


class NothingToShow(Exception):
    """Its arguments are a heading and a remedy. With none, there are no tables yet."""


def overview(asked: Asked) -> Page:
    visit = _built(asked)
    return Page("overview.html", {"tables": {name: visit.typed_row(name) for name in visit.sizes}})


def table(asked: Asked) -> Page:
    visit, name, shown = _table(asked)
    try:
        places = chosen(visit, name, asked.choice)
    except BadQuery as error:
        return Page("table.html", shown | {"mistake": str(error)})
    anchors = re.findall(r"(\w+)=([0-9]{1,15})", asked.request.headers.get("fsmr-anchors", ""))[:_ANCHORS]
    moved = moved_by(visit, name, places, {id: int(position) for id, position in anchors})
    rows = window(visit, name, places, asked.count("at") + moved - _ROWS_ABOVE, _ROWS_AT_FIRST)
    return Page("table.html", shown | {"window": rows, "moved": moved})


def rows(asked: Asked) -> Page:
    visit, name, _ = _table(asked)
    places = chosen(visit, name, asked.choice)
    return Page(
        "parts/rows.html",
        {"window": window(visit, name, places, asked.count("at"), asked.count("count") or _ROWS_AT_FIRST)},
    )


def languages(asked: Asked) -> Page:
    visit, name = _named_table(asked)
    if not visit.config.jobs[name].languages:
        raise NothingToShow(f"{show(name)} is no string table", "Only those have languages.")
    choices, start = {each: asked.text(each) for each in ("language", "state", "filter")}, asked.count("at")
    try:
        found = side_by_side(visit, name, **choices, start=start)
    except Failure as failure:
        raise BadQuery(str(failure)) from None
    shown = {"table": name, "typed": visit.typed_row(name), "view": {}, "asked": choices, "found": found}
    return Page("languages.html", shown | {"states": Status._fields, "start": start, "size": LINES_ON_A_PAGE})


def row(asked: Asked) -> Page:
    """Places may need a plugin to run, so they are left out until the browser asks for the whole."""
    visit, name = _named_table(asked)
    key = key_from(asked.request.query_params.getlist("key"))
    encoded = encode_if_key(key)
    history = [
        (version, result, changed_row(change, 30, visit.typed_row(name)))
        for version, result in asked.builds.results.items()
        for change in (result.report.changes.get(name, ()) if result.is_saved else ())
        if change.key == encoded
    ]
    shown: dict[str, Any] = {"table": name, "key": key, "history": history[:10]}
    shown |= {"background": None, "lines": None}
    if key not in visit.tables[name]:
        return Page("row.html", shown, HTTPStatus.NOT_FOUND)
    value = visit.tables[name][key]
    lines = lines_of(visit, name, key, value)
    if "fsmr-whole" in asked.request.headers:
        lines = with_places(visit, name, key, lines)
        shown["can_show_more"] = not asked.text("uses")
        most = USES_SHOWN if shown["can_show_more"] else MOST_USES
        shown["background"] = background_of(visit, name, key, value, most)
    typed, encoded = visit.typed_row(name), encode_key(key)
    shown |= {"id": row_id(encoded), "is_unsaved": is_unsaved(visit.unsaved(name), encoded, value)}
    return Page("row.html", shown | {"row": value, "typed": typed, "lines": lines, "most_lines": MOST_LINES})


def balance(asked: Asked) -> Page:
    visit, name, shown = _table(asked)
    numbers = [column.label for column in shown["columns"].shown if column.is_number]
    numbers += inner_numbers(visit, name)
    x, y, colour = asked.text("x") or next(iter(numbers), ""), asked.text("y"), asked.text("colour")
    is_log = bool(asked.text("log"))
    shown |= {"numbers": numbers, "is_log": is_log, "x": x, "y": y, "colour": colour}
    shown |= {"histogram": None, "scatter": None}
    if not x or not visit.sizes[name]:
        return Page("balance.html", shown)
    try:
        xs, ys = (visit.values(name, column_named(visit, name, each)) if each else [] for each in (x, y))
        by = column_named(visit, name, colour) if y and colour else None
        places = chosen(visit, name, Choice(asked.choice.filter))
    except BadQuery as error:
        return Page("balance.html", shown | {"mistake": str(error)})
    shown |= {"matching": len(places), "histogram": charts.histogram(xs, places, is_log)}
    if y:
        colours = _colours(visit, name, by) if by else None
        shown["scatter"] = charts.scatter(xs, ys, colours, places, is_log, by.member_names if by else [])
    return Page("balance.html", shown | {"keys": visit.keys(name)})


def _colours(visit: Visit, table: str, column: Column) -> list[Any]:
    """A reference is no quantity, so it is given as the grid shows it."""

    @cache
    def named(value: int | str) -> str:
        return f"{value} {visit.name_at(column, value)}".rstrip()

    def shown(value: Any) -> Any:
        if type(value) in (list, tuple):
            return list(map(shown, value))
        return named(value) if type(value) in (int, str) else value

    values = visit.values(table, column)
    return list(map(shown, values)) if column.is_reference else values


def search(asked: Asked) -> Page:
    visit, text = _built(asked), asked.text("q").strip()
    words = words_of(text)[:MOST_TERMS]
    names = list(visit.sizes) if words else []
    found = sorted(filter(None, (found_in(visit, name, words) for name in names)), key=attrgetter("fit"))
    named = [name for name in names if all(SoughtText(word).is_in(name) for word in words)]
    filter_ = " ".join(map(quoted, words))
    return Page("search.html", {"text": text, "found": found, "named": named, "filter": filter_})


def problems(asked: Asked) -> Page:
    if not (report := asked.report):
        raise NothingToShow
    grouping, text = (
        Grouping.CAUSE if asked.text("by") == Grouping.CAUSE else Grouping.FILE,
        asked.text("filter"),
    )
    found = listing(report, grouping, MOST_PROBLEMS, text.strip())
    return Page("problems.html", {"problems": found, "grouping": grouping, "filter": text})


def builds(asked: Asked) -> Page:
    if not asked.builds.results:
        raise NothingToShow
    return Page("builds.html", {})


def build(asked: Asked) -> Page:
    results = {str(version): result for version, result in asked.builds.results.items()}
    if not (result := results.get(asked.request.path_params["version"])):
        raise NothingToShow("That build is forgotten", "The site remembers the last builds since it started.")
    errors = listing(result.report._replace(warnings=()), Grouping.FILE, MOST_PROBLEMS)
    return Page("build.html", {"result": result, "problems": errors})


def draft(asked: Asked) -> Page:
    from fsmr.workspace.draft.draft import clashes_of

    if not asked.editor:
        raise NothingToShow(
            "This site only reads", "Start it with `fsmr serve --edit` to edit the tables here."
        )
    if not (found := asked.editor.draft):
        raise NothingToShow
    most = _MOST_DRAFTED_ROWS if asked.text("all") else _DRAFTED_ROWS
    shown: dict[str, Any] = {"steps": list(found.steps), "most": most, "proposal": None}
    if (visit := asked.visit) and (proposal := visit.proposal):
        refused = {number: step for number, step in enumerate(found.steps) if step.refusals}
        shown["clashes"] = {number: clashes_of(step, visit.analysis) for number, step in refused.items()}
        shown |= {
            "proposal": proposal,
            "revision": found.revision,
            "files": found.changed_files(),
            "tables": drafted_tables(visit, proposal.rows, most),
        }
    return Page("draft.html", shown)


def unknown(asked: Asked) -> Page:
    raise NothingToShow("There is no such page", "Choose a table, or search all of them.")


def _built(asked: Asked) -> Visit:
    if asked.visit is None:
        raise NothingToShow
    return asked.visit


def _named_table(asked: Asked) -> tuple[Visit, str]:
    visit, name = _built(asked), asked.request.path_params["table"]
    if name not in visit.sizes:
        hint = did_you_mean(name, visit.sizes) or "A later build may have dropped it."
        raise NothingToShow(f"There is no table {show(name)}", hint)
    return visit, name


def _table(asked: Asked) -> tuple[Visit, str, dict[str, Any]]:
    visit, name = _named_table(asked)
    shown: dict[str, Any] = {
        "table": name,
        "typed": visit.typed_row(name),
        "columns": columns_of(visit, name),
    }
    shown["view"] = {each: asked.text(each) for each in _VIEW}
    return visit, name, shown | {"choice": asked.choice, "mistake": "", "window": None}


class Match(NamedTuple):
    field: str
    before: str
    text: str
    after: str


class FoundRow(NamedTuple):
    key: Key
    name: str
    matches: list[Match]


class FoundRows(NamedTuple):
    table: str
    rows: list[FoundRow]
    has_more: bool
    fit: Fit  # of the first


def found_in(visit: Visit, table: str, words: list[str]) -> FoundRows | None:
    def row_of(key: Key) -> FoundRow:
        row = visit.tables[table][key]
        packed = [(encode_key(key), pack(row))]
        matches: dict[str, Match] = {}
        for text in dict.fromkeys([" ".join(words), *words]):  # a field is marked where it has all of them
            for each in islice(occurrences_in(table, packed, text), _FIELDS):
                matches.setdefault((match := _match(each, SoughtText(text))).field, match)
        return FoundRow(key, name_of(row), list(matches.values())[:_FIELDS])

    def find() -> FoundRows | None:
        if not (best := best_rows(visit, table, words)):
            return None
        return FoundRows(table, [row_of(key) for _, key in best[:_ROWS]], len(best) > _ROWS, best[0][0])

    return visit.kept(table, ("found", *words), find)


def _match(occurrence: Occurrence, text: SoughtText) -> Match:
    field = "key" if occurrence.field is None else dotted(occurrence.field) or "value"
    start, end = text.span_in(value := str(occurrence.value))
    before = "…" * (start > _BEFORE) + value[max(0, start - _BEFORE) : start]
    after = value[end : end + _AFTER] + "…" * (len(value) > end + _AFTER)
    return Match(field, before, value[start:end], after)
