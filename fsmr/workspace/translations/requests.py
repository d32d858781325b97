"""The requests that take translations in, and that accept them as they are."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.core.suggest import Choices, did_you_mean
from fsmr.core.wording import counted, show
from fsmr.translations.lock import Lock, Standing
from fsmr.translations.placeholders import differences
from fsmr.workspace.editing.records import EditedTable
from fsmr.workspace.editing.setting import SetFields, Update
from fsmr.workspace.editing.values import Assignment
from fsmr.workspace.proposal import Before, EditedFile, Plan
from fsmr.workspace.translations.exchange import ReturnedFile, digest_of_export
from fsmr.workspace.translations.status import KnownStrings, string_tables

_SUGGESTIONS = 50  # each searches all keys


def whole_strings(before: Before, table: str) -> KnownStrings:
    """Raises Failure if an error may have cost the table some rows."""
    string_tables(before.config, table)
    EditedTable.of(before.analysis, table, before.report).check_complete()
    return KnownStrings(before.analysis, table)


class ImportTranslations(NamedTuple):
    table: str
    path: str
    language: str | None = None  # if not the one that the file names
    overwrites: bool = False  # the translator's text wins where both sides have changed one

    def describe(self) -> tuple[str, str]:
        return "import", f"{os.path.basename(self.path)} into {self.table}"

    def plan(self, before: Before) -> Plan:
        strings, lock = whole_strings(before, self.table), Lock(before.config)
        file, updates, outdated = ReturnedFile(self.path, strings, self.language), [], []
        for language in {each.language for each in file.units}:
            strings.check_language(language)
        taken: dict[tuple[str, str], str] = {}
        for number, unit in enumerate(file.units):
            key, language, made_for, text = unit.key, unit.language, unit.source, unit.text
            if not (text and unit.is_finished and key in strings.sources):
                continue
            if taken.setdefault((language, key), text) != text:
                raise Failure(file.problem(number, f"an earlier row has another text for {show(key)}"))
            source, present = strings.sources[key], strings.texts[language].get(key, "")
            standing = lock.standing(self.table, language, key, source, present)
            is_outdated = made_for not in (None, "", source)
            has_changed_here = present and unit.exported not in (None, digest_of_export(language, present))
            if text == present:
                # The translator's word settles a stale one. And an old file unsettles none that was accepted.
                if standing is (Standing.UNRECORDED if is_outdated else Standing.STALE):
                    lock.record(self.table, language, key, made_for or source, text)
            elif unit.exported == digest_of_export(language, text):  # only the project has changed it
                continue
            elif is_outdated and standing is Standing.CURRENT:
                message = f"{show(key)} has a translation of its newer source, so this is left out"
                outdated.append(file.problem(number, message))
            elif is_outdated and (lost := _lost_placeholders(strings, key, text)):
                message = f"{show(key)} has changed and has no {', '.join(lost)} now, so this is left out"
                outdated.append(file.problem(number, message))
            elif has_changed_here and not self.overwrites:
                now = f"{show(key)} has become {show(present)} since the export"
                message = f"{now}, so {show(text)} is left out"
                outdated.append(file.problem(number, message, "To take the file's text, add --overwrite."))
            else:
                updates.append(Update((Assignment((language,), text, "value"),), (key,)))
                lock.record(self.table, language, key, made_for or source, text)
        plan = SetFields(self.table, tuple(updates)).plan(before)
        return plan._replace(
            files=[*plan.files, EditedFile.of_lock(lock)],
            warnings=[*outdated, *_passed_over(file, strings)],
            settles_lock=True,
        )


def _lost_placeholders(strings: KnownStrings, key: str, text: str) -> list[str]:
    """They would be errors, and refuse a whole file for a change that its translator could not know of."""
    if not strings.job.params.get("placeholders", True):
        return []
    return differences(strings.sources[key], text, strings.texts[strings.first].get(key, "")).unknown


def _passed_over(file: ReturnedFile, strings: KnownStrings) -> Iterator[Diagnostic]:
    unknown = [
        (number, each.key) for number, each in enumerate(file.units) if each.key not in strings.sources
    ]
    keys = Choices(strings.sources if unknown else ())
    for count, (number, key) in enumerate(unknown):
        hint = did_you_mean(key, keys) if count < _SUGGESTIONS else None
        yield file.problem(number, f"{show(strings.name)} has no key {show(key)}, so it is left out", hint)
    unfinished = [
        number
        for number, each in enumerate(file.units)
        if not each.is_finished
        and each.text not in ("", strings.texts[each.language].get(each.key))
        and each.exported != digest_of_export(each.language, each.text)
    ]
    if unfinished:
        message = f"{counted(len(unfinished), 'fuzzy or unfinished text')} left out, such as this"
        yield file.problem(unfinished[0], message)


class AcceptTranslations(NamedTuple):
    """Records that translations fit their source texts as those are now."""

    table: str | None = None  # None for all
    keys: tuple[str, ...] = ()  # none for all. A plural's stands for its forms
    language: str | None = None
    only: str | None = None  # a Standing

    def describe(self) -> tuple[str, str]:
        return "accept", "the translations" + f" of {self.table}" * bool(self.table)

    def plan(self, before: Before) -> Plan:
        lock, wanted = Lock(before.config), set(self.keys)
        tables = [whole_strings(before, name) for name in string_tables(before.config, self.table)]
        if self.language and tables and not any(self.language in each.job.languages[1:] for each in tables):
            tables[0].check_language(self.language)
        for strings in tables:
            for key in sorted(wanted - strings.sources.keys() - strings.plurals):
                hint = did_you_mean(key, strings.sources)
                raise Failure(Diagnostic(f"{show(strings.name)} has no key {show(key)}", hint=hint))
            keys = wanted | {key for key, form in strings.forms.items() if form.plural in wanted}
            if not (wanted or self.language or self.only):
                lock.forget_table(strings.name)  # with the lines of keys that have gone
            for language in strings.texts.keys() & {self.language} if self.language else strings.texts:
                for key, source, text in strings.translated(language):
                    standing = lock.standing(strings.name, language, key, source, text)
                    if (key in keys or not wanted) and self.only in (None, standing):
                        lock.record(strings.name, language, key, source, text)
        return Plan([EditedFile.of_lock(lock)], lambda trial: (), settles_lock=True)
