"""A table as an edit sees it: its rows, the records behind them, and the changes to their files."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from functools import cache, cached_property
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import FieldPath, part_at
from fsmr.core.keys import Key, decode_key, elements_of, encode_if_key, encode_key
from fsmr.core.merging import merge_all, settle, with_blanks
from fsmr.core.values import SKIP, unpack
from fsmr.core.wording import show
from fsmr.formats import Change, EditError
from fsmr.formats.bilingual import SOURCE, UnitsDocument
from fsmr.formats.changes import MISSING, differences
from fsmr.plan.checks import notes_of
from fsmr.plan.jobs import uncomputed_of
from fsmr.plan.mappers import NOTE_PARAMS, TRANSLATIONS
from fsmr.report import Report
from fsmr.sources import disk
from fsmr.sources.origins import path_of
from fsmr.state.bookkeeping import JobDatabase
from fsmr.state.trails import Trails
from fsmr.state.writing import FileChange
from fsmr.store.environment import StoreError
from fsmr.translations.strings import Strings
from fsmr.worker.locating.records import Records, is_as_written
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.columns import BadQuery, ShownTables
from fsmr.workspace.filter import passing_keys
from fsmr.workspace.model import Path, refusal_at
from fsmr.workspace.proposal import EditedFile, Trial
from fsmr.workspace.source_files import SourceFile, SourceFiles
from fsmr.workspace.stores import find_row, find_table

MAX_REFUSALS = 100  # of one request


class Record(NamedTuple):
    file: SourceFile
    path: Path

    @property
    def value(self) -> Any:
        """As the loader gives it, with its markers."""
        if self.file.loader.format.tabular:  # then only this record is read
            return self.file.document.value_at(self.path)
        return part_at(self.file.data, self.path)

    @property
    def layer(self) -> Any:
        """As a merge takes it."""
        loader = self.file.loader
        is_untyped_sheet = loader.format.tabular and not loader.typed
        return with_blanks(self.value, loader.options) if is_untyped_sheet else self.value

    def has_formula(self, field: Path) -> bool:
        return self.file.loader.format.tabular and self.file.document.has_formula((*self.path, *field))

    def refusal(self, why: str, hint: str | None = None, field: Path = ()) -> Diagnostic:
        return refusal_at(self.file.place((*self.path, *field)), why, hint)


class EditedTable:
    """Its rows are as sources wrote them: without computed fields, and with abstract records among them."""

    def __init__(self, analysis: Analysis, name: str, report: Report | None) -> None:
        self.analysis, self.build, self.name, self._report = analysis, analysis.build, name, report
        self.declared, self.job = analysis.config.jobs[name], analysis.build.reading_job(name)
        self._trails = Trails(self.build.config, self.build.jobs, self.build.bookkeeping)
        self._records = cache(
            lambda origin: Records(self.job, self.files.input(self.build, self.job, origin), ())
        )
        self._directory_file = cache(lambda origin: self.files.directory_file(self.build, self.job, origin))
        has_computed = analysis.tables.database(uncomputed_of(name)) is not None
        self._rows = uncomputed_of(name) if has_computed else name

    @staticmethod
    def of(analysis: Analysis, name: str, report: Report | None = None) -> "EditedTable":
        """Raises StoreError."""
        is_strings = analysis.config.jobs[find_table(analysis.tables, name).name].languages
        return (StringTable if is_strings else EditedTable)(analysis, name, report)

    @cached_property
    def files(self) -> SourceFiles:
        return SourceFiles(self.build)

    @property
    def key_fields(self) -> list[str]:
        return self.declared.key_fields

    def shown(self, key: Key) -> str:
        return self.name if self.declared.single else f"{self.name}[{show(key)}]"

    @property
    def may_pass_on(self) -> bool:
        """Whether a plugin makes its rows from files, so that their values may stand there as they are."""
        return bool(self.job.files) and self.job.mapper.is_plugin

    def why_not_editable(self) -> str | None:
        job = self.job
        if is_as_written(job):
            return None
        if job.mapper.is_plugin or job.reducer.is_plugin or job.combine:
            plugin = job.map if job.mapper.is_plugin else job.combine or job.reduce
            return f"the table {show(self.name)} is made by the plugin {show(plugin)}"
        if job.tables:
            return f"the table {show(self.name)} is made from {', '.join(map(show, job.tables))}"
        return f"the rows of table {show(self.name)} are made by the reducer {show(job.reduce)}"

    def check_complete(self, *others: str) -> None:
        """For an edit that goes by which rows there are, here and in other tables. Raises Failure."""
        report = self._report or Report()
        if names := [name for name in (self.name, *others) if name in report.incomplete]:
            why = f"the table {show(names[0])} may lack rows until the build's errors are mended"
            raise Failure(Diagnostic(why), *report.errors_of(names)[:MAX_REFUSALS])

    def key(self, given: Key) -> Key:
        """It may be given as words. Raises Failure or StoreError."""
        if self.build.databases.get(self.job.table, encoded := encode_if_key(given) or b"\xff"):
            return decode_key(encoded)
        return self._find(list(map(str, elements_of(given))))

    def _find(self, words: list[str]) -> Key:
        try:
            return find_row({self.name: self.analysis.records_table(self.name)}, self.name, words)
        except StoreError:
            self.check_complete()
            raise

    def row_keys(self) -> Iterator[Key]:
        """Not those of abstract records."""
        return iter(self.analysis.tables[self.name])

    def keys_where(self, filter: str) -> list[Key]:
        """Raises BadQuery, also if no row passes: that is seldom what an edit means."""
        shown = ShownTables(self.analysis.tables, self.build, self.analysis.types)
        if keys := passing_keys(shown, self.name, filter):
            return list(map(decode_key, keys))
        raise BadQuery(f"No row of {self.name} passes the filter {show(filter)}.")

    def keys_around(self, key: Key, count: int) -> tuple[list[Key], list[Key]]:
        """Those up to this one and those after it, each from the nearest on."""
        keys = self.analysis.records_table(self.name).raw_keys()
        at = bisect_right(keys, encode_key(key))
        smaller, greater = keys[max(at - count, 0) : at], keys[at : at + count]
        return list(map(decode_key, reversed(smaller))), list(map(decode_key, greater))

    def stored_keys(self, key: Key) -> list[Key]:
        return [key]

    def row(self, key: Key, is_computed: bool = False) -> Any:
        """MISSING if there is none."""
        encoded = encode_key(key)
        packed = self.build.databases.get(self.name if is_computed else self._rows, encoded)
        row = MISSING if packed is None else unpack(packed)
        if self.job.table == self._rows or not (ancestry := self.ancestry(key)):
            return row
        row = _settled(merge_all(ancestry.values())) if row is MISSING else row
        if not isinstance(row, dict) or not isinstance(own := _settled(ancestry[key]), dict):
            return row
        links = self.declared.extends, self.declared.abstract  # which are not inherited, and are in no row
        return {name: row[name] for name in row if name not in links} | {
            name: own[name] for name in links if name in own
        }

    def ancestry(self, key: Key) -> dict[Key, Any]:
        """The records that `extends` merges into a row, its own last."""
        if self.job.table == self._rows:
            return {}
        found = self._trails.ancestry(self.job.name, encode_key(key))
        return {decode_key(each): record for each, record in found.items()}

    def numbers(self, key: Key) -> list[tuple[bytes, int]]:
        """The input and the number of each of a key's records. No file is read for that."""
        job, bookkeeping = self.job, self.build.bookkeeping
        return [
            (origin, bookkeeping.position(job, origin, number))
            for each in self.stored_keys(key)
            for _, origin, number, _ in bookkeeping.entries(JobDatabase.KEYS, job.name, encode_key(each))
        ]

    def records(self, key: Key) -> list[Record]:
        """In the order that the reducer gets them. Raises Failure."""
        return [self.record(*each) for each in self.numbers(key)]

    def record(self, origin: bytes, number: int) -> Record:
        return Record(self.file(origin), () if self.may_pass_on else self._records(origin).path(number))

    def file(self, origin: bytes) -> SourceFile:
        """Raises Failure."""
        file: SourceFile = self._records(origin).file
        if file.loader.is_plugin:
            why = f"the plugin {show(file.loader.use)} reads this file, so fsmr cannot write it"
            raise Failure(refusal_at(file.whole, why, "Edit it by hand."))
        if file.whole.has_changed:
            raise Failure(refusal_at(file.whole, "it has changed since it was read", "Try again."))
        return file

    def defaults(self, record: Record) -> list[Any]:
        """What the directory files above a record hold."""
        origins = self.build.parents(self.job, record.file.origin) if self.job.params.get("inherit") else []
        return [file.data for file in map(self._directory_file, origins) if file.is_readable]

    def changes(
        self, trial: Trial, is_asked: Callable[[Key, Path], bool] = lambda key, path: False
    ) -> dict[Key, list[Path]]:
        """Where a trial's rows differ unasked. What follows from parents or from formulas is left out."""
        found: dict[Key, list[Path]] = defaultdict(list)
        for key, (old, new) in self._old_and_new(trial):
            for path in differences(old, new):
                if not (is_asked(key, path) or (path and self._has_formula(key, path))):
                    found[key].append(path)
        return dict(found)

    def _has_formula(self, key: Key, path: Path) -> bool:
        if self.may_pass_on:
            return False
        records = self.records(key)
        if self.job.reducer.keeps_order:
            records, path = [records[path[0]]], path[1:]
        return any(each.has_formula(path) for each in records)

    def _old_and_new(self, trial: Trial) -> Iterable[tuple[Key, tuple[Any, Any]]]:
        """Each key's own records, merged."""
        is_settled = self.job.table == self._rows
        for key, *sides in trial.rows.get(self.job.table, ()):
            old, new = (MISSING if each is None else unpack(each) for each in sides)
            yield decode_key(key), (old, new) if is_settled else (_settled(old), _settled(new))


