"""The `toml` loader, of TOML 1.1. Dates and times become ISO 8601 text.

tomli does not tell where the parts of a text are written, so its outline is found here.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, time
from itertools import compress, takewhile
from typing import Any

import tomli

from fsmr.core.spans import Span
from fsmr.formats.changes import Change, EditError, Reasons, tag_of
from fsmr.formats.content import RawFile, Splice, position
from fsmr.formats.documents import quoted
from fsmr.formats.errors import (
    MAX_DEPTH,
    LoadError,
    check_number,
    duplicate_key,
    finite_float,
    is_too_deep,
    too_deep,
)
from fsmr.formats.neighbours import Part, Slot
from fsmr.formats.outline import LineCounter, Outline
from fsmr.formats.tree import New, TreeDocument, previous_kept, skipped

_DOTTED_INLINE = "fsmr adds and removes no keys where an inline table has dotted ones"
_HINTS = {
    "Invalid value": "Text needs straight quotes, and true and false are written in lower case.",
    "Unescaped": "Inside double quotes, write a backslash as \\\\. Single quotes take it as it is.",
    "Invalid hex value": "Inside double quotes, write a backslash as \\\\.",
    "Illegal character '\\n'": "A closing quote is missing.",
    "Expected '='": "Write key = value, and put a key with spaces or accents in quotes.",
}


def load(file: RawFile) -> Any:
    text = file.document()
    # tomli takes quadratic time and memory over a long dotted key.
    if any(line.count(".") >= MAX_DEPTH for line in text.split("\n")):
        _check_structure(text)
    try:
        data = tomli.loads(text, parse_float=finite_float)
    except (ValueError, RecursionError) as error:
        # For a duplicate, tomli names no key and points at the end of its value. Other errors have no place.
        if not isinstance(error, tomli.TOMLDecodeError) or str(error).startswith(("Cannot", "Duplicate")):
            _check_structure(text)
        raise _reworded(str(error), text) from None
    if is_too_deep(data):
        _check_structure(text)
        raise too_deep()
    return _with_dates_as_text(data)


def _check_structure(text: str) -> None:
    with suppress(Malformed):
        outline(text)


def _reworded(message: str, text: str) -> LoadError:
    problem, _, where = message.partition(" (at ")
    numbers = [int(number) for number in re.findall(r"\d+", where)]
    line, column = numbers or (position(text, len(text.rstrip())) if where else (None, None))
    hint = next((hint for start, hint in _HINTS.items() if problem.startswith(start)), None)
    problem = problem.partition("; use sys.")[0]
    return LoadError(f"invalid TOML: {problem[0].lower()}{problem[1:]}", line, column, hint)


def _with_dates_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_dates_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_dates_as_text(item) for item in value]
    return value.isoformat() if isinstance(value, date | time) else value


_TOKEN = re.compile(
    r"""
    \#[^\n]*
    | \"{3} (?> [^"\\]++ | \\. | "(?!"") )*+ "{0,5}
    | '{3} (?> [^']++ | '(?!'') )*+ '{0,5}
    | " (?> [^"\\\n]++ | \\. )*+ "?
    | ' [^'\n]*+ '?
    | [\[\]{}=,.\n]
    | [^\s\[\]{}=,.\#"']+
    """,
    re.VERBOSE | re.DOTALL,
)
_DIGITS = "[0-9](?>_?[0-9])*+"
_NUMBER = re.compile(rf"[-+]?{_DIGITS}(?:\.{_DIGITS})?(?:[eE][-+]?{_DIGITS})?")
_END = ""


class Malformed(LoadError):
    """The text is not TOML, and tomli can say why."""


def outline(text: str) -> tuple[Outline, dict[Outline, list[Span]]]:
    """With the spans that name each table. Raises for a duplicate key, or a number or depth too large."""
    walker = _Walker(text)
    return _covering(walker.document()), walker.names


def _tokens(text: str) -> Iterator[tuple[str, Outline]]:
    cursor = LineCounter(text)
    for token in _TOKEN.finditer(text):
        if token[0][0] != "#":
            yield token[0], cursor.node(*token.span())
    yield _END, cursor.node(len(text), len(text))


class _Walker:
    def __init__(self, text: str) -> None:
        self._tokens = _tokens(text)
        self._headed: set[Outline] = set()
        self.names: dict[Outline, list[Span]] = {}
        self._end: tuple[int, int] | None = None  # of the last token taken
        self._word, self._place = next(self._tokens)

    def document(self) -> Outline:
        root = Outline(1, 1, {})
        table, depth = root, 1
        while self._word != _END:
            if self._take("["):
                table, depth = self._header(root)
            elif not self._take("\n"):
                self._entry(table, depth)
        return root

    def _advance(self) -> None:
        if self._word == _END:
            raise Malformed("invalid TOML")
        self._end = self._place.end
        self._word, self._place = next(self._tokens)

    def _take(self, word: str) -> bool:
        found = self._word == word
        if found:
            self._advance()
        return found

    def _header(self, root: Outline) -> tuple[Outline, int]:
        is_array = self._take("[")
        siblings, name, place, depth = self._key(root, 1)
        while self._take("]"):
            pass
        table = self._named(siblings, name, place, [] if is_array else {})
        if table in self._headed or not isinstance(table.value, list if is_array else dict):
            raise duplicate_key(name, place.span("key"), table.line)
        depth += 2 if is_array else 1
        if depth > MAX_DEPTH:
            raise too_deep(place.line, place.column)
        if isinstance(table.value, list):
            table.value.append(_table(place, {}))
            return table.value[-1], depth
        # It may have been implied by a subtable.
        table.line, table.column, table.end = place.line, place.column, place.end
        table.gap = _table(place, {}).gap
        self._headed.add(table)
        return table, depth

    def _entry(self, table: Outline, depth: int) -> None:
        siblings, name, place, depth = self._key(table, depth)
        if not self._take("="):
            raise Malformed("invalid TOML")
        if name in siblings:
            raise duplicate_key(name, place.span("key"), siblings[name].line)
        siblings[name] = place
        place.hold(self._value(depth))

    def _key(self, table: Outline, depth: int) -> tuple[dict[str, Outline], str, Outline, int]:
        """Follows a dotted key to the table that holds its last part, and that table's depth."""
        while True:
            name, place = self._name(), self._place
            self._advance()
            if not self._take("."):
                return table.value, name, place, depth
            table = self._named(table.value, name, place, {})
            depth += 1
            if isinstance(table.value, list) and table.value:
                table, depth = table.value[-1], depth + 1
            if not isinstance(table.value, dict):
                raise duplicate_key(name, place.span("key"), table.line)
            if depth > MAX_DEPTH:
                raise too_deep(place.line, place.column)

    def _named(self, siblings: dict[str, Outline], name: str, key: Outline, empty: Any) -> Outline:
        table = siblings.setdefault(name, _table(key, empty))
        self.names.setdefault(table, []).append(key.span())
        return table

    def _name(self) -> str:
        if self._word[:1] not in ('"', "'"):
            return self._word
        try:
            return _parsed_key(self._word)
        except tomli.TOMLDecodeError:
            raise Malformed("invalid TOML") from None

    def _scalar(self) -> None:
        start, words = self._place, [self._word]
        self._advance()
        while self._word not in (",", "]", "}", "\n", _END):  # 1.5 and dates are several tokens.
            words.append(self._word)
            self._advance()
        if number := _NUMBER.match("".join(words)):  # tomli converts it before it sees what follows
            check_number(number[0], start.line, start.column)

    def _value(self, depth: int) -> Outline:
        place = self._place
        if self._word in ("[", "{"):
            self._collection(place, depth)
        else:
            self._scalar()
        place.end = self._end
        return place

    def _collection(self, place: Outline, depth: int) -> None:
        if depth >= MAX_DEPTH:
            raise too_deep(place.line, place.column)
        place.value, closer = ([], "]") if self._word == "[" else ({}, "}")
        self._advance()
        while not self._take(closer):
            if self._take(",") or self._take("\n"):
                continue
            if closer == "}":
                self._entry(place, depth + 1)
            else:
                place.value.append(self._value(depth + 1))


def _table(key: Outline, value: Any) -> Outline:
    """A table, or a list of them, that a header or a dotted key names. It has no brackets of its own."""
    table = Outline(key.line, key.column, None, key.end)
    table.hold(Outline(key.line, key.column, value, key.end))
    return table


def _covering(node: Outline) -> Outline:
    """Ends each table where the last thing in it does."""
    if node.value:
        children = node.value.values() if isinstance(node.value, dict) else node.value
        node.end = max(each.end or (1, 1) for each in (node, *map(_covering, children)))
    return node


_LONG_OPENING = re.compile(r"""("{3}|'{3})(\r?\n)?""")
_HEADING = re.compile(r"(?:#.*\n)+\s*?\n")
_DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.Z+-]*)?|\d\d:\d\d[\d:.]*")


