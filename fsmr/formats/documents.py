"""A document says where in a file each part of its data is written, and which edits would change it.

An edit is a splice at a span, so every other byte stays. The edited file is always read again, and the edits
are refused unless it then gives just the data that was asked for.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

from fsmr.core.fields import part_at
from fsmr.core.spans import Edit, Span
from fsmr.formats.changes import MISSING, Change, EditError, changed, differences, plain_changes
from fsmr.formats.content import FileText, RawFile, Splice
from fsmr.formats.errors import LoadError, shown
from fsmr.formats.notation import UNTYPED, Notation
from fsmr.formats.outline import Extent, Path

CHANGES_MORE = "the new value cannot be written here without changing more"
_NOT_EDITED = "fsmr does not edit this format"


class Edited(NamedTuple):
    edits: list[Edit]  # to show, in the order of the file
    content: bytes


class Document:
    """Each format that has lines or cells extends this, which knows no span."""

    def __init__(self, file: RawFile) -> None:
        self.file = file
        self._load: Callable[[RawFile], Any] = lambda file: None
        self._written: Callable[[Path], Path] = tuple
        self._notation = UNTYPED

    def read_by(
        self,
        load: Callable[[RawFile], Any],
        written: Callable[[Path], Path] = tuple,
        notation: Notation = UNTYPED,
    ) -> Self:
        """Its paths are in what `load` gives. If a type directs that, `written` leads to the file's own."""
        self._load, self._written, self._notation = load, written, notation
        return self

    @cached_property
    def data(self) -> Any:
        return self._read(self.file.content)

    @cached_property
    def text(self) -> FileText:
        return FileText(self.file)

    def span(self, path: Path, extent: Extent = "entry") -> Span | None:
        """A path that does not exist gives its deepest ancestor that does. An item is its own key."""
        return self._span(self._written(path), extent)

    def value_at(self, path: Path) -> Any:
        """A part of the data. A sheet reads only that record."""
        return part_at(self.data, path)

    def has_column(self, field: str) -> bool:
        """Whether a header names it, even if no record fills it."""
        return False

    def has_formula(self, path: Path) -> bool:
        """Whether the file itself computes a value, which an edit of others may then change."""
        return False

    def edit(
        self, changes: Iterable[Change], like: "Document | None" = None, at_anchors: bool = False
    ) -> Edited:
        """Makes all of the changes, or raises EditError.

        `like` is a sibling file, which shows where a new key goes and how it is written. With `at_anchors`, a
        value that YAML shares is changed where it is written, for all that take it.
        """
        changes = list(changes)
        return self._made(changes, like, at_anchors) if changes else Edited([], self.file.content)

    def new_file(self, data: Any) -> bytes:
        """The content of a file that holds `data`, in the style of this one. Raises EditError."""
        return self.edit([Change("set", (), data)]).content

    # What a format may override. It need not be right in every case, since its edits are checked.

    def _span(self, path: Path, extent: Extent) -> Span | None:
        """`path` is the file's own."""
        return None

    def _why_not_text(self) -> str | None:
        try:
            _ = self.data
        except LoadError:
            return "the file does not parse"
        return _NOT_EDITED if type(self) is Document else None

    def _made(self, changes: list[Change], like: "Document | None", at_anchors: bool) -> Edited:
        """A format that can check its edits without reading all of the file overrides this."""
        if why := self._why_not_text():
            raise EditError(why, (each.path for each in changes))
        if not (plain := plain_changes(self.data, changes)):
            return Edited([], self.file.content)
        plain = self._for_all_that_share(plain) if at_anchors else plain
        expected = changed(self.data, plain)
        return self._checked(self._splices(plain, like), expected, plain)

    def _for_all_that_share(self, changes: list[Change]) -> list[Change]:
        """With the same changes at each other path that the same text stands for."""
        return changes

    def _splices(self, changes: list[Change], like: "Document | None") -> Iterable[Splice]:
        """The changes are plain. Raises EditError."""
        raise EditError(_NOT_EDITED, (each.path for each in changes))

    def _read(self, content: bytes) -> Any:
        data = self._load(self.file._replace(content=content))
        return list(data) if isinstance(data, Iterator) else data

    def _checked(self, splices: Iterable[Splice], expected: Any, changes: list[Change]) -> Edited:
        paths, edits = [each.path for each in changes], self.text.edits(splices)
        try:
            found = self._read(content := self.text.edited(edits))
        except UnicodeEncodeError:
            raise EditError("the file's encoding cannot hold the new value", paths) from None
        except LoadError as error:
            raise EditError(f"{CHANGES_MORE}: {error.first.message}", paths) from None
        if not (wrong := dict.fromkeys(differences(expected, found))):
            return Edited(edits, content)
        reasons = dict.fromkeys(filter(wrong.__contains__, paths), CHANGES_MORE)
        reasons = reasons or dict.fromkeys(paths, CHANGES_MORE + self._where(next(iter(wrong))))
        for path in reasons:
            if (value := part_at(expected, path)) is not None and part_at(found, path, MISSING) is None:
                reasons[path] = f"{shown(value)} means no value here, as the field's `none` says"
        raise EditError(reasons)

    def _where(self, path: Path) -> str:
        """Of a part that would change. An alias on the way to it is below what it stands for."""
        lines = [span.line for size in range(1, len(path) + 1) if (span := self.span(path[:size]))]
        return f", at line {max(lines)}" if lines else ""


def quoted(value: Any) -> str:
    """As JSON, YAML and TOML all read a text."""
    import json

    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")
