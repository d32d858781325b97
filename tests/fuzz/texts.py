"""Targets for the formats whose data nests as their text does, and for translations."""

import re
import tomllib
from contextlib import suppress
from random import Random
from types import SimpleNamespace
from xml.etree import ElementTree

from fsmr import formats
from fsmr.config.model import Loader
from fsmr.core.diagnostics import Failure
from fsmr.core.fields import part_at
from fsmr.formats import Change, EditError, LoadError
from fsmr.formats.bilingual import po, xliff
from fsmr.formats.changes import changed, is_same, paths_in, plain_changes
from fsmr.formats.content import RawFile
from fsmr.formats.stretches import cut_list
from fsmr.formats.yaml import composer, fast
from fsmr.translations import placeholders
from fsmr.translations.lock import LOCK_FILE, Lock, Standing
from fsmr.workspace.language.cursor import cursor_at

from ..formats import test_cut_lists
from ..formats.test_editing import TEXTS, some_changes
from ..platform.native import cases
from ..translations.test_formats import PO
from .large import check_stretches, versions_of
from .targets import Target, examples, texts_in

EVERY_FORMAT = "formats/test_editing.py", "formats/test_document.py", "formats/test_every_format.py"
REFUSED = object()
EMPTY_KEY = re.compile(rb"(^|[\r\n{,\[])[-?\s]*:")


def check_errors(file, diagnostics):
    """Each can be shown, at a line that the file has."""
    excerpt = formats.excerpter(*file)
    for each in diagnostics:
        is_about_all = formats.format_of(file.loader).tabular or "is binary" in each.message
        assert each.span or is_about_all, each.message
        assert not each.span or each.cell or excerpt(each.line) is not None, each
        (each.at(each.span, excerpt(each.line)) if each.span else each).render("error").encode()


def loaded(name, content, **options):
    file = RawFile(name, content, options, 1)
    try:
        data = formats.load(*file)
    except LoadError as error:
        check_errors(file, error.diagnostics)
        formats.document(*file).span((0, "a"))
        return REFUSED
    for path in [(), *paths_in(data)]:
        for each in (part_at(data, path), *path[-1:]):
            assert type(each) in (dict, list, str, int, float, bool, bytes, type(None)), each
            assert type(each) is not str or not re.search("[\ud800-\udfff]", each), ascii(each)
    return data


def scalars_in(data):
    return [path for path in paths_in(data) if not isinstance(part_at(data, path), list | dict)]


def check_spans(document, data, reread):
    """`reread` gives the value of a scalar's text alone, or REFUSED if it depends on its surroundings."""
    for path in [(), *paths_in(data)]:
        (start, end), (inner, last) = (
            document.text.offsets(document.span(path, e)) for e in ("entry", "value")
        )
        assert 0 <= start <= inner <= last <= end <= len(document.text.text), path
        if path and not isinstance(value := part_at(data, path), list | dict):
            found = reread(document.text.text[inner:last])
            spelt = hex if type(found) is type(value) is int else repr  # `repr` refuses a huge int
            assert found is REFUSED or spelt(found) == spelt(value), (path, found, value)


def check_edit(document, changes, expected):
    """It is refused, or it loads as was asked, and each other scalar is still spelt as it was."""
    try:
        edits, content = document.edit(changes)
    except EditError:
        return
    file = document.file._replace(content=content)
    assert is_same(formats.load(*file), expected), (changes, content)
    assert document.text.edited(edits) == content
    text = file.text()
    for path in scalars_in(document.data):
        if not any(path[: len(each.path)] == each.path for each in changes):
            word = document.text.of(document.span(path, "value"))
            assert not re.fullmatch(r"[\w.+-]+|'.*'|\".*\"", word) or word in text, (changes, content)


