"""The jobs of a build, in stages. Hidden ones spare `extends`, formulas and checks an engine of their own."""

from collections.abc import Iterator
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import TYPE_CHECKING

from fsmr.config.model import Config, Job, once_for_a_config
from fsmr.core.diagnostics import Diagnostic
from fsmr.core.graphs import cycles
from fsmr.core.wording import arrows, show
from fsmr.plan.checks import check_jobs, notes_of
from fsmr.plan.mappers import COMPUTE, EXTENDS, NOTE_PARAMS, NOTES, TRANSLATIONS
from fsmr.store.environment import BOOKKEEPING

if TYPE_CHECKING:
    from fsmr.types.formulas import Formulas
    from fsmr.types.model import TypeSystem


class Plan:
    def __init__(self, config: Config) -> None:
        self.jobs = all_jobs(config)
        self.parts_of: dict[str, list[str]] = {name: [] for name in config.jobs}
        for name, job in self.jobs.items():
            if job.part_of:
                self.parts_of[job.part_of].append(name)
        self.needed = {table for job in self.jobs.values() for table in job.needs}
        self.makers = {job.table: name for name, job in self.jobs.items()}

        sorter = TopologicalSorter(
            {name: [self.makers[table] for table in job.needs] for name, job in self.jobs.items()}
        )
        sorter.prepare()
        self.stages: list[list[str]] = []
        while ready := sorter.get_ready():
            self.stages.append(sorted(ready))
            sorter.done(*ready)
        self.stage_of = {name: number for number, stage in enumerate(self.stages) for name in stage}


def records_of(name: str) -> str:
    """The hidden table that holds a job's records as they are before `extends`."""
    return f"{BOOKKEEPING}.records.{name}"


def uncomputed_of(name: str) -> str:
    """The hidden table that holds a job's rows as they are without their computed fields."""
    return f"{BOOKKEEPING}.uncomputed.{name}"


def shown_table(table: str) -> str:
    return table.removeprefix(records_of("")).removeprefix(uncomputed_of(""))


def is_hidden(table: str) -> bool:
    return table.startswith(BOOKKEEPING)


def table_jobs(config: Config) -> dict[str, Job]:
    """The jobs that make tables. One with `extends` or `abstract` becomes two."""
    jobs = {}
    for name, job in config.jobs.items():
        if job.extends or job.abstract:
            hidden = records_of(name)
            jobs[hidden] = job._replace(name=hidden, part_of=name, schema=None, refs=())
            job = Job(
                name, EXTENDS.name, tables=[hidden], extends=job.extends, abstract=job.abstract, type=job.type
            )
        jobs[name] = job
    return jobs


def computing_job(table: str) -> str:
    return f"{table}:computed"


@once_for_a_config
def all_jobs(config: Config) -> dict[str, Job]:
    if not config.is_typed:
        return table_jobs(config) | {job.name: job for job in check_jobs(config, None)}
    from fsmr.plan.digests import with_digests
    from fsmr.types.system import type_system

    system = type_system(config)
    jobs = [*with_computing(config, system).values(), *_notes_jobs(config), *check_jobs(config, system)]
    return with_digests(config, system, jobs)


def _notes_jobs(config: Config) -> Iterator[Job]:
    """A greatest length holds for every language, whichever file has its text."""
    for name, job in config.jobs.items():
        if job.mapper is TRANSLATIONS and job.params.keys() & NOTE_PARAMS:
            hidden = job._replace(name=notes_of(name), part_of=name, map=NOTES.name, reduce="last")
            yield hidden._replace(combine=None, uses=(), schema=None, refs=(), checks=(), languages=())


def with_computing(config: Config, system: "TypeSystem") -> dict[str, Job]:
    """The jobs that make tables. Where formulas read other rows, a hidden job adds the computed fields."""
    jobs = table_jobs(config)
    if system.has_formulas:
        from fsmr.types.formulas import formulas_of

        for job in _computing_jobs(formulas_of(system)):
            jobs[job.table] = jobs[job.table]._replace(writes=job.tables[0])
            jobs[job.name] = job
    return jobs


def _computing_jobs(formulas: "Formulas") -> Iterator[Job]:
    """Tables whose computed fields depend on each other are a *circle*.

    Their jobs share a stage, and each works out for itself what it needs of the others' fields.
    """
    reads = {table: some for table in formulas.system.tables if (some := formulas.reads(table))}
    awaits = {
        table: {other for other, field in some if other in reads and formulas.is_computed(other, field)}
        for table, some in reads.items()
    }
    circles = {table: sorted(circle) for circle, _ in cycles(awaits) for table in circle}
    for table in reads:
        circle = circles.get(table, [])
        members = circle or [table]
        finished = {other for member in members for other in awaits[member]}.difference(circle)
        uses = {
            uncomputed_of(other) if other in reads and other not in finished else other
            for member in members
            for other, _ in reads[member]
        }
        job = Job(computing_job(table), COMPUTE.name, tables=[uncomputed_of(table)], uses=sorted(uses))
        yield job._replace(part_of=table, writes=table, circle=circle)


def check_stages(config: Config, system: "TypeSystem") -> Iterator[Diagnostic]:
    """A formula must not read a table that is made from the formula's own."""
    jobs = {job.table: job for job in with_computing(config, system).values()}
    for _, cycle in cycles({table: job.needs for table, job in jobs.items()}):
        start = next(
            at
            for at, (table, needed) in enumerate(pairwise(cycle))
            if jobs[table].mapper is COMPUTE and needed != uncomputed_of(table)
        )
        own, other, *rest = dict.fromkeys(map(shown_table, cycle[start:] + cycle[:start]))
        message = f"the computed fields of {show(own)} read {show(other)}, which cannot be made before them"
        hint = f"Each needs the next: {arrows([own, other, *rest, own])}."
        yield Diagnostic(message, hint=hint, field=("jobs", own, "type"))
