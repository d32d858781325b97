"""Edits a config and its files of types as one document, in which a type is at ("types", NAME)."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from fsmr import formats
from fsmr.config.files import load
from fsmr.config.model import Config, ConfigText, Within
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import part_at
from fsmr.formats import Change, Edited
from fsmr.formats.changes import MISSING, changed
from fsmr.formats.content import FileText, RawFile
from fsmr.sources import disk
from fsmr.types.expressions import Use
from fsmr.types.model import ABSENT, Field, Path, Type, TypeSystem
from fsmr.types.notation import FieldNotation, notation_of
from fsmr.types.reading import Readers
from fsmr.types.rules import expressions_in
from fsmr.types.scalars import Reading
from fsmr.workspace.rename.drafts import Draft, Drafts

FindChanges = Callable[[Type, Any], Iterable[Change]]


class ConfigEdits:
    def __init__(self, config: Config, system: TypeSystem | None) -> None:
        self.config, self._system = config, system
        self._own = ConfigText(config.text.file, config.text.content)
        self._data = {**(load(config.text.content) or {}), "types": dict(config.types.declarations)}
        self._homes: dict[Any, ConfigText] = {}
        for text in (ConfigText(path, disk.read(path)) for path in config.types.files):
            self._homes |= dict.fromkeys(load(text.content) or (), text)
        self._changes: list[Change] = []
        self._words: dict[Path, str] = {}  # by places that end in a Within
        self._defaults: dict[Path, Callable[[Any], Any]] = {}  # how to read those that change
        self._notations: dict[Path, FieldNotation] = {}  # and how to write them

    def change(self, at: Path, changes: Iterable[Change]) -> None:
        """Their paths start at `at`."""
        self._changes += [each._replace(path=(*at, *each.path)) for each in changes]

    def each_at(self, *at: Any) -> Iterator[tuple[Path, Any]]:
        """The places and values of an option that is one value or a list of them."""
        found = part_at(self._data, at)
        if isinstance(found, list):
            yield from (((*at, index), each) for index, each in enumerate(found))
        elif found is not None:
            yield at, found

    def change_defaults(self, system: TypeSystem, find: FindChanges) -> None:
        """`find` is given each default as it is read by `system`, and not completed."""
        readers = Readers(system)
        for field in self._system.all_fields if self._system else ():
            if field.default is not ABSENT:
                at, read = field.place("default"), partial(_read_default, readers, field)
                if changes := list(find(field.type, read(part_at(self._data, at)))):
                    self._defaults[at], self._notations[at] = read, FieldNotation(system, field)
                    self.change(at, changes)

    def change_expressions(self, is_renamed: Callable[[Use], bool], new: str) -> None:
        for at, expression in expressions_in(self.config, self._system) if self._system else ():
            for use in filter(is_renamed, expression.uses):
                self._words[(*at, Within(expression.text, use.start, use.end))] = new

    def add_to(self, drafts: Drafts) -> None:
        words: dict[ConfigText, dict[Path, str]] = defaultdict(dict)
        changes: dict[ConfigText, list[Change]] = defaultdict(list)
        for at, word in self._words.items():
            words[self._home(at)][self._inner(at)] = word
        for change in self._changes:
            changes[self._home(change.path)].append(change._replace(path=self._inner(change.path)))
        for text in dict.fromkeys([*words, *changes]):
            with drafts.going_on():
                if text.file is None:
                    raise Failure(Diagnostic("the config has the name too, and is no file"))
                about = Diagnostic("", path=self.config.root.relative(text.file), file=text.file)
                draft = drafts.of_file(about, text.content)
                _change_words(draft, text, words[text])
                document = formats.document("yaml", draft.content, {})
                typed = {
                    self._inner(at): each for at, each in self._notations.items() if self._home(at) == text
                }
                draft.change(
                    document.read_by(partial(self._load, text), notation=notation_of(typed)), changes[text]
                )

    def _load(self, text: ConfigText, file: RawFile) -> Any:
        """With defaults as values, since one may be a text such as "iron:3"."""
        data = load(file.content)
        places = {self._inner(at): read for at, read in self._defaults.items() if self._home(at) == text}
        for at, read in places.items():
            renames = (each for each in self._changes if each.action == "rename")
            if part_at(data, at, MISSING) is MISSING:  # its own field is being renamed
                at = next((*at[:-2], c.value, at[-1]) for c in renames if self._inner(c.path) == at[:-1])
            data = changed(data, [Change("set", at, read(part_at(data, at)))])
        return data

    def _home(self, at: Path) -> ConfigText:
        return self._homes.get(at[1], self._own) if at[0] == "types" else self._own

    def _inner(self, at: Path) -> Path:
        return at if self._home(at) is self._own else at[1:]


def _change_words(draft: Draft, text: ConfigText, words: dict[Path, str]) -> None:
    """In place, so that an expression keeps its lines. The config is checked when the rename is tried."""
    file, edits = RawFile("yaml", text.content, {}, 1), {}
    written = FileText(file)
    for at, word in words.items():
        span, (expression, start, end) = text.span(at), at[-1]
        if span is None or written.of(span) != expression[start:end]:
            why = "fsmr does not know this spelling; write it plainly"
            raise Failure(text.shown(draft.about._replace(message=why), span))
        edits[written.offsets(span)] = written.edit(*written.offsets(span), word)
    ordered = [edit for _, edit in sorted(edits.items())]
    draft.take(file, Edited(ordered, written.edited(ordered)))


def _read_default(readers: Readers, field: Field, written: Any) -> Any:
    return readers.of_field(field)(written, (), Reading())
