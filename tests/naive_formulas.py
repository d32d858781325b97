"""The oracle's computed fields and rules. Python itself evaluates each expression, on a view of a row."""

from collections import defaultdict
from contextlib import contextmanager, suppress
from functools import cache

compiled = cache(lambda text: compile(text, "expression", "eval"))
BAD = object()  # a value that has a mistake of its own
PENDING = object()  # a computed field's, until it is asked for


class Unknown(Exception):
    """An expression has met what has a mistake of its own."""


class View(dict):
    """A struct's fields, as attributes and as an expression's names."""

    def __init__(self, get):
        self._get = get

    def __bool__(self):
        return True

    def __missing__(self, name):
        return self._get(name)

    __getattr__ = __missing__


class Reference(str):
    def __getattr__(self, name):
        return self.row()[name]


class Member(str):
    def __ge__(self, other):
        return self.names.index(self) >= self.names.index(other)


class Formulas:
    """Fills in a build's computed fields, and then checks its rules."""

    def __init__(self, build, mistake):
        self.build, self.types, self.jobs = build, build.types, build.config["jobs"]
        self.note = lambda kind, *files: build.mistakes.append(mistake(kind, *files))
        self.working = []  # the fields that wait for each other
        self.files = set()  # of the rows that the present expression has read
        typed = {name: rows for name, rows in build.rows.items() if self.jobs[name]["map"] != "index"}
        for table, rows in typed.items():
            for row in rows.values():
                self.visit(self.jobs[table].get("type", "any"), row.value, row)
            for check in self.jobs[table].get("checks", ()):
                with suppress(Unknown):
                    self.check_table(table, check)

    def visit(self, type_, value, row):
        if type_.startswith("list<") and isinstance(value, list):
            for item in value:
                self.visit(type_[5:-1], item, row)
        elif type_ in self.types.structs:
            for name, field in self.types.structs[type_].items():
                if value[name] is PENDING:
                    self.compute(type_, value, name, row)
                self.visit(field["type"], value[name], row)
            for check in self.types.checks[type_]:
                self.assertion(check, self.view(type_, value, row), [row])

    # Values, as expressions see them

    def view(self, type_, value, row):
        is_optional, type_ = type_.endswith("?"), type_.removesuffix("?")
        if value is BAD or (value is None and not is_optional):
            raise Unknown
        if value is None:
            return None
        if type_ in self.types.structs:
            return View(lambda name: self.field(type_, value, name, row))
        if type_.startswith("list<"):
            return [self.view(type_[5:-1], item, row) for item in value]
        if type_.startswith("ref<"):
            value = Reference(value)
            value.row = lambda: self.row(type_[4:-1], value)
        elif type_ in self.types.enums:
            value = Member(value)
            value.names = self.types.enums[type_]
        return value

    def row(self, table, key):
        if not (row := self.build.rows.get(table, {}).get(key)):
            raise Unknown
        self.files |= row.files
        return self.view(self.jobs[table]["type"], row.value, row)

    def field(self, struct, holder, name, row):
        if name not in holder:
            return self.row(name, 0) if self.jobs[name]["single"] else None  # a KeyError leads to builtins
        if holder[name] is PENDING:
            self.compute(struct, holder, name, row)
        return self.view(self.types.structs[struct][name]["type"], holder[name], row)

    @contextmanager
    def evaluating(self, rows):
        outer, self.files = self.files, {"types.yaml"}.union(*(row.files for row in rows))
        try:
            yield
        except Unknown:
            pass
        except ZeroDivisionError:
            self.note("division", *self.files)
        finally:
            self.files = outer

    def compute(self, struct, holder, name, row):
        waiting = [(id(each), field) for each, field, _ in self.working]
        if (id(holder), name) in waiting:
            cycle = self.working[waiting.index((id(holder), name)) :]
            self.note("computed cycle", *(file for _, _, each in cycle for file in each.files))
            raise Unknown
        self.working.append((holder, name, row))
        field, value = self.types.structs[struct][name], BAD
        with self.evaluating([row]):
            kind = {"int32": int, "float": float, "str": str}[field["type"]]
            value = kind(eval(compiled(field["compute"]), self.view(struct, holder, row)))
        holder[name] = value
        self.working.pop()

    # Rules

    def assertion(self, check, names, rows):
        check = {"assert": check} if isinstance(check, str) else check
        with self.evaluating(rows):
            if eval(compiled(check["assert"]), names):
                return
            if check.get("level") == "warning":
                self.build.warnings.add(eval(compiled(f"f{check['message']!r}"), names))
            else:
                self.note("rule", *self.files)

    def check_table(self, table, check):
        rows = self.build.rows[table]
        if "acyclic" in check:
            for key in rows:
                way = [key]
                while way[-1] in rows and way[-1] not in way[:-1]:
                    way.append(rows[way[-1]].value[check["acyclic"]])
                if way[-1] == key:
                    self.note("acyclic", *(file for each in way for file in rows[each].files))
            return
        groups = defaultdict(list)
        for key, row in rows.items():
            groups[
                tuple(row.value[name] for name in check.get("unique") or check.get("group_by", ()))
            ].append(key)
        for values, keys in groups.items():
            members = [rows[key] for key in keys]
            files = {file for row in members for file in row.files}
            if "unique" in check:
                if len(keys) > 1 and not {None, BAD} & set(values):
                    self.note("unique", *files)
            elif "sequence" in check:
                numbers = sorted(self.row(table, key)[check["sequence"]] for key in keys)
                if numbers != list(range(numbers[0], numbers[0] + len(numbers))):
                    self.note("sequence", *files)
            else:
                names = dict(zip(check["group_by"], values, strict=True))
                self.assertion(check, names | {"rows": [self.row(table, key) for key in keys]}, members)
