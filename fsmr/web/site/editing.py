"""What the scripts of `--edit` ask: each question and each edit, from its JSON to the workspace and back."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import dropwhile
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.keys import Key, decode_key
from fsmr.core.wording import counted
from fsmr.types.model import AssetIn
from fsmr.types.syntax import BadType, parse_type
from fsmr.web.site.addresses import row_address, steps_text
from fsmr.web.site.cache import Visit
from fsmr.web.site.editor import Editor
from fsmr.web.site.fragments import image_address
from fsmr.web.site.grid import Choice, chosen, columns_of, place_of, row_id
from fsmr.workspace.choices import choices, first
from fsmr.workspace.columns import BadQuery
from fsmr.workspace.draft.draft import Draft
from fsmr.workspace.draft.inputs import Inputs, pasted_cells
from fsmr.workspace.model import Path
from fsmr.workspace.proposal import Request

MOST_CELLS = 200_000  # of a range
_CHOICES_SHOWN = 60

Answer = dict[str, Any]


class Given:
    """A request's JSON. Its methods raise Failure."""

    def __init__(self, body: bytes) -> None:
        self._fields = {}
        with suppress(ValueError, TypeError, RecursionError):
            self._fields = dict(json.loads(body))

    def __call__(self, name: str, kind: Any = str, default: Any = None) -> Any:
        value = self._fields.get(name, default)
        if not isinstance(value, kind) or not _is_plain(value):
            raise _refused(f"the request has no {name}")
        return value

    @property
    def path(self) -> Path:
        with suppress(ValueError, TypeError):
            steps = tuple(json.loads(self("path")))
            if all(isinstance(each, str | int) for each in steps):
                return steps
        raise _refused("the request has no path")


class _Table(NamedTuple):
    """The table that a request is about, as the page shows it."""

    visit: Visit
    name: str
    inputs: Inputs
    given: Given

    @classmethod
    def of(cls, visit: Visit, given: Given) -> "_Table":
        return cls(visit, given("table"), Inputs(visit.analysis, given("table")), given)

    @property
    def key(self) -> Key:
        if self.visit.config.jobs[self.name].languages:  # a text that is missing has no row yet
            with suppress(ValueError):
                return decode_key(bytes.fromhex(self.given("row")[1:]))
        if (place := place_of(self.visit, self.name, self.given("row"))) is None:
            raise _refused("that row has been removed meanwhile")
        return decode_key(self.visit.keys(self.name)[place])

    @property
    def like(self) -> Key | None:
        """The row that a new one is to copy."""
        return self.key if self.given("row", default="") else None

    @property
    def size(self) -> tuple[int, int]:
        """Of the selected range."""
        return self.given("height", int), self.given("width", int)

    @property
    def places(self) -> Sequence[int]:
        choice = Choice(*(self.given(each, default="") for each in Choice._fields))
        return chosen(self.visit, self.name, choice)

    def keys(self, count: int | None) -> list[Key]:
        """Of the rows that the filter passes: all, or so many from the range's top on.

        The range is given by one of its rows, since an edit before this one may have moved them.
        """
        keys, places = self.visit.keys(self.name), self.places
        if count is not None:
            place = place_of(self.visit, self.name, self.given("row"))
            try:
                start = places.index(place) - self.given("above", int)
            except ValueError:
                raise _refused("the selected row is no longer among those that are shown") from None
            if len(places := places[max(start, 0) : start + count]) < count or count < 1:
                raise _refused(
                    f"that takes {counted(count, 'row')}, and the table ends after {len(places):,}"
                )
        return [decode_key(keys[place]) for place in places]

    def range(self, height: int, width: int) -> tuple[list[Key], list[Path | None]]:
        if height * width > MOST_CELLS:
            raise _refused(f"a range may have {MOST_CELLS:,} cells", "Set a whole column by an expression.")
        shown, label = columns_of(self.visit, self.name).shown, self.given("column")
        columns = list(dropwhile(lambda each: each.label != label, shown))[:width]
        if len(columns) < width or width < 1:
            raise _refused(f"that takes {counted(width, 'column')}, and the table ends after {len(columns)}")
        return self.keys(height), [each.path for each in columns]


def ask(editor: Editor, question: str, given: Given) -> Answer:
    """Changes nothing. Raises Failure or StoreError."""
    with editor.visit() as visit:
        return QUESTIONS[question](_Table.of(visit, given))


