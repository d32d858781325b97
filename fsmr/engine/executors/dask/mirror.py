"""The part of the Dask executor that runs on the cluster.

A Dask worker sees none of the project's files. It writes the ones that it is sent into a mirror of
the host's folders, and runs an ordinary worker process there: isolation, timeouts and the hash seed
are then the same as at home. Paths travel in a form that every system can put below a folder.
"""

import os
import tempfile
import threading
from collections import deque
from contextlib import suppress

from fsmr import wire
from fsmr.config.model import Move, moved_config, moved_job
from fsmr.engine.executors.pool import Pool
from fsmr.engine.executors.process import ProcessSlot
from fsmr.platform.windows.file_calls import remove_folder
from fsmr.sources.installed import own_digest
from fsmr.tasks import Done, MapFiles, Round, Setup

MARK = "@"  # starts each portable path

# A portable path, with its mode, offset and content. A folder has no content.
Shipped = tuple[str, int, int, bytes | None]


class _Mirror:
    def __init__(self, bundle: bytes, name: str) -> None:
        from distributed.worker import get_worker

        self.name = name
        folder = get_worker().local_directory  # Dask clears it away even if its worker is killed
        self.root = os.path.realpath(tempfile.mkdtemp(prefix="fsmr-", dir=folder))
        setup, files = wire.decode(bundle)
        setup = relocate(setup, self.local)
        self.round = Round(os.path.join(self.root, "scratch"), None, False)
        for folder in (self.round.scratch, *setup.config.plugin_path):
            os.makedirs(folder, exist_ok=True)
        self.write(files)
        self.pool = Pool([ProcessSlot(setup)])

    def local(self, portable: str) -> str:
        return os.path.join(self.root, *portable.split("/"))

    def portable(self, dependencies: dict[str, bytes]) -> dict[str, bytes]:
        inside = os.path.join(self.root, "")
        return {
            dependency.replace(inside, "", 1).replace(os.sep, "/")
            if inside in dependency
            else dependency: digest
            for dependency, digest in dependencies.items()
        }

    def write(self, files: list[Shipped]) -> None:
        for portable, mode, offset, content in files:
            path = self.local(portable)
            os.makedirs(path if content is None else os.path.dirname(path), exist_ok=True)
            if content is not None:
                with open(
                    os.open(path, os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0), mode | 0o600), "wb"
                ) as file:
                    file.seek(offset)  # a piece goes where it belongs, and the rest stays a hole
                    file.write(content)

    def close(self) -> None:
        self.pool.close()
        remove_folder(self.root)


# A Dask worker outlives its tasks, and has no other place to keep a warm process between them.
_mirrors: dict[tuple[str, int], _Mirror] = {}


def run_remotely(client: str, name: str, bundle: bytes, request: bytes) -> bytes:
    """Run a map task. `name` differs for each build and bundle. Returns the outcome and the spill files."""
    digest, task, inputs, others = wire.decode(request)
    if digest != own_digest():
        raise RuntimeError("its fsmr has other code than this machine's")
    key = client, threading.get_ident()
    if key in _mirrors and _mirrors[key].name != name:
        _mirrors.pop(key).close()
    mirror = _mirrors[key] = _mirrors.get(key) or _Mirror(bundle, name)
    mirror.write([*others, *inputs])
    outcome = _run(mirror, task)
    spills = {}
    for entry in os.scandir(mirror.round.scratch):
        if entry.name.endswith(".spill"):
            with open(entry.path, "rb") as file:
                spills[entry.name] = file.read()
            os.remove(entry.path)
    for portable in {each[0] for each in inputs} - {each[0] for each in others}:
        with suppress(FileNotFoundError):
            os.remove(mirror.local(portable))
    return wire.encode((outcome, spills))


def release(client: str) -> None:
    for key in [key for key in _mirrors if key[0] == client]:
        threading.Thread(target=_mirrors.pop(key).close).start()  # this is the Dask worker's event loop


def relocate(setup: Setup, move: Move) -> Setup:
    """The setup with `move` applied to every path."""
    jobs = {name: moved_job(job, move) for name, job in setup.jobs.items()}
    config = moved_config(setup.config._replace(exports={}), move)
    return Setup(config, jobs, setup.memory, [])


def _run(mirror: _Mirror, task: MapFiles) -> object:
    [finished] = mirror.pool.run(mirror.round, [task], deque(), lambda lookup: None)
    outcome = finished.outcome
    if not isinstance(outcome, Done):
        return outcome
    observed = outcome.observed
    code = {job: mirror.portable(dependencies) for job, dependencies in observed.code.items()}
    return outcome._replace(observed=observed._replace(reads=mirror.portable(observed.reads), code=code))
