import json
import random
import subprocess
import sys
from dataclasses import asdict

import pytest
from fake_server import FakeServer, completion

from storygen import StorygenError
from storygen.judging.calibration import calibrate
from storygen.judging.calibration_figures import ErrorRates, auc, auc_interval, best_threshold, error_rates
from storygen.recipe.bundled import bundled
from storygen.recipe.roles import ASPECTS, ROLES
from storygen.recipe.vocabulary import bundled_vocabulary

# This file's narration is not in the vocabulary.
SUMMARIES = bundled("data/sample/plot_summaries.jsonl")
ROWS = [json.loads(line) for line in SUMMARIES.read_text(encoding="utf-8").splitlines()]
VOCABULARY = bundled_vocabulary()


def knowing(call):
    """A judge that looks the story up. It sees that something was edited, but not what."""
    row = next((row for row in ROWS if row["anchor"] in call.prompt), None)
    if row is None:
        return call.scores(coherence=1)
    if "pivot_strength" in call.score_names:
        return call.scores(pivot_strength=5 if any(row[role] in call.prompt for role in ROLES[2:]) else 2)
    asked = {aspect: VOCABULARY[aspect][row["configs"]["anchor"][aspect]].description for aspect in ASPECTS}
    return call.scores(**{aspect: 4 if description in call.prompt else 3 for aspect, description in asked.items()})


def measure(respond, source=SUMMARIES, **options):
    with FakeServer(respond) as server:
        return calibrate(source, judge_url=server.url, progress=False, **{"limit": 6} | options), server.calls


def saved(folder, rows):
    path = folder / "tuples.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("pipeline", ["paper", "efficient"])
def test_a_judge_is_credited_with_what_it_knows(pipeline):
    found, calls = measure(knowing, pipeline=pipeline)
    assert (found.tuples, len(calls)) == (6, 48)
    perfect = dict.fromkeys((*ASPECTS, "coherence", "pivot_strength"), 1)
    assert found.auc == perfect | {"pivot_aspect": 0.5, "preservation": 0.5}
    assert found.errors["theme"] == [ErrorRates(1, 1, 0), ErrorRates(2, 1, 0), ErrorRates(3, 0, 0), ErrorRates(4, 0, 1)]
    suggested = {"coherence": 2, "pivot_strength": 2, "preservation": None}
    assert found.suggested_thresholds == dict.fromkeys(ASPECTS, 3) | suggested


def test_a_judge_that_passes_everything_is_at_chance():
    found, _ = measure(None, source=None)
    assert set(found.auc.values()) == {0.5} and set(found.suggested_thresholds.values()) == {None}


def test_unusable_replies_are_retried_then_counted():
    def respond(call):
        return completion("", finish="length") if call.chance() < 0.2 else knowing(call)

    found, calls = measure(respond, limit=12, settings={"retries.attempts": 2})
    assert found.auc["theme"] == 1
    assert 0 < found.unanswered["truncated"] == len(calls) - 96
    assert len({call.fingerprint for call in calls}) == len(calls)


def test_a_judge_that_never_answers_is_given_up_early():
    with FakeServer(lambda call: "I like it.") as server, pytest.raises(StorygenError, match="last was not_json"):
        calibrate(SUMMARIES, judge_url=server.url, concurrency=2, progress=False)
    assert len(server.calls) < 100


def test_tuples_that_cannot_be_tested_are_left_out(tmp_path):
    foreign = json.loads(json.dumps(ROWS[1]))
    foreign["configs"]["anchor"]["theme"] = "greed"
    bare = {role: ROWS[2][role] for role in ROLES}
    found, _ = measure(knowing, saved(tmp_path, [ROWS[0], foreign, bare]))
    assert found.tuples == 1
    with pytest.raises(StorygenError, match="1 with the unknown theme 'greed'; 1 without configs"):
        measure(knowing, saved(tmp_path, [foreign, bare]))
    with pytest.raises(StorygenError, match="--limit 0"):
        measure(knowing, limit=0)


def test_given_stories_cannot_be_tested_but_their_judge_can(tmp_path):
    given = json.loads(json.dumps(ROWS[1]))
    given["configs"]["anchor"] = dict.fromkeys(given["configs"]["anchor"])
    found, calls = measure(None, saved(tmp_path, [ROWS[0], given]), pipeline="grounded")
    assert (found.tuples, len(calls)) == (1, 8)


def test_the_order_of_a_file_does_not_change_what_is_asked(tmp_path):
    asked = [
        {call.fingerprint for call in measure(None, source)[1]} for source in (SUMMARIES, saved(tmp_path, ROWS[::-1]))
    ]
    assert asked[0] == asked[1]


@pytest.mark.slow
def test_an_embedded_judge(tiny_settings):
    found = calibrate(pipeline="local", limit=2, settings=tiny_settings, progress=False)
    assert len(found.errors["outcome"]) == 8 and not found.unanswered
    assert json.loads(json.dumps(asdict(found)))["auc"] == found.auc


@pytest.mark.slow
def test_the_command_needs_no_torch():
    program = "import sys; sys.modules.update(torch=None, sklearn=None); from storygen.cli.app import main; main()"
    with FakeServer(knowing) as server:
        command = [sys.executable, "-c", program, "calibrate", SUMMARIES, "--limit", "3", "--judge-url", server.url]
        table, data = (subprocess.run(command + more, capture_output=True, text=True) for more in ([], ["--json"]))
    assert "--set gates.thresholds.theme=3" in table.stdout and "a model was asked to write to" in table.stdout
    assert json.loads(data.stdout)["auc"]["outcome"] == 1


def test_figures():
    assert auc([1, 3, 3], [1, 2]) == pytest.approx(4.5 / 6)
    assert error_rates([2, 4.2], [1.2, 3])[2] == ErrorRates(2, 0.5, 0.5)
    assert best_threshold([4.2, 4.4], [1.2, 2.7], 2) == 3
    low, high = auc_interval(1, 10, 10)
    assert 0.7 < low < high == 1


def test_the_interval_covers_the_true_auc():
    chance, covered = random.Random(0), 0
    for _ in range(200):
        good, bad = ([chance.gauss(mean, 1) for _ in range(30)] for mean in (2**0.5, 0))
        low, high = auc_interval(auc(good, bad), 30, 30)
        covered += low <= 0.8413 <= high and high - low < 0.3
    assert covered >= 184
