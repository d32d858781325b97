"""`fsmr find`, `fsmr uses` and `fsmr explain`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any

from fsmr.cli.terminal import Progress, printable
from fsmr.core.paths import relative_if_inside
from fsmr.core.wording import dotted, show
from fsmr.export.jsonform import json_array, to_json
from fsmr.opening import is_pack
from fsmr.state.last_build import NoBookkeeping
from fsmr.store.environment import StoreError
from fsmr.workspace.analysis import position
from fsmr.workspace.explanation import Node
from fsmr.workspace.model import Layer, Lookup, Occurrence, Place, Use, WrittenField
from fsmr.workspace.search import search
from fsmr.workspace.stores import find_row, find_table, open_build
from fsmr.workspace.workspace import current

_CHANGED = "has changed since the build"
_BATCH = 500  # occurrences that are located together; the first lines show before the search ends

Locate = Callable[[Sequence[Use]], Sequence[Place | None]]


def find(args: Namespace) -> int:
    with ExitStack() as stack:
        analysis = None
        if not is_pack(args.store):
            with suppress(NoBookkeeping):
                analysis = stack.enter_context(current(args.store, Progress()))
        tables = analysis.tables if analysis else stack.enter_context(open_build(args.store))
        if analysis is None:
            _notice("no files or lines are shown, since only the output of this fsmr's build records them")
        names = [find_table(tables, name).name for name in args.table] or list(tables)
        found = (each for name in names for each in search(tables[name], args.text))
        if not _show(found, analysis.places if analysis else None, args.json):
            _notice(f"no row holds {show(args.text)}")
    return 0


def uses(args: Namespace) -> int:
    with ExitStack() as stack:
        try:
            analysis = stack.enter_context(current(args.store, Progress()))
        except NoBookkeeping as error:
            raise StoreError(f"{error}\n  Only that record says which fields are references.") from None
        table = find_table(analysis.tables, args.table).name
        if not analysis.references.can_be_used(table):
            _notice(f"no type or `refs` declares a reference to table {show(table)}")
        for reader in analysis.references.unrecorded_readers(table):
            _notice(f"{reader} may read any row of table {show(table)}")
        if args.unused:
            if not _show(
                (Occurrence(table, key, None) for key in analysis.unused(table)), analysis.places, args.json
            ):
                _notice(f"every row of table {show(table)} is used")
            return 0
        key = analysis.record_key(table, args.key)
        if not _show(analysis.uses(table, key), analysis.places, args.json):
            _notice(f"nothing refers to {table}[{show(key)}]")
    return 0


def _show(occurrences: Iterator[Use], locate: Locate | None, as_json: bool) -> bool:
    """Returns whether there were any."""
    batch = list(islice(occurrences, _BATCH))
    has_any, folder = bool(batch), os.getcwd()

    def located(batch: list[Use]) -> Iterator[tuple[Use, Place | None]]:
        while batch:
            yield from zip(batch, locate(batch) if locate else [None] * len(batch), strict=True)
            batch = list(islice(occurrences, _BATCH))

    if as_json:
        sys.stdout.writelines(json_array(_as_dict(*each) for each in located(batch)))
        print()
    else:
        sys.stdout.writelines(printable(_line(*each, folder)) + "\n" for each in located(batch))
    return has_any


def _as_dict(use: Use, place: Place | None) -> dict[str, Any]:
    field = None if isinstance(use, Lookup) or use.field is None else dotted(use.field)
    reader = {"looked_up_by": use.reader} if isinstance(use, Lookup) else {}
    where = {name: place and getattr(place, name) for name in ("path", "line", "source", "cell")}
    return {"table": use.table, "key": use.key, "field": field, **where, **reader}


def _line(occurrence: Use, place: Place | None, folder: str) -> str:
    """As a compiler's, so that an editor or a terminal can open it."""
    row = f"{occurrence.table}[{show(occurrence.key)}]"
    if isinstance(occurrence, Lookup):
        row = f"{occurrence.reader} looks it up for {occurrence.input}"
    elif occurrence.field is not None:
        row += "".join(f".{step}" for step in occurrence.field) + f" = {show(occurrence.value)}"
    if place is None:
        return row
    at = relative_if_inside(place.file, folder) + f":{place.line}" * bool(place.line)
    remark = "  (computed)" * (place.layer is Layer.COMPUTED)
    remark += "  (the file has changed since the build)" * place.has_changed
    return f"{at}: {f'{place.cell}: ' * bool(place.cell)}{row}{remark}"


