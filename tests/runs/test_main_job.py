import json
import shutil

import pyarrow.parquet as pq
import pytest
from fake_server import JUDGE, WRITER, completion, failing_judge
from helpers import assert_nothing_mixed, contents, rows, run_on

from storygen import Run, StorygenError
from storygen.recipe.roles import ROLES

ORDERS = {
    "one swap": ["anchors --n 24", "expand", "judge"],
    "three swaps": ["anchors --n 24", "judge", "expand", "judge"],
    "the paper's": ["anchors --n 24", "judge", "expand --gated", "judge", "expand --gated", "judge"],
    "streaming": ["run --n 24"],
    "topped up": ["run --n 7", "anchors --n 15", "run --n 24"],
}


@pytest.mark.slow
def test_every_order_gives_the_same_dataset(cli, server, tmp_path):
    server.respond = failing_judge(0.083)
    datasets, costs = {}, {}
    for name, commands in ORDERS.items():
        server.calls.clear()
        for number, command in enumerate(commands):
            # The run remembers its servers.
            result = cli(*command.split(), "--dir", tmp_path / name, *(server.flags if number == 0 else ()))
            assert result.code == 0, result.err
            assert result.out.splitlines()[-1].startswith("Next: storygen ")
        status = json.loads(cli("status", "--json", "--dir", tmp_path / name).out)
        datasets[name], costs[name] = rows(tmp_path / name), len(server.calls)
        assert [status[key] for key in ("anchors", "accepted", "pending")] == [24, len(datasets[name]), 0]
        assert 0 < status["rejected"] == 24 - status["accepted"]
        assert sum(status["requests"].values()) == costs[name]
    assert all(dataset == datasets["streaming"] for dataset in datasets.values())
    assert costs["streaming"] == costs["the paper's"] == costs["topped up"] < costs["three swaps"] < costs["one swap"]


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", ["paper", "efficient"])
def test_following_the_next_command_finishes_the_run(cli, server, directory, pipeline):
    server.respond = failing_judge(0.2)
    command = ["anchors", "--n", 6, "--dir", directory, "--pipeline", pipeline, *server.flags]
    for _ in range(30):
        if (command := cli(*command).out.splitlines()[-1].split()[2:])[0] == "report":
            break
    assert Run(directory).status().pending == 0


def test_a_tuple_takes_thirteen_requests_with_the_makers_settings(server, directory):
    run_on(server, directory).run(1)
    writes, judgements = ([call for call in server.calls if call.judging == judging] for judging in (False, True))
    assert (len(writes), len(judgements)) == (5, 8)
    assert writes[0].body.items() >= {"model": WRITER, "temperature": 1.0, "top_p": 1.0}.items()
    assert judgements[0].body.items() >= {"model": JUDGE, "temperature": 0.6, "top_p": 0.95, "top_k": 20}.items()
    assert len({call.body["seed"] for call in server.calls}) == 13
    # The positive never sees the anchor.
    assert [rows(directory)[0]["anchor"] in call.prompt for call in writes] == [False, False, True, True, True]


def test_judging_stops_at_a_tuples_first_failure(server, directory):
    server.respond = failing_judge(1)
    run = run_on(server, directory)
    run.anchors(3), run.expand()
    assert run.judge().rejections == {"anchor: low_theme": 3}
    assert sum(call.judging for call in server.calls) == 3


@pytest.mark.slow
def test_pandas_and_datasets_open_the_shards(server, directory, tmp_path):
    import datasets
    import pandas

    run_on(server, directory).run(130)
    frame = pandas.read_parquet(directory / "tuples")
    assert list(frame["id"]) == list(range(130))
    assert list(frame.columns[:8]) == ["id", *ROLES, "configs", "scores"]
    loaded = datasets.load_dataset("parquet", data_files=f"{directory}/tuples/*.parquet", cache_dir=tmp_path / "cache")
    assert loaded["train"][129]["scores"]["negative_theme"]["pivot_quality"] == 5.0
    assert loaded["train"][0]["words"]["anchor"] == 125
    shard = pq.read_metadata(next(directory.glob("tuples/*")))
    manifest = json.loads((directory / "manifest.json").read_text())
    assert shard.row_group(0).column(0).compression == "ZSTD"
    assert json.loads(shard.metadata[b"storygen"])["fingerprint"] == manifest["fingerprint"]
    assert (manifest["format"], manifest["models"]["judge"], manifest["counts"]["accepted"]) == (1, JUDGE, 130)
    assert_nothing_mixed(server, directory)


def test_tuples_gives_exactly_that_many_and_pays_for_no_more(server, directory):
    server.respond = failing_judge(0.083)
    for wanted in (5, 12, 12):
        status = run_on(server, directory).run(tuples=wanted)
        assert (status.accepted, status.pending, len(rows(directory))) == (wanted, 0, wanted)
        assert status.anchors == rows(directory)[-1]["id"] + 1


