"""The commands that edit source files. Each makes a request, and all show its proposal alike."""

import gc
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fsmr.cli.building import config_from, options_from, output_of
from fsmr.cli.terminal import Progress, printable, show_problems
from fsmr.config.model import Config
from fsmr.core.diagnostics import EXCERPT_WIDTH, Failure
from fsmr.core.keys import Key
from fsmr.core.paths import relative_if_inside
from fsmr.core.wording import around_difference, counted
from fsmr.export.jsonform import allow_deep_values, to_json
from fsmr.report import Report
from fsmr.workspace.proposal import EditedFile, Proposal, Request, propose, write
from fsmr.workspace.stores import readings
from fsmr.workspace.workspace import Workspace

if TYPE_CHECKING:
    from fsmr.workspace.editing.values import Assignment


def set_fields(args: Namespace) -> int:
    from fsmr.workspace.editing.setting import SetFields, Update

    key, assignments = _key_and_assignments(args)
    if not assignments:
        args.usage_error("give at least one FIELD=TEXT")
    selections = (key is not None) + (args.where is not None) + args.all
    if selections > 1:
        args.usage_error("give only one of a key, --where and --all")
    config = config_from(args)
    if not selections and (job := config.jobs.get(args.table)) and not job.single:
        args.usage_error("say which rows: give a key, --where or --all")
    update = Update(assignments, None if key is None else (key,), args.where and " ".join(args.where))
    return run(args, SetFields(args.table, (update,)), config)


def add(args: Namespace) -> int:
    from fsmr.workspace.editing.adding import AddRow

    like, file = _key(args.like), args.file and os.path.abspath(args.file)
    return run(args, AddRow(args.table, *_key_and_assignments(args), like, file))


def remove(args: Namespace) -> int:
    from fsmr.workspace.editing.removing import RemoveRows

    key = _key(args.words)
    assert key is not None
    return run(args, RemoveRows(args.table, (key,)))


def rename(args: Namespace) -> int:
    from fsmr.workspace.rename.renaming import RenameDeclared, RenameKey

    declared = args.field or args.member
    if args.old is not None if declared else args.new is None:
        args.usage_error("give one of TABLE OLD NEW, --field and --member")
    if declared:
        args.config = args.table or args.config  # CONFIG is optional, so a lone word is taken for TABLE
        request = RenameDeclared("field" if args.field else "member", *declared)
        return run(args, request, lists_rows=False)
    return run(args, RenameKey(args.table, args.old, args.new))


def _key(words: list[str]) -> Key | None:
    parts = tuple(readings(word)[0] for word in words)
    return parts if parts[1:] else parts[0] if parts else None


def _key_and_assignments(args: Namespace) -> "tuple[Key | None, tuple[Assignment, ...]]":
    from fsmr.workspace.editing.values import Assignment

    assignments = []
    for field, _, text in (word.partition("=") for word in args.words if "=" in word):
        if re.search(r"\w[-+*/]$", field):
            args.usage_error(f'to compute a value, write "{field[:-1]}:={field[:-1]} {field[-1]} {text}"')
        is_expression = field.endswith(":")
        assignments.append(
            Assignment(field.removesuffix(":"), text, "expression" if is_expression else "text")
        )
    if any("=" not in word for word in args.words[len(args.words) - len(assignments) :]):
        args.usage_error("the key comes before the fields, and a text with spaces needs quotes")
    return _key([word for word in args.words if "=" not in word]), tuple(assignments)


