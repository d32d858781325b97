"""The example, checked out with CRLF and built by a Windows Python, gives the bytes that it gives here."""

import os
import shutil
import subprocess
import sys

from harness import FSMR, REPOSITORY, read_tables, require
from stores import files_under

WINE = os.environ.get("FSMR_WINE", REPOSITORY / ".venv/wine")
BINARY = (".png", ".xlsx")


def test_the_same_tables_packs_and_code(tmp_path):
    require(sys.platform == "linux" and os.path.exists(WINE), "needs Wine, as .ci/wine sets it up")
    here, there = tmp_path / "here", tmp_path / "Zoë's 写し"
    leftovers = shutil.ignore_patterns("build", "dist", "game", "__pycache__", ".*")
    for copy in (here, there):
        shutil.copytree(REPOSITORY / "examples/static_data", copy, ignore=leftovers)
    sources = files_under(there)
    for name, content in sources.items():
        if not name.endswith(BINARY):
            (there / name).write_bytes(content.replace(b"\n", b"\r\n"))

    subprocess.run([*FSMR, "export", "-j2"], cwd=here, check=True)
    subprocess.run([REPOSITORY / ".ci/wine", "-m", "fsmr", "export", "-j1"], cwd=there, check=True)

    assert read_tables(there / "build") == read_tables(here / "build")
    ours, theirs = (
        {name: content for name, content in files_under(copy).items() if is_shipped(name, sources)}
        for copy in (here, there)
    )
    assert {".pack", ".cs", ".hpp", ".ts", ".py"} <= {os.path.splitext(name)[1] for name in ours}
    assert theirs.keys() == ours.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []


def is_shipped(name, sources):
    """But for SQLite's files, which record its version."""
    return name not in sources and not name.startswith(("build/", "__pycache__/")) and ".sqlite" not in name
