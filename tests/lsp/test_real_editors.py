"""Neovim, set up as the manual says, and code-server with the packed extension."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sysconfig
from contextlib import suppress

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import toolchains
from editors import GAME
from harness import PATIENCE, REPOSITORY, eventually, require

WITH_FSMR = {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
TYPING = """
local patience, seen = PATIENCE * 1000, {}
vim.cmd.edit("data/items/axe.yaml")
local buffer = vim.api.nvim_get_current_buf()
assert(vim.wait(patience, function() return #vim.lsp.get_clients({ bufnr = buffer }) > 0 end), "no server")
local client = vim.lsp.get_clients()[1]
seen.encoding = client.offset_encoding

local function ask(method, more)
  local params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, seen.encoding), more or {})
  return assert(client:request_sync("textDocument/" .. method, params, patience, buffer)).result
end

local function wait_for_errors(count)
  local has_come = vim.wait(patience, function() return #vim.diagnostic.get() == count end)
  assert(has_come, vim.inspect(vim.diagnostic.get()))
end

vim.api.nvim_buf_set_lines(0, 0, -1, true, { "{id: axe, name: Hâche 🪓, price: 9, recipe: [{item: irom}]}" })
wait_for_errors(1)
local found = vim.diagnostic.get()[1]
seen.underlined = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]

vim.api.nvim_win_set_cursor(0, { 1, found.col + 1 })
seen.completions = vim.tbl_map(function(item) return item.label end, ask("completion").items)
vim.lsp.buf.code_action({ apply = true })
wait_for_errors(0)
seen.hover = ask("hover").contents.value
seen.definition = vim.fs.basename(ask("definition")[1].uri)

vim.lsp.util.apply_workspace_edit(ask("rename", { newName = "steel" }), seen.encoding)
vim.cmd("silent wall")
io.write(vim.json.encode(seen))
"""


def test_neovim(project, tmp_path_factory):
    [setup] = re.findall(
        r"```lua\n(.*?)```", (REPOSITORY / "docs/reference/editors.md").read_text(), re.DOTALL
    )
    script = (home := tmp_path_factory.mktemp("home")) / "typing.lua"
    script.write_text(setup + TYPING.replace("PATIENCE", str(PATIENCE)), encoding="utf-8")
    project.write(GAME)
    folders = {f"XDG_{each}_HOME": str(home) for each in ("CONFIG", "DATA", "STATE", "CACHE")}
    neovim = toolchains.neovim()._replace(environment=WITH_FSMR | folders)
    seen = json.loads(neovim.run("--headless", "--clean", "-n", "-l", script, cwd=project.root))
    assert "Iron Ore" in seen.pop("hover")
    assert seen == {
        "encoding": "utf-8",
        "underlined": "irom",
        "completions": ["iron"],
        "definition": "ores.yaml",
    }
    project.build()
    tables = project.tables()
    assert tables["items"]["axe"]["name"] == "Hâche 🪓"
    assert tables["items"]["axe"]["recipe"][0]["item"] == tables["zones"][2]["loot"] == "steel"


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_code_server_starts_it_once_the_workspace_is_trusted(project, tmp_path_factory):
    require("chromium")
    require("npm")
    home, password = tmp_path_factory.mktemp("home"), secrets.token_hex()
    subprocess.run([REPOSITORY / "editors/vscode/pack", packed := home / "fsmr.vsix"], check=True)
    program = toolchains.code_server().with_arguments("--extensions-dir", home / "extensions")
    environment = {
        "PATH": os.path.dirname(program.command[0]) + os.pathsep + os.environ["PATH"]
    }  # for its Node
    environment |= {"PASSWORD": password, "EXTENSIONS_GALLERY": "{}"}
    environment |= {"XDG_CONFIG_HOME": str(home), "XDG_DATA_HOME": str(home)}
    program = program._replace(environment=environment)
    program.run("--install-extension", packed)
    settings = {
        "security.workspace.trust.startupPrompt": "always",
        "workbench.startupEditor": "none",
        "telemetry.telemetryLevel": "off",
        "chat.disableAIFeatures": True,
    }
    settings["fsmr.path"] = shutil.which("fsmr", path=WITH_FSMR["PATH"])
    (home / "code-server/User").mkdir(exist_ok=True)
    (home / "code-server/User/settings.json").write_text(json.dumps(settings))
    project.write(GAME | {"data/items/axe.yaml": "id: axe\nprice: 9\nrecipe: irom\n"})
    options = "--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check"
    with open(log := home / "log", "wb") as output:
        server = psutil.Popen(
            program.with_arguments(*options).command, env=os.environ | environment, stdout=output
        )

    def language_servers():
        return [each for each in server.children(recursive=True) if "lsp" in arguments_of(each)]

    try:
        address = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+", log.read_text()))[0]
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(patience := 3 * PATIENCE * 1000)
            page.route(lambda url: not url.startswith(address), lambda route: route.abort())
            page.request.post(f"{address}/login", form={"password": password})
            page.goto(f"{address}/?folder={project.root}")
            page.get_by_role("button", name="No, I don't trust").click()
            for name in ("data", "items", "axe.yaml"):
                page.get_by_role("treeitem", name=name, exact=True).click()
            expect(page.locator(".editor-instance .view-lines")).to_contain_text("irom", timeout=patience)
            page.locator(".statusbar").get_by_text("Restricted Mode").click()
            trust = page.get_by_role("button", name=re.compile(r"^Trust\b")).first
            trust.wait_for()
            assert language_servers() == []
            trust.click()

            eventually(language_servers)
            page.locator(".monaco-modal-editor-block").get_by_role(
                "button", name=re.compile("^Close")
            ).first.click()
            expect(page.locator(".squiggly-error")).to_have_count(1, timeout=patience)
            page.locator(".editor-instance .view-lines").click()
            page.keyboard.press("Control+End")
            page.keyboard.type("zone: ")
            expect(page.locator(".suggest-widget")).to_contain_text("Forest", timeout=patience)
    finally:
        for process in [*server.children(recursive=True), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        server.wait()


def arguments_of(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []
