"""`fsmr serve`: watch mode, with a site that follows it."""

import os
import sys
import threading
import time
from argparse import Namespace
from contextlib import closing

from fsmr.cli.building import config_from, options_from, overrides_from, watch
from fsmr.cli.terminal import Progress
from fsmr.config.model import Config
from fsmr.config.read import likely_output
from fsmr.report import Report
from fsmr.web.site.launch import CannotServe, SiteProcess

_HEARTBEAT_SECONDS = 0.3


def serve(args: Namespace) -> int:
    options = options_from(args)  # which may start the program again, and so goes before any port is taken
    if not os.path.isfile(args.config):
        config_from(args)
    try:
        editing = (overrides_from(args), options) if args.edit else None
        site = SiteProcess(args.port, os.path.abspath(args.config), editing)
    except CannotServe as error:
        print(f"fsmr: error: {error}", file=sys.stderr)
        return 1
    with closing(site):
        print(f"serving {site.address}", file=sys.stderr if args.json else sys.stdout, flush=True)
        if args.open:
            threading.Thread(target=_open_in_a_browser, args=(site.address,), daemon=True).start()
        relay = _Relay(site, args)
        status = watch(args, relay, relay.finished)
        if site.has_died:
            print("fsmr: error: the site's process has ended", file=sys.stderr)
            return 1
        return status


def _open_in_a_browser(address: str) -> None:
    """Some browsers are waited for until they are closed."""
    import webbrowser

    if not webbrowser.open(address):
        print("fsmr: no browser was found; open the address by hand", file=sys.stderr)


class _Relay(Progress):
    """Shows a build on the terminal, and tells the site of one that takes long enough to notice."""

    def __init__(self, site: SiteProcess, args: Namespace) -> None:
        super().__init__()
        self._site, self._args, self._doing, self._stuck = site, args, "building", ""
        self._last_check = self._last_told = 0.0

    def progress(self, phase: str, done: int, total: int) -> None:
        super().progress(phase, done, total)
        self._doing = f"{phase} {done:,} of {total:,}"

    def slow_calls(self, calls: list[str]) -> None:
        super().slow_calls(calls)
        self._stuck = f"still running: {calls[0]}" if calls else ""

    def check(self) -> None:
        now = time.monotonic()
        if now - self._last_check > 1:  # a new build
            self._last_told = now
        elif now - self._last_told > _HEARTBEAT_SECONDS:
            self._last_told = now
            self._site.tell_progress(self._stuck or self._doing)
        self._last_check = now

    def finished(self, report: Report, config: Config | None) -> None:
        self._doing, self._last_check = "building", 0.0
        if config:
            output = config.output
        else:  # it has never been sound, but an earlier build may have left tables to show
            output = os.path.abspath(self._args.output or likely_output(self._args.config))
        self._site.tell_build(report, output)
