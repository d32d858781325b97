"""Keeps a number of slots busy. An executor is a kind of slot."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from fsmr.tasks import Ask, Lookup, Outcome, Round, Task
from fsmr.worker.status import Call

_CHECK_SECONDS = 0.1
_PATIENCE_SECONDS = 0.04  # that tasks wait for busy workers before more are started, which takes longer
_POLL_SECONDS = 0.005  # while they wait
_QUICK_SECONDS = 0.5  # a task is not asked for its call before it has run this long


class Slot:
    def run(self, round: Round, task: Task, ask: Ask) -> Outcome:
        """Run one task and wait for it. Called on a thread of its own."""
        raise NotImplementedError

    def start(self) -> None:
        """Get ready without waiting: work is coming."""

    @property
    def is_ready(self) -> bool:
        """Whether a task would begin at once."""
        return True

    def check(self) -> None:
        """Called now and then during a task, to end one that has run out of time."""

    def call(self) -> Call | None:
        """The call of plugin code that the task is in."""
        return None

    def stop(self) -> None:
        """Begin an orderly end without waiting."""

    def close(self) -> None:
        """End now, or shortly after `stop`."""


class Finished(NamedTuple):
    task: Task
    outcome: Outcome
    slot: int
    start: float
    end: float


class Running(NamedTuple):
    task: Task
    call: Call
    seconds: float  # that the call has run, at least


class _Busy:
    def __init__(self, task: Task) -> None:
        self.task, self.since, self.call = task, time.monotonic(), 0  # the number of the call seen last


class Pool:
    def __init__(self, slots: Sequence[Slot]) -> None:
        self.slots = slots
        self._busy: dict[int, _Busy] = {}

    def start(self) -> None:
        for slot in self.slots:
            slot.start()

    def building(self) -> AbstractContextManager[None]:
        """Entered for the length of each build."""
        return nullcontext()

    def alone(self) -> AbstractContextManager["Pool"]:
        """One fresh worker on this machine, for a job that keeps state."""
        raise NotImplementedError

    @property
    def is_idle(self) -> bool:
        return not self._busy

    def run(
        self,
        round: Round,
        tasks: Iterable[Task],
        again: deque[Task],
        serve: Ask,
        tick: Callable[[list[Running]], None] = lambda running: None,
    ) -> Iterator[Finished]:
        """Yield tasks as they finish. The caller may add to `again` meanwhile; those go first.

        `serve` is called on this thread, because an LMDB write transaction belongs to one. So is `tick`,
        ten times a second.
        """
        events: SimpleQueue[Any] = SimpleQueue()
        coming, waiting = iter(tasks), deque[Task]()  # those that wait have a free slot, which is not ready
        impatient_at = time.monotonic() + _PATIENCE_SECONDS

        def fill() -> None:
            free = [number for number in range(len(self.slots)) if number not in self._busy]
            waiting.extend(islice(coming, max(len(free) - len(again) - len(waiting), 0)))
            free.sort(key=lambda number: not self.slots[number].is_ready)
            for number in free[: len(again) + len(waiting)]:
                if self.slots[number].is_ready or not self._busy:
                    task = (again or waiting).popleft()
                    self._busy[number] = _Busy(task)
                    threading.Thread(
                        target=self._work, args=(number, round, task, events), daemon=True
                    ).start()
                elif time.monotonic() > impatient_at:
                    self.slots[number].start()

        fill()
        checked = time.monotonic()
        while self._busy:
            if time.monotonic() - checked >= _CHECK_SECONDS:
                checked = time.monotonic()
                for number in self._busy:
                    self.slots[number].check()
                tick(list(self._running(checked)))
            try:
                event = events.get(timeout=_POLL_SECONDS if again or waiting else _CHECK_SECONDS)
            except Empty:
                fill()
                continue
            if isinstance(event, BaseException):
                raise event
            if isinstance(event, Finished):
                del self._busy[event.slot]
                fill()  # before the caller's work, so that no worker waits for it
                yield event
                fill()
            else:
                lookup, reply = event
                reply.put(serve(lookup))
                if again or waiting:
                    fill()

    def stop(self) -> None:
        if self.is_idle:
            for slot in self.slots:
                slot.stop()

    def close(self) -> None:
        self.stop()
        for slot in self.slots:
            slot.close()

    def _running(self, now: float) -> Iterator[Running]:
        for number, busy in self._busy.items():
            if (busy.call or now - busy.since > _QUICK_SECONDS) and (call := self.slots[number].call()):
                if call.number != busy.call:
                    busy.call, busy.since = call.number, now
                yield Running(busy.task, call, now - busy.since)

    def _work(self, number: int, round: Round, task: Task, events: SimpleQueue[Any]) -> None:
        def ask(lookup: Lookup) -> Any:
            reply: SimpleQueue[Any] = SimpleQueue()
            events.put((lookup, reply))
            return reply.get()

        start = time.perf_counter()
        try:
            outcome = self.slots[number].run(round, task, ask)
            events.put(Finished(task, outcome, number, start, time.perf_counter()))
        except BaseException as error:
            events.put(error)
