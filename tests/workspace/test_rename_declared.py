"""fsmr rename --field and --member. In these files § stands where the name must change."""

import pytest

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.options import Options
from fsmr.state.folder import OutputFolder
from fsmr.workspace.proposal import propose, write
from fsmr.workspace.rename.renaming import RenameDeclared, RenameKey
from fsmr.workspace.workspace import Workspace
from workbooks import grid, saved, workbook

ITEMS = """
source: [data, mod]
types: types.yaml
directory_files: "**/_all.yaml"
jobs:
  items: {files: "items/*", map: records, params: {key: id, inherit: true}, reduce: patch, type: Item,
          extends: base, abstract: abstract}
"""


def tried(project, *requests):
    config = read_config(str(project.root / "config.yaml"), Overrides())
    with Workspace(config.output, config, Options(1, executor="thread")) as workspace:
        return propose(workspace, requests)


def written(proposal):
    assert [each.render("error") for each in proposal.refusals] == []
    with OutputFolder(proposal.tree.config.output, print) as folder:
        write(proposal, folder)


def proposed(project, files, what, given, new):
    (project.root / "mod").mkdir(exist_ok=True)
    project.write({path: text.replace("§", given.partition(".")[2]) for path, text in files.items()})
    return tried(project, RenameDeclared(what, given, new))


def assert_renamed(project, files, what, given, new):
    written(proposed(project, files, what, given, new))
    now = {path: (project.root / path).read_bytes().decode() for path in files}
    assert now == {path: text.replace("§", new) for path, text in files.items()}


def refusals(project, files, *request):
    return [(each.path, each.line, each.message) for each in proposed(project, files, *request).refusals]


def test_a_field_in_every_source(project):
    files = {
        "config.yaml": ITEMS,
        "types.yaml": """\
Cost: {fields: {item: str, §: {type: int, aliases: [n]}}}
Rare: {extends: Cost, fields: {§: {default: 2}}}
Item:
  fields:
    id: str
    count: int?  # count
    cost: {type: Cost, default: {item: count, §: 1}}
    spare: {type: Cost, default: "count:1"}
    costs: list<Cost>
    rare: Rare?
    by: map<str, Cost>
    more: any?
""",
        "data/items/_all.yaml": "rare: {item: a, §: 5}\n",
        "data/items/a.yaml": """\
- id: a
  abstract: true
  count: 1
  cost: &cost
    item: count
    "§": 2 # count
  costs: [*cost, {<<: *cost, item: b}, {item: c, n: 3}, "d:4", "{item: e, §: 5}"]
- {id: b, base: a, by: {count: {item: a, §: 1}}, more: {count: 1}}
""",
        "data/items/b.json": '{"id": "j", "count": 1,\r\n"cost": {"!replace": {"item": "a", "§": 1}}}',
        "data/items/c.toml": "id = 't'\ncount=1\ncost.item='a'\ncost.§ = 1\n[[costs]]\nitem = 'a'\n§ = 2\n",
        "mod/items/a.yaml": "id: t\ncosts: []\nrare: {§: !unset }\n",
    }
    assert_renamed(project, files, "field", "Cost.count", "amount")


def test_a_string_table_has_no_fields_to_rename(project):
    files = {
        "config.yaml": ITEMS
        + "  text: {files: text.csv, map: translations, params: {key: id}, languages: [en]}",
        "types.yaml": "Item: {fields: {id: str, §: text<text>}}",
        "data/items/a.csv": "id,§\na,hi\n",
        "data/text.csv": "id,en\nhi,Hello\n",
    }
    assert_renamed(project, files, "field", "Item.en", "title")


