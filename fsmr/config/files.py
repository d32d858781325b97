"""Loads the YAML of a config, and finds and loads its files of types."""

import os
from collections.abc import Iterator
from typing import Any

import xxhash

from fsmr import formats
from fsmr.config.model import ConfigText, Declared
from fsmr.config.section import Section
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.paths import Root
from fsmr.core.wording import show
from fsmr.formats.content import RawFile
from fsmr.formats.outline import Outline
from fsmr.formats.yaml.loader import may_have_comment_as_value, outline
from fsmr.formats.yaml.written import COMMENT_HINT, Comment
from fsmr.sources import disk


class TypeFiles:
    """A mistake in a type has the place ("types", NAME, ...), whichever file declares it."""

    def __init__(self, top: Section, config: ConfigText) -> None:
        self.errors: list[Diagnostic] = []  # that keep some declarations from being read
        self._top, self._config = top, config
        self._declarations: dict[str, Any] = {}
        self._homes: dict[Any, ConfigText] = {}
        self._digests: dict[str, str] = {}
        if isinstance(top.data.get("types"), dict):
            self.declared = Declared(top.data["types"])
            return
        patterns = top.texts("types")
        for index, pattern in enumerate(patterns):
            paths = files_matching(top.folder, pattern)
            if len(paths) != 1 or paths[0] != top.absolute(pattern):  # no pattern means the config itself
                paths = [path for path in paths if path != config.file]
            if not paths:
                message, hint = f"no file matches {show(pattern)}", "Paths are relative to the config."
                self.errors.append(config.problem(("types", index), message, hint))
            for path in paths:
                if path not in self._digests:
                    self._read(path)
        self.declared = Declared(self._declarations, self._digests, patterns)

    def locate(self, mistake: Diagnostic) -> Diagnostic:
        at, message, hint = mistake.field, mistake.message, mistake.hint
        if at[:1] == ("types",) and len(at) > 1 and at[1] in self._homes:
            return self._in_file(self._homes[at[1]], at[1:], message, hint)
        return self._config.problem(at, message, hint)

    def _read(self, path: str) -> None:
        text = ConfigText(path)
        try:
            text = ConfigText(path, disk.read(path))
            self._digests[path] = xxhash.xxh3_128_hexdigest(text.content)
            data = load(text.content, ("types",))
        except OSError as error:
            self.errors.append(self._in_file(text, None, f"cannot read the types: {error.strerror}"))
            return
        except formats.LoadError as error:
            found = self._in_file(text, None, error.first.message, error.first.hint)
            self.errors.append(text.shown(found, error.first.span))
            return
        if not isinstance(data, dict | None):
            message = f"a file of types must map names to declarations, not be {show(data)}"
            self.errors.append(self._in_file(text, (), message))
            return
        for name, declaration in (data or {}).items():
            if name in self._homes:
                hint = f"It is also declared in {self._shown(self._homes[name])}."
                self.errors.append(
                    self._in_file(text, (name,), f"the type {show(name)} is declared twice", hint)
                )
            else:
                self._homes[name], self._declarations[name] = text, declaration

    def _in_file(
        self, text: ConfigText, at: tuple[Any, ...] | None, message: str, hint: str | None = None
    ) -> Diagnostic:
        found = (
            Diagnostic(message, file=text.file, hint=hint) if at is None else text.problem(at, message, hint)
        )
        return found._replace(path=self._shown(text), job=None)

    def _shown(self, text: ConfigText) -> str:
        return Root(self._top.folder).relative(text.file or "")


def files_matching(folder: str, pattern: str) -> list[str]:
    if disk.is_file(path := os.path.abspath(os.path.join(folder, pattern))):
        return [path]
    import glob

    import bracex

    try:
        patterns = bracex.expand(pattern)
    except bracex.ExpansionLimitException:
        return []
    found = [path for each in patterns for path in glob.glob(each, root_dir=folder, recursive=True)]
    for path in disk.stand_ins:
        if not os.path.exists(path):  # so `glob` has not seen it
            relative = Root(os.path.realpath(folder)).relative(path)
            steps = (os.path.normpath(each).split(os.sep) for each in patterns)
            found += [relative for each in steps if _matches(relative.split("/"), each)]
    paths = {os.path.abspath(os.path.join(folder, path)) for path in found}
    return sorted(filter(disk.is_file, paths), key=lambda path: path.split(os.sep))


def _matches(names: list[str], steps: list[str]) -> bool:
    """By the rules of `glob`, which are not quite those of a job's patterns."""
    from fnmatch import fnmatch

    if not names or not steps:
        return not names and set(steps) <= {"**"}
    is_seen = not names[0].startswith(".") or steps[0].startswith(".")
    if steps[0] == "**":
        return _matches(names, steps[1:]) or (is_seen and _matches(names[1:], steps))
    return is_seen and fnmatch(names[0], steps[0]) and _matches(names[1:], steps[1:])


def read_assets(top: Section) -> dict[str, str]:
    section = top.section("assets")
    folders = {name: section.path(name) or "" for name in section.names()}
    for name, folder in folders.items():
        if not section.has(name):
            section.wrong((name,), f"{show(name)} needs the path of a folder")
        elif folder and not os.path.isdir(folder):
            message = f"{show(section.data[name])} is not a folder"
            section.wrong((name,), message, "Paths are relative to the config.")
    return folders


At = tuple[Any, ...]


def load(content: bytes, at: At = ()) -> Any:
    """`at` is the file's place in a config. Raises LoadError."""
    data, file = formats.load("yaml", content, {}), RawFile("yaml", content, {}, 1)
    if may_have_comment_as_value(file):
        for place in _lost_values(outline(file, keep_spelling=True), at):
            message = f"YAML takes {show(place.value.text)} for a comment"
            raise formats.LoadError.at(place.span(), message, COMMENT_HINT)
    return data


def _lost_values(place: Outline, at: At) -> Iterator[Outline]:
    """The comments that stand where a value of the data belongs, and where null would pass."""
    if isinstance(inner := place.value, dict | list):
        for step, each in inner.items() if isinstance(inner, dict) else enumerate(inner):
            yield from _lost_values(each, (*at, step))
    elif type(inner) is Comment:
        match at:
            case ("types", _, "fields", _, "default" | "none" | "pattern", *_):
                yield place
            case ("exports", _, "omit_rows", _, _, *_):
                yield place
