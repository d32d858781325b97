"""The site keeps the reader's place and choices, and says where things are from. In Chromium."""

import pytest
from playwright.sync_api import expect

from sites import GAME, Site, top_row

WIDE = [f"column_{n}" for n in range(30)]
FILES = {
    "config.yaml": """
        source: [data, mod]
        output: out
        types:
          Element: {fields: {id: int, name: str}}
          Move:
            doc: The old text.
            fields: {id: str, name: str, type: ref<elements>, WWWWWWWW: int, stats: "map<str, int>"}
        jobs:
          elements: {files: elements.csv, map: records, params: {key: id}, type: Element}
          moves: {files: moves.yaml, map: records, params: {key: id}, type: Move, reduce: patch,
                  extends: base}
          wide: {files: wide.csv, map: records, params: {key: id}}
        """,
    "data/elements.csv": "id,name\n" + "".join(f"{n},element {n}\n" for n in range(12)),
    "data/moves.yaml": "".join(
        f"- {{id: m{n}, name: Move {n}, type: {n}, WWWWWWWW: {max(n, 1)}, stats: {{hit: {max(n, 1)}}}}}\n"
        for n in range(11)
    )
    + "- {id: child, base: m9, WWWWWWWW: 20}\n",
    "mod/moves.yaml": "- {id: m9, name: Modded}\n- {id: new, base: m5, WWWWWWWW: 30}\n",
    "data/wide.csv": ",".join(["id", *WIDE]) + "\n" + ",".join("a" * 31) + "\n",
}


@pytest.fixture
def moves(project):
    project.write(FILES)
    return Site(project).ready()


def test_charts_keep_their_choices_name_references_and_reach_every_row(page, moves):
    page.goto(f"{moves.address}/tables/moves/balance")
    page.select_option("[name=y]", "stats.hit")
    page.select_option("[name=colour]", "type")
    expect(page.locator(".legend span").first).to_have_text("0 element 0")
    page.fill("#filter", "tpye=1")
    expect(page.locator(".empty")).to_contain_text('Did you mean "type"?')
    page.fill("#filter", "type<10")
    expect(page.locator(".legend")).to_be_visible()
    page.click(".tabs a:text-is('Rows')")
    expect(page.locator("#grid")).to_be_visible()
    page.click("#columns a:has-text('name')")
    expect(page.locator("[aria-sort]")).to_be_visible()
    page.click(".tabs a:text-is('Balance')")
    page.hover("#scatter a[aria-label^='m3 ']")
    expect(page.locator("#tip")).to_have_text("m3 Move 3\nWWWWWWWW 3\nstats.hit 3\ntype 3 element 3")
    page.click("#scatter a[aria-label^='m1 Move 1, and 1 more']")
    expect(page.locator("[role=rowheader]")).to_have_text(["m0", "m1"])


def test_the_sorted_column_and_its_arrow_are_seen(page, moves):
    page.goto(f"{moves.address}/tables/wide?sort=column_25")
    expect(page.locator("[aria-sort]")).to_be_in_viewport(ratio=0.99)
    page.goto(f"{moves.address}/tables/moves?sort=WWWWWWWW")
    cut, is_arrow_inside = page.locator("[aria-sort] b").evaluate(
        "b => [b.firstChild.scrollWidth > b.firstChild.clientWidth, b.scrollWidth <= b.clientWidth]"
    )
    assert (cut, is_arrow_inside) == (True, True)


def test_a_row_shows_its_mods_and_the_newest_doc(page, moves):
    page.goto(f"{moves.address}/tables/moves/row?key=child")
    expect(page.locator("#field-name .origin")).to_have_text("mod mod parent m9 moves.yaml:1")
    expect(page.locator("#field-type .origin")).to_have_text("parent m9 moves.yaml:10")
    page.goto(f"{moves.address}/tables/moves/row?key=new")
    expect(page.locator("#records > span").first).to_have_text("mod mod moves.yaml:2")
    moves.project.write({"config.yaml": FILES["config.yaml"].replace("old text", "new text")})
    expect(page.locator(".row-page header")).to_contain_text("The new text.")


@pytest.mark.parametrize("slip", ["jbos: {}", "jobs: ["])
def test_a_start_with_a_broken_config_shows_the_last_good_tables(project, slip):
    project.write(FILES)
    project.build(executor="thread")
    project.write({"config.yaml": FILES["config.yaml"].replace("jobs:", f"{slip}\n        jobs:")})
    text = Site(project).ready().get("/tables/moves").text
    assert "These are the last good tables" in text
    assert "Modded" in text


def test_a_heading_and_the_filter_both_apply_while_the_other_loads(page, site):
    page.goto(f"{site.address}/tables/items")
    click = "document.querySelector('#columns a[href*=price]').click();"
    typing = "filter.value = 'price<500'; filter.form.requestSubmit();"
    for steps in (typing + click, click + typing):
        page.goto(f"{site.address}/tables/items?sort=name&order=desc")
        page.evaluate(f"() => {{ {steps} }}")
        expect(page.locator("[role=rowheader]")).to_have_text(["iron", "sword"])


def test_the_view_stays_when_rows_move_or_come(page, game):
    page.goto(f"{Site(game).ready().address}/tables/levels?sort=xp&at=499")
    expect(page.locator("#rows a:text-is('500')")).to_be_in_viewport()
    levels = GAME["data/levels.csv"].replace("\n500,250000,", "\n500,262000,")  # to just above 511
    game.write({"data/levels.csv": levels})
    expect(page.locator("#rows :text-is('262000')")).to_be_visible()
    page.wait_for_url("**at=498")
    assert top_row(page) == "499"  # and 501 is still the second
    game.write({"data/levels.csv": levels + "".join(f"-{n},1,gem\n" for n in range(1, 61))})
    page.wait_for_url("**at=558")
    assert top_row(page) == "499"