class TomlDocument(TreeDocument):
    """A table's name is written again by each header and dotted key inside it, wherever those are."""

    assignment = " = "
    bare_key = re.compile(r"[\w-]+", re.ASCII)
    padding = " "

    def __init__(self, file: RawFile) -> None:
        top, self._names = outline(file.document())
        super().__init__(file, top)
        self._renamed: dict[Outline, str] = {}
        self._removed_lines: set[int] = set()

    def _data_of(self, part: Part) -> Any:
        return (
            part.node.value
            if part.is_collection
            else _with_dates_as_text(tomli.loads(f"a={part.token}")["a"])
        )

    def _has_brackets(self, part: Part) -> bool:
        return not _is_table(part) and super()._has_brackets(part)

    def _slot(self, part: Part) -> Slot:
        inline = next((each for each in _ancestors(part) if not _is_table(each)), None)
        return super()._slot(part)._replace(is_one_line=bool(inline and self._is_one_line(inline)))

    def _walk(self, changes: list[Change], reasons: Reasons) -> Iterator[Splice]:
        """Renames come last, when it is known which of a table's headers stay."""
        self._renamed, self._removed_lines = {}, set()
        # Where they meet, a line must come before a new header, to stay in its own table.
        yield from sorted(super()._walk(changes, reasons), key=lambda each: each[2].lstrip().startswith("["))
        for node, name in self._renamed.items():
            for span in self._names.get(node) or [node.span("key")]:
                if span.line not in self._removed_lines:
                    yield *self.text.offsets(span), name

    def _rename(self, entry: Part, key: Any) -> Iterator[Splice]:
        self._renamed[entry.node] = self._key(key, self._slot(entry))
        return iter(())

    def _set(self, part: Part, value: Any, slot: Slot) -> Iterator[Splice]:
        if not _is_table(part):
            yield from super()._set(part, value, slot)
        elif part.parent is None:
            yield 0, 0, self._whole(value, slot) + "\n"
            yield from self._without(part.children())
        elif part.is_item:
            yield from self._in_lines(part.parent, [part], {part.node}, [New(0, None, value, slot)])
        else:
            entries = self._entries(part.parent)
            index = next(at for at, each in enumerate(entries) if each.node is part.node)
            name = self._renamed.get(part.node)
            step = _parsed_key(name) if name else part.path[-1]
            yield from self._in_lines(part.parent, entries, {part.node}, [New(index, step, value, slot)])

    def _is_only(self, part: Part, entries: list[Part]) -> bool:
        """A table with no header of its own would go with its last entry."""
        return super()._is_only(part, entries) or (
            _is_table(part) and bool(part.parent) and not _has_header(part)
        )

    def _in_brackets(
        self, part: Part, entries: list[Part], gone: set[Outline], new: list[New]
    ) -> Iterator[Splice]:
        if any(map(_is_table, entries)):
            raise EditError(_DOTTED_INLINE)
        return super()._in_brackets(part, entries, gone, new)

    def _in_lines(
        self, part: Part, entries: list[Part], gone: set[Outline], new: list[New]
    ) -> Iterator[Splice]:
        """A line belongs to the header above it, so lines go beside lines, and sections after them."""
        if not all(map(_is_table, _ancestors(part))):
            raise EditError(_DOTTED_INLINE)
        is_list = isinstance(part.node.value, list)
        is_dotted = _is_dotted(part)
        is_headed = [is_list or (not is_dotted and self._is_headed(each.value, each.slot)) for each in new]
        lines = [each for each, headed in zip(new, is_headed, strict=True) if not headed]
        if lines and part.parent and not (is_dotted or _has_header(part)):
            value, at = {each.step: each.value for each in lines}, self.text.after_line(part.end)
            yield at, at, self._section(self._dotted_name(part), value, self._slot(part))
        elif lines:
            yield from self._new_lines(part, entries, lines)
        for each in compress(new, is_headed):
            before = entries[each.place - 1] if each.place else None
            if is_list:
                text = self._section(self._dotted_name(part), each.value, each.slot, is_item=True)
            else:
                text = self._sections(self._dotted_name(part), each.step, each.value, each.slot)
            at = self.text.after_line(before.end if before and _is_in_header(before) else part.end)
            if is_list and not before:  # its blank lines go after it
                at = self.text.line_around(entries[0].start).start
                text = re.sub(r"(\n*)(.*)", r"\2\1", text, count=1, flags=re.DOTALL)
            elif not (entries or part.parent):
                at = self.text.after_last_line()
                text = text if at or lines or each is not new[0] else text.lstrip("\n")
            yield at, at, text
        yield from self._without(each for each in entries if each.node in gone)

    def _new_lines(self, table: Part, entries: list[Part], new: list[New]) -> Iterator[Splice]:
        headed = {each.node for each in entries if _is_in_header(each)}
        previous = previous_kept(entries, headed)
        if first := next((each for each in entries if each.node not in headed), None):
            top = self.text.line_around(first.start).start
        else:  # after the header, or after a comment that heads the file
            top = self.text.after_line(table.start) if table.parent else skipped(_HEADING, self.text.text, 0)
        indent, dotted = self._indent(first or table), [*takewhile(_is_dotted, (table, *_ancestors(table)))]
        prefix = indent + "".join(f"{self._name(each)}." for each in reversed(dotted))
        for each in new:
            at = self.text.after_line(before.end) if (before := previous[each.place]) else top
            for line in self._lines(each.step, each.value, each.slot._replace(indent=indent)):
                yield at, at, f"{prefix}{line}\n"

    def _without(self, parts: Iterable[Part]) -> Iterator[Splice]:
        for part in parts:
            if not _is_table(part):
                self._removed_lines.add(part.node.line)
                yield self._without_lines(part.start, part.end, 0, False)
                continue
            if _has_header(part):
                self._removed_lines.add(part.node.line)
                end = max(
                    (each.end for each in part.children() if not _is_in_header(each)), default=part.start
                )
                yield self._without_lines(part.start, end, len(self.text.text), not _blank_lines_before(part))
            yield from self._without(part.children())

    def _name(self, part: Part) -> str:
        return self._renamed.get(part.node, part.key)

    def _dotted_name(self, table: Part) -> list[str]:
        outermost_first = reversed([table, *_ancestors(table)])
        return [self._name(each) for each in outermost_first if each.parent and not each.is_item]

    def _is_headed(self, value: Any, slot: Slot) -> bool:
        """Whether a value is best written under headers."""
        if not value or not isinstance(value, list | dict) or tag_of(value):
            return False
        if isinstance(value, list) and not all(isinstance(each, dict) for each in value):
            return False
        like = slot.like(value, _may_be_headed)
        return _is_in_header(like) if like else len(slot.path) == 1

    def _whole(self, value: Any, slot: Slot) -> str:
        return self._section([], value, slot).strip("\n")

    def _sections(self, outer: list[str], key: Any, value: Any, slot: Slot) -> str:
        name = [*outer, self._key(key, slot)]
        if isinstance(value, dict):
            return self._section(name, value, slot)
        return "".join(
            self._section(name, each, slot.below(at), is_item=True) for at, each in enumerate(value)
        )

    def _section(self, name: list[str], value: Any, slot: Slot, is_item: bool = False) -> str:
        """A table, after the blank lines that set it apart."""
        if not isinstance(value, dict):
            raise EditError("a TOML file, and each item of a list of tables, is a mapping")
        like = slot.example(_has_header) if name else None
        first = next((each for each in like.children() if not _is_in_header(each)), None) if like else None
        outer, inner = (self._indent(each) if each else "" for each in (like, first))
        spaced = slot.example(lambda part: _has_header(part) and _follows_data(part))
        header = f"[[{'.'.join(name)}]]" if is_item else f"[{'.'.join(name)}]"
        lines = ["\n" * (_blank_lines_before(spaced) if spaced else 1) + outer + header] if name else []
        sections = ""
        for key, each in value.items():
            if self._is_headed(each, below := slot.below(key, indent=inner)):
                sections += self._sections(name, key, each, below)
            else:
                lines += (inner + line for line in self._lines(key, each, below))
        return "".join(f"{line}\n" for line in lines) + sections

    def _lines(self, key: Any, value: Any, slot: Slot) -> Iterator[str]:
        """One, unless its namesakes are written with dotted keys."""
        like = next(slot.namesakes(), None) if value and isinstance(value, dict) else None
        if like and _is_dotted(like) and not tag_of(value):
            for step, each in value.items():
                yield from (
                    f"{self._key(key, slot)}.{line}" for line in self._lines(step, each, slot.below(step))
                )
        else:
            yield self._entry(key, value, slot, False)

    def _scalar(self, value: Any, slot: Slot) -> str:
        if value is None:
            raise EditError("TOML has no null")
        token = super()._scalar(value, slot)
        return token.replace("Infinity", "inf").replace("NaN", "nan") if isinstance(value, float) else token

    def _text(self, value: str, slot: Slot) -> str:
        if _DATE_OR_TIME.fullmatch(value):
            tokens = (each.token for each in slot.namesakes() if not each.is_collection)
            like = next((each for each in tokens if _DATE_OR_TIME.fullmatch(each.strip("'\""))), '"')
            token = value.replace("T", " " if " " in like else "T").replace(
                "+00:00", "Z" if "Z" in like else "+00:00"
            )
            with suppress(tomli.TOMLDecodeError):
                if like[0].isdigit() and _with_dates_as_text(tomli.loads(f"a={token}")["a"]) == value:
                    return token
        if not (opening := slot.old and _LONG_OPENING.match(slot.old.text.text, slot.old.value_start)):
            return super()._text(value, slot)
        is_literal = opening[1] == "'''" and "'''" not in value and value.replace("\n", "").isprintable()
        quotes, start = "'''" if is_literal else '"""', "\n" * bool(opening[2] or value.startswith("\n"))
        escaped = "\n".join(quoted(line)[1:-1] for line in value.split("\n"))
        escaped = escaped if '""' in value else re.sub(r'(\\\\)|\\(")', r"\1\2", escaped)
        return quotes + start + (value if is_literal else escaped) + quotes


