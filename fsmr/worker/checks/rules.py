"""Assertions about one row, or about one struct in it. Groups share their verdicts."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import repeat
from typing import Any, NamedTuple

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.fields import FieldPath
from fsmr.core.markers import INVALID
from fsmr.core.unpacking import unpack_rows
from fsmr.core.wording import dotted, show
from fsmr.types.expressions import Follow, Reported
from fsmr.types.model import Named, Path, Type, Wanted
from fsmr.types.rules import TypedRule, rules_of_struct, typed_rule
from fsmr.worker.checks import Context, Screened
from fsmr.worker.following import Follower, Reach
from fsmr.worker.plugin.inputs import Lookups, Row


class Verdict(NamedTuple):
    diagnostic: Diagnostic  # its field is in what was judged
    is_warning: bool
    is_false: bool = True  # or else it could not be worked out, and `message` and `at` do not apply


def judge(typed: TypedRule, value: Any, follow: Follow) -> Verdict | None:
    """None if the assertion holds, or rests on something that has an error of its own."""
    assertion = typed.assertion
    assert assertion
    try:
        if assertion.evaluate(value, follow):
            return None
    except Reported:
        return None
    except Failure as failure:
        message = f"{assertion} cannot be checked: {failure.first.message}"
        return Verdict(failure.first._replace(message=message), is_warning=False, is_false=False)
    values, path = assertion.with_values(value, follow)
    message = f"{assertion} is false" + f": {values}" * (values not in (str(assertion), "False"))
    return Verdict(Diagnostic(message, field=path), typed.rule.is_warning)


def in_own_words(typed: TypedRule, found: Diagnostic, value: Any, follow: Follow) -> Diagnostic:
    """With the rule's `message`, if it has one that can be worked out. fsmr's own becomes the hint."""
    if typed.rule.message:
        with suppress(Reported, Failure):
            message = typed.message.evaluate(value, follow) if typed.message else typed.rule.message
            return found._replace(message=message, hint=found.message)
    return found


def place_of(path: str, value: Any) -> Path:
    """With numbers for the items of lists. Where the value lacks a part of it, the rest is left out."""
    names = FieldPath.parse(path)
    found = (place for size in range(len(names), -1, -1) for place, _ in FieldPath(names[:size]).find(value))
    return next(found)


class Assertions:
    """Those of a job about its rows, and those of every struct in them."""

    def __init__(self, context: Context) -> None:
        system, job = context.system, context.job
        assert system
        self._system, self._type = system, system.tables[job.tables[0]].value
        self._own = [
            typed_rule(system, rule, self._type)
            for rule in context.config.jobs[job.tables[0]].checks
            if rule.is_about_row
        ]
        self._of_struct = cache(partial(rules_of_struct, system))
        self._find = system.visit(self._type, Wanted.CHECKED)
        self._job = job
        structs = system.reachable_structs([self._type])
        rules = [*self._own, *(each for struct in structs for each in self._of_struct(struct.name))]
        self._reach = Reach(system, [each.assertion for each in rules if each.assertion])

    def screen(self, origins: Sequence[bytes], values: list[bytes], lookups: Lookups) -> Screened:
        rows, follower, screened = unpack_rows(values), Follower(self._job, lookups), Screened()
        if not self._reach.fields and self._all_hold(rows, follower.follow):
            return screened
        self._reach.fetch(self._job.tables[0], rows, lookups.rows)
        for number, row in enumerate(rows):
            holds = self._holds(row, follower.follow)
            reads = follower.take_reads()
            screened[number] = ([], [], reads) if holds else None
        return screened

    def _all_hold(self, rows: list[Any], follow: Follow) -> bool:
        columns = [(self._own, rows)]
        for type, some in self._system.visit_columns(self._type, Wanted.CHECKED, rows):
            columns.append((self._rules(type), some))
        tests = ((each.assertion, some) for rules, some in columns for each in rules if each.assertion)
        with suppress(Reported, Failure, KeyError):  # an invalid row has no fields
            return all(all(map(test.evaluate, some, repeat(follow))) for test, some in tests)
        return False

    def _holds(self, row: Any, follow: Follow) -> bool:
        for _, typed, value in self._subjects(row):
            try:
                if not (typed.assertion and typed.assertion.evaluate(value, follow)):
                    return False
            except Reported:  # of which `judge` says nothing either
                continue
            except Failure:
                return False
        return True

    def __call__(self, row: Row) -> None:
        follower = Follower(self._job, row._scope.lookups)
        follow, row._reads = follower.follow, follower.reads
        for path, typed, value in self._subjects(row.value):
            if verdict := judge(typed, value, follow):
                found, at = verdict.diagnostic, verdict.diagnostic.field
                found = found._replace(message=f"{dotted(path)}: " * bool(path) + found.message)
                if verdict.is_false:
                    found = in_own_words(typed, found, value, follow)
                    at = place_of(typed.rule.at, value) if typed.rule.at else at
                attribution = row._attribution(found.message, (*path, *at), found.hint)
                notes = row._warnings if verdict.is_warning else row._errors
                notes.append(attribution._replace(row=show(row.key)))

    def _subjects(self, row: Any) -> list[tuple[Path, TypedRule, Any]]:
        if isinstance(row, dict) and INVALID in row:
            return []
        subjects: list[tuple[Path, TypedRule, Any]] = [((), typed, row) for typed in self._own]
        for path, _, type, value, _ in self._find(row):
            subjects += [(path, typed, value) for typed in self._rules(type)]
        return subjects

    def _rules(self, struct: Type) -> list[TypedRule]:
        assert isinstance(struct, Named)
        return self._of_struct(struct.name)
