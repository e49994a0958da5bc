import itertools

import pytest
from fake_batches import FakeBatchApi, expired, result
from helpers import rows, run_on, spawn

from storygen import StorygenError
from storygen.generate import batch_orders

pytestmark = pytest.mark.slow


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setattr(batch_orders, "SETTLING_SECONDS", 0.01)
    with FakeBatchApi() as fake:
        yield fake


def assert_each_once(api, directory, tuples):
    assert len(rows(directory)) == tuples and len(api.submitted) == len(set(api.submitted)) == 13 * tuples


def test_a_kill_after_each_kind_of_call_orders_nothing_twice(api, directory):
    for fatal in ("upload", "create", "list", "look", "download"):
        job = spawn("run", "--n", 2, "--batch", "--dir", directory, "--writer-url", api.url, "--judge-url", api.url)
        api.hook = lambda route, job=job, fatal=fatal: (job.kill(), job.wait(), 500)[2] if route == fatal else None
        job.communicate()
        assert job.returncode == -9
    api.hook = lambda route: None
    with pytest.raises(StorygenError, match="ordered and not collected"):
        run_on(api, directory).run()
    run_on(api, directory).run(batch=True)
    assert_each_once(api, directory, 2)
    assert [path.name for path in (directory / "batches").iterdir() if path.name != "lock"] == []


def test_calls_that_fail_after_taking_effect_order_nothing_twice(api, directory):
    calls = itertools.count()
    api.hook = lambda route: 502 if route == "create" or next(calls) % 9 == 0 else None
    run_on(api, directory).run(1, batch=True)
    assert_each_once(api, directory, 1)


def test_only_what_an_expired_batch_left_is_ordered_again(api, directory):
    def finish(batch, requests):
        late = not api.batches
        batch["status"] = "expired" if late else "completed"
        return [(expired if late and number else result)(request) for number, request in enumerate(requests)]

    api.finish = finish
    assert run_on(api, directory).run(3, batch=True).accepted == 3
    assert len(api.submitted) == 13 * 3 + 2


def test_rounds_shrink_to_fit_the_accounts_queue(api, directory):
    def finish(batch, requests):
        if len(requests) > 2:
            batch.update(status="failed", errors={"data": [{"code": "token_limit_exceeded"}]})
        return [result(request) for request in requests if len(requests) <= 2]

    api.finish = finish
    assert run_on(api, directory).run(1, batch=True).requests == {"writer": 5, "judge": 8}


@pytest.mark.parametrize(
    ("status", "cause"), [("failed", "failed: .*no such model"), ("cancelled", "cancelled"), ("expired", "4 rounds")]
)
def test_batches_that_bring_nothing_stop_the_job_with_the_work_pending(api, directory, status, cause):
    usual, api.finish = api.finish, lambda batch, _: batch.update(status=status, errors="no such model") or []
    with pytest.raises(StorygenError, match=cause):
        run_on(api, directory).run(1, batch=True)
    api.finish = usual
    assert run_on(api, directory).run(batch=True).accepted == 1


def test_a_server_without_a_batch_api_is_named(server, directory):
    with pytest.raises(StorygenError, match="has no Batch API"):
        run_on(server, directory).run(1, batch=True)
    assert run_on(server, directory).run().accepted == 1


def test_the_cap_holds_at_half_price(api, directory):
    prices, each = {"writer_prices": (0, 20), "judge_prices": (0, 20)}, 50 * 20e-6 / 2
    with pytest.raises(StorygenError, match="spending cap"):
        run_on(api, directory, max_cost=30 * each, **prices).run(4, batch=True)
    assert 29 <= len(api.submitted) <= 31
    assert run_on(api, directory, max_cost=1).run(batch=True).cost == pytest.approx(52 * each)
    assert_each_once(api, directory, 4)
