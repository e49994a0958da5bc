"""Hosted providers' ways, each acted by a loopback server."""

import asyncio
import json
import time

import pytest
from aiohttp import web
from fake_server import JUDGE, WRITER, FakeServer, completion, failure
from helpers import records, run_on
from yarl import URL

from storygen import Run, StorygenError
from storygen.backends.connection import _proxy_for
from storygen.backends.exchange import Exchange
from storygen.backends.failures import Fault, failure_in
from storygen.recipe.recipe import load_recipe
from storygen.recipe.task import Task


@pytest.fixture
def provider():
    with FakeServer(owner="provider") as fake:
        yield fake


def real(server):
    return [call for call in server.calls if call.prompt != "Say OK."]


def error(status, message, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status)


@pytest.mark.parametrize(
    ("base", "listing"),
    [
        ("/api/v1", lambda: web.json_response({"data": [{"id": "another-name"}]})),
        ("/inference/v1", lambda: failure(500)),
        ("/v1/openai", lambda: failure(401)),
        ("/v1beta/openai", lambda: web.Response(text="<html>")),
        ("", lambda: failure(404)),
    ],
)
def test_any_base_path_and_any_list_of_models_will_do(directory, base, listing):
    server = FakeServer()
    server.base, server.listing = base, listing
    with server:
        assert Run(directory, writer_url=f"{server.url}/chat/completions/").anchors(1).anchors == 1
    assert [call.body["max_tokens"] for call in server.calls] == [16, 4096]


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        (lambda: failure(401), "OPENAI_API_KEY"),
        (lambda: failure(403), "OPENAI_API_KEY"),
        (lambda: failure(404), "--judge-model"),
        (lambda: failure(402, "Insufficient credits", {"Retry-After": "30"}), "no credit"),
    ],
)
def test_a_listed_judge_that_does_not_work_is_found_before_any_story(provider, directory, answer, shown):
    provider.respond = lambda call: answer() if call.judging else None
    with pytest.raises(StorygenError, match=shown):
        run_on(provider, directory).run(3)
    assert not real(provider)


@pytest.mark.parametrize(
    ("refused", "answer"),
    [
        ({"temperature", "top_p"}, lambda name: error(400, f"Unsupported value: '{name}' is not supported.")),
        ({"top_k", "min_p"}, lambda name: error(400, "Unsupported property", param=name)),
        ({"top_k"}, lambda name: web.json_response([{"error": {"message": 'Unknown name "topK"'}}], status=400)),
        ({"min_p"}, lambda name: error(400, f"No {name} here. Supported parameters are: temperature, seed")),
        ({"response_format"}, lambda name: error(400, "This model does not support `json_schema`.")),
        ({"seed", "response_format"}, lambda name: error(400, "Request contains an invalid argument.")),
        (
            {"top_k"},
            lambda name: web.json_response({"detail": [{"loc": ["body", name], "input": {"seed": 1}}]}, status=422),
        ),
    ],
)
def test_only_the_refused_fields_are_dropped_with_one_warning(provider, directory, caplog, refused, answer):
    def respond(call):
        if call.judging and (names := sorted(refused & set(call.body))):
            return answer(names[0])
        names = (
            "coherence",
            "theme",
            "course",
            "outcome",
            "pivot_strength",
            "preservation",
            "similarity",
            "pivot_quality",
        )
        return "\n".join(f"{name}: 4" for name in names) if call.judging else None

    provider.respond = respond
    status = run_on(provider, directory).run(2)
    assert (status.accepted, status.unusable_replies) == (2, {})
    assert {"temperature", "top_p", "top_k", "min_p", "seed", "response_format"} - set(
        provider.calls[-1].body
    ) == refused
    warned = [line.partition(", so ")[0] for line in caplog.messages if "does not take" in line]
    assert all(sum(name in line for line in warned) == 1 for name in refused)


def test_the_token_limit_goes_under_its_newer_name(provider, directory):
    message = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    provider.respond = lambda call: error(400, message, param="max_tokens") if "max_tokens" in call.body else None
    assert run_on(provider, directory).anchors(1).anchors == 1
    assert provider.calls[-1].body["max_completion_tokens"] == 4096


@pytest.mark.parametrize(
    "answer",
    [
        lambda: error(413, "Request too large on tokens per minute (TPM): Limit 4000. See /settings/billing"),
        lambda: error(429, "Request too large for this model on tokens per min (TPM): Limit 4000"),
        lambda: error(400, "This model's maximum context length is 4000 tokens."),
    ],
)
def test_a_token_limit_that_is_too_high_is_lowered(provider, directory, caplog, answer):
    provider.respond = lambda call: answer() if len(call.prompt) / 4 + call.body["max_tokens"] > 4000 else None
    status = run_on(provider, directory, concurrency=1).run(1)
    assert (status.accepted, status.unusable_replies, caplog.text.count("get a lower limit")) == (1, {}, 2)
    assert len(real(provider)) <= 13 + 4
    assert min(call.body["max_tokens"] for call in real(provider)) > 1500


def test_one_prompt_that_is_too_long_lowers_no_limit(provider, directory):
    provider.respond = lambda call: failure(413) if 1 < call.number <= 7 else None
    status = run_on(provider, directory, concurrency=1).anchors(2)
    assert (status.unusable_replies, provider.calls[-1].body["max_tokens"]) == ({"writer: bad_request": 1}, 4096)


