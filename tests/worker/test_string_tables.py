"""String tables as translators and engines lay them out."""

import pytest

from harness import places
from workbooks import saved


@pytest.fixture
def strings(project):
    def strings(files, key="id", languages=("en", "de", "es")):
        project.options = {"executor": "thread"}
        job = {"files": "*.*", "map": "translations", "params": {"key": key}, "languages": list(languages)}
        project.config(jobs={"text": job})
        project.write({f"data/{name}": content for name, content in files.items()})
        return project

    return strings


@pytest.mark.parametrize("loader", ["csv", "xlsx"])
@pytest.mark.parametrize(
    "sheet",
    [
        ",en,es / hello,Hello,Hola",
        ",en,es / / hello,Hello,Hola",
        "Menus / ,en,es / hello,Hello,Hola",
        ",,en,es / ,hello,Hello,Hola",
    ],
)
def test_keys_in_a_column_without_a_name(strings, loader, sheet):
    project = strings({f"text.{loader}": saved(loader, sheet)}, "", ["en", "es"])
    assert project.rebuilt()["text"] == {("en", "hello"): "Hello", ("es", "hello"): "Hola"}


def test_such_a_table_of_one_language_and_its_errors(strings):
    project = strings(
        {"en.csv": ",en\nhello,Hello {n}\n", "de.csv": ",de\nhello,Hallo {n}\n"}, "", ["en", "de"]
    )
    assert project.rebuilt()["text"] == {("en", "hello"): "Hello {n}", ("de", "hello"): "Hallo {n}"}
    project.write({"data/de.csv": ",de\nhello,Hallo {m}\n"})
    assert [(each.path, each.line, each.column) for each in project.errors()] == [("de.csv", 2, 7)]
    project.write({"data/de.csv": ",de\nhello,Hallo {n}\n,Tschuess\n"})
    assert places(project.errors()) == [("de.csv", 3)]


def test_without_that_key_the_hint_keeps_the_column(strings):
    [error] = strings({"text.csv": ",en,es\nhello,Hello,Hola\nbye,Bye,Adios\n"}).errors()
    assert (error.line, error.column) == (2, 1)
    assert '`key: ""`' in error.hint
    assert "ignore_columns" not in error.hint


def test_a_translation_needs_a_text_in_the_first_language(strings):
    project = strings({"text.csv": "id,en,de,es\nhi,Hi,Hallo,Hola\nbye,,Tschuess,Adios\n"})
    [error] = project.errors()
    assert (error.path, error.line, error.column) == ("text.csv", 3, 6)
    assert error.message == '"bye" has a text in "de", but none in "en"'

    project.write({"data/en.yaml": "- {id: bye, en: Bye}"})
    assert project.rebuilt()["text"]["en", "bye"] == "Bye"
    project.write({"data/en.yaml": None})
    assert project.errors() == [error]
    project.write({"data/text.csv": "id,en,de,es\nhi,Hi,Hallo,Hola\nbye,,,Adios\n"})
    assert [each.message for each in project.errors()] == ['"bye" has a text in "es", but none in "en"']


@pytest.mark.parametrize(
    "english",
    [{"en.csv": 'id,en\nbye,"Bye\n'}, {"en.csv": "id,en\nbye,#REF!\n"}, {"en.csv": "id,en\n#REF!,Bye\n"}],
)
def test_a_fault_in_the_first_language_blames_no_translation(strings, english):
    project = strings({"de.csv": "id,de\nbye,Tschuess\n", **english})
    assert places(project.errors()) == [("en.csv", 2)]


def test_a_key_that_is_a_text_is_checked(project):
    text = {"files": "text.csv", "map": "translations", "params": {"key": "id"}, "languages": ["en"]}
    tips = {"files": "tips.yaml", "map": "entries", "key_type": "text<text>", "type": "int"}
    project.config(jobs={"text": text, "tips": tips})
    project.write({"data/text.csv": "id,en\nhello,Hello\nbye,Bye", "data/tips.yaml": "hello: 1\nbye: 2"})
    project.build()
    assert "tips.yaml:2" in project.cli("uses", "config.yaml", "text", "bye").stdout
    project.write({"data/text.csv": "id,en\nhello,Hello"})
    assert places(project.errors()) == [("tips.yaml", 2)]
