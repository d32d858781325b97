"""The server follows the disk, and goes on answering whatever is broken."""

import subprocess
import time

import pytest
from pygls.exceptions import JsonRpcException

from editors import GAME
from harness import eventually, is_running, require
from workbooks import workbook

AXE, ORES = "data/items/axe.yaml", "data/items/ores.yaml"
PLUGIN = """
    import os, time

    def notes(file):
        print("this is not LSP")
        if file.data["do"] == "hang":
            open(os.environ["FSMR_TEST_SIGN"], "w").write(str(os.getpid()))
            time.sleep(600)
        if file.data["do"] == "crash":
            os._exit(3)
        yield file.data["id"], {"about": file.data["about"]}
"""


def with_job(project, job):
    project.write(GAME)
    with open(project.root / "config.yaml", "a") as file:
        file.write(f"  {job}\n")


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.name != "lock.mdb"}


def test_files_on_disk_and_a_branch_switch_beside_a_watcher(project, start):
    require("git")

    def git(*words):
        options = "-c", "user.name=test", "-c", "user.email=test@example.com"
        subprocess.run(["git", *options, *words], cwd=project.root, check=True, capture_output=True)

    project.write(GAME)
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "first")
    git("switch", "-c", "other")
    git("mv", AXE, "data/items/hatchet.yaml")
    types = (project.root / "types.yaml").read_text()
    project.write({"types.yaml": types.replace("min: 0", "min: 2")})
    git("commit", "-am", "second")
    git("switch", "main")

    project.watch("-j1")
    editor = start()
    editor.type(AXE, editor.text(AXE))  # open, but not edited
    before = snapshot(project.root / "build")
    editor.type("data/items/cap.yaml", "{id: cap, price: 3, icon: cap.png}")
    assert editor.underlined() == ["data/items/cap.yaml:1 icon: cap.png"]
    assert snapshot(project.root / "build") == before
    project.write({"art/cap.png": b""})
    editor.until()
    git("switch", "other")
    editor.until("price is 1")
    git("switch", "main")
    editor.until()
    project.write({ORES: "- {id: oak, price: 1}"})
    editor.until('"iron"', '"iron"')
    project.write({ORES: "- {id: oak, price: 1}\n- {id: iron, price: 1}\n- {id: tin, price: 1}"})
    editor.until()
    eventually(lambda: "tin" in project.tables()["items"])
    assert "cap" not in project.tables()["items"]


def test_a_config_that_is_broken_from_the_start_and_later(project, start):
    project.write({f"game/{name}": text for name, text in GAME.items()} | {"docs/config.yaml": "theme: x"})
    config = (project.root / "game/config.yaml").read_text()
    project.write({"game/config.yaml": config + "exports: [", "game/types.yaml": "Item: {"})
    editor = start()
    assert editor.underlined() == ["game/config.yaml:14 ["]
    assert "output" in editor.complete(editor.type("game/config.yaml", config + "‸"))
    assert editor.underlined() == ["game/types.yaml:1 {"]
    editor.type("game/types.yaml", GAME["types.yaml"])
    assert editor.underlined() == []
    editor.replace("game/config.yaml", "source: data", "source: data: x")
    editor.replace(f"game/{AXE}", "zone: 1", "zone: 3")
    assert editor.underlined() == ["game/config.yaml:1 :", f"game/{AXE}:4 zone: 3"]
    assert "Iron Ore" in editor.hover(editor.at(f"game/{AXE}", "ir‸on"))


