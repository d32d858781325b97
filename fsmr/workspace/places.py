"""Says where the parts of rows were written."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from fsmr.config.model import Config, Job
from fsmr.core.fields import values_in_any_shape
from fsmr.core.keys import decode_key, encode_if_key, encode_key
from fsmr.core.list_edits import UNTYPED
from fsmr.core.markers import EDITED
from fsmr.core.values import pack, unpack
from fsmr.plan.mappers import INDEX, RECORDS, TRANSLATIONS
from fsmr.sources.origins import absolute_path, row_of
from fsmr.state.bookkeeping import JobDatabase
from fsmr.state.last_build import LastBuild
from fsmr.state.trails import Lead, Trails
from fsmr.tasks import Certainty, Locate, Located
from fsmr.worker.locating.records import Records, is_as_written
from fsmr.workspace.model import Layer, Occurrence, Path, Place
from fsmr.workspace.source_files import SourceFile, SourceFiles

if TYPE_CHECKING:
    from fsmr.workspace.replays import Replays

_INPUTS_KEPT = 8  # for the layers of one row


class Candidate(NamedTuple):
    certainty: Certainty
    place: Place


class Places:
    """Holds what is worth keeping from one build to the next: parsed files, and a worker for plugins.

    It holds nothing of a store, and threads may share it.
    """

    def __init__(self, calls_plugins: bool = True) -> None:
        """If it does not call them, all that it knows of a plugin's row is its file."""
        self._lock, self._calls_plugins = threading.RLock(), calls_plugins
        self._config: Config | None = None
        self._files: SourceFiles | None = None
        self._replays: Replays | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            replays, self._replays, self._files = self._replays, None, None
            if replays:
                replays.close()

    @contextmanager
    def files(self, build: LastBuild) -> Iterator[SourceFiles]:
        with self._lock:
            if self._files is None or (self._config is not build.config and self._config != build.config):
                self.close()
                self._files = SourceFiles(build)
            self._config = build.config
            yield self._files

    def of_occurrences(self, build: LastBuild, occurrences: Sequence[Occurrence]) -> list[Place | None]:
        occurrences = [_behind_index(build, each) for each in occurrences]
        with self.files(build) as files:
            computed = [_is_computed(build, files, each) for each in occurrences]
        asked = (
            each._replace(field=None, value=None) if is_computed else each
            for each, is_computed in zip(occurrences, computed, strict=True)
        )
        return [
            place._replace(layer=Layer.COMPUTED, is_exact=False) if place and is_computed else place
            for place, is_computed in zip(self._of_written(build, list(asked)), computed, strict=True)
        ]

    def _of_written(self, build: LastBuild, occurrences: Sequence[Occurrence]) -> list[Place | None]:
        trails = Trails(build.config, build.jobs, build.bookkeeping)
        with self.files(build) as files:
            written = _Written(build, files, trails)
            found = {
                number: written.of_occurrence(each)
                for number, each in enumerate(occurrences)
                if is_as_written(build.reading_job(each.table))
            }
            rest = {number: each for number, each in enumerate(occurrences) if number not in found}
            doubtful = {
                number: each
                for number, each in rest.items()
                if self._calls_plugins and _may_be_default(files, each)
            }
            defaults = self._replays_of(build).defaults(build, files, trails, doubtful) if doubtful else set()
        # The place of a default is that of the row's first record.
        rest |= {number: rest[number]._replace(field=None, value=None) for number in defaults}
        for number, some in zip(rest, self.candidates(build, list(rest.values())), strict=True):
            if some and number in defaults:
                found[number] = some[-1].place._replace(layer=Layer.DEFAULT, is_exact=False)
            else:
                found[number] = max(some, key=lambda each: each.certainty).place if some else None
        return [found[number] for number in range(len(occurrences))]

    def of_records(self, build: LastBuild, table: str, key: bytes, limit: int) -> list[tuple[bytes, Place]]:
        """The origin and place of the first records that a job over files made a row from."""
        job, trails = build.reading_job(table), Trails(build.config, build.jobs, build.bookkeeping)
        leads = trails.of_records(job, key)[:limit]
        if is_as_written(job):
            with self.files(build) as files:
                places = list(map(_Written(build, files, trails).of_record, leads))
        else:
            places = [found.place for found in self._follow(build, leads)]
        pairs = zip(leads, places, strict=True)
        return [(lead.origin, place._replace(layer=_layer(lead))) for lead, place in pairs]

    def candidates(self, build: LastBuild, occurrences: Sequence[Occurrence]) -> list[list[Candidate]]:
        """For each value of a row that a plugin has had a hand in, its place in each record behind it."""
        trails = Trails(build.config, build.jobs, build.bookkeeping)
        leads = [
            trails.of_value(table, encode_key(key), field or (), None if value is None else pack(value))
            for table, key, field, value in occurrences
        ]
        found = iter(self._follow(build, [lead for some in leads for lead in some]))
        return [[next(found) for _ in some] for some in leads]

    def _follow(self, build: LastBuild, leads: Sequence[Lead]) -> list[Candidate]:
        tasks: dict[tuple[str, bytes], Locate] = {}
        wholes: dict[tuple[str, bytes], Place] = {}
        changed: set[str] = set()
        tickets = []
        with self.files(build) as files:
            for name, origin, query, *_ in leads:
                if (name, origin) not in tasks:
                    job = build.jobs[name]
                    file, parents = files.input(build, job, origin), build.parents(job, origin)
                    wholes[name, origin] = file.whole
                    tasks[name, origin] = Locate(
                        name, origin, file.piece, parents, [], build.keeps_state(job)
                    )
                    changed.update(
                        absolute_path(build.config.sources, each)
                        for each in parents
                        if files.directory_file(build, job, each).whole.has_changed
                    )
                tickets.append((name, origin, len(tasks[name, origin].queries)))
                tasks[name, origin].queries.append(query)
            unchanged = [
                task for at, task in tasks.items() if not wholes[at].has_changed and self._calls_plugins
            ]
            answers = self._replays_of(build).run(build, unchanged) if unchanged else {}
        return [
            _candidate(some[number], wholes[name, origin], changed)
            if (some := answers.get((name, origin)))
            else Candidate(Certainty.FILE, wholes[name, origin])
            for name, origin, number in tickets
        ]

    def _replays_of(self, build: LastBuild) -> "Replays":
        if self._replays is None:
            from fsmr.workspace import replays

            self._replays = replays.Replays(build)
        return self._replays


