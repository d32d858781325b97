"""Gets expressions the rows of other tables: for a batch at a time, and not with a round trip for each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from fsmr.config.model import Job
from fsmr.core.keys import encode_if_key
from fsmr.core.unpacking import unpack_rows
from fsmr.core.values import unpack
from fsmr.state.summaries import read_prefixes
from fsmr.types.expressions import WHOLE_ROW, Expression
from fsmr.types.model import TypeSystem
from fsmr.types.references import ReferenceFinder
from fsmr.worker.plugin.inputs import Lookups

ROWS_KEPT = 4096  # unpacked, since many rows refer to the same few, and no expression changes a row


class Reach:
    """How far some expressions can get from a row."""

    def __init__(self, system: TypeSystem | None, expressions: Sequence[Expression]) -> None:
        self.hops = max((each.hops for each in expressions), default=0)
        self.fields: dict[str, set[str]] = {}  # that they read, by table
        for table, field in sorted(read for each in expressions for read in each.reads):
            self.fields.setdefault(table, set()).add(field)
        self.finder = lru_cache(None)(lambda table: ReferenceFinder.of_table(system, table, ()))

    def fetch(self, table: str, rows: list[Any], get: Callable[[str, set[bytes]], Iterable[bytes]]) -> None:
        """Asks `get` for all that they may follow from these rows, once for each table and hop."""
        reached = {table: rows}
        for hops_left in reversed(range(self.hops)):
            wanted = defaultdict[str, set[bytes]](set)
            for name, some in reached.items():
                for tables, keys in self.finder(name).in_rows((), some):
                    for each in self.fields.keys() & tables:
                        wanted[each] |= keys - {b""}
            reached = {}
            for name, keys in wanted.items():
                found, fields = get(name, keys), self.fields[name]
                if hops_left:
                    reached[name] = unpack_rows(list(found), None if WHOLE_ROW in fields else fields)


class Follower:
    """Notes what it is asked for, as the ledger of reads names it."""

    def __init__(self, job: Job, lookups: Lookups) -> None:
        self.reads: dict[bytes, None] = {}
        self._prefixes = read_prefixes(job.needs)
        self._row = lru_cache(ROWS_KEPT)(lambda table, key: (row := lookups.get(table, key)) and unpack(row))

    def follow(self, table: str, key: Any) -> Any:
        if not (encoded := encode_if_key(key)):
            return None
        self.reads[self._prefixes[table] + encoded] = None
        return self._row(table, encoded)

    def take_reads(self) -> list[bytes]:
        reads, self.reads = self.reads, {}
        return list(reads)
