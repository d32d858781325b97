"""Changes the cells of a CSV or TSV file by splices, each new cell quoted as its neighbours are."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from fsmr.core.spans import Edit
from fsmr.formats.content import FileText, RawFile
from fsmr.formats.documents import Edited
from fsmr.formats.errors import shown
from fsmr.formats.sheets.changes import (
    InsertColumn,
    InsertLine,
    Plain,
    SheetChanges,
    plain_text,
    width_of,
)
from fsmr.formats.sheets.delimited import DelimitedSheet

_NEIGHBOURS = 20  # lines above and below a cell that may show whether to quote it
_STEPS = sorted(range(-_NEIGHBOURS, _NEIGHBOURS + 1), key=abs)


class _Cell(NamedTuple):
    indent: str  # the spaces after its delimiter, in a file that is typed as `id, name`
    token: str
    padding: str

    def holding(self, token: str) -> str:
        # Nothing may follow a closing quote.
        return self.indent + token + ("" if token.endswith('"') else self.padding)


class DelimitedWriter:
    def __init__(self, file: RawFile, changes: SheetChanges) -> None:
        self._sheet, self._text = DelimitedSheet(file), FileText(file)
        self._options, self._changes = file.options, changes
        self._count = self._sheet.line_count
        self._offsets = lru_cache(1)(self._find_offsets)
        self._rows: dict[int, list[tuple[str, str]]] = {}

    def written(self) -> Edited:
        changes = self._changes
        lines = range(1, self._count + 1) if changes.moves_columns else sorted(changes.cells)
        edits = [edit for line in lines if line not in changes.deleted_lines for edit in self._changed(line)]
        edits += self._line_edits()
        return Edited(edits, self._text.edited(edits))

    def _changed(self, line: int) -> Iterator[Edit]:
        if line > self._count:
            raise self._sheet.error(f"the file has no row {line}", line, None)
        cells, values = self._cells(line), self._changes.values(line)
        if self._changes.moves_columns or width_of(values) > len(cells) or len(cells) == 1:
            start, end = self._offsets(line)
            old = self._text.text[start:end]
            is_no_row = not old or (line == 1 and self._sheet.has_sep_line)
            if (values or not is_no_row) and (new := self._row(line)) != old:
                yield self._text.edit(start, end, new)
            return
        for index in filter(values.__contains__, range(len(cells))):
            if (token := self._token(values[index], line, index)) != (cell := self._cell(line, index)).token:
                start = (
                    self._offsets(line)[0] + sum(map(len, chain(*cells[:index]))) + index + len(cell.indent)
                )
                end = start + len(cell.token) + len(cell.padding) * token.endswith('"')
                yield self._text.edit(start, end, token)

    def _line_edits(self) -> Iterator[Edit]:
        text, deleted = self._text, self._changes.deleted_lines
        new_rows: dict[int, list[str]] = {}
        for line, some in sorted(self._changes.new_lines.items()):
            new_rows.setdefault(min(line, self._count + 1), []).extend(map(self._row, some))
        # Without a final line end, each row after the last that stays has the line end before it.
        last = self._count
        is_open = bool(text.text) and not text.text.endswith(("\n", "\r"))
        while is_open and last in deleted:
            last -= 1
        for line in sorted({*deleted, *new_rows}):
            if not is_open or line <= last:
                start = self._offsets(line)[0] if line <= self._count else len(text.text)
                end = text.line_around(self._offsets(line)[1]).after if line in deleted else start
                yield text.edit(start, end, "".join(row + text.newline for row in new_rows.get(line, ())))
        rows = [row for line, some in new_rows.items() if line > last for row in some]
        if is_open and (rows or last < self._count):
            start = self._offsets(last)[1] if last else 0
            yield text.edit(start, len(text.text), text.newline.join([""] * bool(last) + rows))

    def _row(self, line: int | InsertLine) -> str:
        like = line if isinstance(line, int) else min(line.line, self._count)
        cells, values = self._cells(like) if like else [], self._changes.values(line)
        # A new row is not short, even if the one beside it is.
        others = [] if isinstance(line, int) else [len(self._cells(each)) for each in self._near(like, 2)]
        tokens: list[str] = []
        for column in self._changes.columns(max(len(cells), width_of(values), *others)):
            index = column.index if isinstance(column, InsertColumn) else column
            cell = self._cell(like, index) if index < len(cells) else _Cell(" " * self._sheet.trim, "", "")
            if bool(tokens) != bool(index):
                cell = cell._replace(indent=" " * (self._sheet.trim and bool(tokens)))
            is_kept = isinstance(line, int) and isinstance(column, int) and column not in values
            tokens.append(
                cell.holding(cell.token if is_kept else self._token(values.get(column), like, index))
            )
        return self._sheet.delimiter.join(tokens)

    def _token(self, value: Plain, line: int, index: int) -> str:
        """A cell's text with its quotes."""
        sheet, text = self._sheet, plain_text(value)
        try:
            self._text.encode(text)
        except UnicodeEncodeError:
            raise sheet.error("the file's encoding cannot hold the new value", line, index) from None
        if sheet.needs_quotes(text.replace('"', "")) and not self._options.get("quote", True):
            raise sheet.error(f"{shown(text)} needs quotes, and the file has `quote: false`", line, index)
        # Quotes that a cell needs say nothing of the file's habit.
        telling = (each for each in self._tokens(line, index) if not sheet.needs_quotes(sheet.unquoted(each)))
        if "\n" in text and "\r\n" in next(self._tokens(line, index), ""):
            text = re.sub("\r?\n", "\r\n", text)
        return sheet.spelt(text, next(telling, ""))

    def _tokens(self, line: int, index: int) -> Iterator[str]:
        """A cell, and then those above and below it, the nearest first."""
        for each in self._near(line, _NEIGHBOURS):
            if index < len(self._cells(each)):
                yield self._cell(each, index).token

    def _near(self, line: int, reach: int) -> Iterator[int]:
        return (line + step for step in _STEPS[: 2 * reach + 1] if 0 < line + step <= self._count)

    def _cells(self, line: int) -> list[tuple[str, str]]:
        """The indent of each, and the rest."""
        if line not in self._rows:
            sheet, (start, end) = self._sheet, self._offsets(line)
            text = "" if line == 1 and sheet.has_sep_line else self._text.text[start:end]
            self._rows[line] = sheet.cell_pattern.findall(text + "\n")
        return self._rows[line]

    def _cell(self, line: int, index: int) -> _Cell:
        indent, text = self._cells(line)[index]
        token = text.rstrip(" ") if self._sheet.trim else text
        return _Cell(indent, token, text[len(token) :])

    def _find_offsets(self, line: int) -> tuple[int, int]:
        """Of a row without its line end."""
        start, end = self._text.offsets(self._sheet.span(line, None))
        return start, self._text.line_around(max(start, end - 1)).end
