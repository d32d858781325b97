"""A sheet as its options have it read: the header's columns, and the rows that are data.

A row that may be data or something else is an error that names the option which settles it.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import repeat
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.suggest import did_you_mean
from fsmr.formats.errors import LoadError, shown
from fsmr.formats.sheets.cells import (
    BrokenCell,
    Converter,
    are_numbers,
    are_unformatted,
    as_errors,
    as_text,
    as_texts,
    is_blank,
    is_comment,
    is_number,
)
from fsmr.formats.sheets.headers import (
    HEADER_HINT,
    SECOND_HEADER,
    SECOND_HEADER_HINT,
    Column,
    find_header,
    loosely,
    named_columns,
    named_row,
    names_in,
)
from fsmr.formats.sheets.options import UNNAMED_KEY, listed
from fsmr.formats.sheets.sheet import Area, Block, Sheet, SheetRow, TurnedSheet
from fsmr.formats.sheets.type_names import is_type_name
from fsmr.formats.stretches import Earlier, Stretch

MAX_BAD_CELLS = 10_000
_COMMENT_MARKS = ("#", "//")
_ROWS_UNDER_HEADER = 3  # Descriptions may stand between the names and the types.
# Types that are also words which data may hold, unlike `int` or `list<string>`.
_EVERYDAY_WORDS = frozenset(
    ("string", "text", "number", "date", "long", "short", "double", "list", "any", "byte", "bytes")
)


class Grid:
    """Raises LoadError for a fault of the whole sheet. Those of single cells gather in `errors`."""

    def __init__(self, sheet: Sheet, options: Mapping[str, Any]) -> None:
        self.sheet = TurnedSheet(sheet) if options.get("transpose") else sheet
        self.options = options
        self.converter = Converter(options, sheet.usual_mark)
        self.text_columns: set[int] = set()  # those that the layout reads as text, whole or cut up
        self.errors: list[Diagnostic] = []
        self.is_refused = False  # the errors are such that its records are of no use
        self.other_sheets_hint = ""  # for a header that is not the expected one
        self.header = find_header(self.sheet, options)
        self._comment: str | None = options.get("comment") or None
        self._settle_errors = as_texts if options.get("error_cells") else as_errors
        self._check_header()
        self._named = named_columns(self.sheet, self.header)
        if UNNAMED_KEY in options and self._named and (first := self._named[0]).at:
            self._named.insert(0, Column(first.at - 1, ("",), first.line, False))
        self.columns = [each for each in self._named if not any(map(self._is_comment, each.parts))]
        # For `multi_row`, which must tell a row's own cells from merged ones, and see what was skipped.
        self.merged_cells: set[tuple[int, int]] = set()
        self.skipped: list[SheetRow] = []

    def report(self, message: str, line: int, index: int | None, hint: str | None = None) -> None:
        if len(self.errors) == MAX_BAD_CELLS:
            message = f"the sheet has over {MAX_BAD_CELLS:,} bad cells, and the rest of it is not checked"
            raise self.sheet.error(message, line, None)
        self.errors.append(Diagnostic(message, span=self.sheet.span(line, index), hint=hint))

    def is_ignored(self, name: str, by_star: bool = True) -> bool:
        """Whether `ignore_columns` passes over an undeclared column of this name."""
        patterns = [
            each.casefold() for each in listed(self.options, "ignore_columns") if by_star or each != "*"
        ]
        return any(name.casefold() == each or fnmatchcase(name.casefold(), each) for each in patterns)

    def lacks_column(self, name: str, option: str) -> LoadError:
        names = [column.name for column in self.columns]
        hint = did_you_mean(name, names) or f"It has {', '.join(map(shown, names))}. {HEADER_HINT}"
        message = f"the header has no column {shown(name)}, which the `{option}` option names"
        return self.sheet.error(
            message, max(self.header[0].line, 1), 0, f"{hint} {self.other_sheets_hint}".rstrip()
        )

    def blocks(self, read: Sequence[int], earlier: Earlier | None = None) -> Iterator[Block]:
        """The rows that have a value in the columns at `read`. No other column may lose one unnoticed.

        A stretch is passed over, or left on its block, only if no other row bears on its own.
        """
        if not self.header:
            return
        ambiguities = AmbiguityCheck(self.sheet, self.header, self.options)
        skips = [self._cells_to_match(each) for each in self._skip_rows if isinstance(each, Mapping)]
        # A named column that is not read is a comment, is ignored, or has had its error.
        indexes = set(read)
        names = {each.parts for each in self._named if each.at in indexes}
        known = {*read, *(each.at for each in self._named if not (each.is_merged and each.parts in names))}
        # Down to here a row's meaning may rest on its line.
        top = max(self.header[-1].line, *self.skipped_lines, *(span.bottom for span in self.sheet.merged), 0)

        def pass_over(stretch: Stretch) -> bool:
            if not (earlier and stretch.line > top and ambiguities.is_settled and earlier.pass_over(stretch)):
                return False
            ambiguities.line_above = stretch.line + stretch.height - 1
            return True

        for whole, block in self._filled_blocks(earlier and earlier._replace(pass_over=pass_over)):
            stands_alone = whole.lines[0] > top and ambiguities.is_settled
            block = block.without(self._rows_to_skip(block, skips))
            if block.lines:
                stands_alone &= not ambiguities.check(block, self._first_cells(block))
                if not self.is_ignored(""):
                    self._check_unnamed(block, known)
                block = self._as_written(block, indexes)
                if (block := block.without(block.blank_rows(read))).lines:
                    self._check_widths(block, max(read))
                    stands_alone &= block.lines[-1] == whole.lines[-1]  # or it hides a gap below itself
                    yield block._replace(stretch=whole.stretch if stands_alone else None)

    @property
    def context(self) -> bytes:
        """All outside a row that decides how it is read, but for the options."""
        columns = [column._replace(line=0) for column in self._named]
        names = [sorted(names_in(row)) for row in self.header]
        types = [(at, name) for at, name in self.type_names.items() if name]
        return ascii((columns, names, types, self.sheet.usual_mark, self.sheet.empty)).encode()

    def plain_lines(self, read: Sequence[int]) -> range | None:
        """The line of each record, if that is known without reading them: none among them is passed over."""
        line, named = self.header[-1].line, self.skipped_lines
        while line + 1 in named:
            line += 1
        may_skip = self._comment or any(isinstance(each, Mapping) for each in self._skip_rows)
        if may_skip or max(named, default=0) > line or "multi_row" in self.options or 0 not in read:
            return None
        return self.sheet.filled_lines(line)

    @cached_property
    def skipped_lines(self) -> set[int]:
        """Those that options name by their numbers."""
        return {each for each in (*self._skip_rows, self.options.get("type_row")) if type(each) is int}

    def plain_block(self, lines: range, read: Sequence[int]) -> Block:
        """Some of those lines alone."""
        return self._as_written(self.sheet.block_of(lines).widened(max(read) + 1), read)

    def as_read(self, cell: Any) -> Any:
        """What a layout would be given for a cell that is yet to be written."""
        [cell] = self._settle_errors([cell])
        return _trimmed(cell) if self.sheet.trim else cell

    @cached_property
    def type_names(self) -> dict[int, str]:
        """What the `type_row` has, by column."""
        line = self.options.get("type_row")
        return dict(enumerate(named_row(self.sheet, line, "type_row").texts())) if line else {}

    def with_columns(self, columns: list[Column], type_names: dict[int, str]) -> "Grid":
        """As it would be with another header."""
        grid = copy(self)
        grid.columns, grid.type_names, grid.errors = columns, type_names, []
        grid.text_columns = set()
        return grid

    @property
    def _skip_rows(self) -> list[Any]:
        return listed(self.options, "skip_rows")

    def _is_comment(self, cell: Any) -> bool:
        return self._comment is not None and is_comment(cell, self._comment)

    def _check_header(self) -> None:
        for row in self.header:
            for at, cell in enumerate(self._settle_errors(row.cells) if row.line else ()):
                if isinstance(cell, BrokenCell):
                    raise self.sheet.error(cell.message, row.line, at, cell.hint)

    def _check_header_is_whole(self) -> None:
        """It was found in the top of the file alone."""
        again = Grid(self.sheet, self.options)
        found, whole = (([row.line for row in each.header], each.context) for each in (self, again))
        if found != whole:
            message = "the file has the header's cells out of order, among those of other rows"
            raise self.sheet.error(message, max(self.header[0].line, 1), None, "Open it and save it again.")

    def _filled_blocks(self, earlier: Earlier | None) -> Iterator[tuple[Block, Block]]:
        """Each block, and its rows below the header that are not blank, with the merged cells they show."""
        last_header_line, width = self.header[-1].line, self._named[-1].at + 1
        waiting = [span for span in self.sheet.merged if span.bottom > span.top > last_header_line]
        waiting.sort(reverse=True)
        values: dict[Area, Any] = {}
        blocks = self.sheet.blocks(earlier)
        if not self.sheet.is_orderly:
            self._check_header_is_whole()
        for whole in blocks:
            if not whole.lines:
                continue
            block, last_line = whole.widened(width), whole.lines[-1]
            while waiting and waiting[-1].top <= last_line:
                span = waiting.pop()
                if span.top in block.lines and span.left < len(block.columns):
                    values[span] = block.columns[span.left][span.top - block.lines[0]]
            block = block.without([*range(bisect_right(block.lines, last_header_line)), *block.blank_rows()])
            if values:
                block = self._with_merged(block, values)
                values = {span: value for span, value in values.items() if span.bottom > last_line}
            yield whole, block

    def _with_merged(self, block: Block, values: Mapping[Area, Any]) -> Block:
        """The file holds a merged cell's value only once; a person sees it in every row that it spans."""
        columns = [list(column) for column in block.columns]
        for span, value in values.items():
            for row in range(bisect_right(block.lines, span.top), bisect_right(block.lines, span.bottom)):
                columns[span.left][row] = value
                self.merged_cells.add((block.lines[row], span.left))
        return Block(block.lines, list(columns))

    def _as_written(self, block: Block, read: Collection[int]) -> Block:
        columns = list(block.columns)
        for at in self.text_columns:
            if not are_unformatted(columns[at]):
                columns[at] = list(map(self.sheet.as_written, block.lines, repeat(at), columns[at]))
        for at in read:
            columns[at] = self._settle_errors(columns[at])
        return Block(
            block.lines, [list(map(_trimmed, each)) for each in columns] if self.sheet.trim else columns
        )

    def _first_cells(self, block: Block) -> Sequence[Any]:
        """Each row's cell in the first named column, unless there is one to the left of that."""
        cells = block.columns[self._named[0].at]
        for column in reversed(block.columns[: self._named[0].at]):
            cells = [right if is_blank(left) else left for left, right in zip(column, cells, strict=True)]
        return cells

    def _cells_to_match(self, values: Mapping[str, Any]) -> dict[int, str]:
        cells = {}
        for name, value in values.items():
            fitting = [each for each in self._named if each.name == name]
            fitting = fitting or [each for each in self._named if loosely(each.name) == loosely(name)]
            if not fitting:
                raise self.lacks_column(name, "skip_rows")
            cells[fitting[0].at] = as_text(value).strip()
        return cells

    def _rows_to_skip(self, block: Block, skips: Sequence[Mapping[int, str]]) -> list[int]:
        lines = self.skipped_lines
        rows = {row for row, line in enumerate(block.lines) if line in lines} if lines else set()
        for cells in skips:
            matching: Sequence[int] = range(len(block.lines))
            for at, text in cells.items():
                matching = [row for row in matching if as_text(block.columns[at][row]).strip() == text]
            rows.update(matching)
        if self._comment:
            rows.update(row for row, cell in enumerate(self._first_cells(block)) if self._is_comment(cell))
        if "multi_row" in self.options:
            self.skipped.extend(map(block.row, sorted(rows)))
        return list(rows)

    def _check_widths(self, block: Block, last: int) -> None:
        if self.sheet.short_rows:
            hint = (
                "Add the missing cells, or set `short_rows: true` to read the last ones as empty. "
                "A row that is no data belongs in `skip_rows`."
            )
            for line in block.lines:
                if (count := self.sheet.short_rows.get(line, last + 1)) <= last:
                    message = f"the row ends after {count} of the header's {last + 1} columns"
                    self.report(message, line, count, hint)

    def _check_unnamed(self, block: Block, known: Collection[int]) -> None:
        hint = f'Name the column, clear the cell, or set `ignore_columns: [""]`. {HEADER_HINT}'
        for at, column in enumerate(block.columns):
            if at not in known and column.count("") < len(column):
                if at + 1 == self._named[0].at and _are_keys(column):
                    message = "this column has no name in the header, and seems to hold the keys"
                    hint = 'Name it. The mapper `translations` reads it as it is, with the param `key: ""`.'
                    raise self.sheet.error(message, block.lines[0], at, hint)
                for line, cell in zip(block.lines, column, strict=True):
                    if not is_blank(cell):
                        value = shown(cell.shows if isinstance(cell, BrokenCell) else cell)
                        self.report(f"{value} is in a column that has no name in the header", line, at, hint)