class StringTable(EditedTable):
    """A row is here one text, with a field for each language that has it."""

    def __init__(self, analysis: Analysis, name: str, report: Report | None) -> None:
        super().__init__(analysis, name, report)
        self._home, self._listed = cache(self._find_home), cache(self._list)
        self._row = cache(self._read_row)
        params = self.job.params if self.job.mapper is TRANSLATIONS else {}
        # For each field, a table and the first part of the key there.
        self._places = {each: (name, each) for each in self.declared.languages}
        self._places |= {params[each]: (notes_of(name), each) for each in NOTE_PARAMS if each in params}

    def key(self, given: Key) -> Key:
        name = str(elements_of(given)[-1])
        if len(elements_of(given)) > 1:
            raise StoreError(
                f"name a text by its key alone\n  Its languages are its fields, as in {name} de=TEXT."
            )
        if self.row(name) is MISSING and name not in self._strings.forms:
            self._find([self.declared.languages[0], name])
        return name

    def row_keys(self) -> Iterator[Key]:
        return iter(sorted({elements_of(key)[-1] for key in super().row_keys()}))

    def keys_where(self, filter: str) -> list[Key]:
        return sorted({elements_of(key)[-1] for key in super().keys_where(filter)})

    def keys_around(self, key: Key, count: int) -> tuple[list[Key], list[Key]]:
        keys = list(self.row_keys())
        at = bisect_right(keys, str(key), key=str)
        return keys[max(at - count, 0) : at][::-1], keys[at : at + count]

    def stored_keys(self, key: Key) -> list[Key]:
        return [(language, str(key)) for language in self.declared.languages]

    def row(self, key: Key, is_computed: bool = False) -> Any:
        return self._row(str(key))

    def _read_row(self, key: str) -> Any:
        """With its note and its greatest length, which are set as its texts are."""
        get, places = self.build.databases.get, self._places.items()
        found = {field: get(table, encode_if_key((part, key))) for field, (table, part) in places}
        return {field: unpack(packed) for field, packed in found.items() if packed} or MISSING

    def records(self, key: Key) -> list[Record]:
        """Those of its plural, for a form that no language has yet."""
        numbers = self.numbers(key) or self.numbers(self._strings.key_of_source(str(key)))
        return list(dict.fromkeys(self.record(*each) for each in sorted(numbers)))

    def record(self, origin: bytes, number: int) -> Record:
        file, path = super().record(origin, number)
        return Record(file, path[:-1])

    def first_text(self, key: Key, language: str, text: str) -> tuple[Record, Change]:
        """A language's first text for a key goes to the file that has those of the texts around it."""
        (first, *_), last = (records := self.records(key)), records[-1]
        if language not in self.declared.languages:
            return first, Change("set", (language,), text)
        home = self._home(first.file, first.path[:-1], language)
        if home is None and (self.numbers(key) or not last.path):
            return last, Change("set", (language,), text)
        file, section = home or Record(last.file, last.path[:-1])
        numbers, count = self._listed(file, section)
        if key in numbers:
            return Record(file, (*section, numbers[key])), Change("set", (language,), text)
        record = {self.key_fields[0]: key, language: text}
        if file.loader.format.bilingual:
            record[SOURCE] = self._strings.sources.get(str(key), key)
        # A plural's forms stay together.
        place = numbers.get(self._strings.key_of_source(str(key)), count)
        return Record(file, (*section, place)), Change("insert", (), record)

    @cached_property
    def _strings(self) -> Strings:
        return Strings(self.declared, self.build.databases.scan(self.name))

    def _list(self, file: SourceFile, section: Path) -> tuple[dict[Any, int], int]:
        """The number of each key's record, and how many there are."""
        listed, field = part_at(file.data, section), FieldPath.parse(self.key_fields[0])
        records = listed if isinstance(listed, list) else []
        return {str(part_at(each, field)): number for number, each in enumerate(records)}, len(records)

    def _find_home(self, file: SourceFile, section: Path, language: str) -> Record | None:
        """The list of records that has a language's texts for those in this one, or else is meant to."""
        texts = self._strings.texts[language]
        for name in filter(texts.__contains__, self._listed(file, section)[0]):
            lead = self._trails.of_records(self.job, encode_key((language, name)))[0]
            found = self.record(lead.origin, lead.query.number)
            return Record(found.file, found.path[:-1]) if found.path else None
        if _has_column(file, language):
            return None

        def likeness(other: SourceFile) -> tuple[int, float]:
            shared = self._listed(file, section)[0].keys() & self._listed(other, ())[0].keys()
            return len(shared), SequenceMatcher(None, path_of(file.origin), path_of(other.origin)).ratio()

        home = max(self._files_of(language), key=likeness, default=None)
        return Record(home, ()) if home else None

    def _files_of(self, language: str) -> Iterator[SourceFile]:
        """Its PO and XLIFF files, and the sheets with a column for it and none for the first language."""
        for origin in self.build.files():
            if self.job.name not in self.build.router.of_path(path_of(origin)).jobs:
                continue
            format = self.build.loader(origin, self.job).format
            if format.bilingual:
                document = (file := self.file(origin)).document
                if isinstance(document, UnitsDocument) and document.language == language:
                    yield file
            elif format.tabular:
                file = self.file(origin)
                if _has_column(file, language) and not _has_column(file, self._strings.first):
                    yield file

    def _old_and_new(self, trial: Trial) -> Iterable[tuple[Key, tuple[Any, Any]]]:
        texts: dict[Key, tuple[Any, Any]] = defaultdict(lambda: ({}, {}))
        for key, sides in super()._old_and_new(trial):
            language, name = elements_of(key)
            for row, text in zip(texts[name], sides, strict=True):
                row.update({} if text is MISSING else {language: text})
        return texts.items()


