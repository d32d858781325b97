"""Slow calls are described anew every second. A log wants to hear of them less often."""

from time import monotonic

_SECONDS = 30


class Reminders:
    def __init__(self) -> None:
        self._count, self._due = 0, 0.0

    def lines(self, calls: list[str]) -> list[str]:
        """All the calls when there is one more or it is time again, and otherwise none."""
        is_news, self._count = len(calls) > self._count, len(calls)
        if not is_news and monotonic() < self._due:
            return []
        self._due = monotonic() + _SECONDS
        return [f"still running: {call}" for call in calls]