def test_a_field_in_sheets(project):
    files = {
        "config.yaml": ITEMS,
        "types.yaml": """\
Cost: {fields: {item: str, §: {type: int, aliases: [n], default: 1}}}
Item: {fields: {id: str, count: int?, cost: Cost?, costs: list<Cost>}}
""",
        "data/items/a.csv": "id,count,cost.item,cost.§,costs.1.item,costs.1.§\r\na,1,count,2,x,\r\n",
        "data/items/b.csv": "id,cost.item,cost.n,costs\nb,x,1,x:1;y:2\n",
        "data/items/c.csv": "id,costs,costs,costs,costs\nc,x,1,y,2\n",
        "data/items/d.tsv": "id\tcosts\nd\t[{item: x, §: 1}]\ne\tx:2\n",
    }
    assert_renamed(project, files, "field", "Cost.count", "amount")


def test_one_rename_after_another_in_a_workbook_that_two_jobs_read(project):
    config = """
        source: data
        types:
          Kind: {enum: [ore, tool]}
          Cost: {fields: {item: ref<items>, count: int}}
          Item: {fields: {id: str, kind: Kind, all_costs: list<Cost>}}
          Shop: {fields: {id: str, kind: Kind, fee: Cost}}
        jobs:
          items: {files: "{a,b}.*", map: records, params: {key: id}, type: Item}
          shops: {files: a.xlsx, loader: {use: xlsx, sheet: Shops}, map: records, params: {key: id},
                  type: Shop}
        loaders:
          b.ods: ods
          a.xlsx: {use: xlsx, sheet: First, multi_row: all_costs}
    """
    items = "id,kind,All costs.item,All costs.count / iron,ore,, / axe,tool,iron,2 / ,,axe,1"
    book = workbook(grid(items), Shops=grid("id,kind,fee.item,fee.count / ore,ore,iron,3"))
    other = saved("ods", "id,kind / saw,tool")  # which fsmr does not write, and need not
    project.write({"config.yaml": config, "data/a.xlsx": book, "data/b.ods": other})
    requests = [
        ("field", "Cost.count", "n"),
        ("member", "Kind.ore", "metal"),
        ("field", "Item.all_costs", "costs"),
    ]
    written(tried(project, *map(RenameDeclared._make, requests), RenameKey("items", "iron", "steel")))
    tables = project.rebuilt(executor="thread")
    assert tables["shops"] == {"ore": {"id": "ore", "kind": "metal", "fee": {"item": "steel", "n": 3}}}
    assert tables["items"]["axe"]["costs"] == [{"item": "steel", "n": 2}, {"item": "axe", "n": 1}]
    assert tables["items"]["steel"]["kind"] == "metal"
    for request in (("field", "Item.kind", "sort"), ("member", "Kind.tool", "gear")):
        assert [each.path for each in tried(project, RenameDeclared(*request)).refusals] == ["b.ods"]


def test_a_file_that_its_loader_gives_a_type(project):
    files = {
        "config.yaml": """\
source: data
types: {Row: {fields: {id: str, §: int}}}
jobs:
  rows: {files: "*", loader: {use: yaml, type: Row}, map: "game:rows"}
""",
        "data/a.yaml": "- {id: a, §: 1}",
        "data/b.yaml": "{id: b, §: 2}",
        "game.py": "def rows(file):\n    yield file.path, file.data\n",
    }
    assert_renamed(project, files, "field", "Row.hp", "life")


def test_a_field_in_the_config_and_in_expressions(project):
    files = {
        "config.yaml": """\
source: data
types:
  Part: {fields: {id: int}}
  Item:
    fields:
      §: str
      next: ref<items>?
      part: Part?
      label:
        type: str
        compute: >
          f"{§}: id" + (next.§
            if next else row['§']) + str(part.id if part else 0)
jobs:
  items:
    files: items.csv
    loader: {use: csv, skip_rows: [{§: Total}]}
    map: records
    params: {key: §}
    type: Item
    refs: {§: items}
  by_id: {from: items, map: index, params: {field: §}, reduce: set}
  by_part: {from: items, map: index, params: {field: part.id}, reduce: set}
exports:
  game:
    format: json
    path: dist
    tables: [items]
    keep: {items: [§, part.id]}
    omit_rows: {items: {§: b}}
""",
        "data/items.csv": "§,next,part.id\na,,1\nb,a,\nTotal,,\n",
    }
    assert_renamed(project, files, "field", "Item.id", "name")


