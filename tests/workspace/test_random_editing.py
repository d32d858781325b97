"""Random edits of random projects: the tables change by just the edit, and all other bytes stay.

A project has a sheet in a random layout, a file of each text format, a directory file, parents and a mod.
No edit may be refused. FSMR_PROJECTS sets how many are tried.
"""

import copy
import io
import os
import random
import zipfile
from difflib import SequenceMatcher

import pytest
from random_sheets import WORDS, RandomSheet, fields_of, item_type, random_value
from random_texts import ENDINGS, Author

from fsmr.config.model import Overrides
from fsmr.config.read import read_config
from fsmr.core.fields import part_at
from fsmr.engine.options import Options
from fsmr.state.folder import OutputFolder
from fsmr.workspace.editing.adding import AddRow
from fsmr.workspace.editing.removing import RemoveRows
from fsmr.workspace.editing.setting import SetFields, Update
from fsmr.workspace.editing.values import Assignment
from fsmr.workspace.proposal import propose, write
from fsmr.workspace.rename.renaming import RenameKey
from fsmr.workspace.workspace import Workspace

PROJECTS = int(os.environ.get("FSMR_PROJECTS", 3))
EDITS = 10
NEW_KEY = 900
ABSENT = object()


class Subject:
    def __init__(self, project, seed):
        self.project, self.chance = project, random.Random(seed)
        chance = self.chance
        self.sheet = sheet = RandomSheet(chance, ("csv", "xlsx", "tsv")[seed % 3])
        self.sheet_path = f"data/sheet.{sheet.loader}"
        self.files = {self.sheet_path: sheet.content}
        self.records = {each["id"]: [(self.sheet_path, each)] for each in sheet.records}  # lowest first
        self.texts = {}  # for each text file: its author, and each record's text by its key
        self.parents = {}
        for loader in ENDINGS:
            records = [
                self._heir(sheet.new_record()) for _ in range(1 if loader == "toml" else chance.randint(1, 3))
            ]
            self._add_file(f"data/some/{records[0]['id']}", loader, records)
        for key in chance.sample(list(self.records), 3):
            self._add_file(f"mod/{key}", chance.choice(list(ENDINGS)), [{"id": key, **self._some_fields()}])
        self.files["data/some/_all.yaml"] = Author(chance, "yaml").file(
            self._some_fields() or {"spare": None}
        )
        job = {"files": "**/*.*", "map": "records", "params": {"key": "id", "inherit": True}}
        project.config(
            source=["data", "mod"],
            directory_files="**/_all.yaml",
            loaders={"**/*.docs": "yaml-docs", "sheet.*": {"use": sheet.loader, **sheet.options}},
            types=sheet.types,
            jobs={"t": job | {"reduce": "patch", "type": "Row", "extends": "base"}},
        )
        project.write(self.files)
        self.rows = self.built()

    def _some_fields(self):
        """A union stays out, since layers that name different variants do not merge."""
        record = self.sheet.new_record()
        names = [name for name in record if name != "id" and self.sheet.fields[name] != "Act"]
        return {
            name: record[name] for name in names if record[name] is not None and self.chance.random() < 0.5
        }

    def _heir(self, record):
        if self.chance.random() < 0.6:
            return {name: value for name, value in record.items() if value is not None}
        self.parents[record["id"]] = parent = self.chance.choice(list(self.records))
        return {"id": record["id"], "base": parent, **self._some_fields()}

    def _add_file(self, stem, loader, records):
        author, path = Author(self.chance, loader), f"{stem}.{ENDINGS[loader]}"
        is_list = len(records) > 1 or (loader != "toml" and self.chance.random() < 0.3)
        self.files[path] = author.file(records if is_list else records[0])
        is_item = is_list and loader in ("yaml", "json", "json5")
        self.texts[path] = author, {each["id"]: author.record(each, is_item) for each in records}
        for record in records:
            self.records.setdefault(record["id"], []).append((path, record))

    def built(self):
        return self.project.rebuilt(executor="thread")["t"]

    def descendants(self, key):
        children = {child for child, parent in self.parents.items() if parent == key}
        return children.union(*map(self.descendants, children))

    # Each of these gives a request, its opposite, the rows that are to be, and the keys that it may touch.

    def setting(self, key):
        chance, row = self.chance, self.rows[key]
        name = chance.choice(list(self.sheet.fields))
        path, type, old = (name,), self.sheet.fields[name], row[name]
        while old and isinstance(old, list | dict) and type != "Traits" and chance.random() < 0.6:
            if fields := fields_of(type, old):
                step = chance.choice([each for each, of in fields.items() if of])
                type = fields[step].rstrip("?")
            else:
                step, type = (
                    chance.choice(list(old) if isinstance(old, dict) else range(len(old))),
                    item_type(type),
                )
            path, old = (*path, step), old[step]
        value = random_value(chance, type, *[WORDS] * (len(path) > 1))
        if value is None or completed(type, value) == old:  # that would be no edit
            return self.setting(key)
        rows = copy.deepcopy(self.rows)
        part_at(rows[key], path[:-1])[path[-1]] = completed(type, value)
        # What no record of its own wrote is taken out again, from the first step that they all lack.
        owned = [record for _, record in self.records[key]]
        sizes = range(1, len(path) + 1)
        lacked = next(
            (n for n in sizes if all(part_at(each, path[:n], ABSENT) is ABSENT for each in owned)), None
        )
        opposite = (
            Assignment(path[:lacked], "") if lacked or old is None else Assignment(path, given(old), "value")
        )
        return set_(key, Assignment(path, value, "value")), set_(key, opposite), rows, {key}

    def adding(self, key):
        rows = self.rows | {NEW_KEY: self.rows[key] | {"id": NEW_KEY}}
        return AddRow("t", NEW_KEY, like=key), RemoveRows("t", (NEW_KEY,)), rows, set()

    def removing(self, key):
        fields = {
            name: value
            for name, value in self.rows[key].items()
            if name != "id" and value not in (None, [], {})
        }
        opposite = AddRow(
            "t", key, tuple(Assignment((name,), each, "value") for name, each in fields.items())
        )
        return RemoveRows("t", (key,)), opposite, without(self.rows, key), {key}

    def renaming(self, key):
        rows = without(self.rows, key) | {NEW_KEY: self.rows[key] | {"id": NEW_KEY}}
        keys = {key, *(child for child, parent in self.parents.items() if parent == key)}
        return RenameKey("t", str(key), str(NEW_KEY)), RenameKey("t", str(NEW_KEY), str(key)), rows, keys

    def check_other_bytes(self, now, keys):
        """`keys` are those of the records that may have changed, or none if one was added."""
        homes = {path for key in keys for path, _ in self.records[key]}
        differing = {path for path in self.files if now.get(path) != self.files[path]}
        assert differing <= homes if keys else len(differing | (now.keys() - self.files.keys())) == 1
        for path in differing & now.keys():
            if path.endswith(".xlsx"):
                check_workbook(self.files[path], now[path])
            elif path == self.sheet_path:
                check_sheet(self.files[path], now[path], self.sheet.options)
            else:
                author, records = self.texts[path]
                old, new = (each[path].decode(author.encoding) for each in (self.files, now))
                assert new.encode(author.encoding) == now[path]
                assert new.count("\r") in (0, new.count("\n"))
                assert "\r" in new or "\r" not in old or "\n" not in new
                assert new.count("A remark") == old.count("A remark")
                assert all(text in new.replace("\r", "") for key, text in records.items() if key not in keys)


