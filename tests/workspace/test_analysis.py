"""Where fields were written, what refers to a row, and search."""

import json

import pytest

from fsmr.core.wording import dotted
from fsmr.workspace.model import Link, Occurrence

SHIPS = {
    "config.yaml": """
        source: [data, mod]
        directory_files: "**/_all.yaml"
        types:
          Gun: {fields: {item: ref<items>, count: {type: int, default: 1}}}
          Ship:
            fields: {id: str, hull: int, speed: int, paint: str, crew: {type: int, default: 7},
                     guns: list<Gun>}
        jobs:
          items: {files: items.yaml, map: entries, type: int}
          ships:
            files: "ships/**/*.*"
            map: records
            params: {key: id, inherit: true}
            reduce: patch
            extends: base
            abstract: abstract
            type: Ship
          armed: {from: ships, map: index, params: {field: guns.*.item}, reduce: set,
                  type: list<ref<ships>>}
        """,
    "data/items.yaml": "laser: 1\nrail: 2\nnet: 3\n",
    "data/ships/_all.yaml": "speed: 7\npaint: grey\n",
    "data/ships/a/_all.yaml": "\npaint: red\n",
    "data/ships/base.yaml": "id: frame\nabstract: true\nspeed: 7\nguns:\n  - {item: rail, count: 1}\n",
    "data/ships/a/wasp.yaml": "id: wasp\nbase: frame\nhull: 7\nguns:\n  - item: laser\n",
    "mod/ships/more.csv": "id,hull,speed,paint\n\nmoth,1,2,blue\nwasp,7,,\n",
}
JOB = "source: data\njobs:\n  t: "


def written(analysis, table, key):
    return {
        dotted(field): (place.path, place.line, place.layer, place.parent)
        for field, _, place, _ in analysis.fields(table, key)
    }


def test_each_field_is_found_in_the_layer_that_won_though_others_have_its_value(analysis_of):
    assert written(analysis_of(SHIPS), "ships", "wasp") == {
        "id": ("ships/more.csv", 4, "mod", None),
        "hull": ("ships/more.csv", 4, "mod", None),
        "speed": ("ships/base.yaml", 3, "parent", "frame"),
        "paint": ("ships/a/_all.yaml", 2, "directory file", None),
        "crew": ("ships/a/wasp.yaml", 1, "default", None),
        "guns.0.item": ("ships/a/wasp.yaml", 5, "record", None),
        "guns.0.count": ("ships/a/wasp.yaml", 1, "default", None),  # the parent's list was replaced
    }


def test_a_blank_cell_is_the_types_default_in_a_row_of_one_record(analysis_of):
    config = """
        source: data
        types:
          Gun: {fields: {item: str, count: {type: int, default: 1}}}
          T: {fields: {id: str, crew: {type: int, default: 7}, note: str?, guns: list<Gun>}}
        jobs: {t: {files: t.csv, map: records, params: {key: id}, type: T}}
    """
    analysis = analysis_of(
        {"config.yaml": config, "data/t.csv": "id,crew,note,guns\na,,,\nb,7,x,net;rail:1\n"}
    )
    defaults = [
        [name for name, at in written(analysis, "t", key).items() if at[2] == "default"] for key in "ab"
    ]
    assert defaults == [["crew", "note", "guns"], ["guns.0.count"]]
    assert analysis.fields("t", "b")[1].place.column == 3


def test_no_line_is_claimed_in_a_file_that_has_changed(analysis_of, project):
    analysis = analysis_of(SHIPS)
    assert [each.line for each in analysis.records("ships", "wasp")] == [1, 4]
    project.write({"mod/ships/more.csv": "id,hull\nwasp,7\n"})
    assert [(each.line, each.has_changed) for each in analysis.records("ships", "wasp")] == [
        (1, False),
        (None, True),
    ]


def test_what_a_row_inherits_keeps_its_place_while_its_own_file_is_broken(analysis_of, project):
    analysis = analysis_of(SHIPS)
    project.write({"data/ships/a/wasp.yaml": "id: [wasp"})
    found = written(analysis, "ships", "wasp")
    assert found["speed"] == ("ships/base.yaml", 3, "parent", "frame")
    assert found["paint"] == ("ships/a/_all.yaml", 2, "directory file", None)
    assert [found[each][2] for each in ("crew", "guns.0.count")] == ["default", "default"]
    assert found["guns.0.item"] == ("ships/a/wasp.yaml", None, "record", None)


