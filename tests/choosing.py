"""Reads one version of a file after another, and passes over the stretches that it knows."""

from collections import defaultdict

from fsmr.formats.stretches import Earlier


class Reader:
    """A `Chooser` that keeps the records of each stretch, as a build does."""

    def __init__(self, blocks):
        self._blocks, self._old, self.passed_over = blocks, {}, 0

    def load(self, file):
        self._new, self._records, self.passed_over = defaultdict(dict), [], 0
        for block in self._blocks(file, self):
            self._note(*self._chosen, block)
        self._old = self._new
        return self._records

    def choose(self, context, rows, stretch):
        self._chosen = context, stretch
        return range(len(rows))

    def earlier(self, context):
        old = self._old.get(context, {})

        def pass_over(stretch):
            self._note(context, stretch, old[stretch.opening][1])
            self.passed_over += len(old[stretch.opening][1])
            return True

        return Earlier({opening: each[0] for opening, each in old.items()}, pass_over)

    def _note(self, context, stretch, records):
        self._records += records
        if stretch:
            self._new[context][stretch.opening] = stretch, records
