"""Checks a string table. It takes the table whole, since a trip for each row took most of a build."""

import shlex

from fsmr.core.diagnostics import Diagnostic
from fsmr.core.keys import encode_key
from fsmr.core.wording import counted, show
from fsmr.sources.dependencies import Kind
from fsmr.sources.origins import row_origin
from fsmr.tasks import Absence, Attribution
from fsmr.translations.lock import Lock, Standing, lock_path
from fsmr.translations.placeholders import differences, marks_of
from fsmr.translations.plurals import plural_forms
from fsmr.translations.strings import Strings
from fsmr.worker.checks import Context
from fsmr.worker.plugin.inputs import Row


class Translations:
    def __init__(self, context: Context) -> None:
        self._config, self._job = context.config, context.job
        context.depend(Kind.CONTENT + lock_path(context.config))

    def __call__(self, subject: Row) -> None:
        [table], lookups = self._job.tables, subject._scope.lookups
        strings = Strings(self._config.jobs[table], lookups.all_rows(table).items())
        checking = _Checking(strings, subject)
        checking.keys()
        if self._job.params.get("placeholders", True):
            checking.placeholders()
        for limits in self._job.uses:
            checking.lengths(lookups.all_rows(limits))
        if lock := Lock(self._config):
            checking.staleness(lock)


class _Checking:
    def __init__(self, strings: Strings, subject: Row) -> None:
        self._strings, self._table, self._job = strings, strings.job.name, subject._scope.job
        self._errors, self._warnings = subject._errors, subject._warnings

    def keys(self) -> None:
        strings, first, reported = self._strings, self._strings.first, set[str]()
        # A file that could not be read may have held what seems to be lacking.
        unless_lost = Absence([self._table], None, is_any_row=True)
        for language, texts in strings.texts.items():
            for key in sorted({*strings.without_source(language)} - reported):
                message = f"{show(key)} has a text in {show(language)}, but none in {show(first)}"
                hint = f"Give it one in {show(first)}, the first language, or remove the key."
                absence = Absence([self._table], encode_key((first, key)))
                self._errors.append(self._at(language, key, message, hint)._replace(absence=absence))
                reported.add(key)
            if missing := strings.missing(language):
                message = f"{show(language)} lacks {counted(len(missing), 'translation')}"
                message += f", such as that of {show(missing[0])}"
                hint = "`fsmr translations status` lists all that is missing."
                found = self._at(first, strings.key_of_source(missing[0]), message, hint)
                self._warnings.append(found._replace(absence=unless_lost))
            for key in sorted((texts.keys() & strings.forms.keys()) - strings.texts[first].keys()):
                if strings.forms[key].category not in (forms := plural_forms(language)):
                    hint = f"Its plural forms are {', '.join(forms)}."
                    message = f"no number chooses {show(key)} in {show(language)}"
                    self._warnings.append(self._at(language, key, message, hint))

    def placeholders(self) -> None:
        strings, sound = self._strings, set[tuple[str, ...]]()
        marks = {key: marks_of(source) for key, source in strings.sources.items()}
        for language in strings.texts:
            for key, source, text in strings.translated(language):
                # Only in ICU's choices, which have a lone }, do the marks not tell all.
                if "}" in (found := marks_of(text)):
                    self._compare(language, key, source, text)
                elif found != marks[key] and (pair := (*marks[key], "", *found)) not in sound:
                    if any(differences(source, text)):
                        self._compare(language, key, source, text)
                    else:
                        sound.add(pair)

    def lengths(self, notes: dict[bytes, bytes]) -> None:
        strings = self._strings
        for key in strings.sources:
            limit = strings.noted("max_length", key, notes)
            for language, texts in strings.texts.items() if limit is not None else ():
                if (length := len(texts.get(key, ""))) > limit:
                    message = f"{_text(language, key)} has {counted(length, 'character')}"
                    self._warnings.append(self._at(language, key, f"{message}, and may have {limit:,}"))

    def staleness(self, lock: Lock) -> None:
        strings, table = self._strings, self._table
        for language in strings.texts:
            for key, source, text in strings.translated(language):
                if lock.standing(table, language, key, source, text) is Standing.STALE:
                    message = f"{_text(language, key)} is stale: its source has changed"
                    hint = f"In {show(strings.first)} it is now {show(source)}. "
                    command = shlex.join(["CONFIG", table, key, "--language", language])
                    hint += (
                        f"Translate it again or, if it still fits, run `fsmr translations accept {command}`."
                    )
                    self._warnings.append(self._at(language, key, message, hint))

    def _compare(self, language: str, key: str, source: str, text: str) -> None:
        strings = self._strings
        broken, unknown, left_out = differences(source, text, strings.texts[strings.first].get(key, ""))
        if not (broken or unknown or left_out):
            return
        hint = f"In {show(strings.first)} it is {show(source)}."
        if broken or unknown:
            faults = f"has {', '.join(unknown)}, which its source lacks" if unknown else f"has {broken[0]}"
            self._errors.append(self._at(language, key, f"{_text(language, key)} {faults}", hint))
        elif not (key in strings.forms and key.endswith(".one")):
            message = f"{_text(language, key)} lacks {', '.join(left_out)}"
            self._warnings.append(self._at(language, key, message, hint))

    def _at(self, language: str, key: str, message: str, hint: str | None = None) -> Attribution:
        origin = row_origin(0, encode_key((language, key)))
        return Attribution(Diagnostic(message, self._table, hint=hint), self._job.name, origin)


def _text(language: str, key: str) -> str:
    return f"the {show(language)} text of {show(key)}"
