"""fsmr rename. In these files § stands where the name must change, and "iron" is spelt where it must not."""

import json
import random
import shutil
from pathlib import Path

import pytest

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.core.diagnostics import Failure
from fsmr.engine.options import Options
from fsmr.state.folder import OutputFolder
from fsmr.workspace.proposal import propose, write
from fsmr.workspace.rename.renaming import RenameKey
from fsmr.workspace.workspace import Workspace

CONFIG = """
source: [data, mod]
directory_files: "**/_all.yaml"
types:
  Cost: {fields: {item: ref<items>, note: str?}}
  Effect: {union: {give: Cost}, tag: kind}
  Item:
    fields:
      id: str
      iron: str?
      next: ref<items>?
      costs: list<Cost>
      all: list<ref<items>>
      prices: map<ref<items>, str>
      effect: Effect?
jobs:
  items: {files: "items/*", map: records, params: {key: id, inherit: true}, reduce: patch, type: Item,
          extends: base, abstract: abstract}
  stock: {files: "stock.*", map: entries, key_type: ref<items>, type: any}
  sales: {files: sales.yaml, map: entries, type: ref<stock>}
  drops: {files: "drops.*", map: records, params: {key: [who, item]}, refs: {item: items}}
  using: {from: items, map: index, params: {field: all}, reduce: set}
"""
FILES = {
    "data/items/_all.yaml": "next: §  # iron\n",
    "data/items/a.yaml": """\
# iron
- id: §
  iron: iron
  effect: {kind: give, item: '§'}
- id: iron-ore
  base: [§]
  next: &iron "§"
  all: [*iron, iron-ore, §]
  prices: {§: iron}
  costs:
    - {note: iron, item: §}
    - item:  # iron
        §
  effect: {item: §}
""",
    "data/items/b.json": '{"id": "j", "iron": "iron",\r\n'
    '"all": {"!replace": ["§"]}, "prices": {"§": "iron"}}',
    "data/items/c.toml": "id = 't' # iron\nnext = '§'\n[prices]\n§ = \"iron\"\n",
    "data/items/d.json5": "{id: 'f', /* iron */ next: '§', prices: {§: 'iron'},}",
    "data/items/e.jsonl": '{"id": "l1", "iron": "iron"}\n{"id": "l2", "next": "§"}\n',
    "data/items/f.csv": "\ufeffid,iron,all,costs,prices.§\r\n"
    'c1,iron,§;j;§,§:iron,iron\r\nc2,,"j;§","j:iron;§",x\r\n',
    "data/items/h.csv": 'id,costs\nh,"[{note: iron, item: §}]"\n',
    "data/items/i.yaml": "- &i {id: i, base: §}\n- {<<: *i, id: k}\n",
    "data/items/g.tsv": "id\tbase\tiron\ns\t§\tiron\n",
    "mod/items/a.yaml": "id: j\nall: [t]\n",  # so the reference beneath reaches no row
    "data/stock.toml": "[§]\nof = 'iron'\n[§.iron]\nn = 1\n",
    "data/sales.yaml": "iron: §\n",
    "data/drops.csv": "who;item\niron;§\n",
}


def planned(project, table, old, new):
    config = read_config(str(project.root / "config.yaml"), Overrides())
    with Workspace(config.output, config, Options(1, executor="thread")) as workspace:
        return propose(workspace, [RenameKey(table, str(old), new)])


def written(proposal):
    with OutputFolder(proposal.tree.config.output, print) as folder:
        write(proposal, folder)


def spelt(files, name, encoding="utf-8"):
    return {path: text.replace("§", name).encode(encoding) for path, text in files.items()}


def on_disk(project):
    paths = [path for tree in ("data", "mod") for path in (project.root / tree).rglob("*") if path.is_file()]
    return {path.relative_to(project.root).as_posix(): path.read_bytes() for path in paths}