def test_references_are_followed_both_ways(analysis_of):
    analysis = analysis_of(SHIPS)
    assert analysis.links("ships", "wasp") == [
        Link(("guns", 0, "item"), "laser", "items", "laser"),
        Link(("base",), "frame", "ships", None),
    ]
    uses = list(analysis.uses("items", "laser"))
    assert uses == [
        Occurrence("ships", "wasp", ("guns", 0, "item"), "laser"),
        Occurrence("armed", "laser", None, "laser"),
    ]
    assert [(each.path, each.line) for each in analysis.places(uses)] == [("ships/a/wasp.yaml", 5)] * 2
    assert list(analysis.uses("ships", "frame")) == [Occurrence("ships", "wasp", ("base",), "frame")]
    assert [
        (each.line, each.is_exact) for each in analysis.places(list(analysis.uses("ships", "frame")))
    ] == [(2, True)]
    assert list(analysis.unused("ships")) == ["moth", "wasp"]  # the index lists one, which is no use


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("id,n\na,1\nb,2", [2, 3]),
        ("id,n\r\na,1\r\nb,2\r\n\r\n", [2, 3]),
        ('id,n\na,"1\n2"\n"b",2\n', [2, 4]),
        ("\nid,n\n\na,1\n,\nb,2\n", [4, 6]),
        ("n,id\n,a\n2,b\n", [2, 3]),
        ("sep=;\nid;n\na;1\nb;2\n", [3, 4]),
    ],
)
def test_a_records_line_in_a_csv(analysis_of, text, lines):
    analysis = analysis_of(
        {"config.yaml": JOB + "{files: t.csv, map: records, params: {key: id}}", "data/t.csv": text}
    )
    assert [analysis.records("t", key)[0].line for key in "ab"] == lines


@pytest.mark.parametrize(("name", "more"), [("t.csv", ""), ("t.jsonl", ", split: 20KiB")])
def test_a_record_that_was_added_to_a_large_file(analysis_of, project, name, more):
    form = "{0},{0:040}\n" if name == "t.csv" else '{{"id": "{0}", "n": "{0:040}"}}\n'
    lines = ["id,n\n" if name == "t.csv" else "\n", *map(form.format, range(2000))]
    config = JOB + f"{{files: {name}, map: records, params: {{key: id}}{more}}}"
    project.write({"config.yaml": config, f"data/{name}": "".join(lines)})
    project.build(executor="thread")
    analysis = analysis_of({f"data/{name}": "".join([*lines[:900], form.format(5000), *lines[900:]])})
    assert [analysis.records("t", key)[0].line for key in ("0", "5000", "1999")] == [2, 901, 2002]


def test_a_plugins_fields_are_traced_and_what_it_made_is_not_passed_off_as_written(analysis_of):
    analysis = analysis_of(
        {
            "config.yaml": JOB + '{files: t.yaml, map: "game:rows"}',
            "game.py": "def rows(file):\n for r in file.data:\n  yield r['id'], {'to': r['to'], 'n': len(r)}",
            "data/t.yaml": "- id: aa\n  to: far\n- id: bb\n  to: far\n",
        },
        executor="process",
    )
    found = [(field, place.line, place.is_exact) for field, _, place, _ in analysis.fields("t", "bb")]
    assert found == [(("to",), 4, True), (("n",), 3, False)]


def test_search_takes_values_and_keys_but_not_field_names(analysis_of):
    rows = "iron: {name: IRON bar, n: 25}\n25: {iron: 125, s: [Ärger, x25]}\nz: {f: 25.0}"
    analysis = analysis_of({"config.yaml": JOB + "{files: t.yaml, map: entries}", "data/t.yaml": rows})

    def found(text):
        return [(each.key, each.field) for each in analysis.search(text)]

    assert found("Iron") == [("iron", None), ("iron", ("name",))]
    assert found("25") == [("iron", ("n",)), ("z", ("f",)), (25, None), (25, ("s", 1))]
    assert found("äR") == [(25, ("s", 0))]


def test_the_commands(project):
    project.write(
        {**SHIPS, "config.yaml": SHIPS["config.yaml"] + "exports: {all: {format: pack, path: a.pack}}"}
    )
    project.cli("export", "-j1", check=True)
    [use, _] = json.loads(project.cli("uses", "build", "items", "--json", "laser").stdout)
    assert use == {
        **{"table": "ships", "key": "wasp", "field": "guns.0.item"},
        **{"path": "ships/a/wasp.yaml", "line": 5, "source": "data", "cell": None},
    }
    assert (
        project.cli("uses", "build", "items", "--unused").stdout.splitlines()[0].endswith(':3: items["net"]')
    )
    assert project.cli("uses", "build", "items").returncode == 2
    assert "is a pack" in project.cli("uses", "a.pack", "items", "net").stderr
    assert project.cli("find", "a.pack", "BLU").stdout == 'ships["moth"].paint = "blue"\n'
    assert json.loads(project.cli("find", "build", "nothing", "--json").stdout) == []
    tree = json.loads(project.cli("explain", "build", "ships", "wasp", "--json").stdout)
    shown = [(each["relation"], each.get("line"), each.get("key")) for each in tree["children"]]
    assert shown == [("file", 1, None), ("file", 4, None), ("parent", None, "frame")]
    assert (tree["map"], tree["fields"][2]["parent"]) == ("records", "frame")


def test_explain_shows_each_record_of_a_file(project):
    config = JOB + "{files: t.csv, map: records, params: {key: id}, reduce: list}"
    project.write({"config.yaml": config, "data/t.csv": "id,n\na,1\nb,1\na,1\n"})
    project.build(executor="thread")
    lines = project.cli("explain", "build", "t", "a").stdout.splitlines()
    assert (lines[1], lines[-1].split()) == ("└─ file data/t.csv:2, 4", ["1.n", '"1"', "data/t.csv:4"])
