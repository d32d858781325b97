"""A string table's languages side by side, and editing them there."""

from playwright.sync_api import expect

from sites import Site

SHEET = "id,en,ru\nheal,Heals <i>you</i>,Лечит <i>вас</i>\nquit,Quit,\n"
SHEET += "c.one,a coin,{n} a\nc.other,{n} coins,{n} d\n"


def test_it_shows_what_is_missing_or_stale_and_edits_keep_the_lock(project, page):
    text = {"files": "text.csv", "map": "translations", "params": {"key": "id"}, "languages": ["en", "ru"]}
    items = {"files": "items.yaml", "map": "entries", "key_type": "str", "type": "text<text>"}
    project.config(jobs={"text": text, "items": items})
    project.write({"data/text.csv": SHEET, "data/items.yaml": "potion: heal"})
    site = Site(project, "--edit").ready()
    site.ignore_reports()
    page.goto(f"{site.address}/tables/text#secret={site.secret}")
    page.get_by_role("link", name="Languages").click()

    def line(key):
        return page.locator(f"#languages tr:has(> th:text-is('{key}'))")

    def write(key, language, words):
        line(key).locator(f"[data-label={language}]").click()
        expect(page.locator("#typing code")).to_be_visible()
        page.locator("#typing textarea").fill(words)
        page.keyboard.press("Enter")
        expect(line(key).locator(f"[data-label={language}]")).to_have_text(words)

    heading = page.locator("#languages thead th").nth(2)
    expect(heading).to_have_text("ru 3 missing")
    expect(line("heal").locator("td")).to_have_text(["Heals <i>you</i>", "Лечит <i>вас</i>", "items potion"])
    write("quit", "ru", "Выход")
    write("c.few", "ru", "{n} b")
    write("heal", "en", "Poisons <i>you</i>")
    expect(heading).to_have_text("ru 1 missing 1 stale")
    write("heal", "ru", "Травит <i>вас</i>")
    expect(heading).to_have_text("ru 1 missing")
    page.keyboard.press("Control+z")
    heading.get_by_role("link", name="1 stale").click()
    expect(page.locator("#languages tbody th")).to_have_text(["heal"])

    page.click("#review")
    page.click("[data-do=save]")
    expect(page.locator("#review")).to_contain_text("All saved")
    expected = (
        SHEET.replace("Heals", "Poisons").replace("Quit,", "Quit,Выход").replace("c.o", "c.few,,{n} b\nc.o")
    )
    assert (project.root / "data/text.csv").read_text("utf-8") == expected.replace("c.few,,{n} b\n", "", 1)
    lock = (project.root / "translations.lock").read_text()
    assert [each.split()[2] for each in lock.splitlines()[1:]] == ['"c.few"', '"heal"', '"quit"']
    assert "is stale" in site.get("/problems").text
