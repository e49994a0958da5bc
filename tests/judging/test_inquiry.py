import json

import pytest
from fake_batches import FakeBatchApi, answered, lines_of, save
from fake_server import JUDGE, FakeServer, failure

from storygen import StorygenError, annotate, calibrate, compare_by_llm
from storygen.judging.inquiry import Batch
from storygen.recipe.sampler import digest

LABELS = {"theme": "hubris", "course": "chase", "outcome": "exile"}
STORIES = [f"Story {number}." for number in range(4)]


def labelling(call):
    return failure(400, "maximum context length") if "Story 1." in call.prompt else json.dumps(LABELS)


def asked(server):
    return [call for call in server.calls if "Story" in call.prompt]


def test_an_over_long_story_is_left_out_and_alone_asked_again(tmp_path, server, caplog):
    server.respond, job = labelling, {"out": tmp_path / "labels.jsonl", "judge_url": server.url}
    assert [row["text"] for row in annotate(STORIES, **job)] == ["Story 0.", "Story 2.", "Story 3."]
    assert "Left out 1 of 4 stories, beginning 'Story 1.'" in caplog.text and "maximum context length" in caplog.text
    server.respond, server.calls = lambda call: json.dumps(LABELS), []
    assert len(annotate(STORIES, **job)) == 4 and len(asked(server)) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["labels.jsonl"]


def test_no_answer_at_all_is_an_error(tmp_path, server):
    server.respond = lambda call: json.dumps(LABELS | {"theme": "no such theme"})
    with pytest.raises(StorygenError, match="no usable reply to 4 questions"):
        annotate(STORIES, out=tmp_path / "labels.jsonl", judge_url=server.url)
    assert len({call.body["seed"] for call in asked(server)}) == 16 and not (tmp_path / "labels.jsonl").exists()


def test_a_released_answers_file_resumes(tmp_path, server):
    server.respond = lambda call: json.dumps(LABELS)
    annotate(STORIES[:1], judge_url=server.url)
    line = json.dumps([digest(JUDGE, 0, 0, asked(server)[0].prompt), LABELS | {"outcome": "none"}])
    (tmp_path / "labels.jsonl.answers").write_text(f'\n{line}\n["torn", {{"the\n7\n[[], {{}}]')
    server.calls = []
    rows = annotate(STORIES[:2], out=tmp_path / "labels.jsonl", judge_url=server.url)
    assert [row["outcome"] for row in rows] == ["none", "exile"] and len(asked(server)) == 1


def test_a_triple_without_votes_is_named(caplog):
    vote = json.dumps({"closer": 1, "confidence": 3})
    with FakeServer(lambda call: failure(400) if "Long" in call.prompt else vote) as server:
        assert compare_by_llm([("Short.", "a", "b"), ("Long.", "a", "b")], judge_url=server.url) == [False, False]
    assert "1 triples got no vote and go to text_b, as ties do: 2." in caplog.text


def test_the_cap_counts_earlier_tries(cli, tmp_path, server):
    server.respond = lambda call: json.dumps(LABELS)
    stories = save(tmp_path / "stories.jsonl", [{"text": f"Story {number}."} for number in range(40)])
    command = ("annotate", stories, "--out", tmp_path / "out.jsonl", "--judge-url", server.url)
    for cap, code in ((25, 1), (25, 1), (40, 0)):
        assert cli(*command, "--judge-prices", 0, 20000, "--max-cost", cap).code == code and len(asked(server)) == cap
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.jsonl", "stories.jsonl"]


def test_questions_go_round_in_batch_files_until_answered_or_given_up(cli, tmp_path):
    def respond(call):
        return (400, "maximum context length") if "Story 1." in call.prompt else json.dumps(LABELS)

    stories = save(tmp_path / "stories.jsonl", [{"text": text} for text in STORIES])
    command, out = ("annotate", stories, "--out", tmp_path / "out.jsonl"), tmp_path / "requests"
    assert cli(*command, "--batch-export", out).code == 0
    results = save(tmp_path / "results.jsonl", answered(out.iterdir(), respond))
    partly = cli(*command, "--batch-import", results)
    assert partly.code == 1 and "1 of 4 questions are still open" in partly.err
    sizes = []
    while "Wrote 3 model-labelled" not in cli(*command, "--batch-import", results, "--batch-export", out).out:
        sizes.append(len(lines_of(save(results, answered(out.iterdir(), respond)))))
    assert sizes == [1, 1, 1] and not any(out.iterdir())


@pytest.mark.slow
def test_calibrate_through_the_batch_api(tmp_path):
    with pytest.raises(StorygenError, match="need --out"):
        calibrate(limit=2, batch=Batch(api=True))
    with FakeBatchApi() as api:
        found = calibrate(limit=2, judge_url=api.url, out=tmp_path / "judge.json", batch=Batch(api=True))
    assert len(api.submitted) == 16 and json.loads((tmp_path / "judge.json").read_text())["auc"] == found.auc
    assert [path.name for path in tmp_path.iterdir()] == ["judge.json"]
