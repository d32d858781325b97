"""The loaders `po` and `pot`, for gettext's catalogs and their templates, and the writing of a catalog."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import webencodings

from fsmr.formats.bilingual import (
    EXPORTED,
    Unit,
    UnitsDocument,
    error_at,
    language_of,
    records,
    without_repeats,
)
from fsmr.formats.changes import EditError
from fsmr.formats.content import RawFile, Splice
from fsmr.formats.errors import LoadError, shown
from fsmr.formats.format import TEXT_OPTIONS
from fsmr.translations.plurals import plural_forms

_STRING = r'"(?>[^"\\\r\n]++|\\[^\r\n])*+"'
_STRINGS = rf"{_STRING}(?>\s*+{_STRING})*+"
_GAP = r"(?>\s++|#[^\r\n]*+)*+"
# Every part is optional, so a match ends where the fault is.
_ENTRY = re.compile(
    rf"(?P<comments>{_GAP})(?:msgctxt\s*(?P<context>{_STRINGS}){_GAP})?(?:msgid\s*(?P<id>{_STRINGS})"
    rf"(?:{_GAP}msgid_plural\s*(?P<plural>{_STRINGS})(?P<forms>(?>{_GAP}msgstr\s*\[\d{{1,9}}\]\s*{_STRINGS})++)?"
    rf"|{_GAP}msgstr\s*(?P<text>{_STRINGS}))?)?"
)
_FORM = re.compile(rf"{_GAP}msgstr\s*\[(\d+)\]\s*({_STRINGS})")
_COMMENT = re.compile(r"#[^\r\n]*")
_FUZZY = re.compile(r"#,.*\bfuzzy\b")
_ESCAPE = re.compile(r"(?:\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2})+|\\.")
_UNESCAPED = dict(zip("ntrabfv\"\\'?", "\n\t\r\a\b\f\v\"\\'?", strict=True))
_ESCAPES = {ord(character): f"\\{letter}" for letter, character in _UNESCAPED.items() if letter not in "'?"}
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*(\d+)\s*;\s*plural\s*=([^;]+)")
_CHARSET = re.compile(rb'"Content-Type:[^"\r\n]*charset=([\w.:-]+)', re.IGNORECASE)
_SHARED = (
    "If a context serves several texts, the loader's `shared_contexts: true` makes the key CONTEXT|MSGID."
)


def load(file: RawFile) -> Any:
    return records(file, read(file))


def read(file: RawFile) -> list[Unit]:
    return _Reader(file).units()


def excerpts(file: RawFile) -> list[str]:
    with suppress(LoadError):
        file = _as_declared(file)
    return file.lines()


def write(units: Iterable[Unit], project: str, source_language: str, language: str) -> bytes:
    """Each form of a plural is an entry of its own, since CLDR has forms that gettext's header cannot."""
    header = {
        "Project-Id-Version": project,
        "PO-Revision-Date": "",
        "Last-Translator": "",
        "Language-Team": "",
        "Language": language,
        "MIME-Version": "1.0",
        "Content-Type": "text/plain; charset=UTF-8",
        "Content-Transfer-Encoding": "8bit",
        "X-Source-Language": source_language,
    }
    fields = "".join(f"{name}: {value}\n" for name, value in header.items())
    return "\n".join(
        [f'msgid ""\nmsgstr {_quoted(fields)}\n', *map(_entry, map(_acceptable, units))]
    ).encode()


def _acceptable(unit: Unit) -> Unit:
    """gettext refuses a finished text that does not start and end with line ends as its source does."""
    ends = (str.startswith, str.endswith)
    is_odd = any(has(unit.source or "", "\n") != has(unit.text, "\n") for has in ends)
    return unit._replace(is_finished=False) if is_odd else unit


def _entry(unit: Unit) -> str:
    notes = [*unit.notes, *[f"At most {unit.max_length} characters."] * (unit.max_length is not None)]
    lines = [f"#. {line}" for note in notes for line in note.splitlines()]
    lines += [f"#. {EXPORTED}{unit.exported}"] * bool(unit.exported)
    lines += ["#, fuzzy"] * bool(unit.text and not unit.is_finished)
    lines += [f"msgctxt {_quoted(unit.key)}"] * (unit.source is not None)
    return "\n".join(
        [*lines, f"msgid {_quoted(unit.source or unit.key)}", f"msgstr {_quoted(unit.text)}", ""]
    )


