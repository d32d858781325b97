"""What PO and XLIFF share. Both are lists of units, and load as records of a key and one language's text."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from fsmr.core.spans import Span
from fsmr.formats.changes import Change, EditError, Reasons, blaming
from fsmr.formats.content import RawFile, Splice, position, with_line_feeds
from fsmr.formats.documents import Document, Edited
from fsmr.formats.errors import LoadError, shown
from fsmr.formats.outline import Extent, Path

SOURCE = "(source)"  # a record that is inserted may say under this what it was translated from
EXPORTED = "fsmr-exported:"  # before `Unit.exported`, in a place of the entry that translators' tools keep
Stretch = tuple[int, int]  # offsets in a file's text


class Unit(NamedTuple):
    key: str
    language: str
    source: str | None  # None if the file has only a key in its place
    text: str
    is_finished: bool = True
    notes: Sequence[str] = ()  # only written
    max_length: int | None = None  # only written
    whole: Stretch = (0, 0)
    key_at: Stretch = (0, 0)
    text_at: Stretch = (0, 0)
    markup: Any = None  # what else its format needs to edit it
    exported: str | None = None  # a digest of the text that the project had when it went to the translator


def records(file: RawFile, units: Iterable[Unit]) -> list[dict[str, str]]:
    field = file.options.get("key", "key")
    return [
        {field: each.key, each.language: each.text} if each.text and each.is_finished else {field: each.key}
        for each in units
    ]


def error_at(text: str, offset: int, message: str, hint: str | None = None) -> LoadError:
    before = with_line_feeds(text[:offset])
    return LoadError(message, *position(before, len(before)), hint)


def language_of(file: RawFile, declared: str | None, text: str, offset: int) -> str:
    """The job's name for a file's language: `pt-br` is its `pt_BR`, and `de_DE` its `de`."""
    name: str | None = file.options.get("language", declared)
    hint = "Name the right one with the loader's `language` option, or with an import's --language."
    if not name:
        raise error_at(text, offset, "the file does not say which language it is in", hint)
    known = {_plain(each): each for each in file.options.get("languages", [name])}
    if found := known.get(_plain(name)) or known.get(_plain(name).partition("-")[0]):
        return str(found)
    hint = f"The job has {', '.join(known.values())}. Add it, or leave the file out. {hint}"
    raise error_at(text, offset, f"the language {shown(name)} is not one of the job's", hint)


def _plain(language: str) -> str:
    return language.lower().replace("_", "-")


def without_repeats(text: str, units: Iterable[Unit], hint: str | None = None) -> list[Unit]:
    """A key may be there twice if that leaves no doubt. `hint` is for one whose sources differ."""
    found: dict[tuple[str, str], Unit] = {}
    for unit in units:
        first = found.setdefault(name := (unit.language, unit.key), unit)
        if first is unit:
            continue
        texts = [each.text for each in (first, unit) if each.text and each.is_finished]
        if first.source != unit.source or len(set(texts)) > 1:
            what = "source text" if first.source != unit.source else "translation"
            line = with_line_feeds(text[: first.key_at[0]]).count("\n") + 1
            message = f"the key {shown(unit.key)} is on line {line} too, with another {what}"
            remedy = hint if hint and first.source != unit.source else "Remove one of the two."
            raise error_at(text, unit.key_at[0], message, remedy)
        if texts and not (first.text and first.is_finished):
            found[name] = unit
    return list(found.values())


class UnitsDocument(Document):
    def __init__(self, file: RawFile, units: list[Unit], language: str | None) -> None:
        """`language` is that of a new unit, if the file can take one."""
        super().__init__(file)
        self.units, self.language = units, language
        self._field = file.options.get("key", "key")
        self._sources: dict[str, str] = {}

    def _span(self, path: Path, extent: Extent) -> Span | None:
        if not path or path[0] not in range(len(self.units)):
            return Span(1, 1, *self.text.position(len(self.text.text)))
        unit = self.units[path[0]]
        at = unit.whole if not path[1:] else unit.key_at if path[1] == self._field else unit.text_at
        return self.text.edit(*at).span

    def _made(self, changes: list[Change], like: Document | None, at_anchors: bool) -> Edited:
        for number, (action, path, value) in enumerate(changes):
            if isinstance(value, dict) and SOURCE in value:
                self._sources[value[self._field]] = value[SOURCE]
                changes[number] = Change(
                    action, path, {name: value[name] for name in value if name != SOURCE}
                )
        return super()._made(changes, like, at_anchors)

    def _splices(self, changes: list[Change], like: Document | None) -> Iterable[Splice]:
        reasons: Reasons = {}
        splices: dict[Splice, None] = {}  # the forms of a plural share parts
        for change in changes:
            with blaming([change], reasons):
                splices |= dict.fromkeys(self._splices_of(change))
        if reasons:
            raise EditError(reasons)
        return splices

    def _splices_of(self, change: Change) -> Iterator[Splice]:
        action, path, value = change
        if len(path) == 1 and action == "delete":
            start, end = self.units[path[0]].whole
            is_alone = not self.text.lead(start).strip()
            yield (
                (self._start_of_lines(start), self.text.after_line(end), "") if is_alone else (start, end, "")
            )
        elif len(path) == 1 and action == "insert":
            if not self.language or value.keys() - {self._field, self.language}:
                raise EditError(self._only_language)
            key = value[self._field]
            unit = Unit(key, self.language, self._sources.get(key, key), value.get(self.language, ""))
            yield self._insert(unit, self.units[path[0] - 1] if path[0] else None)
        elif path[1:] == (self._field,) and action == "set":
            yield self._set_key(self.units[path[0]], value)
        elif path[1:] and path[1] == self.units[path[0]].language and self.language and action != "rename":
            yield from self._set_text(self.units[path[0]], value or "")
        else:
            raise EditError(self._only_language)

    def _start_of_lines(self, offset: int) -> int:
        start = self.text.line_around(offset).start
        return min(self.text.blank_lines_before(start), default=start)

    @cached_property
    def _only_language(self) -> str:
        if self.language:
            return f"the file holds only {shown(self.language)} texts"
        return "the file holds only source texts, and a translation needs a file of its language"

    def _insert(self, unit: Unit, after: Unit | None) -> Splice:
        raise NotImplementedError

    def _set_key(self, unit: Unit, key: str) -> Splice:
        raise NotImplementedError

    def _set_text(self, unit: Unit, text: str) -> Iterator[Splice]:
        """That also marks it as finished."""
        raise NotImplementedError
