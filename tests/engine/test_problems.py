"""One run reports every mistake, each once, and blames no innocent code."""

import pytest

import fsmr
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.engine.builder import build_once
from fsmr.engine.options import Listener, Options
from harness import places

RECORDS = {"files": "**/*.{yaml,csv}", "map": "records", "params": {"key": "id", "inherit": True}}
SCHEMA = "{required: [hp], properties: {hp: {type: integer, maximum: 9}}}"


@pytest.fixture
def game(project):
    project.options = {"executor": "thread"}

    def game(files, job=None, directory_files="_dir.yaml", **jobs):
        project.write({"item.yaml": SCHEMA, **files})
        project.config(directory_files=directory_files, jobs={"items": RECORDS | (job or {}), **jobs})
        return project

    return game


@pytest.mark.parametrize(("reduce", "missing"), [("merge", []), ("unique", [("b.yaml", 2)])])
def test_a_syntax_error_hides_only_what_the_broken_file_may_hold(game, reduce, missing):
    files = {"data/a.yaml": "id: [", "data/b.yaml": "- {id: 1, hp: 50}\n- {id: 2}\n- {id: 3, hp: 1, next: 9}"}
    project = game(files, {"reduce": reduce, "schema": "item.yaml", "refs": {"next": "items"}})
    assert places(project.errors())[1:] == [("b.yaml", 1), *missing]
    project.write({"data/a.yaml": ""})
    assert places(project.errors()) == [("b.yaml", 1), ("b.yaml", 2), ("b.yaml", 3)]


def test_a_key_that_goes_while_its_file_is_broken_is_missed_once_that_is_mended(game):
    files = {"data/a.yaml": "- {id: 1}\n- {id: 2}", "data/b.yaml": "- {id: 3, next: 1}\n- {id: 4, next: 2}"}
    project = game(files, {"refs": {"next": "items"}})
    project.build()
    project.write({"data/a.yaml": "- {id: 1"})
    assert places(project.errors()) == [("a.yaml", 1)]
    project.write({"data/a.yaml": "- {id: 1}"})
    assert places(project.errors()) == [("b.yaml", 2)]


def test_a_bad_record_hides_no_mistake_of_its_neighbours(game):
    files = {"data/a.yaml": "- {hp: 1}\n- {id: 2, hp: 50}\n- {id: 3, hp: 1}\n- {id: 3, hp: 1}"}
    assert [line for _, line in places(game(files, {"schema": "item.yaml"}).errors())] == [1, 2, 4]


def test_a_duplicate_key_is_not_also_missing_and_hides_no_key_that_is(game):
    files = {"data/a.yaml": "- {id: 1}\n- {id: 1}\n- {id: 2, next: 1}\n- {id: 3, next: 9}"}
    assert [line for _, line in places(game(files, {"refs": {"next": "items"}}).errors())] == [2, 4]


@pytest.mark.parametrize(
    "later",
    [
        {"from": "items", "map": "game:double"},
        {"files": "*.txt", "uses": "items", "map": "game:look"},
        {"from": "items", "map": "game:copy", "schema": "item.yaml"},
    ],
    ids=lambda job: job["map"],
)
def test_code_that_trips_over_a_bad_row_is_not_blamed(game, later):
    plugin = """
        def double(row):
            yield row.key, row.value["hp"] + 1

        def look(file):
            yield 1, file.lookup("items", 2)["hp"] + 1

        def copy(row):
            yield row.key, row.value
    """
    files = {"data/a.yaml": "- {id: 1, hp: 1}\n- {id: 2, hp: lots}", "data/a.txt": "", "game.py": plugin}
    [error] = game(files, {"schema": "item.yaml"}, later=later).errors()
    assert (error.job, error.line) == ("items", 2)


def test_but_its_own_mistakes_are(game):
    plugin = "def invert(row):\n    yield row.key, 1 / row.value['hp']"
    files = {"data/a.yaml": "- {id: 1, hp: 0}\n- {id: 2, hp: lots}", "game.py": plugin}
    errors = game(files, {"schema": "item.yaml"}, later={"from": "items", "map": "game:invert"}).errors()
    assert [(each.job, each.line) for each in errors] == [("later", 1), ("items", 2)]


