"""PO and XLIFF, as real tools write them."""

import gettext
import subprocess

import pytest

from fsmr import formats
from fsmr.formats import Change, EditError, LoadError
from harness import require

HEADER = 'msgid ""\nmsgstr ""\n"Language: de_DE\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n\n'
PO = (
    HEADER
    + r"""#: menu.c:1
msgctxt "quit"
msgid "Quit"
msgstr ""
"Been" "den\n"
"\"Tür\"\t\\ \303\244"

#, fuzzy
#~ msgid "gone"
#~ msgstr "weg"

msgid "Open"
msgstr "Öffnen"

#, c-format, fuzzy
#| msgid "Shut"
msgid "Close"
msgstr "Zu"

msgid "Save"
msgstr ""
"""
)
RUSSIAN = r"""msgid ""
msgstr "Language: ru\nContent-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2;\n"

msgctxt "c"
msgid "%d coin"
msgid_plural "%d coins"
msgstr[0] "%d монета"
msgstr[1] "%d монеты"
msgstr[2] "%d монет"
"""  # noqa: E501
XLIFF_1 = """<?xml version="1.0"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
 <file source-language="en" target-language="de" original="für"><body><group>
  <trans-unit id="1" resname="hi">
   <source>Hi <x id="n" equiv-text="{name}"/></source>
   <target><bpt id="b">&lt;b></bpt>Grüß<ept id="b">&lt;/b></ept> <x id="n"/> <mrk mtype="term">d</mrk><g id="2">u</g></target>
   <alt-trans><target>Servus</target></alt-trans>
  </trans-unit>
  <trans-unit id="old"><source>Old</source><target state="needs-review-translation">Alt</target></trans-unit>
  <trans-unit id="new">
   <source>New</source>
  </trans-unit>
 </group></body></file>
</xliff>
"""  # noqa: E501
XLIFF_2 = """<xliff version="2.0" srcLang="en" trgLang="de" xmlns="urn:oasis:names:tc:xliff:document:2.0">
 <file id="f">
  <unit id="1" name="hi">
   <originalData><data id="a">[b]</data><data id="z">[/b]</data><data id="n">%s</data></originalData>
   <segment><source>Hi.</source><target><pc id="1" dataRefStart="a" dataRefEnd="z">Na</pc>.</target></segment>
   <ignorable><source> </source></ignorable>
   <segment><source>You</source><target><ph id="2" dataRef="n"/><cp hex="0007"/></target></segment>
  </unit>
  <unit id="old"><segment state="initial"><source>Old</source><target>Alt</target></segment></unit>
  <unit id="new"><segment><source>New</source></segment></unit>
 </file>
</xliff>
"""


def texts(loader, content, language="de", **options):
    content = content.encode() if isinstance(content, str) else content
    records = formats.load(loader, content, {"languages": ("en", language), **options})
    return {each["key"]: each[language] for each in records if language in each}


def compiled(tmp_path, content):
    require("msgfmt")
    (tmp_path / "a.po").write_text(content, "utf-8")
    subprocess.run(["msgfmt", "a.po", "-o", "a.mo"], cwd=tmp_path, check=True)
    with (tmp_path / "a.mo").open("rb") as file:
        return gettext.GNUTranslations(file)


def test_a_po_reads_as_gettext_reads_it(tmp_path):
    theirs = compiled(tmp_path, PO)
    assert texts("po", PO) == {"quit": theirs.pgettext("quit", "Quit"), "Open": theirs.gettext("Open")}
    assert theirs.gettext("Close") == "Close"
    theirs, ours = compiled(tmp_path, RUSSIAN), texts("po", RUSSIAN, "ru")
    numbers = {"one": 21, "few": 3, "many": 11, "other": 5}
    assert ours == {
        f"c.{form}": theirs.npgettext("c", "%d coin", "%d coins", n) for form, n in numbers.items()
    }


@pytest.mark.parametrize(
    "content",
    [
        PO.replace("\n", "\r\n").encode(),
        PO.encode("utf-8-sig"),
        PO.encode("utf-16"),
        PO.replace("UTF-8", "ISO-8859-1").replace(r"\303\244", r"\344").encode("latin-1"),
        PO.replace("UTF-8", "CHARSET").replace("\n\n", "\n").rstrip().encode(),
        (PO + '\nmsgid "Open"\nmsgstr "Öffnen"\n\nmsgid "Open"\nmsgstr ""\n' + HEADER).encode(),
    ],
)
def test_other_ways_to_save_a_po(content):
    assert texts("po", content) == texts("po", PO)


