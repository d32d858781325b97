"""The `xml` loader: the root element's content as mappings, lists and text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NoReturn
from xml.parsers import expat

from fsmr.formats.changes import EditError
from fsmr.formats.content import RawFile, Splice, position
from fsmr.formats.errors import MAX_DEPTH, LoadError, shown, too_deep
from fsmr.formats.format import TEXT_OPTIONS
from fsmr.formats.neighbours import Part, Slot
from fsmr.formats.outline import LineCounter, Outline
from fsmr.formats.tree import New, TreeDocument, spelt_bare

_ONLY_TEXTS = "in XML, fsmr changes only texts and attributes that are there"
_DECLARED_ENCODING = re.compile(rb"""<\?xml\s[^>]*?\bencoding\s*=\s*["']([\w.:-]+)""")


def load(file: RawFile) -> Any:
    return outline(as_declared(file).document(), file.options).data()


class XmlDocument(TreeDocument):
    """Only its texts and attributes are edited."""

    def __init__(self, file: RawFile) -> None:
        file = as_declared(file)
        super().__init__(file, outline(file.document(), file.options, with_spans=True))

    def _set(self, part: Part, value: Any, slot: Slot) -> Iterator[Splice]:
        if isinstance(value, list | dict):
            raise EditError(_ONLY_TEXTS)
        before, old, _ = _around(part.token)
        text = value if isinstance(value, str) else spelt_bare(value, old)
        if "<![CDATA[" not in before:
            text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        if before in ('"', "'"):
            text = text.replace(before, f"&#{ord(before)};")
        start = part.value_start + len(before)
        yield start, start + len(old), text

    def _restructure(
        self, part: Part, entries: list[Part], gone: set[Outline], new: list[New]
    ) -> Iterator[Splice]:
        raise EditError(_ONLY_TEXTS)

    def _key(self, key: Any, slot: Slot) -> str:
        return "<" * bool(slot.old and slot.old.key.startswith("<")) + str(key)


document = XmlDocument


def _around(token: str) -> tuple[str, str, str]:
    """An attribute's value in its quotes, or an element's text between its spaces and its end tag."""
    if token.startswith(('"', "'")) and not token.endswith(">"):
        return token[0], token[1:-1], token[-1]
    found = re.fullmatch(r"(\s*(?:<!\[CDATA\[)?)(.*?)((?:\]\]>)?\s*</[^<]*>)", token, re.DOTALL)
    return (found[1], found[2], found[3]) if found else ("", token, "")


def excerpts(file: RawFile) -> list[str]:
    try:
        return as_declared(file).lines()
    except LoadError:
        return file.lines()


def as_declared(file: RawFile) -> RawFile:
    """The file with the encoding that its first line names, unless the config names one."""
    declared = _DECLARED_ENCODING.match(file.content)
    if declared is None or "encoding" in file.options:
        return file
    name = declared[1].decode()
    # .NET writes this label over UTF-8. Real UTF-16 could not have matched.
    if name.lower() == "utf-16":
        return file
    if not TEXT_OPTIONS["encoding"].is_valid(name):
        hint = "Name the file's encoding with the loader's `encoding` option, such as `encoding: cp1252`."
        raise LoadError(f"the encoding {shown(name)} is not known", 1, declared.start(1) + 1, hint)
    return file._replace(options={**file.options, "encoding": name})


TEXT_KEY = "#text"

