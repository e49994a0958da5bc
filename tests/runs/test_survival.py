import random
import resource
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
from fake_server import failing_judge
from helpers import assert_nothing_mixed, journal_files, records, rows, run_on, spawn, wait_until

from storygen import Run, StorygenError
from storygen.generate.locks import Lock


@pytest.mark.slow
def test_a_hundred_kills_leave_every_tuple_exactly_once(server, directory, tmp_path):
    # https://github.com/argilla-io/distilabel/issues/1065, https://github.com/bespokelabsai/curator/issues/564
    server.respond, server.delay, n = failing_judge(0.083), 0.005, 200
    subprocess.run(
        [sys.executable, Path(__file__).with_name("kill_repeatedly.py"), directory, server.url, str(n)], check=True
    )
    status = run_on(server, directory, concurrency=64).run(n)
    paid = len(server.calls)
    unbroken = run_on(server, tmp_path / "unbroken").run(n)
    assert rows(directory) == rows(tmp_path / "unbroken")
    assert (status.pending, status.damage, status.requests) == (0, [], unbroken.requests)
    assert set(Counter(record["key"] for record in records(directory)).values()) == {1}
    # Each of the two models has four workers, and each holds at most one unsaved request. Two tuples warm up.
    assert paid - sum(status.requests.values()) <= 100 * 8 + 2 * 13


@pytest.mark.slow
@pytest.mark.parametrize(("number", "code"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_signal_stops_the_job_cleanly(server, directory, number, code):
    server.delay = 0.02
    job = spawn(
        *("run", "--n", 40, "--concurrency", 4, "--dir", directory, *server.flags),
        # A shell's background jobs ignore Ctrl-C, and pass that on.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: len(server.calls) > 100)
    job.send_signal(number)
    _, err = job.communicate()
    assert (job.returncode, "Finished work is saved" in err, "Traceback" in err) == (code, True, False)
    assert len(rows(directory)) == Run(directory).status().accepted
    assert Run(directory, concurrency=64).run().accepted == 40
    assert len(server.calls) <= 40 * 13 + 8


@pytest.mark.slow
def test_a_full_disk_loses_nothing(server, directory):
    # A limit on file size fails a write partway, as a full disk does.
    job = spawn(
        *("run", "--n", 20, "--concurrency", 2, "--dir", directory, *server.flags),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)),
    )
    _, err = job.communicate()
    assert (job.returncode, "disk space" in err, "Traceback" in err) == (1, True, False)
    status = Run(directory).run()
    assert (status.accepted, status.damage) == (20, [])
    assert len(server.calls) <= 20 * 13 + 4


def test_damage_is_reported_and_only_its_work_is_redone(server, directory, caplog):
    run_on(server, directory).run(3)
    before, (path,) = rows(directory), journal_files(directory)
    lines = path.read_bytes().splitlines(keepends=True)
    hit = next(number for number, line in enumerate(lines) if b'"theme":5' in line)
    lines[hit] = lines[hit].replace(b'"theme":5', b'"theme":4')
    path.write_bytes(b"".join(lines)[:-20])
    server.calls.clear()
    assert Run(directory).run().accepted == 3
    assert f"{path.name}, line {hit + 1}" in caplog.text
    assert (rows(directory), len(server.calls)) == (before, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("flag", "n"), [("--n", 140), ("--tuples", 20)])
def test_two_jobs_on_one_directory_pay_once(server, directory, flag, n):
    server.delay = 0.05
    jobs = [spawn("run", flag, n, "--dir", directory, *server.flags) for _ in range(2)]
    assert [(job.communicate(), job.returncode)[1] for job in jobs] == [0, 0]
    assert [row["id"] for row in rows(directory)] == list(range(n))
    assert len(server.calls) == n * 13


@pytest.mark.slow
def test_two_jobs_without_working_locks_never_mix_tuples(server, directory, monkeypatch):
    def respond(call):
        # Like a real server, which does not repeat itself even for the same seed.
        call.fingerprint = f"{random.getrandbits(64):016x}"

    monkeypatch.setattr(Lock, "try_acquire", lambda *_, **__: True)
    server.respond, server.delay = respond, 0.03
    jobs = [threading.Thread(target=run_on(server, directory).run, args=(30,)) for _ in range(2)]
    for job in jobs:
        job.start()
    for job in jobs:
        job.join()
    assert len(server.calls) > 30 * 13
    Run(directory).run(30)
    assert [row["id"] for row in rows(directory)] == list(range(30))
    assert_nothing_mixed(server, directory)


def test_a_job_whose_recipe_is_replaced_writes_no_shard(server, directory):
    def respond(call):
        if call.number == 5:
            path = directory / "run.json"
            path.write_text(path.read_text().replace('"fingerprint": "', '"fingerprint": "other'))

    # The delay makes the fifth request overlap with the next two.
    server.respond, server.delay = respond, 0.01
    with pytest.raises(StorygenError, match="another job has changed"):
        run_on(server, directory).run(1)
    assert (rows(directory), len(records(directory))) == ([], 13)
