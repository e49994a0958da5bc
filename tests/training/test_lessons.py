"""Training on retellings and rankings."""

import json
import math
import random
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import FILLER, OPTIONS, quick, save_bert, toy_tuples, write_jsonl

from storygen.embedding.evaluation import evaluate
from storygen.errors import StorygenError
from storygen.recipe.roles import FIELDS, PAIR
from storygen.training.fitting import job_settings, train
from storygen.training.lessons import Lesson, Lessons, usable_lessons
from storygen.training.losses.listwise import plackett_luce
from storygen.training.losses.objective import AspectLoss
from storygen.training.material import Ranking
from storygen.training.plan import Plan, plan_steps
from storygen.training.settings import TrainingSettings, load_settings

pytestmark = pytest.mark.slow


def test_plackett_luce_by_hand():
    # To story 0, the others weigh 5, 1 and 2; the last is of another group.
    similarities = torch.tensor([[100.0, 5, 1, 2, 50]] * 5).log() / 2
    loss = plackett_luce(similarities, [(0, [1, 2], [0, 1, 2, 3])], 0.5)
    assert loss.item() == pytest.approx(-math.log(5 / 8 * 1 / 3) / 2)
    assert plackett_luce(similarities, [], 0.5) == 0


def test_a_lesson_moves_only_the_whole_head_in_any_order_and_without_its_filler():
    lesson = Lesson(list("abcd"), [5, -2, 6, 5], [(0, [2], [0, 1, 2])])
    recipe = TrainingSettings(backbone="x", heads=["theme", "whole"], centre=True)
    objective = AspectLoss(None, recipe, plan=Plan(None, [], [lesson], []))
    vectors = torch.randn(5, 2, 6, generator=torch.Generator().manual_seed(0), requires_grad=True)
    labels, order = torch.tensor([[0, place] for place in range(5)]), [4, 2, 0, 3, 1]
    terms = objective.terms(vectors[order], labels[order])
    torch.testing.assert_close(terms, objective.terms(vectors[:4], labels[:4]))
    assert min(terms.values()) > 0
    sum(terms.values()).backward()
    assert vectors.grad.any(dim=-1).tolist() == [[False, True]] * 4 + [[False, False]]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(4, 40), st.integers(0, 12), st.integers(2, 16), st.integers(0, 9))
def test_an_epoch_has_every_ranking_once_and_every_plot_told_once(plots, groups, size, seed):
    draw = random.Random(seed)
    tellings = [[f"plot {n}", f"outline {n}"] for n in range(plots)]
    rankings = [Ranking([f"plot {n}" for n in draw.sample(range(plots + 3), 4)], {1: [3, 0]}) for _ in range(groups)]
    lessons = next(Lessons(tellings, rankings).epochs(size, seed))
    assert lessons == next(Lessons(tellings, rankings).epochs(size, seed))
    found = [[one.stories[n] for n in (own, *near, *group)] for one in lessons for own, near, group in one.rankings]
    assert sorted(found) == sorted([stories[n] for n in (1, 3, 0, 0, 1, 2, 3)] for stories, _ in rankings)
    outlines = Counter(story for lesson in lessons for story in lesson.stories if story.startswith("outline"))
    assert set(outlines.values()) == {1}
    # The one plot that no group holds has nothing to be told from.
    assert len(outlines) >= plots - 1
    for lesson in lessons:
        numbers = [story.split()[1] for story in lesson.stories]
        assert len(set(numbers)) == len(set(lesson.plots)) == len(set(zip(numbers, lesson.plots, strict=True)))


def test_a_long_or_repeated_story_leaves_its_group_and_the_rest_keep_their_order():
    ranking = Ranking(["a", "long", "b", "c", "a"], {0: [1, 3, 2], 1: [0], 2: [1], 4: [2]})
    lessons = usable_lessons([["a", "long"], ["b", "long", "b2"], ["b", "b3"]], [ranking], {"long"})
    assert lessons == Lessons([["b", "b2", "b3"]], [Ranking(["a", "b", "c"], {0: [2, 1]})])


@pytest.mark.parametrize(("changes", "expected"), [({}, (5, 15)), ({"epochs": 2}, (10, 30)), ({"steps": 8}, (2, 6))])
def test_tuples_and_lessons_take_turns_throughout(changes, expected):
    recipe = TrainingSettings(backbone="x", batch_plots=2, **changes)
    plan = plan_steps(recipe, range(20), Lessons([[f"a{n}", f"b{n}"] for n in range(30)], []), [])
    of_tuples = plan.order[:, 0] < 20
    assert (of_tuples.sum(), len(plan.lessons)) == expected
    assert of_tuples.tolist() == [True, False, False, False] * expected[0]
    assert [plan.lesson_at(position) for position in plan.order[~of_tuples, 0]] == plan.lessons


