"""Makes a build's errors and warnings ready for people: located, each cause once, and with suggestions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from heapq import nsmallest
from itertools import islice, takewhile
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic, in_order, order_of
from fsmr.core.keys import BadKey, decode_key, elements_of, encode_key
from fsmr.core.paths import Root
from fsmr.core.suggest import Choices, did_you_mean
from fsmr.core.wording import counted, show
from fsmr.engine.job_run import JobRun
from fsmr.engine.locating import Locating, Traced
from fsmr.plan.checks import REFERENCES, check_of
from fsmr.plan.jobs import records_of
from fsmr.sources.origins import folder_prefix, row_of, whole_file
from fsmr.state.bookkeeping import JobDatabase, job_database
from fsmr.state.memo import Memo
from fsmr.state.notes import decode_notes, restored, stored
from fsmr.state.summaries import InputSummary, short_name
from fsmr.state.writer import Writer
from fsmr.tasks import Absence, Attribution, Certainty, Note

# Each suggestion searches a table. Warnings stand from build to build, so few of them get one.
ERRORS_WITH_SUGGESTIONS, WARNINGS_WITH_SUGGESTIONS = 1000, 50
_ALWAYS_LOCATED = 500  # errors. Each takes a quarter of a millisecond
_MAX_CHOICES = 100_000
_WARNINGS = JobDatabase.WARNINGS, JobDatabase.KEY_WARNINGS


class _Occurrence(NamedTuple):
    """A located diagnostic, with what is needed to join it to others of the same cause."""

    diagnostic: Diagnostic
    certainty: int = Certainty.FILE
    row: str | None = None
    rows: int = 1
    absence: Absence | None = None
    default: Sequence[Any] | None = None
    heirs: Sequence[str] = ()


class Problems:
    def __init__(
        self,
        runs: Mapping[str, JobRun],
        writer: Writer,
        locating: Locating,
        memo: Memo,
        root: Root,
    ) -> None:
        self._root = root
        self._runs, self._writer, self._locating, self._memo = runs, writer, locating, memo
        self._suggestions = _Suggestions(writer)

    def errors(self, notes: Sequence[Note], shown: int | None) -> tuple[list[Diagnostic], int]:
        """If only so many will be `shown`, most others may be left out. Their number comes second."""
        located = [note for note in notes if isinstance(note, Diagnostic)]
        every = [note for note in notes if isinstance(note, Attribution)]
        attributions = [each for each in every if not each.is_consequence and self._is_sure(each.absence)]
        if not attributions and not located:  # a failure needs some error
            attributions = every
        attributions = _each_cycle_once(_without_copies(attributions))
        bystanders = _Bystanders(attributions, self._runs)

        def finished(some: Sequence[Attribution]) -> list[Diagnostic]:
            traced = [each for each in self._locating.resolve(some) if not bystanders.include(each)]
            causes = _joined_by_directory_file(_without_heirs(traced), self._writer)
            return self._finish(list(map(_occurrence, causes)), shown or ERRORS_WITH_SUGGESTIONS)

        # Errors that have one cause are shown as one, with their number. So a sample must have none such.
        sample = _sample(attributions, shown) if shown else attributions
        if len(errors := finished(sample)) < len(sample) < len(attributions):
            errors = finished(sample := attributions)
        return in_order([*located, *errors]), len(attributions) - len(sample)

    def warnings(self) -> list[Diagnostic]:
        """Those of unchanged inputs too. Where these are is remembered, so a save costs what it changed."""
        occurrences: list[_Occurrence] = []
        fresh: dict[bytes, list[Note]] = {}
        databases = [
            job_database(kind, name)
            for name, run in self._runs.items()
            for kind in (() if run.skipped_because else _WARNINGS[: 1 + run.has_rows])
        ]
        root = self._root
        for record in (record for name in databases for _, record in self._writer.scan(name)):
            known = self._memo.get(record)
            if known and not self._has_moved(known[1], known[2]):
                occurrences += [_Occurrence(restored(place, root), *rest) for place, *rest in known[0]]
            else:
                fresh[record] = decode_notes(record, root)
        attributions = [note for notes in fresh.values() for note in notes if isinstance(note, Attribution)]
        resolved = iter(self._locating.resolve(attributions))
        for record, notes in fresh.items():
            traced = [next(resolved) for note in notes if isinstance(note, Attribution)]
            found = [_Occurrence(note) for note in notes if isinstance(note, Diagnostic)]
            found += map(_occurrence, traced)
            trails = [trail for each in traced for trail in each.trails]
            files = sorted({(lead.job, whole_file(lead.origin)) for trail in trails for lead in trail.leads})
            rows = sorted({row for trail in trails for row in trail.rows})
            self._memo.put(record, [[[stored(each[0], root), *each[1:]] for each in found], files, rows])
            occurrences += found
        sure = [each for each in occurrences if self._is_sure(each.absence)]
        return self._finish(sure, WARNINGS_WITH_SUGGESTIONS)

    def _has_moved(self, files: Iterable[Sequence[Any]], rows: Iterable[Sequence[Any]]) -> bool:
        runs = self._runs
        return any(job not in runs or runs[job].has_redone(origin) for job, origin in files) or any(
            job not in runs or runs[job].has_touched(key) for job, key in rows
        )

    def _is_sure(self, absence: Absence | None) -> bool:
        """Something is missing for sure only if no broken file or failed job might have held it."""
        if absence is None:
            return True
        runs = [
            self._runs[name]
            for table in absence.tables
            for name in (table, records_of(table))
            if name in self._runs
        ]
        return not any(run.may_lack(absence) for run in runs)

    def _finish(self, occurrences: list[_Occurrence], suggestions: int) -> list[Diagnostic]:
        alike: dict[object, list[_Occurrence]] = defaultdict(list)
        placed = [
            each._replace(diagnostic=self._locating.at_default(each.diagnostic, each.default))
            if each.default
            else each
            for each in occurrences
        ]
        for each in sorted(placed, key=lambda each: (order_of(each.diagnostic), each.row or "")):
            alike[_written_value(each)].append(each)
        finished = []
        for group in alike.values():
            first, found = group[0], _with_rows(group[0], _count_rows(group))
            if (
                first.absence
                and first.absence.key
                and not found.hint
                and (suggestions := suggestions - 1) >= 0
            ):
                hint = self._hint(first.absence.tables, first.absence.key)
                # A row must not be told to extend itself, or one that descends from it.
                if hint and not any(heir in hint for each in group for heir in each.heirs):
                    found = found._replace(hint=hint)
            finished.append(found)
        return in_order(finished)

    def _hint(self, tables: Sequence[str], key: bytes) -> str | None:
        question = b"\0".join([b"nearest key", *map(str.encode, tables), key])
        known = self._memo.get(question)
        if not known or any(self._runs[table].has_new_keys for table in tables):
            self._memo.put(question, known := [self._suggestions.hint(tables, key)])
        return known[0]  # type: ignore[no-any-return]


def _occurrence(traced: Traced) -> _Occurrence:
    attribution, found, certainty, _, default, heirs = traced
    return _Occurrence(
        found, int(certainty), attribution.row, attribution.rows, attribution.absence, default, heirs
    )


def _written_value(occurrence: _Occurrence) -> object:
    """The same for all that is about one written value, whichever rows and jobs it has reached."""
    found, absence = occurrence.diagnostic, occurrence.absence
    if not (
        occurrence.certainty == Certainty.DEFAULT or (occurrence.certainty > Certainty.RECORD and found.line)
    ):
        return found, occurrence.row
    if absence and absence.key:
        return found._replace(job=None, message=""), absence.key, *absence.tables
    return found._replace(job=None)


def _count_rows(group: list[_Occurrence]) -> int:
    named = {(each.diagnostic.job, each.row) for each in group if each.row}
    return len(named) + sum(each.rows for each in group if not each.row)


def _with_rows(occurrence: _Occurrence, rows: int) -> Diagnostic:
    """Name the row unless the place does, and count the rows if one mistake has spoilt many."""
    found, row = occurrence.diagnostic, occurrence.row
    if occurrence.certainty <= Certainty.RECORD:
        rows = 1
    if rows > 1:
        return found._replace(
            message=f"{found.message} (in {counted(rows, 'row')}{f', such as {row}' if row else ''})"
        )
    is_own_field = occurrence.certainty >= Certainty.PATH
    return found if not row or is_own_field else found._replace(message=f"{found.message} (in row {row})")


def _without_copies(errors: Sequence[Attribution]) -> list[Attribution]:
    """A broken reference is reported where it is written, and not again in each formula that passes it on."""

    def missing(error: Attribution) -> object:
        return error.absence and (error.absence.key, *error.absence.tables)

    written = {missing(each) for each in errors if not each.is_computed}
    return [each for each in errors if not (each.is_computed and missing(each) in written)]


def _each_cycle_once(errors: Sequence[Attribution]) -> list[Attribution]:
    """Formulas that trip over a cycle add nothing to the error of `acyclic`, or to the first of them."""
    kept = [each for each in errors if not each.cycle or each.places]
    of_formulas = [each for each in errors if each.cycle and not each.places]
    known = {(table, key) for each in kept for table, key in each.cycle}
    for each in sorted(of_formulas, key=lambda each: each.diagnostic.message):
        if not known.issuperset(rows := [(table, key) for table, key in each.cycle]):
            known.update(rows)
            kept.append(each)
    return kept


def _sample(errors: list[Attribution], shown: int) -> list[Attribution]:
    """The first few about each field of each job. All, if they are not many, or may be joined in families."""
    if len(errors) <= _ALWAYS_LOCATED or any(each.is_hereditary or each.directory_files for each in errors):
        return errors
    alike: dict[object, list[Attribution]] = defaultdict(list)
    for each in errors:
        alike[each.job, each.diagnostic.job, each.diagnostic.field[:1]].append(each)

    def order(each: Attribution) -> tuple[Any, ...]:
        return each.key or b"", each.origin or b"", each.number, each.diagnostic.message

    return [each for some in alike.values() for each in nsmallest(2 * shown, some, key=order)]


def _rows_behind(error: Traced) -> list[tuple[str, bytes]]:
    looked_up = [(table, key) for table, key in error.attribution.looked_up]
    return looked_up + [row for trail in error.trails for row in trail.rows]


class _Bystanders:
    """Code that trips over another table's row, which failed a check, is innocent."""

    def __init__(self, errors: Sequence[Attribution], runs: Mapping[str, JobRun]) -> None:
        self._runs = runs
        checks = {name: run.job for name, run in runs.items() if run.job.is_check and run.job.tables}
        rows = (
            (checks[each.job], row_of(each.origin)) for each in errors if each.origin and each.job in checks
        )
        self._bad_rows = {(job.tables[table], key) for job, (table, key) in rows}
        of_references = {name for name, job in checks.items() if check_of(job) is REFERENCES}
        absences = (each.absence for each in errors if each.absence and each.job in of_references)
        self._dangling = {(table, absence.key) for absence in absences for table in absence.tables}

    def include(self, error: Traced) -> bool:
        attribution = error.attribution
        absence = attribution.absence if self._runs[attribution.job].job.mapper.is_users_check else None
        return bool(absence and (absence.tables[0], absence.key) in self._dangling) or any(
            row in self._bad_rows and row[0] != error.diagnostic.job for row in _rows_behind(error)
        )


