"""A worker process: reads a Setup and then tasks from stdin, and answers on stdout."""

import gc
import os
import signal
import sys
import threading
import time
from importlib import import_module
from queue import SimpleQueue
from typing import IO, Any

from fsmr import wire
from fsmr.sources import disk
from fsmr.tasks import Lookup, Setup
from fsmr.worker.runtime import Runtime
from fsmr.worker.tracking import CodeTracker


def main() -> None:
    requests, answers = _take_standard_streams()
    for lifeline in sys.argv[2:]:
        _end_when_closed(int(lifeline))
    inbox: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()

    def ask(lookup: Lookup) -> Any:
        wire.write_frame(answers, wire.encode(lookup))
        return wire.decode(inbox.get())

    setup = _await_setup(inbox)
    os.chdir(setup.config.folder)
    sys.path += [folder for folder in setup.import_path if folder not in sys.path]
    gc.freeze()
    with CodeTracker(setup.config, owns_process=True) as code:
        runtime = Runtime(setup, code, ask)
        wire.write_frame(answers, b"ready")
        while request := inbox.get():
            round, task, status_file, stand_ins = wire.decode(request)
            disk.use_stand_ins(stand_ins)
            outcome = runtime.run(round, task, status_file)
            sys.stdout.flush()
            wire.write_frame(answers, wire.encode(outcome))
        runtime.close()
        modules = dict(sys.modules)
    sys.modules.update(modules)  # as garbage, a plugin's module would lose what its open files have buffered


def _await_setup(inbox: SimpleQueue[bytes]) -> Setup:
    """An early worker has time to import what most projects need."""
    time.sleep(0.0005)  # for the listener to pass on one that was waiting
    if inbox.empty():
        import_module("fsmr.worker.typed")
    setup: Setup = wire.decode(inbox.get())
    return setup


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Move the protocol off descriptors 0 and 1, so that plugins may read and print as they like."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return streams


def _end_when_closed(pipe: int) -> None:
    """Have Linux signal this process group. `_listen` cannot run while a plugin holds the GIL for ever."""
    if sys.platform == "linux":
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpgrp())
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def _listen(requests: IO[bytes], inbox: SimpleQueue[bytes]) -> None:
    while (frame := wire.read_frame(requests)) is not None:
        inbox.put(frame)
        if not frame:  # the request to finish
            return
    # The host is gone. Do not wait for the plugin, and take its child processes along.
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(0)
