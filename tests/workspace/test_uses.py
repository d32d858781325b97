"""Whatever a row is needed for counts as a use, alike for `uses`, `--unused`, `remove` and the site."""

import json
import os
import re

import pytest

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.workspace.editing.removing import RemoveRows
from fsmr.workspace.proposal import propose
from fsmr.workspace.workspace import Workspace
from harness import Project
from sites import Site

FILES = {
    "config.yaml": """
        source: data
        types:
          Item: {fields: {id: str, price: int, part: "ref<items>?"}}
          Ship:
            fields:
              id: str
              gun: ref<items>
              cost: {type: int, compute: "gun.price + (gun.part.price if gun.part is not None else 0)"}
          Quest:
            fields: {id: str, prize: ref<items>}
            checks: ["prize.part is None or prize.part.price > 0"]
        jobs:
          items:
            files: items.yaml
            map: records
            params: {key: id}
            type: Item
            checks: [{use: "game:check"}]
          strings: {files: strings.csv, map: translations, params: {key: key}, languages: [en, de]}
          ships: {files: ships.yaml, map: records, params: {key: id}, type: Ship, extends: base,
                  abstract: abstract}
          quests: {files: quests.yaml, map: records, params: {key: id}, type: Quest}
          market: {files: market.yaml, map: "game:market", uses: [items, strings]}
          alloys: {from: items, map: "game:alloy"}
        """,
    "game.py": """
        def market(file):
            file.lookup("strings", ("de", "sold"))
            for number in range(30):  # more than the ledger of reads lists one by one
                file.lookup("items", number, None)
            yield from ((name, file.lookup("items", name, None) is None) for name in file.data)

        def alloy(row):
            row.lookup("items", row.key)
            if row.key == "laser":
                yield row.key, row.lookup("items", "tin", None) is None

        def check(tables, report):
            pass
        """,
    "data/items.yaml": "".join(f"- {{id: {id}, price: 1}}\n" for id in ("ore", "tin", "rail", "lens", "junk"))
    + "- {id: laser, price: 5, part: lens}\n",
    "data/strings.csv": "key,en,de\nsold,Sold,Verkauft\nidle,Idle,Frei\n",
    "data/ships.yaml": "- id: frame\n  abstract: true\n  gun: rail\n- {id: wasp, base: frame, gun: laser}\n",
    "data/quests.yaml": "- {id: hunt, prize: laser}\n",
    "data/market.yaml": "[ore]\n",
}


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("game"))
    project.write(FILES)
    project.build()
    yield project
    project.close()


def uses(game, *words):
    return game.cli("uses", "build", *words).stdout.replace(os.sep, "/").splitlines()


def test_lookups_and_abstract_records_are_uses(game):
    assert uses(game, "items", "ore") == ['data/market.yaml: the job "market" looks it up for this file']
    assert uses(game, "items", "tin") == [
        'data/items.yaml:6: the job "alloys" looks it up for items["laser"]'
    ]
    assert uses(game, "items", "rail") == ['data/ships.yaml:3: ships["frame"].gun = "rail"']
    assert uses(game, "items", "lens") == [
        'data/items.yaml:6: items["laser"].part = "lens"',
        'data/ships.yaml:4: a formula looks it up for ships["wasp"]',
        'data/quests.yaml:1: a check looks it up for quests["hunt"]',
    ]
    [found] = json.loads(game.cli("uses", "build", "strings", "sold", "--json").stdout)
    assert (found["table"], found["key"], found["looked_up_by"]) == ("market", None, 'the job "market"')


def test_unused_rows_are_those_with_no_use(game):
    with Workspace(str(game.root / "build")) as workspace, workspace.published() as analysis:
        assert list(analysis.unused("items")) == ["junk"]
        assert [key for key in analysis.tables["items"] if not any(analysis.uses("items", key))] == ["junk"]
        assert list(analysis.unused("strings")) == [("en", "idle")]
        assert len(list(analysis.uses("items", "laser"))) == 2  # a reference that is followed counts once
        assert analysis.references.unrecorded_readers("items") == ['the check "game:check"']


def test_only_an_unused_row_can_be_removed(game):
    config = read_config(str(game.root / "config.yaml"), Overrides())
    with Workspace(config.output, config) as workspace:
        refusals = {
            key: [each.message for each in propose(workspace, [RemoveRows("items", (key,))]).outcomes[0][1]]
            for key in ("ore", "rail", "junk")
        }
    assert refusals == {
        "ore": ['the job "market" looks up items["ore"] for this file'],
        "rail": ['ships["frame"].gun refers to items["rail"]'],
        "junk": [],
    }


def test_the_site_lists_the_same(game):
    site = Site(game).ready()

    def used_by(key):
        page = site.get(f"/tables/items/row?key={key}", Fsmr_Whole="1").text
        return " ".join(re.sub("<.*?>", "", page.partition("Used by")[2].partition("</section>")[0]).split())

    assert used_by("ore").startswith("market looked up by the job &#34;market&#34; market.yaml")
    assert used_by("rail").startswith("ships frame abstract gun ships.yaml:3")
    assert used_by("junk").startswith("Nothing refers to this row. Besides, the check &#34;game:check&#34;")
    site.stop()
