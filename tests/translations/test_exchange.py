"""Out to a translator and back, and the lock that says what is stale."""

import csv
import io
import json
import subprocess

import openpyxl
import pytest

import fsmr
from fsmr.cli.main import main
from harness import places, require

SHEET = "id,en,de\nheal,Heals 10 HP,Heilt 10 LP\nquit,Quit,Beenden\nsave,Save,\n"
ODD = [
    "=1+1",
    " lead and trail ",
    "007",
    "two\nlines\n",
    'a "q" \\ <b>&</b>',
    "TRUE",
    "x\u2028y",
    "_x0041_",
    "#1",
    " ",
    "a\r\nb",
]


@pytest.fixture
def run(project, monkeypatch, capsys):
    """In this process, which spares each command its imports."""
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("fsmr.cli.building.start_again_as_a_worker_would", lambda: None)
    for name in ("signal.signal", "gc.freeze", "gc.set_threshold"):
        monkeypatch.setattr(name, lambda *_: None)

    def run(command, *words, status=0):
        found = main([*command.split(), "config.yaml", *words, "--executor", "thread"])
        printed = capsys.readouterr()
        assert found == status, printed
        return printed

    return run


def files_of(project):
    paths = [*project.root.glob("data/*"), *project.root.glob("*.lock")]
    return {path.name: path.read_bytes() for path in paths}


def status_of(run, language="de"):
    found = json.loads(run("translations status", "--json").out)["text"][language]
    return {name: keys for name, keys in found.items() if keys}


def replace(project, name, old, new):
    content = (project.root / name).read_text("utf-8")
    assert old in content
    project.write({name: content.replace(old, new).encode()})


def test_a_changed_source_makes_a_warning_until_it_is_settled(strings, run):
    project = strings({"text.csv": SHEET + "lost,,Weg\n"})
    assert status_of(run) == {"missing": ["save"], "without_source": ["lost"], "unrecorded": ["heal", "quit"]}
    project.write({"data/text.csv": SHEET.replace("Save,", "Save,Sichern")})
    assert not project.build().warnings
    assert "translations.lock" not in files_of(project)
    run("translations accept")
    header, *lines = (project.root / "translations.lock").read_text().splitlines()
    assert (header, [line[:14] for line in lines]) == (
        "fsmr translations 1",
        ['text de "heal"', 'text de "quit"', 'text de "save"'],
    )
    replace(project, "data/text.csv", "Heals 10 HP", "Poisons you")
    [warning] = project.build().warnings
    assert (warning.line, warning.column, "stale" in warning.message) == (2, 18, True)
    assert "  stale           heal\n" in run("translations status").out

    run("rename", "text", "heal", "hurt", "--write")
    assert status_of(run) == {"stale": ["hurt"]}
    stale = files_of(project)["translations.lock"]
    run("translations accept", "text", "hurt")
    assert not project.build().warnings
    project.write({"translations.lock": stale.replace(b"\n", b"\r\n")})
    assert places(project.build().warnings) == [("text.csv", 2)]
    replace(project, "data/text.csv", "Heilt 10 LP", "Vergiftet")
    assert not project.build().warnings

    for damaged, line in (
        (stale + b"<<<<<<< HEAD\n", 5),
        (stale[:-9], 4),
        (stale.replace(b"s 1", b"s 2"), 1),
    ):
        project.write({"translations.lock": damaged})
        assert places(project.errors()) == [("translations.lock", line)]


def test_set_records_a_translation_and_what_the_others_were_made_for(strings, run):
    project = strings({"text.csv": SHEET})
    assert "is stale" in run("set", "text", "heal", "en=Poisons you", "--write").err
    run("set", "text", "quit", "en=Leave", "de=Verlassen", "--write")
    assert status_of(run) == {"missing": ["save"], "stale": ["heal"]}
    run("remove", "text", "heal", "--write")
    assert b"heal" not in files_of(project)["translations.lock"]