def _is_table(part: Part) -> bool:
    """Whether it is the file, or is named by headers or dotted keys and so has no brackets."""
    return part.parent is None or (
        part.is_collection and part.node.gap is not None and part.value_start == part.start
    )


def _may_be_headed(part: Part) -> bool:
    value = part.node.value
    return part.parent is not None and isinstance(value[0].value if isinstance(value, list) else value, dict)


def _is_in_header(part: Part) -> bool:
    return part.parent is not None and _is_table(part) and part.lead.lstrip().startswith("[")


def _has_header(part: Part) -> bool:
    """Of its own, as `a` has not in [a.b]."""
    is_last = part.text.text[part.key_end : part.key_end + 40].lstrip().startswith("]")
    return is_last and _is_in_header(part) and isinstance(part.node.value, dict)


def _blank_lines_before(part: Part) -> int:
    return len([*part.text.blank_lines_before(part.text.line_around(part.start).start)])


def _follows_data(header: Part) -> bool:
    """Whether the line above it and its blank lines is no comment."""
    start = header.text.line_around(header.start).start
    start = min(header.text.blank_lines_before(start), default=start)
    return bool(start) and not header.text.lead(start - 1).lstrip().startswith("#")


def _is_dotted(part: Part) -> bool:
    return part.parent is not None and _is_table(part) and not _is_in_header(part)


def _parsed_key(token: str) -> str:
    return next(iter(tomli.loads(f"{token} = 0")))


def _ancestors(part: Part) -> Iterator[Part]:
    while part.parent:
        yield (part := part.parent)


def document(file: RawFile) -> TomlDocument:
    return TomlDocument(file)
