"""Tables that only a plugin makes, and tables that go away."""

import html
import re

import pytest

from harness import Project, eventually
from sites import Site

KEYS = [b"", b"\xff/", " ", "\0", "%2F", "a\r\nb", "a b+c", "007", (1, "a"), (1, 2, b"\0"), 2**64 - 1]
CONFIG = """
    source: data
    jobs:
      keys: {files: a.json, map: "odd:keys"}
      mixed: {files: a.json, map: "odd:mixed"}
      empty: {files: a.json, map: "odd:empty"}
      spare: {files: a.json, map: entries}
    """
PLUGIN = f"""
    def keys(file):
        return ((key, {{" n ": -n, "at": {{"x": n % 4 / 2}}}}) for n, key in enumerate({KEYS!r}))

    def mixed(file):
        return enumerate([{{"x": 2}}, None, "text", {{"x": 1}}, [1], {{"y": 0}}])

    def empty(file):
        return []
    """


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("odd"))
    project.write({"config.yaml": CONFIG, "odd.py": PLUGIN, "data/a.json": '{"a": 1}'})
    yield Site(project).ready()
    project.close()


def rows_at(site, path):
    """Each row's address and its key as it is shown."""
    found = re.findall(r'rowheader"><a href="(.*?)"[^>]*>(.*?)</a>', site.get(path).text, re.DOTALL)
    return [tuple(map(html.unescape, each)) for each in found]


def test_every_key_can_be_seen_and_leads_to_its_own_row(site):
    rows = rows_at(site, "/tables/keys?sort=+n+&order=desc")
    assert [text for _, text in rows[:6]] == ["0x", "0xff2f", '" "', r'"\u0000"', "%2F", r'"a\r\nb"']
    values = [re.search('"value">(.*?)<', site.get(link).text)[1] for link, _ in rows]
    assert values == [str(-n) for n in range(len(KEYS))]


def test_inner_fields_and_fields_that_some_rows_lack_are_sorted_and_filtered(site):
    assert [text for _, text in rows_at(site, "/tables/keys?filter=at.x=1.5")] == [r'"\u0000"', "007"]
    assert [text for _, text in rows_at(site, "/tables/mixed?sort=x")] == ["3", "0", "1", "2", "4", "5"]


def test_an_empty_table_has_no_chart_since_it_has_no_rows(site):
    assert "This table has no rows." in site.get("/tables/empty/balance").text


def test_a_dropped_table_is_among_the_changes(site):
    site.project.write({"config.yaml": CONFIG.replace("spare:", "# spare:")})
    eventually(lambda: "dropped</span> spare" in site.get("/builds").text)
    assert "No row changed" not in site.get("/builds").text
    assert site.get("/tables/spare").status == 404