def test_a_plugin_that_crashes_hangs_or_does_not_compile(project, start, monkeypatch):
    monkeypatch.setenv("FSMR_TEST_SIGN", str(sign := project.root / "hanging"))
    with_job(project, 'notes: {files: note.yaml, map: "game:notes", refs: {about: items}}')
    project.write({"game.py": PLUGIN, "data/note.yaml": "id: first\nabout: oak\ndo: well\n"})
    editor = start()
    assert editor.definition(editor.at("data/note.yaml", "o‸ak")) == [f"{ORES}:4 oak"]

    def answers():
        return "Iron Ore" in editor.hover(cursor) and "iron" in editor.complete(cursor)

    cursor = editor.at(AXE, "ir‸on")
    editor.replace("data/note.yaml", "well", "crash")
    assert [editor.name(uri) for uri, _ in editor.diagnostics()] == ["data/note.yaml"]
    assert answers()
    editor.replace("data/note.yaml", "crash", "hang")
    worker = int(eventually(lambda: sign.exists() and sign.read_text()))
    editor.takes_old_answers = True
    assert answers() and is_running(worker)
    editor.replace("data/note.yaml", "hang", "well")
    editor.until()
    assert not is_running(worker)
    project.write({"game.py": "def notes(:"})
    editor.until("SyntaxError")
    assert answers()
    project.write({"game.py": PLUGIN})
    editor.until()

    sign.unlink()
    editor.replace("data/note.yaml", "well", "hang")
    worker = int(eventually(lambda: sign.exists() and sign.read_text()))
    editor.client.protocol.writer.close()  # as when the editor is killed
    eventually(lambda: not is_running(worker) and not is_running(editor.client._server.pid))
    editor.client.capabilities = None


def test_workbooks_and_file_names(project, start):
    with_job(project, 'maps: {files: "maps/*", map: records, params: {key: "@file"}, refs: {next: maps}}')
    rows = [["id", "name", "price", "recipe"], ["helm", "Helm", 20, "iron:2"], ["tin", "Tin", "low", ""]]
    project.write(
        {"data/items/armor.xlsx": workbook(rows), "data/maps/a.yaml": "next: b", "data/maps/b.yaml": "{}"}
    )
    editor = start("--config", str(project.root / "config.yaml"), client="visual-studio-code")
    [(uri, problem)] = editor.diagnostics()
    assert editor.name(uri) == "data/items/armor.xlsx" and "!C3: price" in problem.message
    project.write({"data/items/armor.xlsx": workbook(rows[:2])})
    editor.until()
    cursor = editor.replace(AXE, "zone: 1", "base: he‸lm")
    assert r"items/armor.xlsx, First\!2:2" in editor.hover(cursor) and editor.definition(cursor) == []
    assert "data/items/armor.xlsx" in editor.references(editor.at(AXE, "ir‸on"))
    with pytest.raises(
        JsonRpcException, match=r"!D2 in data/items/armor.xlsx.*fsmr rename config.yaml items iron"
    ):
        editor.rename(editor.at(AXE, "ir‸on"), "steel")
    assert editor.rename(editor.at("data/maps/a.yaml", "‸b"), "c") == [
        ("data/maps/b.yaml", "data/maps/c.yaml")
    ]
    assert editor.text("data/maps/a.yaml") == "next: c"


def test_columns_in_utf8_and_a_file_in_another_encoding(project, start):
    with_job(
        project,
        "old: {files: old.csv, map: records, params: {key: id}, type: Zone,"
        " loader: {use: csv, encoding: cp1252}}",
    )
    project.write({"data/old.csv": "id,name,loot\n1,Café,irom\n".encode("cp1252")})
    editor = start(encoding="utf-8")
    [(_, problem)] = editor.diagnostics()
    assert (problem.range.start.character, problem.range.end.character) == (8, 12)
    assert '"Oak Log"' in editor.hover(editor.type("data/old.csv", "id,name,loot\n1,Bär 🐻🐻,‸oak\n"))
    editor.replace("data/old.csv", "1,", "Ü,")
    editor.replace(AXE, "{item: iron, count: 3}", "{item: 🪓é, count: x}")
    assert editor.underlined() == [f"{AXE}:6 item: 🪓é", f"{AXE}:6 count: x", "data/old.csv:2 Ü"]
    assert '"Ü"' in editor.diagnostics()[-1][1].message


def test_a_project_that_has_never_built_is_not_mapped_whole_at_each_edit(project, start, capsys):
    plugin = """
        import time

        def slowly(file):
            print(f"mapping <{file.data}>", flush=True)
            end = time.process_time() + 0.08
            while time.process_time() < end:
                pass
            yield file.data, 0
    """
    project.write({"game.py": plugin, "data/bad.yaml": "["} | {f"data/{n}.yaml": str(n) for n in range(10)})
    project.config(jobs={"all": {"files": "*.yaml", "map": "game:slowly"}})
    editor = start()
    for number in range(20, 24):
        assert editor.underlined() == ["data/bad.yaml:1 ["]
        editor.type("data/0.yaml", str(number))
    assert capsys.readouterr().err.count("mapping <9>") == 2


