"""The store as the site reads it: a snapshot for each request, and answers kept until their table changes."""

import threading
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from fsmr.config.model import Config
from fsmr.report import RowChange
from fsmr.store.connection import file_id
from fsmr.store.reader import Snapshot
from fsmr.types.model import TypeSystem
from fsmr.types.system import type_system
from fsmr.web.site.history import History
from fsmr.workspace.analysis import Analysis
from fsmr.workspace.columns import Answer, Rows, ShownTables
from fsmr.workspace.workspace import Workspace

if TYPE_CHECKING:
    from fsmr.workspace.proposal import Proposal

# Kept answers may hold this many values in all, which is some columns and orders of a very large table.
_VALUES_KEPT, _ANSWERS_KEPT = 6_000_000, 500


class Unwanted(Exception):
    """The browser has dropped its request, as it does when another letter is typed."""


class _Versions(Protocol):
    """Says how a table has changed since an answer about it was kept."""

    def of(self, table: str) -> Any: ...

    def edits(self, table: str, since: Any) -> Sequence[RowChange] | None:
        """None unless all of them are known, and no row came or went."""


class _Published(NamedTuple):
    tables: Snapshot
    builds: History

    def of(self, table: str) -> Any:
        return self.tables.identity, self.tables.build

    def edits(self, table: str, since: Any) -> Sequence[RowChange] | None:
        identity, build = since
        if identity != self.tables.identity:
            return None
        if table not in self.tables.changed_since(build):
            return []
        return self.builds.edits(table, build, self.tables.build) or None


class _Drafted(NamedTuple):
    """A build that is taken back leaves its number to the next, so a draft is known by its rows."""

    ground: int
    rows: Mapping[str, Sequence[RowChange]]

    def of(self, table: str) -> Any:
        return self.ground, self.rows.get(table, ())

    def edits(self, table: str, since: Any) -> Sequence[RowChange] | None:
        if since[0] != self.ground:
            return None
        if since[1] is (rows := self.rows.get(table, ())):
            return []
        edits = {key: RowChange(key, new, old) for key, old, new in since[1]}
        edits |= {key: RowChange(key, edits[key].old if key in edits else old, new) for key, old, new in rows}
        differing = [each for each in edits.values() if each.old != each.new]
        return differing if all(each.old and each.new for each in differing) else None


class _Kept:
    def __init__(self) -> None:
        self.lock = threading.Lock()  # so that two requests for the same do the work once
        self.version: Any = None
        self.answer: Any = None


class QueryCache:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._workspace: Workspace | None = None
        self._config: Config | None = None
        self._types: TypeSystem | None = None
        self._kept: dict[Hashable, _Kept] = {}

    @contextmanager
    def visit(self, builds: History) -> Iterator["Visit | None"]:
        """None if nothing has been built. Raises StoreError. A page is finished inside, and sent outside."""
        if (output := builds.output) is None or file_id(output) is None:
            yield None
            return
        with self._lock:
            if self._workspace is None or self._workspace.output != output:
                self.close()
                self._workspace, self._kept = Workspace(output), {}
            workspace = self._workspace
        with workspace.published() as analysis:
            yield self._visit(analysis, _Published(analysis.tables, builds))

    def visit_draft(self, analysis: Analysis, proposal: "Proposal", ground: int) -> "Visit":
        """A cache is for a draft or for the published tables. `ground` stands for the files on disk."""
        visit = self._visit(analysis, _Drafted(ground, proposal.rows))
        visit.proposal = proposal
        return visit

    def _visit(self, analysis: Analysis, versions: _Versions) -> "Visit":
        with self._lock:
            if analysis.config != self._config:
                self._types = type_system(analysis.config) if analysis.config.is_typed else None
                self._config, self._kept = analysis.config, {}
            return Visit(analysis, self._types, versions, self._kept, self._lock)

    def close(self) -> None:
        if self._workspace:
            self._workspace.close()


class Visit(ShownTables):
    """One request's view of one build."""

    tables: Snapshot
    proposal: "Proposal | None" = None  # if the build is of a draft

    def __init__(
        self,
        analysis: Analysis,
        types: TypeSystem | None,
        versions: _Versions,
        kept: dict[Hashable, _Kept],
        lock: threading.Lock,
    ) -> None:
        super().__init__(analysis.tables, analysis.build, types)
        self.analysis, self._kept, self._lock = analysis, kept, lock
        self.config, self._versions = analysis.config, versions
        self.is_unwanted: Callable[[], bool] = lambda: False

    @cached_property
    def sizes(self) -> dict[str, int]:
        """Each table's count of rows, in the order of the config."""
        return {name: len(self.tables[name]) for name in self.config.jobs if name in self.tables}

    def unsaved(self, table: str) -> dict[bytes, bytes | None]:
        """By key, the saved row of each that the draft changes. None if it adds that."""
        rows = self.proposal.rows.get(table, ()) if self.proposal else ()
        return {each.key: each.old for each in rows}

    def keys(self, table: str) -> list[bytes]:
        return self.kept(table, "keys", self.tables[table].raw_keys, lambda keys, edits: keys)

    def of_each_row(self, table: str, question: Hashable, work: Callable[[Rows], list[Any]]) -> list[Any]:
        """An answer for each row, in the order of the keys. After an edit, only its rows are read."""

        def mend(answers: list[Any], edits: Sequence[RowChange]) -> list[Any]:
            keys, answers = self.keys(table), list(answers)  # another request may be reading the old ones
            for edit, answer in zip(edits, work((each.key, each.new or b"") for each in edits), strict=True):
                answers[bisect_left(keys, edit.key)] = answer
            return answers

        return self.kept(table, question, lambda: work(self.scan(table)), mend)

    def scan(self, table: str) -> Rows:
        """Raises Unwanted."""
        rows = self.tables[table].raw()

        def next_batch() -> list[tuple[bytes, bytes]]:
            if self.is_unwanted():
                raise Unwanted
            return list(islice(rows, 1000))

        return chain.from_iterable(iter(next_batch, []))

    def kept(
        self,
        table: str,
        question: Hashable,
        work: Callable[[], Answer],
        mend: Callable[[Answer, Sequence[RowChange]], Answer] | None = None,
    ) -> Answer:
        """The answer to a question about one table, worked out only if that has changed."""
        with self._lock:
            kept = self._kept.pop((table, question), _Kept())
            self._kept[table, question] = kept  # the most recently used go last
        with kept.lock:
            edits = kept.version and self._versions.edits(table, kept.version)
            if edits != []:
                kept.answer = mend(kept.answer, edits) if mend and edits else work()
            kept.version = self._versions.of(table)
            self._forget_the_oldest()
            return kept.answer  # type: ignore[no-any-return]

    def _forget_the_oldest(self) -> None:
        with self._lock:
            values = 0
            for count, (name, kept) in enumerate(reversed(list(self._kept.items()))):
                values += len(kept.answer) if isinstance(kept.answer, list) else 0
                if count > _ANSWERS_KEPT or (values > _VALUES_KEPT and count > 8):
                    del self._kept[name]
