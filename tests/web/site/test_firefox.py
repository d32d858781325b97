"""A short pass through the editor in Firefox, driven by WebDriver BiDi, which needs no other program."""

import json
import shutil
import subprocess

import pytest
from websockets.sync.client import connect

from harness import PATIENCE, eventually, require
from sites import SHOP, Site

ENTER, DOWN, LEFT, RIGHT, SHIFT, CONTROL = "\ue007", "\ue015", "\ue012", "\ue014", "\ue008", "\ue009"


class Firefox:
    def __init__(self, socket):
        self._socket = socket
        self.ask("session.new", capabilities={})
        self._tab = self.ask("browsingContext.getTree")["contexts"][0]["context"]

    def ask(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        return json.loads(self._socket.recv(PATIENCE))["result"]

    def open(self, address):
        self.ask("browsingContext.navigate", context=self._tab, url=address, wait="complete")

    def press(self, *chords):
        """Each is some keys that are held down together."""
        turns = [(kind, key) for each in chords for kind in ("keyDown", "keyUp") for key in each]
        keys = {"type": "key", "id": "keys", "actions": [{"type": a, "value": b} for a, b in turns]}
        self.ask("input.performActions", context=self._tab, actions=[keys])

    def shows(self, selector, text):
        script = f"document.querySelector({json.dumps(selector)})?.textContent ?? ''"
        asked = {"expression": script, "target": {"context": self._tab}, "awaitPromise": False}
        eventually(lambda: text in self.ask("script.evaluate", **asked)["result"]["value"])


@pytest.fixture
def firefox(tmp_path_factory):
    require(program := shutil.which("firefox-esr") or shutil.which("firefox"), "there is no Firefox")
    profile = tmp_path_factory.mktemp("firefox")
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            address = next(line for line in process.stderr if "BiDi listening" in line).split()[-1]
            with connect(f"{address}/session", proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


@pytest.mark.slow
def test_typing_picking_the_clipboard_a_form_undo_and_saving(project, firefox):
    project.write(SHOP)
    site = Site(project, "--edit").ready()
    firefox.open(site.printed.replace("/#", "/tables/items#"))
    firefox.press(DOWN, RIGHT, *"12", ENTER, DOWN, RIGHT, *"ep")
    firefox.shows("[role=option][aria-selected]", "epic")
    firefox.press(ENTER, LEFT, CONTROL + "x")
    firefox.shows("#said", "price")  # which cannot be left out, but has been copied
    firefox.press(DOWN, SHIFT + DOWN, CONTROL + "v")
    firefox.shows("#review", "3 edits")
    firefox.shows("#rows > :last-child", "wandWand25")
    firefox.press(CONTROL + "z", CONTROL + "\ue013", DOWN, *RIGHT * 5, ENTER)
    firefox.shows("#form", "count")
    firefox.press("\ue004", "3", ENTER)
    firefox.shows("#rows > :nth-child(2) > :last-child", "36")
    firefox.press(CONTROL + "s")
    firefox.shows("#files", "potion;Potion;15;epic")
    firefox.press(CONTROL + "s")
    firefox.shows("#review", "All saved")
    expected = {
        "a.yaml": b"# Raw materials.\n- {id: iron, name: Iron, price: 12}   # by the bar\n",
        "b.csv": SHOP["data/items/b.csv"].replace("common", "epic").encode(),
        "c.xlsx": SHOP["data/items/c.xlsx"],
    }
    for name, start in expected.items():
        assert (project.root / "data/items" / name).read_bytes().startswith(start)
    assert "- {item: iron, count: 3}\n" in (project.root / "data/items/a.yaml").read_text()