def _notice(text: str) -> None:
    print(printable(f"fsmr: {text}"), file=sys.stderr)


def explain(args: Namespace) -> int:
    with current(args.store, Progress()) as analysis:
        key = find_row(analysis.tables, args.table, args.key)
        tree, fields = analysis.explanation(args.table, key), analysis.fields(args.table, key)
    if args.json:
        print(to_json(_node_as_dict(tree) | {"fields": list(map(_field_as_dict, fields))}))
    else:
        print(printable("\n".join([*_lines(tree), "", *_field_lines(fields)])))
    return 0


def _node_as_dict(node: Node) -> dict[str, Any]:
    return {
        "relation": node.relation,
        **node.facts,
        "children": [_node_as_dict(child) for child in node.children],
    }


def _field_as_dict(written: WrittenField) -> dict[str, Any]:
    found = {"field": dotted(written.field), "value": written.value}
    found |= written.working._asdict() if written.working else {}
    if not (place := written.place):
        return found
    found |= {"source": place.source, "path": place.path, **position(place)}
    return found | {"layer": place.layer.value, "parent": place.parent, "is_exact": place.is_exact}


def _lines(node: Node) -> Iterator[str]:
    yield _label(node)
    for number, child in enumerate(node.children, 1):
        first, rest = ("└─ ", "   ") if number == len(node.children) else ("├─ ", "│  ")
        for count, line in enumerate(_lines(child)):
            yield (rest if count else first) + line


def _label(node: Node) -> str:
    facts = node.facts
    if "count" in facts:
        return f"... and {facts['count']:,} more"
    if "path" in facts:
        lines = dict.fromkeys(
            str(each["cell"] or each["line"]) for each in facts.get("records", ()) if each["line"]
        )
        piece = f" from line {facts['first_line']}" if "first_line" in facts else ""
        at = f":{', '.join(lines)}" if lines else f", which {_CHANGED}" if facts.get("has_changed") else piece
        return f"{node.relation} {facts['source']}/{facts['path']}{at}"
    row = f"{node.relation} {facts['table']}[{show(facts['key'])}]".removeprefix("row ")
    if "map" not in facts:
        return f"{row}, {'which does not exist' if 'missing' in facts else 'shown above'}"
    if node.relation == "parent":  # of the same job
        return row + ", abstract" * ("abstract" in facts)
    reducer = "" if facts["reduce"] == "unique" else f"  reduce: {facts['reduce']}"
    return f"{row}  map: {facts['map']}{reducer}"


def _field_lines(fields: list[WrittenField]) -> Iterator[str]:
    rows = [(dotted(each.field) or "(value)", show(each.value, 32), _origin(each)) for each in fields]
    widths = [max(len(row[column]) for row in rows) for column in range(2)]
    return (f"{name:<{widths[0]}}  {value:<{widths[1]}}  {place}".rstrip() for name, value, place in rows)


def _origin(written: WrittenField) -> str:
    if working := written.working:
        return f"= {' = '.join(dict.fromkeys(working))}"
    if (place := written.place) is None:
        return ""
    if place.layer is Layer.DEFAULT:
        return "the type's default"
    remarks = [place.layer.value] * (place.layer in (Layer.MOD, Layer.DIRECTORY_FILE))
    remarks += [f"parent {show(place.parent)}"] * (place.parent is not None)
    if place.has_changed:
        remarks.append(_CHANGED)
    elif place.line and not place.is_exact:
        remarks.append("made from this record")
    at = f":{place.cell or place.line}" if place.line else ""
    return f"{place.source}/{place.path}{at}" + f" ({', '.join(remarks)})" * bool(remarks)