@pytest.mark.parametrize("job", [{"schema": "item.yaml"}, {"refs": {"hp": "items"}}], ids=str)
def test_a_typo_that_300_rows_inherit_is_one_error(game, job):
    files = {
        "data/_dir.yaml": "name: x\nhp: lots",
        "data/a.csv": "id\n" + "\n".join(f"i{n}" for n in range(300)),
    }
    [error] = game(files, job).errors()
    assert (error.path, error.line) == ("_dir.yaml", 2)
    assert error.message.endswith('(in 300 rows, such as "i0")')


@pytest.mark.parametrize(
    ("one", "other", "shown"),
    [("7", "'7'", '7 and "7"'), ("rat", "'rat '", '"rat" and "rat "'), ("é", "e\u0301", '"é" and "e\u0301"')],
)
def test_keys_that_look_alike_are_named_with_both_places(game, one, other, shown):
    project = game({"data/a.yaml": f"id: {one}"})
    project.build()
    project.write({"data/b.yaml": f"- id: x\n- id: {other}"})
    [error] = project.errors()
    assert error.message == f"the keys {shown} look alike, but make two rows: at a.yaml:1 and b.yaml:2"


def test_a_typed_key_may_look_alike_in_its_text_beside_an_int(project):
    items = RECORDS | {"type": "Item", "params": {"key": ["id", "name"]}}
    project.config(types={"Item": {"fields": {"id": "int", "name": "str"}}}, jobs={"items": items})
    project.write({"data/a.yaml": "[{id: 1, name: \u00e9}, {id: 1, name: e\u0301}]"})
    [error] = project.errors()
    assert "look alike" in error.message


def test_look_alikes_within_tuples_and_indexes_but_not_numbers_with_zeros(game):
    files = {"data/a.yaml": "- {id: 1, n: 7, tag: a}\n- {id: 1, n: '7', tag: 'a '}\n- {id: 1, n: '007'}"}
    [error] = game(files, {"params": {"key": ["id", "n"]}}).errors()
    assert '(1, 7) and (1, "7")' in error.message
    index = {"from": "items", "map": "index", "params": {"field": "tag"}, "reduce": "set"}
    [error] = game(files, {"params": {"key": "@row"}}, tags=index).errors()
    assert error.message.endswith("at a.yaml:1 and a.yaml:2")


def test_a_field_that_no_row_has_is_a_warning_until_one_has_it(game):
    index = {"from": "items", "map": "index", "params": {"field": "tasg"}, "reduce": "set"}
    files = {"data/a.yaml": "{id: 1, tags: [x], recipe: [{item: 1}], parts: []}"}
    project = game(files, {"refs": {"recipe.*.itme": "items", "parts.*.item": "items"}}, tags=index)
    for _ in range(2):
        hints = [each.hint for each in project.build().warnings]
        assert hints == ['Did you mean "recipe.*.item"?', 'Did you mean "tags"?']
    project.write({"data/b.yaml": "{id: 2, tasg: y, recipe: [{itme: 1}]}"})
    assert project.build().warnings == []


@pytest.mark.parametrize(
    ("pattern", "names", "warned"),
    [
        ("**/_defaults.yaml", ["_default.yaml"], ["_default.yaml"]),
        ("**/_dir.yaml", ["_dir.yaml", "in/_dir.yml", "on/_Dir.yaml"], ["in/_dir.yml", "on/_Dir.yaml"]),
        ("_dir.yaml", ["in/_dir.yaml"], ["in/_dir.yaml"]),
        ("**/zone.yaml", ["zone.yaml", "zones.yaml"], []),
    ],
)
def test_a_file_that_just_misses_being_a_directory_file_is_a_warning(game, pattern, names, warned):
    project = game({f"data/{name}": "" for name in ["a.yaml", *names]}, directory_files=pattern)
    assert [each.path for each in project.build().warnings] == warned