def run(
    args: Namespace,
    request: Request,
    config: Config | None = None,
    lists_rows: bool = True,
    lists_edits: bool = True,
) -> int:
    config, options = config or config_from(args), options_from(args)._replace(keep_going=True)
    allow_deep_values()
    gc.set_threshold(1_000_000)  # a large edit keeps most objects, and collecting took a fifth of its time
    with output_of(config) as folder:
        if args.write:
            folder.lock()  # so that two commands take turns, and neither finds a file changed
        with Progress() as progress, Workspace(config.output, config, options, progress) as workspace:
            proposal = propose(workspace, [request])
        [(_, refusals, warnings, _)] = proposal.outcomes
        if args.write:
            try:
                write(proposal, folder)
            except Failure as failure:
                refusals = failure.diagnostics
    problems = Report(refusals, warnings)
    show_problems(problems)
    verb, what = request.describe()
    if args.json:
        sys.stdout.writelines(_as_json(proposal, problems, args.write and not refusals))
    elif not refusals:
        sys.stdout.writelines(
            map(printable, _as_text(proposal, verb, what, args.write, lists_rows, lists_edits))
        )
    if refusals:
        print(printable(f"fsmr: error: cannot {verb} {what}; nothing was written"), file=sys.stderr)
    elif errors := proposal.report.errors:
        print(f"fsmr: the build still has {counted(len(errors), 'error')} from before", file=sys.stderr)
    return 1 if refusals else 0


def _as_text(
    proposal: Proposal, verb: str, what: str, is_written: bool, lists_rows: bool, lists_edits: bool
) -> Iterator[str]:
    if not proposal.files:
        yield f"nothing to {verb}: the files are as they would be\n"
        return
    for file in proposal.files.values() if lists_edits else ():
        yield from _edits(file)
    counts = (f"table {name}: {counted(len(some), 'row')}\n" for name, some in sorted(proposal.rows.items()))
    if rows := "".join(proposal.comparison().as_text() if lists_rows else counts):
        yield f"\n{rows}"
    hunks = [hunk for file in proposal.files.values() for hunk in file.hunks]
    count = sum(1 if each.cell else max(len(each.old), len(each.new)) for each in hunks)
    are_cells = hunks and all(each.cell and each.cell.rpartition("!")[2].isalnum() for each in hunks)
    size = counted(count, "cell" if are_cells else "line")
    done = (verb if verb == "set" else f"{verb.removesuffix('e')}ed") if is_written else f"--write {verb}s"
    moves = sum(bool(file.change.moved_from) for file in proposal.files.values())
    moved = f", {moves} with a new path" * bool(moves)
    yield f"{done} {what}: {size} in {counted(len(proposal.files) - moves, 'file')}{moved}\n"


def _edits(file: EditedFile) -> Iterator[str]:
    path = relative_if_inside(file.path, os.getcwd())
    fate = " (new)" if file.change.old is None else " (deleted)" if file.change.new is None else ""
    if origin := file.change.moved_from:
        yield f"{relative_if_inside(origin, os.getcwd())} -> {path}\n"
        fate = ""
    for line, cell, old, new in file.hunks:
        yield f"{path}{fate or (f': {cell}' if cell else f':{line}')}\n"
        for sign, lines, others in (("-", old, new), ("+", new, old)):
            for number, text in enumerate(lines):  # a whole file may be one line of JSON
                shown = around_difference(text, "".join(others[number : number + 1]), EXCERPT_WIDTH)
                yield f"  {sign} {shown}\n".expandtabs(1)


def _as_json(proposal: Proposal, problems: Report, is_written: bool) -> Iterator[str]:
    files = [
        {
            "file": path,
            "change": "added" if change.old is None else "removed" if change.new is None else "changed",
            **({"moved_from": change.moved_from} if change.moved_from else {}),
            "edits": [each._asdict() for each in hunks],
        }
        for path, change, hunks in proposal.files.values()
    ]
    comparison = proposal.comparison()
    shown = {
        "ok": problems.ok,
        "written": is_written,
        "files": files,
        "rows": [row for name in comparison.names for row in comparison.rows(name)],
        "errors": [each.as_dict() for each in problems.errors],
        "warnings": [each.as_dict() for each in problems.warnings],
    }
    yield to_json(shown) + "\n"