# Whether the second sheet holds records of the declared type as well as the first does.
Fits = Callable[[Grid, Grid], bool]


def _are_keys(cells: Sequence[Any]) -> bool:
    """Unlike notes, and the numbers of rows."""
    return not any(map(is_blank, cells)) and not all(map(is_number, cells))


def _trimmed(cell: Any) -> Any:
    return cell.strip() if type(cell) is str else cell


class AmbiguityCheck:
    """Looks at the rows of one sheet's data, from the top."""

    def __init__(self, sheet: Sheet, header: Sequence[SheetRow], options: Mapping[str, Any]) -> None:
        self._sheet, self._options = sheet, options
        self._names = names_in(header[0])
        self._first_name = header[0].texts()[header[0].filled()[0]]
        self.line_above = header[-1].line
        self._rows_seen = 0
        self._has_unmarked = False
        self._marked: tuple[str, SheetRow] | None = None
        self._marked_header = None
        # "#" by itself is a common name for a column of numbers.
        if (
            "header" not in options
            and self._first_name != "#"
            and is_comment(self._first_name, _COMMENT_MARKS)
        ):
            self._marked_header = self._marked = (self._first_name, header[0])

    @property
    def is_settled(self) -> bool:
        """Whether the rows from here on are judged alike, whatever they are and wherever they lie."""
        return self._rows_seen >= _ROWS_UNDER_HEADER and (self._has_unmarked or "comment" in self._options)

    def check(self, block: Block, first_cells: Sequence[Any]) -> bool:
        """Returns whether a row starts with a column's name, so that a gap above would make it a header."""
        texts = self._texts_among(first_cells)
        if "comment" not in self._options:
            self._check_comments(block, first_cells, texts)
        if named := {text for text in texts if text.strip().casefold() in self._names}:
            for row in (row for row, cell in enumerate(first_cells) if cell in named):
                self._check_second_header(block.row(row), block.lines[row - 1] if row else self.line_above)
        if "type_row" not in self._options:
            for row in range(min(len(block.lines), _ROWS_UNDER_HEADER - self._rows_seen)):
                self._check_types(block.row(row))
        self._rows_seen += len(block.lines)
        self.line_above = block.lines[-1]
        return bool(named)

    def _texts_among(self, cells: Sequence[Any]) -> set[str]:
        """Those that may be a comment or a name. A column of ids is passed over at once."""
        with suppress(TypeError):
            if "".join(cells).isdigit():
                return self._names.intersection(cells)
        return set() if are_numbers(cells) else {cell for cell in set(cells) if isinstance(cell, str)}

    def _check_comments(self, block: Block, first_cells: Sequence[Any], texts: set[str]) -> None:
        marked = {text for text in texts if is_comment(text, _COMMENT_MARKS)}
        self._has_unmarked = self._has_unmarked or not marked or not marked.issuperset(first_cells)
        if marked and self._marked is None:
            row = next(row for row, cell in enumerate(first_cells) if cell in marked)
            self._marked = (first_cells[row].strip(), block.row(row))
        if self._marked and self._has_unmarked:
            text, found = self._marked
            mark = next(mark for mark in ("##", *_COMMENT_MARKS) if text.startswith(mark))
            hint = f'If such rows are comments, set `comment: "{mark}"`. If not, set `comment: false`.'
            if self._marked is self._marked_header:
                hint += f" If this one is the header, set `header: {found.line}`."
            message = f"the row starts with {shown(text)}, so it may be a comment"
            raise self._sheet.error(message, found.line, found.filled()[0], hint)

    def _check_second_header(self, row: SheetRow, line_above: int) -> None:
        names, first = names_in(row), row.filled()[0]
        shared = names & self._names
        is_certain = len(shared) > 1 and shared in (names, self._names)
        # Another table, below a gap, with the same name for its key.
        is_likely = (
            row.line > line_above + 1
            and len(names) > 1
            and row.texts()[first].casefold() == self._first_name.casefold()
            and not any(map(is_number, row.cells))
        )
        if is_certain or is_likely:
            raise self._sheet.error(SECOND_HEADER, row.line, first, SECOND_HEADER_HINT)

    def _check_types(self, row: SheetRow) -> None:
        texts = [text for text in row.texts() if text]
        types = [text.casefold() for text in texts if is_type_name(text)]
        # The others may be names that the project declares.
        is_most = 2 * len(types) > len(texts) and is_type_name(texts[0]) and set(types) - _EVERYDAY_WORDS
        if len(types) > 1 and (len(types) == len(texts) or is_most) and not any(map(is_number, texts)):
            hint = (
                f"To pass over it, set `skip_rows: [{row.line}]`. To read the columns as those types, "
                f"set `type_row: {row.line}`. If it is data, set `type_row: false`."
            )
            raise self._sheet.error("this row looks like the columns' types", row.line, row.filled()[0], hint)
