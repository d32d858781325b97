"""A draft through undo, restarts and other people's changes, and the inputs that feed it."""

import errno
import os
from contextlib import ExitStack, closing
from random import Random

import pytest

from fsmr.config.model import Loader, Overrides
from fsmr.core.diagnostics import Failure
from fsmr.engine.builder import Builder
from fsmr.engine.options import Options
from fsmr.state.writing import FileChange
from fsmr.store.environment import StoreError
from fsmr.workspace.draft.draft import Draft, clashes_of
from fsmr.workspace.draft.inputs import Inputs, pasted_cells
from fsmr.workspace.proposal import EditedFile
from sites import SHOP

YAML, CSV = "data/items/a.yaml", "data/items/b.csv"


class Desk:
    def __init__(self, project):
        self.project, self.resources, self.notices = project, ExitStack(), []

    def start(self, files=None):
        self.resources.close()
        self.project.write(files or {})
        config, output = (str(self.project.root / each) for each in ("config.yaml", "build"))
        draft = Draft(config, Overrides(), output, Options(1, executor="thread"), self.notices.append)
        self.draft = self.resources.enter_context(closing(draft))
        draft.refresh()
        return draft

    def ask(self, work, table="items"):
        with self.draft.analysis() as analysis:
            return work(Inputs(analysis, table))

    def do(self, work, table="items"):
        self.draft.catch_up()
        self.draft.apply(self.ask(work, table))

    def set(self, key, field, content, table="items"):
        path = tuple(field.split(".")) if field else ()
        self.do(lambda inputs: inputs.set(key, path, content, inputs.input(key, path).was), table)

    def rows(self, table="items"):
        with self.draft.analysis() as analysis:
            return dict(analysis.tables[table].items())

    def clashes(self):
        with self.draft.analysis() as analysis:
            return [
                clash for step in self.draft.steps if step.refusals for clash in clashes_of(step, analysis)
            ]

    def text(self, name):
        return (self.project.root / name).read_bytes().decode()

    def others_replace(self, name, old, new):
        assert old in self.text(name)
        self.project.write({name: self.text(name).replace(old, new).encode()})
        self.draft.refresh()


@pytest.fixture
def desk(project):
    desk = Desk(project)
    with desk.resources:
        desk.start(SHOP)
        yield desk


def test_many_edits_cost_few_builds_to_reopen_to_undo_and_to_apply_again(desk, monkeypatch):
    for number in range(23, 63):
        desk.set(number % 20 + 3, "name", f"Guild {number}", "makers")
    desk.do(lambda inputs: inputs.add(["500"], {"name": "New"}, None), "makers")
    rows, builds, build = desk.rows("makers"), [], Builder.build
    monkeypatch.setattr(Builder, "build", lambda *given: builds.append(1) or build(*given))

    def costs(work):
        builds.clear()
        work()
        return len(builds)

    assert costs(desk.start) <= 3
    assert desk.rows("makers") == rows
    assert costs(desk.draft.undo) <= 3
    assert costs(lambda: desk.others_replace("data/makers.csv", "Maker 99", "Theirs")) <= 4
    assert costs(desk.draft.undo) <= 4
    assert [desk.rows("makers")[key]["name"] for key in (5, 4, 99)] == ["Guild 42", "Guild 61", "Theirs"]


def test_random_edits_undos_saves_and_restarts_match_a_plain_model(desk):
    random, keys = Random(23), ["iron", "potion", "salve", "sword"]
    past, future = [{key: desk.rows()[key]["price"] for key in keys}], []
    for number in range(40):
        match random.choice(["set"] * 4 + ["undo", "undo", "redo", "save", "restart", "others"]):
            case "set":
                desk.set(key := random.choice(keys), "price", str(1000 + number))
                past, future = [*past, past[-1] | {key: 1000 + number}], []
            case "undo" if past[1:]:
                desk.draft.undo()
                future.append(past.pop())
            case "redo" if future:
                desk.draft.redo()
                past.append(future.pop())
            case "save" if all(each.files is not None for each in desk.draft.steps):
                desk.draft.save()
                built = desk.project.rebuilt(executor="thread")["items"]
                assert {key: built[key]["price"] for key in keys} == past[-1]
            case "restart":
                desk.start()
            case "others":
                desk.others_replace("data/makers.csv", "\n400,", "\n400,x")
        assert {key: desk.rows()[key]["price"] for key in keys} == past[-1]
        assert not any(each.refusals for each in desk.draft.steps)


