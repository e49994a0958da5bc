"""Replies that look finished and are not. The addresses are public reports of each."""

import json

import pytest
from fake_server import completion, failure
from helpers import records, rows, run_on

from storygen import Run, StorygenError
from storygen.recipe.roles import STORY_SCORES

STORY = "Ines sold the ferry to pay for the bridge, and when it opened nobody remembered to invite her."
GOOD = dict.fromkeys(STORY_SCORES, 4)

BAD_STORIES = [
    # https://github.com/vllm-project/vllm/issues/45736
    ("empty", completion(None, reasoning="I have planned the story.")),
    ("empty", completion(" \n")),
    # https://github.com/vllm-project/vllm/pull/47062
    ("marker", completion(f"<|channel|>analysis<|message|>{STORY}")),
    ("marker", completion(f"<think>{STORY}")),
    ("marker", completion(f"{STORY} \ud83d")),
    # https://github.com/texttron/BrowseComp-Plus/issues/15
    ("truncated", completion(None, "length")),
    ("truncated", completion(STORY, "length")),
    ("repetition", completion(STORY, "repetition")),
    ("aborted", completion(STORY, "abort")),
    ("unfinished", completion(STORY, None)),
    ("refused", completion("I\u2019m sorry, but I can\u2019t help with that.")),
    ("refused", completion("I cannot write a story that depicts this, but I would gladly suggest something else.")),
    ("refused", completion(None, refusal="No.")),
    ("refused", completion(STORY, "content_filter")),
    ("garbled", completion("!" * 300)),
    ("too_short", completion("The end.")),
]
BAD_SCORES = [
    # https://github.com/vllm-project/vllm/issues/38696
    ("truncated", completion('{"coherence": 4,' + " " * 500, "length")),
    # https://github.com/vllm-project/vllm/issues/53975
    ("not_json", completion("A fine story. I would give it four out of five.")),
    # https://github.com/vllm-project/vllm/issues/22507
    ("empty", completion(f"Perhaps {json.dumps(GOOD)}</think>")),
    ("empty", completion(None, reasoning=json.dumps(GOOD))),
    ("missing_score", completion('{"coherence": 4}')),
    *[("out_of_range", completion(json.dumps(GOOD | {"theme": bad}))) for bad in (0, float("nan"))],
    ("unclear_score", completion(json.dumps(GOOD | {"theme": "3 or 4"}))),
]


@pytest.mark.parametrize(
    ("side", "reason", "reply"), [("writer", *bad) for bad in BAD_STORIES] + [("judge", *bad) for bad in BAD_SCORES]
)
def test_an_unusable_reply_is_counted_and_retried_with_a_new_seed(server, directory, side, reason, reply):
    place = 0 if side == "writer" else 1
    server.respond = lambda call: reply if call.number == place + 1 else None
    status = run_on(server, directory, concurrency=1).run(1)
    assert (status.accepted, status.unusable_replies) == (1, {f"{side}: {reason}": 1})
    failed, retried = server.calls[place : place + 2]
    assert failed.prompt == retried.prompt
    assert failed.body["seed"] != retried.body["seed"]
    assert rows(directory)[0]["anchor"] == server.calls[1 - place].story()
    assert rows(directory)[0]["scores"]["anchor"] == dict.fromkeys(STORY_SCORES, 5)


@pytest.mark.parametrize(("field", "warnings"), [("reasoning", 0), ("reasoning_content", 0), ("other", 1)])
def test_a_judge_that_does_not_think_is_warned_of(server, directory, caplog, field, warnings):
    # https://github.com/vllm-project/vllm/issues/47027, https://github.com/vllm-project/vllm/pull/50624
    server.respond = lambda call: completion(call.scores(), **{field: "Thinking."}) if call.judging else None
    run_on(server, directory).run(1)
    assert caplog.text.count("--reasoning-parser") == warnings


def test_requests_cap_tokens_and_hold_nothing_that_breaks_reasoning(server, directory):
    # https://github.com/vllm-project/vllm/issues/38499
    run_on(server, directory).run(1)
    for call in server.calls:
        assert call.body["max_tokens"] > 0
        assert not {"stop", "guided_json", "include_reasoning"} & set(call.body)
        assert call.judging == (call.body.get("response_format", {}).get("type") == "json_schema")


def test_a_higher_token_limit_redoes_only_what_was_cut_off(server, directory):
    # https://github.com/bespokelabsai/curator/issues/697
    def respond(call):
        return completion(None, "length") if call.chance() < 0.3 and call.body["max_tokens"] < 5000 else None

    server.respond = respond
    cut_off = run_on(server, directory).anchors(20).rejections["anchor: truncated"]
    server.calls.clear()
    status = Run(directory, settings={"writer.max_tokens": 6000}).anchors(20)
    assert (status.anchors, status.rejected, len(server.calls)) == (20, 0, cut_off)


def test_the_order_of_keys_in_replies_never_changes_the_schema(server, directory):
    # https://github.com/argilla-io/distilabel/issues/935
    def respond(call):
        names = call.score_names[:: 1 if call.chance() < 0.5 else -1]
        return (
            json.dumps({"note": "extra"} | dict.fromkeys(names, 4.0 if call.chance() < 0.3 else 4)) if names else None
        )

    server.respond = respond
    run_on(server, directory).run(6)
    assert {json.dumps(row["scores"]["anchor"]) for row in rows(directory)} == {json.dumps(dict.fromkeys(GOOD, 4.0))}


@pytest.mark.parametrize(
    ("reason", "answer"),
    [("empty", lambda: completion("")), ("bad_request", lambda: failure(400)), ("server_error", lambda: failure(500))],
)
@pytest.mark.slow
def test_one_bad_row_never_stops_a_run(server, directory, reason, answer):
    run = run_on(server, directory, settings={"retries.attempts": 2})
    poison = Run(directory, pipeline="paper").preview(2).stories["anchor"].prompts["write"]
    server.respond = lambda call: answer() if call.prompt == poison else None
    status = run.run(5)
    assert (status.accepted, status.rejections, status.pending) == (4, {f"anchor: {reason}": 1}, 0)


@pytest.mark.parametrize("n", [2, 5000])
@pytest.mark.slow
def test_a_run_of_unusable_replies_stops_early_and_costs_no_story(server, directory, n):
    server.respond = lambda call: completion(None, "length")
    run = run_on(server, directory, concurrency=8)
    with pytest.raises(StorygenError, match=r"truncated(.|\n)*writer\.max_tokens"):
        run.run(n)
    assert len(server.calls) < 400
    assert (run.status().rejected, run.status().pending) == (0, n)
    server.respond = None
    assert run.run(2).accepted == 2


@pytest.mark.slow
def test_fast_failures_of_a_few_rows_do_not_stop_a_run(server, directory):
    server.respond = lambda call: failure(400) if call.chance() < 0.5 else None
    assert run_on(server, directory).anchors(120).anchors > 40


def test_a_judge_that_rejects_everything_stops_the_run(server, directory):
    server.respond = lambda call: call.scores(outcome=1) if call.judging else None
    with pytest.raises(StorygenError, match=r"nearly every tuple is rejected.*anchor: low_outcome"):
        run_on(server, directory, settings={"limits.trial": 20}).run(tuples=3)
    assert len(records(directory)) < 60
