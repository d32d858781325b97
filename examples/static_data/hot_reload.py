"""Stands in for a running game: prints an item now, and again whenever a build changes it.

Usage: python hot_reload.py [ITEM]
"""

import contextlib
import sys
import time
from pathlib import Path

import fsmr


def follow(tables, item):
    build, shown = 0, object()
    while True:
        # The build's number is cheap enough to ask for in every frame.
        if tables.build != build:
            with tables.snapshot() as newest:
                if "items" in newest.changed_since(build) and (row := newest["items"].get(item)) != shown:
                    print(f"build {newest.build}: {row}", flush=True)
                    shown = row
                build = newest.build
        time.sleep(1 / 60)


if __name__ == "__main__":
    with fsmr.open(Path(__file__).parent / "build") as tables, contextlib.suppress(KeyboardInterrupt):
        follow(tables, sys.argv[1] if len(sys.argv) > 1 else "railgun")
