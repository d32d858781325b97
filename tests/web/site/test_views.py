"""Each view of the site, in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect


def keys(page):
    return page.locator("[role=rowheader]")


def test_sorting_and_filtering_are_in_the_address(page, site):
    page.goto(f"{site.address}/tables/items")
    page.click("#columns a:has-text('price')")
    expect(keys(page)).to_have_text(["iron", "sword", "gem"])
    page.click("#columns a:has-text('price')")
    expect(keys(page)).to_have_text(["gem", "sword", "iron"])
    page.fill("#filter", "price<500")
    expect(keys(page)).to_have_text(["sword", "iron"])
    assert page.url == f"{site.address}/tables/items?filter=price%3C500&sort=price&order=desc"
    page.reload()
    expect(keys(page)).to_have_text(["sword", "iron"])
    expect(page.locator("#count")).to_have_text("2 of 3 rows")
    page.fill("#filter", "prise<500")
    expect(page.locator(".empty")).to_contain_text('There is no column "prise". Did you mean "price"?')
    page.fill("#filter", "dragon")
    expect(page.locator(".empty h2")).to_have_text("No row passes this filter")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("filter=RUBY", ["gem"]),
        ("filter=weight", []),  # a field's name is no value
        ("filter=iron+price>=100", ["sword"]),
        ("filter=%22iron+bar%22", ["iron"]),
        ("filter=rarity!=common", ["gem"]),
        ("filter=made_of=null", ["gem", "iron"]),
        ("filter=name~or", ["sword"]),
        ("filter=id=gem", ["gem"]),
        ("filter=price>", ["gem", "iron", "sword"]),
        ("filter=rarity>=rare", ["gem"]),
        ("filter=made_of=%22iron+bar%22", ["sword"]),
        ("sort=rarity", ["iron", "sword", "gem"]),
        ("sort=made_of&order=desc", ["sword", "gem", "iron"]),
        ("sort=id&order=desc", ["sword", "iron", "gem"]),
    ],
)
def test_filters_and_orders(site, query, expected):
    answer = site.get(f"/tables/items/rows?{query}")
    assert (answer.status, re.findall(r'rowheader"><a [^>]*>(\w+)', answer.text)) == (200, expected)


def test_text_that_is_a_number_is_compared_as_one(site):
    answer = site.get("/tables/levels/rows?filter=xp<20&sort=xp&order=desc")
    assert re.findall(r'rowheader"><a [^>]*>(\w+)', answer.text) == ["4", "3", "2", "1"]


def test_a_long_table_works_by_keyboard_with_few_rows_in_the_page(page, site):
    page.goto(f"{site.address}/tables/items")
    page.keyboard.press("]")
    expect(page.locator("h1")).to_have_text("levels")
    page.keyboard.press("End")
    expect(page.locator("[aria-selected] [role=rowheader]")).to_have_text("2000")
    expect(page.locator("[aria-selected] [role=rowheader]")).to_be_in_viewport(ratio=0.9)
    assert keys(page).count() < 150
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("1999")

    page.keyboard.press("/")
    page.keyboard.type("ruby")
    expect(page.locator(".found mark")).to_have_text(["Ruby"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("gem Ruby")


def test_search_leads_to_all_the_rows_of_a_table(page, site):
    page.goto(f"{site.address}/search?q=swor")
    assert page.locator("#results h2").all_inner_texts() == ["items", "levels"]
    page.click("text=All such rows of levels")
    expect(page.locator("#count")).to_have_text("2,000 of 2,000 rows")


def test_a_bar_leads_to_its_rows_and_a_point_to_its_row(page, site):
    page.goto(f"{site.address}/tables/items/balance")
    assert "least 8 median 100 mean 336.0 greatest 900" in page.inner_text("#histogram .facts")
    page.click("#histogram svg a >> nth=1")
    expect(keys(page)).to_have_text(["sword"])
    page.go_back()
    page.select_option("[name=y]", "weight")
    page.select_option("[name=colour]", "rarity")
    expect(page.locator("#scatter .legend span")).to_have_text(["common", "rare", "epic"])
    assert page.url.endswith("/balance?x=price&y=weight&colour=rarity")
    gem, iron, sword = (each.bounding_box() for each in page.locator("circle").all())
    assert iron["x"] < sword["x"] < gem["x"] and sword["y"] < iron["y"] < gem["y"]
    page.hover("circle.hue2")
    expect(page.locator("#tip")).to_have_text("gem Ruby price 900 weight 0.1 rarity epic")
    page.click("circle.hue2")
    expect(page.locator("h1")).to_have_text("gem Ruby")


def test_a_file_opens_in_the_chosen_editor(page, site):
    page.goto(f"{site.address}/tables/items/row?key=gem")
    page.keyboard.press("?")
    page.select_option("#editor", "Zed")
    page.reload()
    page.evaluate("addEventListener('click', event => event.preventDefault())")  # so that no program starts
    page.click("#field-price .editor")
    page.evaluate("localStorage.clear()")  # other tests use this tab
    assert re.fullmatch(
        r"zed://file/.*/items/gem.yaml:3:\d+", page.get_attribute("#field-price .editor", "href")
    )


def test_it_fits_a_narrow_window_and_follows_the_colour_scheme(page, site):
    page.set_viewport_size({"width": 380, "height": 700})
    page.emulate_media(color_scheme="dark")
    views = ["", "tables/items", "tables/items/row?key=iron", "tables/items/balance?y=weight", "search?q=o"]
    for view in (*views, "builds"):
        page.goto(f"{site.address}/{view}")
        expect(page.locator("[data-pending]")).to_have_count(0)
        assert page.evaluate("['#main', '#top'].map(s => document.querySelector(s).scrollWidth)") == [
            380,
            380,
        ]
    red = "name => +getComputedStyle(document.body)[name].match(/\\d+/)[0]"
    assert page.evaluate(red, "backgroundColor") < page.evaluate(red, "color")
    expect(page.locator("#side")).to_be_hidden()
    page.click("#menu")
    page.click("#side a:has-text('levels')")
    expect(page.locator("h1")).to_have_text("levels")
    expect(page.locator("#side")).to_be_hidden()


def test_users_text_stays_text_and_every_key_has_its_page(page, site):
    text = "\"'></title><img src=x><script>document.title='x'</script>&amp;{{7*7}}"
    ids = [2**63 + 1, 2**63 + 2, -(2**63), 7, "8", "..", "a/b?c#d", '"7"', "0x07", text]
    rows = [{"id": id, text: text, "number": 2**64 - 1 - n} for n, id in enumerate(ids)]
    page.goto(f"{site.address}/tables/odd?filter=number>0&sort=number&order=desc")
    site.project.write({"data/odd2.json": json.dumps(rows)})
    expect(keys(page)).to_have_text(list(map(str, ids)))
    # Found and read in one step, since a refresh may replace the element in between.
    assert page.evaluate("document.querySelector('#rows').textContent").count(text) == len(ids) + 2
    links = [each.get_attribute("href") for each in keys(page).locator("a").all()]
    for link, row in zip(links, rows, strict=True):
        assert f'"value">{row["number"]}<' in site.get(link).text
    page.fill("#filter", f"number={2**64 - 2}")
    expect(keys(page)).to_have_text([str(2**63 + 2)])

    site.project.write({"data/odd3.json": json.dumps([{"id": text}])})
    expect(page.locator("#failure")).to_be_visible()
    for view in (
        links[-1],
        "/problems",
        "/problems?by=cause",
        "/builds",
        "/search?q=script",
        "/tables/<img src=x>",
    ):
        page.goto(site.address + view)
        expect(page.locator("[data-pending]")).to_have_count(0)
        assert "<img src=x>" in page.inner_text("#main") or view.endswith("cause")
        assert page.locator("#main :is(img, script)").count() == 0