def _has_column(file: SourceFile, field: str) -> bool:
    return file.loader.format.tabular and file.is_readable and file.document.has_column(field)


def _settled(value: Any) -> Any:
    return MISSING if (settled := settle(value)) is SKIP else settled


def edited_files(
    changes: Mapping[SourceFile, list[Change]], siblings: Mapping[SourceFile, SourceFile] | None = None
) -> list[EditedFile]:
    """Each file is edited once, and what is new to it is written as in its sibling. Raises Failure."""
    pieces: dict[str, list[tuple[SourceFile, EditedFile]]] = defaultdict(list)
    refusals: list[Diagnostic] = []
    for file, some in changes.items():
        sibling = siblings and siblings.get(file)
        try:
            edits, content = file.document.edit(some, like=sibling.document if sibling else None)
        except EditError as error:
            reasons = list(error.reasons.items())[: MAX_REFUSALS - len(refusals)]
            for place, why in ((file.place(path), why) for path, why in reasons):
                refusals.append(refusal_at(place, why.removeprefix(f"{place.cell}: "), "Edit it by hand."))
        else:
            pieces[file.whole.file].append((file, EditedFile.of(file.whole.file, file.raw, edits, content)))
        del file.document  # those of thousands of files would fill the memory
    if refusals:
        raise Failure(*refusals)
    return [_joined(path, some) if some[0][0].piece else some[0][1] for path, some in pieces.items()]


def _joined(path: str, pieces: list[tuple[SourceFile, EditedFile]]) -> EditedFile:
    """Of a file that its job splits."""
    with disk.buffered(path) as whole:
        old = whole.read()
    parts, hunks, done = [], [], 0
    for file, edited in sorted(pieces, key=lambda each: each[0].origin):
        assert file.piece
        parts += [old[done : file.piece[0]], edited.change.new or b""]
        hunks += edited.hunks
        done = file.piece[0] + len(file.raw.content)
    return EditedFile(path, FileChange(old, b"".join([*parts, old[done:]])), hunks)
