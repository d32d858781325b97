import os
import pickle
from itertools import count

import locket
import pytest
from codegen.conformance import Driver, build_driver
from codegen.samples import ROWS, SYSTEM

from fsmr.config.model import CODE_LANGUAGES
from fsmr.export.pack.patch import write_patch
from packs import write_pack


@pytest.fixture(scope="session", params=CODE_LANGUAGES.built_in)
def driver(request, tmp_path_factory):
    """Compiled once for a whole run, by the first of xdist's workers that needs it."""
    shared = tmp_path_factory.getbasetemp()
    folder = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared) / f"driver-{request.param}"
    folder.mkdir(exist_ok=True)
    with locket.lock_file(str(folder / "lock")):
        if not (built := folder / "program.pickle").exists():
            built.write_bytes(pickle.dumps(build_driver(request.param, SYSTEM, folder)))
    return Driver(request.param, SYSTEM, pickle.loads(built.read_bytes()))


class Files:
    """Writes packs and patches, and returns their paths."""

    def __init__(self, folder):
        self._paths = (folder / f"{number}.bin" for number in count())

    def pack(self, rows=ROWS, system=SYSTEM):
        write_pack(path := next(self._paths), system, rows)
        return path

    def patch(self, old, new):
        write_patch(str(old), str(new), str(path := next(self._paths)), breaking=True)
        return path

    def overlay(self, old, new):
        write_patch(str(old), str(new), str(path := next(self._paths)), overlay=True)
        return path

    def holding(self, content):
        (path := next(self._paths)).write_bytes(content)
        return path


@pytest.fixture
def files(tmp_path_factory):
    # The folder's name is in messages, so it must not have the test's words.
    return Files(tmp_path_factory.mktemp("é"))
