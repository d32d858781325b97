"""What is particular to Dask. The rest is in test_contract.py."""

import glob
import os
import sys

import psutil

from clusters import Cluster
from harness import eventually, require

WHERE = """
import os, time
def where(file):
    {}
    yield file.data, __file__
"""


def prepare(project, body="pass", **job):
    project.config(jobs={"t": {"files": "*.yaml", "map": "game:where"} | job})
    project.write(
        {f"data/{number}.yaml": str(number) for number in range(12)} | {"game.py": WHERE.format(body)}
    )


def test_files_and_code_travel_and_builds_stay_incremental(project, cluster):
    prepare(project)
    rows = project.rebuilt(scheduler=cluster.address)["t"]
    assert len(rows) == 12
    assert all(code.startswith(str(cluster.folder)) for code in rows.values())
    project.write({"data/3.yaml": "30"})
    assert project.mapped(scheduler=cluster.address) == {"t": 1}
    eventually(lambda: not glob.glob("**/fsmr-*", root_dir=cluster.folder, recursive=True))


def test_a_worker_killed_midway_loses_nothing(project, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        doomed = cluster.add_worker()
        cluster.add_worker()
        prepare(project, f"os.getppid() == {doomed.pid} and os.kill({doomed.pid}, 9); time.sleep(0.1)")
        while doomed.poll() is None:  # until it has joined in time to get a task
            rows = project.rebuilt(scheduler=cluster.address, force=True)["t"]
            assert [code.startswith(str(cluster.folder)) for code in rows.values()] == [True] * 12
    finally:
        cluster.close()


def test_the_tasks_of_a_stalled_worker_get_backups(project, tmp_path_factory, monkeypatch):
    from distributed import Client

    require(sys.platform != "win32", "Wine does not say that a process is paused")
    monkeypatch.setattr("fsmr.engine.executors.dask.cluster._FIRST_SECONDS", 2)
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        stalled = cluster.add_worker()
        cluster.add_worker()
        with Client(cluster.address, set_as_default=False) as client:
            client.wait_for_workers(2)
        stall = f"__import__('psutil').Process({stalled.pid}).suspend()"
        prepare(project, f"os.getppid() == {stalled.pid} and {stall}", depends=[])
        rows = project.rebuilt(scheduler=cluster.address)["t"]
        assert psutil.Process(stalled.pid).status() == psutil.STATUS_STOPPED
        assert [code.startswith(str(cluster.folder)) for code in rows.values()] == [True] * 12
    finally:
        cluster.close()


def test_when_the_last_worker_dies_the_tasks_run_here(project, tmp_path_factory, capsys):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        doomed = cluster.add_worker()
        prepare(project, f"os.getppid() == {doomed.pid} and (os.kill({doomed.pid}, 9), time.sleep(60))")
        rows = project.rebuilt(scheduler=cluster.address)["t"]
    finally:
        cluster.close()
    assert list(rows.values()) == [str(project.root / "game.py")] * 12
    assert "the cluster has no worker left" in capsys.readouterr().err


def test_a_variable_that_differs_on_the_cluster_is_read_here(project, cluster, capsys):
    prepare(project, "os.getenv('ON_THE_CLUSTER')")
    assert set(project.rebuilt(scheduler=cluster.address)["t"].values()) == {str(project.root / "game.py")}
    assert "ON_THE_CLUSTER" in capsys.readouterr().err


def test_what_the_cluster_cannot_do_runs_here_with_a_notice(project, cluster, capsys):
    prepare(project, f"assert __file__.startswith({str(project.root)!r})")
    assert len(project.rebuilt(scheduler=cluster.address)["t"]) == 12
    assert (
        capsys.readouterr().err
        == "fsmr: some files were mapped on this machine, because a plugin failed on the cluster\n"
    )


def test_without_a_scheduler_a_local_cluster_starts(project):
    prepare(project)
    result = project.cli("build", "--executor", "dask", "-j1")
    assert (result.returncode, result.stderr) == (0, "")
    assert os.path.dirname(project.tables()["t"][0]) != str(project.root)
