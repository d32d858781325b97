"""What is particular to Dask. The rest is in test_contract.py."""

import glob
import os

from clusters import Cluster
from harness import eventually

WHERE = """
import os, time
def where(file):
    {}
    yield file.data, [os.environ.get("ON_THE_CLUSTER"), __file__]
"""


def prepare(project, body="pass"):
    project.config(jobs={"t": {"files": "*.yaml", "map": "game:where"}})
    project.write(
        {f"data/{number}.yaml": str(number) for number in range(12)} | {"game.py": WHERE.format(body)}
    )


def test_files_and_code_travel_and_builds_stay_incremental(project, cluster):
    prepare(project)
    rows = project.rebuilt(scheduler=cluster.address)["t"]
    assert len(rows) == 12
    assert all(remote == "yes" and code.startswith(str(cluster.folder)) for remote, code in rows.values())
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
            assert [remote for remote, _ in rows.values()] == ["yes"] * 12
    finally:
        cluster.close()


def test_what_the_cluster_cannot_do_runs_here_with_a_notice(project, cluster, capsys):
    prepare(project, "assert not os.environ.get('ON_THE_CLUSTER')")
    assert len(project.rebuilt(scheduler=cluster.address)["t"]) == 12
    assert (
        capsys.readouterr().err
        == "fsmr: some files were mapped on this machine, because a plugin failed on the cluster\n"
    )


def test_without_a_scheduler_a_local_cluster_starts(project):
    prepare(project)
    result = project.cli("build", "--executor", "dask", "-j1")
    assert (result.returncode, result.stderr) == (0, "")
    assert os.path.dirname(project.tables()["t"][0][1]) != str(project.root)