@pytest.mark.parametrize("name", ["ru.po", "ru.xlf", "ru.xlsx"])
def test_a_round_trip_changes_no_byte(strings, run, name):
    rows = [["id", "en", "ru", "note", "max"], ["c.one", "a coin", "{n} ж", "", ""]]
    rows += [["c.other", "{n} coins", "{n} д", "In the\nshop", 30], ["c.few", "", "{n} ю", "", ""]]
    rows += [
        ["heal", "Heals", "Лечит", "", ""],
        ["save", "Save", "", "", ""],
        ["end", "End\n", "Конец", "", ""],
    ]
    rows += [[f"odd {number}", text, text, "", ""] for number, text in enumerate(ODD)]
    rows += [[key, "x", "y", "", ""] for key in ("#tag", "007", "Total", "a\tb")]
    csv.writer(sheet := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    items = {"files": "items/*.yaml", "map": "entries", "key_type": "str", "type": "text<text>"}
    job = {"loader": {"use": "csv", "comment": False}}
    files = {"text.csv": sheet.getvalue().encode(), "items/a.yaml": "potion: heal"}
    project = strings(files, ["en", "ru"], {"jobs": {"items": items}}, job, note="note", max_length="max")
    run("set", "text", "heal", "en=Poisons", "--write")
    before = {
        path: path.read_bytes()
        for path in project.root.rglob("*.*")
        if path.is_file() and "build" not in path.parts
    }
    run("translations export", "text", "--language", "ru", "-o", f"../{project.root.name}{name}")
    sent = project.root.with_name(project.root.name + name)
    result = run("translations import", "text", str(sent), "--write")
    assert (result.out, result.err) == ("nothing to import: the files are as they would be\n", "")
    assert {path: path.read_bytes() for path in before} == before

    if name.endswith(".xlsx"):
        cells = [cell for row in openpyxl.load_workbook(sent).active for cell in row if cell.value]
        assert {(cell.data_type, cell.number_format) for cell in cells if cell.row > 1} == {("s", "@")}
        text = " ".join(cell.value for cell in cells)
    else:
        text = sent.read_text("utf-8")
    assert all(each in text for each in ('Used by items["potion"].', "shop", "30", "for 0, 5, 6", "c.many"))
    if name.endswith(".po"):
        assert '#, fuzzy\nmsgctxt "heal"\nmsgid "Poisons"\nmsgstr "Лечит"' in text
        require("msgfmt")
        subprocess.run(["msgfmt", "--check", "-o", f"{sent}.mo", sent], check=True, capture_output=True)


def test_an_import_changes_only_what_it_must(strings, run):
    project = strings({"text.csv": SHEET + "new,New,\nlater,Later,\n"})
    run("set", "text", "heal", "en=Poisons you", "--write")
    run("translations export", "text", "--language", "de", "-o", "de.po", "--only", "missing,stale")
    assert "quit" not in (project.root / "de.po").read_text()
    replace(project, "de.po", "#, fuzzy\n", "")
    replace(project, "de.po", '"New"\nmsgstr ""', '"New"\nmsgstr "Neu"')
    replace(
        project, "de.po", '"Save"\nmsgstr ""', '"Save"\nmsgstr "Sichern {"\n\nmsgid "quiet"\nmsgstr "Still"'
    )
    replace(project, "data/text.csv", "new,New,", "new,Newest,")
    before = files_of(project)
    assert "not closed" in run("translations import", "text", "de.po", "--write", status=1).err
    replace(project, "de.po", " {", "")
    assert '"text" has no key "quiet"' in run("translations import", "text", "de.po").err
    assert files_of(project) == before
    run("translations import", "text", "de.po", "--write")
    expected = before["text.csv"].replace(b"Save,", b"Save,Sichern").replace(b"Newest,", b"Newest,Neu")
    assert files_of(project)["text.csv"] == expected
    assert status_of(run) == {"missing": ["later"], "stale": ["new"], "unrecorded": ["quit"]}


@pytest.mark.parametrize(
    "home",
    [
        {},
        {"ru.csv": "id,ru\nhi,\nbye,Пока\n"},
        {"ru.csv": "id,ru\n"},
        {"ru.csv": "id,ru\nhi,\n"},
        {"ru.yaml": "- {id: bye, ru: Пока}\n"},
        {"ru.po": 'msgid ""\nmsgstr "Language: ru\\n"\n\n#, fuzzy\nmsgctxt "hi"\nmsgid "Hi"\nmsgstr "?"\n'},
        {"ru.xlf": '<xliff version="1.2"><file target-language="ru">\n<body>\n</body></file></xliff>'},
    ],
)
def test_texts_and_new_forms_go_where_their_language_is_kept(strings, run, home):
    english = "id,en\nhi,Hi\nbye,Bye\nc.one,a coin\nc.other,{n} coins\n"
    project = strings({"en.csv": english, **home}, ["en", "ru"])
    run("translations export", "text", "--language", "ru", "-o", "ru.xlsx")
    book = openpyxl.load_workbook(project.root / "ru.xlsx")
    for key, source, text, *_ in book.active.iter_rows(min_row=2):
        text.value = f"+{key.value} {source.value}"
    book.save(project.root / "ru.xlsx")
    run("translations import", "text", "ru.xlsx", "--write")
    assert not project.build().warnings
    assert status_of(run, "ru") == {}
    assert project.tables()["text"]["ru", "c.few"] == "+c.few {n} coins"
    files = files_of(project)
    assert (files["en.csv"] == english.encode()) == bool(home)
    assert all(files[name].count(b"hi") == 2 for name in home)


def test_a_new_language_fills_the_sheets_that_wait_for_it(strings, run):
    files = {"items_en.csv": "id,en\naxe,Axe\n", "menu_en.csv": "id,en\nquit,Quit\n"}
    files |= {"items_de.csv": "id,de\n", "menu_de.csv": "id,de\n", "both.csv": "id,en,de\nok,OK,\n"}
    project = strings(files)
    for key in "axe", "quit", "ok":
        run("set", "text", key, f"de={key}!", "--write")
    found = {
        name: content.decode().removeprefix(files.get(name, ""))
        for name, content in files_of(project).items()
    }
    assert (found["items_de.csv"], found["menu_de.csv"]) == ("axe,axe!\n", "quit,quit!\n")
    assert found["both.csv"] == "id,en,de\nok,OK,ok!\n"


def test_the_advice_to_accept_leaves_other_stale_texts_stale(strings, run):
    project = strings({"text.csv": SHEET})
    run("translations accept")
    project.write({"data/text.csv": "id,en,de\nheal,Hurts,Heilt 10 LP\nquit,Go,Beenden\nsave,Save,Sichern\n"})
    run("translations accept", "--only", "unrecorded")
    assert status_of(run) == {"stale": ["heal", "quit"]}
    run("translations accept", *project.build().warnings[0].hint.split("CONFIG")[1].strip("`.").split())
    assert status_of(run) == {"stale": ["quit"]}


def test_a_placeholder_that_changed_meanwhile_holds_back_only_its_own_text(strings, run):
    project = strings({"text.csv": "id,en,de\nhi,Hi {player},\nsave,Save,\n"})
    entries = 'msgctxt "hi"\nmsgid "Hi {name}"\nmsgstr "Hallo {name}"\n\n'
    entries += 'msgctxt "save"\nmsgid "Save"\nmsgstr "Sichern"\n'
    project.write({"de.po": entries})
    said = run("translations import", "text", "de.po", "--language", "de", "--write").err
    assert 'de.po:1:9: warning: "hi" has changed and has no {name} now' in said
    assert status_of(run) == {"missing": ["hi"]}


def test_a_po_beside_a_sheet_has_located_errors(strings, run):
    entries = 'msgid ""\nmsgstr "Language: de\\n"\n\n#~ msgid "old"\n#~ msgstr "alt"\n\n'
    entries += 'msgid "hi"\nmsgstr "Hallo %s"\n'
    project = strings({"en.csv": "id,en\nhi,Hi\n", "de.po": entries + '\nmsgid "bye"\nmsgstr "Tschüss"\n'})
    assert [(each.path, each.line, each.column) for each in project.errors()] == [
        ("de.po", 8, 8),
        ("de.po", 11, 8),
    ]
    run("set", "text", "hi", "de=Hallo", "--write")
    run("rename", "text", "hi", "hello", "--write", status=1)
    run("remove", "text", "bye", "--write")
    run("rename", "text", "hi", "hello", "--write")
    assert files_of(project)["de.po"].decode() == entries.replace(" %s", "").replace("hi", "hello")
    refusal = run("translations export", "text", "--language", "de", "-o", "data/de.po", status=1)
    assert "one of the project's files" in refusal.err


def test_a_note_and_a_greatest_length_are_set_as_texts_are(strings, run):
    project = strings({"text.csv": "id,en,de,note\nquit,Quit,Beenden,old\n"}, note="note", max_length="max")
    assert "may have 5" in run("set", "text", "quit", "note=new", "max=5", "--write").err
    run("add", "text", "ok", "en=OK", "note=short", "--write")
    assert files_of(project) == {"text.csv": b"id,en,de,note,max\nok,OK,,short,\nquit,Quit,Beenden,new,5\n"}


def test_a_lock_of_the_first_format_still_opens(strings):
    """These bytes are in users' repositories, so they must never be made anew."""
    project = strings({"text.csv": 'id,en,de\n"é ""q""",Héals,Heilt €\nquit,Leave,Beenden\n'.encode()})
    lock = 'fsmr translations 1\ntext de "quit" c5e638253be3044b 18d35e3318005053\n'
    lock += 'text de "é \\"q\\"" 29836420000728fd d079e0b82bbb6f1f\n'
    project.write({"translations.lock": lock.encode()})
    assert places(project.build().warnings) == [("text.csv", 3)]
    replace(project, "data/text.csv", "Héals", "Hurts")
    assert places(project.build().warnings) == [("text.csv", 2), ("text.csv", 3)]


def test_a_stale_row_that_the_translator_left_does_not_undo_a_later_edit(strings, run):
    project = strings({"text.csv": SHEET})
    run("set", "text", "heal", "en=Poisons you", "--write")
    run("translations export", "text", "--language", "de", "-o", "de.xlsx")
    run("set", "text", "heal", "de=Vergiftet", "--write")
    run("translations import", "text", "de.xlsx", "--write")
    assert b"Vergiftet" in files_of(project)["text.csv"]
    book = openpyxl.load_workbook(project.root / "de.xlsx")
    book.active["C2"] = "Vergiftet dich"
    book.save(project.root / "de.xlsx")
    run("translations import", "text", "de.xlsx", "--write", "--overwrite")
    assert b"Vergiftet dich" in files_of(project)["text.csv"]


@pytest.mark.parametrize(("name", "place"), [("de.po", "14:9"), ("de.xlf", "5:22"), ("de.xlsx", "2:1")])
def test_an_old_export_undoes_no_later_fix(strings, run, name, place):
    project = strings({"text.csv": "id,en,de\nboth,A,a0\ngone,B,b0\nours,C,c0\ntheirs,D,d0\n"})
    run("translations export", "text", "--language", "de", "-o", name)
    if name.endswith(".xlsx"):
        book = openpyxl.load_workbook(project.root / name)
        book.active["C2"], book.active["C5"] = "a-theirs", "d-theirs"
        book.save(project.root / name)
    else:
        for old, new in ("a0", "a-theirs"), ("d0", "d-theirs"):
            replace(project, name, *(f'"{each}"' if name == "de.po" else f">{each}<" for each in (old, new)))
    fixed = "id,en,de\nboth,A,a-ours\ngone,B,\nours,C,c-ours\ntheirs,D,d0\n"
    project.write({"data/text.csv": fixed})
    said = run("translations import", "text", name, "--write").err
    fixed = fixed.replace("d0", "d-theirs")
    assert files_of(project)["text.csv"].decode() == fixed
    assert said.startswith(f"{name}:{place}: warning: ")
    assert '"both" has become "a-ours" since the export, so "a-theirs" is left out' in said
    assert '"ours"' not in said
    run("translations import", "text", name, "--write", "--overwrite")
    assert files_of(project)["text.csv"].decode() == fixed.replace("a-ours", "a-theirs")


def test_a_file_that_comes_back_as_another_language_gives_the_texts_that_were_left(strings, run):
    project = strings({"text.csv": "id,en,de,fr\na,A,a0,\nb,B,b0,\n"}, languages=["en", "de", "fr"])
    run("translations export", "text", "--language", "de", "-o", "de.po")
    replace(project, "de.po", '"a0"', '"a1"')
    run("translations import", "text", "de.po", "--language", "fr", "--write")
    assert files_of(project)["text.csv"] == b"id,en,de,fr\na,A,a0,a1\nb,B,b0,b0\n"


def test_a_source_that_is_no_text_can_be_set(strings, run):
    strings({"text.yaml": "- {id: a, en: [1], de: Eins}\n"})
    run("set", "text", "a", "en=One", "--write")
    assert status_of(run) == {"unrecorded": ["a"]}


def test_a_form_that_no_number_chooses_is_an_ordinary_key(strings, run):
    sheet = "id,en,de,fr\nc.zero,No coins,Keine,\nc.one,a coin,eine,une\nc.other,{n} coins,{n} M,{n} p\n"
    exports = {"game": {"format": "lmdb", "path": "dist"}}
    project = strings({"text.csv": sheet}, ["en", "de", "fr"], {"exports": exports})
    run("set", "text", "c.zero", "en=No gems", "--write")
    assert status_of(run)["stale"] == ["c.zero"]
    assert status_of(run, "fr")["missing"] == ["c.many", "c.zero"]
    assert "lacks {n}" not in run("export").err
    with fsmr.open(project.root / "dist") as tables:
        assert tables["text"]["fr", "c.zero"] == "No gems"


def test_an_old_file_does_not_replace_a_translation_of_the_new_source(strings, run):
    project = strings({"text.csv": SHEET})
    run("translations export", "text", "--language", "de", "-o", "de.po")
    run("set", "text", "heal", "en=Poisons you", "de=Vergiftet", "--write")
    replace(project, "de.po", "Heilt 10 LP", "Heilt dich")
    before = files_of(project)
    assert "newer source" in run("translations import", "text", "de.po", "--write").err
    assert files_of(project) == before