def on_disk(project):
    paths = (path for tree in ("data", "mod") for path in (project.root / tree).rglob("*") if path.is_file())
    return {path.relative_to(project.root).as_posix(): path.read_bytes() for path in paths}


def refusals_of(project, request):
    """If there are none, it has been written."""
    config = read_config(str(project.root / "config.yaml"), Overrides())
    with Workspace(config.output, config, Options(1, executor="thread", keep_going=True)) as workspace:
        proposal = propose(workspace, [request])
    if not proposal.refusals:
        with OutputFolder(config.output, print) as folder:
            write(proposal, folder)
    return [each.message for each in proposal.refusals]


def set_(key, assignment):
    return SetFields("t", (Update((assignment,), (key,)),))


def without(mapping, *keys):
    return {key: value for key, value in mapping.items() if key not in keys}


def completed(type, value):
    """A row has None for each optional field that was not given."""
    if isinstance(value, list):
        return [completed(item_type(type), each) for each in value]
    return dict.fromkeys(fields_of(type, value) or ()) | value if isinstance(value, dict) else value


def given(value):
    """The other way."""
    if isinstance(value, dict):
        return {name: each for name, each in value.items() if each is not None}
    return list(map(given, value)) if isinstance(value, list) else value


def check_workbook(old, new):
    old, new = (zipfile.ZipFile(io.BytesIO(each)) for each in (old, new))
    assert old.namelist() == new.namelist()
    differing = [name for name in old.namelist() if old.read(name) != new.read(name)]
    assert len([name for name in differing if name not in ("xl/sharedStrings.xml", "xl/styles.xml")]) <= 1