def renamed(project, *arguments):
    written(planned(project, *arguments))
    return on_disk(project)


def obstacles(project, *arguments):
    found = planned(project, *arguments).refusals
    return [(each.path, each.cell or each.line, each.message) for each in found]


def test_only_the_key_and_declared_references_change(project):
    project.write({"config.yaml": CONFIG, **spelt(FILES, "iron")})
    assert renamed(project, "items", "iron", "a_steel") == spelt(FILES, "a_steel")


@pytest.mark.parametrize("seed", range(12))
def test_any_name_in_any_spelling(project, seed):
    """The rows are compared with those of files that had the new name from the start."""
    chance = random.Random(seed)
    names = ["it's", 'say "x"', "a, b", "no", "1.10", "#1", "[x]", "a: b", "é\\t", "日本", "x y", "- z", "*a"]
    old, new = "iron", names[seed]
    end, encoding = chance.choice(["\n", "\r\n", "\r"]), chance.choice(["utf-8", "utf-8-sig", "utf-16"])
    forms = {
        "yaml": ["id: {0}\nnote: iron\nto: {1}\n", "{{id: '{0}', to: '{1}', note: iron}} # iron\n"],
        "json": ['{{"id": "{0}",\n"note": "iron", "to": "{1}"}}'],
        "json5": ["{{id: '{0}', // iron\nto: '{1}', note: 'iron'}}"],
        "toml": ["id = '{0}'\nto = \"{1}\" # iron\nnote = 'iron'\n"],
        "csv": ["id,note,to\n{0},iron,{1}\n", 'id,to,note\n"{0}","{1}",iron'],
        "tsv": ["to\tnote\tid\n{1}\tiron\t{0}\n"],
    }
    keys = chance.sample([old, *"abcde"], 6)
    rows = {key: chance.choice([old, old, "a"]) for key in keys}
    files = {
        f"data/t.{kind}": chance.choice(some).format(key, rows[key]).replace("\n", end).encode(encoding)
        for key, (kind, some) in zip(keys, forms.items(), strict=True)
    }
    project.config(
        jobs={"t": {"files": "t.*", "map": "records", "params": {"key": "id"}, "refs": {"to": "t"}}}
    )
    project.write(files)
    after = renamed(project, "t", old, new)
    swap = {old: new}.get
    expected = {swap(k, k): {"id": swap(k, k), "to": swap(to, to), "note": "iron"} for k, to in rows.items()}
    assert project.rebuilt(executor="thread") == {"t": expected}
    for key, (path, content) in zip(keys, files.items(), strict=True):
        if old not in (key, rows[key]):
            assert after[path] == content
        before, now = (each.decode(encoding).split(end) for each in (content, after[path]))
        assert len(before) == len(now)
        assert all(one == other or old in one for one, other in zip(before, now, strict=True))


def test_a_number_is_told_from_its_equal_beside_it(project):
    types = {
        "Cost": {"fields": {"count": "int", "item": "ref<t>"}},
        "T": {"fields": {"id": "int32", "c": "list<Cost>"}},
    }
    project.config(
        types=types, jobs={"t": {"files": "*", "map": "records", "params": {"key": "id"}, "type": "T"}}
    )
    files = {"data/t.csv": "id,c\n§,25:§\n125,25:125;25:§\n"}
    project.write(spelt(files, "25"))
    assert "already" in obstacles(project, "t", 25, "125")[0][2]
    assert "of type int32" in obstacles(project, "t", 25, "x")[0][2]
    assert renamed(project, "t", 25, "7") == spelt(files, "7")


def numbered(project, files):
    fields = {"id": "int32", "next": {"type": "ref<t>?", "none": 0}}
    job = {"files": "*", "map": "records", "params": {"key": "id"}, "type": "T"}
    project.config(types={"T": {"fields": fields}}, jobs={"t": job})
    project.write(files)