def check_tree(name, content, chance, reread):
    """Returns its data."""
    data, text = loaded(name, content), content.decode(errors="replace")
    if chance.random() < 0.2 and (
        cursor := cursor_at(text, at := chance.randint(0, len(text)), Loader(name, {}))
    ):
        start, end = cursor.word.offsets(text, at)
        assert 0 <= start <= at <= end <= len(text)
    if isinstance(data, list | dict):
        document = formats.document(name, content, {})
        check_spans(document, data, reread)
        tries = (some_changes(chance, name, data) for _ in range(10))
        check_edit(document, *next((each for each in tries if each[0]), ([], data)))
    return data


def check_list(name, content, chance):
    """A doubt about a stretch is no fault, since the file is then loaded whole."""
    if cut_list(RawFile(name, content, {}, 1)):
        versions = versions_of(content, chance)
        if name == "yaml":  # libyaml refuses an empty key, and a tag sends it the file
            versions = [each for each in versions if not EMPTY_KEY.search(each)]
        files = [RawFile(name, each, {}, 1) for each in versions]
        check_stretches(
            files, test_cut_lists.blocks, lambda file: formats.load(*file), chance, may_doubt=True
        )


def list_seeds(name):
    records = [{"id": number, "v": each} for number, each in enumerate(test_cut_lists.VALUES)]
    return [write(records).encode() for style, write in test_cut_lists.WRITERS.items() if name in style]


def check_yaml(content, chance):
    check_list("yaml", content, chance)
    name = chance.choice(["yaml", "yaml", "yaml-docs", "yaml-1.1"])

    def reread(word):
        is_alone = (
            word and "!" not in content.decode("latin-1") and not re.search(r"^[|>*&]|[\r\n]|[-:?]$", word)
        )
        return (
            formats.load(name, f"a: {word}".encode(), {})["a"]
            if is_alone and name != "yaml-docs"
            else REFUSED
        )

    cases.check_yaml(content)
    try:
        text = RawFile(name, content, {}, 1).document()
        places = composer.compose(text, legacy=name == "yaml-1.1")
    except LoadError:  # libyaml refuses a few odd but valid forms, such as `{a:}`, which then have no spans
        loaded(name, content)
        return
    if name != "yaml-1.1" and (quick := fast.documents(text)) is not None:
        assert repr(quick) == repr([each.data() for each in places])
    if (data := check_tree(name, content, chance, reread)) is not REFUSED and name == "yaml" and places:
        span = formats.document(name, content, {}).span  # which composes only what it is asked about
        assert [span(path) for path in paths_in(data)] == [
            places[0].find(path).span() for path in paths_in(data)
        ]


def check_json(content, chance):
    def check(name):
        inner = "json5" if name == "json5" else "json"
        return check_tree(name, content, chance, lambda word: formats.load(inner, word.encode(), {}))

    check_list("json", content, chance)
    check_list("jsonl", content, chance)
    strict, loose, lines = map(check, ("json", "json5", "jsonl"))
    if strict is not REFUSED:
        assert repr(loose) == repr(strict)
        assert b"\n" in content or repr(lines) == repr([strict])


def check_toml(content, chance):
    data = check_tree(
        "toml", content, chance, lambda word: formats.load("toml", f"a={word}".encode(), {})["a"]
    )
    with suppress(ValueError, RecursionError):  # Python's own reads only TOML 1.0
        theirs = tomllib.loads(content.decode())
        if data is not REFUSED:
            assert list(paths_in(data)) == list(paths_in(theirs))


def check_xml(content, chance):
    """And Unity's files, which no text can be as well."""
    options = chance.choice([{}, {"lists": ["a", "b"]}, {"items": ["li", "b"]}, {"attribute_prefix": "@"}])
    name, options = ("unity", {}) if b"!u!" in content else ("xml", options)
    if (data := loaded(name, content, **options)) is REFUSED:
        return

    def reread(word):
        is_attribute = name == "xml" and word.startswith(("'", '"')) and not word.endswith(">")
        return ElementTree.fromstring(f"<a b={word}/>").get("b") if is_attribute else REFUSED

    document = formats.document(name, content, options)
    check_spans(document, data, reread)
    if paths := list(paths_in(data)):
        action = chance.choice(["set", "set", "set", "rename", "delete"])
        changes = [Change(action, chance.choice(paths), chance.choice([*TEXTS, "<&]]>", "b"]))]
        with suppress(EditError):
            check_edit(document, changes, changed(data, changes))


