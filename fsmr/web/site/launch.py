"""Starts the site's process, and tells it of builds without ever waiting for it.

A process of its own is needed twice over: LMDB lets a process open a store only once, and a sort of
half a million rows would otherwise take the interpreter from the build.
"""

import _thread
import secrets
import signal
import subprocess
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

from fsmr import wire
from fsmr.config.model import Overrides
from fsmr.engine.options import Options
from fsmr.platform.processes import python_command
from fsmr.report import Report

HOST = "127.0.0.1"
_GRACE_SECONDS = 3


class CannotServe(Exception):
    pass


class SiteProcess:
    def __init__(self, port: int, config_file: str, editing: tuple[Overrides, Options] | None) -> None:
        """Returns once the site listens. `editing` says how it builds a draft. Raises CannotServe."""
        # In its own session, Ctrl-C reaches only this process. The site ends when its input does.
        self._process = subprocess.Popen(
            [*python_command("fsmr.web.site.server", "main"), str(port), config_file],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same, for Windows
        )
        assert self._process.stdout
        with self._process.stdout as answers:
            answer = wire.decode(frame) if (frame := wire.read_frame(answers)) else "the site could not start"
        if isinstance(answer, str):
            self._process.wait()
            raise CannotServe(answer)
        self.address = f"http://{HOST}:{answer}/"
        self.has_died = self._is_closing = False
        self._outbox: SimpleQueue[list[Any] | None] = SimpleQueue()
        if editing:  # the secret is in a fragment, which a browser sends to nobody
            self.address += f"#secret={(secret := secrets.token_urlsafe(24))}"
            self._outbox.put([secret, editing[0], editing[1].workers, editing[1].memory])
        else:
            self._outbox.put([])
        for work in (self._send, self._wait):
            threading.Thread(target=work, daemon=True).start()

    def tell_progress(self, doing: str) -> None:
        if self._outbox.empty():
            self._outbox.put([doing])

    def tell_build(self, report: Report, output: str) -> None:
        self._outbox.put([report, time.time(), output])

    def close(self) -> None:
        self._is_closing = True
        self._outbox.put(None)
        try:
            self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def _send(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:
            while (message := self._outbox.get()) is not None:
                wire.write_frame(pipe, wire.encode(message))

    def _wait(self) -> None:
        self._process.wait()
        if not self._is_closing:
            self.has_died = True
            _thread.interrupt_main(signal.SIGTERM)  # SIGINT is ignored in a shell's background job
