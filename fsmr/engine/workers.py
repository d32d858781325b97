"""Starts the executor when there is work for it, and anew when code that it has loaded changes."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from fsmr.config.model import Config, Job
from fsmr.engine.options import Options
from fsmr.sources.dependencies import Watchlist
from fsmr.tasks import Setup

if TYPE_CHECKING:
    from fsmr.engine.executors.pool import Pool


class Workers:
    def __init__(
        self, config: Config, jobs: dict[str, Job], options: Options, notice: Callable[[str], None]
    ) -> None:
        self._options, self._notice = options, notice
        self.memory = max(options.memory // options.worker_count, 1)
        self.are_threads = options.executor == "thread"
        self._setup = Setup(config, jobs, self.memory, [os.path.abspath(folder) for folder in sys.path])
        self._pool: Pool | None = None
        self._loaded = Watchlist()
        self._variables: dict[str, str] = {}  # the environment that the workers were given
        self._build: ExitStack | None = None
        self._is_entered = self._is_spoilt = False

    @contextmanager
    def building(self) -> Iterator[None]:
        if self._is_spoilt or self._loaded.has_changed() or (self._pool and self._variables != os.environ):
            self.close()
        self._is_entered = self._is_spoilt = False
        with ExitStack() as self._build:
            self._build.callback(setattr, self, "_build", None)
            yield

    @property
    def are_running(self) -> bool:
        return self._pool is not None

    def pool(self) -> "Pool":
        if self._pool is None:
            self._variables = dict(os.environ)
            self._pool = self._start()
        if self._build and not self._is_entered:
            self._is_entered = True
            self._build.callback(self._close_if_busy)
            self._build.enter_context(self._pool.building())
        return self._pool

    def have_loaded(self, dependencies: dict[str, bytes], is_complete: bool) -> None:
        """A task that crashed has not said what it loaded, so its worker cannot be kept for another build."""
        self._loaded.add(dependencies)
        self._is_spoilt |= not is_complete

    def _close_if_busy(self) -> None:
        """After a build that ended early, tasks may still be running."""
        if self._pool and not self._pool.is_idle:
            self.close()

    def stop(self) -> None:
        """No more tasks will come, so they can end while the host commits."""
        self._is_spoilt = True
        if self._pool:
            self._pool.stop()

    def close(self) -> None:
        pool, self._pool, self._loaded = self._pool, None, Watchlist()
        if pool:
            pool.close()

    def _start(self) -> "Pool":
        # Imported here, so that a build with nothing to do loads none of them.
        options, count = self._options, self._options.worker_count
        if self.are_threads:
            from fsmr.engine.executors.thread import ThreadPool

            return ThreadPool(self._setup, count)
        if options.executor == "dask":
            from fsmr.engine.executors.dask.cluster import ClusterPool

            return ClusterPool(self._setup, count, options.scheduler, self._notice)
        from fsmr.engine.executors.process import ProcessPool

        return ProcessPool(self._setup, count, options.early_worker)