def _without_heirs(errors: Sequence[Traced]) -> list[Traced]:
    """Of the rows of a cycle, which are each other's ancestors, that with the least key is left."""
    kept = [each for each in errors if not each.attribution.is_hereditary]
    families: dict[tuple[str, str], dict[bytes, Traced]] = defaultdict(dict)
    for each in (each for each in errors if each.attribution.is_hereditary):
        attribution = each.attribution
        key = attribution.key or row_of(attribution.origin or b"")[1]
        families[attribution.job, attribution.diagnostic.message][key] = each
    for family in families.values():
        heirs = [each.attribution.row or "" for each in family.values()]
        for key in sorted(family, reverse=True):
            if any(other != key and other in family for _, other in _rows_behind(family[key])):
                del family[key]
        kept += [each._replace(heirs=heirs) for each in family.values()]
    return kept


def _joined_by_directory_file(errors: Sequence[Traced], writer: Writer) -> list[Traced]:
    """A directory file is blamed for a mapper's failures on two of three signs.

    They are: it has a name like the one that was missed; several files below it fail alike; and no
    file below it comes through.
    """
    alike: dict[tuple[bytes, Diagnostic, str, str | None], list[Traced]] = defaultdict(list)
    for each in sorted(errors, key=lambda each: order_of(each.diagnostic)):
        found = each.diagnostic
        for origin, suspect in each.attribution.directory_files:
            alike[origin, suspect, found.message, None if suspect.hint else found.trace].append(each)
    left, joined, blamed = {id(each): each for each in errors}, [], set[tuple[str, bytes]]()
    # One with such a name goes first, then that which explains most, then the nearest.
    for cause in sorted(alike, key=lambda each: (not each[1].hint, -len(alike[each]), -len(each[0]))):
        origin, suspect, *_ = cause
        if not (failures := [each for each in alike[cause] if id(each) in left]):
            continue
        files = len({whole_file(each.attribution.origin or b"") for each in failures})
        is_barren = not _has_output_below(writer, failures[0].attribution.job, folder_prefix(origin))
        if bool(suspect.hint) + (files > 1) + is_barren >= 2:
            joined.append(_joined(failures[0], suspect, files))
            blamed |= {(each.attribution.job, folder_prefix(origin)) for each in failures}
            for each in failures:
                del left[id(each)]
    rest = (each for each in left.values() if not _lacks_field_below(each, blamed))
    return joined + [each._replace(diagnostic=_with_directory_files(each)) for each in rest]


