"""Random changes of random sheets give just the data that was asked for, and their opposites undo them."""

import os
import random
from collections import Counter

import pytest
import yaml
from declared import system_of
from random_sheets import RandomSheet

from fsmr.formats.changes import changed
from fsmr.formats.content import RawFile
from fsmr.formats.sheets.records import grids
from fsmr.types import loading
from fsmr.types.model import Named

SHEETS = int(os.environ.get("FSMR_SHEETS", 20))


class Subject:
    def __init__(self, seed, loader):
        self.sheet = RandomSheet(random.Random(seed), loader)
        self._system = system_of(yaml.safe_dump(self.sheet.types, sort_keys=False))

    def _file(self, content):
        file = RawFile(self.sheet.loader, content, self.sheet.options, 1)
        return self._system, Named("Row"), file, loading.Records()

    def records(self, content):
        records, errors = loading.load(*self._file(content))
        assert [each.message for each in errors] == []
        return records

    def columns(self, content):
        return [grid.columns for grid in grids(self._file(content)[2])]

    def edited(self, content, changes):
        return loading.document(*self._file(content)).edit(changes).content


def settled(records):
    """A field with no value is as good as one that is not given."""
    return [{name: each for name, each in record.items() if each not in (None, [])} for record in records]


@pytest.mark.parametrize("loader", ["csv", "tsv", "xlsx"])
def test_a_change_gives_what_was_asked_for_and_its_opposite_undoes_it(loader):
    counts = Counter()
    for seed in range(SHEETS if loader == "csv" else SHEETS // 4):
        subject = Subject(f"{loader}{seed}", loader)
        content, records = subject.sheet.content, subject.records(subject.sheet.content)
        assert settled(records) == settled(subject.sheet.records), seed
        for _ in range(10):
            change, opposite = subject.sheet.random_change(records)
            edited = subject.edited(content, [change])  # a refusal fails the test
            assert settled(subject.records(edited)) == settled(changed(records, [change])), (seed, change)
            undone = subject.edited(edited, [opposite])
            assert settled(subject.records(undone)) == settled(records), (seed, opposite)
            if loader != "xlsx" and subject.columns(edited) == subject.columns(content):
                counts[undone == content] += 1
    # A habit is lost with the only cell that shows it, as 0.50 may be.
    assert counts[False] <= counts[True] // 25


@pytest.mark.parametrize("loader", ["csv", "xlsx"])
def test_many_changes_at_once(loader):
    for seed in range(SHEETS if loader == "csv" else SHEETS // 4):
        subject = Subject(f"many {loader}{seed}", loader)
        records = subject.records(subject.sheet.content)
        some = (subject.sheet.random_change(records)[0] for _ in range(25))
        changes = list(
            {(*each.path[:2], each.action == "insert" and not each.path[1:]): each for each in some}.values()
        )
        gone = {each.path for each in changes if each.action == "delete"}
        changes = [each for each in changes if len(each.path) == 1 or each.path[:1] not in gone]
        edited = subject.edited(subject.sheet.content, changes)
        assert settled(subject.records(edited)) == settled(changed(records, changes)), seed
