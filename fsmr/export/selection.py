"""A table's rows as they ship. Every format reads through here, so none ever holds a hidden one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, Protocol

from msgpack import packb

from fsmr.config.model import Job
from fsmr.core.keys import Key, after_prefix, encode_key
from fsmr.core.unpacking import batches, decode_keys, unpack_rows
from fsmr.core.values import unpack
from fsmr.export.jsonform import Batch
from fsmr.store.reader import Table
from fsmr.translations.plurals import forms_by_key, plural_forms

_BATCH_ROWS, _BATCH_BYTES = 128, 256 << 10
_Texts = dict[bytes, bytes]  # of one language


class RawRows(Protocol):
    def raw(self) -> Iterator[tuple[bytes, bytes]]:
        """Encoded keys and packed values, in key order."""


class Listed:
    def __init__(self, rows: Sequence[tuple[bytes, bytes]]) -> None:
        self._rows = rows

    def raw(self) -> Iterator[tuple[bytes, bytes]]:
        return iter(self._rows)


class Edited:
    """A table in which some rows have other values, or are left out where that is None."""

    def __init__(self, table: RawRows, edits: Mapping[bytes, bytes | None]) -> None:
        self._table, self._edits = table, edits

    def raw(self) -> Iterator[tuple[bytes, bytes]]:
        for key, packed in self._table.raw():
            if (edited := self._edits.get(key, packed)) is not None:
                yield key, edited


class Translated:
    """A string table in some languages, with its gaps filled, and without the hidden keys."""

    def __init__(self, table: Table, job: Job, languages: Sequence[str], hidden: Collection[str]) -> None:
        self._table, self._job, self._languages, self._hidden = table, job, languages, hidden

    def raw(self) -> Iterator[tuple[bytes, bytes]]:
        first, hidden = self._rows(self._job.languages[0]), set(map(encode_key, self._hidden))
        names = set(map(str, decode_keys(tuple(first)))) if first else set()
        plurals: dict[str, dict[str, bytes]] = defaultdict(dict)  # each one's keys, by category
        for name, (plural, category) in forms_by_key(self._job, names).items():
            plurals[plural][category] = encode_key(name)
        for language in sorted(self._languages, key=encode_key):
            own, prefix = self._rows(language), encode_key(language)
            rows = first | own
            for keys in plurals.values():
                rows |= (forms := self._forms(keys, language, own, first))
                if keys["one"] in hidden or keys["other"] in hidden:
                    hidden |= forms.keys() - first.keys()
            yield from ((prefix + key, rows[key]) for key in sorted(rows) if key not in hidden)

    def _forms(self, keys: dict[str, bytes], language: str, own: _Texts, first: _Texts) -> _Texts:
        """A gap takes the language's own `other`, or else the first language's form for the same numbers.

        So Russian's `one`, which is also for 21, is never "a coin".
        """
        numbers, in_first = plural_forms(language), plural_forms(self._job.languages[0])
        forms = {}
        for category, key in keys.items():
            if category in numbers or key in first or key in own:
                is_alike = {*numbers.get(category, ())} <= {*in_first.get(category, ())}
                borrowed = (is_alike and first.get(key)) or first[keys["other"]]
                forms[key] = own.get(key) or own.get(keys["other"]) or borrowed
        return forms

    def _rows(self, language: str) -> _Texts:
        prefix = encode_key(language)
        return {key[len(prefix) :]: text for key, text in self._table.raw(prefix, after_prefix(prefix))}


class Selection:
    def __init__(
        self,
        table: RawRows,
        project: Callable[[Any], Any] | None = None,
        project_key: Callable[[Key], Any] | None = None,
    ) -> None:
        self._table, self._project, self._project_key = table, project, project_key
        self.is_whole = not project  # its values are the store's, so `raw` is quicker than `rows`

    def rows(self) -> Iterator[tuple[Key, Any]]:
        return chain.from_iterable(zip(*batch, strict=True) for batch in self.batches())

    def raw(self) -> Iterator[tuple[bytes, bytes]]:
        rows, project = self._table.raw(), self._project
        return ((key, packb(project(unpack(packed)))) for key, packed in rows) if project else rows

    def key_columns(self) -> list[str]:
        """Names for the elements of the longest key."""
        keys = (decode_keys(encoded) for encoded, _ in self._raw_batches())
        width = max((len(key) for key in chain.from_iterable(keys) if type(key) is tuple), default=1)
        return ["key"] if width == 1 else [f"key{number + 1}" for number in range(width)]

    def batches(self) -> Iterator[Batch]:
        """The rows, several at a time if they are small."""
        for encoded, packed in self._raw_batches():
            keys, values = decode_keys(encoded), unpack_rows(packed)
            yield (
                list(map(self._project_key, keys) if self._project_key else keys),
                list(map(self._project, values) if self._project else values),
            )

    def _raw_batches(self) -> Iterator[tuple[tuple[bytes, ...], tuple[bytes, ...]]]:
        for batch in batches(self._table.raw(), _BATCH_ROWS):
            encoded, packed = zip(*batch, strict=True)
            if sum(map(len, packed)) <= _BATCH_BYTES:
                yield encoded, packed
            else:
                yield from (((key,), (value,)) for key, value in batch)