def _lacks_field_below(error: Traced, folders: Collection[tuple[str, bytes]]) -> bool:
    """Where the mapper did not fail for want of a name, its row may lack what that name holds."""
    attribution = error.attribution
    leads = (
        [lead for trail in error.trails for lead in trail.leads] if attribution.diagnostic.is_missing else []
    )
    return any(lead.job == job and lead.origin.startswith(start) for lead in leads for job, start in folders)


def _has_output_below(writer: Writer, job: str, folder: bytes) -> bool:
    inputs = writer.scan(job_database(JobDatabase.INPUTS, job), short_name(folder))
    below = takewhile(lambda each: each[0].startswith(folder), inputs)
    return any(InputSummary.decode(summary).keys != [] for _, summary in below)


def _joined(first: Traced, suspect: Diagnostic, files: int) -> Traced:
    found, count = _with_directory_files(first), counted(files, "file")
    if suspect.hint:
        place, remark = suspect, f"in {count} below this one"
    elif found.line:  # the mapper or the records may be at fault, so this line is worth keeping
        place, remark = found, f"in {count} below {suspect.path}"
    else:
        place, remark = suspect._replace(hint=found.hint), f"in {count} below this one, such as {found.path}"
    message = f"{found.message} ({remark})"
    return first._replace(diagnostic=place._replace(message=message, job=found.job, trace=found.trace))


