import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from fake_server import failing_judge
from helpers import ROOT, journal_files, rows, run_on, serve_flags, server_events, spawn, survivors, wait_until

from storygen import Run

pytestmark = pytest.mark.slow


def test_shards_that_start_together_leave_a_whole_dataset_and_n_may_change(server, directory, tmp_path):
    server.respond, n = failing_judge(0.2), 400
    jobs = [spawn("anchors", "--n", n, "--shard", f"{k}/4", "--dir", directory, *server.flags) for k in range(3)]
    assert [(job.communicate(), job.returncode)[1] for job in jobs] == [0] * 3
    assert Run(directory).status().anchors == 3 * 128
    jobs = [spawn("run", "--n", n, "--shard", f"{k}/2", "--dir", directory) for k in range(2)]
    assert [(job.communicate(), job.returncode)[1] for job in jobs] == [0] * 2
    paid = len(server.calls)
    alone = run_on(server, tmp_path / "alone").run(n)
    assert rows(directory) == rows(tmp_path / "alone")
    assert paid == sum(alone.requests.values())
    counts = json.loads((directory / "manifest.json").read_text())["counts"]
    assert counts == {"anchors": n, "accepted": alone.accepted, "rejected": alone.rejected, "pending": 0}


def test_shards_share_out_a_number_of_tuples(server, directory):
    for k in range(3):
        run_on(server, directory, shard=(k, 3)).run(tuples=7)
    # Finishing the run does not fill the gaps between the shards.
    run_on(server, directory).run()
    assert [row["id"] for row in rows(directory)] == [0, 1, 2, 128, 129, 256, 257]


@pytest.fixture
def ray_cluster(tmp_path, monkeypatch):
    # Without this file a Ray head asks the clouds' metadata addresses where it runs, even with statistics off.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Despite its name, this keeps Ray on loopback on any system.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_health_check_period_ms", "500")
    # Ray's sockets need a shorter path than pytest's.
    with TemporaryDirectory(ignore_cleanup_errors=True) as short:
        monkeypatch.setenv("RAY_TMPDIR", short)
        command = [sys.executable, Path(__file__).with_name("ray_cluster.py")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cluster:
            cluster.address = cluster.stdout.readline().strip()
            assert cluster.address.startswith("127.0.0.1:")
            yield cluster


def test_ray_finishes_a_run_that_loses_a_node(ray_cluster, server, directory, tmp_path, dead_url):
    on_ray = ("run", "--ray", ray_cluster.address)

    # Each process has a /proc/self/cwd of its own, so to the nodes this is a folder that is not shared.
    unshared = spawn(*on_ray, "--n", 1, "--dir", "/proc/self/cwd/unshared", *server.flags, cwd=tmp_path)
    assert "cannot see or write the run directory" in unshared.communicate()[1]

    failed = spawn(*on_ray, "--n", 1, "--dir", tmp_path / "failed", "--writer-url", dead_url, "--judge-url", dead_url)
    err = failed.communicate()[1]
    assert (failed.returncode, "no server answers" in err, "Traceback" in err) == (1, True, False)

    events = tmp_path / "events.jsonl"
    flags = ("--serve", "--set", "serving.swap=false", *serve_flags(events))
    served = spawn(*on_ray, "--n", 130, "--dir", tmp_path / "served", *flags)
    assert "on 2 Ray workers: 130/130 tuples" in served.communicate()[1]
    assert len({event["port"] for event in server_events(events)}) == 4
    wait_until(lambda: not survivors(events), 30)

    server.respond, server.delay, n = failing_judge(0.25), 0.05, 400
    job = spawn(*on_ray, "--n", n, "--concurrency", 16, "--dir", directory, *server.flags)
    wait_until(lambda: len(server.calls) > 300 and len({path.parent for path in journal_files(directory)}) > 1)
    print("kill", file=ray_cluster.stdin, flush=True)
    err = job.communicate()[1]
    assert job.returncode == 0, err
    # A block with two files was begun on the lost node and finished on the other.
    assert len(journal_files(directory)) > 4
    paid, server.delay = len(server.calls), 0
    alone = run_on(server, tmp_path / "alone").run(n)
    assert rows(directory) == rows(tmp_path / "alone")
    assert paid - sum(alone.requests.values()) <= 16


def test_the_slurm_script_saves_and_requeues_at_the_time_limit(directory, tmp_path):
    events, scontrol = tmp_path / "events.jsonl", tmp_path / "scontrol"
    scontrol.write_text('#!/bin/sh\necho "scontrol $*"\n')
    scontrol.chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])

    def task(number, fault=""):
        array = {"SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": str(number), "CUDA_VISIBLE_DEVICES": "0,1"}
        script = ["bash", ROOT / "pipelines/slurm/generate.sbatch", "2", "--n", "140", "--dir", directory]
        environment = os.environ | array | {"PATH": path}
        return subprocess.Popen(
            [*script, *serve_flags(events, fault)], env=environment, stdout=subprocess.PIPE, text=True
        )

    stopped = task(1, "slow")
    wait_until((directory / "target.json").exists)
    stopped.send_signal(signal.SIGUSR1)
    assert (stopped.communicate()[0], stopped.returncode) == ("scontrol requeue 7_1\n", 143)
    assert [(job.communicate(), job.returncode)[1] for job in [task(0), task(1)]] == [0, 0]
    status = Run(directory).status()
    assert (status.anchors, status.pending, status.accepted) == (140, 0, len(rows(directory)))
    wait_until(lambda: not survivors(events), 30)