@pytest.mark.parametrize(
    ("entry", "line", "words"),
    [
        ('msgid "a"\nmsgstr "abc\n', 7, "no closing quote"),
        ('msgid "a"\nmsgstr "b"\n"c\n', 8, "no closing quote"),
        ('msgid "a"\nmsgstr "say "hi" now"\n', 7, "this quote ends"),
        ('msgid "a"\nmsgstr "c:\\data"\n', 7, "no escape"),
        ('msgid "a"\n\nmsgid "b"\nmsgstr ""\n', 8, "msgstr and"),
        ('msgid "a"\nmsgid_plural "b"\nmsgstr "c"\n', 8, "msgstr[0] and"),
        ('msgid "a"\nmsgstr "b"\nmsgid "a"\nmsgstr "c"\n', 8, "line 6 too, with another translation"),
        ('msgctxt "m"\nmsgid "a"\nmsgstr ""\nmsgctxt "m"\nmsgid "b"\nmsgstr ""\n', 9, "another source text"),
        ('msgid "a"\nmsgid_plural "b"\nmsgstr[0] "c"\nmsgstr[1] "d"\nmsgstr[2] "e"\n', 7, "Plural-Forms"),
        ('msgid "a"\nmsgid_plural "b"\nmsgstr[0] "c"\nmsgstr[0] "d"\n', 9, "twice"),
        pytest.param(
            f'msgid "a"\nmsgid_plural "b"\nmsgstr[{"9" * 5000}] "c"\n', 8, "msgstr[0] and", id="huge"
        ),
        (HEADER.replace("de_DE", "en"), 8, "an earlier header"),
        ('<<<<<<< HEAD\nmsgid "a"\nmsgstr "b"\n', 6, "merge conflict"),
    ],
)
def test_a_broken_po_says_where(entry, line, words):
    with pytest.raises(LoadError) as error:
        texts("po", HEADER + entry)
    assert words in error.value.first.message
    assert error.value.first.line == line


def test_a_comment_may_speak_of_flags_and_obsolete_entries():
    entries = '# was #, fuzzy\nmsgid "a"\nmsgstr "A"\n\n#, fuzzy\n# see #~ msgid\nmsgid "b"\nmsgstr "B"\n'
    assert texts("po", HEADER + entries) == {"a": "A"}


def test_the_language_and_the_keys_of_a_po():
    with pytest.raises(LoadError, match=r'3:1: error: the language "de_DE" is not one of the job'):
        texts("po", PO, "fr")
    entries = 'msgctxt "m"\nmsgid "a"\nmsgstr "A"\nmsgctxt "m"\nmsgid "b"\nmsgstr "B\u2028"\n'
    with pytest.raises(LoadError, match="which language"):
        texts("po", entries)
    records = formats.load("po", entries.encode(), {"language": "de", "shared_contexts": True})
    assert records == [{"key": "m|a", "de": "A"}, {"key": "m|b", "de": "B\u2028"}]
    assert texts("pot", RUSSIAN, "en") == {"c.one": "%d coin", "c.other": "%d coins"}


def test_xliff_may_put_its_segments_in_another_order():
    moved = XLIFF_2.replace("<target><pc", '<target order="3"><pc').replace(
        "<target><ph", '<target order="1"><ph'
    )
    assert texts("xliff", moved) == {"hi": "%s\a [b]Na[/b]."}


def test_xliff_gives_its_targets_with_the_games_markup():
    assert texts("xliff", XLIFF_1) == {"hi": '<b>Grüß</b> {name} d<g id="2">u</g>'}
    assert texts("xliff", XLIFF_2) == {"hi": "[b]Na[/b]. %s\a"}
    latin = XLIFF_1.replace('"1.0"', '"1.0" encoding="iso-8859-1"').encode("latin-1")
    assert texts("xliff", latin) == texts("xliff", XLIFF_1)
    sources = formats.load("xliff", XLIFF_1.encode(), {"language": "en"})
    assert [each["en"] for each in sources] == ["Hi {name}", "Old", "New"]
    with pytest.raises(LoadError, match="no entities"):
        texts("xliff", f'<!DOCTYPE xliff [<!ENTITY a "b">]>{XLIFF_2}')


def edited(loader, content, *changes):
    return formats.document(loader, content.encode(), {"language": "de"}).edit(changes).content.decode()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_of_a_po_changes_only_its_lines(newline):
    changes = [
        Change("set", (2, "de"), "Zu!"),
        Change("set", (3, "de"), 'a\n"b"'),
        Change("delete", (1, "de")),
    ]
    changes.append(Change("insert", (4,), {"key": "New", "de": "Neu"}))
    expected = PO.replace(", fuzzy\n#|", "\n#|").replace('"Zu"', '"Zu!"').replace('"Öffnen"', '""')
    expected += '"a\\n"\n"\\"b\\""\n\nmsgid "New"\nmsgstr "Neu"\n'
    assert edited("po", PO.replace("\n", newline), *changes) == expected.replace("\n", newline)


def test_an_edit_of_xliff_changes_only_its_targets():
    changes = Change("set", (1, "de"), "<Ält>"), Change("set", (2, "de"), "Neu")
    expected = XLIFF_1.replace('"needs-review-translation">Alt', '"translated">&lt;Ält&gt;')
    assert edited("xliff", XLIFF_1, *changes) == expected.replace(
        "New</source>", "New</source>\n   <target>Neu</target>"
    )
    expected = XLIFF_2.replace("initial", "translated").replace("Alt", "&lt;Ält&gt;")
    assert edited("xliff", XLIFF_2, *changes) == expected.replace(
        "New</source>", "New</source><target>Neu</target>"
    )
    with pytest.raises(EditError, match="segments"):
        edited("xliff", XLIFF_2, Change("set", (0, "de"), "Na"))
    for content in (XLIFF_1, XLIFF_2):
        longer = edited("xliff", content, Change("insert", (3,), {"key": "a b", "de": "c"}))
        assert texts("xliff", longer)["a b"] == "c"
        assert edited("xliff", longer, Change("delete", (3,))) == content


def test_a_rule_for_plurals_that_gettext_cannot_use_is_an_error():
    # An older gettext makes bad Python of the `!`. A newer one gets as far as the division.
    with pytest.raises(LoadError, match="no sound Plural-Forms"):
        texts("po", RUSSIAN.replace("n%100!=11", "n%0!=!11"), "ru")
