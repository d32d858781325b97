"""A worker's use of the project's types. A project without any never imports this."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

from fsmr import formats
from fsmr.config.model import Config, Job, Loader
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.list_edits import ListRules
from fsmr.core.unpacking import is_worth_msgspec
from fsmr.formats.content import RawFile
from fsmr.plan.mappers import ENTRIES, TRANSLATIONS
from fsmr.types import loading
from fsmr.types.completing import Completers
from fsmr.types.file_schema import FileSchema, schema_of_job, schema_of_loader
from fsmr.types.list_rules import list_rules
from fsmr.types.reading import KeyReader
from fsmr.types.system import type_system

if TYPE_CHECKING:
    from fsmr.formats.stretches import Chooser
    from fsmr.types.computing import LazyRow
    from fsmr.types.formulas import Formulas
    from fsmr.types.screen import RecordScreen, RowScreen

_WORTH_A_SCREEN = 300_000  # bytes, which take as long to read as it takes to set one up


class Types:
    def __init__(self, config: Config, jobs: Mapping[str, Job]) -> None:
        self._config, self.system = config, type_system(config)
        self._completers = cache(partial(Completers, self.system.written))
        self._owners = {job.reads_as: job.shown_name for job in jobs.values() if job.reads_as}
        self._schemas: dict[bytes, FileSchema] = {}
        # Until its row is completed, a screened record may have an int for a float. These would see that.
        watched = {job.reads_as for job in jobs.values() if job.combine or not job.reducer.keeps_record}
        self._screenable, self._bytes_loaded = self._owners.keys() - watched, 0

    @property
    def formulas(self) -> "Formulas":
        from fsmr.types.formulas import formulas_of

        return formulas_of(self.system)

    def load(self, loader: Loader, file: RawFile) -> tuple[Any, list[Diagnostic]]:
        system, type, shape, extra_fields = self.schema(loader)
        self._bytes_loaded += 0 if loader.format.tabular else len(file.content)
        is_screened = self._bytes_loaded > _WORTH_A_SCREEN and loader.typed in self._screenable
        screen = self._record_screen if is_screened and system is self.system.written else None
        return loading.load(system, type, file, shape, extra_fields, screen)

    @cached_property
    def _record_screen(self) -> "RecordScreen":
        from fsmr.types.screen import RecordScreen

        return RecordScreen(self.system.written)

    def blocks(
        self, loader: Loader, file: RawFile, errors: list[Diagnostic], chooser: "Chooser"
    ) -> Iterator[list[Any]]:
        system, type, _, extra_fields = self.schema(loader)
        return loading.blocks(system, type, file, extra_fields, errors, chooser)

    def read(self, loader: Loader, data: Any) -> tuple[Any, list[Diagnostic]]:
        """The same for what a plugin loader gave."""
        system, type, shape, extra_fields = self.schema(loader)
        return loading.read(system, type, data, shape, extra_fields)

    def document(self, loader: Loader, file: RawFile) -> formats.Document:
        system, type, shape, extra_fields = self.schema(loader)
        return loading.document(system, type, file, shape, extra_fields)

    def completer(self, job: Job) -> Callable[[Any, list[Diagnostic]], Any] | None:
        if job.mapper is TRANSLATIONS and job.reducer.keeps_record:  # its rows were read as text
            return None
        table = self.system.tables.get(job.name)
        # A plugin may pass on another table's row, which has its computed fields.
        return self._completers(bool(self._config.jobs[job.name].needs)).of(table.value) if table else None

    def screened(self, job: Job, rows: Sequence[bytes]) -> Sequence[bytes | None]:
        """What the completer would make of each packed row, or None where it must be asked."""
        if not is_worth_msgspec(rows):
            return [None] * len(rows)
        return self._row_screen.completed(self.system.tables[job.name].value, rows)

    @cached_property
    def _row_screen(self) -> "RowScreen":
        from fsmr.types.screen import RowScreen

        return RowScreen(self.system.written, self._completers(False))

    def computer(self, job: Job) -> "Callable[[bytes, Any], LazyRow] | None":
        """For a job whose formulas read only their own row, and so need no job of their own."""
        if job.writes or not (self.system.has_formulas and self.formulas.of_table(job.name)):
            return None
        from fsmr.types.computing import Solver

        return partial(Solver(self.system).begin, job.name)

    def list_rules(self, job: Job, of_record: bool = False) -> ListRules:
        return list_rules(self.system, job, of_record)

    def key_reader(self, job: Job) -> KeyReader | None:
        """None if the job has no type, or its keys have theirs from the reading of its files."""
        table = self.system.tables.get(job.shown_name or "")
        is_read = job.reads_as and not job.key_type and (job.mapper is not ENTRIES or not job.single)
        return None if table is None or job.mapper.is_hidden or is_read else KeyReader(self.system, table)

    def schema(self, loader: Loader) -> FileSchema:
        if loader.typed not in self._schemas:
            owner = self._owners.get(loader.typed)
            found = schema_of_job(self.system, self._config.jobs[owner]) if owner else None
            self._schemas[loader.typed] = found or schema_of_loader(self.system, loader.options["type"])
        schema = self._schemas[loader.typed]
        return schema.for_defaults() if loader.is_defaults else schema