def check_sheet(old, new, options):
    """One run of lines changes, unless each line has a cell of the record, or gains one."""
    old, new = (each.splitlines(keepends=True) for each in (old, new))
    runs = [each for each in SequenceMatcher(None, old, new, False).get_opcodes() if each[0] != "equal"]
    header = max(options["header"])
    if not options.get("transpose") and old[:header] == new[:header]:
        assert runs[-1][2] - runs[0][1] <= 12  # a record's three lines, and line breaks in its cells
        assert len(runs) <= 3


@pytest.mark.parametrize("seed", range(PROJECTS))
def test_an_edit_changes_just_what_was_asked_and_its_opposite_undoes_it(project, seed):
    subject, scarred = Subject(project, seed), []
    for _ in range(EDITS):
        key = subject.chance.choice(list(subject.records))
        kinds = [*[subject.setting] * 4, subject.adding, subject.renaming]
        kind = subject.chance.choice(kinds + [subject.removing] * (not subject.descendants(key)))
        request, opposite, expected, keys = kind(key)
        assert refusals_of(project, request) == [], request
        rows, now = subject.built(), on_disk(project)
        for heir in subject.descendants(key) if kind == subject.setting else ():  # it may follow its parent
            name = request.updates[0].assignments[0].field[0]
            expected[heir][name] = rows[heir][name]
        assert rows == expected, request
        subject.check_other_bytes(now, keys)
        assert refusals_of(project, opposite) == [], opposite
        if kind == subject.removing:  # a record's style goes with it, and it may come back under defaults
            back = subject.built()[key]
            assert all(
                back[each.field[0]] == each.given or isinstance(each.given, dict)
                for each in opposite.assignments
            )
        else:
            assert subject.built() == subject.rows, opposite
            now = on_disk(project)
            if b"spare" in now[subject.sheet_path] or subject.sheet.loader == "xlsx":  # a new column stays
                now[subject.sheet_path] = subject.sheet.content
            scarred += [request] * (now != subject.files)
        project.write(dict.fromkeys(on_disk(project)) | subject.files)
    # A habit is lost with the only value that shows it, as the point of 3.0 may be.
    assert len(scarred) <= 1, scarred


LAYOUTS = {
    "entries": {"map": "entries"},
    "at": {"map": "records", "params": {"key": "id", "at": "all"}},
    "files": {"map": "records", "params": {"key": "@file"}},
}


@pytest.mark.parametrize("seed", range(PROJECTS * 2))
def test_the_same_without_a_type_in_other_layouts(project, seed):
    chance, layout = random.Random(seed), list(LAYOUTS)[seed % 3]
    loader = ("yaml", "json", "json5", "toml")[seed % 4]
    author, sheet = Author(chance, loader), RandomSheet(chance, "csv")
    rows = {}
    for key in ("axe", "bow", "cap"):
        rows[key] = {name: each for name, each in sheet.new_record().items() if each is not None} | {
            "id": key
        }
    data = {"entries": {"all": rows}, "at": {"all": {"all": list(rows.values())}}, "files": rows}[layout]
    files = {f"data/{stem}.{loader}": author.file(each) for stem, each in data.items()}
    project.config(jobs={"t": {"files": "*.*", **LAYOUTS[layout]}})
    project.write(files)
    # A union would change its keys, and nothing tells where one that comes back was.
    fields = [each for each in sheet.fields.items() if each[1] != "Act"]
    key, (name, type) = chance.choice(list(rows)), chance.choice(fields or [("more", "str")])
    value, old = random_value(chance, type) or "new", rows[key].get(name)
    undo = Assignment((name,), "") if old is None else Assignment((name,), old, "value")
    for request, opposite, expected in [
        (set_(key, Assignment((name,), value, "value")), set_(key, undo), {key: rows[key] | {name: value}}),
        (
            AddRow("t", "bat", like=key),
            RemoveRows("t", ("bat",)),
            {"bat": rows[key] | {"id": "bat"} if layout == "at" else rows[key]},
        ),
    ]:
        assert refusals_of(project, request) == []
        assert project.rebuilt(executor="thread")["t"] == rows | expected
        assert refusals_of(project, opposite) == []
        assert on_disk(project) == files
