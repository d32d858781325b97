"""The commands that read built tables: tables, get, dump, diff and patch."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

from fsmr.cli.terminal import Progress
from fsmr.core.wording import byte_size, counted
from fsmr.engine.options import Options
from fsmr.export.jsonform import allow_deep_values, jsonable
from fsmr.store.table import Table
from fsmr.workspace.stores import find_row, find_table, open_build

if TYPE_CHECKING:
    from fsmr.export.selection import RawRows


def tables(args: Namespace) -> int:
    with open_build(args.store) as build:
        found = {name: {"rows": len(table), "bytes": table.size} for name, table in build.items()}
    if args.json:
        print(json.dumps(found, ensure_ascii=False))
        return 0
    lines = [("table", "rows", "size")]
    lines += [(name, f"{table['rows']:,}", byte_size(table["bytes"])) for name, table in found.items()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, rows, size in lines:
        print(f"{name:<{widths[0]}}  {rows:>{widths[1]}}  {size:>{widths[2]}}")
    return 0


def get(args: Namespace) -> int:
    with open_build(args.store) as build:
        key = find_row(build, args.table, args.key)
        print(json.dumps(jsonable(build[args.table][key]), ensure_ascii=False, indent=2))
    return 0


def dump(args: Namespace) -> int:
    from fsmr.cli.dump import dumped

    with open_build(args.store) as build:
        table = find_table(build, args.table)
        _write(
            dumped(
                table if args.where is None else _filtered(build, table, " ".join(args.where)), args.format
            )
        )
    return 0


def _filtered(build: Mapping[str, Table], table: Table, filter: str) -> "RawRows":
    from fsmr.export.selection import Edited
    from fsmr.workspace.columns import ShownTables
    from fsmr.workspace.filter import passing_keys

    if not (shown := ShownTables.of(build)).build:
        why = "only the output of this fsmr's build records them"
        print(f"fsmr: the filter knows no types, and no names of references, since {why}", file=sys.stderr)
    if not (keys := passing_keys(shown, table.name, filter)):
        print("fsmr: no row passes the filter", file=sys.stderr)
    return Edited(table, dict.fromkeys(set(shown.keys(table.name)).difference(keys)))


def diff(args: Namespace) -> int:
    from fsmr.workspace.diff import Comparison, as_markdown

    with ExitStack() as stack:
        if args.git is None:
            old, new = (stack.enter_context(open_build(each)) for each in (args.old, args.new))
            comparison = Comparison.of(old, new)
        else:
            from fsmr.workspace.revision import compared

            with Progress() as progress:
                options = Options(early_worker=args.early_worker)
                comparison = stack.enter_context(compared(args.old, args.git, options, progress))
        if args.format == "markdown":
            _write([as_markdown(comparison).encode()])
        else:
            is_json = args.json or args.format == "json"
            _write(piece.encode() for piece in (comparison.as_json() if is_json else comparison.as_text()))
    return 0 if comparison.same else 1


def patch(args: Namespace) -> int:
    from fsmr.export.pack.patch import write_patch

    allow_deep_values()
    rows, removed, size = write_patch(
        args.old, args.new, args.output, overlay=args.overlay, breaking=args.breaking
    )
    changes = f"{counted(rows, 'row')} added or changed, {removed:,} removed"
    print(f"wrote {args.output}: {changes}, {byte_size(size)}")
    return 0


def _write(pieces: Iterable[bytes]) -> None:
    # As bytes, so that Windows leaves the line ends alone.
    sys.stdout.buffer.writelines(pieces)
    sys.stdout.buffer.flush()
