import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import PATIENCE, require


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """A script's error, or a request to any other machine, fails the test."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", faults.append)
        local = ("file:", "http://127.0.0.1:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page
    assert faults == []
