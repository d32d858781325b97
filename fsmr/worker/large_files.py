"""Maps a large file of records a batch at a time, and of those only the ones that have changed.

For the built-in `records`, whose pair depends on nothing but the record and its directory files.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import ormsgpack
import xxhash

from fsmr.config.model import Job, Loader
from fsmr.core.diagnostics import Failure
from fsmr.formats.stretches import CUT_LOADERS, Earlier, Stretch
from fsmr.plan.mappers import RECORDS
from fsmr.plan.pairs import Pairs
from fsmr.state.record_index import Matching, RecordIndex
from fsmr.worker import mappers
from fsmr.worker.plugin.inputs import File

LARGE_BYTES = 64 << 10
_BATCH = 4096
_MOST_KEYS = 50_000

# Text that is a date, and a formula's error, must not pass for the plain text that they show.
_EXACTLY = ormsgpack.OPT_NON_STR_KEYS | ormsgpack.OPT_PASSTHROUGH_SUBCLASS | ormsgpack.OPT_PASSTHROUGH_BIG_INT


def goes_by_records(job: Job, loader: Loader, size: int) -> bool:
    if size < LARGE_BYTES:  # first, since this is asked of every file for every job
        return False
    is_built_in = job.mapper is RECORDS and job.numbers_records and not loader.is_plugin
    return is_built_in and loader.format.structured and not (job.single or job.split)


def can_stream(job: Job, loader: Loader) -> bool:
    """Whether the file may be read a stretch at a time, and some passed over."""
    can_be_cut = loader.format.tabular or loader.use in CUT_LOADERS
    return can_be_cut and "multi_row" not in loader.options and "at" not in job.params


def changes_in(file: File, earlier: bytes | None) -> "Changes | None":
    """None if the file lacks an optional section, and so is no large file of records."""
    params = file._scope.job.params
    is_passed_over = params.get("optional") and not mappers.has_section(file.data, params.get("at"))
    return None if is_passed_over else Changes(file, earlier)


class Changes:
    """The `Chooser` of a file's records."""

    def __init__(self, file: File, earlier: bytes | None) -> None:
        self._file, self._params = file, file._scope.job.params
        self.matching = Matching(RecordIndex.decode(earlier) if earlier else RecordIndex(), _MOST_KEYS)
        [self._seed] = _digests([file.inherited if self._params.get("inherit") else None], 0)
        key = self._params["key"]
        self._counts = mappers.ROW_KEY in (key if isinstance(key, list) else [key])
        self._positions: Sequence[int] = ()
        self._numbers: Sequence[int] = ()

    def batches(self) -> Iterator[tuple[Pairs, Sequence[int], Sequence[int]]]:
        """The pairs of some changed records, and those records' positions and numbers."""
        file = self._file
        if file._loaded.is_unread:
            for records in file._loaded.record_blocks(self):
                yield self._keyed(records, (), True)
        if not file._loaded.is_unread:  # from the start, or since a stretch that left a doubt
            start, data = mappers.find_records(file.data, file._scope.job)
            records = data if isinstance(data, list) else [] if data is None else [data]
            for first in range(self.matching.count, len(records), _BATCH):
                batch = records[first : first + _BATCH]
                chosen = [batch[place] for place in self.choose(b"", batch, None)]
                yield self._keyed(chosen, start, isinstance(data, list))
        if file._loaded.errors and not file._scope.job.reads_as:  # as for a file that is parsed beforehand
            raise Failure(*file._loaded.errors)

    def _keyed(
        self, records: list[Any], start: mappers.Path, is_list: bool
    ) -> tuple[Pairs, Sequence[int], Sequence[int]]:
        assert len(records) == len(self._positions)
        pairs = mappers.keyed_records(self._file, self._positions, records, start, is_list)
        return pairs, self._positions, self._numbers

    def earlier(self, context: bytes) -> Earlier:
        seed = xxhash.xxh3_64_intdigest(context, self._seed)
        stretches = {opening: Stretch(*each) for opening, each in self.matching.old_stretches(seed).items()}
        keep = partial(self.matching.keep_stretch, seed, not self._counts)
        return Earlier(stretches, keep, self.matching.is_searching)

    def choose(self, context: bytes, rows: Sequence[Any], stretch: Stretch | None) -> Sequence[int]:
        first, seed = self.matching.count, xxhash.xxh3_64_intdigest(context, self._seed)
        if stretch:
            self.matching.note_stretch(seed, stretch, len(rows))
        written = zip(range(first, first + len(rows)), rows, strict=True) if self._counts else rows
        places, self._numbers = self.matching.choose(_digests(written, seed))
        is_all = len(places) == len(rows)
        self._positions = range(first, first + len(rows)) if is_all else [first + place for place in places]
        return places


def _digests(values: Iterable[Any], seed: int) -> list[int]:
    # This runs for every record, and arguments by keyword would add a third to its time.
    packed = map(ormsgpack.packb, values, repeat(_with_its_type), repeat(_EXACTLY))
    return list(map(xxhash.xxh3_64_intdigest, packed, repeat(seed)))


def _with_its_type(value: Any) -> list[str]:
    return [type(value).__name__, repr(value)]
