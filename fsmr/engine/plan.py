"""The jobs of a build, hidden ones included, in stages."""

from graphlib import TopologicalSorter

from fsmr.config.hidden_jobs import all_jobs
from fsmr.config.model import Config


class Plan:
    def __init__(self, config: Config) -> None:
        self.jobs = all_jobs(config)
        self.parts_of: dict[str, list[str]] = {name: [] for name in config.jobs}
        for name, job in self.jobs.items():
            if job.part_of:
                self.parts_of[job.part_of].append(name)
        self.needed = {table for job in self.jobs.values() for table in job.needs}

        sorter = TopologicalSorter({name: job.needs for name, job in self.jobs.items()})
        sorter.prepare()
        self.stages: list[list[str]] = []
        while ready := sorter.get_ready():
            self.stages.append(sorted(ready))
            sorter.done(*ready)
        self.stage_of = {name: number for number, stage in enumerate(self.stages) for name in stage}