def test_only_the_value_that_someone_else_changed_clashes_and_only_once(desk):
    desk.do(lambda inputs: inputs.paste(["potion", "salve"], [("price",)], [["16"], ["26"]]))
    desk.set("potion", "price", "17")
    desk.do(lambda inputs: inputs.compute(["iron"], ("price",), "price + 1"))
    desk.others_replace(CSV, "15", "99")
    desk.start()
    assert desk.clashes() == [("potion", ("price",), "16", "99", "17")]
    assert [desk.rows()[key]["price"] for key in ("potion", "salve", "iron")] == [99, 26, 11]
    desk.others_replace(YAML, "price: 10", "price: 20")
    assert [each[:4] for each in desk.clashes()][1:] == [("iron", ("price",), "10", "20")]
    desk.draft.save()
    desk.draft.drop(0)
    desk.draft.insist(0)
    desk.draft.save()
    assert (desk.draft.steps, "Potion;99" in desk.text(CSV), "price: 21}" in desk.text(YAML)) == (
        [],
        True,
        True,
    )


def test_an_edit_waits_while_its_file_or_the_config_is_broken_or_its_row_is_gone(desk):
    desk.set("knife", "name", "Dirk")
    for name, old, new in (YAML, "- id: knife", "- [id: knife"), (YAML, "id: knife", "id: fork"):
        desk.others_replace(name, old, new)
        assert desk.draft.steps[0].refusals and not desk.draft.proposal.files
        desk.others_replace(name, new, old)
    desk.others_replace("config.yaml", "jobs:", "jobz:")
    with pytest.raises(Failure, match="config"):
        desk.draft.save()
    desk.others_replace("config.yaml", "jobz:", "jobs:")
    assert desk.rows()["knife"]["name"] == "Dirk"


def test_a_bad_value_can_be_mended(desk):
    desk.others_replace(CSV, "15", "cheap")
    assert desk.ask(lambda inputs: inputs.text("potion", ("price",))) == ""
    desk.set("potion", "price", "16")
    assert desk.start().proposal.report.ok


def test_a_saved_edit_is_not_undone_over_a_later_change(desk):
    desk.set("potion", "price", "16")
    desk.draft.save()
    desk.others_replace(CSV, "16", "99")
    with pytest.raises(Failure, match="changed since that edit was saved"):
        desk.draft.undo()


def test_a_new_file_and_a_deleted_one_are_undone_after_saving(desk):
    desk.start({"data/items/zinc.yaml": "id: zinc\nname: Zinc\nprice: 1\n"})
    desk.do(lambda inputs: inputs.add(["zircon"], "", "zinc"))
    desk.do(lambda inputs: inputs.remove(["zinc"]))
    for work, names in (
        (lambda: None, ["zircon.yaml"]),
        (lambda: [desk.draft.undo() for _ in "12"], ["zinc.yaml"]),
    ):
        work()
        desk.start().save()
        assert [each.name for each in desk.project.root.glob("data/items/z*")] == names


def test_a_read_only_file_and_a_full_disk_leave_the_draft(desk, monkeypatch):
    desk.set("potion", "price", "16")
    (desk.project.root / CSV).chmod(0o444)
    desk.draft.catch_up()
    with pytest.raises(Failure, match="it is read-only"):
        desk.draft.save()
    (desk.project.root / CSV).chmod(0o644)
    desk.draft.catch_up()

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        patch.setattr("pathlib.Path.write_bytes", full)
        desk.set("salve", "price", "26")
        with pytest.raises(Failure, match="No space left"):
            desk.draft.save()
        assert desk.draft.not_kept == "No space left on device"
        assert desk.text(CSV) == SHOP[CSV]
    desk.draft.save()
    assert desk.text(CSV) == SHOP[CSV].replace("15", "16").replace("25", "26")


