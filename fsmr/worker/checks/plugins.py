"""A check in Python: one call, with whole tables and a report to write to."""

import inspect
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.fields import FieldPath
from fsmr.core.keys import Key, decode_key, encode_if_key
from fsmr.core.suggest import did_you_mean
from fsmr.core.values import packed_at, unpack
from fsmr.core.wording import show
from fsmr.sources.origins import row_origin
from fsmr.store.table import Table
from fsmr.tasks import Attribution
from fsmr.worker.checks import Context
from fsmr.worker.failures import NOT_THE_PLUGINS, ConfigFailure, describe
from fsmr.worker.plugin.inputs import Lookups, MissingRow, Row

At = Sequence[Any] | str | int | None


class _FetchedTable(Table):
    """Each read gives a copy, so a check may change what it gets."""

    def __init__(self, name: str, lookups: Lookups) -> None:
        self.name, self._lookups = name, lookups

    @cached_property
    def _packed(self) -> dict[bytes, bytes]:
        return self._lookups.all_rows(self.name)

    @cached_property
    def _keys(self) -> list[bytes]:
        return list(self._packed)

    def __getitem__(self, key: Any) -> Any:
        if (packed := self._packed.get(encode_if_key(key))) is None:
            raise MissingRow(key, self.name)
        return unpack(packed)

    def __iter__(self) -> Iterator[Key]:
        return map(decode_key, self._packed)

    def __len__(self) -> int:
        return len(self._packed)

    @property
    def size(self) -> int:
        return sum(len(key) + len(value) for key, value in self._packed.items())

    def raw(self, start: bytes = b"", stop: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        keys = self._keys
        wanted = keys[bisect_left(keys, start) : None if stop is None else bisect_left(keys, stop)]
        return ((key, self._packed[key]) for key in wanted)

    def _rows(self, start: bytes, stop: bytes | None) -> Iterator[tuple[Key, Any]]:
        return ((decode_key(key), unpack(packed)) for key, packed in self.raw(start, stop))


class _Tables(dict[str, Table]):
    def __missing__(self, name: str) -> Table:
        hint = did_you_mean(str(name), self) or 'Add it to the check\'s "uses".'
        raise LookupError(f"the table {show(name)} is not one that this check may read. {hint}")


class CheckReport:
    """What a check in Python reports to. `at`, such as "price" or ("recipe", 0), is a place in the row."""

    def __init__(self, subject: Row, tables: _Tables, is_warning: bool) -> None:
        self._subject, self._tables, self._is_warning = subject, tables, is_warning

    def error(self, table: str, key: Any, message: str, at: At = None) -> None:
        notes = self._subject._warnings if self._is_warning else self._subject._errors
        notes.append(self._attribution(table, key, message, at))

    def warning(self, table: str, key: Any, message: str, at: At = None) -> None:
        self._subject._warnings.append(self._attribution(table, key, message, at))

    def _attribution(self, table: str, key: Any, message: str, at: At) -> Attribution:
        job, row = self._subject._scope.job, self._tables[table].get(key)
        if isinstance(at, str):
            at = next((place for place, _ in FieldPath.parse(at).find(row)), [at])
        path = () if at is None else (at,) if isinstance(at, int) else tuple(at)
        return Attribution(
            Diagnostic(str(message), table, field=path),
            job.name,
            row_origin(job.tables.index(table), encode_if_key(key)),
            value=packed_at(row, path),
            row=None if key is None else show(tuple(key) if isinstance(key, list) else key),
        )


class PluginCheck:
    def __init__(self, context: Context) -> None:
        config, self._job = context.config, context.job
        [self._rule], owner = self._job.checks, config.jobs[self._job.tables[0]]
        self._text = config.text
        self._at = ("jobs", owner.name, "checks", owner.checks.index(self._rule), "use")
        self._function = context.find(self._rule.use or "", self._at)
        try:
            inspect.signature(self._function).bind("tables", "report")
        except (TypeError, ValueError):
            message = f"{self._rule.use} must take (tables, report)"
            raise ConfigFailure(self._text.problem(self._at, message)) from None

    def __call__(self, subject: Row) -> None:
        tables = _Tables({name: _FetchedTable(name, subject._scope.lookups) for name in self._job.tables})
        try:
            result = self._function(tables, CheckReport(subject, tables, self._rule.is_warning))
        except NOT_THE_PLUGINS:
            raise
        except MissingRow as error:
            failure = self._failure(error.message, trace=describe(error)[1])
            subject._errors.append(failure._replace(absence=error.absence))
        except BaseException as error:
            subject._errors.append(self._failure(*describe(error)))
        else:
            if result is not None:
                message = "it yields" if inspect.isgenerator(result) else f"it returns {show(result)}"
                hint = "Say what is wrong with report.error(table, key, message), and return nothing."
                subject._errors.append(self._failure(message, hint=hint))

    def _failure(self, message: str, trace: str | None = None, hint: str | None = None) -> Attribution:
        found = self._text.problem(self._at, f"{self._rule.use} failed: {message}", hint)
        return Attribution(found._replace(trace=trace), self._job.name)
