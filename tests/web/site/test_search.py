"""The box that searches all tables."""

import json
import re
from unicodedata import normalize
from urllib.parse import quote

import pytest

from harness import Project
from sites import Site

NAMES = {
    **{n: f"Mewtwo {n} at level 100" for n in range(1, 12)},
    20: "Punch of fire",
    21: "Fire Punch",
    22: "Ball for a Poké Doll",
    23: "Poké Ball",
    24: normalize("NFD", "Příliš Élan"),
    25: "Łódź",
    100: "Voltorb",
    151: "Mew",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("game"))
    project.config(
        jobs={name: {"files": f"{name}.json", "map": "records", "params": {"key": "id"}} for name in "ab"}
    )
    many = [{"id": n, "name": "x", "hp": 7000} for n in range(5000, 7001)]
    project.write(
        {
            "data/a.json": json.dumps([{"id": 1, "name": "100 mews"}, *many]),
            "data/b.json": json.dumps([{"id": id, "name": name} for id, name in NAMES.items()]),
        }
    )
    yield Site(project).ready()
    project.close()


@pytest.mark.parametrize(
    ("text", "first", "marked"),
    [
        ("100", ["b100", "b1"], "100"),
        ("7000", ["a7000", "a5000"], "7000"),  # though thousands of rows before it have that number
        ("mew", ["b151", "b1"], "Mew"),
        ('"fire punch"', ["b21"], "Fire Punch"),
        ("fire punch", ["b21", "b20"], "Fire Punch"),
        ("poke ball", ["b23", "b22"], "Poké Ball"),
        ("lodz", ["b25"], "Łódź"),
        ("prilis", ["b24"], normalize("NFD", "Příliš")),
        ("élan", ["b24"], normalize("NFD", "Élan")),
    ],
)
def test_the_best_match_comes_first(site, text, first, marked):
    page = site.get(f"/search?q={quote(text)}").text
    found = ["".join(each) for each in re.findall(r"/tables/(\w+)/row\?key=(\d+)", page)]
    assert (found[:2], re.search("<mark>(.*?)</mark>", page)[1]) == (first, marked)