def test_a_number_keeps_its_base(project):
    numbered(project, {"data/a.yaml": "{id: 0x0FA0, next: 4000}", "data/b.toml": "id = 1\nnext = 4_000"})
    assert renamed(project, "t", 4000, "171") == {
        "data/a.yaml": b"{id: 0x00AB, next: 171}",
        "data/b.toml": b"id = 1\nnext = 171",
    }


def test_what_keeps_a_number_from_being_renamed_is_named(project):
    files = {"a.yaml": "{id: 70, next: 70}", "b.csv": "id,next\n1,70", "c.json": '{"id": 2, "next": 7e1}'}
    numbered(project, {f"data/{name}": text for name, text in files.items()})
    none = "0 means no value here, as the field's `none` says"
    assert sorted(obstacles(project, "t", 70, "0")) == [
        ("a.yaml", 1, none),
        ("b.csv", 2, none),
        ("c.json", 1, none),
    ]
    assert renamed(project, "t", 70, "8")["data/c.json"] == b'{"id": 2, "next": 8}'


def test_a_key_is_renamed_in_the_config(project):
    exports = """exports:
      game:
        format: json
        path: dist
        tables: [items, drops]
        omit_rows:
          items:
            id: [j, §]
            iron: iron
            next: §
          drops: {who: iron, item: §}
    """
    more = """iron: str?
      spare: {type: Cost, default: "§:iron"}
      gifts: {type: "map<ref<items>, str>", default: {§: iron}}
      is_ore: {type: bool, compute: "next == '§' and iron != 'x'"}"""
    config = {"config.yaml": CONFIG.replace("iron: str?", more) + exports}
    project.write(spelt(FILES | config, "iron"))
    assert renamed(project, "items", "iron", "a_steel") == spelt(FILES, "a_steel")
    assert (project.root / "config.yaml").read_bytes() == spelt(config, "a_steel")["config.yaml"]


def test_a_text_and_an_old_encoding(project):
    jobs = {
        "words": {
            "files": "w.csv",
            "map": "translations",
            "params": {"key": "id"},
            "languages": ["en", "de"],
        },
        "signs": {"files": "s.csv", "map": "records", "params": {"key": "id"}, "type": "Sign"},
    }
    types = {"Sign": {"fields": {"id": "str", "text": "text<words>"}}}
    project.config(types=types, jobs=jobs, loaders={"*.csv": {"use": "csv", "encoding": "cp1252"}})
    files = {"data/w.csv": "de,id,en\nTür,§,door\n", "data/s.csv": "id,text\ndoor,§\n"}
    project.write(spelt(files, "door", "cp1252"))
    why = "the file's encoding cannot hold the new value"
    assert obstacles(project, "words", "door", "門") == [("s.csv", 2, why), ("w.csv", 2, why)]
    assert renamed(project, "words", "door", "größe") == spelt(files, "größe", "cp1252")


@pytest.mark.parametrize(
    ("pair", "why"),
    [
        ("r['id'], r", None),
        ("r['id'].lower(), r", None),
        ("r['id'][:2] + 'on', r", "t.yaml"),
        ("r['id'], r | {'label': r['id'].upper()}", "would differ in more than the name"),
    ],
)
def test_what_a_plugin_passes_on_is_renamed_and_what_it_computes_is_not(project, pair, why):
    project.config(jobs={"t": {"files": "t.yaml", "map": "game:rows", "refs": {"to": "t"}}})
    files = {"data/t.yaml": "- id: §\n- id: moon\n  to: §\n"}
    project.write(
        {**spelt(files, "iron"), "game.py": f"def rows(file):\n for r in file.data:\n  yield {pair}"}
    )
    arguments = "rename", "config.yaml", "t", "iron", "steel", "-j1", "--write"
    done = project.cli(*arguments)
    assert (done.returncode, on_disk(project)) == (bool(why), spelt(files, "iron" if why else "steel"))
    assert (why or "") in done.stderr