def do(editor: Editor, action: str, given: Given) -> Answer:
    """Raises Failure or StoreError."""
    with editor.changing() as draft:
        if action in _EDITS:
            with editor.visit() as visit:
                request = _EDITS[action](_Table.of(visit, given))
            before = _new_keys(draft, given("table"))
            warnings = draft.apply(request)
            made = sorted(_new_keys(draft, given("table")) - before)
            where = _where(editor, given, made[0]) if made else {}
            return where | {"warnings": list(map(as_shown, warnings))}
        if action in ("undo", "redo"):
            verb, what = (draft.undo() if action == "undo" else draft.redo()).describe()
            return {"said": f"{'Undone' if action == 'undo' else 'Redone'}: {verb} {what}"}
        draft.expect(given("revision"))
        if action == "save":
            return {"said": f"Saved {counted(draft.save(), 'file')}"}
        if action == "discard":
            draft.discard()
        elif (number := given("step", int)) not in range(len(draft.steps)):
            raise _refused("the draft has no such edit")
        else:
            (draft.drop if action == "drop" else draft.insist)(number)
        return {}


def as_shown(problem: Diagnostic) -> Answer:
    place = f" {problem.cell}" if problem.cell else f":{problem.line}" if problem.line else ""
    return {"message": problem.message, "hint": problem.hint, "place": problem.path and problem.path + place}


def _input(table: _Table) -> Answer:
    found = table.inputs.input(table.key, table.given.path)
    return found._asdict() | {
        "path": steps_text(found.path),
        "refusal": found.refusal and as_shown(found.refusal),
    }


def _new_row(table: _Table) -> Answer:
    shape, declared = table.inputs.new_row(table.like)
    return {"keys": table.inputs.key_names, "shape": shape, "declared": declared}


def _choices(table: _Table) -> Answer:
    try:
        type = parse_type(table.given("type"))
        found, _ = first(choices(table.visit.config, table.visit, type, table.given("typed")), _CHOICES_SHOWN)
    except (BadType, KeyError):
        raise _refused("there is no such type") from None
    root = type.root if isinstance(type, AssetIn) else None
    return {
        "choices": [
            {"text": x.label, "note": x.detail, "image": root and image_address(table.visit, root, x.label)}
            for x in found
        ]
    }


def _copied(table: _Table) -> Answer:
    return {"text": table.inputs.copied(*table.range(*table.size))}


def _paste(table: _Table) -> Request:
    """As in a spreadsheet, the cells repeat in a range that they fill evenly, and otherwise stand once."""
    texts = pasted_cells(table.given("text"))
    sizes = zip(table.size, (len(texts), len(texts[0])), strict=True)
    return table.inputs.paste(*table.range(*(size if room % size else room for room, size in sizes)), texts)


def _fill(table: _Table) -> Request:
    keys, paths = table.range(*table.size)
    return table.inputs.fill(keys[0], keys[1:], paths)


def _remove(table: _Table) -> Request:
    height = table.given("height", int, 1)
    return table.inputs.remove(table.keys(height) if height > 1 else [table.key])


def _add(table: _Table) -> Request:
    return table.inputs.add(
        list(map(str, table.given("key", list))), table.given("content", str | list | dict), table.like
    )


def _where(editor: Editor, given: Given, key: bytes) -> Answer:
    """A new row's address, and its place in the grid if it passes the filter."""
    with editor.visit() as visit:
        table = _Table.of(visit, given)
        answer: Answer = {"row": row_address(table.name, decode_key(key))}
        with suppress(ValueError, BadQuery):
            answer["place"] = table.places.index(place_of(visit, table.name, row_id(key)))
        return answer


def _new_keys(draft: Draft, table: str) -> set[bytes]:
    rows = draft.proposal.rows.get(table, ()) if draft.proposal else ()
    return {each.key for each in rows if each.old is None}


def _refused(why: str, hint: str | None = None) -> Failure:
    return Failure(Diagnostic(why, hint=hint))


def _is_plain(value: Any) -> bool:
    """Whole numbers, and texts in lists and mappings."""
    if isinstance(value, list | dict):
        inside: Sequence[Any] = [*value, *value.values()] if isinstance(value, dict) else value
        return all(not isinstance(each, int) and _is_plain(each) for each in inside)
    return isinstance(value, int) or (
        isinstance(value, str) and value == value.encode(errors="replace").decode()
    )


QUESTIONS: dict[str, Callable[[_Table], Answer]] = {
    "input": _input,
    "new-row": _new_row,
    "choices": _choices,
    "copy": _copied,
}
_EDITS: dict[str, Callable[[_Table], Request]] = {
    "set": lambda at: at.inputs.set(
        at.key, at.given.path, at.given("content", str | list | dict), at.given("was")
    ),
    "compute": lambda at: at.inputs.compute(at.keys(None), at.given.path, at.given("expression")),
    "rename": lambda at: at.inputs.rename(at.key, at.given("key")),
    "paste": _paste,
    "fill": _fill,
    "add": _add,
    "remove": _remove,
}
ACTIONS = {*_EDITS, "undo", "redo", "save", "discard", "drop", "insist"}