def check_translations(content, chance):
    text = content.decode(errors="replace")
    source, _, translation = text.partition("\n")
    placeholders.differences(source, translation)
    assert not any(placeholders.differences(source, source))
    if content.startswith(b"fsmr"):
        check_lock(content, translation)
    name = "xliff" if content.lstrip().startswith(b"<") else chance.choice(["po", "po", "po", "pot"])
    options = {"languages": ("en", "de", "ru"), "shared_contexts": chance.random() < 0.2}
    if (data := loaded(name, content, **options)) is REFUSED:
        return
    document = formats.document(name, content, options)
    check_spans(document, data, lambda word: REFUSED)
    number, language, word = (
        chance.randint(0, len(data)),
        document.language or "de",
        chance.choice(TEXTS) or "a",
    )
    changes = [Change("insert", (number,), {"key": "added", language: word})]
    if number < len(data):
        changes += [Change("delete", (number,)), Change("set", (number, "key"), word)]
        changes += [Change("set", (number, language), word)]
    changes = [chance.choice(changes)]
    check_edit(document, changes, changed(data, plain_changes(data, changes)))
    units = {each.key: each._replace(language="de") for each in document.units if each.key and each.source}
    for module in (po, xliff):
        try:
            content = module.write(units.values(), "game", "en", "de")
        except Failure:  # XML holds no control characters
            continue
        again = module.read(RawFile("po", content, {}, 1))
        assert [each[:4] for each in again] == [each[:4] for each in units.values()]


def check_lock(content, text):
    def read(content):
        return Lock(SimpleNamespace(folder=""), {LOCK_FILE: content})

    try:
        lock = read(content)
    except Failure as failure:
        check_errors(RawFile("text", content, {}, 1), failure.diagnostics)
        return
    lock.record("strings", "de", text, "source", text)
    again = read(lock.new_content())
    assert again.standing("strings", "de", text, "source", text) is Standing.CURRENT
    assert again.standing("strings", "de", text, "other", text) is Standing.STALE
    assert len(lock.changes()) == 1


def yaml_seeds():
    tests = "formats/yaml/test_values.py", "formats/yaml/test_fast.py", *EVERY_FORMAT
    made = [cases.document(Random(seed)) for seed in range(20)]
    return [*texts_in(*tests, having=r"(?m)^[\w -]+:\s|^- "), *made, *list_seeds("yaml"), *examples("*.yaml")]


def json_seeds():
    return [
        *texts_in("formats/test_json_and_toml.py", *EVERY_FORMAT, having=r"^(\[|\{|//)"),
        *list_seeds("json"),
    ]


LOCK = b'fsmr translations 1\nstrings de "quit" 0123456789abcdef fedcba9876543210\n'
TARGETS = {
    "yaml": Target(check_yaml, yaml_seeds),
    "json": Target(check_json, json_seeds),
    "toml": Target(
        check_toml, lambda: texts_in("formats/test_json_and_toml.py", *EVERY_FORMAT, having=" = ")
    ),
    "xml": Target(
        check_xml,
        lambda: texts_in("formats/test_xml.py", "formats/test_unity.py", *EVERY_FORMAT, having="^<.*>|!u!"),
        bytewise=0.3,
    ),
    "translations": Target(
        check_translations,
        lambda: [
            PO.encode(),
            LOCK,
            *texts_in("translations/test_formats.py", having="msgid|<xliff"),
            *texts_in("translations/test_checks.py", having=r"^.*[{%<].*\Z"),
        ],
        bytewise=0.3,
    ),
}
