"""Compares a translation's placeholders and tags with its source's.

A text is first cut down to its marks. Most translations have just their source's, and need no more.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

_PRINTF = r"(?:\d+\$|\(\w+\))?[-+#0]*\d*(?:\.\d+)?(?:hh|ll|[hlz])?[sdiufeEgGxXc@]"
_CHOICE = r"\{\s*[\w.]+\s*,\s*(?:plural|select|selectordinal)\s*,"
_MARKS = (
    r"%%|'[{}]'",  # these stand for text
    rf"%(?<![\d}}]%){_PRINTF}|%{_PRINTF}(?![^\W\d])",  # but not in "50%ige" or "{n}%ige"
    _CHOICE,
    r"\{[^{}]*\}|\{|\}",
    r"<(?:/?[A-Za-z#][\w:.-]*(?:[=\s][^<>]*|/)?|/)>",
    r"\[/?[A-Za-z_]+(?:[=\s][^\[\]]*)?\]",
)
marks_of = re.compile("|".join(_MARKS)).findall
_marks_and_others = re.compile("|".join([*_MARKS, r"(?<![\w-])other(?=\s*\{)"])).findall
_NAME = re.compile(r"\{\s*([^\s,:!}]*)")
_TAG = re.compile(r"([<\[])(/?)([\w:.#-]*)")
_LONE_TAGS = {"<b>", "<i>", "<u>", "<s>", "<p>", "<br>", "<hr>", "[b]", "[i]", "[u]", "[br]"}


class Differences(NamedTuple):
    broken: list[str]  # each completes "it has ..."
    unknown: list[str]
    left_out: list[str]


def differences(source: str, text: str, also: str = "") -> Differences:
    """The text may have the placeholders of `also` too. What is as broken in the source is taken for text."""
    texts = [_Text(each) for each in (source, text, also)]
    tags = set().union(*(each.sure_tags for each in texts))
    (wanted, excused), (found, broken), (allowed, _) = (each.parts(tags) for each in texts)
    known = wanted | allowed
    return Differences(
        [each for each in broken if each not in excused],
        [shown for name, shown in found.items() if name not in known],
        [shown for name, shown in wanted.items() if name not in found],
    )


class _Text:
    def __init__(self, text: str) -> None:
        self._found: dict[str, str] = {}  # as each is known, and as it is shown
        self._broken: list[str] = []
        self._tags: list[tuple[str, int]] = []  # a name, and 1 to open, -1 to close or 0 for both
        self._last_opened = ""
        # Others may be words in brackets, such as [Enter], which a translator should translate.
        self.sure_tags: set[str] = set()
        self._positions = {"{": count(), "%": count(1)}
        try:
            self._read(iter(_marks_and_others(text)), is_inner=False)
        except RecursionError:
            self._broken = ["hundreds of braces within each other"]

    def parts(self, tags: set[str]) -> tuple[dict[str, str], Sequence[str]]:
        """Its placeholders and tags, and what is broken."""
        depths, stray = Counter[str](), list[str]()
        for name, step in self._tags:
            if name in tags:
                stray += [f"a closing {name} that nothing opens"] * (depths[name] + step < 0)
                depths[name] = max(depths[name] + step, 0)
        unclosed = [f"a {name} that is not closed" for name, depth in depths.items() if depth]
        return self._found | {name: name for name in depths}, [*self._broken, *stray, *unclosed]

    def _read(self, marks: Iterator[str], is_inner: bool) -> None:
        """Up to the brace that closes the one just read, or else to the end."""
        for mark in marks:
            if mark == "}":
                if is_inner:
                    return
                self._broken.append("a } that nothing opens")
            elif mark == "{":
                self._read(marks, is_inner=True)
            elif mark[0] == "{":
                name = _NAME.findall(mark)[0]
                self._found[f"{{{name or next(self._positions['{'])}}}"] = f"{{{name}}}"
                if mark[-1] == ",":
                    self._read_choices(name, marks)
            elif mark[0] == "%" and mark != "%%":
                place = re.match(r"%(?:(\d+)\$|\((\w+)\))", mark)
                name = place[1] or place[2] if place else next(self._positions["%"])
                self._found[f"%{name}{mark[-1].replace('i', 'd')}"] = mark
            elif mark[0] in "<[":
                self._read_tag(mark)
        self._broken += ["a { that is not closed"] * is_inner

    def _read_choices(self, name: str, marks: Iterator[str]) -> None:
        """In ICU's {n, plural, one {...} other {...}}, the inner braces hold text."""
        has_other = False
        for mark in marks:
            if mark == "}":
                self._broken += [f'a choice by {{{name}}} with no "other"'] * (not has_other)
                return
            has_other |= mark == "other"
            if mark == "{":
                self._read(marks, is_inner=True)
            elif mark[0] == "{":
                self._read(iter(marks_of(mark[1:-1])), is_inner=False)
        self._broken.append("a { that is not closed")

    def _read_tag(self, mark: str) -> None:
        bracket, slash, word = _TAG.findall(mark)[0]
        name = f"{bracket}{word}{mark[-1]}".lower()
        if not word:  # </> closes the last one
            name = self._last_opened or name
        is_whole = mark.endswith("/>") or name in ("<br>", "<hr>", "[br]")
        self._tags.append((name, step := -1 if slash else 0 if is_whole else 1))
        self._last_opened = name if step > 0 else self._last_opened
        if slash or is_whole or "=" in mark or (name in _LONE_TAGS and word.islower()):  # [B] is a button
            self.sure_tags.add(name)
        self._read(iter(marks_of(mark[1:-1])), is_inner=False)  # as in <color={colour}>