def test_no_build_reads_a_draft_and_no_draft_writes_the_config(desk):
    desk.set("potion", "price", "16")
    assert desk.project.rebuilt(executor="thread", force=True)["items"]["potion"]["price"] == 15
    desk.others_replace("config.yaml", "item: ref<items>", "item: {type: ref<items>, default: iron}")
    with pytest.raises(Failure, match=r"config\.yaml.*only source files"):
        desk.do(lambda inputs: inputs.rename("iron", "ingot"))
    assert len(desk.start().steps) == 1


def test_one_process_has_the_draft_and_a_damaged_one_is_put_aside(desk):
    with pytest.raises(StoreError, match="another"):
        Desk(desk.project).start()
    desk.start({"build/.fsmr/draft/steps": b"\x93\x01"})
    assert "cannot be read" in desk.notices[0] and desk.draft.steps == []


def test_every_cells_text_sets_the_same_value_in_another_row(desk):
    desk.set("knife", "bonus", {"a: b": "0.1", "7": "1e300"})
    desk.set("knife", "traits", ["magic", "heavy"])
    desk.set("knife", "name", '\'=a\t"b"\n')
    paths = [(name,) for name in desk.rows()["knife"] if name not in ("id", "cost")]
    cells = pasted_cells(desk.ask(lambda inputs: inputs.copied(["knife"], paths)))
    desk.do(lambda inputs: inputs.paste(["iron"], paths[:-3] + paths[-2:], [cells[0][:-3] + cells[0][-2:]]))
    assert desk.rows()["iron"] == desk.rows()["knife"] | {"id": "iron", "recipe": [], "cost": 0}


def test_a_form_changes_only_what_differs(desk):
    desk.set("knife", "recipe", [{"item": "iron", "count": ""}, {"item": "salve", "count": "2"}])
    assert desk.rows()["knife"]["cost"] == 60
    desk.set("knife", "recipe", [{"item": "iron", "count": ""}])
    assert not desk.draft.proposal.files
    desk.set("knife", "recipe", [{"item": "salve"}, {"item": "potion"}, {"item": "iron"}])
    desk.set("knife", "effect", "")
    assert [desk.rows()["knife"][name] for name in ("cost", "effect")] == [50, None]


def one_table(desk, job, file, content, fields="{id: str}"):
    config = f"""
        source: data
        types: {{Row: {{fields: {fields}}}}}
        jobs: {{items: {{files: {file}, map: records, params: {{key: id}}, {job}}}}}
        """
    desk.start({"config.yaml": config, f"data/{file}": content})


def test_a_maps_key_that_is_a_star_is_that_key_alone(desk):
    content = "- {id: a, odds: {'*': 1, axe: 1}}\n- {id: b, odds: {axe: 1}}\n"
    one_table(desk, "type: Row", "rows.yaml", content, "{id: str, odds: 'map<str, int32>'}")
    desk.set("a", "odds.*", "9")
    desk.set("b", "odds", {"axe": "1", "*": "9"})
    assert [row["odds"] for row in desk.rows().values()] == [{"*": 9, "axe": 1}] * 2


@pytest.mark.parametrize("job", ["type: Row", ""])
def test_filling_down_gives_the_same_values_whatever_the_defaults_and_the_old_values(desk, job):
    fields = "{id: str, tags: {type: list<str>, default: [a]}, note: {type: str, default: x}, code: str, "
    fields += "uses: {type: 'int32?', default: 3}, size: 'int32?'}"
    content = "- {id: a, tags: [], note: '', code: '007', uses: null}\n"
    content += "- {id: b, tags: [z], note: y, code: 5, uses: 5, size: 2}\n"
    one_table(desk, job, "rows.yaml", content, fields)
    names = ["tags", "note", "code", "uses", "size"]
    desk.do(lambda inputs: inputs.fill("a", ["b"], [(name,) for name in names]))
    assert [desk.rows()["b"].get(name) for name in names] == [[], "", "007", None, None]
    desk.draft.save()
    assert "size" not in desk.text("data/rows.yaml")
    with pytest.raises(Failure, match="the key of"):
        desk.do(lambda inputs: inputs.fill("a", ["b"], [None]))


