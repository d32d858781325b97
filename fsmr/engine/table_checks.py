"""What can be said only of a table as a whole. The host looks, and only when the table has changed."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from fsmr.config.model import Job
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath, names_beside, values_in_any_shape
from fsmr.core.keys import BadKey, Element, decode_key, elements_of, encode_if_key, encode_key
from fsmr.core.suggest import did_you_mean
from fsmr.core.values import unpack
from fsmr.core.wording import counted, show
from fsmr.engine.job_run import JobRun
from fsmr.plan.mappers import INDEX
from fsmr.sources.tree import Tree
from fsmr.state.bookkeeping import JobDatabase, job_database
from fsmr.state.memo import Memo
from fsmr.state.summaries import InputSummary
from fsmr.state.writer import Writer
from fsmr.tasks import Absence, Attribution, Note

_ROWS_FOR_A_HINT = 1000
_CHUNK = 10_000
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
# These run over many encoded keys at once, so that most keys are never decoded. An int may match by chance.
_ONLY_TEXT = re.compile(rb"(?>\x02[^\0]*+\0)*+")
_ODD_TEXT = rb"\x02(?:[\x01-\x20]|[^\0]*[\x01-\x20]\0|[\x01-\x7f]*[\x80-\xff][^\0]*\0)"
_ODD, _ODD_BESIDE_INTS = re.compile(_ODD_TEXT), re.compile(_ODD_TEXT + rb"|\x02-?[0-9]+\0")


class TableChecks:
    def __init__(self, tree: Tree, runs: Mapping[str, JobRun], writer: Writer, memo: Memo) -> None:
        self._tree, self._config = tree, tree.config
        self._runs, self._writer, self._memo = runs, writer, memo

    def errors(self, run: JobRun) -> Iterator[Note]:
        """For a job that has just written its table."""
        job = run.job
        if job.mapper.is_builtin and (run.has_new_keys or run.starts_over) and not self._has_int_keys(job):
            yield from _look_alike_keys(job, self._writer)
        if job.mapper.is_builtin and job.params.get("optional") and self._all_lack_section(run):
            run.is_partial = True  # so what refers to its rows is not blamed
            message = f'none of its files has {show(job.params["at"])}, where "at" says that the records are'
            yield self._config.text.problem(
                ("jobs", job.shown_name, "params", "at"), message, "Is it misspelt?"
            )
            return
        is_single = job.name in self._config.jobs and self._config.jobs[job.name].single
        if is_single and not run.has_failed:
            rows = self._writer.measure(job.table)[0]
            if rows != 1 or self._writer.get(job.table, encode_key(0)) is None:
                message = f"a single table has one row, under the key 0, and this has {counted(rows, 'row')}"
                yield self._config.text.problem(("jobs", job.name, "single"), message)

    def _has_int_keys(self, job: Job) -> bool:
        """Whether its type allows no others."""
        if not job.is_typed:
            return False
        from fsmr.types.model import INT_RANGES
        from fsmr.types.system import type_system

        system = type_system(self._config)
        table = system.tables.get(job.table)
        return table is not None and all(system.stored(part) in INT_RANGES for part in table.key)

    def _all_lack_section(self, run: JobRun) -> bool:
        """A file that lacks it has neither keys nor reads."""
        inputs = self._writer.scan(job_database(JobDatabase.INPUTS, run.job.name))
        summaries = (InputSummary.decode(record) for _, record in inputs)
        if run.has_failed or any(each.reads or each.keys != [] for each in summaries):
            return False
        return any(run.job.name in route.jobs for route in self._tree.route_counts)

    def unmatched_fields(self) -> Iterator[Diagnostic]:
        """A field that no row has is most likely misspelt, and then nothing is checked or indexed."""
        for name, job in self._config.jobs.items():
            uses: list[tuple[list[str], str, tuple[Any, ...]]]
            uses = [([name], ref.field, ("jobs", name, "refs", ref.field)) for ref in job.refs]
            for index, rule in enumerate(() if job.is_typed else job.checks):
                uses += [([name], path, ("jobs", name, "checks", index, *at)) for at, path in rule.paths]
            if job.mapper is INDEX and isinstance(field := job.params.get("field"), str):
                uses.append((list(job.tables), field, ("jobs", name, "params", "field")))
            for tables, field, at in uses:
                names = self._recall(tables, field, lambda: self._names_instead(tables, field))  # noqa: B023
                if names:
                    hint = did_you_mean(field, names)
                    yield self._config.text.problem(at, f"no row has the field {show(field)}", hint)

    def unknown_keys(self, locate: Callable[[Sequence[Any], str], Diagnostic]) -> Iterator[Attribution]:
        """With a slip in `item != "axe"`, a rule would always hold."""
        if not self._config.is_typed:
            return
        from fsmr.types.system import type_system

        if not (self._config.has_rules or type_system(self._config).has_formulas):
            return
        from fsmr.types.rules import written_keys

        for at, written in written_keys(self._config):
            tables, key = written.tables, encode_if_key(written.key)
            if not (key and any(self._writer.get(table, key) is not None for table in tables)):
                yield Attribution(locate(at, written.problem), tables[0], absence=Absence(tables, key))

    def _recall(self, tables: list[str], subject: str, find: Callable[[], Any]) -> Any:
        runs = [self._runs[table] for table in tables]
        if any(run.has_failed or run.skipped_because for run in runs):
            return None
        question = "\0".join(["whole table", subject, *tables]).encode()
        known = self._memo.get(question)
        if known is None or any(run.changed or run.starts_over for run in runs):
            self._memo.put(question, known := [find()])
        return known[0]

    def _names_instead(self, tables: list[str], field: str) -> list[str]:
        """Nothing if a row has the field. Otherwise the fields that rows have in its place."""
        names: set[str] = set()
        last = next(
            (name for name in FieldPath.parse(field)[::-1] if name != "*" and not name.isdigit()), ""
        ).encode()
        for table in tables:
            for number, (_, packed) in enumerate(self._writer.scan(table)):
                if last in packed or number < _ROWS_FOR_A_HINT:
                    if any(values_in_any_shape(row := unpack(packed), field)):
                        return []
                    names.update(names_beside(row, field) if number < _ROWS_FOR_A_HINT else ())
        return [] if field in names else sorted(names)


def _look_alike_keys(job: Job, writer: Writer) -> Iterator[Attribution]:
    """Keys that a person would take for the same: 7 and "7", or "rat" and "rat "."""
    chunks = _chunks(job.table, writer)
    has_ints = not all(_ONLY_TEXT.fullmatch(b"".join(keys)) for keys in chunks)
    is_odd = (_ODD_BESIDE_INTS if has_ints else _ODD).search
    seen: dict[bytes, bytes] = {}
    for keys in _chunks(job.table, writer):
        for key in filter(is_odd, keys) if is_odd(b"".join(keys)) else ():
            try:
                plain = encode_key([_plain(each, has_ints) for each in elements_of(decode_key(key))])
            except BadKey:
                continue
            if plain == key:
                continue
            other = plain if writer.get(job.table, plain) is not None else seen.setdefault(plain, key)
            if other != key:
                yield _attribution(job, other, key)


def _chunks(table: str, writer: Writer) -> Iterator[list[bytes]]:
    keys = writer.cursor(table).iternext(values=False)
    return iter(lambda: list(islice(keys, _CHUNK)), [])


def _plain(element: Element, has_ints: bool) -> Element:
    if not isinstance(element, str) or not element.strip():
        return element
    text = unicodedata.normalize("NFC", element.strip())
    return int(text) if has_ints and _INTEGER.fullmatch(text) else text


def _attribution(job: Job, one: bytes, other: bytes) -> Attribution:
    message = f"the keys {show(decode_key(one))} and {show(decode_key(other))} look alike, but make two rows"
    hint = 'Write both in the same way. With a "type", the job reads a number and its text alike.'
    return Attribution(Diagnostic(message, job.shown_name, hint=hint), job.name, key=one, other_key=other)