@pytest.mark.parametrize(
    "body",
    [
        completion("Half a", "error"),
        {"error": {"message": "Upstream failed", "code": 500}},
        {"choices": [{"error": {"message": "Bad request", "code": 400}, "message": {"content": ""}}]},
    ],
)
def test_an_error_inside_200_is_never_the_storys(server, directory, body):
    server.respond = lambda call: body if call.number % 2 else None
    status = run_on(server, directory, settings={"retries.attempts": 1}, concurrency=1).anchors(2)
    assert (status.anchors, status.unusable_replies) == (2, {})
    assert sum(record["completion_tokens"] for record in records(directory)) == (200 if "usage" in body else 100)


def test_a_403_that_names_no_cause_is_the_prompts_while_others_pass(server, directory):
    server.respond = lambda call: web.Response(status=403, text="Blocked") if call.number == 1 else None
    assert run_on(server, directory).anchors(1).unusable_replies == {"writer: refused": 1}


def test_an_empty_account_stops_the_run_at_once_with_its_work_kept(server, directory):
    server.respond = lambda call: error(429, "Check your plan.", code="insufficient_quota") if call.number > 2 else None
    run = run_on(server, directory, concurrency=1)
    with pytest.raises(StorygenError, match=r"no credit or quota.*insufficient_quota"):
        run.anchors(5)
    assert (len(server.calls), run.status().anchors, run.status().rejected) == (3, 2, 0)


@pytest.mark.parametrize(
    ("status", "text", "fault"),
    [
        (429, "You exceeded your current quota, please check your plan and billing details.", Fault.CREDIT),
        (429, "You exceeded your current quota. RequestsPerMinute. Please retry in 17s.", Fault.RATE),
        (429, "You exceeded your current quota. RequestsPerDayPerProject. Please retry in 17s.", Fault.CREDIT),
        (429, "Rate limit reached on tokens per minute. Upgrade at /settings/billing", Fault.RATE),
        (402, "in_flight_budget_exhausted", Fault.RATE),
        (403, "Key limit exceeded", Fault.CREDIT),
        (400, "Your credit balance is too low", Fault.CREDIT),
        (400, "API key not valid. Please pass a valid API key.", Fault.KEY),
        (400, "The prompt triggered the content management policy", Fault.MODERATION),
        (403, "Your input was flagged: 'she had no credit at the shop'", Fault.MODERATION),
        (400, "x/y is not a valid model ID", Fault.ADDRESS),
        (529, "Overloaded", Fault.BUSY),
    ],
)
def test_whose_fault_an_error_is(status, text, fault):
    found = failure_in("url", status, [{"error": {"message": text}}], str)
    assert (found.fault, found.message) == (fault, text)


def test_a_proxy_is_used_except_for_this_machine(monkeypatch):
    monkeypatch.setenv("http_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", "inside.example")
    hosts = ("localhost", "a.localhost", "127.0.0.2", "[::1]", "0.0.0.0", "inside.example", "outside.example")
    assert [host for host in hosts if _proxy_for(URL(f"http://{host}:8000/v1"))] == ["outside.example"]


def test_a_batch_result_is_read_as_a_live_one(caplog):
    recipe = load_recipe("paper")
    task, exchange = Task("story", "anchor", recipe.sampler.anchor(0), story="A story."), Exchange(recipe, "judge")
    scores = dict.fromkeys(("coherence", "theme", "course", "outcome"), 4)
    for _ in range(2):
        assert exchange.read_result(task, 400, {"error": {"message": "Unknown", "param": "top_k"}}) is None
    assert ("top_k" in exchange.request_body(task), caplog.text.count("does not take")) == (False, 1)
    reply = exchange.read_result(task, 200, completion(json.dumps(scores)) | {"usage": None})
    assert (reply.scores, reply.dropped, reply.estimated, reply.tokens.prompt > 0) == (scores, ("top_k",), True, True)
    assert exchange.read_result(task, 503, "Busy") is None
    assert exchange.read_result(task, 400, "Too long").error == "bad_request"
    with pytest.raises(StorygenError, match="no credit"):
        exchange.read_result(task, 402, {})


@pytest.mark.parametrize(
    "answer",
    [
        lambda: "!" * 300,
        lambda: failure(404),
        lambda: failure(401),
        lambda: "The same old story about the same old ferry, whatever was asked.",
    ],
)
@pytest.mark.slow
def test_a_replica_that_answers_nonsense_is_set_aside(server, directory, caplog, answer):
    server.delay = 0.005
    with FakeServer(lambda call: answer()) as bad:
        urls = [bad.url, server.url]
        run = Run(directory, writer_url=urls, judge_url=urls, concurrency=4, settings={"retries.attempts": 1})
        status = run.run(10)
    assert (status.accepted, status.unusable_replies) == (10, {})
    assert len(bad.calls) < 25
    assert f"{bad.url} is set aside" in caplog.text


def test_a_writer_that_repeats_one_story_is_named(server, directory, caplog):
    server.respond = lambda call: "The same old story about the same old ferry, whatever was asked."
    run_on(server, directory).anchors(4)
    assert caplog.text.count("The writer repeats itself") == 1
    assert "3 times" in caplog.text


@pytest.mark.slow
def test_a_server_that_answers_one_at_a_time_sees_no_timeout(directory):
    lock = asyncio.Lock()

    async def respond(call):
        async with lock:
            await asyncio.sleep(0.04)

    with FakeServer(respond, models=[WRITER, JUDGE]) as server:
        assert run_on(server, directory, settings={"writer.timeout": 2}).anchors(70).anchors == 70
    assert len(server.calls) == 70


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"writer.requests_per_minute": 600}, {"writer.tokens_per_minute": 90_000}])
def test_a_given_limit_is_kept(server, directory, limit):
    times = []
    server.respond = lambda call: times.append(time.monotonic())
    run_on(server, directory, settings=limit).anchors(6)
    assert times[-1] - times[0] >= 0.45
