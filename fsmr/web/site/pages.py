"""Each page: from its address to a template and what that is to show."""

from http import HTTPStatus
from itertools import groupby, islice
from operator import attrgetter
from typing import Any, NamedTuple

from starlette.requests import Request

from fsmr.core.keys import Key, encode_if_key
from fsmr.core.suggest import did_you_mean
from fsmr.core.wording import dotted, show
from fsmr.web.results import Grouping, listing
from fsmr.web.site import charts
from fsmr.web.site.addresses import key_from
from fsmr.web.site.build_changes import changed_row
from fsmr.web.site.cache import Visit
from fsmr.web.site.grid import Choice, chosen, column_named, columns_of, window
from fsmr.web.site.history import History
from fsmr.web.site.row import MOST_LINES, MOST_USES, USES_SHOWN, background_of, lines_of, with_places
from fsmr.workspace.columns import BadQuery, name_of
from fsmr.workspace.model import Occurrence
from fsmr.workspace.search import occurrences_in

MOST_PROBLEMS = 500
_ROWS_ABOVE, _ROWS_AT_FIRST = 6, 40

_ROWS, _FIELDS = 8, 3
_BEFORE, _AFTER = 40, 100  # characters around a match


class Asked(NamedTuple):
    request: Request
    builds: History
    visit: Visit | None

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
    rows = window(visit, name, places, asked.count("at") - _ROWS_ABOVE, _ROWS_AT_FIRST)
    return Page("table.html", shown | {"window": rows})


def rows(asked: Asked) -> Page:
    visit, name, _ = _table(asked)
    places = chosen(visit, name, asked.choice)
    return Page(
        "parts/rows.html",
        {"window": window(visit, name, places, asked.count("at"), asked.count("count") or _ROWS_AT_FIRST)},
    )


def row(asked: Asked) -> Page:
    """Places may need a plugin to run, so they are left out until the browser asks for the whole."""
    visit, name = _named_table(asked)
    key = key_from(asked.request.query_params.getlist("key"))
    encoded = encode_if_key(key)
    history = [
        (version, result, changed_row(change, 30))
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
    typed = visit.typed_row(name)
    return Page("row.html", shown | {"row": value, "typed": typed, "lines": lines, "most_lines": MOST_LINES})


def balance(asked: Asked) -> Page:
    visit, name, shown = _table(asked)
    columns, is_log = shown["columns"], bool(asked.text("log"))
    numbers = [column for column in columns.shown if column.is_number]
    shown |= {"numbers": numbers, "is_log": is_log} | dict.fromkeys(
        ("x", "y", "colour", "histogram", "scatter")
    )
    if not numbers:
        return Page("balance.html", shown)
    try:
        x, y, colour = (
            asked.text(each) and column_named(visit, name, asked.text(each)) for each in ("x", "y", "colour")
        )
        places = chosen(visit, name, Choice(asked.choice.filter))
    except BadQuery as error:
        return Page("balance.html", shown | {"mistake": str(error)})
    xs = visit.values(name, x := x or column_named(visit, name, numbers[0].label))
    shown |= {"x": x, "y": y, "colour": colour, "matching": len(places)}
    shown["histogram"] = charts.histogram(xs, places, is_log)
    if y:
        colours, members = (visit.values(name, colour), colour.member_names) if colour else (None, [])
        shown["scatter"] = charts.scatter(xs, visit.values(name, y), colours, places, is_log, members)
    return Page("balance.html", shown | {"keys": visit.keys(name)})


def search(asked: Asked) -> Page:
    visit, text = _built(asked), asked.text("q").strip()
    names = list(visit.sizes) if text else []
    found = [each for name in names if (each := found_in(visit, name, text)).rows]
    named = [name for name in names if text.lower() in name.lower()]
    return Page("search.html", {"text": text, "found": found, "named": named})


def problems(asked: Asked) -> Page:
    if not (result := asked.builds.last):
        raise NothingToShow
    grouping, text = (
        Grouping.CAUSE if asked.text("by") == Grouping.CAUSE else Grouping.FILE,
        asked.text("filter"),
    )
    found = listing(result.report, grouping, MOST_PROBLEMS, text.strip())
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
    shown = {"table": name, "typed": visit.typed_row(name), "columns": columns_of(visit, name)}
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


def found_in(visit: Visit, table: str, text: str) -> FoundRows:
    def find() -> FoundRows:
        by_row = groupby(occurrences_in(table, visit.scan(table), text), attrgetter("key"))
        rows = [
            FoundRow(
                key,
                name_of(visit.tables[table][key]),
                [_match(each, text) for each in islice(found, _FIELDS)],
            )
            for key, found in islice(by_row, _ROWS + 1)
        ]
        return FoundRows(table, rows[:_ROWS], len(rows) > _ROWS)

    return visit.kept(table, ("found", text), find)


def _match(occurrence: Occurrence, text: str) -> Match:
    field, value = (
        "key" if occurrence.field is None else dotted(occurrence.field) or "value",
        str(occurrence.value),
    )
    start = value.lower().find(text.lower())
    if start < 0 or len(value.lower()) != len(value):
        return Match(field, "", "", value[:_AFTER])
    end = start + len(text)
    before = "…" * (start > _BEFORE) + value[max(0, start - _BEFORE) : start]
    return Match(
        field, before, value[start:end], value[end : end + _AFTER] + "…" * (len(value) > end + _AFTER)
    )
