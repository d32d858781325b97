"""Each kind of edit, made in the browser and saved, and then the bytes of YAML, CSV and a workbook."""

import io
import sys
import zipfile

import openpyxl
import pytest
from playwright.sync_api import expect

from harness import Project, eventually, require
from sites import SHOP, Site

YAML, CSV, BOOK = "data/items/a.yaml", "data/items/b.csv", "data/items/c.xlsx"
COLUMNS = ["id", "name", "price", "rarity", "maker", "icon", "traits", "recipe", "effect", "bonus", "cost"]


class Shop:
    def __init__(self, site):
        self.site, self.root = site, site.project.root
        self.original, self.rows = self.files(), site.get("/tables/items/rows").text

    def files(self):
        tops = [each for each in self.root.iterdir() if each.name != "build"]  # whose folders come and go
        paths = (each for top in tops for each in (top, *top.rglob("*")) if each.is_file())
        return {each.relative_to(self.root).as_posix(): each.read_bytes() for each in paths}

    def open(self, page, path="/tables/items"):
        self.page = page
        page.goto(f"{self.site.address}{path}#secret={self.site.secret}")
        return self

    def cell(self, key, column):
        return self.page.locator(f"#rows > :has([role=rowheader] :text-is('{key}')) > div").nth(
            COLUMNS.index(column)
        )

    def select(self, key, column, **options):
        self.cell(key, column).click(position={"x": 3, "y": 15}, **options)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def write(self, text):
        for character in text:
            self.page.keyboard.press("Tab") if character == "\t" else self.page.keyboard.type(character)

    def type(self, key, column, text):
        self.select(key, column)
        self.write(f"{text}\n")

    def paste(self, text):
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.press("Control+v")

    def has_edits(self, count):
        expect(self.page.locator("#review")).to_contain_text(f" {count} edit" if count else "All saved")

    def save(self):
        self.page.click("#review")
        self.page.click("[data-do=save]")
        expect(self.page.locator("#said")).to_contain_text("Saved")

    def has_changed(self, *replacements, book=None):
        """By just these pairs of old and new bytes, and in the workbook to just these rows."""
        expected, now = dict(self.original), self.files()
        for name, old, new in replacements:
            assert expected[name].count(old.encode()) == 1
            expected[name] = expected[name].replace(old.encode(), new.encode())
        if book:
            old, new = (zipfile.ZipFile(io.BytesIO(each.pop(BOOK))) for each in (expected, now))
            differing = {name for name in new.namelist() if old.read(name) != new.read(name)}
            assert differing <= {"xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"}
            assert list(openpyxl.load_workbook(self.root / BOOK).active.values)[1:] == book
        assert now == expected


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"))
    project.write(SHOP)
    site = Site(project, "--edit").ready()
    site.ignore_reports()
    yield Shop(site)
    project.close()


