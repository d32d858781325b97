import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import PATIENCE, require


@pytest.fixture(scope="package")
def tab():
    """One for all tests, since a new one costs more than most of them do."""
    require("chromium")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.set_default_timeout(PATIENCE * 1000)
        yield tab


@pytest.fixture
def page(tab):
    """A script's error, or a request to any other machine, fails the test."""
    faults, local = [], ("file:", "http://127.0.0.1:")
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: request.url.startswith(local) or faults.append(request.url),
    }
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.emulate_media(color_scheme="light")
    for name, listener in listeners.items():
        tab.on(name, listener)
    yield tab
    tab.goto("about:blank")
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert faults == []
