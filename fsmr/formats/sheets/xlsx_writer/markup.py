"""Finds and replaces elements and attributes in XML, and keeps the rest of its text, as no parser would."""

import html
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

ATTRIBUTES = r"""(?>\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*+\s*+"""
# What XML cannot hold is written as _x001F_, so text that looks like that is escaped too.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


class Element(NamedTuple):
    tag: str  # with its prefix
    attributes: str = ""
    content: str = ""

    def __str__(self) -> str:
        start = f"<{self.tag}{self.attributes}"
        return f"{start}>{self.content}</{self.tag}>" if self.content else f"{start}/>"

    @property
    def text(self) -> str:
        return _unescaped(self.content)

    def get(self, name: str, default: str = "") -> str:
        found = self.attributes and _attribute(name).match(self.attributes)
        return _unescaped(found[2][1:-1]) if found else default

    def set(self, name: str, value: object) -> "Element":
        """None takes the attribute out."""
        found = _attribute(name).match(self.attributes)
        start, end = found.span(1) if found else (len(self.attributes),) * 2
        spelt = "" if value is None else f' {name}="{html.escape(str(value))}"'
        return Element(self.tag, self.attributes[:start] + spelt + self.attributes[end:], self.content)

    def holding(self, content: str) -> "Element":
        return Element(self.tag, self.attributes, content)

    def with_text(self, text: str) -> "Element":
        return self.holding(html.escape(text, quote=False))


def elements(xml: str, names: str) -> Iterator[Element]:
    """`names` is a pattern, such as `from|to`. No such element may lie within another."""
    return (Element(*found.groups("")) for found in element_pattern(names).finditer(xml))


def first(xml: str, names: str) -> Element | None:
    found = element_pattern(names).search(xml)
    return Element(*found.groups("")) if found else None


def replaced(xml: str, names: str, change: Callable[[Element], object]) -> str:
    """`change` gives an element, some XML, or None to take it out."""

    def spelt(found: re.Match[str]) -> str:
        new = change(old := Element(*found.groups("")))
        return found[0] if new == old else str(new or "")

    return element_pattern(names).sub(spelt, xml)


def recounted(xml: str, lists: str, items: str) -> str:
    """A list may say how many items it has, and must have one."""

    def counted(element: Element) -> Element | None:
        count = sum(1 for _ in elements(element.content, items))
        return (element.set("count", count) if element.get("count") else element) if count else None

    return replaced(xml, lists, counted)


def encoded(text: str) -> str:
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def decoded(text: str) -> str:
    return re.sub("_x([0-9A-Fa-f]{4})_", lambda found: chr(int(found[1], 16)), text)


@cache
def element_pattern(names: str) -> re.Pattern[str]:
    return re.compile(rf"<((?:\w+:)?(?:{names}))({ATTRIBUTES})(?:/>|>(.*?)</\1\s*>)", re.DOTALL)


@cache
def _attribute(name: str) -> re.Pattern[str]:
    value = r"""(?:"[^"]*"|'[^']*')"""
    return re.compile(rf"(?:\s+[\w:.-]+\s*=\s*{value})*?(\s+{name}\s*=\s*({value}))")


def _unescaped(text: str) -> str:
    return html.unescape(text) if "&" in text else text