class _Written:
    """Places the rows that no plugin has touched. That needs no worker."""

    def __init__(self, build: LastBuild, files: SourceFiles, trails: Trails) -> None:
        self._build, self._files, self._trails = build, files, trails
        self._records = lru_cache(_INPUTS_KEPT)(self._open)

    def of_occurrence(self, occurrence: Occurrence) -> Place | None:
        job, key = self._build.reading_job(occurrence.table), encode_key(occurrence.key)
        if occurrence.field is None:
            return self._of_row(job, key)
        if not (leads := self._trails.of_value(occurrence.table, key, occurrence.field, None)):
            return None
        lead = leads[0]
        if job.mapper is TRANSLATIONS:
            return self.of_record(lead)._replace(is_exact=True)
        if not lead.query.lacks_field and (place := self._of_field(lead, occurrence)):
            if lead.query.key == key:
                return place
            layer = place.layer if place.layer is Layer.DIRECTORY_FILE else Layer.PARENT
            return place._replace(layer=layer, parent=decode_key(lead.query.key or b""))
        place = self.of_record(lead) if job.reducer.keeps_order else self._of_row(job, key)
        return place and place._replace(layer=Layer.DEFAULT if job.is_typed else Layer.RECORD)

    def of_record(self, lead: Lead) -> Place:
        records, _ = self._records(lead.job, lead.origin)
        if not (file := records.file).is_readable:
            return file.whole._replace(layer=_layer(lead))
        return _at(file, records.path(lead.query.number), _layer(lead), is_field=False)

    def _of_row(self, job: Job, key: bytes) -> Place | None:
        return next(map(self.of_record, self._trails.of_records(job, key)[job.reducer.takes]), None)

    def _of_field(self, lead: Lead, occurrence: Occurrence) -> Place | None:
        """None if neither the record nor its directory files give the field a value."""
        (records, unreadable), field = self._records(lead.job, lead.origin), lead.query.field
        if (file := records.file).whole.has_changed:
            # What the record wrote is not known, but a value that it would get anyway has a place.
            if inherited := records.inherited(field, occurrence.value):
                return _at(inherited.file, inherited.path, Layer.DIRECTORY_FILE)
            if not unreadable and _may_be_default(self._files, occurrence):
                return None
        if not file.is_readable:
            return self.of_record(lead)
        record = records.path(lead.query.number)
        is_alone = not (
            records.beneath or unreadable or EDITED in field or _may_be_default(self._files, occurrence)
        )
        if is_alone and file.loader.format.tabular and self._build.jobs[lead.job].mapper is RECORDS:
            # Its column is the only place that it can be, so a large sheet need not be read.
            place = _at(file, (*record, *field), _layer(lead))
            if place.column or not place.line or not field:
                return place
        if not (written := records.writer(record, lead.query)):
            return unreadable.whole._replace(layer=Layer.DIRECTORY_FILE) if unreadable else None
        layer = _layer(lead) if written.file is file else Layer.DIRECTORY_FILE
        return None if written.is_unset else _at(written.file, written.path, layer)

    def _open(self, name: str, origin: bytes) -> tuple[Records[SourceFile], SourceFile | None]:
        """With the nearest directory file that cannot be read, which may hide all that lie beneath it."""
        build, job = self._build, self._build.jobs[name]
        origins = build.parents(job, origin) if job.params.get("inherit") else []
        parents = [self._files.directory_file(build, job, each) for each in origins]
        start = max((n for n, each in enumerate(parents, 1) if not each.is_readable), default=0)
        rules = self._files.types.list_rules(job, of_record=True) if self._files.types else UNTYPED
        records = Records(job, self._files.input(build, job, origin), parents[start:], rules)
        return records, parents[start - 1] if start else None