def test_a_field_in_checks(project):
    files = {
        "config.yaml": """\
source: data
types: types.yaml
jobs:
  limits: {files: limits.yaml, map: records, single: true, type: Limits}
  drops:
    files: drops.csv
    map: records
    params: {key: id}
    type: Drop
    checks:
      - {group_by: [§], assert: "sum(r.§ for r in rows) <= § * limits.rank"}
      - {unique: [id, §]}
      - {sequence: §}
""",
        "types.yaml": """\
Limits: {fields: {rank: int}}
Ranked:
  fields: {§: int}
  checks:
    - § > 0  # rank
    - {assert: '§ < limits.rank', message: "rank {§} isn't {limits.rank}", at: §}
Drop: {extends: Ranked, fields: {id: str}}
""",
        "data/limits.yaml": "rank: 9",
        "data/drops.csv": "id,§\na,1\nb,2\n",
    }
    assert_renamed(project, files, "field", "Ranked.rank", "tier")
    files = {
        path: text.replace("§", "tier").replace("limits.rank", "limits.§") for path, text in files.items()
    }
    files["types.yaml"] = files["types.yaml"].replace("{rank: int}", "{§: int}")
    assert_renamed(project, files | {"data/limits.yaml": "§: 9"}, "field", "Limits.rank", "most")


MEMBERS = {
    "config.yaml": ITEMS
    + """\
  stock: {files: stock.yaml, map: entries, key_type: Kind, type: int}
  by_kind: {from: items, map: index, params: {field: kind}, reduce: set}
  by_resist: {from: items, map: index, params: {field: resist.§}, reduce: set}
exports:
  game: {format: json, path: dist, tables: [items], omit_rows: {items: {kind: [§], id: fire}}}
""",
    "types.yaml": """\
Kind: {enum: {§: {aliases: [hot]}, ice: 4}}
Item:
  fields:
    id: str
    kind: {type: Kind, default: §}
    kinds: {type: list<Kind>, default: "ice;§"}
    resist: map<Kind, int>
    stock: ref<stock>?
    burns: {type: bool, compute: "kind in ('§', 'ice') and id != 'fire'"}
""",
    "data/stock.yaml": "§: 1\nice: 2\n",
    "data/items/_all.yaml": "stock: §\n",
    "data/items/a.yaml": "id: fire\nkind: '§'\nkinds: [hot, §]\nresist: {§: 1}\n",
    "mod/items/a.json": '{"id": "fire", "kind": "ice", "kinds": {"!append": ["§"], "!remove": ["§"]}}',
    "data/items/b.csv": "id,kind,kinds,resist\nb,§,ice;§;hot,ice:1;§:2\nc,hot,,\n",
    "data/items/c.csv": "id,resist.§,resist.ice\nd,,1\n",
}


def test_a_member(project):
    assert_renamed(project, MEMBERS, "member", "Kind.fire", "zeal")


def test_a_flag(project):
    files = {
        "config.yaml": ITEMS,
        "types.yaml": "Tags: {flags: [a, §]}\nItem: {fields: {id: str, tags: Tags}}",
        "data/items/a.yaml": "- {id: a, tags: [§, a]}\n- {id: big, tags: §}\n",
        "data/items/b.csv": "id,tags.a,tags.§\nc,,1\n",
    }
    assert_renamed(project, files, "member", "Tags.big", "huge")


UNION = {
    "config.yaml": ITEMS,
    "types.yaml": """\
Heal: {fields: {<amount>: int, turns: int?}}
Hurt: {fields: {<<amount>>: float}}
Effect: {union: {<heal>: Heal, hurt: Hurt}, tag: <kind>}
Item:
  fields: {id: str, kind: str?, effects: list<Effect>, main: Effect?}
  checks: ["all(e.<kind> in ('<heal>', 'hurt') for e in effects)"]
""",
    "data/items/a.yaml": """\
id: heal
kind: heal
effects: [{<kind>: <heal>, <amount>: 1}, {<kind>: hurt, <<amount>>: 2}, "<heal>:3"]
main: {<kind>: <heal>, <amount>: 1}
""",
    "mod/items/a.yaml": "id: heal\nmain: {<amount>: 2, turns: 1}\n",
    "data/items/b.csv": "id,main.<kind>,main.turns,effects\nb,,,<heal>:1;hurt:2\n",
    "data/items/c.csv": "id,main,main,main\nc,<heal>,1,2\n",
}


