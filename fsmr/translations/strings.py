"""A whole string table: the source of each translation, and what each language lacks."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from operator import itemgetter
from typing import Any

from fsmr.config.model import Job
from fsmr.core.keys import after_prefix, decode_key, encode_key
from fsmr.core.unpacking import unpack_rows
from fsmr.core.values import unpack
from fsmr.translations.plurals import CATEGORIES, Form, forms_by_key, plural_forms


class Strings:
    def __init__(self, job: Job, rows: Iterable[tuple[bytes, bytes]]) -> None:
        """The rows come in order of key. They are decoded a language at a time, in a third of the time."""
        self.job, self.first = job, job.languages[0]
        self.texts: dict[str, dict[str, str]] = {}
        self._spoilt: set[str] = set()  # a failed build has left a marker in place of one of their texts
        packed = dict(rows)
        keys, values, name_of = list(packed), list(packed.values()), cache(decode_key)
        for language in job.languages:
            prefix = encode_key(language)
            start, stop = bisect_left(keys, prefix), bisect_left(keys, after_prefix(prefix))
            names = map(name_of, map(itemgetter(slice(len(prefix), None)), keys[start:stop]))
            texts: dict[Any, Any] = dict(zip(names, unpack_rows(values[start:stop]), strict=True))
            if {*map(type, texts.values())} - {str}:
                self._spoilt.update(key for key, text in texts.items() if type(text) is not str)
                texts = {key: text for key, text in texts.items() if type(text) is str}
            self.texts[language] = texts

    @cached_property
    def plurals(self) -> set[str]:
        return {form.plural for form in self.forms.values()}

    @cached_property
    def forms(self) -> dict[str, Form]:
        return forms_by_key(self.job, self.texts[self.first])

    @cached_property
    def sources(self) -> dict[str, str]:
        """What each key is translated from."""
        texts = self.texts[self.first]
        return texts | {key: texts[self.key_of_source(key)] for key in self.forms}

    def needed(self, language: str) -> set[str]:
        """The keys that a language should have."""
        forms = {key for key, form in self.forms.items() if form.category in plural_forms(language)}
        return (self.texts[self.first].keys() - self.forms.keys()) | forms

    def in_order(self, keys: Iterable[str]) -> list[str]:
        """A plural's forms come in CLDR's order."""

        def place(key: str) -> tuple[str, int]:
            form = self.forms.get(key)
            return (form.plural, CATEGORIES.index(form.category)) if form else (key, -1)

        return sorted(keys, key=place)

    def missing(self, language: str) -> list[str]:
        return self.in_order(self.needed(language).difference(self.texts[language], self._spoilt))

    def without_source(self, language: str) -> list[str]:
        return sorted(self.texts[language].keys() - self.sources.keys() - self._spoilt)

    def translated(self, language: str) -> Iterator[tuple[str, str, str]]:
        """The key, source and text of each translation."""
        sources = self.sources
        texts = () if language == self.first else self.texts[language].items()
        return ((key, sources[key], text) for key, text in texts if key in sources)

    def noted(self, param: str, key: str, notes: Mapping[bytes, bytes]) -> Any:
        """What the column that a param names has for a key, or else for its plural. See `notes_of`."""
        packed = notes.get(encode_key((param, key))) or notes.get(
            encode_key((param, self.key_of_source(key)))
        )
        return packed and unpack(packed)

    def key_of_source(self, key: str) -> str:
        return f"{self.forms[key].plural}.other" if key in self.forms else key
