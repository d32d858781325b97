"""Typed access to one mapping of a config. Mistakes are collected, so that one run reports them all."""

import os
import re
from collections.abc import Collection, Iterator
from typing import Any

from fsmr.config.globs import BadGlob, split_glob
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.suggest import did_you_mean
from fsmr.core.wording import show

_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def parse_size(size: object) -> int | None:
    """Bytes, from a number or from text such as "256MiB"."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmg]i?)?b?", str(size).lower())
    return (int(float(match[1]) * _UNITS[match[2] or ""]) or None) if match else None


def choice_hint(word: object, choices: Collection[str]) -> str | None:
    listed = f"Choose from: {', '.join(choices)}." if 0 < len(choices) <= 20 else None
    return did_you_mean(str(word), choices) or listed


class Section:
    def __init__(self, data: Any, at: tuple[Any, ...], folder: str, mistakes: list[Diagnostic]) -> None:
        self.at, self.folder, self.mistakes = at, folder, mistakes
        self.data: dict[Any, Any] = data if isinstance(data, dict) else {}
        if data is not None and not isinstance(data, dict):
            self.wrong((), f"{at[-1] if at else 'the config'} must be a mapping, not {show(data)}")

    def wrong(self, at: tuple[Any, ...], message: str, hint: str | None = None) -> None:
        self.mistakes.append(Diagnostic(message, hint=hint, field=(*self.at, *at)))

    def has(self, key: str) -> bool:
        return self.data.get(key) is not None

    def allow(self, keys: Collection[str]) -> bool:
        unknown = [key for key in self.data if key not in keys]
        for key in unknown:
            self.wrong((key,), f"unknown key {show(key)}", choice_hint(key, keys))
        return not unknown

    def mend_cut_type(self) -> None:
        """Reports and rejoins `{a: map<str, int>}`, which YAML reads as two entries."""
        mended: dict[Any, Any] = {}
        for key, value in self.data.items():
            last = next(reversed(mended), None)
            start = mended.get(last)
            if value is None and isinstance(start, str) and start.count("<") > start.count(">"):
                mended[last] = f"{start}, {key}"
                if mended[last].count("<") <= mended[last].count(">"):
                    hint = f'Inside {{...}}, a type with a comma needs quotes: "{mended[last]}".'
                    self.wrong((last,), f"the type {mended[last]} is cut in two at its comma", hint)
            else:
                mended[key] = value
        self.data = mended

    def section(self, key: str) -> "Section":
        return Section(self.data.get(key), (*self.at, key), self.folder, self.mistakes)

    def names(self) -> Iterator[str]:
        for key in self.data:
            if isinstance(key, str) and key:
                yield key
            else:
                self.wrong((key,), f"the name {show(key)} must be text", "Put it in quotes.")

    def text(self, key: str) -> str | None:
        value = self.data.get(key)
        if value is None or (isinstance(value, str) and value and "\0" not in value):
            return value
        self.wrong((key,), f"{key} must be text, not {show(value)}")
        return None

    def texts(self, key: str) -> list[str]:
        """A list of strings, for which a single string may stand."""
        value = self.data.get(key)
        items = [] if value is None else value if isinstance(value, list | tuple) else [value]
        good = []
        for index, item in enumerate(items):
            if isinstance(item, str) and item and "\0" not in item:
                good.append(item)
            else:
                self.wrong((key, index), f"{key} takes text or a list of it, not {show(item)}")
        return good

    def distinct(self, key: str) -> list[str]:
        """As `texts`, with none listed twice."""
        items = self.texts(key)
        for index, item in enumerate(items):
            if item in items[:index]:
                self.wrong((key, index), f"{show(item)} is listed twice")
        return list(dict.fromkeys(items))

    def switch(self, key: str) -> bool:
        value = self.data.get(key)
        if not isinstance(value, bool | None):
            self.wrong((key,), f"{key} must be true or false, not {show(value)}")
        return value is True

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        value = self.text(key)
        if value is not None and value not in choices:
            self.wrong((key,), f"{show(value)} is not a known {key}", choice_hint(value, choices))
        return value

    def globs(self, key: str) -> list[str]:
        return [glob for index, glob in enumerate(self.texts(key)) if self.is_glob((key, index), glob)]

    def is_glob(self, at: tuple[Any, ...], glob: str) -> bool:
        try:
            split_glob(glob)
        except BadGlob as error:
            self.wrong(at, f"the pattern {show(glob)} {error.args[0]}", error.args[1])
            return False
        return True

    def absolute(self, path: str) -> str:
        return os.path.abspath(os.path.join(self.folder, path))

    def path(self, key: str) -> str | None:
        path = self.text(key)
        return path and self.absolute(path)

    def existing(self, key: str, but: Collection[str] = ()) -> list[str]:
        """Paths that must be there."""
        paths = self.texts(key)
        for index, path in enumerate(paths):
            if path not in but and not os.path.exists(self.absolute(path)):
                self.wrong((key, index), f"{show(path)} does not exist", "Paths are relative to the config.")
        return [self.absolute(path) for path in paths if path not in but]

    def variables(self, key: str) -> list[str]:
        """Those of a list's items that are written as $NAME."""
        value = self.data.get(key)
        items = value if isinstance(value, list) else [value]
        return [item for item in items if isinstance(item, str) and re.fullmatch(r"\$\w+", item)]

    def size(self, key: str) -> int | None:
        size = parse_size(self.data.get(key))
        if size is None and self.has(key):
            self.wrong((key,), f"{key} must be a size such as 8MiB, not {show(self.data[key])}")
        return size


def read_function(section: Section, key: str, builtins: Collection[str] = ()) -> str | None:
    """A built-in's name, or "module:function"."""
    name = section.text(key)
    if name is None or name in builtins or re.fullmatch(r"\w[\w.-]*(?<!\.py):\w[\w.]*", name):
        return name
    hint = choice_hint(name, builtins) if name.isidentifier() else None
    form = 'A plugin is named "module:function", as in "game:items" for items() in game.py.'
    message = f'{show(name)} is {"neither a built-in here nor" if builtins else "not"} "module:function"'
    section.wrong((key,), message, hint or form)
    return name


def read_tables(section: Section, key: str, tables: Collection[str]) -> list[str]:
    names = section.texts(key)
    for index, name in enumerate(names):
        if name not in tables:
            section.wrong((key, index), f"no job makes the table {show(name)}", choice_hint(name, tables))
        elif name in names[:index]:
            section.wrong((key, index), f"the table {show(name)} is listed twice")
    return names
