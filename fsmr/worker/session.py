"""What a worker holds for the length of one build."""

from typing import Any

from fsmr.config.model import Job, Loader
from fsmr.sources.routes import Router
from fsmr.tasks import Ask, Observed, Round, Setup
from fsmr.worker.parsing.documents import Document, Documents
from fsmr.worker.plugin.binding import Bound, Plugins
from fsmr.worker.plugin.lookups import Lookups
from fsmr.worker.status import Status
from fsmr.worker.tracking.tracker import CodeTracker


class Session:
    def __init__(
        self, setup: Setup, round: Round, router: Router, plugins: Plugins, code: CodeTracker, ask: Ask
    ) -> None:
        self.setup, self.round, self.plugins, self._code = setup, round, plugins, code
        self.documents = Documents(setup.config, router, round, self._call_loader)
        self.lookups = Lookups(ask, setup.memory)
        self.status = Status()
        self._at_work = "", b""
        self.start_task()

    def start_task(self) -> None:
        self.documents.start_task()
        self.reads: dict[str, bytes] = {}
        self._jobs: set[str] = set()

    def end_task(self) -> None:
        self.status.attach(None)
        self.documents.end_task()

    def observed(self) -> Observed:
        code = {job: self._code.dependencies_of(job) for job in self._jobs}
        return Observed(self.documents.digests, self.documents.parsed, self.reads, code)

    def bind(self, job: Job) -> Bound:
        """Raises Failure."""
        self._jobs.add(job.name)
        self.status.enter(job.name, b"", job.timeout)
        bound = self.plugins.of(job)
        self.status.leave()
        return bound

    def at_work(self, job: str, origin: bytes) -> None:
        """Note whose file is being loaded, in case that ends the process."""
        self._at_work = job, origin
        self.status.enter(job, origin)

    def depend_on_loader(self, job: str, loader: Loader) -> None:
        self._jobs.add(job)
        self._code.share(job, loader.use)

    def _call_loader(self, loader: Loader, document: Document) -> Any:
        job, origin = self._at_work
        if job:
            self.status.enter(job, origin, self.setup.jobs[job].timeout)
        return self.plugins.loader(loader)(document.content, document.path)
