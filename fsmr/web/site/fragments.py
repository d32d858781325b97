"""A value as the pieces of one line, by its declared type: text, links to rows, and images."""

import json
import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from fsmr.core.keys import Element, Key, decode_key, elements_of
from fsmr.core.markers import INVALID, marker_of
from fsmr.core.wording import byte_size
from fsmr.types.model import AssetIn
from fsmr.types.references import Reference
from fsmr.web.site.addresses import address, row_address
from fsmr.web.site.assets import image_file
from fsmr.web.site.cache import Visit
from fsmr.workspace.columns import Typed, is_named_beside, name_of, number_text
from fsmr.workspace.model import Path

_COLOUR = re.compile(r"#(?:[0-9a-fA-F]{2}){3,4}")


class Fragment(NamedTuple):
    text: str
    style: str = ""  # its class in the style sheet
    link: str = ""
    note: str = ""  # the name of the row that it refers to
    image: str = ""


class Room(NamedTuple):
    pieces: int
    characters: int  # of one text
    rounds: bool


IN_A_CELL, ON_A_PAGE = Room(24, 160, True), Room(2000, 20_000, False)


def key_text(key: Key) -> str:
    return ", ".join(map(_element_text, elements_of(key)))


def _element_text(element: Element) -> str:
    """Text is quoted if some of it would not be seen, as a space at its end would not."""
    if isinstance(element, bytes):
        return f"0x{element.hex()}"
    text = str(element)
    is_all_seen = text and text == text.strip() and text.isprintable()
    return text if is_all_seen else json.dumps(text, ensure_ascii=False)


class RowPieces:
    """Shows the parts of one row."""

    def __init__(self, visit: Visit, table: str, key: bytes, row: Any, room: Room) -> None:
        self._visit, self._table, self._key, self._row, self._room = visit, table, key, row, room

    def of(self, value: Any, path: Path, typed: Typed) -> list[Fragment]:
        return _within(self._room, self._pieces(value, path, typed, is_inner=False))

    def of_name(self, step: Any, path: Path) -> Fragment:
        """A mapping's key, which may be a reference too. `path` ends with it."""
        reference = next((each for each in self._references.get(path, ()) if each.value == step), None)
        return self._link(reference) if reference else Fragment(_plain(step, self._room).text)

    def is_reference(self, value: Any, path: Path) -> bool:
        return any(each.value == value for each in self._references.get(path, ()))

    @cached_property
    def _references(self) -> dict[Path, list[Reference]]:
        found: dict[Path, list[Reference]] = {}
        for each in self._visit.references.in_row(self._table, self._key, self._row):
            if each.path is not None:
                found.setdefault(tuple(each.path), []).append(each)
        return found

    def _pieces(self, value: Any, path: Path, typed: Typed, is_inner: bool) -> Iterator[Fragment]:
        if reference := next((each for each in self._references.get(path, ()) if each.value == value), None):
            yield self._link(reference)
        elif marker_of(value) == INVALID:  # which only a draft of a broken build has
            yield Fragment("has an error", "dangling")
        elif isinstance(value, dict | list) and value:
            opening, closing = "{}" if isinstance(value, dict) else "[]"
            yield from [Fragment(opening, "mark")] * is_inner
            for count, (step, item) in enumerate(
                value.items() if isinstance(value, dict) else enumerate(value)
            ):
                inner = typed.inside(value, step)
                if count:
                    yield Fragment(" " if inner.members and isinstance(value, list) else ", ", "mark")
                if isinstance(value, dict):
                    name = self.of_name(step, (*path, step))
                    yield from (name._replace(style=name.style or "label"), Fragment(" ", "mark"))
                yield from self._pieces(item, (*path, step), inner, is_inner=True)
            yield from [Fragment(closing, "mark")] * is_inner
        elif isinstance(value, str) and isinstance(typed.bare, AssetIn):
            yield Fragment(value, image=image_address(self._visit, typed.bare.root, value))
        elif isinstance(value, str) and value in (members := typed.members):
            yield Fragment(value, f"chip hue{members.index(value) % 8}")
        else:
            yield _plain(value, self._room)

    def _link(self, reference: Reference) -> Fragment:
        value = reference.value
        text = ", ".join(map(str, value)) if isinstance(value, list) else _plain(value, self._room).text
        for table in reference.tables if reference.key else ():
            key, rows = decode_key(reference.key), self._visit.tables[table]
            if key in rows:
                is_telling = self._room.rounds and not is_named_beside(reference)
                return Fragment(
                    text, "ref", row_address(table, key), "" if is_telling else name_of(rows[key])
                )
        return Fragment(text, "dangling", note="no such row")


def image_address(visit: Visit, root: str, path: str) -> str:
    """Empty unless the asset is an image."""
    file = image_file(visit.config.assets, root, path)
    return address(f"/assets/{root}/{path}", saved=os.stat(file).st_mtime_ns) if file else ""


def plain_pieces(value: Any, room: Room) -> list[Fragment]:
    """For a value that is in no row any more."""

    def pieces(value: Any) -> Iterator[Fragment]:
        if not (isinstance(value, dict | list) and value):
            yield _plain(value, room)
            return
        yield Fragment("{" if isinstance(value, dict) else "[", "mark")
        for count, step in enumerate(value):
            yield from [Fragment(", ", "mark")] * bool(count)
            yield from [Fragment(f"{step} ", "label")] * isinstance(value, dict)
            yield from pieces(value[step] if isinstance(value, dict) else step)
        yield Fragment("}" if isinstance(value, dict) else "]", "mark")

    return _within(room, pieces(value))


def _within(room: Room, pieces: Iterator[Fragment]) -> list[Fragment]:
    return [*islice(pieces, room.pieces), *(Fragment(" …", "mark") for _ in islice(pieces, 1))]


def _plain(value: Any, room: Room) -> Fragment:
    if type(value) in (int, float):
        return Fragment(number_text(value, room.rounds))
    if isinstance(value, str) and value:
        if _COLOUR.fullmatch(value):
            return Fragment(value, "colour")
        return Fragment(value if len(value) <= room.characters else f"{value[: room.characters]}…")
    if isinstance(value, bool):
        return Fragment(str(value).lower(), "" if value else "label")
    if isinstance(value, bytes):
        return Fragment(f"0x{value[:16].hex()}{'…' * (len(value) > 16)}", note=byte_size(len(value)))
    return Fragment(
        "\N{EN DASH}" if value is None else '""' if value == "" else str(value)[: room.characters], "mark"
    )
