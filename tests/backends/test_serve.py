import signal

import pytest
from fake_server import JUDGE, WRITER
from helpers import rows, serve_flags, server_events, spawn, survivors, wait_until

from storygen import Run

pytestmark = pytest.mark.slow


@pytest.fixture
def events(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    yield tmp_path / "events.jsonl"
    wait_until(lambda: not survivors(tmp_path / "events.jsonl"), 30)


def test_one_gpu_holds_one_model_at_a_time(cli, directory, events):
    result = cli("run", "--serve", "--n", 8, "--dir", directory, *serve_flags(events))
    assert result.code == 0, result.err
    turns = [(event["event"], event["model"]) for event in server_events(events)]
    assert turns == [("start", WRITER), ("stop", WRITER), ("start", JUDGE), ("stop", JUDGE)] * 3
    assert Run(directory).status().pending == 0
    assert [log.read_text() for log in directory.glob("logs/*")] == ["Loading the model\n"] * 6


def test_swapping_goes_on_until_enough_tuples_are_accepted(cli, directory, events):
    assert cli("run", "--serve", "--tuples", 12, "--dir", directory, *serve_flags(events)).code == 0
    assert 12 <= len(rows(directory)) < 24


def test_four_gpus_hold_two_replicas_of_each_model(cli, directory, events, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    assert cli("run", "--serve", "--n", 4, "--dir", directory, *serve_flags(events)).code == 0
    started = {event["gpus"]: event["model"] for event in server_events(events)[:4]}
    assert started == {"4": WRITER, "5": JUDGE, "6": WRITER, "7": JUDGE}
    assert len(server_events(events)) == 8


def test_a_model_with_a_url_is_not_started(cli, server, directory, events):
    assert (
        cli("run", "--serve", "--n", 2, "--dir", directory, "--judge-url", server.url, *serve_flags(events)).code == 0
    )
    assert {event["model"] for event in server_events(events)} == {WRITER}


@pytest.mark.parametrize("fault", ["exit", "dead_engine"])
def test_a_dead_server_is_restarted(cli, directory, events, fault):
    result = cli("anchors", "--serve", "--n", 6, "--dir", directory, *serve_flags(events, fault))
    assert (result.code, "restarted" in result.err) == (0, True)
    status = Run(directory).status()
    assert (status.anchors, status.unusable_replies) == (6, {})


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        ("no_memory", "CUDA out of memory"),
        ("always_exit", "serving.restarts=1"),
        ("exit_then_no_memory", "serving.restarts=1"),
    ],
)
def test_a_server_that_cannot_stay_up_ends_the_job(cli, directory, events, fault, shown):
    result = cli(
        "anchors", "--serve", "--n", 50, "--dir", directory, "--set", "serving.restarts=1", *serve_flags(events, fault)
    )
    assert (result.code, shown in result.err) == (1, True)


def test_a_missing_program_is_named(cli, directory):
    result = cli("run", "--serve", "--n", 1, "--dir", directory, "--set", "writer.serve=no-such-server {port}")
    assert (result.code, "there is no program 'no-such-server'" in result.err) == (1, True)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_a_killed_job(directory, events, number):
    job = spawn("run", "--serve", "--n", 4, "--dir", directory, *serve_flags(events, "slow"))
    wait_until((directory / "target.json").exists)
    assert len(survivors(events)) == 2
    job.send_signal(number)
    job.communicate()
    wait_until(lambda: not survivors(events), 30)


def test_a_bad_judge_is_found_before_the_writer_starts(cli, directory, events, dead_url):
    for flags in (["--set", "judge.serve=no-such-server {port}"], ["--judge-url", dead_url]):
        result = cli("run", "--serve", "--n", 1, "--dir", directory, *serve_flags(events), *flags)
        assert (result.code, "judge." in result.err, server_events(events)) == (1, True, [])