@pytest.fixture
def shop(served, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    yield served.open(page)
    now = served.files()
    served.site.project.write(dict.fromkeys(now.keys() - served.original.keys()))
    served.site.project.write({name: old for name, old in served.original.items() if now.get(name) != old})
    while revision := served.site.revision():
        served.site.post("discard", {"revision": revision})
    eventually(lambda: served.site.get("/tables/items/rows").text == served.rows)


def test_typing_in_each_format_by_keyboard_alone_and_undoing_after_saving(shop, page):
    assert "secret" not in page.url
    shop.press("ArrowDown", "ArrowRight")
    shop.write("60\n")
    shop.press("ArrowDown")
    shop.write("16\t")
    shop.press("Shift+Tab", "ArrowDown", "ArrowDown", "ArrowLeft", "F2")
    expect(page.locator("#typing textarea")).to_have_value("Sword")
    shop.write(" =1+1\n99")
    shop.press("Escape")
    shop.has_edits(3)
    expect(shop.cell("knife", "cost")).to_have_text("60")
    expect(shop.cell("knife", "cost")).to_contain_class("unsaved")
    expect(page.locator("#side .badge.warning")).to_have_text("1")
    shop.has_changed()

    shop.press("Control+s")
    expect(page.locator("#files")).to_contain_text("+ potion;Potion;16;common")
    expect(page.locator("#files")).to_contain_text("First!B2")
    expect(page.locator("#drafted")).to_contain_text("cost 10 → 60")
    shop.press("Control+s")
    shop.has_edits(0)
    edits = (YAML, "price: 10}", "price: 60}"), (CSV, "15", "16")
    shop.has_changed(*edits, book=[("sword", "Sword =1+1", 120, 1), ("wand", "Wand", 300, 2)])

    shop.press("Control+z", "Control+z", "Control+z", "Control+y")
    expect(page.locator("#said")).to_contain_text("Redone")
    shop.has_edits(2)
    shop.save()
    shop.has_changed(edits[0])


def test_a_refused_value_stays_in_its_box_and_a_computed_one_says_why(shop, page):
    shop.type("potion", "price", "-5")
    expect(page.locator("#typing")).to_contain_text("the minimum is 0")
    expect(page.locator("#typing textarea")).to_have_value("-5")
    shop.press("Escape")
    shop.cell("knife", "cost").dblclick()
    expect(page.locator("#said")).to_contain_text("cost is computed, as sum(")
    expect(page.locator("#said")).to_contain_text("items/a.yaml:3")
    shop.has_edits(0)


def test_pickers_of_enums_references_and_assets(shop, page):
    shop.cell("potion", "rarity").dblclick()
    expect(page.get_by_role("option")).to_have_text(["common", "rare", "epic"])
    shop.press("ArrowDown", "ArrowDown", "Enter")
    shop.select("sword", "maker")
    shop.write("moon")
    expect(page.get_by_role("option", selected=True)).to_have_text(["2Moon Guild"])
    shop.press("Enter")
    shop.write("anvil works\n")
    shop.cell("knife", "icon").dblclick()
    page.get_by_role("option", name="blades/knife.svg").locator("img").click()
    shop.has_edits(4)
    page.click("#review")
    expect(page.locator("#drafted p", has_text="maker")).to_have_text(["maker 1 → 2", "maker 2 → 1"])  # no %
    shop.save()
    shop.has_changed(
        (CSV, "15;common", "15;epic"),
        (YAML, "amount: 3}\n", 'amount: 3}\n  icon: "blades/knife.svg"\n'),
        book=[("sword", "Sword", 120, 2), ("wand", "Wand", 300, 1)],
    )


def test_lists_unions_flags_and_maps_on_the_row_page(shop, page):
    page.get_by_role("link", name="knife", exact=True).click()
    page.click("[data-label='recipe.0.count']")
    expect(page.locator("#typing textarea")).to_have_value("1")
    shop.press("Backspace", "2", "Enter")
    page.click("[data-label=recipe]")
    page.get_by_label("Add to recipe").click()
    shop.write("potion\n")
    expect(page.locator("#field-cost .value")).to_have_text("35")
    page.click("[data-label='effect.kind']")
    page.get_by_label("kind", exact=True).select_option("buff")
    page.get_by_label("stat").fill("speed")
    shop.press("Enter")
    page.click("[data-label=traits]")
    page.get_by_label("cursed").check()
    shop.press("Enter")
    page.click("[data-label=bonus]")
    page.get_by_label("Add to bonus").click()
    shop.write("fire\t1.5\n")
    shop.has_edits(5)
    shop.save()
    shop.has_changed(
        (YAML, "count: 1}\n", "count: 2}\n    - {item: potion}\n"),
        (
            YAML,
            "heal, amount: 3}\n",
            "buff, amount: 3, stat: speed}\n  traits:\n    - cursed\n  bonus: {fire: 1.5}\n",
        ),
    )


def test_a_word_typed_on_the_row_page_is_a_value_and_discarding_asks_first(shop, page):
    page.get_by_role("link", name="wand", exact=True).click()
    page.locator(".value[data-label=name]").focus()
    shop.write("xpander\t7\n")
    shop.has_edits(2)
    expect(page.locator("[data-label=name]")).to_have_text("xpander")
    expect(page.locator("[data-label=price]")).to_have_text("7")
    page.click("#review")
    page.click("[data-do=discard]")
    shop.press("Enter")  # on Cancel
    page.click("[data-do=discard]")
    shop.has_edits(2)
    page.locator("#form").get_by_role("button", name="Discard").click()
    shop.has_edits(0)


def test_ranges_the_clipboard_and_filling_down(shop, page):
    shop.select("knife", "name")
    shop.paste('"Long\r\nknife"\t51\r\nBrew\t17\r\n"Hot" <b>salve</b>\t25\r\n"=A ""good"" one"\t121\r\n')
    expect(shop.cell("salve", "name")).to_have_text('"Hot" <b>salve</b>')
    shop.select("sword", "price", modifiers=["Shift"])
    shop.press("Control+c")
    copied = '"Long\nknife"\t51\nBrew\t17\n"""Hot"" <b>salve</b>"\t25\n\'=A "good" one\t121\n'
    eventually(lambda: page.evaluate("navigator.clipboard.readText()").replace("\r", "") == copied)
    shop.press("Control+v")  # which is no edit
    shop.select("sword", "price")
    shop.press("Shift+ArrowDown", "Control+d")
    shop.select("potion", "rarity")
    shop.press("Shift+ArrowDown", "Delete")
    shop.has_edits(3)
    shop.select("wand", "price")
    shop.paste("1\n2\n")
    expect(page.locator("#said")).to_contain_text("the table ends after 1")
    shop.save()
    shop.has_changed(
        (YAML, '"Knife"\n  price: 50', "|-\n    Long\n    knife\n  price: 51"),
        (CSV, "Potion;15;common", "Brew;17;"),
        (CSV, "Salve;25;rare", '"""Hot"" <b>salve</b>";25;'),
        book=[("sword", '=A "good" one', 121, 1), ("wand", "Wand", 121, 2)],
    )


def test_adding_duplicating_renaming_and_deleting_rows(shop, page):
    def row_action(key, name, typed=""):
        shop.select(key, "name")
        page.get_by_role("button", name=name).click()
        if typed:
            expect(page.locator("#form")).to_be_visible()
            shop.write(typed)
            expect(page.locator("#form")).to_be_hidden()

    row_action("iron", "Add a row", "rum\tRum\t7\n")
    shop.has_edits(1)
    expect(shop.cell("rum", "name")).to_have_attribute("aria-current", "true")
    shop.press("Control+ArrowDown", "Escape", "d")
    expect(page.locator("#form")).to_contain_text("Duplicate wand")
    shop.write("wand2\tStaff\n")
    shop.has_edits(2)
    row_action("iron", "Duplicate", "jade\n")
    shop.has_edits(3)
    row_action("iron", "Delete")
    expect(page.locator("#said p").first).to_have_text("Nothing is deleted.")
    expect(page.locator("#said")).to_contain_text('refers to items["iron"]')
    row_action("iron", "Rename", "ore\n")
    expect(shop.cell("ore", "name")).to_have_attribute("aria-current", "true")
    shop.press("Home")
    shop.write("ingot\n")
    expect(page.locator("#form")).to_be_hidden()
    shop.has_edits(5)
    row_action("sword", "Delete")
    shop.has_edits(6)
    expect(shop.cell("wand", "name")).to_have_attribute("aria-current", "true")
    row_action("salve", "Delete")
    shop.has_edits(7)
    shop.save()
    shop.has_changed(
        (YAML, "{id: iron", "{id: ingot"),
        (YAML, "item: iron", "item: ingot"),
        (YAML, "- id: knife", "- {id: jade, name: Iron, price: 10}\n- id: knife"),
        (CSV, "salve;Salve;25;rare", "rum;Rum;7;"),
        book=[("wand", "Wand", 300, 2), ("wand2", "Staff", 300, 2)],
    )


def test_a_column_by_an_expression_for_the_filtered_rows(shop, page):
    shop.open(page, "/tables/items?filter=price>20&sort=price")
    shop.select("salve", "price")
    page.get_by_role("button", name="Set a column").click()
    shop.write("round(prize * 1.1)\n")
    expect(page.locator("#form .error")).to_contain_text("price")
    page.get_by_label("Expression").fill("round(price * 1.1)")
    shop.press("Enter")
    expect(shop.cell("wand", "price")).to_have_text("330")
    shop.type("wand", "price", "21")
    expect(page.get_by_role("rowheader")).to_have_text(["wand", "salve", "knife", "sword"])
    shop.press("Control+z")
    expect(page.get_by_role("rowheader")).to_have_text(["salve", "knife", "sword", "wand"])
    page.get_by_role("link", name="Balance").click()
    expect(page.locator("#charts")).to_contain_text("330")
    shop.save()
    book = [("sword", "Sword", 132, 1), ("wand", "Wand", 330, 2)]
    shop.has_changed((YAML, "50", "55"), (CSV, "25", "28"), book=book)


@pytest.mark.parametrize("view", ["sort=price", "filter=price<60"])
def test_the_cursor_stays_on_its_row_when_an_edit_moves_the_rows(shop, page, view):
    shop.open(page, f"/tables/items?{view}")
    keys = page.get_by_role("rowheader").all_text_contents()[:3]
    shop.select(keys[0], "price")
    for count, key in enumerate(keys, 1):
        expect(shop.cell(key, "price")).to_have_attribute("aria-current", "true")
        shop.write("500\n")
        shop.has_edits(count)


def test_typing_on_in_a_row_that_has_left_the_filter_edits_no_other(shop, page):
    shop.open(page, "/tables/items?filter=price<60")
    shop.select("iron", "price")
    shop.write("70\t")
    shop.has_edits(1)
    expect(page.locator("#rows [aria-selected]")).to_have_count(0)


def test_a_refusal_goes_with_the_next_edit_unless_it_was_typed_past(shop, page):
    shop.select("potion", "price")
    shop.paste("many")
    expect(page.locator("#said")).to_contain_text("No cell is changed.")
    shop.paste("16")
    shop.has_edits(1)
    expect(page.locator("#said")).to_be_hidden()
    held = []
    page.route("**/draft/set", lambda route: held.append(route), times=1)
    with page.expect_request("**/draft/set"):
        shop.write("-5\n")
    shop.write("26")
    held.pop().continue_()
    expect(page.locator("#said")).to_contain_text("price is not set to -5")
    shop.press("Enter")
    shop.has_edits(2)
    expect(page.locator("#said")).to_contain_text("price is not set to -5")


def test_a_clash_shows_both_values_and_the_other_edits_still_apply(shop, page):
    shop.select("potion", "price")
    shop.paste("16\n26\n")
    shop.has_edits(1)
    theirs = shop.original[CSV].replace(b"Potion;15", b"Brew;99")
    shop.site.project.write({CSV: theirs})
    page.locator("#clashing a").click()
    expect(page.locator(".clash td")).to_have_text(["potion price", "15", "99", "16"])
    shop.save()
    shop.has_changed((CSV, "Potion;15", "Brew;99"), (CSV, "25", "26"))
    page.get_by_role("button", name="Use mine").click()
    expect(page.locator(".clash")).to_have_count(0)
    shop.save()
    shop.has_changed((CSV, "Potion;15", "Brew;16"), (CSV, "25", "26"))


def test_a_value_that_another_tab_has_set_meanwhile_is_not_overwritten(shop, page):
    shop.cell("potion", "price").dblclick()
    expect(page.locator("#typing textarea")).to_have_value("15")
    row = shop.cell("potion", "price").evaluate("cell => cell.parentNode.id")
    other = {"table": "items", "row": row, "path": '["price"]', "content": "77", "was": "15"}
    assert shop.site.post("set", other).status == 200
    expect(shop.cell("potion", "price")).to_have_text("77")
    shop.write("0\n")
    expect(page.locator("#typing")).to_contain_text("price was 15, but has become 77")
    expect(page.locator("#typing textarea")).to_have_value("150")
    shop.press("Enter")
    expect(shop.cell("potion", "price")).to_have_text("150")


def test_a_workbook_that_is_open_in_excel_leaves_the_draft(shop, page):
    shop.type("wand", "price", "301")
    shop.type("potion", "price", "16")
    shop.has_edits(2)
    (lock := shop.root / "data/items/~$c.xlsx").write_bytes(b"")
    page.goto(f"{shop.site.address}/draft")
    page.click("[data-do=save]")
    expect(page.locator("#said")).to_contain_text("it is open in Excel")
    lock.unlink()
    shop.has_changed()
    shop.save()
    shop.has_changed((CSV, "15", "16"), book=[("sword", "Sword", 120, 1), ("wand", "Wand", 301, 2)])


def test_nothing_is_written_without_the_secret_and_the_sites_own_origin(shop, page):
    site, edit = (
        shop.site,
        {"table": "items", "row": shop.cell("salve", "id").evaluate("x => x.parentNode.id")},
    )
    for headers in (
        {"Fsmr_Secret": None},
        {"Fsmr_Secret": site.secret[:-1]},
        {"Fsmr_Secret": "é"},
        {"Origin": None},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": f"other.example:{site.port}", "Origin": f"http://other.example:{site.port}"},
    ):
        assert site.post("remove", edit, **headers).status == 403
    assert site.get("/draft/remove").status == 404
    assert site.secret not in site.get("/draft").text + site.get("/tables/items").text
    for bad in (
        [],
        {"table": "nothing"},
        edit | {"row": 5},
        edit | {"path": "[[1]]"},
        edit | {"content": [1]},
    ):
        assert site.post("set", bad).status == 409
    page.evaluate("localStorage.clear()")
    page.reload()
    shop.type("salve", "price", "1")
    expect(page.locator("#said")).to_contain_text("this browser may only read")
    expect(page.locator("#reader")).to_be_visible()
    shop.has_edits(0)
    assert site.post("remove", edit).status == 200


def test_a_narrow_dark_window_has_room_for_every_input(shop, page):
    page.set_viewport_size({"width": 380, "height": 640})
    page.emulate_media(color_scheme="dark")
    for column, selector in ("maker", "#typing:has([role=option])"), ("recipe", "#form"), ("name", "#review"):
        shop.select("knife", "name")
        shop.press(*["ArrowRight"] * (COLUMNS.index(column) - 1), "Enter")
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
        shop.press("Escape")


def test_the_draft_outlasts_a_restart_which_opens_the_browser_with_a_new_secret(project, page, monkeypatch):
    require(sys.platform != "win32", "the browser here is a shell script")
    project.write(SHOP | {"browser": '#!/bin/sh\necho "$1" > opened\n'})
    (project.root / "browser").chmod(0o755)
    monkeypatch.setenv("BROWSER", str(project.root / "browser"))
    shop = Shop(first := Site(project, "--edit").ready()).open(page)
    shop.type("wand", "price", "301")
    shop.has_edits(1)
    first.stop()

    reader = Site(project, port=first.port).ready()
    assert reader.post("save", {}, Fsmr_Secret=first.secret).status == 405
    expect(shop.cell("wand", "price")).to_have_text("300")
    reader.stop()

    second = Site(project, "--edit", "--open", port=first.port).ready()
    eventually(
        lambda: (opened := project.root / "opened").exists() and opened.read_text().strip() == second.printed
    )
    assert second.post("undo", {}, Fsmr_Secret=first.secret).status == 403
    shop.site = second
    shop.open(page, "/tables/items?sort=id")
    expect(shop.cell("wand", "price")).to_have_text("301")
    shop.press("Control+z")
    expect(shop.cell("wand", "price")).to_have_text("300")
