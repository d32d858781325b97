"""Turns findings about rows into diagnostics at the lines where the rows were written."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from fsmr.config.model import Config
from fsmr.diagnostics import Diagnostic
from fsmr.sources.origins import about_file
from fsmr.state.trails import Trail, Trails
from fsmr.store.keys import decode_key
from fsmr.tasks import Certainty, Crash, Finding, Locate, Located
from fsmr.wording import show


class Traced(NamedTuple):
    diagnostic: Diagnostic
    certainty: Certainty
    trails: Sequence[Trail] = ()


class Locating:
    def __init__(
        self,
        config: Config,
        trails: Trails,
        task_for: Callable[[str, bytes], Locate],
        run: Callable[[Iterable[Locate]], Iterator[tuple[Locate, list[Located] | Crash]]],
    ) -> None:
        """`task_for` makes a task without queries for a job and an origin, and `run` has workers answer."""
        self._config, self._trails, self._task_for, self._run = config, trails, task_for, run

    def resolve(self, findings: Sequence[Finding]) -> list[Traced]:
        trails = [self._trails.of(each) for each in findings]
        tasks: dict[tuple[str, bytes], Locate] = {}
        tickets: dict[int, list[tuple[str, bytes, int]]] = defaultdict(list)
        for trail in (trail for some in trails for trail in some):
            for job, origin, query in trail.leads:
                if (job, origin) not in tasks:
                    tasks[job, origin] = self._task_for(job, origin)
                tickets[id(trail)].append((job, origin, len(tasks[job, origin].queries)))
                tasks[job, origin].queries.append(query)
        answers: dict[tuple[str, bytes], list[Located]] = {}
        for task, found in self._run(tasks.values()) if tasks else ():
            if isinstance(found, Crash):
                found = [Located(Certainty.FILE, about_file(self._config.sources, task.origin))] * len(
                    task.queries
                )
            answers[task.job, task.origin] = found

        def best(trail: Trail) -> Located:
            found = (answers[job, origin][number] for job, origin, number in tickets[id(trail)])
            return max(found, key=lambda each: each.certainty)

        return [
            self._settle(finding, [best(trail) for trail in some if trail.leads], some)
            for finding, some in zip(findings, trails, strict=True)
        ]

    def _settle(self, finding: Finding, places: list[Located], trails: list[Trail]) -> Traced:
        found = finding.diagnostic
        if found.path:
            return Traced(found, Certainty.DEFAULT)
        if not places:
            places = [Located(Certainty.FILE, self._config.text.problem(("jobs", found.job), ""))]
        elif len(places) > 1:
            listed = self._listed([each.diagnostic for each in places], trails)
            found, places = found._replace(message=f"{found.message}: at {listed}"), places[1:]
        certainty, place = places[0]
        placed = place._replace(message=found.message, job=found.job, trace=found.trace, hint=found.hint)
        return Traced(placed, Certainty(certainty), trails)

    def _listed(self, places: list[Diagnostic], trails: list[Trail]) -> str:
        several = len(self._config.sources) > 1
        names = [
            f"{f'{each.source}/' * several}{each.path}{f':{each.cell or each.line}' * bool(each.line)}"
            for each in places
        ]
        rows = [decode_key(trail.rows[1][1]) for trail in trails if len(trail.rows) > 1]
        if len(set(names)) < len(set(rows)) == len(names):  # the rows have inherited from one place
            names = [f"{name} (row {show(row)})" for name, row in zip(names, rows, strict=True)]
        return f"{', '.join(names[:-1])} and {names[-1]}"
