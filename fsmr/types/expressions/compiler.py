"""Types an expression's syntax tree, and writes it as Python source that calls `operations`.

The author's text never enters that source: names become subscripts, and literals become variables.
"""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import reduce
from itertools import count, cycle, pairwise, repeat
from math import ceil, floor, isfinite
from typing import Any, Literal, NamedTuple, NoReturn

from fsmr.config.section import choice_hint
from fsmr.core.diagnostics import Failure
from fsmr.core.wording import counted, show
from fsmr.formats.errors import Unfit
from fsmr.types.errors import choices
from fsmr.types.expressions import operations
from fsmr.types.expressions.kinds import (
    ANY,
    BOOL,
    COLLECTIONS,
    FLOAT,
    INT,
    NOTHING,
    NUMBERS,
    OWN_ROW,
    STR,
    WHOLE_ROW,
    Kind,
    Sort,
    kind_of,
    members_of,
)
from fsmr.types.expressions.operations import MAX_BITS, MAX_STEPS, Site, Work
from fsmr.types.model import Enumeration, Named, Path, Scalar, Type, TypeSystem, Union
from fsmr.types.scalars import scalar_check

MAX_DEPTH = 50
MAX_LOOPS = 3  # one inside another
MAX_WIDTH = 100  # in an f-string's format

# Each with the numbers of arguments that it takes, and its keyword.
FUNCTIONS: dict[str, tuple[range, str | None]] = {
    **dict.fromkeys(("len", "sum", "abs", "floor", "ceil", "any", "all"), (range(1, 2), None)),
    **dict.fromkeys(("set", "str", "int", "float"), (range(1, 2), None)),
    **dict.fromkeys(("min", "max"), (range(1, 1000), "default")),
    "round": (range(1, 3), None),
    "sorted": (range(1, 2), "reverse"),
}
_SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.BitAnd: "&", ast.BitOr: "|", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<"},
    **{ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.In: "in", ast.NotIn: "not in", ast.Is: "is"},
    **{ast.IsNot: "is not", ast.USub: "-", ast.UAdd: "+", ast.And: "and", ast.Or: "or"},
}
_FLOAT_FORMS = {
    "+": "add({}, {})",
    "-": "add({}, -{})",
    "//": "quotient({}, {})",
    "%": "remainder({}, {})",
}
_OTHER_WORDS = {"true": "True", "false": "False", "null": "None", "none": "None"}
_WITHOUT_FIELDS = {
    **dict.fromkeys((Sort.MAP, Sort.ANY), "Take an item by its key, in [...]."),
    Sort.LIST: "Read it from each item, as in `c.count for c in recipe`.",
}
_MAP_HINT = "A map gives its keys, as in `stock[key] for key in stock`."
_METHODS = {
    **dict.fromkeys(("keys", "values", "items"), _MAP_HINT),
    **dict.fromkeys(("startswith", "endswith"), 'Compare a part, as in `id[:4] == "axe_"`.'),
}
_LITERALS = {bool: BOOL, int: INT, float: FLOAT, type(None): NOTHING.optional}


class BadExpression(Exception):
    """`start` and `end` count characters of the expression's text.

    For an unknown name, `names` are those that could stand there, and `owner` is the type that has them.
    """

    def __init__(
        self,
        message: str,
        start: int,
        end: int,
        hint: str | None = None,
        names: Sequence[str] = (),
        owner: str = "",
    ) -> None:
        super().__init__(message)
        self.message, self.start, self.end, self.hint = message, start, end, hint
        self.names, self.owner = names, owner


class Use(NamedTuple):
    """A name in an expression. It is `text[start:end]`, without any quotes."""

    what: Literal["field", "member", "key", "table"]
    owner: str  # the field's struct, the member's enum or flags, the key's table, or the table itself
    name: str
    start: int
    end: int


class WrittenKey(NamedTuple):
    """What a reference is held against, at `text[start:end]`. Only the tables can tell if it is a slip."""

    tables: tuple[str, ...]
    key: Any
    start: int
    end: int

    @property
    def problem(self) -> str:
        return f"{show(self.key)} is not a key of table {' or '.join(map(show, self.tables))}"


class Loop(NamedTuple):
    """In a path, the item that a loop's variable is at."""

    variable: str


class Code(NamedTuple):
    source: str
    kind: Kind
    node: ast.expr
    path: Path | None = None  # where the row holds this very value


