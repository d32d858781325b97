"""The builds that the site has heard of, and the stream that tells browsers of the next."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import NamedTuple

from fsmr.report import Report, RowChange
from fsmr.web.results import BuildResult

BUILDS_KEPT = 50


class History(NamedTuple):
    """All that was known at one moment."""

    version: int  # milliseconds since the epoch, so that it also rises from one run of the site to the next
    results: dict[int, BuildResult]  # by the version that each began, newest first
    output: str | None  # None until the first build has ended

    @property
    def last(self) -> BuildResult | None:
        return next(iter(self.results.values()), None)

    def edits(self, table: str, after: int, until: int) -> list[RowChange] | None:
        """What the builds between two numbers did to a table, oldest first.

        None unless all of it is known, and no row came or went.
        """
        reports = [each.report for each in self.results.values() if each.changed][: max(0, until - after)]
        if not reports or [each.build for each in reports] != list(range(until, after, -1)):
            return None
        edits = [row for each in reversed(reports) for row in each.changes.get(table, ())]
        is_all = len(edits) == sum(each.jobs[table].changed for each in reports if table in each.jobs)
        return edits if is_all and all(each.old and each.new for each in edits) else None


class BuildFeed:
    """Changed in the event loop. Other threads read `builds`, which is replaced whole."""

    def __init__(self) -> None:
        self.builds = History(int(time.time() * 1000), {}, None)
        self._doing = ""
        self._tables: list[str] = []
        self._changed = asyncio.Event()

    def built(self, report: Report, finished: float, output: str | None) -> None:
        version = max(self.builds.version + 1, int(finished * 1000))
        older = list(self.builds.results.items())[: BUILDS_KEPT - 1]
        result = BuildResult(report, finished)
        if result.is_saved:
            result = result._replace(dropped=[name for name in self._tables if name not in report.jobs])
            self._tables = list(report.jobs)
        results = {version: result} | {at: _slimmed(each) for at, each in older}
        self.builds = History(version, results, output)
        self.progressed("")

    def drafted(self) -> int:
        """Pages have changed with no build. Returns their new version."""
        self.builds = self.builds._replace(version=max(self.builds.version + 1, int(time.time() * 1000)))
        self.progressed("")
        return self.builds.version

    def progressed(self, doing: str) -> None:
        self._doing = doing
        self._changed.set()
        self._changed = asyncio.Event()

    async def events(self) -> AsyncIterator[str]:
        """Nothing queues up for a slow browser: when it is ready, it gets what is true then."""
        yield "retry: 500\n\n"
        doing = ""  # what was being done before the browser came may be long over
        while True:
            changed = self._changed
            yield f"data: {json.dumps({'version': self.builds.version, 'doing': doing})}\n\n"
            await changed.wait()
            doing = self._doing


def _slimmed(result: BuildResult) -> BuildResult:
    """Warnings stand from build to build, and only the newest build's are shown."""
    report = result.report
    return result._replace(report=report._replace(warnings=()))
