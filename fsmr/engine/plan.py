"""The jobs of a build, with the checks that fsmr adds, in stages."""

from graphlib import TopologicalSorter

from fsmr.config.model import Config, Job
from fsmr.sources.routes import SCHEMAS_JOB


class Plan:
    def __init__(self, config: Config) -> None:
        self.jobs = dict(config.jobs)
        if config.schemas:
            self.jobs[SCHEMAS_JOB] = Job(SCHEMAS_JOB, "schemas", files=list(config.schemas), checks="")
        self.checks_of = {
            name: {check.name: check for check in _checks_of(job)} for name, job in config.jobs.items()
        }
        for checks in self.checks_of.values():
            self.jobs |= checks
        self.needed = {table for job in self.jobs.values() for table in job.needs}

        sorter = TopologicalSorter({name: job.needs for name, job in self.jobs.items()})
        sorter.prepare()
        self.stages: list[list[str]] = []
        while ready := sorter.get_ready():
            self.stages.append(sorted(ready))
            sorter.done(*ready)
        self.stage_of = {name: number for number, stage in enumerate(self.stages) for name in stage}


def _checks_of(job: Job) -> list[Job]:
    """A check maps the job's rows and makes no table, so references may point anywhere without a cycle.

    There is one for each table referred to, so that a failed table holds up only references to itself.
    """
    base = Job("", "check", tables=[job.name], checks=job.name)
    checks = [base._replace(name=f"{job.name}:schema", schema=job.schema)] if job.schema else []
    for table in dict.fromkeys(ref.table for ref in job.refs):
        refs = [ref for ref in job.refs if ref.table == table]
        checks.append(base._replace(name=f"{job.name}:refs:{table}", uses=[table], refs=refs))
    return checks
