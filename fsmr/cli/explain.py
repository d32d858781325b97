"""`fsmr explain`."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from fsmr.cli.reading import find_row, open_store
from fsmr.cli.terminal import printable
from fsmr.exports.jsonform import to_json
from fsmr.state.provenance import Node, Provenance
from fsmr.store.keys import encode_key
from fsmr.wording import show


def explain(args: Namespace) -> int:
    with open_store(args.store) as tables, tables.snapshot() as snapshot:
        key = find_row(snapshot, args.table, args.key)
        tree = Provenance(snapshot).row(args.table, encode_key(key))
    print(to_json(_as_dict(tree)) if args.json else printable("\n".join(_lines(tree))))
    return 0


def _as_dict(node: Node) -> dict[str, Any]:
    return {"relation": node.relation, **node.facts, "children": [_as_dict(child) for child in node.children]}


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
        piece = f" from line {facts['first_line']}" if "first_line" in facts else ""
        return f"{node.relation} {facts['source']}/{facts['path']}{piece}"
    row = f"{node.relation} {facts['table']}[{show(facts['key'])}]".removeprefix("row ")
    if "map" not in facts:
        return f"{row}, {'which does not exist' if 'missing' in facts else 'shown above'}"
    return f"{row}  map: {facts['map']}" + (
        f"  reduce: {facts['reduce']}" if facts["reduce"] != "unique" else ""
    )
