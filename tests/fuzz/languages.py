"""Targets for the small languages, and for a config with the data that its types read."""

import math
import os
import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from textwrap import dedent

from fsmr.config.globs import BadGlob, Glob, Matcher, split_glob
from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.core.diagnostics import Failure
from fsmr.core.fields import FieldPath, part_at
from fsmr.formats import Change, EditError, LoadError
from fsmr.formats.changes import paths_in
from fsmr.formats.content import RawFile
from fsmr.formats.sheets.cells import DateText
from fsmr.formats.sheets.number_formats import formatted, shown_kind
from fsmr.formats.sheets.xlsx_writer.formulas import Formula
from fsmr.report import ConfigError
from fsmr.sources.routes import Router
from fsmr.types import loading
from fsmr.types.completing import Completers
from fsmr.types.expressions import BadExpression, Reported
from fsmr.types.model import Field, Named
from fsmr.types.syntax import BadType, parse_type, spell
from fsmr.types.system import type_system
from fsmr.workspace import filter
from fsmr.workspace.columns import BadQuery, ShownTables
from fsmr.workspace.stores import open_build
from harness import Project

from ..types.test_expressions import ROW, follow, parse
from ..workspace.test_filter import FILES, KEPT, SLIPS
from .targets import KEPT_OPEN, REPOSITORY, Target, scratch_folder, texts_in
from .texts import check_errors

PATHS = [each.split("/") for each in ("a", "a.yaml", "items/a.yaml", "items/a/b.csv", "a/a/a", "[a]/é")]
CUT = b"\n---\n"  # between a config and its data


@cache
def shown_tables(process):
    """A snapshot does not go on in a forked process."""
    project = Project(scratch_folder() / str(process))
    project.write(FILES | {"data/many.json": "[]"})
    project.build(executor="thread")
    return ShownTables.of(KEPT_OPEN.enter_context(open_build(str(project.root / "build"))))


def check_expression(text, chance):
    field = Field("f", parse_type(chance.choice(["int32", "float32", "str?", "list<int>", "any", "Rarity"])))
    options = chance.choice([{}, {"is_condition": True}, {"is_message": True}, {"field": field}])
    try:
        expression = parse(text, **options)
    except BadExpression as error:
        assert 0 <= error.start <= error.end <= len(text)
        return
    assert all(0 <= use.start <= use.end <= len(text) for use in expression.uses)
    with suppress(Failure, Reported):
        value = (
            expression.compute(ROW, follow, []) if "field" in options else expression.evaluate(ROW, follow)
        )
        may_be_infinite = not options or field.type == parse_type("any")
        assert type(value) is not complex
        assert type(value) is not float or math.isfinite(value) or may_be_infinite
        assert type(value) is bool or "is_condition" not in options or value is None
    expression.with_values(ROW, follow)


def check_filter(text, shown):
    for table in ("moves", "sheet"):
        with suppress(BadQuery):
            filter.passing(shown, table, text, is_being_typed=True)
        with suppress(BadQuery):
            places = list(filter.passing(shown, table, text))
            assert (
                places == sorted(set(places)) == list(filter.passing(shown, table, text, is_being_typed=True))
            )
    assert filter.words_of(filter.quoted(text)) == [text] * bool(text)


def matches(segments, path):
    if not segments or not path:
        return not segments and not path
    if segments[0] == "**":
        return any(matches(segments[1:], path[count:]) for count in range(len(path)))
    return fnmatchcase(path[0], segments[0]) and matches(segments[1:], path[1:])


def check_glob(text):
    with suppress(BadGlob):
        alternatives = split_glob(text)[:20]
        root = Matcher.at_root([Glob(each, shy=False) for each in alternatives])
        for path in PATHS:
            matcher = root
            for folder in path[:-1]:
                matcher = matcher.enter(folder)
            expected = {number for number, each in enumerate(alternatives) if matches(each, path)}
            assert matcher.matches(matcher.outcome(path[-1])) == expected, path