class Compiler:
    def __init__(
        self,
        system: TypeSystem,
        row: Type,
        group_by: Sequence[str] | None,
        text: str,
        offset: Callable[[int], int],
        is_message: bool,
    ) -> None:
        """`offset` gives the place in the text of a node's column."""
        self._system, self._text, self._offset, self._group_by = system, text, offset, group_by
        self._is_message, kind = is_message, kind_of(system, row)
        self._row = kind._replace(tables=(OWN_ROW,)) if kind.sort is Sort.STRUCT else kind
        self._variables: dict[str, Code] = {}
        self._loops = self._depth = 0
        self._numbers = count()
        self.namespace: dict[str, Any] = {**vars(operations), "floor": floor, "ceil": ceil}
        self.codes: dict[ast.AST, Code] = {}
        self.loops: dict[ast.comprehension, tuple[str, str, str]] = {}  # its variable, items and conditions
        self.uses: set[Use] = set()
        self.keys: list[WrittenKey] = []
        self.reads: set[tuple[str, str]] = set()

    # Places

    def span(self, node: ast.expr) -> tuple[int, int]:
        return self._offset(node.col_offset), self._offset(node.end_col_offset or 0)

    def text_of(self, node: ast.expr) -> str:
        return " ".join(self._text[slice(*self.span(node))].split())

    def refuse(self, node: ast.expr, message: str, hint: str | None = None) -> NoReturn:
        raise BadExpression(message, *self.span(node), hint)

    def _refuse_kind(self, code: Code, wanted: str) -> NoReturn:
        hint = "Convert it with int(), float() or str()." if code.kind.sort is Sort.ANY else None
        self.refuse(code.node, f"{self.text_of(code.node)} is {code.kind}, not {wanted}", hint)

    def first_path(self, node: ast.AST) -> Path:
        """Of the first value in the text that the row holds."""
        if (code := self.codes.get(node)) and code.path is not None:
            return code.path
        inner = (node.body, node.test, node.orelse) if isinstance(node, ast.IfExp) else None
        return next(filter(None, map(self.first_path, inner or ast.iter_child_nodes(node))), ())

    def _site(self, node: ast.expr) -> str:
        path = self.first_path(node)
        known = next((at for at, step in enumerate(path) if isinstance(step, Loop)), len(path))
        return self._constant(Site(self.text_of(node), path[:known]))

    def _constant(self, value: Any) -> str:
        self.namespace[name := f"constant{next(self._numbers)}"] = value
        return name

    def _use(self, what: Any, owner: str, name: str, node: ast.expr) -> None:
        start, end = self._name_span(node)
        self.uses.add(Use(what, owner, name, start, end))

    def _name_span(self, node: ast.expr) -> tuple[int, int]:
        start, end = self.span(node)
        if isinstance(node, ast.Attribute):
            return end - len(re.split(r"[\s.]", self._text[start:end])[-1]), end
        quotes = re.match(r"[rRuU]?('''|\"\"\"|'|\")", self._text[start:end])
        return (start + quotes.end(), end - len(quotes[1])) if quotes else (start, end)

    # Kinds

    def common(self, one: Kind, other: Kind) -> Kind | None:
        """The kind that holds both. Literal texts learn here that they name a member, a key or a date."""
        is_optional = one.is_optional or other.is_optional
        if one.sort is Sort.NOTHING or (
            one.literals and not other.literals and other.sort is not Sort.NOTHING
        ):
            one, other = other, one
        if other.sort is Sort.NOTHING:
            return one._replace(is_optional=is_optional)
        if Sort.ANY in (one.sort, other.sort):
            return ANY._replace(is_optional=is_optional)
        if other.literals and one.sort in (Sort.STR, Sort.MEMBER, Sort.DATE):
            for literal in other.literals:
                self._check_literal(literal, one)
            literals = one.literals and one.literals + other.literals
            return Kind(one.sort, (), one.name, is_optional, (), literals)
        if Sort.TUPLE in (sorts := {one.sort, other.sort}) and Sort.LIST in sorts:
            listed, parts = (one, other.parts) if one.sort is Sort.LIST else (other, one.parts)
            item = self._common_of([*listed.parts, *parts])
            return item and Kind(Sort.LIST, (item,), is_optional=is_optional)
        tables = one.tables if one.tables == other.tables else ()
        if sorts <= set(NUMBERS):
            return Kind(max(sorts, key=NUMBERS.index), (), "", is_optional, tables)
        if sorts in ({Sort.STR, Sort.MEMBER}, {Sort.STR, Sort.DATE}):
            return STR._replace(is_optional=is_optional)
        if (one.sort, one.name, len(one.parts)) != (other.sort, other.name, len(other.parts)):
            return None
        if one.sort is Sort.STRUCT:
            tables = tuple(dict.fromkeys(one.tables + other.tables))
        found = tuple(filter(None, map(self.common, one.parts, other.parts)))
        return Kind(one.sort, found, one.name, is_optional, tables) if len(found) == len(one.parts) else None

    def _common_of(self, kinds: Sequence[Kind]) -> Kind | None:
        found: Kind | None = NOTHING
        for kind in kinds:
            found = found and self.common(found, kind)
        return found

    def _joined(self, codes: Sequence[Code]) -> Kind:
        def join(kind: Kind, code: Code) -> Kind:
            return self.common(kind, code.kind) or self._refuse_kind(code, f"{kind} as what comes before it")

        return reduce(join, codes, NOTHING)

    def _check_literal(self, literal: ast.Constant, kind: Kind) -> None:
        text = str(literal.value)
        for table in kind.tables:
            self._use("key", table, text, literal)
        if kind.sort is Sort.MEMBER:
            if text not in (names := members_of(self._system, kind)):
                message = f"{show(text)} is not a name in {kind.name}"
                raise BadExpression(message, *self.span(literal), choices(text, names), list(names))
            self._use("member", kind.name, text, literal)
        elif kind.sort is Sort.DATE:
            try:
                is_plain = scalar_check(Scalar.DATE)(text) == text
            except Unfit:
                is_plain = False
            if not is_plain:
                self.refuse(literal, f"{show(text)} is not a date", "Write it as 2024-12-31.")

    def _note_keys(self, *sides: tuple[Kind, ast.expr | None]) -> None:
        """Each node is matched with values of its kind."""
        for kind, node in sides:
            if node and kind.tables and kind.sort is not Sort.STRUCT:
                with suppress(ValueError, TypeError):  # it is not written out
                    if (key := ast.literal_eval(node)) is not None:
                        self.keys.append(WrittenKey(kind.tables, key, *self._name_span(node)))
                    continue
            match node:
                case ast.IfExp(_, body, other):
                    self._note_keys((kind, body), (kind, other))
                case ast.BoolOp(_, inner) | ast.Call(ast.Name("set" | "sorted"), inner):
                    self._note_keys(*((kind, each) for each in inner))
                case ast.List(items) | ast.Tuple(items) | ast.Set(items) if kind.parts:
                    self._note_keys(*zip(cycle(kind.parts[: None if kind.sort is Sort.TUPLE else 1]), items))
                case ast.Dict(keys, values) if kind.parts:
                    self._note_keys(*zip(repeat(kind.parts[0]), keys), *zip(cycle(kind.parts[1:]), values))

    def _present(self, code: Code) -> Code:
        if not code.kind.is_optional:
            return code
        return code._replace(
            source=f"present({code.source}, {self._site(code.node)})", kind=code.kind.required
        )

    def _of_sort(self, node: ast.expr, sorts: Sequence[Sort], wanted: str) -> Code:
        code = self.compile(node)
        return self._present(code) if code.kind.sort in sorts else self._refuse_kind(code, wanted)

    def _charged(self, code: Code) -> str:
        """Outside a loop, one pass over a value costs no more than reading the row did."""
        return f"work.on({code.source}, {self._site(code.node)})" if self._loops else code.source

    def _refuse_structs(self, code: Code, hint: str = "Compare its fields, not all of it.") -> None:
        """A struct as a whole would be read in fields that `reads` and `uses` do not have."""
        if code.kind.holds(Sort.STRUCT):
            self.refuse(code.node, f"{self.text_of(code.node)} is {code.kind}", hint)

    def _comparable(self, code: Code) -> str:
        self._refuse_structs(code)
        kind = code.kind
        if kind.parts or kind.sort is Sort.ANY:
            return f"comparable({self._charged(code)})"
        return f"rounded({code.source})" if kind.sort is Sort.FLOAT else code.source

    def _ranking(self, kind: Kind, node: ast.expr) -> str:
        """A function that gives values of this kind their order, or "None" if they have it."""
        if kind.sort is Sort.MEMBER:
            ranks = {name: rank for rank, name in enumerate(members_of(self._system, kind))}
            return self._constant(ranks.__getitem__)
        if kind.sort not in (*NUMBERS, Sort.STR, Sort.BYTES, Sort.DATE, Sort.NOTHING):
            self.refuse(node, f"values of type {kind} have no order")
        return "None"

    def _items(self, code: Code) -> tuple[str, Kind]:
        if code.kind.sort is Sort.TUPLE and (item := self._common_of(code.kind.parts)):
            code = code._replace(kind=code.kind._replace(sort=Sort.LIST, parts=(item,)))
        if code.kind.sort not in COLLECTIONS:
            self._refuse_kind(code, "a list, a set or a map")
        if isinstance(code.node, ast.GeneratorExp):
            return f"({code.source[1:-1]})", code.kind.parts[0]  # lazy, so that `any` may end early
        return f"items({self._charged(self._present(code))})", code.kind.parts[0]

    def _present_items(self, code: Code) -> tuple[str, Kind]:
        source, item = self._items(code)
        if not item.is_optional:
            return source, item
        if isinstance(code.node, ast.GeneratorExp | ast.ListComp):
            site = self._site(code.node.elt)
        else:
            site = self._constant(Site(f"an item of {self.text_of(code.node)}", self.first_path(code.node)))
        return f"present_items({source}, {site})", item.required

    # Nodes

    def compile(self, node: ast.expr) -> Code:
        method = getattr(self, f"_on_{type(node).__name__}", None)
        if method is None:
            self.refuse(node, f"an expression cannot have {self.text_of(node)}")
        if self._depth >= MAX_DEPTH:
            self.refuse(node, f"the expression is nested more than {MAX_DEPTH} levels deep")
        self._depth += 1
        source, kind, *path = method(node)
        self._depth -= 1
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call | ast.Subscript) and self._is_constant(source):
            source = self._constant(self._evaluate(source, node))
        self.codes[node] = Code(source, kind, node, *path)
        return self.codes[node]

    def condition(self, node: ast.expr) -> str:
        """Only its truth counts, so the sides of `and` and `or` need not be of one type."""
        if isinstance(node, ast.BoolOp):
            return f"({f' {_SYMBOLS[type(node.op)]} '.join(map(self.condition, node.values))})"
        return _truth(self.compile(node))

    def _is_constant(self, source: str) -> bool:
        outer = ["row", "follow", *(each.source for each in self._variables.values())]
        return set(outer).isdisjoint(re.findall(r"\w+", source))

    def _evaluate(self, source: str, node: ast.expr) -> Any:
        """So that `9 ** 9 ** 9` and `1 / 0` are errors in the config, and not at each row."""
        try:
            return eval(source, {**self.namespace, "work": Work()})
        except Failure as failure:
            self.refuse(node, failure.first.message, failure.first.hint)
        except OverflowError:
            self.refuse(node, f"{self.text_of(node)} is too large", f"Numbers are below 2 ** {MAX_BITS}.")

    def _on_Constant(self, node: ast.Constant) -> tuple[str, Kind]:
        value = node.value
        if not isinstance(value, str) and type(value) not in _LITERALS:
            self.refuse(node, f"an expression cannot have {self.text_of(node)}")
        if (isinstance(value, float) and not isfinite(value)) or (type(value) is int and value >> MAX_BITS):
            self.refuse(node, "the number is too large", f"Numbers are below 2 ** {MAX_BITS}.")
        return self._constant(value), _LITERALS.get(type(value)) or STR._replace(literals=(node,))

    def _on_Name(self, node: ast.Name) -> tuple[Any, ...]:
        name, row, is_group = node.id, self._row, self._group_by is not None
        singles = {each.name: each for each in self._system.tables.values() if each.single}
        fields = self._field_names(row) if row.sort is Sort.STRUCT else []
        own = [each for each in fields if self._group_by is None or each in self._group_by]
        whole = "rows" if is_group else "row" if fields else "value"
        if variable := self._variables.get(name):
            return variable.source, variable.kind, variable.path
        if is_group and name == whole:
            return "row['rows']", Kind(Sort.LIST, (row,)), (name,)
        if name in own:
            return self._field(Code("row", row, node, ()), name, node)
        if name == whole:
            return "valid(row)", row, ()
        if name in singles:
            self._use("table", name, name, node)
            kind = kind_of(self._system, singles[name].value)
            if kind.sort is Sort.STRUCT:
                kind = kind._replace(tables=(name,))
            else:
                self.reads.add((name, WHOLE_ROW))
            return f"followed(follow, {(name,)!r}, 0)", kind
        if name in fields:
            remedy = f"Read it from the rows, as in `rows[0].{name}` or `r.{name} for r in rows`."
            self.refuse(node, f"the rows of a group may differ in {name}", remedy)
        hint = choices(name, known := [*self._variables, *own, *[whole] * (whole != "row"), *singles])
        if name in _OTHER_WORDS:
            hint = f"Write it as {_OTHER_WORDS[name]}."
        elif name in self._system.tables:
            hint = "Only a `single` table can be named. Other rows are reached through a reference."
        elif name == "rows":
            hint = 'Only a check with "group_by" has rows.'
        elif any(name in (each.name, *members_of(self._system, each)) for each in self._enumerations()):
            hint = 'A name in an enum is written as text, as in `rarity == "rare"`.'
        problem = f"is not a field of {row.name}" if fields else "is not a known name"
        raise BadExpression(f"{show(name)} {problem}", *self.span(node), hint, known, row.name)

    def _enumerations(self) -> list[Kind]:
        declared = self._system.declarations.items()
        return [Kind(Sort.MEMBER, name=name) for name, each in declared if isinstance(each, Enumeration)]

    def _field_names(self, kind: Kind) -> list[str]:
        union = self._system.declarations[kind.name]
        return [*([union.tag] if isinstance(union, Union) else []), *self._system.fields_of(Named(kind.name))]

    def _on_Attribute(self, node: ast.Attribute) -> tuple[Any, ...]:
        group_by = self._group_by
        if group_by and (path := self.text_of(node)) in group_by:  # the rows agree in this part of the field
            self._group_by = [*group_by, path.partition(".")[0]]
        holder, self._group_by = self.compile(node.value), group_by
        return self._field(holder, node.attr, node)

    def _field(self, holder: Code, name: str, named: ast.expr) -> tuple[str, Kind, Path | None]:
        holder, system = self._present(holder), self._system
        source, kind, _, path = holder
        self.reads.update((table, name) for table in kind.tables)
        if kind.tables and kind.sort is not Sort.STRUCT:
            owners = [kind_of(system, system.tables[table].value) for table in kind.tables]
            source, path = f"followed(follow, {kind.tables!r}, {source})", None
        else:
            owners = [kind]
        kinds = []
        for owner in owners:
            names = self._field_names(owner) if owner.sort is Sort.STRUCT else []
            if name not in names:
                hint = _WITHOUT_FIELDS.get(owner.sort)
                message = f"{owner.required} has no field {show(name)}"
                raise BadExpression(
                    message, *self._name_span(named), hint or choices(name, names), names, owner.name
                )
            children = system.fields_of(Named(owner.name)).get(name, ())
            kinds += [kind_of(system, each.type) for each in children] or [Kind(Sort.MEMBER, name=owner.name)]
            kinds += [NOTHING.optional] * (0 < len(children) < len(system.structs_of(Named(owner.name))))
            for struct in [each.owner.name for each in children if each.owner] or [owner.name]:  # of a tag
                self._use("field", struct, name, named)
        found = self._common_of(kinds)
        if found is None:
            hint = "Write this in each struct that has the field."
            self.refuse(named, f"{show(name)} may be {' or '.join(dict.fromkeys(map(str, kinds)))}", hint)
        key = self._constant(name)
        source = f"if_in_variant({source}, {key})" if NOTHING.optional in kinds else f"valid({source}[{key}])"
        return source, found, None if path is None else (*path, name)

    def _on_Subscript(self, node: ast.Subscript) -> tuple[Any, ...]:
        holder = self.compile(node.value)
        if isinstance(node.slice, ast.Slice):
            return self._slice(holder, node.slice)
        index, (sort, parts, *_) = self.compile(node.slice), holder.kind
        written = self.namespace.get(index.source)
        if isinstance(written, str) and (sort is Sort.STRUCT or holder.kind.tables):
            return self._field(holder, written, node.slice)
        if sort is Sort.MAP:
            if not self.common(parts[0], index.kind):
                self._refuse_kind(index, str(parts[0]))
            self._note_keys((parts[0], index.node), (Kind(Sort.SET, (index.kind,)), holder.node))
        elif sort not in (Sort.LIST, Sort.STR, Sort.TUPLE, Sort.ANY):
            self._refuse_kind(holder, "a list, a map or text")
        elif sort is not Sort.ANY and index.kind.sort is not Sort.INT:
            self._refuse_kind(index, "int")
        kind = parts[-1] if parts else ANY.optional if sort is Sort.ANY else STR
        if sort is Sort.TUPLE:
            is_known = type(written) is int and -len(parts) <= written < len(parts)
            kind = parts[written or 0] if is_known else self._items(holder)[1]
        key = self._comparable(self._present(index))
        is_step = isinstance(written, str) or (type(written) is int and written >= 0)
        path = (*holder.path, written) if holder.path is not None and parts and is_step else None
        return f"item({self._present(holder).source}, {key}, {self._site(node)})", kind, path

    def _slice(self, holder: Code, node: ast.Slice) -> tuple[str, Kind]:
        if holder.kind.sort not in (Sort.LIST, Sort.STR):
            self._refuse_kind(holder, "a list or text")
        if node.step:
            self.refuse(node.step, "a slice cannot have a step")
        ends = (
            self._of_sort(end, [Sort.INT], "int").source if end else "" for end in (node.lower, node.upper)
        )
        source = f"{self._charged(self._present(holder))}[{':'.join(ends)}]"
        return source, Kind(holder.kind.sort, holder.kind.parts)

    def _on_List(self, node: ast.List | ast.Set) -> tuple[str, Kind]:
        codes = list(map(self.compile, node.elts))
        listed = Code(_listed(codes), Kind(Sort.LIST, (self._joined(codes),)), node)
        return self._set(listed) if isinstance(node, ast.Set) else listed[:2]

    _on_Set = _on_List

    def _set(self, code: Code) -> tuple[str, Kind]:
        source, item = self._items(code)
        self._refuse_structs(code)
        return f"frozenset(map(comparable, {source}))", Kind(Sort.SET, (item,))

    def _on_Tuple(self, node: ast.Tuple) -> tuple[str, Kind]:
        codes = list(map(self.compile, node.elts))
        return _listed(codes), Kind(Sort.TUPLE, tuple(each.kind for each in codes) or (NOTHING,))

    def _on_Dict(self, node: ast.Dict) -> tuple[str, Kind]:
        keys = [self.compile(key or self.refuse(node, "an expression cannot have **")) for key in node.keys]
        values = list(map(self.compile, node.values))
        entries = (
            f"{self._comparable(key)}: {value.source}" for key, value in zip(keys, values, strict=True)
        )
        return f"{{{', '.join(entries)}}}", Kind(Sort.MAP, (self._joined(keys), self._joined(values)))

    def _on_GeneratorExp(self, node: ast.GeneratorExp | ast.ListComp | ast.SetComp) -> tuple[str, Kind]:
        with self._looping(node.generators) as clauses:
            item = self.compile(node.elt)
        listed = Code(f"[{item.source} {clauses}]", Kind(Sort.LIST, (item.kind,)), node)
        return self._set(listed) if isinstance(node, ast.SetComp) else listed[:2]

    _on_ListComp = _on_SetComp = _on_GeneratorExp

    @contextmanager
    def _looping(self, loops: Sequence[ast.comprehension]) -> Iterator[str]:
        outer, clauses = self._variables, []
        for loop in loops:
            if not isinstance(loop.target, ast.Name) or loop.is_async:
                self.refuse(loop.target, "a loop has one plain name for its item", _MAP_HINT)
            if self._loops >= MAX_LOOPS:
                self.refuse(loop.target, f"loops are nested more than {MAX_LOOPS} deep", "Use a plugin.")
            holder, variable = self.compile(loop.iter), f"variable{next(self._numbers)}"
            source, kind = self._items(holder)
            path = None if holder.path is None else (*holder.path, Loop(variable))
            self._variables = {**self._variables, loop.target.id: Code(variable, kind, loop.target, path)}
            self._loops += 1
            tests = " and ".join(map(self.condition, loop.ifs)) or "True"
            self.loops[loop] = variable, source, tests
            clauses.append(f"for {variable} in {source} if {tests}")
        yield " ".join(clauses)
        self._variables, self._loops = outer, self._loops - len(loops)

    def _on_IfExp(self, node: ast.IfExp) -> tuple[str, Kind]:
        body, test, other = self.compile(node.body), self.condition(node.test), self.compile(node.orelse)
        return f"({body.source} if {test} else {other.source})", self._joined([body, other])

    def _on_BoolOp(self, node: ast.BoolOp) -> tuple[str, Kind]:
        *firsts, last = codes = list(map(self.compile, node.values))
        if any(each.kind.sort is Sort.BOOL for each in codes):
            return f"bool({f' {_SYMBOLS[type(node.op)]} '.join(map(_truth, codes))})", BOOL
        source, is_or = last.source, isinstance(node.op, ast.Or)
        for code in reversed(firsts):
            name = f"side{next(self._numbers)}"
            test = "not " * is_or + _truth(code._replace(source=name))
            source = f"(lambda {name}: {source} if {test} else {name})({code.source})"
        if is_or:
            return source, self._joined([*(each._replace(kind=each.kind.required) for each in firsts), last])
        # All that is false of a row or a reference is None, as in `parent and parent.level`.
        is_row = [bool(each.kind.tables) or each.kind.sort is Sort.STRUCT for each in firsts]
        return source, last.kind.optional if all(is_row) else self._joined(codes)

    def _on_UnaryOp(self, node: ast.UnaryOp) -> tuple[str, Kind]:
        if isinstance(node.op, ast.Not):
            return f"(not {self.condition(node.operand)})", BOOL
        symbol = _SYMBOLS.get(type(node.op)) or self.refuse(node, "an expression cannot have ~")
        number = self._of_sort(node.operand, NUMBERS, "a number")
        return f"({symbol}{number.source})", _number_of(number.kind)

    def _on_BinOp(self, node: ast.BinOp) -> tuple[str, Kind]:
        left, right = self._present(self.compile(node.left)), self._present(self.compile(node.right))
        symbol, sorts = _SYMBOLS.get(type(node.op)), {left.kind.sort, right.kind.sort}
        if symbol is None:
            hint = "A power is written as **." if isinstance(node.op, ast.BitXor) else None
            self.refuse(node, f"an expression cannot have {self.text_of(node)}", hint)
        if sorts <= set(NUMBERS) and symbol not in "&|":
            return self._arithmetic(symbol, left, right, node)
        site, plain = self._site(node), f"{left.source} {symbol} {right.source}"
        if symbol == "+" and sorts <= {Sort.STR, Sort.MEMBER}:
            return f"work.on({plain}, {site})", STR
        if (symbol == "+" and sorts == {Sort.LIST}) or (symbol in "&|-" and sorts == {Sort.SET}):
            if symbol in "&-":
                self._note_keys((left.kind, right.node), (right.kind, left.node))
            return f"work.on({plain}, {site})", self._joined([left, right])
        if symbol == "*" and sorts in ({Sort.STR, Sort.INT}, {Sort.LIST, Sort.INT}):
            what, times = (right, left) if left.kind.sort is Sort.INT else (left, right)
            if self.namespace.get(times.source, 0) > MAX_STEPS:
                self.refuse(times.node, f"{self.text_of(node)} takes more than {MAX_STEPS:,} steps")
            kind = Kind(what.kind.sort, what.kind.parts)
            return f"work.repeat({what.source}, {times.source}, {site})", kind
        hint = "Convert a value with int(), float() or str()." if sorts & {Sort.STR, Sort.ANY} else None
        message = f'"{symbol}" does not go with {left.kind} and {right.kind}'
        raise BadExpression(message, *self.span(node), hint)

    def _arithmetic(self, symbol: str, left: Code, right: Code, node: ast.expr) -> tuple[str, Kind]:
        kind, written = _number_of(left.kind, right.kind), self.namespace.get(right.source)
        if symbol == "**":
            if written is not None and written > MAX_BITS:
                self.refuse(right.node, f"the exponent is more than {MAX_BITS}")
            is_whole = written is not None and written >= 0
            return f"power({left.source}, {right.source}, {self._site(node)})", kind if is_whole else FLOAT
        if symbol == "*":
            return f"multiply({left.source}, {right.source})", kind
        if symbol in ("/", "//", "%") and not written:
            if written is not None:
                self.refuse(right.node, f"{self.text_of(node)} divides by zero")
            right = right._replace(source=f"divisor({right.source}, {self._site(right.node)})")
        form = (kind == FLOAT and _FLOAT_FORMS.get(symbol)) or f"({{}} {symbol} {{}})"
        return form.format(left.source, right.source), FLOAT if symbol == "/" else kind

    def _on_Compare(self, node: ast.Compare) -> tuple[str, Kind]:
        codes = list(map(self.compile, [node.left, *node.comparators]))
        # What stands between two comparisons is worked out once.
        between = {f"between{next(self._numbers)}": each for each in codes[1:-1]}
        codes[1:-1] = [each._replace(source=name) for name, each in between.items()]
        pairs = zip(node.ops, pairwise(codes), strict=True)
        source = " and ".join(self._comparison(_SYMBOLS[type(op)], *pair, node) for op, pair in pairs)
        if between:
            values = ", ".join(each.source for each in between.values())
            source = f"(lambda {', '.join(between)}: {source})({values})"
        return f"({source})", BOOL

    def _comparison(self, symbol: str, left: Code, right: Code, node: ast.expr) -> str:
        if symbol in ("is", "is not") or (symbol in ("==", "!=") and right.kind.sort is Sort.NOTHING):
            if right.kind.sort is not Sort.NOTHING:
                self.refuse(node, f'"{symbol}" goes only with None', "Compare values with == or !=.")
            return f"{left.source} {symbol} {right.source}"
        if symbol in ("in", "not in"):
            return self._membership(symbol, left, right, node)
        kind = self.common(left.kind, right.kind)
        if kind is None:
            has_text = left.kind.literals or right.kind.literals
            hint = "Text goes in quotes, and numbers do not." if has_text else None
            self.refuse(node, f"cannot compare {left.kind} with {right.kind}", hint)
        if symbol in ("==", "!=") or kind.sort is Sort.SET:  # a bound of an order need not be a key
            self._note_keys((left.kind, right.node), (right.kind, left.node))
        if symbol in ("==", "!="):
            return f"{self._comparable(left)} {symbol} {self._comparable(right)}"
        sides = [self._comparable(self._present(each)) for each in (left, right)]
        if kind.sort is Sort.STR and Sort.MEMBER in (left.kind.sort, right.kind.sort):
            self.refuse(node, f"{left.kind} and {right.kind} have no order in common")
        if kind.sort is Sort.ANY:
            self._refuse_kind(left if left.kind.sort is Sort.ANY else right, "of a type that has an order")
        if kind.sort is not Sort.SET and (rank := self._ranking(kind.required, node)) != "None":
            sides = [f"{rank}({each})" for each in sides]
        return f" {symbol} ".join(sides)

    def _membership(self, symbol: str, left: Code, right: Code, node: ast.expr) -> str:
        if right.kind.sort is Sort.STR:
            if left.kind.sort not in (Sort.STR, Sort.MEMBER):
                self._refuse_kind(left, "str")
            return f"{self._present(left).source} {symbol} {self._charged(self._present(right))}"
        source, item = self._items(right)
        if not self.common(left.kind, item):
            self.refuse(node, f"cannot look for {left.kind} in {right.kind}")
        self._note_keys((item, left.node), (Kind(Sort.SET, (left.kind,)), right.node))
        if right.kind.sort in (Sort.MAP, Sort.SET):
            source = self._present(right).source
        elif item.parts or item.sort in (Sort.FLOAT, Sort.ANY):
            source = f"map(comparable, {source})"
        return f"{self._comparable(left)} {symbol} {source}"

    def _on_JoinedStr(self, node: ast.JoinedStr) -> tuple[str, Kind]:
        parts = [
            self._formatted(each) if isinstance(each, ast.FormattedValue) else self.compile(each).source
            for each in node.values
        ]
        return f"work.on(''.join([{', '.join(parts)}]), {self._site(node)})", STR

    def _formatted(self, node: ast.FormattedValue) -> str:
        code = self.compile(node.value)
        pieces = node.format_spec.values if isinstance(node.format_spec, ast.JoinedStr) else []
        spec = "".join(str(each.value) for each in pieces if isinstance(each, ast.Constant))
        if node.conversion != -1 or not all(isinstance(each, ast.Constant) for each in pieces):
            self.refuse(node.value, "a format is written out, as in {price:.2f}, and has no ! or =")
        if any(len(digits) > 9 or int(digits) > MAX_WIDTH for digits in re.findall(r"\d+", spec)):
            self.refuse(node.value, f"the format {show(spec)} is wider than {MAX_WIDTH}")
        try:
            format({Sort.INT: 0, Sort.FLOAT: 0.0}.get(code.kind.sort, ""), spec)
        except ValueError:
            self.refuse(node.value, f"{show(spec)} is not a format of {code.kind}")
        if spec.endswith(("n", "c")):  # the first depends on the machine, and the second can fail
            self.refuse(node.value, f"an expression cannot have the format {show(spec)}")
        if spec and code.kind.sort not in (Sort.INT, Sort.FLOAT):
            return f"format({self._as_text(code)}, {self._constant(spec)})"
        return self._as_text(self._present(code) if spec else code, spec)

    def _as_text(self, code: Code, spec: str = "") -> str:
        self._refuse_structs(code, "Name the fields to show.")
        code = code if self._is_message else self._present(code)  # or "None" would enter a row
        return f"as_text({code.source}, {self._constant(spec)})"

    def _on_Call(self, node: ast.Call) -> tuple[str, Kind]:
        name = node.func.id if isinstance(node.func, ast.Name) else ""
        if name not in FUNCTIONS:
            message = f"an expression cannot call {self.text_of(node.func)}"
            hint = _METHODS.get(node.func.attr) if isinstance(node.func, ast.Attribute) else None
            self.refuse(node.func, message, hint or choice_hint(name, sorted(FUNCTIONS)))
        counts, keyword = FUNCTIONS[name]
        if len(node.args) not in counts:
            self.refuse(node, f"{name} cannot take {counted(len(node.args), 'argument')}")
        for each in node.keywords:
            if each.arg is None or each.arg != keyword or each is not node.keywords[0]:
                self.refuse(each.value, f"{name} cannot take {each.arg or '**'}")
        if name in ("abs", "floor", "ceil", "round"):
            return self._rounding(name, node)
        first, given = self.compile(node.args[0]), [self.compile(each.value) for each in node.keywords]
        if name in ("min", "max"):
            return self._extreme(name, first, given, node)
        if name == "set":
            return self._set(first)
        if name == "str":
            return self._as_text(first), STR
        if name in ("any", "all"):
            source, item = self._items(first)
            truths = f"{_truth(Code('each', item, node))} for each in {source}" if item.tables else source
            return f"{name}({truths})", BOOL
        if name in ("int", "float"):
            if first.kind.sort not in (*NUMBERS, Sort.STR, Sort.ANY):
                self._refuse_kind(first, "a number or text")
            return f"number({name}, {self._present(first).source}, {self._site(node)})", Kind(Sort(name))
        if name == "len":
            if not first.kind.parts and first.kind.sort not in (Sort.STR, Sort.BYTES, Sort.ANY):
                self._refuse_kind(first, "a list, a set, a map or text")
            return f"length({self._present(first).source}, {self._site(node)})", INT
        source, item = self._present_items(first)
        if name == "sorted":
            is_reversed = f"bool({given[0].source})" if given else "False"
            source = f"sorted({source}, key={self._ranking(item, node)}, reverse={is_reversed})"
            return source, Kind(Sort.LIST, (item,))
        if item.sort not in (*NUMBERS, Sort.NOTHING):
            self._refuse_kind(first, "a list of numbers")
        return f"{'total' if item.sort is Sort.FLOAT else 'sum'}({source})", _number_of(item)

    def _rounding(self, name: str, node: ast.Call) -> tuple[str, Kind]:
        number = self._of_sort(node.args[0], NUMBERS, "a number")
        if name == "abs":
            return f"abs({number.source})", _number_of(number.kind)
        if name != "round":
            return f"{name}(rounded({number.source}))", INT
        if len(node.args) == 1:
            return f"round_half_up({number.source})", INT
        digits = self._of_sort(node.args[1], [Sort.INT], "int")
        return f"round_half_up({number.source}, {digits.source})", _number_of(number.kind)

    def _extreme(self, name: str, first: Code, default: list[Code], node: ast.Call) -> tuple[str, Kind]:
        if len(node.args) == 1:
            source, item = self._present_items(first)
        else:
            codes = list(map(self._present, [first, *map(self.compile, node.args[1:])]))
            source, item = _listed(codes), self._joined(codes)
        arguments = [name, source, self._ranking(item, node), self._site(node)]
        arguments += [each.source for each in default]
        return f"extreme({', '.join(arguments)})", self._joined([first._replace(kind=item), *default])


def _listed(codes: Sequence[Code]) -> str:
    return f"[{', '.join(each.source for each in codes)}]"


def _number_of(*kinds: Kind) -> Kind:
    return FLOAT if any(each.sort is Sort.FLOAT for each in kinds) else INT


def _truth(code: Code) -> str:
    """A reference is true even if its key is 0."""
    return f"({code.source} is not None)" if code.kind.tables else code.source