def test_retellings_and_rankings_each_teach_what_the_other_does_not(bert, toy_data, tmp_path):
    """Retellings share a plot's first word, and the judge ranks by its second. Nothing else is worth a thought."""
    draw, folder = random.Random(0), tmp_path / "plots"

    def story(first, second):
        return " ".join([FILLER[first], FILLER[10 + second], *draw.choices(FILLER[20:], k=4)])

    def ranked(start):
        ids = list(range(start, start + 12))
        return {"ids": ids, "nearest": {own: [n for n in ids if n != own and n % 4 == own % 4] for own in ids}}

    folder.mkdir()
    firsts = draw.choices(range(10), k=600)
    write_jsonl(folder / "plots.jsonl", [{"id": n, "text": story(firsts[n], n % 4)} for n in range(600)])
    retold = [{"id": n, "retelling": story(firsts[n], draw.randrange(4))} for n in range(600)]
    write_jsonl(folder / "retellings.jsonl", retold)
    write_jsonl(folder / "rankings.jsonl", map(ranked, range(0, 600, 12)))
    changes = quick(bert, steps=None, trained_layers=None, update_share=1, learning_rate=1e-2, evaluation__every=100)
    result = train(tmp_path / "model", data=[folder, toy_data], pipeline="local", settings=changes)
    assert (result["retold"], result["rankings"], result["tuples"]["read"]) == (600, 50, 120)
    for triples in (
        [(story(n % 10, 0), story(n % 10, 1), story((n + 1) % 10, 2), True) for n in range(100)],
        [(story(0, n % 4), story(1, n % 4), story(2, (n + 1) % 4), True) for n in range(100)],
    ):
        scores = evaluate(triples, tmp_path / "model", against="untrained")
        assert scores["accuracy"] > 0.8
        assert scores["against"]["p"] < 0.01
    write_jsonl(folder / "rankings.jsonl", [ranked(0)])
    with pytest.raises(StorygenError, match="another set of retellings and rankings"):
        train(tmp_path / "model", data=[folder, toy_data], pipeline="local", settings=changes)


def test_rankings_alone_are_joined_by_the_samples_tuples(tmp_path):
    row = {"ids": [1, 2, 3], "stories": FILLER[:3], "nearest": {"1": [2]}}
    changes = quick(save_bert(tmp_path / "bert", positions=512), steps=2, evaluation__centroid_tuples=10)
    job = {"data": write_jsonl(tmp_path / "ranked.jsonl", [row] * 2), "pipeline": "local"}
    result = train(tmp_path / "model", **job, settings=changes | {"training.data.max_held_out": 2})
    assert (result["rankings"], result["tuples"]["read"]) == (2, 400)
    write_jsonl(job["data"], [row | {"stories": ["word1 " * 600, "word2", "word3"]}] * 2)
    with pytest.raises(StorygenError, match="1 stories are over 512 tokens"):
        train(tmp_path / "other", **job, settings=changes)


def test_pairs_that_retell_given_stories_are_lessons_unless_held_out(bert, tmp_path, caplog):
    configs = {role: dict.fromkeys(FIELDS) for role in PAIR}
    rows = [
        {role: row[role] for role in PAIR} | {"outline": f"{OPTIONS['theme'][0]} {FILLER[n]}", "configs": configs}
        for n, row in enumerate(toy_tuples(20))
    ]
    rows[0]["anchor"] = "Der Dieb bringt die Krone zur Stadt und wird mit dem König gehängt."
    data = write_jsonl(tmp_path / "pairs.jsonl", rows)
    result = train(tmp_path / "model", data=data, pipeline="local", settings=quick(bert, steps=3))
    assert (result["retold"], result["tuples"]["without_configs"], result["steps"]) == (18, 20, 3)
    history = json.loads((tmp_path / "model" / "training" / "result.json").read_text())["history"]
    assert np.any([entry.get("loss_retellings") for entry in history])
    assert "--set training.mask_names=false" in caplog.text


def test_a_revision_belongs_to_its_backbone_and_released_jobs_still_match():
    assert len(load_settings("local").revision) == 40
    assert load_settings("local", {"training.backbone": "other"}).revision is None
    assert load_settings("local", {"training.revision": "v2", "training.backbone": "other"}).revision == "v2"
    job = job_settings(load_settings("paper"))
    assert not {"batch_plots", "sample_retellings"} & {*job, *job["data"]}