def _at(file: SourceFile, path: Path, layer: Layer, is_field: bool = True) -> Place:
    place = file.place(path)
    return place._replace(layer=layer, is_exact=is_field and bool(place.line), origin=file.origin, at=path)


def _layer(lead: Lead) -> Layer:
    return Layer.MOD if lead.is_mod else Layer.RECORD


def _is_computed(build: LastBuild, files: SourceFiles, occurrence: Occurrence) -> bool:
    table, key, field, _ = occurrence
    if not (field and files.types and files.types.formulas.of_table(table)):
        return False
    packed = build.databases.get(table, encode_key(key))
    return bool(packed and files.types.formulas.at(table, unpack(packed), field))


def _may_be_default(files: SourceFiles, occurrence: Occurrence) -> bool:
    """Whether the table's type gives this very value to a row that lacks the field."""
    if not (occurrence.field and files.types):
        return False
    from fsmr.types.completing import default_with

    return default_with(files.types.system, occurrence.table, occurrence.field, occurrence.value) is not None


def _behind_index(build: LastBuild, occurrence: Occurrence) -> Occurrence:
    """An index lists a row because of one value in that row, so that is where its entry was written."""
    job, key = build.jobs[occurrence.table], encode_key(occurrence.key)
    if job.mapper is not INDEX:
        return occurrence
    entries = list(build.bookkeeping.entries(JobDatabase.KEYS, job.name, key))
    listed = encode_if_key(occurrence.value) if occurrence.field is not None else b""
    rows = [row_of(entry[1]) for entry in entries]
    for table, row_key in [row for row in rows if row[1] == listed] or rows[:1]:
        row = unpack(build.databases.get(job.tables[table], row_key) or b"")
        for path, value in values_in_any_shape(row, job.params["field"]):
            items = [((*path, n), item) for n, item in enumerate(value)] if isinstance(value, list) else []
            for at, item in items or [(path, value)]:
                if encode_if_key(item) == key:
                    return _behind_index(build, Occurrence(job.tables[table], decode_key(row_key), at, item))
    return occurrence


def _candidate(found: Located, input: Place, changed: set[str]) -> Candidate:
    certainty, place = Certainty(found.certainty), Place.of(found.diagnostic)
    if place.file in changed:
        return Candidate(Certainty.FILE, input)
    layer = Layer.RECORD if place.file == input.file else Layer.DIRECTORY_FILE
    is_exact = certainty >= Certainty.VALUE and bool(place.line)
    return Candidate(certainty, place._replace(layer=layer, is_exact=is_exact))
