"""Expressions, for checks, computed fields and edits: Python's syntax, typed once and compiled."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from types import CodeType
from typing import Any

from fsmr.config.model import Within
from fsmr.config.section import Section
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import part_at
from fsmr.types.errors import invalid, unfit
from fsmr.types.expressions.compiler import BadExpression, Compiler, Loop, Use, WrittenKey
from fsmr.types.expressions.kinds import BOOL, NUMBERS, OWN_ROW, WHOLE_ROW, Kind, Sort, kind_of
from fsmr.types.expressions.operations import Follow, Reported, Site, items, rounded, shown
from fsmr.types.model import Field, Named, Path, Type, TypeSystem
from fsmr.types.syntax import spell

__all__ = [
    "WHOLE_ROW",
    "BadExpression",
    "Expression",
    "Follow",
    "Reported",
    "Use",
    "WrittenKey",
    "read_expression",
    "rounded",
]

MAX_LENGTH = 4000

_FUNCTION = """
def evaluate(row, follow):
    {start}
    try:
        return {source}
    except OverflowError:
        raise whole.failure("meets a number that is too large") from None
"""
_FAILURES = Failure, Reported, OverflowError
_MESSAGE = "rf'''", " '''"  # around a message. The space lets it end in a quote, and is cut off again


class Expression:
    """Raises BadExpression. With a `field`, its result must fit that field.

    A condition must be true or false. A message is text with {expressions} in it, as in an f-string.
    With `group_by`, what it takes for a row has those fields, and "rows".
    """

    kind: Kind  # of its result
    uses: list[Use]  # in the order of the text
    keys: list[WrittenKey]
    fields: frozenset[str]  # of its own row
    reads: frozenset[tuple[str, str]]  # (table, field) in other rows
    hops: int  # it follows at most so many references, one after another
    # Takes the row, which it reads only by `row[name]`. Raises Reported, or a Failure with a `field`.
    evaluate: Callable[[Any, Follow], Any]

    def __init__(
        self,
        system: TypeSystem,
        text: str,
        row: Type,
        field: Field | None = None,
        group_by: Sequence[str] | None = None,
        is_condition: bool = False,
        is_message: bool = False,
    ) -> None:
        self.text, self._system, self._field = text, system, field
        self._root, offset = _parse(text, *(_MESSAGE if is_message else ("", "")))
        self._shown_parts: dict[ast.expr, list[tuple[str, int, int]]] = {}  # their code, and their spans
        self._work = "Work()" if group_by is None else "Work(len(row['rows']))"
        self._compiler = compiler = Compiler(system, row, group_by, text, offset, is_message)
        try:
            if is_condition and isinstance(self._root, ast.BoolOp):
                source, self.kind = f"bool{compiler.condition(self._root)}", BOOL
            else:
                source, self.kind, *_ = compiler.compile(self._root)
            self.evaluate = self._function(f"{source}[:-1]" if is_message else source)
        except (SyntaxError, RecursionError, MemoryError):  # Python's own limits
            raise BadExpression("the expression is nested too deeply", 0, len(text)) from None
        if is_condition and self.kind.sort is not Sort.BOOL:
            compiler.refuse(
                self._root, f"{self} is {self.kind}, not true or false", "Compare it with something."
            )
        if field:
            self._target = kind_of(system, field.type)
            self._complete: Any = None
            if not self._fits(self.kind, self._target):
                compiler.refuse(self._root, f"{self} is {self.kind}, and {field.name} is {spell(field.type)}")
        self.hops = source.count("followed(")
        self.uses = sorted(compiler.uses, key=lambda use: (use.start, use))
        self.keys = list(compiler.keys)
        self.fields = frozenset(name for table, name in compiler.reads if table == OWN_ROW)
        self.reads = frozenset(each for each in compiler.reads if each[0] != OWN_ROW)

    def __str__(self) -> str:
        return " ".join(self.text.split())

    def _function(self, source: str) -> Callable[[Any, Follow], Any]:
        namespace = self._compiler.namespace
        namespace["whole"] = Site(str(self), ())
        start = f"work = {self._work}" if "work." in source else ""
        exec(_FUNCTION.format(start=start, source=source), namespace)
        function: Callable[[Any, Follow], Any] = namespace.pop("evaluate")
        return function

    def _fits(self, kind: Kind, target: Kind) -> bool:
        """Whether some values would. None, a fraction and an overflow are errors only at their rows."""
        if kind.sort is Sort.STRUCT:
            names = self._system.fields_of(Named(kind.name))
            self._compiler.reads.update((table, name) for table in kind.tables for name in names)
        if target.sort is Sort.ANY:
            return not kind.holds(Sort.STRUCT)
        if kind.sort is Sort.NOTHING:
            return target.is_optional or not kind.is_optional
        if target.sort is Sort.LIST and kind.sort in (Sort.LIST, Sort.SET, Sort.TUPLE):
            return all(self._fits(each, target.parts[0]) for each in kind.parts)
        if target.parts and kind.sort is target.sort:
            return len(kind.parts) == len(target.parts) and all(map(self._fits, kind.parts, target.parts))
        if kind.sort in NUMBERS and target.sort in NUMBERS:
            return (kind.sort is Sort.BOOL) == (target.sort is Sort.BOOL)
        if kind.tables and target.tables and set(kind.tables).isdisjoint(target.tables):
            return False
        return self._compiler.common(target, kind) is not None

    def compute(self, row: Any, follow: Follow, problems: list[Diagnostic]) -> Any:
        """The result as the field holds it, within its limits, or else a marker. Raises Reported."""
        assert self._field
        if self._complete is None:
            from fsmr.types.completing import Completers

            self._complete = Completers(self._system).of_field(self._field)
        name = self._field.name
        try:
            value = _storable(self.evaluate(row, follow), self._target)
        except Failure as failure:
            problems.append(
                failure.first._replace(message=f"{name} cannot be computed: {failure.first.message}")
            )
            return invalid()
        if value is None and not self._target.is_optional:
            hint = f"Give it a value for that case, or make its type {spell(self._field.type)}?."
            problems.append(Diagnostic(f"{name} cannot be None, which {self} is", hint=hint, field=(name,)))
            return invalid()
        if type(value) is float and self._target.sort is Sort.INT and not value.is_integer():
            hint = "Use round(), floor() or ceil(), or make its type float."
            problems.append(unfit((name,), value, "is not a whole number", hint))
            return invalid()
        return self._complete(value, problems)

    def with_values(self, row: Any, follow: Follow) -> tuple[str, Path]:
        """Its text with values in place of names, as in `12 <= 9`, and where the row holds the first.

        Of an `all(...)` that is false, this is about the first item that makes it so.
        """
        compiler = self._compiler
        names = {**compiler.namespace, "row": row, "follow": follow}
        names["work"] = eval(_compiled(self._work), names)
        root, steps = self._first_false(names) or (self._root, {})
        text, (done, end) = "", (0, len(self.text)) if root is self._root else compiler.span(root)
        if root not in self._shown_parts:
            nodes = _values_in(root, is_whole=True)
            self._shown_parts[root] = [(compiler.codes[each].source, *compiler.span(each)) for each in nodes]
        for source, start, stop in self._shown_parts[root]:
            with suppress(*_FAILURES):  # it was guarded, and stays as it is written
                value = shown(eval(_compiled(source), names), limit=40)
                text, done = text + self.text[done:start] + value, stop
        text = re.sub(r"\s*\n\s*", " ", text + self.text[done:end]).strip()
        return text, _without_loops(compiler.first_path(root), row, steps)

    def _first_false(self, names: dict[str, Any]) -> tuple[ast.expr, dict[Loop, Any]] | None:
        """The test in an `all(...)`, and the step to the first item that fails it, which joins `names`."""
        codes = self._compiler.codes
        match self._root:
            case ast.Call(ast.Name("all"), [ast.GeneratorExp(test, [loop]) | ast.ListComp(test, [loop])]):
                variable, source, wanted = self._compiler.loops[loop]
                failing = f"{wanted} and not {codes[test].source}"
                found = f"next((at, {variable}) for at, {variable} in enumerate({source}) if {failing})"
                with suppress(*_FAILURES, StopIteration):
                    index, names[variable] = eval(_compiled(found), names)
                    is_map = codes[loop.iter].kind.sort is Sort.MAP
                    return test, {Loop(variable): names[variable] if is_map else index}
        return None


def read_expression(
    system: TypeSystem, section: Section, at: Path, text: str, row: Type, **options: Any
) -> Expression | None:
    """One in the config or a file of types, where a mistake is reported at its column."""
    try:
        return Expression(system, text, row, **options)
    except BadExpression as error:
        section.wrong((*at, Within(text, error.start, error.end)), error.message, error.hint)
        return None


def _parse(text: str, before: str, after: str) -> tuple[ast.expr, Callable[[int], int]]:
    """It is parsed as one line, in which Python counts columns in bytes."""
    if len(text) > MAX_LENGTH:
        raise BadExpression(f"the expression is longer than {MAX_LENGTH:,} characters", 0, len(text))
    line = before + re.sub(r"[\n\r\f]", " ", text) + after
    shift = len(line) - len(line := line.lstrip()) - len(before)
    try:
        with warnings.catch_warnings(action="ignore"):
            root, encoded = ast.parse(line, mode="eval").body, line.encode()
    except SyntaxError as error:
        raise _unreadable(error, text, shift, "message" if before else "expression") from None
    except (ValueError, RecursionError, MemoryError):
        raise BadExpression(
            "cannot read the expression: it is nested too deeply, or is not text", 0, len(text)
        ) from None

    def offset(column: int) -> int:
        return max(0, min(len(encoded[:column].decode(errors="ignore")) + shift, len(text)))

    if "#" in text[(end := offset(root.end_col_offset or 0)) :]:
        raise BadExpression("an expression cannot have a comment", text.index("#", end), len(text))
    return root, offset


def _unreadable(error: SyntaxError, text: str, shift: int, what: str) -> BadExpression:
    if error.msg.startswith("f-string"):  # inside one, Python 3.11 counts from elsewhere
        start, end = 0, len(text)
    else:
        start = max(0, min(error.offset - 1 + shift if error.offset else len(text), len(text) - 1))
        end = min(start + 1, len(text))
    hint = None
    if text.lstrip().startswith("="):
        hint = "It needs no = in front."
    elif re.match(r"=(?!=)", text[start:]):
        hint = "Compare with ==."
    elif re.search(r"&&|\|\||!(?!=)", text):
        hint = "Write `and`, `or` and `not`."
    elif re.match(r"(class|from|global|import|lambda|pass|return|with|yield|def|del)\b", text[start:]):
        hint = 'A field that is named as a word of Python is written as in row["class"].'
    return BadExpression(f"cannot read the {what}: {error.msg.removeprefix('f-string: ')}", start, end, hint)


def _without_loops(path: Path, row: Any, steps: dict[Loop, Any]) -> Path:
    """A loop is at its step, or else at a list's first item. With neither, the path ends there."""
    found: Path = ()
    for step in path:
        if isinstance(step, Loop):
            holder = part_at(row, found)
            if step not in steps and not (isinstance(holder, list) and holder):
                break
            step = steps.get(step, 0)
        found += (step,)
    return found


