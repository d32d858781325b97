"""The loader `xliff`, for XLIFF 1.2 and 2.0, and the writing of XLIFF 1.2."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NoReturn
from xml.parsers import expat

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.formats.bilingual import (
    EXPORTED,
    Stretch,
    Unit,
    UnitsDocument,
    error_at,
    language_of,
    records,
    without_repeats,
)
from fsmr.formats.changes import EditError
from fsmr.formats.content import RawFile, Splice
from fsmr.formats.errors import MAX_DEPTH, LoadError, shown
from fsmr.formats.xml import TAG, as_declared
from fsmr.formats.xml import excerpts as excerpts

_UNFINISHED = r"new|initial|needs-[\w-]+"
_UNFINISHED_STATE = re.compile(rf"""(?<=\sstate=["'])(?:{_UNFINISHED})(?=["'])""")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_IN_ATTRIBUTE = _IN_TEXT | str.maketrans({'"': "&quot;", "'": "&apos;", "\n": "&#10;", "\t": "&#9;"})


class _Element:
    """Its offsets are those of its start tag, and of its end tag or else its end."""

    __slots__ = ("attributes", "closing", "content", "name", "start")

    def __init__(self, name: str, attributes: dict[str, str], start: int) -> None:
        self.name, self.attributes, self.start, self.closing = name, attributes, start, start
        self.content: list[_Element | str] = []

    def children(self, *names: str) -> "list[_Element]":
        return [each for each in self.content if not isinstance(each, str) and each.name in names]

    def child(self, name: str) -> "_Element | None":
        return next(iter(self.children(name)), None)

    def below(self, *names: str) -> "Iterator[_Element]":
        for each in self.content:
            if not isinstance(each, str):
                yield from [each] if each.name in names else each.below(*names)


def load(file: RawFile) -> Any:
    return records(file, read(file))


def read(file: RawFile) -> list[Unit]:
    return _Reader(file).units


def write(units: Iterable[Unit], project: str, source_language: str, language: str) -> bytes:
    """Raises Failure."""
    languages = (_attribute(each.replace("_", "-")) for each in (source_language, language))
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">',
        '  <file original={} datatype="plaintext" source-language={} target-language={}>'.format(
            _attribute(project), *languages
        ),
        "    <body>",
    ]
    for unit in units:
        if _NOT_IN_XML.search(written := _unit(unit, "      ")):
            message = f"the text of {shown(unit.key)} has a control character, which XML cannot hold"
            raise Failure(Diagnostic(message, hint="Export it as PO or xlsx."))
        lines.append(f"      {written}")
    return "\n".join([*lines, "    </body>", "  </file>", "</xliff>", ""]).encode()


def _attribute(text: str) -> str:
    return f'"{text.translate(_IN_ATTRIBUTE)}"'


def _unit(unit: Unit, indent: str, is_version_2: bool = False) -> str:
    source, text = (each.translate(_IN_TEXT) for each in (unit.source or "", unit.text))
    if is_version_2:
        name, attributes = "unit", f'id="{re.sub(r"[^A-Za-z0-9_.-]", _as_code, unit.key)}" name='
        lines = ["<segment>", f"  <source>{source}</source>", f"  <target>{text}</target>", "</segment>"]
    else:
        name, attributes = "trans-unit", "id="
        state = "translated" if unit.is_finished else "needs-review-translation"
        lines = [f"<source>{source}</source>", *[f'<target state="{state}">{text}</target>'] * bool(text)]
        lines += [f"<note>{note.translate(_IN_TEXT)}</note>" for note in unit.notes]
    attributes += f'{_attribute(unit.key)} xml:space="preserve"'
    attributes += f' maxwidth="{unit.max_length}" size-unit="char"' * (unit.max_length is not None)
    attributes += f' extradata="{EXPORTED}{unit.exported}"' * bool(unit.exported)
    return f"\n{indent}".join([f"<{name} {attributes}>", *(f"  {line}" for line in lines), f"</{name}>"])


def _as_code(character: re.Match[str]) -> str:
    return f":{ord(character[0]):x}:"


def _parse(text: str) -> _Element:
    parser, encoded = expat.ParserCreate("utf-8"), text.encode()
    open_elements, done = [_Element("", {}, 0)], [0, 0]  # in bytes, and in characters

    def offset() -> int:
        if (index := parser.CurrentByteIndex) > done[0]:
            done[:] = index, done[1] + len(encoded[done[0] : index].decode())
        return done[1]

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > MAX_DEPTH:
            raise error_at(text, offset(), f"the elements are nested more than {MAX_DEPTH} levels deep")
        open_elements[-1].content.append(element := _Element(name.rpartition(":")[2], attributes, offset()))
        open_elements.append(element)

    def end(_: str) -> None:
        open_elements.pop().closing = offset()

    def refuse_entity(*_: object) -> NoReturn:
        raise error_at(text, offset(), "fsmr reads no entities but XML's own", "Write the character itself.")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda data: open_elements[-1].content.append(data)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(encoded, True)
    except expat.ExpatError as error:
        raise LoadError(
            f"invalid XML: {expat.ErrorString(error.code)}", error.lineno, error.offset + 1
        ) from None
    if not (root := open_elements[0].child("xliff")):
        raise LoadError("this is no XLIFF: its root element is not <xliff>", 1, 1)
    return root


class _Reader:
    """A file gives its targets. If it has no language for them, or the loader's is theirs, its sources."""

    def __init__(self, file: RawFile) -> None:
        self.file = as_declared(file)
        self.text = self.file.text()
        self.root, units = _parse(self.text), list[Unit]()
        self.is_version_2 = self.root.attributes.get("version", "").startswith("2")
        self.language: str | None = None
        for part in self.root.children("file"):
            holder, names = (
                (self.root, "srcLang trgLang")
                if self.is_version_2
                else (part, "source-language target-language")
            )
            source, target = map(holder.attributes.get, names.split())
            has_targets = bool(target or any(part.below("target")))
            language = language_of(file, target if has_targets else source, self.text, holder.start)
            first = file.options.get("languages", [source])[0]
            side = (
                "source"
                if language == first and not (has_targets and "language" not in file.options)
                else "target"
            )
            self.language = language if side == "target" else None
            units += [self._unit(each, language, side) for each in part.below("trans-unit", "unit")]
        self.units = without_repeats(self.text, units)

    def stretch(self, element: _Element) -> Stretch:
        tag = self.start_tag(element)
        return element.start, tag.end() if tag[0].endswith("/>") else self.text.index(
            ">", element.closing
        ) + 1

    def start_tag(self, element: _Element) -> re.Match[str]:
        tag = TAG.match(self.text, element.start)
        assert tag
        return tag

    def _unit(self, element: _Element, language: str, side: str) -> Unit:
        name = next((each for each in ("resname", "name", "id") if element.attributes.get(each)), None)
        if name is None:
            raise error_at(self.text, element.start, "this unit has no id")
        codes = {
            data.attributes.get("id"): _inline(data, {})
            for holder in element.children("originalData")
            for data in holder.children("data")
        }
        sources, texts, order, is_finished, text_at = [], [], [], True, None
        segments = element.children("segment", "ignorable") if self.is_version_2 else [element]
        for segment in segments:
            source, target = segment.child("source"), segment.child(side)
            sources.append(_inline(source, codes) if source else "")
            texts.append(_inline(target, codes) if target else sources[-1] * (segment.name == "ignorable"))
            given = target.attributes.get("order", "") if target else ""  # XLIFF 2 may move a sentence
            order.append(int(given) if re.fullmatch("[0-9]{1,9}", given) else len(texts))
            if segment.name != "ignorable":
                text_at = text_at or (target and self.stretch(target))
                state = (segment if self.is_version_2 else target or segment).attributes.get("state", "")
                is_finished &= bool(texts[-1]) and (side == "source" or not re.fullmatch(_UNFINISHED, state))
        whole, tag = self.stretch(element), self.start_tag(element)
        value = re.compile(rf"""\s{name}\s*=\s*("[^"]*"|'[^']*')""").search(self.text, *tag.span())
        places = whole, value.span(1) if value else whole, text_at or whole
        key, text = (
            element.attributes[name],
            "".join(text for _, text in sorted(zip(order, texts, strict=True))),
        )
        exported = element.attributes.get("extradata", "").partition(EXPORTED)[2] or None
        return Unit(key, language, "".join(sources), text, is_finished, (), None, *places, segments, exported)


def _inline(element: _Element, codes: dict[Any, str]) -> str:
    """Its text, with each inline element as the game's own markup, or else as a tag.

    `codes` has XLIFF 2's `originalData`, and gains what the source's elements stand for.
    """
    parts = []
    for each in element.content:
        if isinstance(each, str):
            parts.append(each)
            continue
        name, attributes, inner = each.name, each.attributes, _inline(each, codes)
        tag = f'<{name} id="{attributes.get("id") or attributes.get("startRef", "")}"'
        if name in ("g", "pc"):
            opening = _code(attributes, "Start", codes, f"{tag}>")
            parts += [opening, inner, _code(attributes, "End", codes, f"</{name}>")]
        elif name == "cp" and re.fullmatch("[0-9A-Fa-f]{1,4}", code := attributes.get("hex", "")):
            parts.append(chr(int(code, 16)).encode(errors="replace").decode())
        else:
            parts.append(
                inner or ("" if name in ("mrk", "sm", "em") else _code(attributes, "", codes, f"{tag}/>"))
            )
    return "".join(parts)


def _code(attributes: dict[str, str], end: str, codes: dict[Any, str], otherwise: str) -> str:
    given = codes.get(attributes.get(f"dataRef{end}")) or attributes.get(f"equiv{end}")
    given = given or (None if end else attributes.get("equiv-text"))
    name = otherwise, attributes.get("id")
    if given:
        codes[name] = given
    return codes.get(name, otherwise)


class XliffDocument(UnitsDocument):
    def __init__(self, file: RawFile) -> None:
        self._reader = reader = _Reader(file)
        super().__init__(reader.file, reader.units, reader.language)

    def _insert(self, unit: Unit, after: Unit | None) -> Splice:
        is_version_2 = self._reader.is_version_2
        if neighbour := after or next(iter(self.units), None):
            indent = self._indent(neighbour.whole[0])
            written, at = _unit(unit, indent, is_version_2), neighbour.whole[bool(after)]
            return at, at, f"\n{indent}{written}" if after else f"{written}\n{indent}"
        holder = next(self._reader.root.below("file" if is_version_2 else "body"), None)
        if holder is None or self._reader.start_tag(holder)[0].endswith("/>"):
            raise EditError("the file has no place for a unit")
        indent = self._indent(holder.start) + "  "
        at = self._reader.start_tag(holder).end()
        return at, at, f"\n{indent}{_unit(unit, indent, is_version_2)}"

    def _set_key(self, unit: Unit, key: str) -> Splice:
        return *unit.key_at, _attribute(key)

    def _set_text(self, unit: Unit, text: str) -> Iterator[Splice]:
        if len(unit.markup) != 1:
            raise EditError("the unit is divided into segments")
        segment, text = unit.markup[0], text.translate(_IN_TEXT)
        if target := segment.child("target"):
            tag = _UNFINISHED_STATE.sub("translated", self._reader.start_tag(target)[0])
            name = re.split(r"[\s/>]", tag)[0][1:]
            yield *unit.text_at, f"{tag[:-1].removesuffix('/')}>{text}</{name}>"
        elif sources := segment.children("source", "seg-source"):
            start, end = self._reader.stretch(sources[-1])
            indent = "" if self.text.lead(start).strip() else f"\n{self._indent(start)}"
            yield end, end, f"{indent}<target>{text}</target>"
        if state := _UNFINISHED_STATE.search(self.text.text, *self._reader.start_tag(segment).span()):
            yield *state.span(), "translated"

    def _indent(self, offset: int) -> str:
        lead = self.text.lead(offset)
        return lead[: len(lead) - len(lead.lstrip())]


document = XliffDocument
