"""`translations.lock`: for each translation, digests of itself and of the source text that it was made for.

A line is `JOB LANGUAGE "KEY" SOURCE TEXT`. Lines are sorted, so two languages' changes lie far apart.
Each says that one text fits one source, which no merge can make untrue. So a merge may keep the lines of both
sides, and a key may have several.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Mapping
from enum import StrEnum
from json.encoder import encode_basestring

from xxhash import xxh3_64_hexdigest

from fsmr.config.model import Config
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.spans import Span
from fsmr.formats.content import RawFile, conflict_marker
from fsmr.sources import disk

LOCK_FILE = "translations.lock"
_HEADER = "fsmr translations 1"
_DIGESTS = 33  # characters, at the end of a line
_ENTRY = re.compile(r'\S+ .+ ".*" [0-9a-f]{16} [0-9a-f]{16}')


class Standing(StrEnum):
    CURRENT = "current"
    STALE = "stale"  # its source has changed, and it has not
    UNRECORDED = "unrecorded"  # it is new, or was changed by hand


def lock_path(config: Config) -> str:
    return os.path.join(config.folder, LOCK_FILE)


class Lock:
    def __init__(self, config: Config, buffers: Mapping[str, bytes | None] | None = None) -> None:
        """Reads the project's, which need not exist, or else its buffer. Raises Failure."""
        self.path = lock_path(config)
        self.content: bytes | None = None
        try:
            self.content = buffers[self.path] if buffers and self.path in buffers else disk.read(self.path)
        except FileNotFoundError:
            pass
        except OSError as error:
            raise self._failure(f"cannot read it: {error.strerror}") from None
        self._as_read = self._parse(self.content or b"")
        self._entries = dict(self._as_read)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def standing(self, table: str, language: str, key: str, source: str, text: str) -> Standing:
        recorded, ending = self._entries.get(_name(table, language, key), ""), f" {digest_text(text)}"
        if ending not in recorded:
            return Standing.UNRECORDED
        return Standing.CURRENT if digest_text(source) + ending in recorded else Standing.STALE

    def record(self, table: str, language: str, key: str, source: str, text: str) -> None:
        self._entries[_name(table, language, key)] = f"{digest_text(source)} {digest_text(text)}"

    def forget(self, table: str, language: str, key: str) -> None:
        self._entries.pop(_name(table, language, key), None)

    def forget_table(self, table: str) -> None:
        self._entries = {
            name: each for name, each in self._entries.items() if not name.startswith(f"{table} ")
        }

    def move(self, table: str, language: str, old: str, new: str) -> None:
        if recorded := self._entries.pop(_name(table, language, old), None):
            self._entries[_name(table, language, new)] = recorded

    def changes(self) -> list[tuple[int, list[str], list[str]]]:
        """For each entry that differs from the file: its line there, and its old and its new line, if any."""
        old, new = self._as_read, self._entries
        names = sorted({name for name, _ in old.items() ^ new.items()})
        order = _all_lines(old) if names else []
        return [(bisect_left(order, name) + 2, _lines(old, name), _lines(new, name)) for name in names]

    def new_content(self) -> bytes | None:
        if self._entries == self._as_read:
            return self.content
        newline = "\r\n" if b"\r\n" in (self.content or b"") else "\n"
        return newline.join([_HEADER, *_all_lines(self._entries), ""]).encode()

    def _parse(self, content: bytes) -> dict[str, str]:
        """Each translation's pairs of digests, with line ends between them."""
        file = RawFile("text", content, {}, 1)
        header, *lines = file.lines()
        if marker := conflict_marker(file):
            hint = "Keep the lines of both sides, and remove the markers. `fsmr git install` has git do that."
            raise self._failure(marker.first.message, marker.first.line, hint)
        if content and header != _HEADER:
            hint = "If a later fsmr wrote it, upgrade this one."
            raise self._failure(f'it does not start with "{_HEADER}"', 1, hint)
        entries: dict[str, str] = {}
        for number, line in enumerate(lines, 2):
            if _ENTRY.fullmatch(line):
                name, digests = line[: -_DIGESTS - 1], line[-_DIGESTS:]
                if digests not in entries.setdefault(name, digests):
                    entries[name] += f"\n{digests}"
            elif line.strip():
                raise self._failure("this line is damaged", number, "Restore it, or delete it.")
        return entries

    def _failure(self, message: str, line: int | None = None, hint: str | None = None) -> Failure:
        span = Span.point(line, 1) if line else None
        return Failure(Diagnostic(message, path=LOCK_FILE, file=self.path, span=span, hint=hint, shared=True))


def _name(table: str, language: str, key: str) -> str:
    return f"{table} {language} {encode_basestring(key)}"


def digest_text(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())


def _lines(entries: dict[str, str], name: str) -> list[str]:
    return [f"{name} {digests}" for digests in entries.get(name, "").splitlines()]


def _all_lines(entries: dict[str, str]) -> list[str]:
    return sorted(line for name in entries for line in _lines(entries, name))
