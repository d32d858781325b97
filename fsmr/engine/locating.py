"""Gives diagnostics about rows the spans at which the rows were written."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from fsmr.config.model import Config
from fsmr.core.diagnostics import Diagnostic, order_of
from fsmr.core.keys import decode_key
from fsmr.core.values import unpack
from fsmr.core.wording import show
from fsmr.plan.checks import CHECKS
from fsmr.sources.origins import about_file
from fsmr.state.trails import Trail, Trails
from fsmr.tasks import Attribution, Certainty, Crash, Locate, Located

_CANDIDATES_NAMED = 5


class Traced(NamedTuple):
    attribution: Attribution
    diagnostic: Diagnostic
    certainty: Certainty
    trails: Sequence[Trail] = ()
    default: Sequence[Any] | None = None  # the place in the config of a type's default that is at fault
    heirs: Sequence[str] = ()  # the rows that have the mistake by inheritance, and the row itself, as shown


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
        self._declared_at = cache(self._find_declaration)

    def resolve(self, attributions: Sequence[Attribution]) -> list[Traced]:
        trails = [[] if each.diagnostic.path else self._trails.of_attribution(each) for each in attributions]
        tasks: dict[tuple[str, bytes], Locate] = {}
        tickets: dict[int, list[tuple[str, bytes, int]]] = defaultdict(list)
        for trail in (trail for some in trails for trail in some):
            for job, origin, query, *_ in trail.leads:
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

        def candidates(trail: Trail) -> list[Located]:
            return [answers[job, origin][number] for job, origin, number in tickets[id(trail)]]

        return [
            self._settle(attribution, [(trail, candidates(trail)) for trail in some if trail.leads], some)
            for attribution, some in zip(attributions, trails, strict=True)
        ]

    def at_default(self, found: Diagnostic, default: Sequence[Any]) -> Diagnostic:
        place = self._declared_at(tuple(default))
        return _moved(found._replace(message=f"the default does not fit: {found.message}"), place)

    def in_config(self, at: Sequence[Any], message: str) -> Diagnostic:
        """Or in a file of types."""
        return self._declared_at(tuple(at))._replace(message=message)

    def _settle(
        self, attribution: Attribution, answers: list[tuple[Trail, list[Located]]], trails: list[Trail]
    ) -> Traced:
        found = attribution.diagnostic._replace(field=(), is_missing=False)
        if found.path:
            return Traced(attribution, found, Certainty.DEFAULT)
        places = [_best(attribution, *each) for each in answers]
        if not places:
            places = [Located(Certainty.FILE, self._config.text.problem(("jobs", found.job), ""))]
        elif len(places) > 1:
            listed = self._listed([each.diagnostic for each in places], trails, attribution.unnamed)
            blamed = 1 if attribution.choice is None else min(attribution.choice, len(places) - 1)
            found, places = found._replace(message=f"{found.message}: at {listed}"), places[blamed:]
        elif _is_guess(attribution, answers[0][0], places[0]):
            return Traced(attribution, self._among(found, answers[0][1]), Certainty.FILE, trails)
        certainty = Certainty(places[0].certainty)
        if certainty < Certainty.DEFAULT and (default := self._default_behind(attribution)):
            return Traced(attribution, found, Certainty.DEFAULT, trails, default)
        return Traced(attribution, _moved(found, places[0].diagnostic), certainty, trails)

    def _among(self, found: Diagnostic, candidates: list[Located]) -> Diagnostic:
        """With no line, since any of several records may be at fault."""
        files = [
            Diagnostic("", path=each.path, source=each.source, file=each.file) for _, each, _ in candidates
        ]
        if len(set(files)) == 1:
            return _moved(found, files[0])
        places = {
            file if each.is_one_of_many else each.diagnostic
            for file, each in zip(files, candidates, strict=True)
        }
        names = list(dict.fromkeys(map(self._name, sorted(places, key=order_of))))
        listed = ", ".join(names[:_CANDIDATES_NAMED]) + " and more" * (len(names) > _CANDIDATES_NAMED)
        return found._replace(message=f"{found.message} (its values are from {listed})")

    def _default_behind(self, attribution: Attribution) -> Sequence[Any] | None:
        table = attribution.diagnostic.job or ""
        checks = [check.job_name(table) for check in CHECKS.values() if check.faults_values]
        if not (self._config.is_typed and attribution.job in checks and attribution.value):
            return None
        from fsmr.types.completing import default_with

        return default_with(
            self._trails.types, table, attribution.diagnostic.field, unpack(attribution.value)
        )

    def _find_declaration(self, at: tuple[Any, ...]) -> Diagnostic:
        from fsmr.config.files import TypeFiles
        from fsmr.config.section import Section

        config = self._config
        top = Section({"types": list(config.types.patterns) or {}}, (), config.folder, [])
        return TypeFiles(top, config.text).locate(Diagnostic("", field=at))

    def _name(self, place: Diagnostic) -> str:
        tree = f"{place.source}/" * (len(self._config.sources) > 1)
        return f"{tree}{place.path}{f':{place.cell or place.line}' * bool(place.line)}"

    def _listed(self, places: list[Diagnostic], trails: list[Trail], unnamed: int) -> str:
        names = list(map(self._name, places))
        rows = [decode_key(trail.rows[1][1]) for trail in trails if len(trail.rows) > 1]
        if len(set(names)) < len(set(rows)) == len(names):  # the rows have inherited from one place
            names = [f"{name} (row {show(row)})" for name, row in zip(names, rows, strict=True)]
        names += [f"{unnamed:,} more"] * bool(unnamed)
        return f"{', '.join(names[:-1])} and {names[-1]}"


def _best(attribution: Attribution, trail: Trail, candidates: list[Located]) -> Located:
    best = max(candidates, key=lambda each: each.certainty)
    if (
        attribution.diagnostic.is_missing
        and len(attribution.diagnostic.field) == 1
        and best.certainty == Certainty.RECORD
    ):
        # A field that no layer has belongs in the row's first record, and not in a mod's patch.
        key = trail.leads[0].query.key
        return [each for each, lead in zip(candidates, trail.leads, strict=True) if lead.query.key == key][-1]
    return best


def _is_guess(attribution: Attribution, trail: Trail, best: Located) -> bool:
    """Whether only a record was found, and only one of several. For a wrong key, any of them will do."""
    is_about_key = attribution.absence and attribution.absence.key and not attribution.diagnostic.field
    is_one_of_many = trail.is_one_of_many or best.is_one_of_many
    return is_one_of_many and best.certainty <= Certainty.RECORD and not is_about_key


def _moved(found: Diagnostic, place: Diagnostic) -> Diagnostic:
    return place._replace(message=found.message, job=found.job, trace=found.trace, hint=found.hint)
