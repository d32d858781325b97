"""Has a worker map files again, to see what a plugin made a row from."""

import os
import tempfile
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from fsmr.config.model import Job
from fsmr.core.fields import part_at
from fsmr.core.keys import encode_key
from fsmr.core.merging import merge_all, settle
from fsmr.core.values import unpack
from fsmr.engine.options import Options
from fsmr.engine.workers import Workers
from fsmr.sources.dependencies import UNKNOWN
from fsmr.sources.origins import row_of
from fsmr.state.bookkeeping import JobDatabase
from fsmr.state.last_build import LastBuild
from fsmr.state.trails import Trails
from fsmr.store.runs import Entry, merge
from fsmr.tasks import Done, FileInput, Locate, Located, Lookup, MapFiles, MapRows, Round, Task
from fsmr.workspace.model import Occurrence
from fsmr.workspace.source_files import SourceFiles

_ABSENT = object()


class Replays:
    """The worker stays until `close`, or until code that it has loaded changes."""

    def __init__(self, build: LastBuild) -> None:
        self._workers = Workers(build.config, build.jobs, Options(workers=1), lambda notice: None)
        self._scratch = tempfile.TemporaryDirectory(prefix="fsmr-", ignore_cleanup_errors=True)

    def run(self, build: LastBuild, tasks: Sequence[Locate]) -> dict[tuple[str, bytes], list[Located]]:
        """The answers by job and origin. A plugin that fails now gives none."""
        return {(task.job, task.origin): answer for task, answer in self._answers(build, tasks)}

    def defaults(
        self, build: LastBuild, files: SourceFiles, trails: Trails, occurrences: Mapping[int, Occurrence]
    ) -> set[int]:
        """Those that their type is known to have given. A plugin may also make an equal value."""
        wanted: dict[str, dict[bytes, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number, occurrence in occurrences.items():
            wanted[occurrence.table][encode_key(occurrence.key)].append(number)
        return {
            number
            for table, rows in wanted.items()
            for key, row in self._unfinished(build, files, trails, build.reading_job(table), rows)
            for number in rows[key]
            if _lacks(settle(row), occurrences[number])
        }

    def _unfinished(
        self, build: LastBuild, files: SourceFiles, trails: Trails, job: Job, keys: Collection[bytes]
    ) -> Iterator[tuple[bytes, Any]]:
        """Rows as the reducer made them. Those of a plugin reducer are not known."""
        by_input = defaultdict(set)
        for key in keys:
            entries = build.bookkeeping.entries(JobDatabase.KEYS, job.name, key)
            if job.extends or job.abstract:
                yield key, merge_all(trails.ancestry(job.name, key).values())
            elif job.reducer.is_unique:  # its ledger keeps no values
                if not build.keeps_state(job):
                    by_input[next(entries)[1]].add(key)
            elif job.reducer.reduce:
                yield key, unpack(job.reducer.reduce(entries))
        for origin, some in by_input.items():
            if task := _mapping_again(build, files, job, origin):
                yield from ((entry[0], unpack(entry[3])) for entry in self._entries(build, task, some))

    def _entries(self, build: LastBuild, task: MapFiles | MapRows, keys: Collection[bytes]) -> list[Entry]:
        """What the task's one job yields for these keys."""
        outputs = [each for _, mapped in self._answers(build, [task]) for each in mapped.jobs.values()]
        chunks = merge((run, None) for each in outputs if not each.failed for run in each.runs)
        found = [entry for chunk in chunks for entry in chunk if entry[0] in keys]
        for file in {run.file for each in outputs for run in (*each.runs, *each.read_runs)}:
            os.remove(file)
        return found

    def _answers(self, build: LastBuild, tasks: Sequence[Task]) -> list[tuple[Any, Any]]:
        def serve(lookup: Lookup) -> dict[bytes, bytes] | None:
            if lookup.keys is None:
                return None
            rows = ((key, build.databases.get(lookup.table, key)) for key in lookup.keys)
            return {key: row for key, row in rows if row is not None}

        # A worker forgets the files that it has read when the round is another.
        scratch = os.path.join(self._scratch.name, build.state.token.hex())
        round = Round(scratch, None, False, copies=os.path.join(scratch, "copies"))
        os.makedirs(round.scratch, exist_ok=True)
        answers = []
        with self._workers.building():
            for task, outcome, *_ in self._workers.pool().run(round, tasks, deque(), serve):
                self._workers.have_loaded({}, is_complete=isinstance(outcome, Done))
                if isinstance(outcome, Done):
                    answers.append((task, outcome.answer))
                    for code in outcome.observed.code.values():
                        self._workers.have_loaded(code, is_complete=True)
        return answers

    def close(self) -> None:
        self._workers.close()
        self._scratch.cleanup()


def _mapping_again(
    build: LastBuild, files: SourceFiles, job: Job, origin: bytes
) -> MapFiles | MapRows | None:
    """The task that maps one input, unless it has changed since."""
    if not job.files:
        table, key = row_of(origin)
        return MapRows(
            [job.name], [origin], [build.databases.get(job.tables[table], key) or b""], {job.name: {}}
        )
    file, parents = files.input(build, job, origin), build.parents(job, origin)
    read = [file, *(files.directory_file(build, job, each) for each in parents)]
    if any(each.whole.has_changed for each in read):
        return None
    by_set = [parents] * (build.router.directory_set.get(job.name, 0) + 1)
    return MapFiles([FileInput(origin, UNKNOWN, file.piece, [job.name], by_set, {}, ())])


def _lacks(row: Any, occurrence: Occurrence) -> bool:
    """A null gives way to the default too, unless the field is optional."""
    made = part_at(row, occurrence.field or (), _ABSENT)
    return made is _ABSENT or (made is None and occurrence.value is not None)
