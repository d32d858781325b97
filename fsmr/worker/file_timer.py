"""Times the files of a map task, leaving out what would have fallen on any file in their place."""

import gc
import heapq
import sys
from time import perf_counter
from typing import Self

from fsmr.worker.sorter import Sorter

SLOWEST_KEPT = 10
# A file that made the worker import its loader or plugin is listed only if that cannot explain its time.
_LONGEST_IMPORT = 1.0


class FileTimer:
    def __init__(self, sorter: Sorter) -> None:
        self._sorter = sorter
        self._timings: list[tuple[float, bytes]] = []
        self._started = self._collecting = self._collecting_since = 0.0
        self._modules = 0

    def __enter__(self) -> Self:
        gc.callbacks.append(self._on_collection)
        return self

    def __exit__(self, *_: object) -> None:
        gc.callbacks.remove(self._on_collection)

    def start(self) -> None:
        self._started, self._modules = self._now(), len(sys.modules)

    def stop(self, origin: bytes) -> None:
        seconds = self._now() - self._started
        if len(sys.modules) == self._modules or seconds > _LONGEST_IMPORT:
            self._timings.append((seconds, origin))

    def slowest(self) -> list[tuple[float, bytes]]:
        return heapq.nlargest(SLOWEST_KEPT, self._timings)

    def _now(self) -> float:
        """A clock that stands still during sorting and garbage collection."""
        return perf_counter() - self._sorter.seconds - self._collecting

    def _on_collection(self, phase: str, _: object) -> None:
        if phase == "start":
            self._collecting_since = perf_counter()
        elif self._collecting_since:
            self._collecting += perf_counter() - self._collecting_since
