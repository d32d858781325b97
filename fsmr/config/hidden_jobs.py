"""The jobs that fsmr adds to a config's own, so that `extends` and checks need no engine of their own."""

from collections.abc import Iterator
from enum import StrEnum

from fsmr.config.model import Config, Job
from fsmr.store.environment import BOOKKEEPING

SCHEMAS_JOB = ":schemas"


class Step(StrEnum):
    """The mapper of a hidden job. No config can name these."""

    EXTENDS = "(extends)"
    FILE_SCHEMAS = "(file schemas)"
    SCHEMA = "(schema)"
    REFERENCES = "(references)"
    ASSETS = "(assets)"
    UNIQUE = "(unique)"
    PLACEHOLDERS = "(placeholders)"


def records_of(name: str) -> str:
    """The hidden table that holds a job's records as they are before `extends`."""
    return f"{BOOKKEEPING}.records.{name}"


def shown_table(table: str) -> str:
    return table.removeprefix(records_of(""))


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
                name, Step.EXTENDS, tables=[hidden], extends=job.extends, abstract=job.abstract, type=job.type
            )
        jobs[name] = job
    return jobs


def all_jobs(config: Config) -> dict[str, Job]:
    jobs = table_jobs(config)
    if config.schemas:
        jobs[SCHEMAS_JOB] = Job(SCHEMAS_JOB, Step.FILE_SCHEMAS, files=list(config.schemas), is_check=True)
    jobs |= {check.name: check for job in config.jobs.values() for check in _checks_of(job)}
    if not config.is_typed:
        return jobs
    from fsmr.types.typed_jobs import with_types

    return with_types(config, jobs)


def check_of(table: str, step: Step) -> Job:
    """A check maps a table's rows and makes none, so references may point anywhere without a cycle."""
    return Job(f"{table}:{step.name.lower()}", step, tables=[table], part_of=table, is_check=True)


def _checks_of(job: Job) -> Iterator[Job]:
    if job.schema:
        yield check_of(job.name, Step.SCHEMA)._replace(schema=job.schema)
    if targets := sorted({ref.table for ref in job.refs}):
        yield check_of(job.name, Step.REFERENCES)._replace(uses=targets, refs=job.refs)
