"""With `--edit`: the one draft that all tabs share, and its turns among requests."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from fsmr.config.model import Overrides
from fsmr.core.diagnostics import Diagnostic, Failure
from fsmr.engine.options import Options
from fsmr.store.environment import StoreError
from fsmr.web.site.cache import QueryCache, Visit
from fsmr.workspace.draft.draft import Draft


class Editor:
    def __init__(self, secret: str, config_file: str, overrides: Overrides, options: Options) -> None:
        self.secret = secret
        self._open_draft = partial(Draft, config_file, overrides, options=options, notice=_notice)
        self.draft: Draft | None = None
        self.fault = ""  # why there is none
        self._lock, self._cache = threading.RLock(), QueryCache()
        self._is_ahead = False  # of the published tables, as it still is for a moment after saving
        self._followed = 0  # the draft's count of refreshes when the last build was published

    def follow(self, output: str) -> bool:
        """After each build. Returns whether pages may now differ from the published tables."""
        with self._lock:
            if not self.draft or self.draft.output != output:
                self.close()
                try:
                    self.draft, self.fault = self._open_draft(output), ""
                except (StoreError, OSError) as error:
                    self.fault = str(error)
                    return True
            was_ahead, self._is_ahead = self._is_ahead, bool(self.draft.steps)
            self.draft.refresh()
            self._followed = self.draft.refreshes
            return was_ahead or self._is_ahead

    def close(self) -> None:
        with self._lock:
            draft, self.draft, self._cache = self.draft, None, QueryCache()
            if draft:
                draft.close()

    @contextmanager
    def turn(self) -> Iterator[Draft]:
        """Raises Failure."""
        with self._lock:
            if self.draft is None:
                raise Failure(Diagnostic(self.fault or "the first build is still running"))
            yield self.draft

    @contextmanager
    def changing(self) -> Iterator[Draft]:
        with self.turn() as draft:
            self._is_ahead = True
            try:
                draft.catch_up()
                yield draft
            finally:
                self._is_ahead = bool(draft.steps) or draft.refreshes != self._followed

    @contextmanager
    def visit(self) -> Iterator[Visit]:
        """Of the tables with the draft's edits. Raises Failure."""
        with self.turn() as draft, draft.analysis() as analysis:
            assert draft.proposal
            yield self._cache.visit_draft(analysis, draft.proposal, draft.refreshes)

    @contextmanager
    def visit_if_ahead(self) -> Iterator[Visit | None]:
        """Pages of the published tables need not take turns."""
        with ExitStack() as stack:
            visit = None
            if self._is_ahead:
                with suppress(Failure):
                    with self.turn() as draft:
                        if not draft.steps:  # no build tells of a saved file that is put back at once
                            draft.catch_up()
                    visit = stack.enter_context(self.visit())
            yield visit


def _notice(text: str) -> None:
    print(f"fsmr: {text}", file=sys.stderr, flush=True)
