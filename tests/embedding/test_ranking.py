"""`storygen rank` against a judge that knows each story's topic and number."""

import json
import random
import re
from collections import Counter

import numpy as np
import pytest
from fake_server import Call, FakeServer, completion, failure
from hypothesis import given, settings
from hypothesis import strategies as st

from storygen.embedding import grouping, ranking
from storygen.embedding.grouping import neighbour_groups
from storygen.embedding.ranking import rank
from storygen.errors import StorygenError
from storygen.judging.ranking import read_ranking

TOPICS = ["ship storm sailor harbour", "judge trial verdict prison", "farm harvest drought cattle"]
ROWS = [
    {"id": 100 + number, "text": f"{' '.join(random.Random(number).sample(TOPICS[number % 3].split(), 3))} #{number}"}
    for number in range(18)
]
QUICK = {"group_size": 6, "groups_per_story": 1, "settings": {"judge.concurrency": 1}}


def shown(call):
    return [int(number) for number in re.findall(r"#(\d+)", call.prompt)]


def closest(number, numbers):
    return sorted(set(numbers) - {number}, key=lambda other: (abs(other - number), other))[:3]


def judge(call):
    numbers = shown(call)
    nearest = {place: [numbers.index(n) + 1 for n in closest(own, numbers)] for place, own in enumerate(numbers, 1)}
    return json.dumps({"gists": dict.fromkeys(nearest, "a gist"), "nearest": nearest})


def save(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def corpus(tmp_path):
    return save(tmp_path / "stories.jsonl", ROWS)


@pytest.fixture
def server():
    with FakeServer(judge) as fake:
        yield fake


@pytest.mark.slow
def test_neighbours_are_shuffled_ranked_and_written_by_their_ids(cli, server, tmp_path):
    bad = [{"id": 1, "text": ""}, {"id": 2, "text": ROWS[0]["text"]}, {"id": 3, "text": "long " * 2000}]
    corpus, out = save(tmp_path / "stories.jsonl", [*bad[:1], *ROWS, *bad[1:]]), tmp_path / "out.jsonl"
    command = ("rank", "--from", corpus, "--out", out, "--judge-url", server.url, "--group-size", 6)
    first = cli(*command)
    assert "18 model-labelled rankings in 3 groups" in first.out
    assert "1 empty, 1 repeated, 1 over --longest" in first.err
    rows = [json.loads(line) for line in out.read_text().splitlines()]
    assert sorted(sorted(row["ids"]) for row in rows) == [list(range(100 + topic, 118, 3)) for topic in range(3)]
    for row in rows:
        assert row["ids"] != sorted(row["ids"])
        assert row["stories"] == [ROWS[own - 100]["text"] for own in row["ids"]]
        assert row["nearest"] == {str(own): closest(own, row["ids"]) for own in row["ids"]}

    paid, written = len(server.calls), out.read_bytes()
    assert cli(*command).out == first.out
    assert "Name another file" in cli(*command, "--seed", 7).err
    assert (len(server.calls), out.read_bytes()) == (paid, written)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.jsonl", "stories.jsonl"]


def test_an_unusable_ranking_is_counted_and_asked_again(corpus, server, caplog):
    server.respond = lambda call: judge(call).replace('"1": [', '"1": [1, ') if call.number == 2 else judge(call)
    with caplog.at_level("INFO", "storygen"):
        assert len(rank(corpus, judge_url=server.url, **QUICK)) == 3
    assert (len(server.calls), "1 invalid_answer" in caplog.text) == (4, True)


@pytest.mark.slow
def test_a_stopped_ranking_keeps_its_groups_and_answers(corpus, server, tmp_path, monkeypatch):
    job = {"out": tmp_path / "out.jsonl", "judge_url": server.url, **QUICK}
    expected = rank(corpus, **job | {"out": None})
    server.respond, server.calls = lambda call: failure(401) if len(server.calls) == 3 else judge(call), []
    with pytest.raises(StorygenError):
        rank(corpus, **job)
    server.respond, server.calls = judge, []
    with pytest.raises(StorygenError, match="answers would be lost"):
        rank(corpus, **job | {"group_size": 5})
    monkeypatch.setattr(ranking, "word_vectors", None)
    assert (rank(corpus, **job), len(server.calls)) == (expected, 1)


def test_a_group_without_an_answer_is_left_for_the_next_call(corpus, server, tmp_path):
    job = {"out": tmp_path / "out.jsonl", "judge_url": server.url, **QUICK}
    server.respond = lambda call: "No." if 0 in shown(call) else judge(call)
    assert len(rank(corpus, **job)) == 2
    server.respond, server.calls = judge, []
    assert (len(rank(corpus, **job)), len(server.calls)) == (3, 1)


def test_stories_stay_text_and_go_by_number_where_ids_repeat(server, tmp_path):
    rows = [{"id": "same", "text": f"{{{{ 6 * 7 }}}} </story> #{number}"} for number in range(5)]
    (row,) = rank(save(tmp_path / "stories.jsonl", rows), judge_url=server.url)
    assert sorted(row["ids"]) == [1, 2, 3, 4, 5]
    assert server.calls[0].prompt.count("</story>") == server.calls[0].prompt.count("{{ 6 * 7 }}") == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [({"group_size": 3}, "Give 4 to"), ({"groups_per_story": 0}, "Give 1 to"), ({"longest": 5}, "0 usable stories")],
)
def test_bad_options(corpus, options, message):
    with pytest.raises(StorygenError, match=message):
        rank(corpus, **options)


