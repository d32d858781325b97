"""Follows findings about rows back through the stages to the line of a source file."""

from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cache
from itertools import islice, takewhile
from typing import NamedTuple

from fsmr import wire
from fsmr.diagnostics import Diagnostic
from fsmr.engine.changes import FileChanges
from fsmr.engine.dispatch import Dispatcher
from fsmr.engine.plan import Plan
from fsmr.sources.dependencies import digest_of
from fsmr.sources.origins import about_file, absolute_path, first_line_of, path_of, row_of, whole_file
from fsmr.sources.pieces import cut
from fsmr.sources.tree import Tree
from fsmr.state.bookkeeping import Bookkeeping
from fsmr.state.summaries import split_read
from fsmr.state.writer import Writer
from fsmr.store.keys import BadKey, decode_key, encode_key
from fsmr.store.values import unpack
from fsmr.suggest import did_you_mean
from fsmr.tasks import CERTAIN, Crash, Finding, Locate, Note, Place, Query
from fsmr.wording import show

MAX_LEADS = 32  # files searched for one finding
MAX_SUGGESTIONS = 1000
MAX_CHOICES = 100_000


class _Lead(NamedTuple):
    job: str
    origin: bytes
    query: Query
    name: bytes  # covers all that the answer depends on


class Tracer:
    def __init__(
        self,
        plan: Plan,
        tree: Tree,
        files: FileChanges,
        writer: Writer,
        dispatcher: Dispatcher,
        fingerprints: dict[str, bytes],
        known: dict[bytes, Place],
    ) -> None:
        self._plan, self._tree, self._files = plan, tree, files
        self._writer, self._dispatcher = writer, dispatcher
        self._bookkeeping, self._fingerprints, self._known = Bookkeeping(writer), fingerprints, known
        self.places: dict[bytes, Place] = {}
        self._text_keys = cache(self._read_text_keys)
        self._cut = cache(self._cut_again)

    def resolve(self, notes: list[Note]) -> list[Diagnostic]:
        findings = [note for note in notes if isinstance(note, Finding)]
        leads = [
            [list(islice(self._leads(each, *input), MAX_LEADS)) for input in each.inputs] for each in findings
        ]
        self._search([lead for by_input in leads for some in by_input for lead in some])
        missing = sorted(
            {(each.missing_from, each.value) for each in findings if each.missing_from and each.value}
        )
        hints = {each: self._suggest(*each) for each in missing[:MAX_SUGGESTIONS]}
        resolved = [note for note in notes if isinstance(note, Diagnostic)]
        for finding, by_input in zip(findings, leads, strict=True):
            hint = finding.diagnostic.hint or hints.get((finding.missing_from or "", finding.value or b""))
            resolved.append(self._settle(finding, by_input)._replace(hint=hint))
        return resolved

    def _leads(self, finding: Finding, origin: bytes, number: int) -> Iterator[_Lead]:
        """The files behind an input, nearest first and, among a row's inputs, the last first."""
        waiting = deque([(self._plan.jobs[finding.job], origin, number, finding.key, False)])
        seen = set()
        while waiting:
            job, origin, number, key, is_upstream = waiting.popleft()
            if job.files:
                yield self._lead(job.name, origin, Query(key, number, finding.field, finding.value))
                continue
            table, row_key = row_of(origin)
            rows = [(job.tables[table], row_key)]
            # The value may have come from a row that an earlier stage looked up, such as a base record.
            if is_upstream and finding.value and (record := self._bookkeeping.summary(job, origin)):
                reads = map(split_read, record.reads)
                rows += [(job.needs[table], key) for table, key in reads if table is not None][:MAX_LEADS]
            for row in [row for row in rows if row not in seen]:
                seen.add(row)
                entries = list(islice(self._bookkeeping.entries("keys", *row), MAX_LEADS))
                waiting += [
                    (self._plan.jobs[row[0]], entry[1], entry[2], row[1], True) for entry in entries[::-1]
                ]

    def _lead(self, job: str, origin: bytes, query: Query) -> _Lead:
        file = whole_file(origin)
        involved = [file, *self._tree.parents(file, job)]
        digests = [self._dispatcher.files.get(each) or self._files.digest(each) for each in involved]
        name = digest_of(wire.encode([self._fingerprints[job], origin, involved, digests, *query]))
        return _Lead(job, origin, query, name)

    def _search(self, leads: list[_Lead]) -> None:
        wanted: dict[tuple[str, bytes], dict[bytes, Query]] = defaultdict(dict)
        for lead in leads:
            if place := self._known.get(lead.name):
                self.places[lead.name] = place
            else:
                wanted[lead.job, lead.origin][lead.name] = lead.query
        tasks = (
            Locate(
                job,
                origin,
                self._piece(job, origin),
                self._tree.parents(whole_file(origin), job),
                list(queries.values()),
            )
            for (job, origin), queries in wanted.items()
        )
        for task, places in self._dispatcher.run_twice(tasks) if wanted else ():
            if isinstance(places, Crash):
                places = [Place(0, about_file(self._tree.config.sources, task.origin))] * len(task.queries)
            self.places.update(zip(wanted[task.job, task.origin], places, strict=True))

    def _piece(self, job: str, origin: bytes) -> tuple[int, int] | None:
        file = whole_file(origin)
        return None if file == origin else self._cut(job, file).get(first_line_of(origin), (0, 0))

    def _cut_again(self, name: str, file: bytes) -> dict[int, tuple[int, int]]:
        tree, job = self._tree, self._plan.jobs[name]
        loader = tree.router.loader(path_of(file), tree.files[file][1], job)
        pieces, _ = cut(absolute_path(tree.config.sources, file), job.split or 0, loader)
        return {piece.first_line: (piece.offset, piece.size) for piece in pieces}

    def _settle(self, finding: Finding, by_input: list[list[_Lead]]) -> Diagnostic:
        best = [
            max((self.places[lead.name] for lead in leads), key=lambda place: place.score)
            for leads in by_input
            if leads
        ]
        found = finding.diagnostic
        if not best:
            place = self._tree.config.text.problem(("jobs", found.job), "")
        elif finding.is_duplicate and len(best) > 1:
            place = best[1].diagnostic
            found = found._replace(
                message=f"{found.message}: at {self._listed([each.diagnostic for each in best])}"
            )
        else:
            place, job = best[0].diagnostic, self._plan.jobs[finding.job]
            # Where the place is a guess, the row tells such findings apart.
            if job.refs and job.checks and best[0].score < CERTAIN:
                row = show(decode_key(row_of(finding.inputs[0][0])[1]))
                found = found._replace(message=f"{found.message} (in row {row})")
        return place._replace(message=found.message, job=found.job, trace=found.trace)

    def _listed(self, places: list[Diagnostic]) -> str:
        several = len(self._tree.config.sources) > 1
        names = [
            f"{f'{each.source}/' * several}{each.path}{f':{each.line}' * bool(each.line)}" for each in places
        ]
        return f"{', '.join(names[:-1])} and {names[-1]}"

    def _suggest(self, table: str, packed: bytes) -> str | None:
        value = unpack(packed)
        try:
            twin = int(value) if isinstance(value, str | float) else str(value)
            if self._writer.get(table, encode_key(twin)) is not None:
                form = "in quotes" if isinstance(twin, str) else "the whole number"
                return f"Did you mean {show(twin)}, {form}?"
        except (ValueError, OverflowError, BadKey):
            pass
        if not isinstance(value, str):
            return None
        # In a huge table, search only the keys that start as this one does.
        choices = self._text_keys(table, "")
        return did_you_mean(
            value, choices if len(choices) < MAX_CHOICES else self._text_keys(table, value[:1])
        )

    def _read_text_keys(self, table: str, start: str) -> list[str]:
        prefix = encode_key(start)[:-1]
        keys = takewhile(
            lambda key: key.startswith(prefix), (key for key, _ in self._writer.scan(table, prefix))
        )
        return [key for key in map(decode_key, islice(keys, MAX_CHOICES)) if isinstance(key, str)]
