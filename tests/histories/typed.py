"""A project with types, formulas, rules, a mod, directory defaults, parents, large sheets and exports.

Items are of three kinds. Templates are parents, and materials are parents and are referred to. Nothing leans
on goods, so they can come, go and be omitted. Materials and guilds are computed from each other, each from
those before it: iron, the first guild, wood, the second guild, and so on.
"""

import json
from contextlib import contextmanager
from itertools import count

import yaml
from naive import LIST_EDITS, UNSET, Build, copied, parsed

from histories.history import History, edit, fault
from workbooks import rewritten, saved

TYPES = """
Rarity: {enum: [common, rare, epic]}
Stage: {enum: [live, test]}
Stats:
  fields:
    hp: {type: int32, default: 10, max: 500}
    speed: {type: float32, default: 1.5}
    luck: {type: int32, default: 0, groups: [server]}
Cost:
  fields:
    item: {type: ref<items>}
    count: {type: int32, default: 1, min: 1}
    worth: {type: float, groups: [client, server]}
  checks: [count <= 200]
Loot:
  extends: Cost
  fields:
    count: {default: 2}
Staged:
  fields:
    stage: {type: Stage, default: live}
    note: {type: "str?"}
Item:
  extends: Staged
  fields:
    id: {type: str}
    name: {type: str}
    price: {type: int32, default: 1, min: 0}
    rarity: {type: Rarity, default: common}
    season: {type: "str?"}
    code: {type: "str?"}
    margin: {type: "float?", groups: [server]}
    tags: {type: list<str>}
    stats: {type: Stats, default: {}}
    recipe: {type: list<Cost>}
    made_from: {type: "ref<items>?"}
    guild: {type: "ref<guilds>?"}
    tier: {type: int32, groups: [client, server]}
    value: {type: float, groups: [client, server]}
    total: {type: float, groups: [client, server]}
  checks:
    - {assert: total < 3000, message: "odd: {id} takes {int(total)} at tier {tier};", level: warning}
Guild:
  fields:
    id: {type: str}
    seat: {type: int32}
    master: {type: ref<items>}
    members: {type: int32, default: 4}
    rank: {type: int32, groups: [client, server]}
  checks: [master.price < 1000]
Tuning:
  fields:
    step: {type: int32}
Drop:
  extends: Staged
  fields:
    id: {type: int32}
    monster: {type: str}
    loot: {type: Loot}
    chance: {type: float, default: 0.5}
    note: {}
Shop:
  fields:
    stock: {type: list<ref<items>>}
    prize: {type: "ref<items>?"}
"""
CONFIG = """
source: [base, mod]
types: types.yaml
directory_files: "**/_dir.yaml"
jobs:
  items:
    files: "items/**/*"
    map: records
    params: {key: id, inherit: true}
    reduce: patch
    extends: like
    abstract: template
    type: Item
    checks: [{acyclic: made_from}]
  guilds:
    files: "w?.yaml"
    map: records
    params: {key: id, at: guilds, optional: true}
    reduce: patch
    type: Guild
    checks: [{sequence: seat}, {unique: [seat, master]}]
  tuning: {files: "w?.yaml", map: records, params: {at: tuning, optional: true}, single: true, type: Tuning}
  tagged: {from: items, map: index, params: {field: tags}, reduce: list, type: list<ref<items>>}
  drops:
    files: drops.xlsx
    map: records
    params: {key: id}
    type: Drop
    checks:
      - group_by: [monster]
        assert: sum(r.loot.worth for r in rows) < 4000
        message: "odd: {monster} drops {int(sum(r.loot.worth for r in rows))};"
        level: warning
  monsters: {files: drops.xlsx, map: records, params: {key: monster}, reduce: last, type: Drop}
  shops: {files: shops.yaml, map: entries, reduce: patch, type: Shop, groups: [server]}
exports:
  client: {format: pack, path: dist/client.pack, group: client, omit_rows: {items: {stage: [test]}}}
  server: {format: json, path: dist/server, group: server, tables: [items, tagged, drops, monsters, shops]}
"""
# A field starts with its first formula. Its last reads no other row, or is None for a field that is written.
FORMULAS = {
    ("Item", "tier"): [
        "(made_from.tier + 1 if made_from else 0) + (guild.rank if guild else 0)",
        "max(made_from.tier if made_from else 0, guild.master.tier + guild.members if guild else 1)",
        "len(tags) + (2 if rarity >= 'rare' else 0)",
    ],
    ("Item", "value"): [
        "price + tier + (made_from.value if made_from else 0)",
        "price * tuning.step + (made_from.stats.hp if made_from else 0)",
        "price + tier",
    ],
    ("Item", "total"): ["sum(c.worth for c in recipe) + value", "sum(c.item.tier for c in recipe)", None],
    ("Cost", "worth"): ["item.value * count", "item.price + len(item.tags)", "count"],
    ("Loot", "worth"): ["item.total + count", "count * 100"],
    ("Guild", "rank"): ["master.tier + tuning.step + 12 // members", "seat + 12 // members"],
}
GUILDS, WORLD = ["miners", "joiners", "weavers"], ["base/w1.yaml", "base/w2.yaml", "base/w3.yaml"]
TAGS = ["old", "new", "red", "big", "hot"]
TEMPLATES, MATERIALS = ["t0", "t1", "t2", "t3"], ["iron", "wood", "silk"]
PARENTS, GOODS, DROPS = "base/items/parents.yaml", "base/items/goods.csv", "base/drops.xlsx"
FOLDERS = ["", "a/", "a/b/", "c/"]
LARGE_BYTES = 64 << 10  # from which only a file's changed records are redone
LARGE_ROWS = 80  # few and long, since the oracle's time goes by the row


class Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, _):
        return True

    def represent_marked(self, data):
        if data == UNSET:
            return self.represent_scalar("!unset", "")
        if "!replace" in data:
            return self.represent_mapping("!replace", data["!replace"])
        if len(data) == 1 and (tag := next(iter(data))) in LIST_EDITS:
            return self.represent_sequence(tag, data[tag])
        return self.represent_dict(data)


Dumper.add_representer(dict, Dumper.represent_marked)


def as_cells(record, prefix=""):
    """A sheet's row. It cannot say `!replace`, null or two edits, nor unset what spans columns."""
    cells = {}
    for name, value in record.items():
        if isinstance(value, list):
            items = (":".join(map(str, each.values())) if isinstance(each, dict) else each for each in value)
            cells[prefix + name] = ";".join(items)
        elif isinstance(value, dict) and (tag := next(iter(value))) in LIST_EDITS:
            cells[prefix + name] = f"{tag} {as_cells(value)[tag]}"
        elif isinstance(value, dict) and value != UNSET:
            cells |= as_cells(value.get("!replace", value), f"{name}.")
        elif value is not None and name != "stats":
            cells[prefix + name] = "!unset" if value == UNSET else value
    return cells


def as_file(name, data):
    if name.endswith(".json"):
        return json.dumps(data, indent=1)
    if name.endswith(".yaml"):
        return yaml.dump(data, Dumper=Dumper, sort_keys=False, default_flow_style=None, width=200)
    rows = list(map(as_cells, data))
    header = ["id", *sorted({"note"}.union(*rows) - {"id"})]
    cells = [header, *([row.get(column, "") for column in header] for row in rows)]
    # A workbook is left uncompressed, so that its size is that of its text.
    return saved("csv", cells) if name.endswith(".csv") else rewritten(saved("xlsx", cells), bytes)