@lru_cache(256)  # thousands of rows may break one rule
def _compiled(source: str) -> CodeType:
    return compile(source, "<string>", "eval")


def _values_in(node: ast.AST, is_whole: bool = False) -> Iterator[ast.expr]:
    """The outermost parts that have a value to show, in the order of the text."""
    inner = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.Call):
        is_opened = is_whole and not isinstance(node.args[0], ast.GeneratorExp)
        inner = [*node.args, *node.keywords] if is_opened else []
    elif isinstance(node, ast.IfExp):
        inner = [node.body, node.test, node.orelse]
    elif isinstance(node, ast.Dict):
        inner = [each for entry in zip(node.keys, node.values, strict=True) for each in entry if each]
    elif isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.JoinedStr) or hasattr(node, "elt"):
        inner = []
    elif not inner:
        return
    if not inner and isinstance(node, ast.expr):
        yield node
    for each in inner:
        yield from _values_in(each)


def _storable(value: Any, target: Kind) -> Any:
    """A float that is whole at 15 digits fits an int field."""
    if type(value) is int or type(value) is str:
        return value
    inner = target.parts[-1] if target.parts else target
    if isinstance(value, list | tuple | frozenset):
        return [_storable(each, inner) for each in items(value)]
    if isinstance(value, dict):
        return {key: _storable(each, inner) for key, each in value.items()}
    if type(value) is bool and target.sort in (Sort.INT, Sort.FLOAT):
        return int(value)
    return (
        rounded(value) if target.sort is Sort.INT and type(value) is float and abs(value) < 1e300 else value
    )
