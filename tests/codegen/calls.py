"""Asks a driver for rows by key, range and index, and works out from plain rows what it must answer."""

import random
from itertools import product

from codegen.drivers import calls_of

from fsmr.codegen.model import describe
from fsmr.codegen.python import NAMING
from fsmr.core.fields import values_at
from fsmr.core.keys import elements_of
from fsmr.export.pack.schema import ValueKind


class Calls:
    """Python's order of tuples is that of a typed key."""

    def __init__(self, driver):
        self._driver, self.reader = driver, describe(driver.system, NAMING)
        self.all, self._notation = calls_of(self.reader), driver.expects({})

    def sample(self, rows, size):
        """Of each kind of call but `translate`, some with arguments that these rows have."""
        generator, asked = random.Random(5), []
        for call in (each for each in self.all if each.method != "translate"):
            keys = [key for key, _ in _entries(call, rows) if None not in key[: len(call.shapes)]]
            for _ in range(min(size, 2 * len(keys))):
                low, high = generator.choices(range(len(keys)), k=2)
                high = min(high, low + 20)
                asked.append((call, (keys[low] + keys[high])[: len(call.shapes)]))
        return asked

    def request(self, asked, *files, language=""):
        numbers = {id(call): number for number, call in enumerate(self.all)}
        calls = ([numbers[id(call)], *map(self._word, call.shapes, parts)] for call, parts in asked)
        return "calls", language, ";".join(" ".join(map(str, words)) for words in calls), *files

    def expected(self, asked, rows):
        entries = {id(call): _entries(call, rows) for call in {id(call): call for call, _ in asked}.values()}
        return [
            [self.value(call.table.value, row) for row in _rows(call, parts, entries[id(call)])]
            for call, parts in asked
        ]

    def value(self, shape, value):
        return self._notation._value(shape, value, False)

    def _word(self, shape, value):
        return int(value) if shape.kind is ValueKind.BOOL else self.value(shape, value)


def _entries(call, rows):
    """Each key of the call's table or index, in order, with its row."""
    entries = sorted((elements_of(key), row) for key, row in rows[call.table.name].items())
    if not call.index:
        return entries
    paths = [each.name for each in call.index.parameters]
    entries = [(key, row) for _, row in entries for key in product(*(_values(row, path) for path in paths))]
    return sorted(entries, key=lambda entry: [(part is not None, part) for part in entry[0]])


def _values(row, path):
    items = (item for _, each in values_at(row, path) for item in (each if type(each) is list else [each]))
    return set(items) - {None} or [None]


def _rows(call, parts, entries):
    if call.method == "floor":
        return [row for key, row in entries if key <= parts][-1:]
    if call.method == "between":
        low, high = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        return [row for key, row in entries if low <= key <= high]
    return [row for key, row in entries if key[: len(parts)] == parts]
