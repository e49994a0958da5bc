import json
import random
from types import SimpleNamespace

import pytest
from fake_server import failing_judge, failure
from helpers import records, rows, run_on, spawn, wait_until

from storygen import StorygenError
from storygen.generate import workload
from storygen.generate.summaries import Summary

# The fake server reports 100 prompt tokens and 50 completion tokens.
PRICES = {"writer_prices": (2000, 16000), "judge_prices": (2000, 16000)}
FLAGS = ["--writer-prices", 2000, 16000, "--judge-prices", 2000, 16000]
SHORT = ["--set", "writer.max_tokens=200", "--set", "judge.max_tokens=200"]


def billed(server):
    """At these prices a request costs 1. The check of a server is not counted."""
    return sum(len(call.prompt) > 100 for call in server.calls)


@pytest.mark.slow
def test_the_cap_counts_the_whole_run_and_keeps_everything(cli, server, directory):
    command = ("run", "--n", 10, "--dir", directory, *server.flags)
    stopped = cli(*command, "--max-cost", 40, *FLAGS)
    assert stopped.code == 1 and "spending cap" in stopped.err and "of 40.00 spent" in stopped.err
    assert billed(server) == len(records(directory)) == 40 and len(rows(directory)) >= 2
    assert cli(*command).code == 1 and billed(server) == 40
    assert "spent: 40.00 of 40.00" in cli("status", "--dir", directory).out
    assert cli(*command, "--max-cost", 130).code == 0 and billed(server) == 130
    assert json.loads(cli("status", "--json", "--dir", directory).out)["cost"] == pytest.approx(130)


@pytest.mark.slow
def test_replies_that_suddenly_run_to_their_limit_stay_within_the_cap(server, directory):
    def respond(call):
        answer = call.usual()
        answer["usage"]["completion_tokens"] = 4000 if call.number > 50 else 50
        return answer

    server.respond, server.delay = respond, 0.01
    with pytest.raises(StorygenError, match="spending cap"):
        run_on(server, directory, max_cost=2000, **PRICES).run(200)
    assert 1900 < run_on(server, directory).status().cost <= 2100 and server.most_in_flight > 10


@pytest.mark.slow
def test_shards_share_one_cap_and_a_killed_jobs_requests_count(server, directory):
    def start(shard):
        return spawn("run", "--n", 256, "--dir", directory, "--shard", shard, "--max-cost", 400, *flags)

    server.delay, flags = 0.05, [*server.flags, *FLAGS, *SHORT]
    killed = start("0/1")
    wait_until(lambda: billed(server) > 100)
    killed.kill()
    killed.communicate()
    for job in [start("0/2"), start("1/2")]:
        assert "spending cap" in job.communicate()[1] and job.returncode == 1
    assert 340 <= billed(server) <= 420


def test_a_start_without_credit_uses_none_of_the_cap(server, directory):
    server.respond = lambda call: failure(402, "Insufficient credits") if len(call.prompt) > 100 else None
    with pytest.raises(StorygenError, match="credit"):
        run_on(server, directory, max_cost=13, **PRICES).run(1)
    server.respond = None
    assert run_on(server, directory, max_cost=20).run(1).accepted == 1


def test_a_cap_needs_the_prices_of_the_models_in_use(server, directory):
    with pytest.raises(StorygenError, match="--max-cost needs --judge-prices"):
        run_on(server, directory, max_cost=5, writer_prices=(1, 1)).run(1)
    assert not server.calls and not directory.exists()
    assert run_on(server, directory, max_cost=5, writer_prices=(1, 1)).anchors(1).cost == pytest.approx(150e-6)


def test_without_usage_the_cap_still_stops_and_an_estimate_has_no_cost(server, directory, caplog):
    server.respond = lambda call: call.usual() | {"usage": None}
    found = run_on(server, directory, **PRICES).estimate(100, pilot=1)
    assert found.cost is None and "cost is unknown" in caplog.text
    status = run_on(server, directory).status()
    with pytest.raises(StorygenError, match="spending cap"):
        run_on(server, directory, max_cost=1.5 * status.cost).run(2)
    assert status.estimated_requests == 13 < billed(server) < 26


@pytest.mark.slow
def test_a_number_of_tuples_is_met_exactly_when_the_shards_change(server, directory):
    server.respond = failing_judge(0.02)
    run_on(server, directory).run(tuples=6)
    for shard in (2, 0, 1):
        status = run_on(server, directory, shard=(shard, 3)).run(tuples=9)
    assert status.accepted == 9


def test_shares_add_up_and_stay_put_while_shards_work(monkeypatch):
    chance, accepted = random.Random(0), {}
    store = SimpleNamespace(blocks=lambda: accepted)
    monkeypatch.setattr(workload, "summary_of", lambda _, n: Summary(n, counts={"tuples": {"accepted": accepted[n]}}))
    for _ in range(200):
        shards, tuples = chance.randint(1, 6), chance.randint(1, 60)
        accepted = {shard: chance.choice([0, chance.randint(0, 20)]) for shard in range(shards)}
        before, shares = sum(accepted.values()), [workload.share_of(store, tuples, (k, shards)) for k in range(shards)]
        for shard in chance.sample(range(shards), shards):
            assert workload.share_of(store, tuples, (shard, shards)) == shares[shard]
            accepted[shard] = max(accepted[shard], shares[shard])
        assert sum(accepted.values()) == max(tuples, before)