def in_paths(files, name):
    return {path.replace("§", name): content for path, content in spelt(files, name).items()}


def test_a_key_from_a_files_name(project):
    job = {
        "files": "**",
        "map": "records",
        "params": {"key": "@file"},
        "reduce": "patch",
        "refs": {"to": "t"},
    }
    project.config(source=["data", "mod"], jobs={"t": job})
    files = {"data/iron/§.yaml": "to: §", "data/a.json": '{"to": "§"}', "mod/§.toml": "n = 'iron'"}
    project.write(in_paths(files, "iron"))
    for name in ("a/b", "con"):
        assert "cannot be a file's name" in obstacles(project, "t", "iron", name)[0][2]
    shown = project.cli("rename", "config.yaml", "t", "iron", "steel", "-j1").stdout.replace("\\", "/")
    assert "data/iron/iron.yaml -> data/iron/steel.yaml\ndata/iron/steel.yaml:1\n  - to: iron" in shown
    assert shown.endswith("2 lines in 3 files, 2 with a new path\n")
    assert renamed(project, "t", "iron", "steel") == in_paths(files, "steel")


def test_a_key_that_a_plugin_takes_from_a_folders_name(project):
    jobs = {
        "zones": {"files": "*/zone.yaml", "map": "game:zones"},
        "towns": {"files": "*/towns/*.yaml", "map": "game:towns", "refs": {"zone": "zones"}},
    }
    project.config(jobs=jobs)
    code = """
        def zones(file):
            yield file.path.split("/")[0], file.data
        def towns(file):
            yield file.data["id"], {"zone": file.path.split("/")[0]}
    """
    files = {"data/§/zone.yaml": "n: 1", "data/§/towns/a.yaml": "id: a", "data/§/.notes": "north"}
    project.write({"game.py": code, **in_paths(files, "north")})
    assert renamed(project, "zones", "north", "polar") == in_paths(files, "polar")
    assert not (project.root / "data/north").exists()


def test_a_value_that_others_merge_is_renamed_at_its_anchor(project):
    project.config(jobs={"t": {"files": "*", "map": "records", "params": {"key": "id"}, "refs": {"to": "t"}}})
    files = {"data/t.yaml": "- &base {id: a, to: §}\n- <<: *base\n  id: §\n- {<<: *base, id: c, to: a}\n"}
    project.write(spelt(files, "iron"))
    assert renamed(project, "t", "iron", "steel") == spelt(files, "steel")


def test_a_refusal_and_a_preview_write_nothing(project):
    example = Path(__file__).parents[2] / "examples/static_data"
    shutil.copytree(example, project.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns("build", "dist"))
    refused = project.cli("rename", "config.yaml", "items", "fuel", "steel", "-j1", "--write")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert 'has a key "steel" already' in refused.stderr
    shown = project.cli("rename", "config.yaml", "ships", "fighter", "hunter", "-j1").stdout
    assert "bailiff.yaml:3\n  - extends: fighter\n  + extends: hunter\n" in shown
    for path in (example / "base").rglob("*.*"):
        assert (project.root / path.relative_to(example)).read_bytes() == path.read_bytes()


def test_nothing_is_written_if_any_file_has_changed_meanwhile(project):
    project.write({"config.yaml": CONFIG, **spelt(FILES, "iron")})
    proposal = planned(project, "items", "iron", "steel")
    project.write({"mod/items/new.yaml": "{id: new, next: iron}"})
    with pytest.raises(Failure, match=r"new\.yaml.*has changed"):
        written(proposal)
    project.write({"mod/items/new.yaml": None})
    late = {"mod/items/a.yaml": json.dumps({"id": "j", "next": "iron"}).encode()}
    project.write(late)
    with pytest.raises(Failure, match=r"a\.yaml.*has changed"):
        written(proposal)
    assert on_disk(project) == spelt(FILES, "iron") | late
