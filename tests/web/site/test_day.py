"""A designer's day, in Chromium: the site follows each build, with no reload and no lost place."""

import re

from playwright.sync_api import expect

from sites import GAME, Site, top_row

SWORD = GAME["data/items/sword.yaml"]


def test_browse_follow_a_reference_break_a_file_and_mend_it(page, game):
    page.goto(Site(game).address)
    page.evaluate("window.neverReloaded = true")
    page.click("#tables a:has-text('items')")
    expect(page.locator("[role=rowheader]")).to_have_text(["gem", "iron", "sword"])
    assert page.inner_text("[role=columnheader]:has-text('made_of') code") == "ref<items>?"
    assert "Anything in a bag." in page.inner_text(".table-head")
    assert "In copper." in page.inner_text(".docs")

    page.click("#rows a.ref")
    expect(page.locator("#field-price .origin")).to_have_text("mod mod items/iron.yaml:2")
    expect(page.locator("#field-rarity .origin")).to_have_text("directory file items/_defaults.yaml:1")
    link = page.get_attribute("#field-name .editor", "href")
    assert re.fullmatch(r"vscode://file/.*/data/items/iron.yaml:2:\d+", link)
    expect(page.locator("#uses td")).to_have_text(["items sword Sword", "made_of", "items/sword.yaml:5"])
    page.click("#uses a:text-is('sword')")
    page.wait_for_function("() => document.querySelector('#field-icon img')?.naturalWidth === 70")

    game.write({"data/items/sword.yaml": SWORD.replace("iron", "iorn").replace("100", "125")})
    expect(page.locator("#failure")).to_contain_text("These are the last good tables")
    assert page.inner_text("#field-price .value") == "100"
    page.click("#failure a")
    expect(page.locator(".group summary")).to_have_text("items/sword.yaml 1 error")
    assert page.inner_text("article pre") == "5made_of: iorn"
    assert page.inner_text(".hint") == 'Did you mean "iron"?'
    page.click("text=By cause")
    expect(page.locator(".group b")).to_have_text('made_of is …, which is not a key of table "items"')
    page.go_back()
    page.go_back()
    expect(page.locator("#field-price .value")).to_have_text("100")

    game.write({"data/items/sword.yaml": SWORD.replace("100", "125")})
    expect(page.locator("#field-price .value")).to_have_text("125")
    expect(page.locator("#failure")).to_have_count(0)
    expect(page.locator("#field-price .origin")).to_have_text("items/sword.yaml:3")
    expect(page.locator("#history .fields-changed")).to_have_text("price 100 → 125 +25%")

    page.click("#side a:has-text('Changes')")
    expect(page.locator(".result h2")).to_have_text(["Build 2", "Build failed", "Build 1"])
    assert page.inner_text(".result .fields-changed") == "price 100 → 125 +25%"
    page.click(".result .why summary")
    assert re.fullmatch(r"items \S.*", page.inner_text(".result .why p"))
    page.click(".result h2 a")
    expect(page.locator("#job-items .status")).to_have_text("built")
    assert page.evaluate("neverReloaded")


def test_a_build_keeps_the_scrolling_the_filter_and_the_focus(page, game):
    site = Site(game).ready()
    page.goto(f"{site.address}/tables/levels?filter=xp>0&at=1499")
    expect(
        page.locator("[role=rowheader]:text-is('1500'), [role=rowheader] :text-is('1500')")
    ).to_be_in_viewport()
    page.focus("#filter")
    levels = GAME["data/levels.csv"].replace("1502,2256004", "1502,7")
    game.write({"data/levels.csv": levels + "-1,1,gem\n-2,1,gem\n"})
    expect(page.locator("#rows > :has(a:text-is('1502')) > div").nth(2)).to_have_text("7")
    assert top_row(page) == "1500"
    assert (page.evaluate("document.activeElement.id"), page.input_value("#filter")) == ("filter", "xp>0")

    page.click("#rows a:text-is('1510')")
    expect(page.locator("h1")).to_have_text("1510")
    page.go_back()
    expect(page.locator("h1")).to_have_text("levels")
    assert top_row(page) == "1500"


def test_it_says_when_there_is_nothing_yet_and_when_the_server_is_gone(page, game):
    config = GAME["config.yaml"].replace("map: records, params: {key: id}}", "map: 'gate:wait'}")
    gate = """
        import os, time

        def wait(file):
            while not os.path.exists("open"):
                time.sleep(0.01)
            return []
        """
    game.write({"config.yaml": config, "gate.py": gate, "data/items/gem.yaml": "id: [gem"})
    site = Site(game)
    page.goto(f"{site.address}/tables/odd")
    expect(page.locator(".empty h2")).to_have_text("The first build is running")
    expect(page.locator("#doing")).not_to_be_empty()
    game.write({"open": ""})
    expect(page.locator(".empty h2")).to_have_text("No tables yet")
    game.write({"data/items/gem.yaml": None})
    expect(page.locator(".empty h2")).to_have_text("This table has no rows")

    assert site.stop() == 0
    expect(page.locator("#offline")).to_be_visible()
    game.write({"config.yaml": GAME["config.yaml"]})
    Site(game, port=site.port)
    expect(page.locator("[role=rowheader]")).to_have_text(["0"])
    expect(page.locator("#offline")).to_be_hidden()

    game.write({"config.yaml": "jobs: ["})
    expect(page.locator("#failure")).to_be_visible()
    expect(page.locator("[role=rowheader]")).to_have_text(["0"])