def check_languages(content, chance):
    """One text is read as each of them."""
    text = content.decode(errors="replace")
    check_expression(text, chance)
    check_filter(text, shown_tables(os.getpid()))
    check_glob(text)
    with suppress(BadType):
        assert parse_type(spell(found := parse_type(text))) == found
    for path, value in FieldPath.parse(text).find(ROW, any_shape=chance.random() < 0.5):
        assert part_at(ROW, path) is value
    formula = Formula.parse(text)
    assert Formula.parse(str(formula)) == formula
    assert str(formula.copied(1, 1).copied(-1, -1)) == str(formula.copied(0, 0))
    shown_kind(text)
    formatted(chance.choice([0, -7, 1234.5, 1e300, DateText("2024-01-02")]), text)


def check_config(content, chance):
    text, _, records = content.partition(CUT)
    (path := scratch_folder() / "fuzzed.yaml").write_bytes(text)
    try:
        config = read_config(str(path), Overrides())
    except ConfigError as error:
        assert error.report.errors
        assert all(each.render("error").encode() for each in error.report.errors)
        return
    Router(config).of_path("items/a.yaml")
    if not config.is_typed or not (names := list((system := type_system(config)).declarations)):
        return
    type_, file = Named(chance.choice([names[-1], chance.choice(names)])), RawFile("yaml", records, {}, 1)
    try:
        data, errors = loading.load(system, type_, file, loading.Records())
    except LoadError as error:
        data, errors = [], error.diagnostics
    document = loading.document(system, type_, file, loading.Records())
    if document.span(()):  # not if libyaml refuses it
        check_errors(file, errors)
        paths = list(paths_in(data))
        assert all(map(document.span, paths))
        if paths and not errors:
            path, other = chance.choice(paths), part_at(data, chance.choice(paths))
            with suppress(EditError):
                content = document.edit([Change(chance.choice(["set", "delete"]), path, other)]).content
                assert not loading.load(system, type_, file._replace(content=content), loading.Records())[1]
    complete = Completers(system).of_field(Field("f", type_))
    for record in data if isinstance(data, list) else []:
        complete(record, [])


def language_seeds():
    texts = [
        "**/*.{yaml,csv}",
        "items/[a-c]?*/",
        "map<str, list<ref<a|b>>?>",
        "recipe.*.item",
        "{name}: {min:.1f}",
    ]
    texts += ["SUM('My sums'!$A1:B$2,Goods[[#This Row],[price]],C:C)", '#,##0.00" hp";[Red](0.0%);d-mmm']
    texts += [text for each in (KEPT, SLIPS) for some in each.values() for text in some]
    return [*map(str.encode, texts), *texts_in("types/test_expressions.py", having=r"^.{3,200}\Z")]


def config_seeds():
    starter, example = REPOSITORY / "fsmr/starter", REPOSITORY / "examples/static_data"
    seeds = [dedent(FILES["config.yaml"]).encode() + CUT + dedent(FILES["data/moves.yaml"]).encode()]
    for folder in (starter, example):
        config, types = (
            re.sub(rb"(?m)^ *#.*\n", b"", (folder / each).read_bytes())
            for each in ("config.yaml", "types.yaml")
        )
        inline = b"types:\n" + re.sub(rb"(?m)^", b"  ", types)
        seeds.append(re.sub(rb"(?m)^types:.*", lambda _, inline=inline: inline, config))
    tests = (
        "worker/test_rules.py",
        "worker/test_computing.py",
        "export/test_shipping.py",
        "worker/test_typed.py",
    )
    return [*seeds, *(dedent(each.decode()).encode() for each in texts_in(*tests, having=r"source: data\n"))]


TARGETS = {
    "languages": Target(check_languages, language_seeds),
    "config": Target(check_config, config_seeds, bytewise=0.2),
}
