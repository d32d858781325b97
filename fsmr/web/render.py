"""Writes a build's report as one page that loads nothing."""

import os
import time
from base64 import b64encode
from hashlib import sha256

from fsmr.report import Report
from fsmr.web.problem_groups import Grouping, listing
from fsmr.web.story import Story
from fsmr.web.templating import as_bytes, environment, static_files

MOST_PROBLEMS = 5000


def write_page(report: Report, path: str, title: str) -> None:
    """Raises OSError if the file cannot be written."""
    static = static_files()
    script = static["report.js"]
    page = (
        environment()
        .get_template("report.html")
        .render(
            title=title,
            story=Story(report, time.time()),
            problems=listing(report, Grouping.FILE, MOST_PROBLEMS),
            style=static["base.css"] + static["build.css"],
            script=script,
            script_digest=b64encode(sha256(script.encode()).digest()).decode(),
        )
    )
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    with open(path, "wb") as file:
        file.write(as_bytes(page))