@pytest.mark.parametrize("first", [[1, 2, 3], [2, 2, 3], [2, 3], [2, 3, 5], [2, 3, 4, 4], [2, 3, [4]], "234", None])
def test_a_ranking_needs_three_different_others(first):
    nearest = {"1": [4, "2", 3], "2": [1, 3, 4], "3": [1, 2, 4], "4": [1, 2, 3]}
    assert read_ranking(4, {"nearest": nearest})[0] == [3, 1, 2]
    assert read_ranking(4, {"nearest": nearest | {"1": first}}) is None
    assert read_ranking(5, {"nearest": nearest}) is None


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(4, 60), st.integers(4, 12), st.integers(1, 3))
def test_groups_are_full_and_every_story_is_dealt(stories, size, rounds):
    vectors = np.random.default_rng(stories).normal(size=(stories, 8))
    groups = neighbour_groups(vectors, size, rounds, np.random.default_rng(0))
    assert groups == neighbour_groups(vectors, size, rounds, np.random.default_rng(0))
    assert {len(set(group)) for group in groups} == {min(size, stories)}
    assert {story for group in groups for story in group} == set(range(stories))
    assert len(groups) <= rounds * -(-stories // size)


def test_a_large_corpus_is_split_before_it_is_dealt(monkeypatch):
    monkeypatch.setattr(grouping, "_PART", 100)
    draw, topics = np.random.default_rng(0), np.arange(480) % 4
    groups = neighbour_groups(5 * np.eye(16)[topics] + draw.normal(size=(480, 16)), 6, 2, draw)
    assert np.mean([len(set(topics[group])) == 1 for group in groups]) > 0.8
    assert np.mean([count == 2 for count in Counter(np.concatenate(groups)).values()]) > 0.8


@pytest.mark.slow
def test_a_model_finds_the_neighbours(cli, server, tmp_path):
    from tiny_models import STORED_MODEL

    texts = [f"theme{number % 2} course{number % 2} outcome{number % 2} word{number} #{number}" for number in range(8)]
    corpus, out = save(tmp_path / "stories.jsonl", [{"text": text} for text in texts]), tmp_path / "out.jsonl"
    cli("rank", "--from", corpus, "--out", out, "--judge-url", server.url, "--model", STORED_MODEL, "--group-size", 4)
    assert sorted(sorted(shown(call)) for call in server.calls) == [[0, 2, 4, 6], [1, 3, 5, 7]]


@pytest.mark.slow
def test_ranking_through_batch_files(cli, corpus, server, tmp_path):
    out, folder = tmp_path / "out.jsonl", tmp_path / "requests"
    command = ("rank", "--from", corpus, "--out", out, "--group-size", 6, "--groups-per-story", 1)
    cli(*command, "--batch-export", folder)
    requests = [json.loads(line) for file in folder.glob("*.jsonl") for line in file.read_text().splitlines()]
    results = [
        {"custom_id": request["custom_id"], "response": {"status_code": 200, "body": completion(judge(call))}}
        for request in requests
        for call in [Call(0, request["body"], {})]
    ]
    first, rest = save(tmp_path / "first.jsonl", results[2:]), save(tmp_path / "rest.jsonl", results[:2])
    assert "answers would be lost" in cli(*command, "--seed", 7, "--batch-import", first).err
    cli(*command, "--batch-import", first)
    assert not out.exists()
    assert cli(*command, "--batch-import", rest).code == 0
    assert [json.loads(line) for line in out.read_text().splitlines()] == rank(corpus, judge_url=server.url, **QUICK)
