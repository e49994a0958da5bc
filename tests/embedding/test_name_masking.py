"""The rules are part of the model format, so no expected text here may change."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storygen.embedding.name_masking import mask_names

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("story", "masked"),
    [
        ("A spy follows Maria Keller to Paris.", "A spy follows X to X."),
        ("Tom steals a boat. Later Tom sinks it.", "X steals a boat. Later X sinks it."),
        ("Hunger drives them out. They find no food.", "Hunger drives them out. They find no food."),
        ("Dr. Watts meets Joan of Arc and O'Hara at last.", "X meets X and X at last."),
        ("The clerk Zoë (Ann Lee) takes Jean-Luc's coat.", "The clerk X takes X's coat."),
        ('She says, "Run home," and I do.', 'She says, "Run home," and I do.'),
        ("A KING LOSES HIS CROWN.", "A KING LOSES HIS CROWN."),
        ("国王失去了王冠。", "国王失去了王冠。"),
        ("", ""),
    ],
)
def test_names_become_x(story, masked):
    assert mask_names(story) == masked


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(["thief", "flees", "The", "NAME", "NAME", ".", ",", '"', "\n", "é", "7"]), max_size=30))
def test_which_name_it_was_leaves_no_trace_and_other_words_stay(words):
    story = " ".join(["a boy once met", "NAME", *words, *["and so on"] * 3])
    masked = mask_names(story.replace("NAME", "Ada"))
    assert masked == mask_names(story.replace("NAME", "Bartholomew"))
    assert [word for word in masked.split() if word != "X"] == [word for word in story.split() if word != "NAME"]