def _with_directory_files(error: Traced) -> Diagnostic:
    found, paths = error.diagnostic, [each.path or "" for _, each in error.attribution.directory_files]
    if not paths:
        return found
    named = f"The mapper also read {', '.join(paths)}."
    return found._replace(hint=f"{found.hint}\n{named}" if found.hint else named)


class _Suggestions:
    """Finds the key that a dangling reference was meant to be."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._text_keys = cache(self._read_text_keys)

    def hint(self, tables: Sequence[str], key: bytes) -> str | None:
        """Only the last part of a key is taken to be mistyped."""
        *start, last = elements_of(decode_key(key))
        prefix = encode_key(start) if start else b""
        try:
            twin = int(last) if isinstance(last, str) else str(last)
            if any(self._writer.get(table, prefix + encode_key(twin)) is not None for table in tables):
                form = "in quotes" if isinstance(twin, str) else "the whole number"
                return f"Did you mean {show(twin)}, {form}?"
        except (ValueError, BadKey):
            pass
        if not isinstance(last, str):
            return None
        choices = self._text_keys(tuple(tables), prefix, "")
        if len(choices) >= _MAX_CHOICES:  # in a huge table, search only the keys that start as this one does
            choices = self._text_keys(tuple(tables), prefix, last[:1])
        return did_you_mean(last, choices)

    def _read_text_keys(self, tables: tuple[str, ...], prefix: bytes, start: str) -> Choices:
        low, ends = prefix + encode_key(start)[:-1], []
        for table in tables:
            keys = takewhile(
                lambda key: key.startswith(low), (key for key, _ in self._writer.scan(table, low))
            )
            ends += [decode_key(key[len(prefix) :]) for key in islice(keys, _MAX_CHOICES)]
        return Choices(end for end in ends if isinstance(end, str))
