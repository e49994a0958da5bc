"""Settings, filters, the order of tuples, and the analyses that need no model."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import toy_tuples, write_jsonl
from transformers import AutoTokenizer

from storygen.dataset.readers import read_tuples
from storygen.embedding.vectors import Vectors
from storygen.errors import StorygenError
from storygen.recipe.bundled import bundled
from storygen.recipe.roles import ROLES
from storygen.training.ablation import summarise
from storygen.training.centroid_accuracy import nearest_centroid
from storygen.training.ensemble import fit_weights
from storygen.training.order import read_annotations, shuffled_epochs, target_weights, weighted_windows, with_triples
from storygen.training.settings import DataSettings, load_settings, pipeline_for
from storygen.training.tuples import prepare
from storygen.training.validation import gaps

pytestmark = pytest.mark.slow


@pytest.fixture
def split(bert, tmp_path):
    def split(rows, **settings):
        tuples = read_tuples(write_jsonl(tmp_path / "tuples.jsonl", rows))
        return prepare(tuples, DataSettings(**settings), AutoTokenizer.from_pretrained(bert, model_max_length=64))

    return split


def test_paper_has_the_papers_hyperparameters():
    paper = load_settings("paper")
    assert (paper.backbone, paper.pooling, paper.dropout) == ("Qwen/Qwen3-Embedding-4B", "lasttoken", 0.1)
    assert (paper.learning_rate, paper.head_learning_rate, paper.weight_decay) == (8e-6, 1e-5, 0.01)
    assert (paper.batch_tuples, paper.steps, paper.warmup, paper.evaluation.every) == (4, 4000, 920, 5)
    assert (paper.loss.temperature, paper.loss.positives, paper.loss.queries) == (0.2, "inside", "anchors")
    assert paper.regulariser.model_dump() == {"kind": "cka", "weight": 0.05, "start": 920, "ramp": 450}
    assert (paper.sampling.window, paper.sampling.smoothing) == (16384, 0.4)
    assert (paper.data.min_score, paper.data.max_tokens, paper.data.roles) == (4, 512, list(ROLES))


def test_training_is_a_mapping_or_a_file_beside_the_pipeline_or_a_bundled_file(tmp_path):
    pipeline = tmp_path / "local.yaml"
    pipeline.write_text(bundled("pipelines/local.yaml").read_text())
    assert load_settings(pipeline) == load_settings("local")
    (tmp_path / "training").mkdir()
    (tmp_path / "training" / "local.yaml").write_text("backbone: mine")
    assert load_settings(pipeline).backbone == "mine"
    pipeline.write_text("training: {backbone: inline}")
    assert load_settings(pipeline).backbone == "inline"
    assert load_settings(pipeline, {"training": "efficient.yaml"}) == load_settings("efficient")


def test_a_run_trains_with_the_pipeline_that_made_it(tmp_path):
    (tmp_path / "recipe").mkdir()
    (tmp_path / "recipe" / "pipeline.yaml").write_text("name: local")
    assert [pipeline_for(None, data) for data in (tmp_path, [str(tmp_path)], None)] == ["local", "local", "paper"]
    assert pipeline_for("efficient", tmp_path) == "efficient"


def test_epochs_on_the_command_line_replace_the_files_steps():
    settings = load_settings("paper", {"training.epochs": 2})
    assert (settings.epochs, settings.steps, settings.schedule_steps) == (2, None, None)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"training.loss.temprature": 1}, "command line: training.loss.temprature: unknown key. Did you mean 'temp"),
        ({"steps": 1}, "Did you mean 'training.steps'"),
        ({"training.data.roles": ["anchor"]}, "needs anchor and positive"),
        ({"training.lora.rank": 4, "training.freeze_backbone": True}, "Unset one"),
        ({"training.heads": ["theme", "theme"]}, "twice"),
        ({"training.heads": ["whole"]}, "Add another head"),
        ({"training.centre": False}, "unset focus"),
    ],
)
def test_bad_settings(overrides, message):
    with pytest.raises(StorygenError, match=message):
        load_settings("local", overrides)


def test_filters_count_what_they_drop(split):
    rows = toy_tuples(20)
    rows[0]["scores"] = {"negative_theme": {"pivot_quality": 3}}
    rows[1]["scores"] = {"anchor": {"theme": 4, "course": 5}}
    rows[2]["positive"] = "word1 " * 29
    rows[3]["positive"] = "word1 " * 28
    found = split([*rows, rows[5]], max_tokens=30)
    assert found.counts.items() >= {"read": 21, "low_score": 1, "too_long": 1, "repeated": 1, "train": 16}.items()
    kept = found.train.stories("anchor") + found.held_out.stories("anchor")
    assert sorted(kept) == sorted(row["anchor"] for row in [rows[1], *rows[3:]])
    assert split(rows, roles=["anchor", "positive"]).counts["low_score"] == 0
    with pytest.raises(StorygenError, match=r"Only 0 of 20 tuples are left .* 19 with a story over 8 tokens"):
        split(rows, max_tokens=8)


@pytest.mark.parametrize(
    ("change", "max_tokens", "remedy"),
    [
        ({"scores": {"anchor": {"theme": 1}}}, 60, "lower training.data.min_score"),
        ({"positive": "word1 " * 50}, 40, "raise training.data.max_tokens"),
        ({"positive": "word1 " * 100}, 512, "choose a training.backbone that takes longer stories"),
    ],
)
def test_too_few_tuples_get_only_the_remedy_that_helps(split, change, max_tokens, remedy):
    with pytest.raises(StorygenError, match=rf"Generate more, or {remedy}\.$"):
        split([row | change for row in toy_tuples(5)], max_tokens=max_tokens)


def test_the_split_does_not_depend_on_the_order_of_rows(split):
    rows = toy_tuples(40)
    assert split(rows).held_out.stories(*ROLES) == split(rows[::-1]).held_out.stories(*ROLES)


def test_without_configs_only_a_tuples_own_stories_agree(split):
    tuples = split([row | {"configs": None} for row in toy_tuples(6)]).train
    anchors = tuples.labels_of("anchor")
    assert len(set(anchors[:, 0])) == 4
    assert (anchors == tuples.labels_of("positive")).all()
    assert (anchors == tuples.labels_of("negative_course")).tolist() == [[True, False, True]] * 4


def test_an_epoch_holds_no_tuple_twice():
    order = shuffled_epochs(tuples=10, batch=3, steps=7, seed=0)
    assert order.shape == (7, 3)
    assert len(set(order[:3].ravel())) == len(set(order[3:6].ravel())) == 9


def test_target_weights_by_hand(tmp_path):
    rows = [{"theme": theme, "course": "The Chase", "outcome": "none"} for theme in ("a", "a", "a", "none")]
    annotated = read_annotations(write_jsonl(tmp_path / "annotations.jsonl", rows))
    options = ["a", "b", "chase", "exile"]
    weights = target_weights(np.array([[0, 2, 3], [1, 2, 3]]), options, annotated, 0.4)
    course_and_outcome = (0.6 + 0.4 / 2) * (0.4 / 2)
    assert weights == pytest.approx(np.array([0.6 * 0.75 + 0.4 / 3, 0.4 / 3]) * course_and_outcome)
    with pytest.raises(StorygenError, match="none of its theme options"):
        target_weights(np.array([[1, 2, 3]]), options, annotated, 0.4)


def test_sampling_follows_the_weights_inside_a_moving_window():
    order = weighted_windows(np.tile([1.0, 3.0], 500), window=200, batch=2, steps=2000, seed=0)
    assert Counter(order.ravel() % 2)[1] / order.size == pytest.approx(0.75, abs=0.03)
    assert (order[:, 0] != order[:, 1]).all()
    narrow = weighted_windows(np.ones(1000), window=10, batch=2, steps=20, seed=0)
    assert 10 < len(set(narrow.ravel())) < 40


def test_the_ensemble_favours_good_heads_and_drops_a_misleading_one():
    random = np.random.default_rng(0)
    labels = random.random(2000) < 0.5
    margins = np.where(labels, 1, -1)[:, None] * [-0.05, 0.1, 0.05] + random.normal(0, 0.1, (2000, 3))
    prior = np.array([0.5, 0.25, 0.25])
    assert fit_weights(margins, labels, prior) == pytest.approx([0, 2 / 3, 1 / 3], abs=0.05)
    assert fit_weights(margins, labels, prior, shrinkage=0.5) == pytest.approx([1 / 4, 11 / 24, 7 / 24], abs=0.03)
    assert fit_weights(margins[:, [0, 0]], labels, np.array([0.5, 0.5])) == pytest.approx([0.5, 0.5])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(1, 30), st.integers(2, 8), st.integers(1, 50), st.floats(0.1, 3))
def test_triples_get_steps_of_their_own_and_are_used_equally_often(steps, batch, triples, epochs):
    order = shuffled_epochs(40, batch, steps, seed=0)
    mixed = with_triples(order, triples, epochs, seed=0)
    ranked = mixed[:, 0] < 0
    assert mixed[~ranked].tolist() == order.tolist()
    assert ranked[-1]
    uses = np.bincount(~mixed[ranked].ravel(), minlength=triples)
    assert len(uses) == triples
    assert uses.max() - uses.min() <= 1
    assert 0 <= uses.sum() - epochs * triples + 1e-9 < batch + 1e-9


def test_nearest_centroid_by_hand():
    fitted, scored = np.array([[1, 0], [1, 0.2], [0, 1]]), np.array([[1, 0.1], [0.9, 0], [0, 1], [0, 1]])
    assert nearest_centroid(fitted, np.array([5, 5, 8]), scored, np.array([5, 8, 8, 9])) == 0.5


def test_each_heads_gap_is_against_its_own_negative():
    by_role = np.array([[1, 0], [0.6, 0.8], [0, 1], [0.8, 0.6], [1, 0]])
    found = gaps(Vectors(np.repeat(by_role[:, None], 3, axis=1), ("theme", "course", "global"), (1, 1, 1)))
    assert [found[f"gap/{head}"] for head in ("theme", "course", "global")] == pytest.approx([0.6, -0.2, 0])


def test_a_variant_is_reported_by_the_subset_with_the_best_mean():
    row = summarise("cka", [{"theme": 0.9, "course": 0.7}, {"theme": 0.5, "course": 0.8}])
    assert (row["heads"], row["mean"], row["deviation"]) == ("course", 0.75, pytest.approx(0.1 / 2**0.5))
