from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from storygen.recipe.recipe import load_recipe
from storygen.recipe.roles import FIELDS, PIVOTS, ROLES
from storygen.recipe.sampler import Sampler
from storygen.recipe.vocabulary import option_id

RECIPE = load_recipe("efficient")
seeds, indices = st.integers(), st.integers(0, 10**8)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=40)


def sampler(seed):
    return Sampler(seed, RECIPE.pipeline.sampler, RECIPE.vocabulary, RECIPE.hints)


def changed(one, other):
    return {field for field in FIELDS if getattr(one, field) != getattr(other, field)}


def test_vocabularies_have_the_papers_sizes():
    paper = load_recipe("paper").vocabulary
    assert [len(paper[field]) for field in FIELDS] == [30, 40, 34, 10, 5, 3, 3]
    assert list(RECIPE.vocabulary["narration"]) == [*paper["narration"], "plot_summary"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Fate vs. Free Will", "fate_vs_free_will"),
        ("The Cost of Ambition", "cost_of_ambition"),
        ("Individual vs. The Collective", "individual_vs_the_collective"),
        ("Theft!", "theft"),
    ],
)
def test_option_ids(name, expected):
    assert option_id(name) == expected


@seeded
@given(seeds, indices, st.integers(0, 99))
def test_a_negative_differs_in_exactly_its_aspect(seed, index, draft):
    for role, aspect in PIVOTS.items():
        assert changed(sampler(seed).anchor(index), sampler(seed).config(index, role, draft)) == {aspect}


@seeded
@given(seeds, indices)
def test_a_positive_differs_in_style_alone(seed, index):
    anchor, positive = sampler(seed).anchor(index), sampler(seed).config(index, "positive")
    assert anchor.length == "short"
    assert changed(anchor, positive) - {"length"} == {"setting", "narration", "syntax"}


@seeded
@given(seeds, st.permutations([(index, role) for index in range(4) for role in ROLES]))
def test_the_order_of_draws_changes_nothing(seed, order):
    shared = sampler(seed)
    assert [shared.config(*place) for place in order] == [sampler(seed).config(*place) for place in order]


@seeded
@given(seeds, indices)
def test_a_redraw_takes_a_new_option(seed, index):
    drawn = [sampler(seed).config(index, "negative_course", draft).course for draft in range(8)]
    assert drawn[::2] == drawn[1::2]
    assert len(set(drawn)) == 4


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, -(2**70)])
def test_draws_are_uniform(seed):
    settings = RECIPE.pipeline.sampler.model_copy(update={"forbidden": []})
    draw, count = Sampler(seed, settings, RECIPE.vocabulary, RECIPE.hints), 4000
    anchors = [draw.anchor(index) for index in range(count)]
    for field in FIELDS[:-1]:
        seen = Counter(getattr(anchor, field) for anchor in anchors)
        assert chisquare([seen[option] for option in RECIPE.vocabulary[field]]).pvalue > 1e-5
    for role, aspect in PIVOTS.items():
        ids = list(RECIPE.vocabulary[aspect])
        pairs = ((getattr(a, aspect), getattr(draw.config(i, role), aspect)) for i, a in enumerate(anchors))
        steps = Counter((ids.index(new) - ids.index(old)) % len(ids) for old, new in pairs)
        assert chisquare([steps[step] for step in range(1, len(ids))]).pvalue > 1e-5
    lengths = Counter(draw.config(index, "positive").length for index in range(count))
    expected = [0.6 * count, 0.2 * count, 0.2 * count]
    assert chisquare([lengths[name] for name in ("short", "medium", "long")], expected).pvalue > 1e-5