def _quoted(text: str) -> str:
    lines = [f'"{line.translate(_ESCAPES)}"' for line in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return lines[0] if len(lines) == 1 else "\n".join(['""', *lines])


def _as_declared(file: RawFile) -> RawFile:
    """The file with the encoding that its header names, unless the config names one."""
    declared = _CHARSET.search(file.content)
    if declared is None or "encoding" in file.options or (name := declared[1].decode()) == "CHARSET":
        return file
    if not TEXT_OPTIONS["encoding"].is_valid(name):
        hint = "Name the file's encoding with the loader's `encoding` option, such as `encoding: cp1252`."
        text = file.content.decode("latin-1")
        raise error_at(text, declared.start(1), f"the encoding {shown(name)} is not known", hint)
    return file._replace(options={**file.options, "encoding": name})


class _Reader:
    def __init__(self, file: RawFile) -> None:
        self.file = _as_declared(file)
        self._text, self._is_template = self.file.text(), file.loader == "pot"
        self._entries = list(self._matches())
        self._header, self._header_at = dict[str, str](), 0
        for entry in filter(self._is_header, self._entries):
            fields = (line.partition(":") for line in self._value(entry, "text").split("\n"))
            earlier = self._header.get("language")
            self._header |= {name.strip().lower(): value.strip() for name, _, value in fields}
            self._header_at = max(self._text.find('"Language:', *entry.span()), entry.start("id"))
            if earlier and earlier != self._header["language"]:
                message = f"an earlier header has the language {shown(earlier)}"
                raise error_at(self._text, self._header_at, message, "Give each language a file of its own.")
        first = file.options.get("languages", ["en"])[0]
        declared = first if self._is_template else self._header.get("language")
        self.language = language_of(file, declared, self._text, self._header_at)
        self._indexes: dict[str, int] = {}

    def units(self) -> list[Unit]:
        units = (unit for each in self._entries if not self._is_header(each) for unit in self._units(each))
        return without_repeats(self._text, units, _SHARED)

    def _is_header(self, entry: re.Match[str]) -> bool:
        return bool(entry["text"]) and entry["context"] is None and not entry["id"].strip('" \t\r\n')

    def _matches(self) -> Iterator[re.Match[str]]:
        text, at = self._text, 0
        while (entry := _ENTRY.match(text, at)) and (entry["text"] or entry["forms"]):
            yield entry
            at = entry.end()
        if entry and entry.end("comments") < len(text):
            raise self._fault(entry)

    def _fault(self, entry: re.Match[str]) -> LoadError:
        text = self._text
        rest = re.compile(rf"{_GAP}((?:msg\w+(?:\[\d+\])?\s*)?)([^\r\n]*)").match(text, entry.end())
        assert rest
        if rest[2].startswith('"') and not re.match(_STRING, rest[2]):
            return error_at(text, rest.start(2), "this text has no closing quote on its line")
        if text[rest.start(1) - 1 : rest.start(1)] == '"' and not rest[1]:
            return error_at(text, rest.start(1) - 1, "this quote ends the text", 'Write one in it as \\".')
        wanted = "msgstr[0]" if entry["plural"] else "msgstr" if entry["id"] else "msgid"
        return error_at(text, rest.start(1), f"invalid PO: {wanted} and a quoted text must come here")

    def _units(self, entry: re.Match[str]) -> Iterator[Unit]:
        source, context = self._value(entry, "id"), entry["context"] and self._value(entry, "context")
        is_shared = context and self.file.options.get("shared_contexts")
        key = f"{context}|{source}" if is_shared else context or source
        (start, comments_end), fuzzy, exported = entry.span("comments"), None, None
        for comment in _COMMENT.finditer(self._text, start, comments_end):
            if comment[0].startswith(("#~ msg", '#~ "')):  # an obsolete entry, and its comments so far
                start, fuzzy, exported = comment.end(), None, None
            elif _FUZZY.match(comment[0]):
                fuzzy = comment
            elif comment[0].startswith(f"#. {EXPORTED}"):
                exported = comment[0].rpartition(":")[2].strip()
        whole = comments_end - len(self._text[start:comments_end].lstrip()), entry.end()
        key_at = entry.span("context" if context and not is_shared else "id")
        is_finished = self._is_template or not fuzzy
        unit = partial(Unit, language=self.language, is_finished=is_finished, whole=whole, key_at=key_at)
        if entry["text"]:
            part = "id" if self._is_template else "text"
            text, at = self._value(entry, part), entry.span(part)
            yield unit(
                key,
                source=source if context else None,
                text=text,
                text_at=at,
                markup=fuzzy,
                exported=exported,
            )
            return
        plural = self._value(entry, "plural")
        if self._is_template:
            for category, part in (("one", "id"), ("other", "plural")):
                text, at = self._value(entry, part), entry.span(part)
                yield unit(f"{key}.{category}", source=None, text=text, text_at=at)
            return
        forms: dict[int, re.Match[str]] = {}
        for each in _FORM.finditer(self._text, *entry.span("forms")):
            if self._value(forms.setdefault(int(each[1]), each), 2) != self._value(each, 2):
                raise error_at(self._text, each.start(1), f"msgstr[{each[1]}] is here twice, with two texts")
        self._indexes = self._indexes or self._find_indexes(max(forms) + 1, entry.start("plural"))
        for category, index in self._indexes.items():
            if form := forms.get(index):
                text, at = self._value(form, 2), form.span(2)
                name = f"{key}.{category}"
                yield unit(name, source=plural if context else None, text=text, text_at=at, markup=fuzzy)

    def _find_indexes(self, given: int, offset: int) -> dict[str, int]:
        """Which msgstr each of CLDR's forms is: the one that the header's rule picks for its numbers."""
        from gettext import c2py

        forms = plural_forms(self.language)
        usual = {1: "0", 2: "n != 1"}.get(given, "") if given == len(forms.keys() - {"many"}) else ""
        rule = _PLURAL_FORMS.search(self._header.get("plural-forms", ""))
        try:
            count, choose = (int(rule[1]), c2py(rule[2])) if rule else (given, c2py(usual))
            indexes = {
                name: choose(min(some, key=lambda n: (not n, n))) for name, some in forms.items() if some
            }
        except (ValueError, ArithmeticError, SyntaxError):  # gettext makes bad Python of `n != !1`
            hint = "Give the header a line such as: Plural-Forms: nplurals=2; plural=(n != 1);"
            raise error_at(
                self._text, offset, "no sound Plural-Forms says what these forms are", hint
            ) from None
        # gettext counts only whole numbers, so a form for fractions is one that they leave, or else the last.
        spare = (index for index in range(count) if index not in indexes.values())
        return {name: indexes[name] if name in indexes else next(spare, count - 1) for name in forms}

    def _value(self, match: re.Match[str], group: str | int) -> str:
        written = match[group]
        if "\\" not in written and written.count('"') == 2:
            return written[1:-1]
        joined = "".join(each[1:-1] for each in re.findall(_STRING, written))
        return _ESCAPE.sub(partial(self._unescaped, match.start(group)), joined)

    def _unescaped(self, offset: int, escape: re.Match[str]) -> str:
        if found := _UNESCAPED.get(escape[0][1]):
            return found
        try:
            codes = (
                int(each[1:], 16) if each[0] == "x" else int(each, 8) for each in escape[0].split("\\")[1:]
            )
            return str(webencodings.decode(bytes(codes), self.file.encoding, "strict")[0])
        except (ValueError, IndexError):
            at = max(self._text.find(escape[0], offset), offset)
            raise error_at(
                self._text, at, f"{escape[0]} is no escape", "Write a backslash as \\\\."
            ) from None


class PoDocument(UnitsDocument):
    def __init__(self, file: RawFile) -> None:
        reader = _Reader(file)
        super().__init__(reader.file, reader.units(), None if file.loader == "pot" else reader.language)

    def _insert(self, unit: Unit, after: Unit | None) -> Splice:
        has_contexts = not self.units or self.units[-1].source is not None
        entry = _entry(unit._replace(source=unit.source if has_contexts else None))
        if after or not self.units:
            at = self.text.after_line(after.whole[1]) if after else self.text.after_last_line()
            return at, at, f"\n{entry}"
        return self.units[0].whole[0], self.units[0].whole[0], f"{entry}\n"

    def _set_key(self, unit: Unit, key: str) -> Splice:
        if self.language is None and unit.key_at == unit.text_at:
            raise EditError("in a template, this key is its text too")
        return *unit.key_at, _quoted(key)

    def _set_text(self, unit: Unit, text: str) -> Iterator[Splice]:
        yield *unit.text_at, _quoted(text)
        if flags := unit.markup:
            others = [each for each in re.split(r"[\s,]+", flags[0])[1:] if each not in ("fuzzy", "")]
            if others:
                yield flags.start(), flags.end(), f"#, {', '.join(others)}"
            else:
                yield self.text.line_around(flags.start()).start, self.text.after_line(flags.end()), ""


document = PoDocument
