"""Writes settled shapes down as declarations."""

import re
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

from fsmr.types.model import INT_RANGES, ListOf, MapOf, Named, Nullable, RefTo, Scalar, Type
from fsmr.types.syntax import MAX_NESTING, spell
from fsmr.workspace.inference.forms import are_distinct
from fsmr.workspace.inference.naming import Drafted, choose_names, is_generated, one_of, words_of
from fsmr.workspace.inference.shapes import Draft, DraftKind, Fields, MappingShape, Writing
from fsmr.workspace.inference.targets import Keys

MAX_MEMBERS = 32

_MEMBER = re.compile(r"[^\W\d_][\w-]{0,31}(?: [\w-]{1,15}){0,2}")
_FREE_TEXT = {
    *("name", "title", "label", "description", "desc", "text", "note", "notes"),
    *("comment", "id", "key", "identifier", "icon", "img", "image", "path"),
}
_QUESTIONS = ("is", "has", "can", "should", "allow", "allows", "needs", "uses")
_SCALARS = {DraftKind.BOOL: Scalar.BOOL, DraftKind.DATE: Scalar.DATE, DraftKind.BYTES: Scalar.BYTES}


def scalar_of(shape: Draft, name: str, writing: Writing) -> Scalar:
    kinds, words = shape.kinds, words_of(name) or [""]
    text = Scalar.STR if writing.is_converted else Scalar.ANY  # for a mixture
    if kinds & {DraftKind.LIST, DraftKind.MAPPING, DraftKind.UNKNOWN}:
        return Scalar.ANY
    if not kinds:
        return text
    if kinds == {DraftKind.INT}:
        is_question = words[0] in _QUESTIONS or words[-1].endswith(("able", "ible", "abled"))
        if writing.is_converted and is_question and not shape.is_key and shape.low >= 0 and shape.high <= 1:
            return Scalar.BOOL
        return next((each for each in INT_RANGES if _holds(each, shape)), text)
    if kinds <= {DraftKind.INT, DraftKind.FLOAT}:
        is_code = shape.is_key or (writing.is_converted and words[-1] == "version")  # 1.10 is not 1.1
        return Scalar.FLOAT if _holds(Scalar.INT, shape) and not is_code else text
    if len(kinds) == 1 and not (shape.is_key and DraftKind.BYTES not in kinds):
        return _SCALARS.get(next(iter(kinds)), Scalar.STR)
    return Scalar.STR if kinds <= {DraftKind.TEXT, DraftKind.DATE} else text


def _holds(scalar: Scalar, shape: Draft) -> bool:
    low, high = INT_RANGES[scalar]
    return low <= shape.low and shape.high <= high


def members_of(shape: Draft, name: str) -> list[str]:
    """The names of an enum, if a few words recur so often that the next row would hardly bring another."""
    names = [each for each in shape.sample if type(each) is str and _MEMBER.fullmatch(each)]
    if (
        shape.kinds != {DraftKind.TEXT}
        or shape.is_sampled
        or shape.is_whole_key
        or len(names) < len(shape.sample)
    ):
        return []
    if not 2 <= len(names) <= MAX_MEMBERS or not are_distinct(names) or _FREE_TEXT & set(words_of(name)[-1:]):
        return []
    if sum(map(is_generated, names)) * 2 >= len(names):
        return []
    total, rare = shape.sample.total(), sum(count == 1 for count in shape.sample.values())
    return names if total >= 3 * len(names) and rare <= total / 6 else []


class _Site(NamedTuple):
    """Where a shape is met."""

    name: str
    owner: Drafted | None
    table: str
    writing: Writing
    nesting: int = 0  # how many lists and maps of the same field are around it


