"""A string table as people ask about it: what is missing or stale, and what is known of each key."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from fsmr.config.model import Config
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.keys import Key, decode_key, elements_of
from fsmr.core.suggest import did_you_mean
from fsmr.core.wording import show
from fsmr.plan.checks import notes_of
from fsmr.store.reader import Tables
from fsmr.translations.lock import Lock, Standing
from fsmr.translations.strings import Strings
from fsmr.workspace.analysis import Analysis


class Status(NamedTuple):
    """Of one language. Each is a list of keys, in order."""

    missing: list[str]
    stale: list[str]
    without_source: list[str]
    unrecorded: list[str]


def string_tables(config: Config, name: str | None = None) -> list[str]:
    """All, or the one that is named. Raises Failure."""
    names = [each for each, job in config.jobs.items() if job.languages]
    if name is not None and name not in names:
        hint = did_you_mean(name, names) or 'A string table is a job with "languages".'
        raise Failure(Diagnostic(f"there is no string table {show(name)}", hint=hint))
    return names if name is None else [name]


class KnownStrings(Strings):
    def __init__(self, analysis: Analysis, name: str) -> None:
        super().__init__(analysis.config.jobs[name], analysis.build.databases.scan(name))
        self._analysis, self.name = analysis, name

    def check_language(self, language: str) -> None:
        """Raises Failure unless it is one to translate into."""
        if language not in (others := self.job.languages[1:]):
            message = (
                f"{show(self.name)} is translated from {show(self.first)}, and not into {show(language)}"
            )
            hint = (
                did_you_mean(language, others) or f"Its other languages are: {', '.join(others) or 'none'}."
            )
            raise Failure(Diagnostic(message, hint=hint))

    def status(self, language: str, lock: Lock) -> Status:
        keys = defaultdict(list)
        for key, source, text in self.translated(language):
            keys[lock.standing(self.name, language, key, source, text)].append(key)
        stale, unrecorded = keys[Standing.STALE], keys[Standing.UNRECORDED]
        return Status(self.missing(language), stale, self.without_source(language), unrecorded)

    def note(self, key: str) -> str | None:
        return self.noted("note", key, self._notes)  # type: ignore[no-any-return]

    def max_length(self, key: str) -> int | None:
        return self.noted("max_length", key, self._notes)  # type: ignore[no-any-return]

    def users(self, key: str) -> list[tuple[str, Key]]:
        """The rows that name it, or any form of its plural."""
        return list(self._users.get(self.key_of_source(key), ()))

    @cached_property
    def _notes(self) -> dict[bytes, bytes]:
        return dict(self._analysis.build.databases.scan(notes_of(self.name)))

    @cached_property
    def _users(self) -> dict[str, dict[tuple[str, Key], None]]:
        found: dict[str, dict[tuple[str, Key], None]] = defaultdict(dict)
        for target, table, key in self._analysis.references.into(self.name):
            found[self.key_of_source(str(elements_of(decode_key(target))[-1]))][table, decode_key(key)] = None
        return found


def count_unrecorded(config: Config) -> int:
    """In the published build. Raises Failure or StoreError."""
    lock, count = Lock(config), 0
    with Tables(config.output) as tables, tables.snapshot() as snapshot:
        for name in string_tables(config):
            strings = Strings(config.jobs[name], snapshot[name].raw())
            count += sum(
                lock.standing(name, language, *each) is Standing.UNRECORDED
                for language in strings.texts
                for each in strings.translated(language)
            )
    return count
