"""The jobs of a build, in stages. Hidden ones spare `extends` and checks an engine of their own."""

from graphlib import TopologicalSorter

from fsmr.config.model import Config, Job
from fsmr.plan.checks import check_jobs
from fsmr.plan.mappers import EXTENDS
from fsmr.store.environment import BOOKKEEPING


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


def all_jobs(config: Config) -> dict[str, Job]:
    if not config.is_typed:
        return table_jobs(config) | {job.name: job for job in check_jobs(config, None)}
    from fsmr.plan.digests import with_digests
    from fsmr.types.system import type_system

    system = type_system(config)
    return with_digests(config, system, [*table_jobs(config).values(), *check_jobs(config, system)])
