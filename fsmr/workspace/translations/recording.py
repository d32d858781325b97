"""Keeps `translations.lock` in step with an edit of any kind."""

from collections.abc import Mapping, Sequence

from fsmr.core.keys import decode_key, elements_of
from fsmr.core.values import unpack
from fsmr.report import RowChange
from fsmr.translations.lock import Lock, Standing
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.translations.status import KnownStrings, string_tables


def lock_after(after: Analysis, rows: Mapping[str, Sequence[RowChange]]) -> Lock | None:
    """None if no text has changed. Raises Failure."""
    if not (tables := [name for name in string_tables(after.config) if rows.get(name)]):
        return None
    lock = Lock(after.config)
    for name in tables:
        _record(lock, KnownStrings(after, name), rows[name])
    return lock


def _record(lock: Lock, strings: KnownStrings, changes: Sequence[RowChange]) -> None:
    table, before = strings.name, {language: dict[str, str | None]() for language in strings.texts}
    for encoded, packed, _ in changes:
        language, key = map(str, elements_of(decode_key(encoded)))
        old = packed and unpack(packed)
        before[language][key] = old if isinstance(old, str) else None  # a failed build leaves markers
    for language in strings.job.languages[1:]:
        changed = before[language]
        gone = {old: key for key, old in changed.items() if key not in strings.texts[language]}
        for key, source, text in strings.translated(language):
            if key not in changed:
                # One that was never recorded must not outlive its source in silence.
                old_source = before[strings.first].get(strings.key_of_source(key))
                if old_source and lock.standing(table, language, key, source, text) is Standing.UNRECORDED:
                    lock.record(table, language, key, old_source, text)
            elif changed[key] is None and text in gone:  # it is renamed, and as stale as it was
                lock.move(table, language, gone[text], key)
            else:
                lock.record(table, language, key, source, text)
        for key in changed.keys() - strings.texts[language].keys():
            lock.forget(table, language, key)