@pytest.mark.parametrize(
    ("field", "value"),
    [("tags.*", "tags: nope"), ("r.*.item", "r: {item: nope}"), ("r.item", "r: [{item: nope}]")],
)
def test_a_reference_is_checked_whatever_brackets_a_row_has(game, field, value):
    [error] = game({"data/a.yaml": f"id: a\n{value}"}, {"refs": {field: "items"}}).errors()
    assert (error.line, '"nope", which is not a key' in error.message) == (2, True)


@pytest.mark.parametrize("number", [".nan", ".inf"])
@pytest.mark.parametrize("rule", ["maximum: 1", "type: [number, 'null'], maximum: 1"])
def test_a_number_that_json_lacks_fails_a_maximum(game, number, rule):
    files = {
        "data/a.yaml": f"id: 1\nfree: .inf\nhp: {number}",
        "item.yaml": f"properties: {{hp: {{{rule}}}}}",
    }
    [error] = game(files, {"schema": "item.yaml"}).errors()
    assert (error.line, error.message) == (3, f"hp is {number[1:]}, which the schema does not allow")


def test_a_recursive_any_of_on_deep_data_ends(game):
    branch = "{type: object, properties: {c: {$ref: '#'}, k: {const: %d}}}"
    files = {
        "item.yaml": f"anyOf: [{branch % 1}, {branch % 2}]",
        "data/a.yaml": "id: 1\nc: " + "{k: 2, c: " * 80 + "5" + "}" * 80,
    }
    [error] = game(files, {"schema": "item.yaml"}).errors()
    assert "fits none of the forms" in error.message


def test_standing_warnings_cost_nothing_until_their_file_or_target_changes(game):
    many = "".join(f"- {{id: i{n}, next: gone{n}}}\n" for n in range(200))
    project = game({"data/a.yaml": many}, {"refs": {"next": {"table": "items", "level": "warning"}}})
    first = project.build().warnings
    project.write({"data/b.yaml": "id: gone7"})
    report = project.build()
    assert places(report.warnings) == places(first[:7] + first[8:])
    assert [span.label for span in report.timeline if span.kind == "locate"] == []
    assert "items:references: 2 rows" in [span.label for span in report.timeline]
    project.write({"data/a.yaml": "# moved\n" + many})
    assert project.build().warnings[0].line == 2


def test_a_file_without_a_loader_gets_the_line_to_add(game):
    with pytest.raises(fsmr.BuildError, match=r'loaders: \{"\*\*/\*.xml": xml\}'):
        game({"data/a.xml": "<a/>"}, {"files": "*.xml"}).build()


class Terminal(Listener):
    errors_shown = 20


@pytest.mark.parametrize("has_one_cause", [False, True])
def test_a_terminal_shows_the_same_first_errors_without_locating_the_rest(game, has_one_cause):
    rows = "".join(f"{n},{'' if has_one_cause else f'swrod{n}'},{-(n % 2)}\n" for n in range(600))
    project = game({"data/a.csv": f"id,part,hp\n{rows}", "data/_dir.yaml": "part: swrod"})
    types = {"T": {"fields": {"id": "int", "part": "ref<parts>", "hp": {"type": "int", "min": 0}}}}
    jobs = {
        "items": RECORDS | {"type": "T"},
        "parts": {"files": "parts.json", "map": "entries", "type": "int"},
    }
    project.config(directory_files="_dir.yaml", types=types, jobs=jobs)
    project.write({"data/parts.json": '{"sword1": 1}'})
    config = read_config(str(project.root / "config.yaml"), Overrides())
    brief, full = (build_once(config, Options(1, executor="thread"), each()) for each in (Terminal, Listener))
    assert brief.errors[:20] == full.errors[:20]
    assert any(each.hint for each in brief.errors[:20])
    assert len(brief.errors) + brief.unlocated == len(full.errors) == (301 if has_one_cause else 900)
    assert (brief.unlocated, full.unlocated) == (0 if has_one_cause else 820, 0)
