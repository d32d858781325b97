"""A pattern that names what is not there is an error, since a table would lack its rows."""

import pytest

from harness import places


def items(project, files, **top):
    jobs = {
        "items": {"files": files, "map": "entries"},
        "shops": {"files": "shops.yaml", "map": "entries", "refs": {"sells": "items"}},
    }
    project.config(jobs=jobs, **top)
    project.write({"data/shops.yaml": "smith: {sells: axe}", "data/more.yaml": "cap: 2"})


@pytest.mark.parametrize(
    ("files", "before", "after", "spelt"),
    [
        ("items.yaml", "items.yaml", "Items.yaml", "Items.yaml"),
        ("items.yaml", "items.yaml", "things.yaml", None),
        (["more.yaml", "gear/items.yaml"], "gear/items.yaml", "gear/items.yml", None),
        ("items.{yaml,json}", "items.yaml", "Items.yaml", "Items.yaml"),
        (["more.yaml", "gear/*.yaml"], "gear", "Gear", "Gear"),
    ],
)
def test_a_renamed_file_is_the_one_error_and_the_table_stays(project, files, before, after, spelt):
    items(project, files)
    project.write({f"data/{before}" + ("" if "." in before else "/a.yaml"): "axe: 1"})
    tables = project.rebuilt()
    data, aside = project.root / "data", project.root / "aside"  # Wine ignores a rename to another case
    (data / before).rename(aside).rename(data / after)
    [error] = project.errors()
    assert (error.path, error.job) == ("config.yaml", "items")
    assert str(files[-1] if isinstance(files, list) else files) in error.excerpt
    assert (f'the name is "{spelt}"' if spelt else "relative to the source folder") in error.hint
    assert project.tables() == tables
    (data / after).rename(aside).rename(data / before)
    assert project.rebuilt() == tables


def test_a_folder_is_not_the_file_that_a_pattern_names(project):
    items(project, ["items", "**/*.json"])
    project.write({"data/items/a.yaml": "axe: 1"})
    [error] = project.errors()
    assert (error.message, error.hint) == (
        'there is no file "items"',
        'For the files of that folder, write "items/".',
    )


def test_a_file_may_be_in_any_one_tree_or_be_excluded_and_a_folder_may_be_yet_to_come(project):
    items(project, ["items.yaml", "more.yaml", "later/*.yaml"], exclude="more.yaml")
    project.write({"mod/items.yaml": "axe: 1"})
    assert project.rebuilt(source=[project.root / "data", project.root / "mod"])["items"] == {"axe": 1}


def test_a_schema_for_a_file_that_is_not_there(project):
    items(project, "items.yaml", schemas={"item.yaml": "schema.yaml"})
    project.write({"data/items.yaml": "axe: 1", "schema.yaml": "type: object"})
    assert [path for path, _ in places(project.errors())] == ["config.yaml"]