def test_a_finished_run_needs_no_server_and_rebuilds_lost_shards(server, directory, dead_url):
    run_on(server, directory).run(3)
    before = rows(directory)
    next(directory.glob("tuples/*")).write_bytes(b"damaged")
    shutil.rmtree(directory / "cache")
    Run(directory, writer_url=dead_url, judge_url=dead_url).run(3)
    assert rows(directory) == before


def test_a_new_threshold_costs_no_request(server, directory):
    server.respond = lambda call: (
        call.scores(coherence=3) if "coherence" in call.score_names and call.chance() < 0.1 else None
    )
    run_on(server, directory).run(12)
    paid = len(server.calls)
    stricter = Run(directory, settings={"gates.thresholds.coherence": 3}).judge()
    assert 0 < stricter.accepted == len(rows(directory)) < 12
    assert Run(directory).status().accepted == stricter.accepted
    assert Run(directory, settings={"gates.thresholds.coherence": 2}).judge().accepted == len(rows(directory)) == 12
    assert len(server.calls) == paid


def test_a_changed_judge_needs_redo_which_keeps_every_story(server, directory):
    server.models += ("other-judge",)
    run_on(server, directory).run(2)
    before, stored = rows(directory), contents(directory)
    changed = Run(directory, judge_model="other-judge")
    with pytest.raises(StorygenError, match=r"judge\.model \(was .*, now other-judge\)(.|\n)*--redo"):
        changed.judge()
    assert contents(directory) == stored
    server.calls.clear()
    server.respond = lambda call: completion(call.scores(**{call.score_names[0]: 4}))
    changed.judge(redo=True)
    assert [call.body["model"] for call in server.calls] == ["other-judge"] * 16
    assert [row["anchor"] for row in rows(directory)] == [row["anchor"] for row in before]
    assert rows(directory)[0]["scores"]["anchor"]["coherence"] == 4


def test_the_judge_may_be_chosen_after_writing(cli, server, directory):
    server.models = ("my-writer", "my-judge")
    start = ("--dir", directory, "--pipeline", "paper")
    assert cli("anchors", "--n", 2, *start, "--seed", 5, "--writer-model", "my-writer", *server.flags).code == 0
    # Naming the pipeline again keeps what was set on top of it.
    assert cli("expand", *start).code == 0
    assert cli("judge", *start, "--judge-model", "my-judge").code == 0
    assert len(rows(directory)) == 2


def test_preview_shows_prompts_scores_and_text_as_text(cli, server, directory):
    story = "[bold]Ines[/oops] wrote {{ 7 * 7 }} on the wall and nobody in the town ever washed it off."
    server.respond = lambda call: None if call.judging else story
    run_on(server, directory).run(1)
    shown = json.loads(cli("preview", "--json", "--dir", directory).out)["stories"]
    sent = {call.prompt for call in server.calls}
    assert {prompt for role in ROLES for prompt in shown[role]["prompts"].values()} == sent
    assert story in shown["negative_theme"]["prompts"]["write"]
    text = cli("preview", "--dir", directory).out
    assert "[bold]Ines[/oops] wrote {{ 7 * 7 }}" in text
    assert "pivot_strength 5" in text


def test_progress_is_plain_lines_off_a_terminal(cli, server, directory):
    err = cli("run", "--n", 2, "--dir", directory, *server.flags).err
    assert "run: 2/2 tuples" in err
    assert all(part in err for part in ("requests/s", "3,900 tokens", "left", "yield 100%"))
    assert "\x1b" not in err


def test_the_api_works_inside_a_notebooks_event_loop(server, directory):
    import asyncio

    async def cell():
        return run_on(server, directory).run(1)

    assert asyncio.run(cell()).accepted == 1


def test_estimate_projects_from_a_pilot_and_keeps_it(cli, server, directory):
    server.respond = failing_judge(0.083)
    prices = ("--writer-prices", 1, 4, "--judge-prices", 2, 2)
    found = json.loads(
        cli("estimate", "--n", 2000, "--pilot", 20, "--json", "--dir", directory, *prices, *server.flags).out
    )
    writes, judgements = (sum(call.judging == judging for call in server.calls) for judging in (False, True))
    assert found["tuples"] == 100 * len(rows(directory))
    assert found["yield_interval"][0] < found["yield_rate"] < found["yield_interval"][1]
    assert found["tokens"]["writer_completion"] == 100 * 50 * writes
    assert found["cost"] == pytest.approx(100 * (writes * 300 + judgements * 300) / 1e6)
    hourly = Run(directory).estimate(2000, pilot=20, hourly_price=3)
    assert 0 < hourly.cost == pytest.approx(3 * found["hours"])
    Run(directory).run(20)
    assert len(server.calls) == writes + judgements
