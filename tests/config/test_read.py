"""Each mistake in a config gets its line and, where there is one, a suggestion."""

import pytest

import fsmr

JOB = "source: data\njobs:\n  items:\n    files: '*.yaml'\n"
GOOD = JOB + "    map: entries\n"


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (GOOD + "outptu: x", 6, 'Did you mean "output"?'),
        (GOOD + "    reduse: sum", 6, 'Did you mean "reduce"?'),
        (GOOD + "    reduce: summ", 6, 'Did you mean "sum"?'),
        (GOOD + "    combine: game:emit", 6, "only with a plugin reducer"),
        (GOOD + "    loader: {use: csv, encodng: x}", 6, 'Did you mean "encoding"?'),
        (GOOD + "    loader: yaml\n    split: 1MiB", 7, "lines and jsonl"),
        (GOOD + "    split: big", 6, "such as 8MiB"),
        (GOOD + "    timeout: soon", 6, "number of seconds"),
        (GOOD + "    uses: [itms]", 6, 'Did you mean "items"?'),
        (GOOD + "    refs: {a: {table: items, level: warn}}", 6, "error, warning"),
        (GOOD + "    schema: none.yaml", 6, "does not exist"),
        (GOOD + "    exclude: 'a\\b'", 6, "backslash"),
        (GOOD + "    map: records", 6, "map"),
        (GOOD + "    uses: b\n  b: {from: items, map: index}", 6, "cycle: items -> b -> items"),
        (GOOD + "output: .", 6, "holds the source"),
        (GOOD + "exports: {c: {format: json, path: data}}", 6, "source"),
        (GOOD + "exports: {c: {format: lmdb, path: x, tables: []}}", 6, "is empty"),
        (JOB, 3, "no mapper"),
        (JOB + "    map: game.emit", 5, "module:function"),
        (JOB + "    map: gmae:emit", 5, 'Did you mean "game"?'),
        (JOB + "    map: game:emti", 5, 'Did you mean "emit"?'),
        (JOB + "    map: game:emit\n    params: {scael: 2}", 6, 'Did you mean "scale"?'),
        (JOB + "    map: records", 5, 'needs the parameter "key"'),
        (GOOD + "    params: {inherit: no}", 6, "true or false"),
        (JOB + "    map: records\n    params: {key: [id, 3]}", 6, "must name a field"),
        ("- a", 1, "must be a mapping"),
    ],
)
def test_a_mistake(project, text, line, words):
    project.write({"config.yaml": text, "data/sub/a.yaml": "", "game.py": "def emit(file, scale=1): pass"})
    with pytest.raises(fsmr.ConfigError) as failure:
        project.build(executor="thread")
    [error] = failure.value.errors
    assert (error.path, error.line) == ("config.yaml", line)
    assert words in str(failure.value)


def test_an_export_path_that_hides_source_files_is_a_warning(project):
    project.write({"config.yaml": GOOD + "exports: {c: {format: json, path: data/sub}}", "data/a.yaml": ""})
    assert project.build().warnings == []
    project.write({"data/sub/mine.yaml": ""})
    [warning] = project.build().warnings
    assert (warning.line, "left out" in warning.message) == (6, True)


def test_all_mistakes_come_in_one_run(project):
    project.write({"config.yaml": GOOD + "    reduse: sum\n    timeout: -1\nexclud: a"})
    assert [each.line for each in project.errors()] == [6, 7, 8]


def test_an_error_in_a_plugins_source_points_there(project):
    project.write({"config.yaml": JOB + "    map: game:emit", "data/a.yaml": "", "game.py": "\ndef emit(:"})
    [error] = project.errors()
    assert (error.path, error.line) == ("game.py", 2)
