"""Which jobs read a file as a sheet, and where they find its header and its records' keys."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fsmr.config.model import Config, Job, Loader
from fsmr.core.fields import FieldPath
from fsmr.core.paths import is_inside
from fsmr.formats.sheets import untyped
from fsmr.formats.sheets.cells import as_text
from fsmr.formats.sheets.grid import Grid
from fsmr.formats.sheets.layout import Part
from fsmr.formats.sheets.sheet import Block, Sheet
from fsmr.sources.routes import Router
from fsmr.types.file_schema import FileSchema, schema_of_job, schema_of_loader
from fsmr.types.model import without_list
from fsmr.types.sheets import options_for_type
from fsmr.types.sheets.matching import lay_out
from fsmr.types.system import type_system
from fsmr.worker.mappers import FILE_KEY, ROW_KEY

HEADER = None  # the key of the header's lines
Key = tuple[str, ...] | None


class Outline(NamedTuple):
    """Of a sheet as it is read, so turned if its loader turns it."""

    names: Mapping[int, tuple[str, int]]  # each column's, and how many before it have the same
    keys: Mapping[int, tuple[Key, int]]  # each row's record, and how many of that record's rows are above it
    key_columns: Sequence[int] | None  # None if the header lacks one


NO_OUTLINE = Outline({}, {}, None)


class Reader(NamedTuple):
    job: Job
    loader: Loader
    schema: FileSchema | None

    @property
    def counts_rows(self) -> bool:
        return ROW_KEY in self.job.key_fields

    @property
    def has_key(self) -> bool:
        return self.job.mapper.has_key_fields and not self.counts_rows

    def outline(self, sheet: Sheet, key_columns: Sequence[int] | None = None) -> Outline:
        """`key_columns` serve where the header does not name the key. Raises LoadError."""
        grid, layout = self._laid_out(sheet)
        seen = Counter[str]()
        names = {}
        for column in grid.columns:
            names[column.at] = column.name, seen[column.name]
            seen[column.name] += 1
        keys: dict[int, tuple[Key, int]] = {
            row.line - 1: (HEADER, level) for level, row in enumerate(grid.header) if row.line
        }
        found = self._key_columns(layout)
        if (columns := key_columns if found is None else found) is not None:
            blocks = grid.blocks(sorted({*layout.indexes, *columns}))
            if "multi_row" in grid.options:
                keys.update(_keys_of_long_records(Block.joined(blocks), layout, columns))
            else:
                for block in blocks:
                    pairs = zip(block.lines, _keys_in(block, columns), strict=True)
                    keys.update((line - 1, (key, 0)) for line, key in pairs if any(key) or not key)
        return Outline(names, keys, found)

    def _laid_out(self, sheet: Sheet) -> tuple[Grid, Part]:
        options = self.loader.options
        if self.schema:
            system, type, _, extra_fields = self.schema
            grid = Grid(sheet, options_for_type(system, without_list(type), options))
            return grid, lay_out(system, without_list(type), extra_fields, grid)
        grid = Grid(sheet, options)
        # The config is that of one branch, and may give the type of a column that the other lacks.
        written = {column.name.casefold() for column in grid.columns}
        kinds = {
            name: kind for name, kind in options.get("columns", {}).items() if name.casefold() in written
        }
        grid.options = {**options, "columns": kinds}
        return grid, untyped.lay_out(grid)

    def _key_columns(self, layout: Part) -> list[int] | None:
        blank = Block([1], []).widened(max(layout.indexes, default=0) + 1)
        columns = []
        for field in () if self.job.single else self.job.key_fields:
            if field != FILE_KEY:
                if not (
                    cell := layout.find([field], blank, 0) or layout.find(FieldPath.parse(field), blank, 0)
                ):
                    return None
                columns.append(cell[1])
        return columns


def _keys_in(block: Block, columns: Sequence[int]) -> Sequence[tuple[str, ...]]:
    chosen = (block.columns[at] for at in columns)
    texts = [map(str, c) if set(map(type, c)) == {int} else map(str.strip, map(as_text, c)) for c in chosen]
    return list(zip(*texts, strict=True)) if texts else [()] * len(block.lines)


def _keys_of_long_records(block: Block, layout: Part, columns: Sequence[int]) -> Iterator[tuple[int, Any]]:
    starts = layout.rows_with_values(block) if block.lines else ()
    keys = _keys_in(block, columns) if starts else ()
    for start, end in zip(starts, [*starts[1:], len(block.lines)], strict=False):
        for count, line in enumerate(block.lines[start:end]):
            yield line - 1, (keys[start], count)


def readers_of(config: Config, router: Router, file: str) -> list[Reader]:
    """Of the file at an absolute path."""
    readers = []
    for source in config.sources:
        if is_inside(file, root := os.path.realpath(source.root)):
            path = os.path.relpath(file, root).replace(os.sep, "/")
            route = router.of_path(path)
            for job in (config.jobs[name] for name in route.jobs if name in config.jobs):
                if (loader := router.loader(path, route, job)).format.tabular:
                    readers.append(Reader(job, loader, _schema(config, job, loader)))
    return readers


def _schema(config: Config, job: Job, loader: Loader) -> FileSchema | None:
    if not config.is_typed:
        return None
    system, own = type_system(config), loader.options.get("type")
    return schema_of_job(system, job) or (schema_of_loader(system, own) if own else None)