class Typed(History):
    ENOUGH_STEPS = 80
    IS_QUIET = True
    MEMORIES = (100 << 10, 10 << 20)

    def start(self):
        self.numbers = count(1)
        types = yaml.safe_load(TYPES)
        for (struct, name), formulas in FORMULAS.items():
            types[struct]["fields"].setdefault(name, {})["compute"] = formulas[0]
        self.save("types.yaml", types)
        self.write_the_world()
        self.save("config.yaml", yaml.safe_load(CONFIG))
        self.save(PARENTS, [self.parent(key) for key in TEMPLATES + MATERIALS])
        for tree in ("base", "mod"):
            self.write_defaults(tree, is_at_the_top=True)
        self.save("base/shops.yaml", {name: self.shop() for name in ("inn", "smith")})
        for sheet in (GOODS, DROPS):
            self.save(sheet, [self.row_of(sheet) for _ in range(LARGE_ROWS)])
        for _ in range(3):
            self.write_goods()
            self.patch_in_the_mod()

    def save(self, name, data):
        self.write(name, as_file(name, data) if data else None)

    def load(self, name):
        return copied(parsed(name, content)) if (content := self.sound_content(name)) else []

    @contextmanager
    def editing(self, name):
        yield (data := self.load(name))
        self.save(name, data)

    # What the files hold

    def fields(self, chance, may_unset=True):
        rng = self.rng
        stats = {"hp": rng.randrange(400), "speed": rng.randrange(40) / 10, "luck": rng.randrange(9)}
        stats = self.some_of(stats, 0.5) or {"hp": 1}
        fields = {
            "price": rng.randrange(200),
            "rarity": rng.choice(["common", "rare", "epic"]),
            "code": rng.choice([None, "7", "42"]),
            "margin": rng.choice([0.1, 2]),
            "tags": self.list_or_edits(lambda: rng.choice(TAGS)),
            "stats": stats,
            "recipe": self.list_or_edits(self.cost),
        }
        if may_unset:
            fields["stats"] = rng.choice([stats, {"!replace": stats}, stats | {"hp": UNSET}])
            fields[rng.choice(list(fields))] = UNSET
        return self.some_of(fields, chance)

    def list_or_edits(self, item):
        tags = self.rng.choice([[], [], [], ["!append"], ["!append"], ["!remove"], LIST_EDITS])
        edits = {tag: [item() for _ in range(self.rng.randint(1, 2))] for tag in tags}
        return edits or [item() for _ in range(self.rng.randrange(4))]

    def cost(self):
        """Counts are few, so that `!remove` often finds its item, and often only by the default."""
        return {"item": self.rng.choice(MATERIALS)} | self.some_of({"count": self.rng.randint(1, 2)}, 0.5)

    def links(self, key):
        """What a row is computed from. A template hands its own down to any material but the first."""
        if key == MATERIALS[0]:
            return {"made_from": None}
        earlier = MATERIALS.index(key) if key in MATERIALS else 1 if key in TEMPLATES else len(MATERIALS)
        links = {
            "made_from": self.rng.choice(MATERIALS[:earlier]),
            "guild": self.rng.choice(GUILDS[:earlier]),
        }
        return self.some_of({"made_from": links["made_from"]} if key in TEMPLATES else links, 0.6)

    def guild(self, seat):
        guild = {"id": GUILDS[seat], "seat": seat, "master": self.rng.choice(MATERIALS[: seat + 1])}
        return guild | self.some_of({"members": self.rng.randint(1, 6)}, 0.5)

    def parent(self, key):
        earlier = TEMPLATES[: TEMPLATES.index(key)] if key in TEMPLATES else TEMPLATES
        like = self.rng.sample(earlier, min(len(earlier), self.rng.randrange(3)))
        record = {"id": key, "name": key.title(), "template": key in TEMPLATES and self.rng.random() < 0.7}
        return record | ({"like": like} if like else {}) | self.fields(0.5) | self.links(key)

    def good(self):
        key, parent = f"g{next(self.numbers)}", self.rng.choice(TEMPLATES + MATERIALS)
        named = self.rng.choice([{"name": key.title()}, {"like": parent}, {"name": "Odd", "like": parent}])
        return {"id": key} | named | self.some_of({"stage": "test"}, 0.2) | self.fields(0.3) | self.links(key)

    def drop(self):
        record = {"id": next(self.numbers), "monster": f"m{self.rng.randrange(15)}", "loot": self.cost()}
        return record | self.some_of({"chance": self.rng.randrange(10) / 10, "stage": "test"}, 0.3)

    def shop(self):
        return self.some_of(
            {"stock": self.rng.sample(MATERIALS, 2), "prize": self.rng.choice(MATERIALS)}, 0.7
        )

    def row_of(self, sheet):
        record = self.good() if sheet == GOODS else self.drop()
        return as_cells(record) | {"note": f"{self.rng.randrange(99)} {'and so on ' * 100}."}

    def some_path(self, *names):
        return f"base/items/{self.rng.choice(FOLDERS)}{self.rng.choice(names)}"

    # Edits to small files

    @edit(3)
    def write_goods(self, **fields):
        goods = [self.good() | fields for _ in range(self.rng.randint(1, 3))]
        self.save(self.some_path("x.yaml", "y.json", "z.csv"), goods)

    @edit()
    def delete_a_file(self):
        self.write(self.some_file("[bm][ao]*/items/**/?.*", "base/items/x.yaml"), None)

    @edit(1)
    def move_a_folder(self):
        self.move(f"base/items/{self.rng.choice(FOLDERS[1:])}", self.some_path("b", "c"))

    @edit(4)
    def change_a_parent(self):
        with self.editing(PARENTS) as parents:
            place = self.rng.randrange(len(parents))
            parents[place] = self.parent(parents[place]["id"])

    @edit(3, each=["base", "mod"])
    def write_defaults(self, tree, is_at_the_top=False):
        """Records never give a season, so it shows which defaults have won."""
        defaults = {"season": f"s{next(self.numbers)}"} | self.fields(0.3, may_unset=False)
        if tree == "mod":
            defaults["name"] = "Modded"  # for a patch whose row has left the base game
        folder = "" if is_at_the_top or self.rng.random() < 0.5 else self.rng.choice(FOLDERS)
        self.save(f"{tree}/items/{folder}_dir.yaml", defaults)

    @edit(1)
    def delete_defaults(self):
        self.write(self.some_file("base/items/**/_dir.yaml", "base/items/_dir.yaml"), None)

    @edit(6)
    def patch_in_the_mod(self):
        """Each file has keys of its own, since no tree may have one twice."""
        name, keys = self.rng.choice(
            [
                ("p.yaml", TEMPLATES[:2] + MATERIALS[:2]),
                ("a/q.json", TEMPLATES[2:] + MATERIALS[2:]),
                ("a/b/r.csv", [row["id"] for row in self.load(GOODS)[:10]] + ["extra"]),
            ]
        )
        patches = [{"id": key} | self.fields(0.4) | self.links(key) for key in self.rng.sample(keys, 3)]
        self.save(f"mod/items/{name}", patches)

    @edit(3)
    def write_the_world(self):
        """Any of its files may have either section, an empty one, or neither."""
        files = {name: {"lore": "Long ago."} | self.some_of({"guilds": []}, 0.2) for name in WORLD}
        files[self.rng.choice(WORLD)]["tuning"] = {"step": self.rng.randint(1, 3)}
        for seat in range(len(GUILDS)):
            files[self.rng.choice(WORLD)].setdefault("guilds", []).append(self.guild(seat))
        for name, sections in files.items():
            self.save(name, sections)

    @edit()
    def patch_a_guild(self, **fields):
        guild = self.guild(self.rng.randrange(len(GUILDS))) | fields
        self.save("mod/w1.yaml", {"guilds": [guild]})

    @edit()
    def patch_the_shops(self):
        shops = {
            name: self.rng.choice([self.shop(), {"!replace": self.shop()}, UNSET]) for name in ("inn", "den")
        }
        shops["smith"] = {"stock": self.list_or_edits(lambda: self.rng.choice(MATERIALS))}
        self.save("mod/shops.yaml", shops)

    @edit(6, is_alone=True)
    def heed_the_warnings(self):
        """Only a build without warnings lets the next one end at once."""
        for name in sorted(Build(self.root).warnings):
            if not name.startswith("odd:"):
                self.save(name, without_removes(self.load(name)))

    # Edits to large sheets

    @contextmanager
    def editing_rows(self, sheet):
        """A sheet's rows, of which there are enough to make it large, and a place among them."""
        with self.editing(sheet) as rows:
            rows += [self.row_of(sheet) for _ in range(LARGE_ROWS - len(rows))]
            yield rows, self.rng.choice([0, len(rows) - 1, *self.rng.sample(range(len(rows)), 4)])
        assert len(self.content(sheet)) >= LARGE_BYTES

    @edit(each=[GOODS, DROPS])
    def insert_rows(self, sheet):
        with self.editing_rows(sheet) as (rows, place):
            rows[place:place] = [self.row_of(sheet) for _ in range(self.rng.choice([1, 5]))]

    @edit(each=[GOODS, DROPS])
    def delete_rows(self, sheet):
        with self.editing_rows(sheet) as (rows, place):
            del rows[place : place + self.rng.choice([1, 5])]

    @edit(each=[GOODS, DROPS])
    def move_rows(self, sheet):
        with self.editing_rows(sheet) as (rows, place):
            moved = [rows.pop(place - 1) for _ in range(self.rng.choice([1, 20])) if place <= len(rows)]
            place = self.rng.randrange(len(rows))
            rows[place:place] = moved

    @edit(each=[GOODS, DROPS])
    def change_a_row(self, sheet):
        with self.editing_rows(sheet) as (rows, place):
            rows[place] = self.row_of(sheet) | {"id": rows[place]["id"]}

    @edit(1)
    def shrink_a_sheet(self):
        with self.editing(self.rng.choice([GOODS, DROPS])) as rows:
            del rows[20:]

    # Edits to the types and the config

    @contextmanager
    def editing_fields(self, struct):
        with self.editing("types.yaml") as types:
            yield types[struct]["fields"]

    @edit()
    def change_a_default(self):
        struct, name = self.rng.choice(
            [("Item", "price"), ("Stats", "hp"), ("Cost", "count"), ("Loot", "count"), ("Drop", "chance")]
        )
        with self.editing_fields(struct) as fields:
            fields[name]["default"] = self.rng.randint(1, 3 if name == "count" else 99)

    @edit(1)
    def change_the_list_beneath_all(self):
        with self.editing_fields("Item") as fields:
            toggle(fields["tags"], "default", self.rng.sample(TAGS, 2))

    @edit(1, each=FORMULAS)
    def change_a_formula(self, place):
        with self.editing_fields(place[0]) as fields:
            field = fields[place[1]]
            old = field.pop("compute", None)
            formula = self.rng.choice([each for each in FORMULAS[place] if each != old])
            field.pop("default", None)
            field |= {"compute": formula} if formula else {"default": 1}

    @edit(is_alone=True)
    def change_a_rule(self):
        with self.editing("types.yaml") as types:
            subject = self.rng.choice(["total", "value * 9", "(made_from.value * 9 if made_from else 0)"])
            types["Item"]["checks"][0]["assert"] = f"{subject} < {self.rng.randrange(1000, 4000)}"

    @edit()
    def change_a_type(self):
        with self.editing_fields("Item") as fields:
            fields["price"]["type"] = self.rng.choice(["int32", "int64", "float"])
            fields["code"]["type"] = self.rng.choice(["str?", "int32?"])

    @edit(1)
    def add_or_remove_a_field(self):
        struct = self.rng.choice(["Item", "Stats", "Cost", "Shop", "Staged"])
        field = self.rng.choice([{"type": "int32?"}, {"type": "Rarity", "default": "rare"}])
        with self.editing_fields(struct) as fields:
            toggle(fields, f"extra_of_{struct.lower()}", field)

    @edit(1)
    def reorder_a_type(self):
        with self.editing("types.yaml") as types:
            self.rng.shuffle(types["Rarity"]["enum"])
            struct = types[self.rng.choice(["Item", "Stats", "Drop"])]
            struct["fields"] = dict(self.rng.sample(list(struct["fields"].items()), len(struct["fields"])))

    @edit(is_alone=True)
    def hide_or_show_a_field(self):
        struct, name = self.rng.choice([("Item", "margin"), ("Stats", "luck"), ("Cost", "count")])
        with self.editing("types.yaml") as types:
            toggle(types[struct]["fields"][name], "groups", [self.rng.choice(["client", "server"])])
            toggle(types["Drop"]["fields"]["note"], "groups", ["server"])  # no `keep` hides this one already

    @edit()
    def change_a_job(self):
        with self.editing("config.yaml") as config:
            jobs = config["jobs"]
            jobs["drops"]["params"]["key"] = self.rng.choice(["id", "@row"])
            jobs["monsters"]["reduce"] = self.rng.choice(["first", "last", "merge"])
            toggle(jobs["shops"], "groups", ["server"])

    @edit(is_alone=True)
    def change_what_is_kept(self):
        name = self.rng.choice(["client", "server"])
        paths = ["name", "price", "stats.hp", "recipe.*.item", "total"]
        with self.editing("config.yaml") as config:
            toggle(config["exports"][name], "keep", {"items": ["id", "tags", *self.rng.sample(paths, 2)]})

    @edit(is_alone=True)
    def change_what_is_omitted(self):
        staged = {"stage": ["test"]}
        with self.editing("config.yaml") as config:
            config["exports"]["client"]["omit_rows"] = {"items": staged} | self.some_of(
                {"drops": staged}, 0.5
            )
            config["exports"]["server"]["group"] = self.rng.choice(["server", "*"])
            toggle(config["exports"]["server"], "omit_rows", {self.rng.choice(["items", "monsters"]): staged})

    # Faults

    def misspell(self, **fields):
        """In a small file, a directory file, a parent, the mod or a large sheet."""
        match self.rng.randrange(5):
            case 0:
                self.write_goods(**fields)
            case 1:
                self.save("base/items/_dir.yaml", fields)
            case 2:
                with self.editing(PARENTS) as parents:
                    parents[-1] |= fields
            case 3:
                self.save("mod/items/p.yaml", [{"id": "iron"} | fields])
            case 4:
                with self.editing_rows(GOODS) as (rows, place):
                    rows.insert(place, {"id": "wrong", "name": "Wrong"} | fields)

    @fault("syntax")
    def garble_a_file(self):
        self.write(self.rng.choice([PARENTS, "base/items/_dir.yaml", "mod/items/p.yaml"]), "id: [1")

    @fault("no file")
    def lose_a_named_file(self):
        self.write(DROPS, None)

    @fault("value")
    def write_a_bad_value(self):
        self.misspell(**self.rng.choice([{"price": "cheap"}, {"rarity": "rar"}, {"stats": {"hp": 1.5}}]))

    @fault("value")
    def write_a_bad_cell(self):
        with self.editing_rows(DROPS) as (rows, place):
            rows[place] |= self.rng.choice([{"chance": "often"}, {"stage": "tset"}])

    @fault("unknown field")
    def misspell_a_field(self):
        self.misspell(prise=5)

    @fault("limit")
    def pass_a_limit(self):
        self.misspell(**self.rng.choice([{"price": -1}, {"stats": {"hp": 501}}]))

    @fault("reference")
    def name_no_item(self):
        self.misspell(recipe=[{"item": "irno"}])

    @fault("reference")
    def make_a_material_abstract(self):
        self.save("mod/items/p.yaml", [{"id": "iron", "template": True}])

    @fault("missing field")
    def leave_a_field_out(self):
        self.write_goods(name=UNSET)

    @fault("duplicate")
    def repeat_a_row(self):
        with self.editing_rows(GOODS) as (rows, place):
            rows.insert(self.rng.randrange(len(rows)), rows[place])

    @fault("parent")
    def lose_a_parent(self):
        with self.editing(PARENTS) as parents:
            parents[self.rng.randrange(len(parents))]["like"] = "t9"

    @fault("cycle")
    def close_a_cycle(self):
        self.save("mod/items/p.yaml", [{"id": "t0", "like": "t1"}, {"id": "t1", "like": "t0"}])

    @fault("computed cycle")
    def compute_a_row_from_itself(self):
        """Through a guild, or through materials alone."""
        with self.editing("types.yaml") as types:
            for struct, name in (("Item", "tier"), ("Guild", "rank")):
                types[struct]["fields"][name]["compute"] = FORMULAS[struct, name][0]
        link = self.rng.choice([{"guild": GUILDS[0]}, {"made_from": "wood"}])
        self.save("mod/items/p.yaml", [{"id": "iron"} | link, {"id": "wood", "made_from": "iron"}])

    @fault("acyclic")
    def make_a_material_of_itself(self):
        self.save("mod/items/p.yaml", [{"id": "wood", "made_from": "wood"}])

    @fault("division")
    def empty_a_guild(self):
        self.patch_a_guild(members=0)

    @fault("rule")
    def break_a_rule_of_another_table(self):
        self.save("mod/items/p.yaml", [{"id": "iron", "price": 1000}])

    @fault("rule")
    def break_an_inherited_rule(self):
        with self.editing_rows(DROPS) as (rows, place):
            rows[place]["loot.count"] = 201

    @fault("sequence")
    def skip_a_seat(self):
        self.patch_a_guild(seat=7)

    @fault("unique")
    def share_a_seat(self):
        self.save("mod/w1.yaml", {"guilds": [self.guild(0) | {"id": GUILDS[1]}]})

    @fault("no section")
    def misspell_a_section(self):
        section = self.rng.choice(["guilds", "tuning"])
        for name in [*WORLD, "mod/w1.yaml"]:
            if content := self.sound_content(name):
                self.write(name, content.replace(section.encode(), b"other"))

    @fault("value")
    def remove_an_enum_name(self):
        with self.editing("types.yaml") as types:
            types["Rarity"]["enum"].remove("epic")

    @fault("omitted reference")
    def omit_a_material(self):
        self.save("mod/items/p.yaml", [{"id": "iron", "stage": "test"}])

    @fault("omitted parent")
    def extend_an_omitted_row(self):
        heir = {"id": "heir", "like": "secret", "stage": "live"}
        self.save("mod/items/p.yaml", [{"id": "secret", "stage": "test"}, heir])


def without_removes(data):
    if isinstance(data, list):
        return list(map(without_removes, data))
    if not isinstance(data, dict):
        return "" if str(data).startswith("!remove") else data
    if "!remove" in data:
        return {"!append": data["!append"]} if "!append" in data else []
    return {name: without_removes(each) for name, each in data.items()}


def toggle(mapping, key, value):
    if mapping.pop(key, None) is None:
        mapping[key] = value