_SPACE = " \t\r\n"
_NOT_DATA = ("xmlns", "xml:space", "xsi:nil", "xsi:schemaLocation", "xsi:noNamespaceSchemaLocation")
_PLAIN_DOCTYPE = re.compile(
    r"""(?>\s|<\?.*?\?>|<!--.*?-->)*+(<!DOCTYPE(?>[^\[>"']|"[^"]*+"|'[^']*+')*+>)""", re.DOTALL
)
_ATTRIBUTE = re.compile(r"""\s([^\s=]++)\s*=\s*("[^"]*"|'[^']*')""")
TAG = re.compile(r"""<(?>[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_HINTS = {
    expat.errors.XML_ERROR_INVALID_TOKEN: "Write & as &amp; and < as &lt;, and put attributes in quotes.",
    expat.errors.XML_ERROR_UNDEFINED_ENTITY: "Write the character itself, or its number, such as &#160;.",
    expat.errors.XML_ERROR_JUNK_AFTER_DOC_ELEMENT: "Put one element around everything in the file.",
    expat.errors.XML_ERROR_MISPLACED_XML_PI: "Remove what stands before <?xml, blank lines too.",
}


def outline(text: str, options: Mapping[str, Any], with_spans: bool = False) -> Outline:
    """The root element. Unless `with_spans`, nothing has an end, and an attribute stands at its element."""
    # Once it knows of a DTD elsewhere, expat drops an unknown entity without a word.
    if doctype := _PLAIN_DOCTYPE.match(text):
        text = text[: doctype.start(1)] + re.sub(".", " ", doctype[1]) + text[doctype.end(1) :]
    return _Reader(text, options, with_spans).root()


class _Element:
    """An element whose end tag is still to come."""

    __slots__ = ("attributes", "children", "is_nil", "keeps_space", "name", "place", "text", "verbatim")

    def __init__(self, name: str, place: Outline) -> None:
        self.name = name
        self.place = place
        self.attributes: dict[str, Outline] = {}
        self.children: list[tuple[str, Outline, int]] = []  # each with how many levels its data has
        self.text: list[str] = []
        self.verbatim: list[int] = []  # where in `text` each CDATA section starts and ends
        self.keeps_space = self.is_nil = False

    def content(self) -> str:
        if self.keeps_space and not self.children:
            return "".join(self.text)
        if not self.verbatim:
            return "".join(self.text).strip(_SPACE)
        first, last = self.verbatim[0], self.verbatim[-1]
        before, after = "".join(self.text[:first]), "".join(self.text[last:])
        return before.lstrip(_SPACE) + "".join(self.text[first:last]) + after.rstrip(_SPACE)

    def error(self, problem: str, hint: str) -> LoadError:
        return LoadError(f"the element <{self.name}> {problem}", self.place.line, self.place.column, hint)


class _Reader:
    def __init__(self, text: str, options: Mapping[str, Any], with_spans: bool) -> None:
        self._text = text
        self._lists = frozenset(options.get("lists", ()))
        self._items = frozenset(options.get("items", ()))
        self._prefix = options.get("attribute_prefix", "")
        self._line_starts = [0, *(end.end() for end in re.finditer("\n", text))] if with_spans else []
        self._cursor = LineCounter(text)
        self._open = [_Element("", Outline(1, 1))]
        self._parser = parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = lambda text: self._open[-1].text.append(text)
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = self._mark_verbatim
        parser.StartDoctypeDeclHandler = self._refuse_doctype

    def root(self) -> Outline:
        try:
            self._parser.Parse(self._text, True)
        except expat.ExpatError as error:
            raise self._reworded(error) from None
        _, root, _ = self._open[0].children[0]
        if root.value == "":
            root.value = [] if self._items else {}
        return root

    def _here(self) -> Outline:
        return Outline(self._parser.CurrentLineNumber, self._parser.CurrentColumnNumber + 1)

    def _refuse_doctype(self, *_: object) -> NoReturn:
        hint = "Remove the DOCTYPE, and write each entity's text where it is used."
        place = self._here()
        raise LoadError("a DOCTYPE with declarations of its own is not read", place.line, place.column, hint)

    def _mark_verbatim(self) -> None:
        self._open[-1].verbatim.append(len(self._open[-1].text))

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        element = _Element(name, place := self._here())
        if len(self._open) > MAX_DEPTH + 1:  # The innermost element may be text, which is no level.
            raise too_deep(place.line, place.column)
        space = attributes.get("xml:space")
        element.keeps_space = space == "preserve" if space else self._open[-1].keeps_space
        element.is_nil = attributes.get("xsi:nil") in ("true", "1")
        places = self._read_tag(place, name) if self._line_starts else {}
        for key, value in attributes.items():
            if key not in _NOT_DATA and not key.startswith("xmlns:"):
                entry = places.get(key) or Outline(place.line, place.column)
                entry.value, element.attributes[self._prefix + key] = value, entry
        self._open.append(element)

    def _tag_at(self, place: Outline) -> re.Match[str]:
        """expat tells only where a tag starts."""
        tag = TAG.match(self._text, self._line_starts[place.line - 1] + place.column - 1)
        assert tag
        return tag

    def _read_tag(self, place: Outline, name: str) -> dict[str, Outline]:
        """The attributes. An element's key is its name, and its value what follows the tag."""
        tag, entries = self._tag_at(place), {}
        for each in _ATTRIBUTE.finditer(self._text, *tag.span()):
            entries[each[1]] = self._cursor.node(*each.span(1))
            entries[each[1]].hold(self._cursor.node(*each.span(2)))
        place.gap = place.line, place.column + 1 + len(name), *self._cursor.at(tag.end())
        place.end = place.gap[2:] if tag[0].endswith("/>") else None
        return entries

    def _end(self, name: str) -> None:
        element = self._open.pop()
        place, text, levels = element.place, element.content(), 0
        if self._line_starts and not place.end:
            place.end = self._cursor.at(self._tag_at(self._here()).end())
        if text and element.children:
            hint = "If its tags are part of the text, put it all inside <![CDATA[ and ]]>."
            raise element.error("holds both text and elements", hint)
        if any(child in self._items for child, _, _ in element.children):
            place.value, levels = self._as_list(element)
        elif element.attributes or element.children:
            place.value, levels = self._as_mapping(element)
            if text:
                place.value[TEXT_KEY] = Outline(place.line, place.column, text, place.end)
                place.value[TEXT_KEY].gap = place.gap
        else:
            place.value = None if element.is_nil and not text else text
        if levels > MAX_DEPTH:
            raise too_deep(place.line, place.column)
        self._open[-1].children.append((name, place, levels))

    def _as_list(self, element: _Element) -> tuple[list[Outline], int]:
        others = [*element.attributes, *(name for name, _, _ in element.children if name not in self._items)]
        if others:
            hint = "For elements that stand beside others, use the option `lists` instead of `items`."
            raise element.error(f'is a list, which has no place for its "{others[0]}"', hint)
        return [place for _, place, _ in element.children], 1 + max(each[2] for each in element.children)

    def _as_mapping(self, element: _Element) -> tuple[dict[str, Outline], int]:
        by_name: dict[str, list[Outline]] = {}
        for name, place, _ in element.children:
            by_name.setdefault(name, []).append(place)
        fields, listed = element.attributes, set()
        for name, places in by_name.items():
            if name in fields:
                hint = 'Tell them apart with the loader option `attribute_prefix: "@"`.'
                raise element.error(f'has both an attribute and an element named "{name}"', hint)
            fields[name] = first = places[0]
            if len(places) > 1 or name in self._lists:
                fields[name] = Outline(first.line, first.column, places, places[-1].end)
                listed.add(name)
        return fields, 1 + max((levels + (name in listed) for name, _, levels in element.children), default=0)

    def _reworded(self, error: expat.ExpatError) -> LoadError:
        problem, inner = expat.errors.messages[error.code], self._open[-1]
        where, hint = (error.lineno, error.offset + 1), _HINTS.get(problem)
        if problem == expat.errors.XML_ERROR_NO_ELEMENTS and inner.name:
            problem, where = f"<{inner.name}> is never closed", (inner.place.line, inner.place.column)
        elif problem == expat.errors.XML_ERROR_NO_ELEMENTS:
            problem, where = "the file holds no element", position(self._text, len(self._text.rstrip()))
        elif problem == expat.errors.XML_ERROR_TAG_MISMATCH:
            hint = f"<{inner.name}>, from line {inner.place.line}, must be closed first."
        return LoadError(f"invalid XML: {problem}", *where, hint)
