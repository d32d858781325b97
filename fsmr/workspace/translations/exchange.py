"""The file that a translator gets and sends back: PO, XLIFF or a workbook."""

import io
import os
from collections.abc import Collection, Iterator, Sequence
from importlib import import_module
from typing import Any

from fsmr import formats
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.spans import Span
from fsmr.core.wording import show
from fsmr.formats.bilingual import Unit
from fsmr.formats.content import RawFile
from fsmr.formats.errors import LoadError
from fsmr.sources import disk
from fsmr.translations.lock import Lock, digest_text
from fsmr.translations.plurals import plural_forms
from fsmr.workspace.translations.status import KnownStrings

_LOADERS = {".po": "po", ".xlf": "xliff", ".xliff": "xliff", ".xlsx": "xlsx"}
_USERS_NAMED, _NUMBERS_NAMED = 5, 5
_STALE = "stale"
_EXPORTED = "fsmr_exported"  # a hidden column
_SHEET_OPTIONS = {"comment": False}  # a key may start with #


def _loader_of(path: str) -> str:
    if loader := _LOADERS.get(os.path.splitext(path)[1].lower()):
        return loader
    raise Failure(Diagnostic(f"the name must end in one of {', '.join(_LOADERS)}", path=path))


def digest_of_export(language: str, text: str) -> str:
    """With the language, since a file may come back as another, such as de_AT for de."""
    return digest_text(f"{language}\0{text}")


def units_for(strings: KnownStrings, language: str, lock: Lock, only: Collection[str] = ()) -> list[Unit]:
    """`only` has names of a status's lists. A stale translation goes out as unfinished. Raises Failure."""
    strings.check_language(language)
    status, texts = strings.status(language, lock), strings.texts[language]
    stale, wanted = set(status.stale), {key for name in only for key in getattr(status, name)}
    return [
        Unit(
            key,
            language,
            strings.sources[key],
            texts.get(key, ""),
            key not in stale,
            list(_notes(strings, language, key)),
            strings.max_length(key),
            exported=digest_of_export(language, texts.get(key, "")),
        )
        for key in strings.in_order(strings.needed(language))
        if key in wanted or not only
    ]


def _notes(strings: KnownStrings, language: str, key: str) -> Iterator[str]:
    if note := strings.note(key):
        yield note
    if key in strings.forms:
        numbers = ", ".join(map(str, plural_forms(language)[strings.forms[key].category][:_NUMBERS_NAMED]))
        yield f"The plural form for {numbers or 'fractions'}."
    if users := [f"{table}[{show(user)}]" for table, user in strings.users(key)]:
        more = f" and {len(users) - _USERS_NAMED:,} more" * (len(users) > _USERS_NAMED)
        yield f"Used by {', '.join(users[:_USERS_NAMED])}{more}."


def content_of(path: str, strings: KnownStrings, language: str, units: Sequence[Unit]) -> bytes:
    """Raises Failure."""
    loader = _loader_of(path)
    write = _workbook if loader == "xlsx" else _module(loader).write
    return write(units, strings.name, strings.first, language)


def _module(loader: str) -> Any:
    return import_module(formats.format_of(loader).module, formats.__name__)


def _workbook(units: Sequence[Unit], project: str, source_language: str, language: str) -> bytes:
    try:
        from xlsxwriter import Workbook
    except ImportError:
        hint = 'Install it with: pip install "fsmr[translations]"'
        raise Failure(Diagnostic("writing a new workbook needs XlsxWriter", hint=hint)) from None
    with Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("translations")
        # Empty cells are formatted as text too, so that a typed "1/2" or "=" stays as it is.
        text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        widths = {"key": 28, source_language: 50, language: 50, "status": 10, "max_length": 12, "notes": 50}
        widths[_EXPORTED] = 20
        for column, (name, width) in enumerate(widths.items()):
            sheet.set_column(column, column, width, text, {"hidden": name == _EXPORTED})
            sheet.write_string(0, column, name, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 1)
        for row, unit in enumerate(units, 1):
            status = "missing" if not unit.text else "" if unit.is_finished else _STALE
            cells = (
                unit.key,
                unit.source,
                unit.text,
                status,
                str(unit.max_length or ""),
                "\n".join(unit.notes),
                unit.exported,
            )
            for column, cell in enumerate(cells):
                if cell and sheet.write_string(row, column, cell, text):
                    message = f"a text of {show(unit.key)} is too long for a workbook's cell"
                    raise Failure(Diagnostic(message, hint="Export it as PO or XLIFF."))
    return content.getvalue()


class ReturnedFile:
    """What a translator sent. Raises Failure."""

    def __init__(self, path: str, strings: KnownStrings, language: str | None) -> None:
        self._about, loader = Diagnostic("", path=os.path.basename(path), file=path), _loader_of(path)
        options: dict[str, Any] = {
            "languages": strings.job.languages,
            **({"language": language} if language else {}),
        }
        try:
            self._file = RawFile(loader, disk.read(path), _SHEET_OPTIONS if loader == "xlsx" else options, 1)
        except OSError as error:
            raise Failure(self._about._replace(message=f"cannot read it: {error.strerror}")) from None
        self._excerpt = formats.excerpter(*self._file)
        try:
            self._document = formats.document(*self._file)
            is_workbook = loader == "xlsx"
            self.units: list[Unit] = (
                self._rows(strings, language) if is_workbook else _module(loader).read(self._file)
            )
        except LoadError as error:
            raise Failure(*(self._at(each, each.span) for each in error.diagnostics)) from None

    def problem(self, number: int, message: str, hint: str | None = None) -> Diagnostic:
        """At a unit's key."""
        return self._at(Diagnostic(message, hint=hint), self._document.span((number, "key")))

    def _at(self, found: Diagnostic, span: Span | None) -> Diagnostic:
        found = found._replace(path=self._about.path, file=self._about.file)
        return found.at(span, self._excerpt(span.line)) if span else found

    def _rows(self, strings: KnownStrings, language: str | None) -> list[Unit]:
        """A stale text is finished once it is changed, or its status is cleared."""
        rows = formats.load(*self._file)
        columns = {name for row in rows for name in row}
        languages = [
            each for each in ([language] if language else strings.job.languages[1:]) if each in columns
        ]
        if rows and not (languages and "key" in columns):
            wanted = language or " or ".join(strings.job.languages[1:])
            raise LoadError(f'it needs a column "key", and one named {wanted}', 1, 1)
        if len(languages) > 1:
            raise LoadError(f"it has {' and '.join(languages)}", 1, 1, "Choose one with --language.")
        units = []
        for number, row in enumerate(rows):
            key, source, text = (
                self._cell(row, number, name) for name in ("key", strings.first, languages[0])
            )
            exported = self._cell(row, number, _EXPORTED) or None
            is_left = row.get("status") == _STALE and exported in (None, digest_of_export(languages[0], text))
            units.append(Unit(key, languages[0], source or None, text, not is_left, exported=exported))
        return units

    def _cell(self, row: dict[str, Any], number: int, column: str) -> str:
        if isinstance(value := row.get(column), str | None):
            return value or ""
        hint = "Format the cell as text, and type it again."
        raise LoadError.at(self._document.span((number, column)), f"{show(value)} is not text", hint)
