"""Finds the store, the table and the row that a person names."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, islice

from fsmr.core.fields import WHOLE_NUMBER
from fsmr.core.keys import BadKey, Element, Key, elements_of
from fsmr.core.suggest import did_you_mean
from fsmr.core.wording import show
from fsmr.export.jsonform import allow_deep_values
from fsmr.opening import is_pack
from fsmr.store import soundness
from fsmr.store.connection import claim, file_id
from fsmr.store.environment import EXPORT_SEAL, DamagedStore, StoreError
from fsmr.store.reader import Tables
from fsmr.store.runs import Damaged
from fsmr.store.table import Table

_KEYS_FOR_A_HINT = 50_000


@contextmanager
def open_build(argument: str) -> Iterator[Mapping[str, Table]]:
    """The tables of a pack, or of a store's newest build."""
    if is_pack(argument):
        from fsmr.export.pack.tables import Pack

        allow_deep_values()
        yield Pack(argument)
    else:
        with open_store(argument) as store, store.snapshot() as build:
            yield build


@contextmanager
def open_store(argument: str) -> Iterator[Tables]:
    """The store in a folder, or the one that a config builds."""
    with checked(folder := store_folder(argument)), Tables(folder) as store:
        yield store


@contextmanager
def checked(folder: str) -> Iterator[None]:
    """Around the opening and reading of a store. Raises DamagedStore."""
    allow_deep_values()
    with claim(folder) as is_free:
        # An export has its seal instead.
        if is_free and file_id(folder) and not os.path.exists(os.path.join(folder, EXPORT_SEAL)):
            soundness.check(folder)
    try:
        yield
    except Damaged:
        raise DamagedStore(folder, "damaged") from None


def store_folder(argument: str) -> str:
    if is_pack(argument):
        raise StoreError(f"{argument} is a pack, which has no record of its build; name the store")
    is_config = os.path.isfile(argument) or argument.endswith((".yaml", ".yml"))
    if os.path.isdir(argument) or not is_config:
        return argument
    if argument.endswith(".mdb"):
        raise StoreError(f"{argument} is part of a store; name the folder that holds it")
    from fsmr.config.read import read_output

    return read_output(argument)


def find_table(tables: Mapping[str, Table], name: str) -> Table:
    if name in (names := list(tables)):
        return tables[name]
    listed = f"Its tables are: {', '.join(names)}." if 0 < len(names) <= 20 else None
    raise _missing(f"the store has no table {show(name)}", did_you_mean(name, names) or listed)


def find_row(tables: Mapping[str, Table], table: str, words: list[str]) -> Key:
    """The key that these words spell. Each is an int if that finds a row, or else text, or else bytes."""
    rows = find_table(tables, table)
    longer = None
    for key in _first_keys(rows, (), words):
        if len(elements_of(key)) == len(words):
            return key
        longer = key
    wanted = tuple(readings(word)[0] for word in words)
    message = f"the table {show(table)} has no key {show(wanted if len(words) > 1 else wanted[0])}"
    if longer is not None:
        raise _missing(message, f"Longer keys start so, such as {show(longer)}. Give a word for each part.")
    if isinstance(wanted[-1], int):  # numbers that are spelt alike have nothing to do with each other
        raise StoreError(message)
    # In a large table, the keys that start alike are the likeliest.
    near = islice(rows.range(words[0][:1].encode(errors="replace").decode()), _KEYS_FOR_A_HINT)
    keys = chain(islice(rows, _KEYS_FOR_A_HINT), (key for key, _ in near))
    spelt = (" ".join(map(str, elements_of(key))) for key in keys)
    raise _missing(message, did_you_mean(" ".join(words), spelt))


def _first_keys(table: Table, start: tuple[Element, ...], words: list[str]) -> Iterator[Key]:
    """For each reading of the words, the first key that starts with it. Dead ends are left early."""
    for element in readings(words[0]):
        try:
            first = next(table.prefix((*start, element)), None)
        except BadKey:
            continue
        if first is not None:
            yield from _first_keys(table, (*start, element), words[1:]) if words[1:] else [first[0]]


def readings(word: str) -> list[Element]:
    number = [int(word)] if WHOLE_NUMBER.fullmatch(word) else []
    return [*number, word, os.fsencode(word)]


def _missing(message: str, hint: str | None) -> StoreError:
    return StoreError(f"{message}\n  {hint}" if hint else message)