def test_a_rename_edits_no_text_that_the_editor_has_yet_to_reload(project, start):
    project.write({f"a gäme/{name}": text for name, text in GAME.items()})
    editor, axe = start(client="visual-studio-code"), f"a gäme/{AXE}"
    editor.type(axe, old := editor.text(axe))
    editor.diagnostics()
    project.write({axe: "# from another branch\n" + old, "a gäme/data/items/cap.yaml": "id: cap"})
    editor.until("price")
    (project.root / "a gäme/data/items/cap.yaml").unlink()
    editor.until()
    cursor = editor.at(f"a gäme/{ORES}", "ir‸on")
    with pytest.raises(JsonRpcException, match=r"axe.yaml has changed on disk"):
        editor.rename(cursor, "steel")
    editor.type(axe, "# from another branch\n" + old)
    editor.rename(cursor, "steel")
    assert editor.text(axe) == "# from another branch\n" + old.replace("iron", "steel")


def test_a_workspace_without_a_config_says_so(project, start):
    editor = start()
    assert editor.hover(editor.type("a.yaml", "‸a: 1")) is None
    assert "no config.yaml" in editor.client.messages[0].message


def test_a_row_that_is_not_saved_uses_up_no_id_and_is_built_once(project, start, capsys):
    plugin = """
        import json, os

        def numbered(file):
            print(f"mapping <{file.data}>", flush=True)
            with open(path := os.path.join(os.path.dirname(__file__), "ids.json")) as old:
                ids = json.load(old)
            ids.setdefault(file.data, len(ids))
            with open(path, "w") as new:
                json.dump(ids, new)
            yield file.data, ids[file.data]
    """
    project.write({"game.py": plugin, "ids.json": '{"axe": 0}', "data/a.yaml": "axe"})
    project.config(jobs={"ids": {"files": "*.yaml", "map": "game:numbered"}})
    editor = start()
    editor.diagnostics()
    editor.type("data/a.yaml", "cap")
    assert editor.symbols("cap")
    capsys.readouterr()
    time.sleep(1)  # for the server to look at what the plugin read, some times over
    assert editor.symbols("cap") and "mapping" not in capsys.readouterr().err
    assert (project.root / "ids.json").read_text() == '{"axe": 0}'


def test_a_plugin_is_blamed_at_its_job_and_not_for_a_broken_row(project, start):
    with_job(project, 'total: {from: items, map: "plugin:prices", reduce: "plugin:inverse"}')
    plugin = """
        def prices(row):
            yield 0, row.value["price"]

        def inverse(key, prices):
            return 1 / (sum(prices) - 13)
    """
    project.write({"plugin.py": plugin})
    editor = start()
    editor.replace(ORES, "price: 2", "price: two")
    assert editor.underlined() == [f"{ORES}:3 price: two"]
    editor.discard()
    editor.replace(AXE, "price: 9", "price: 10")
    [place] = editor.underlined()
    assert place.startswith("config.yaml:14 total")


def test_abstract_parents_a_mods_keys_and_an_index(project, start):
    with_job(
        project,
        "used_in: {from: items, map: index, params: {field: zone}, reduce: set, type: list<ref<items>>}",
    )
    config = (project.root / "config.yaml").read_text().replace("source: data", "source: [data, mod]")
    project.write(
        {
            "config.yaml": config.replace(
                "extends: base", "extends: base\n    abstract: abstract\n    reduce: patch"
            ),
            "data/items/tool.yaml": "{id: tool, abstract: true}",
            "mod/items/prices.yaml": "{id: oak, price: 2}",
        }
    )
    editor = start()
    assert editor.references(editor.at(AXE, "id: a‸xe")) == []
    assert list(editor.complete(editor.type("data/items/new.yaml", "id: a\nbase: to‸"))) == ["tool"]
    assert list(editor.complete(editor.type("data/items/new.yaml", "id: ir‸"))) == []
    assert "iron" in editor.complete(editor.type("mod/items/prices.yaml", "id: i‸"))