class Declarer:
    """Until `finish` has chosen the names, a type that it gives calls the Nth declaration "{N}"."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._drafts: list[Drafted] = []
        self._numbers: dict[MappingShape, int] = {}
        self._enums: list[int] = []
        self._unwritten: deque[tuple[Drafted, Fields, str | None, _Site]] = deque()
        self._key_types: dict[Draft, Type] = {}
        self._keyed_by_reference: set[str] = set()

    def table(self, name: str, shape: Draft, writing: Writing) -> Type:
        found = self._type(shape, _Site(one_of(name), None, name, writing))
        while self._unwritten:
            draft, group, tag, site = self._unwritten.popleft()
            fields = draft.body["fields"] = {}
            for name, *aliases in (each for each in group.spellings() if each[0] != tag):
                may_lack = sum(group.present[each] for each in (name, *aliases)) < group.count
                field = self._field(group.shapes[name], may_lack, _Site(name, draft, *site[2:4]))
                options = field if isinstance(field, dict) else {"type": field}
                fields[name] = options | {"aliases": aliases} if aliases else field
        return found

    def finish(self, taken: Iterable[str]) -> dict[str, Any]:
        choose_names(self._drafts, taken)
        return {draft.name: self.spelled(draft.body) for draft in self._drafts}

    def spelled(self, part: Any) -> Any:
        """Part of a declaration, with each type in it as text."""
        if isinstance(part, dict):
            return {key: self.spelled(value) for key, value in part.items()}
        if isinstance(part, Type):
            return spell(part).format(*(draft.name for draft in self._drafts))
        return part

    def _field(self, shape: Draft, may_lack: bool, site: _Site) -> Type | dict[str, Any]:
        if shape.is_key:  # The variants of a union must agree on it.
            if shape not in self._key_types:
                self._key_types[shape] = self._type(shape, site)
            found = self._key_types[shape]
        elif 0 in shape.sample and not (shape.nulls or may_lack) and (table := self._table_for(shape, site)):
            ref = RefTo((table,))
            return ref if self._keys.has(table, 0) else {"type": Nullable(ref), "none": 0}
        else:
            found = self._type(shape, site)
        return Nullable(found) if may_lack and not isinstance(found, Nullable | ListOf | MapOf) else found

    def _type(self, shape: Draft, site: _Site) -> Type:
        inside = site._replace(name=one_of(site.name), nesting=site.nesting + 1)
        found: Type
        if site.nesting >= MAX_NESTING - 1:
            found = Scalar.ANY
        elif shape.kinds == {DraftKind.LIST} and shape.items:
            found = ListOf(self._type(shape.items, inside))
            if site.writing.is_converted:  # a blank is an empty list
                return found
        elif shape.kinds != {DraftKind.MAPPING} or (mapping := shape.mapping) is None:
            found = self._value(shape, site)
        elif mapping.entries:
            key = self._value(mapping.entries[0], inside._replace(writing=Writing.PLAIN), may_be_enum=False)
            if key in (Scalar.ANY, Scalar.BOOL, Scalar.FLOAT) or mapping.entries[0].nulls:
                return Scalar.ANY
            found = MapOf(key, self._type(mapping.entries[1], inside))
        elif not mapping.names():
            found = MapOf(Scalar.STR, Scalar.ANY)
        else:
            found = self._record(mapping, site)
        return Nullable(found) if shape.nulls else found

    def _value(self, shape: Draft, site: _Site, may_be_enum: bool = True) -> Type:
        table = self._table_for(shape, site)
        if table and (0 not in shape.sample or self._keys.has(table, 0)):
            return RefTo((table,))
        members = members_of(shape, site.name) if may_be_enum else []
        return self._enum(members, site) if members else scalar_of(shape, site.name, site.writing)

    def _table_for(self, shape: Draft, site: _Site) -> str | None:
        table = self._keys.referred_to(shape, site.name, site.owner.word if site.owner else "", site.table)
        if shape.is_key and table:
            if table in self._keyed_by_reference:  # Keys must not refer to each other in a circle.
                return None
            self._keyed_by_reference.add(site.table)
        return table

    def _enum(self, members: list[str], site: _Site) -> Named:
        for number in self._enums:
            draft = self._drafts[number]
            known: list[str] = draft.body["enum"]
            both = list(dict.fromkeys([*known, *members]))
            shared = len(known) + len(members) - len(both)
            is_akin = site.name in draft.uses and shared * 2 > min(len(known), len(members))
            if (is_akin or shared == len(both) or shared >= max(3, 0.8 * len(both))) and are_distinct(both):
                draft.body["enum"] = both
                return self._use(number, site)
        self._enums.append(self._add(Drafted(site.name, site.owner, {"enum": members})))
        return self._use(self._enums[-1], site)

    def _record(self, mapping: MappingShape, site: _Site) -> Named:
        if mapping not in self._numbers:
            draft = Drafted(site.name, site.owner)
            self._numbers[mapping] = self._add(draft)
            variants = {}
            for tag, group in mapping.groups.items():
                struct = draft
                if tag is not None:
                    struct = Drafted(tag, draft, is_variant=True)
                    variants[tag] = Named(f"{{{self._add(struct)}}}")
                self._unwritten.append((struct, group, mapping.tag, site))
            if variants:
                draft.body.update(tag=mapping.tag, union=variants)
        return self._use(self._numbers[mapping], site)

    def _add(self, draft: Drafted) -> int:
        self._drafts.append(draft)
        return len(self._drafts) - 1

    def _use(self, number: int, site: _Site) -> Named:
        self._drafts[number].uses[site.name] += 1
        return Named(f"{{{number}}}")
