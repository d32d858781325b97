"""Two configs with one output."""

import shutil

import pytest
import yaml

import fsmr

JOB = {"files": "*.yaml", "map": "entries"}


@pytest.fixture
def project(project, monkeypatch):
    monkeypatch.chdir(project.root)
    project.options["executor"] = "thread"
    project.config(jobs={"t": JOB})
    project.write({"data/a.yaml": "a: 1", "other.yaml": yaml.safe_dump(config("u"))})
    return project


def config(*jobs):
    return {"source": "data", "jobs": {name: dict(JOB) for name in jobs}}


def build(config, **options):
    return fsmr.build(config, executor="thread", workers=1, **options)


@pytest.mark.parametrize("force", [False, True])
def test_a_second_config_is_refused_and_both_ways_out_work(project, force):
    before = project.rebuilt()
    with pytest.raises(fsmr.BuildError, match=r'(?s)belongs to the config "config.yaml".*"output".*data.mdb'):
        build("other.yaml", force=force)
    assert project.tables() == before
    build("other.yaml", output="second")
    assert 'belongs to the config "other.yaml"' in project.errors(output="second")[0].message
    (project.root / "build/data.mdb").unlink()
    build("other.yaml")
    assert list(project.tables()) == ["u"]
    assert "other.yaml" in project.errors()[0].message


def test_damage_does_not_hand_the_store_to_another_config(project):
    project.build()
    project.write({"build/data.mdb": b"x" * 50_000})
    with pytest.raises(fsmr.BuildError, match="belongs to"):
        build("other.yaml")


def test_a_project_that_is_copied_with_its_output_keeps_its_store(project, tmp_path_factory):
    project.build()
    copy = shutil.copytree(project.root, tmp_path_factory.mktemp("elsewhere") / "game")
    assert build(copy / "config.yaml").build == 1


def test_a_dict_shares_a_store_with_a_file_unless_a_table_would_go(project):
    build(config("x"))
    build(config("y"))
    assert "given as a dict" in project.errors()[0].message
    build(config("t"))
    project.build()
    build(config("t"))
    for refused in (config("u"), "other.yaml"):
        with pytest.raises(fsmr.BuildError, match=r"config\.yaml"):
            build(refused)
    assert list(project.tables()) == ["t"]
