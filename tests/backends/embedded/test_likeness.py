"""The local pipeline on given stories."""

import pytest
from given_stories import save_stories
from helpers import rows

from storygen import Run
from storygen.dataset.readers import read_tuples
from storygen.recipe.roles import PIVOT_SCORES, PIVOTS, STORY_SCORES
from storygen.recipe.sentences import beginning

pytestmark = pytest.mark.slow

ANCHOR = "Ada was king. The ship fell to the fire. They ran home. Dr. Bo won the gold. She lost it in the end."


def test_a_given_story_is_retold_and_compared_with_no_entailment_model(tiny_settings, tmp_path, directory):
    settings = {"judge.model": "never-loaded", "gates": {"thresholds": dict.fromkeys(STORY_SCORES + PIVOT_SCORES)}}
    stories = save_stories(tmp_path / "mine.jsonl", [ANCHOR])
    Run(directory, pipeline="local", stories=stories, settings=tiny_settings | settings, progress=False).run()
    (row,) = rows(directory)
    assert row["anchor"] == ANCHOR
    assert row["negative_outcome"].startswith(beginning(row["positive"], 0.6))
    assert all(1 <= score <= 5 for role in ("positive", *PIVOTS) for score in row["scores"][role].values())
    assert next(read_tuples(directory))["provenance"]["judge"] == tiny_settings["judge.embedded.topic_model"]
