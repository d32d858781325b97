"""Inheritance by id."""

import json

import pytest

import fsmr


def config(**options):
    job = {"files": "*.{yaml,json}", "map": "records", "params": {"key": "id"}}
    job |= {"extends": "extends", "abstract": "abstract"} | options
    return {"source": "data", "jobs": {"resolved": job}}


def resolve(records, **options):
    jobs = {"jobs": config(**options)["jobs"]}
    return fsmr.testing.run(jobs, files={"all.json": json.dumps(records)})["resolved"]


def errors_of(files):
    with pytest.raises(fsmr.BuildError) as raised:
        fsmr.testing.run({"jobs": config()["jobs"]}, files=files)
    assert not any(error.trace for error in raised.value.errors)
    return [(error.path, error.line, error.message) for error in raised.value.errors]


def test_mappings_merge_and_abstract_records_are_left_out():
    base = {"id": "base", "abstract": True, "stats": {"hp": 1, "speed": 2}, "tags": ["a"]}
    orc = {"id": "orc", "extends": "base", "stats": {"hp": 9}, "tags": ["b"]}
    rat = {"id": "rat", "extends": "base"}
    assert resolve([base, orc, rat]) == {
        "orc": {"id": "orc", "stats": {"hp": 9, "speed": 2}, "tags": ["b"]},
        "rat": {"id": "rat", "stats": {"hp": 1, "speed": 2}, "tags": ["a"]},
    }


def test_the_fields_can_be_renamed_and_abstract_records_kept():
    records = [{"id": 0, "abstract": True, "hp": 1, "copy-from": ""}, {"id": 1, "copy-from": 0}]
    assert resolve(records, extends="copy-from", abstract=None) == {
        0: {"id": 0, "abstract": True, "hp": 1},
        1: {"id": 1, "abstract": True, "hp": 1},
    }


def test_the_later_parent_wins_but_a_shared_base_undoes_nothing():
    records = [
        {"id": "base", "hp": 1, "speed": 1, "name": "base"},
        {"id": "tough", "extends": "base", "hp": 9, "name": "tough"},
        {"id": "fast", "extends": "base", "speed": 9, "name": "fast"},
        {"id": "both", "extends": ["tough", "fast"]},
    ]
    assert resolve(records)["both"] == {"id": "both", "hp": 9, "speed": 9, "name": "fast"}


def test_a_chain_may_be_long_but_not_endless():
    chain = [{"id": 0, "hp": 5}, *({"id": depth, "extends": depth - 1} for depth in range(1, 103))]
    assert resolve(chain[:101])[100] == {"id": 100, "hp": 5}
    errors = errors_of({"all.yaml": "".join(f"- {json.dumps(record)}\n" for record in chain)})
    assert [line for _, line, _ in errors] == [102, 103]
    assert "over 100 generations" in errors[0][2]


def test_stacked_diamonds_visit_each_ancestor_once():
    # There are 2**50 paths from the last record to the first.
    records = [{"id": "a0", "hp": 5}, {"id": "b0"}]
    records += [
        {"id": f"{side}{n}", "extends": [f"a{n - 1}", f"b{n - 1}"]} for n in range(1, 51) for side in "ab"
    ]
    assert resolve(records)["b50"] == {"id": "b50", "hp": 5}


def test_a_missing_parent_is_one_error_at_the_line_that_names_it():
    files = {
        "a.yaml": "id: a\nextends:\n  - c\n  - b\n",
        "b.yaml": "id: b\nextends: gone\n",
        "c.yaml": "id: c",
    }
    why = 'extends leads to "gone", which is not a key of table "resolved"'
    assert errors_of(files) == [("b.yaml", 2, f'{why}: "b" -> "gone"')]


def test_a_cycle_shows_the_chain_even_among_abstract_records():
    files = {"a.yaml": "id: a\nextends: b\nabstract: true", "b.yaml": "id: b\nextends: a\nabstract: true"}
    assert errors_of(files) == [
        ("a.yaml", 2, 'extends leads to "a", which closes a cycle: "a" -> "b" -> "a"'),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("extends: 1.5", "cannot be a key"), ("extends: a", "cycle"), ("abstract: no", "must be true or false")],
)
def test_a_wrong_field_is_located(line, cause):
    [(path, number, message)] = errors_of({"a.yaml": f"id: a\n{line}\n"})
    assert (path, number) == ("a.yaml", 2)
    assert cause in message


def test_editing_a_base_changes_only_it_and_its_descendants(project):
    parents = {"beast": None, "wolf": "beast", "pup": "wolf", "plant": None, "fern": "plant"}
    project.write({f"data/{id}.json": json.dumps({"id": id, "extends": up}) for id, up in parents.items()})
    project.config(config())
    project.build()
    project.write({"data/beast.json": '{"id": "beast", "legs": 4}'})
    assert project.build().jobs["resolved"].changed == 3
    assert project.tables()["resolved"]["pup"] == {"id": "pup", "legs": 4}


def test_the_plugin_that_extends_replaced_is_an_error_in_the_config(project):
    jobs = "jobs:\n  a: {files: '*', map: entries}\n  b:\n    from: a\n    map: fsmr.plugins.inherit:resolve"
    project.write({"config.yaml": f"source: data\n{jobs}", "data/a.yaml": "a: {}"})
    with pytest.raises(fsmr.ConfigError) as raised:
        project.build()
    [error] = raised.value.errors
    assert (error.line, error.message) == (6, 'there is no module "fsmr.plugins.inherit"')


def test_rows_that_share_a_parent_leave_it_alone_and_each_follow_its_ancestors(project):
    records = [{"id": "root", "stats": {"hp": 1}}, {"id": "base", "extends": "root", "tags": ["a"]}]
    records += [{"id": n, "extends": "base", "stats": {n: 1}, "tags": {"!append": [n]}} for n in "xyz"]
    project.config(config())
    for hp in (1, 2):
        records[0]["stats"]["hp"] = hp
        project.write({"data/all.json": json.dumps(records)})
        rows = project.rebuilt(executor="thread")["resolved"]
        assert [rows[n] for n in "xyz"] == [
            {"id": n, "stats": {"hp": hp, n: 1}, "tags": ["a", n]} for n in "xyz"
        ]
