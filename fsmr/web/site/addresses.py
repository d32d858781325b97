"""The site's addresses. A key is spelt so that 7, "7" and the byte 7 stay three keys."""

import json
import re
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from fsmr.core.fields import WHOLE_NUMBER
from fsmr.core.keys import Element, Key, elements_of

_BYTES = re.compile(r"0x(?:[0-9a-f]{2})*")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def address(path: str, **query: object) -> str:
    """What is empty is left out of the query."""
    given = {name: value for name, value in query.items() if value}
    return quote(path) + (f"?{urlencode(given, doseq=True, errors='backslashreplace')}" if given else "")


def table_address(table: str, view: str = "", **query: object) -> str:
    return address(f"/tables/{table}/{view}".rstrip("/"), **query)


def row_address(table: str, key: Key, **query: object) -> str:
    return table_address(table, "row", key=[_spelt(each) for each in elements_of(key)], **query)


def steps_text(path: Sequence[object]) -> str:
    """A path into a row, which scripts hand back unread."""
    return json.dumps(list(path), default=repr)


def key_from(words: Sequence[str]) -> Key:
    elements = tuple(map(_element, words))
    return elements[0] if len(elements) == 1 else elements


def editor_address(file: str, line: int | None, column: int | None) -> str | None:
    """For Visual Studio Code. The browser changes it for whoever has chosen another editor.

    A workbook has none, since Excel's scheme is only for files on the web.
    """
    if file.lower().endswith(_WORKBOOKS):
        return None
    path = quote("/" + file.replace("\\", "/").removeprefix("/"), safe="/:", errors="surrogateescape")
    return f"vscode://file{path}" + (f":{line}:{column or 1}" if line else "")


def _spelt(element: Element) -> str:
    if isinstance(element, bytes):
        return f"0x{element.hex()}"
    if isinstance(element, str) and (not element or _element(element) != element):
        return json.dumps(element, ensure_ascii=False)
    return str(element)


def _element(word: str) -> Element:
    if WHOLE_NUMBER.fullmatch(word):
        return int(word)
    if _BYTES.fullmatch(word):
        return bytes.fromhex(word[2:])
    try:
        return str(json.loads(word)) if word.startswith('"') else word
    except ValueError:
        return word
