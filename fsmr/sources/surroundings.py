"""The files around a job: all that code which fsmr cannot see into might have read."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from fsmr.config.globs import Glob, Matcher, split_glob
from fsmr.config.model import Config, Job, receipt_of
from fsmr.core.paths import Root
from fsmr.sources import disk

MAX_FILES = 20_000
_LEFT_OUT = ("__pycache__", "node_modules")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


class Surroundings(NamedTuple):
    roots: list[str]  # the config's folder first
    written: list[str]  # by fsmr
    sources: list[str]
    inputs: list[str]  # the job's own patterns
    excluded: list[str]

    @classmethod
    def of(cls, job: Job, config: Config) -> "Surroundings":
        sources = [source.root for source in config.sources]
        exported = [path for export in config.exports.values() for path in export.paths]
        written = [config.output, *exported, *map(receipt_of, exported)]
        roots = list(dict.fromkeys([config.folder, *config.plugin_path, *sources]))
        return cls(roots, written, sources, list(job.files), [*config.exclude, *job.exclude])

    @classmethod
    def from_subject(cls, subject: str) -> "Surroundings":
        return cls(*json.loads(subject))

    def as_subject(self) -> str:
        """As the subject of a dependency, which can then be measured without the config."""
        return json.dumps(self)

    def moved(self, move: Callable[[str], str]) -> "Surroundings":
        roots, written, sources = (list(map(move, some)) for some in (self.roots, self.written, self.sources))
        return self._replace(roots=roots, written=written, sources=sources)

    def names(self, files: list[str]) -> Iterator[str]:
        """Relative to the config, so that they stay the same when the project moves."""
        return map(Root(self.roots[0]).relative, files)

    def files(self) -> list[str]:
        """In order. It stops at one more than MAX_FILES."""
        return sorted(islice(self._walk(), MAX_FILES + 1))

    def _walk(self) -> Iterator[str]:
        globs = [Glob(segments, shy=True) for pattern in self.inputs for segments in split_glob(pattern)]
        wanted = len(globs)
        for segments in (segments for pattern in self.excluded for segments in split_glob(pattern)):
            globs += [Glob(segments, shy=False), Glob((*segments, "**", "*"), shy=False)]
        at_source = Matcher.at_root(globs)

        def is_input(matcher: Matcher, name: str) -> bool:
            return max(matcher.matches(matcher.outcome(name)), default=wanted) < wanted

        written = set(map(os.path.realpath, self.written))
        sources = set(map(os.path.realpath, self.sources))
        # By real path, since links may lead anywhere.
        waiting: list[tuple[str, Matcher | None]] = [(root, None) for root in self.roots]
        visited: set[str] = set()
        while waiting:
            folder, matcher = waiting.pop()
            if (real := os.path.realpath(folder)) in visited or real in written:
                continue
            visited.add(real)
            matcher = at_source if real in sources else matcher
            entries = _entries(folder)
            if folder not in self.roots and any(entry.name in _ENVIRONMENT_MARKS for entry in entries):
                continue
            for entry in entries:
                if os.path.isdir(entry):
                    if not entry.name.startswith(".") and entry.name not in _LEFT_OUT:
                        waiting.append(
                            (os.path.join(folder, entry.name), matcher and matcher.enter(entry.name))
                        )
                elif os.path.join(real, entry.name) not in written and not (
                    matcher and is_input(matcher, entry.name)
                ):
                    yield os.path.join(folder, entry.name)


def _entries(folder: str) -> list[disk.Entry]:
    with suppress(OSError):
        return sorted(disk.entries(folder), key=lambda entry: entry.name)
    return []