@pytest.mark.parametrize("job", ["type: Row", ""])
def test_filling_down_a_sheet_repeats_its_blank_cells(desk, job):
    fields = "{id: str, note: 'str?', size: 'int32?', tags: list<str>, code: str}"
    one_table(desk, job, "rows.csv", "id,note,size,tags,code\na,,,,007\nb,x,2,z,5\n", fields)
    desk.do(lambda inputs: inputs.fill("a", ["b"], [("note",), ("size",), ("tags",), ("code",)]))
    desk.draft.save()
    assert desk.text("data/rows.csv").endswith("b,,,,007\n")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16le"])
def test_the_lines_to_save_are_shown_in_their_files_encoding_also_after_a_restart(desk, encoding):
    content = "id,name\na,Épée\n".encode(encoding)
    one_table(desk, f"loader: {{use: csv, encoding: {encoding}}}", "rows.csv", content)
    desk.set("a", "name", "Épèe")
    [(_, hunks)] = desk.start().changed_files()
    assert hunks == [(2, None, ["a,Épée"], ["a,Épèe"])]


def test_string_tables_keys_of_several_parts_and_rows_without_a_type(desk):
    desk.start(
        {
            "config.yaml": """
                source: data
                jobs:
                  texts: {files: texts.csv, map: translations, params: {key: id}, languages: [en, de]}
                  drops: {files: drops.json, map: records, params: {key: [zone, rank]}}
                  limits: {files: limits.yaml, map: entries}
                """,
            "data/texts.csv": "id,en,de\nquit,Quit,Ende\n",
            "data/drops.json": '[{"zone": "cave", "rank": 1, "loot": [1, 2]}]',
            "data/limits.yaml": "speed: 5\n",
        }
    )
    desk.set(("de", "quit"), "", "Beenden", "texts")
    desk.do(lambda inputs: inputs.add(["yes"], {"en": "Yes", "de": "Ja"}, None), "texts")
    desk.set(("cave", 1), "loot", "[1, 3]", "drops")
    desk.do(lambda inputs: inputs.add(["cave", "2"], {"loot": "4"}, None), "drops")
    desk.set("speed", "", "6", "limits")
    desk.do(lambda inputs: inputs.add(["jump"], "2", None), "limits")
    for table, like, names in ("texts", None, ["en", "de"]), ("drops", ("cave", 1), ["zone", "rank", "loot"]):
        shape, _ = desk.ask(lambda inputs, like=like: inputs.new_row(like), table)
        assert [each["name"] for each in shape["fields"]] == names
    desk.draft.save()
    assert desk.text("data/texts.csv") == "id,en,de\nquit,Quit,Beenden\nyes,Yes,Ja\n"
    assert [each["loot"] for each in desk.rows("drops").values()] == [[1, 3], [4]]
    assert desk.text("data/limits.yaml") == "speed: 6\njump: 2\n"


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("", [[""]]),
        ("a\tb\r\n\r\nc\r\n", [["a", "b"], ["", ""], ["c", ""]]),
        ('"a\r\nb"\t"c"\t"d" e\t"""f"""\n', [["a\nb", '"c"', '"d" e', '"f"']]),
        ("'=1\t'tis\t-5\t\"open\n", [["=1", "'tis", "-5", '"open']]),
    ],
)
def test_the_clipboard_is_read_as_spreadsheets_write_it(text, cells):
    assert pasted_cells(text) == cells


def test_the_lines_shown_lead_from_the_old_file_to_the_new_and_are_few():
    random = Random(5)
    for _ in range(200):
        old = [random.choice([f"id: {number}", f"id: {number}", "price: 1"]) for number in range(30)]
        new = list(old)
        for _ in range(3):
            at = random.randrange(len(new))
            new[at : at + random.randrange(2)] = random.sample([*old, "new"], random.randrange(2))
        change = FileChange(*("".join(f"{line}\n" for line in each).encode() for each in (old, new)))
        hunks = EditedFile("a", change, []).net_hunks(Loader("yaml", {}))
        for line, _, gone, come in reversed(hunks):
            assert old[line - 1 : line - 1 + len(gone)] == gone
            old[line - 1 : line - 1 + len(gone)] = come
        assert old == new and sum(len(each.old) for each in hunks) < 15