@pytest.mark.parametrize(
    ("what", "given", "marks"),
    [
        ("field", "Effect.kind", ["<kind>"]),
        ("member", "Effect.heal", ["<heal>"]),
        ("field", "Heal.amount", ["<amount>"]),
        ("field", "Effect.amount", ["<amount>", "<<amount>>"]),
    ],
)
def test_a_unions_tag_variant_and_fields(project, what, given, marks):
    files = dict(UNION)
    for mark in ("<<amount>>", "<amount>", "<kind>", "<heal>"):
        word = "§" if mark in marks else mark.strip("<>")
        files = {path: text.replace(mark, word) for path, text in files.items()}
    assert_renamed(project, files, what, given, "other")


@pytest.mark.parametrize(
    ("what", "given", "new", "why"),
    [
        ("field", "Item", "x", '"Item" does not name a field'),
        ("field", "Iten.id", "x", 'there is no type "Iten"'),
        ("member", "Item.id", "x", 'Item has no member "id"'),
        ("field", "Heir.id", "x", 'Heir only inherits "id"'),
        ("field", "Item.id", "own", 'Heir has a field "own" already'),
        ("field", "Item.id", "", "the new name must be one line of text"),
        ("field", "Item.id", "OWN", 'after the edit, "own" is too like "OWN"'),
    ],
)
def test_a_name_that_cannot_be_is_refused(project, what, given, new, why):
    types = "Item: {fields: {id: str}}\nHeir: {extends: Item, fields: {own: int}}"
    files = {"config.yaml": ITEMS, "types.yaml": types, "data/items/a.yaml": "id: a"}
    [(_, _, message)] = refusals(project, files, what, given, new)
    assert message.startswith(why)


def with_plugin(value):
    return {
        "config.yaml": """\
source: data
types: {Item: {fields: {id: str, §: int?}}}
jobs:
  items: {files: a.yaml, map: "game:items", type: Item}
  twice: {from: items, map: "game:twice"}
""",
        "data/a.yaml": "- {id: a, §: 1}\n",
        "game.py": "def items(file):\n    yield from ((r['id'], r) for r in file.data)\n"
        f"def twice(row):\n    yield row.key, {value}\n",
    }


def test_what_a_plugin_passes_on_is_renamed(project):
    assert_renamed(project, with_plugin("row.value"), "field", "Item.price", "cost")


@pytest.mark.parametrize("value", ["row.value['price']", "row.value.get('price', 0)"])
def test_a_plugin_that_reads_the_old_name_is_named(project, value):
    found = refusals(project, with_plugin(value), "field", "Item.price", "cost")
    assert ("game.py", 4, '"price" is named here too, where fsmr does not edit') in found


def test_the_starter_is_renamed_in_all_ways(project):
    assert project.cli("init", ".").returncode == 0
    types = (project.root / "types.yaml").read_text().replace("ref<rarities>", "Grade")
    for number, words in enumerate(
        ["items iron steel", "--field Item.price worth", "--member Grade.rare fine"]
    ):
        if number == 2:
            project.write(
                {"types.yaml": types.replace("price", "worth") + "Grade: {enum: [common, rare, epic]}"}
            )
        done = project.cli("rename", "config.yaml", *words.split(), "-j1", "--write")
        assert done.returncode == 0, done.stderr
    items = project.rebuilt(executor="thread")["items"]
    assert (items["steel"]["worth"], items["elixir"]["rarity"]) == (10, "fine")
    assert "steel" in [each["item"] for each in items["axe"]["recipe"]]
    assert project.cli("rename", "config.yaml", "items", "a", "b", "--field", "Item.id", "x").returncode == 2
