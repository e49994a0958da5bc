"""Weights, forbidden pairs and the language."""

from collections import Counter

import pytest
import yaml
from helpers import run_on
from scipy.stats import chisquare

from storygen import StorygenError
from storygen.generate.gates import Gatekeeper
from storygen.recipe.fingerprint import Fingerprints
from storygen.recipe.recipe import load_recipe
from storygen.recipe.roles import ROLES


@pytest.fixture
def weighed(tmp_path):
    def settings(field, **weights):
        options = [{"name": name, "description": f"On {name}.", "weight": weight} for name, weight in weights.items()]
        (tmp_path / f"{field}.yaml").write_text(yaml.safe_dump(options))
        return {f"vocab.{field}": str(tmp_path / f"{field}.yaml")}

    return settings


def test_options_are_drawn_by_weight_even_where_some_pairs_are_forbidden(weighed):
    forbidden = {"sampler.forbidden": [{"theme": "love", "syntax": "Dialogue heavy"}]}
    sampler = load_recipe("paper", weighed("theme", love=6, war=3, debt=1, never=0) | forbidden).sampler
    seen = Counter(sampler.anchor(index).theme for index in range(1000))
    assert chisquare([seen["love"], seen["war"], seen["debt"]], [600, 300, 100]).pvalue > 1e-4
    assert "never" not in {sampler.config(index, "negative_theme").theme for index in range(200)}


def test_no_story_of_a_tuple_gets_a_forbidden_pair(weighed):
    own = weighed("theme", a=1, b=1, c=1) | weighed("outcome", x=1, y=1)
    pairs = [
        {"theme": "a", "outcome": "x"},
        {"theme": "b", "setting": "wilderness"},
        {"narration": "news_report", "length": "long"},
    ]
    for recipe in (load_recipe("efficient", own | {"sampler.forbidden": pairs}), load_recipe("efficient")):
        for index in range(150):
            configs = [recipe.sampler.config(index, role, index % 5)._asdict() for role in ROLES]
            assert not any(p.items() <= c.items() for p in recipe.pipeline.sampler.forbidden for c in configs)
            assert [sum(c[f] != configs[0][f] for f in c if f != "length") for c in configs] == [0, 3, 1, 1, 1]


def test_our_forbidden_styles_do_not_stand_in_the_way_of_the_users_own(weighed):
    assert load_recipe("efficient", weighed("narration", diary=1)).sampler.config(0, "positive").narration == "diary"
    assert not load_recipe("paper").pipeline.sampler.forbidden


@pytest.mark.parametrize(
    ("weights", "settings", "expected"),
    [
        ({"a": 1, "b": 0}, {}, "2 or more options with a weight above 0"),
        ({"a": 1, "b": -1}, {}, "option 2: weight"),
        ({"a": 1, "b": 1}, {"sampler.forbidden": [{"theme": "a", "syntax": "dialog_heavy"}]}, "mean 'dialogue_heavy'"),
        ({"a": 1, "b": 1}, {"sampler.forbidden": [{"theme": "a"}]}, "two fields"),
        ({"a": 1, "b": 1}, {"sampler.forbidden": [{"theme": "a", "length": "short"}]}, "Forbid fewer"),
        ({"a": 1, "b": 1}, {"language": "de"}, "Write German, not de"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused(weighed, weights, settings, expected):
    with pytest.raises(StorygenError, match=expected):
        load_recipe("paper", weighed("theme", **weights) | settings)


@pytest.mark.parametrize("settings", [{"language": "Czech"}, {"sampler.forbidden": []}])
def test_steering_changes_the_writer(settings):
    assert (
        Fingerprints.of(load_recipe("efficient", settings)).writer != Fingerprints.of(load_recipe("efficient")).writer
    )


def test_the_language_reaches_every_prompt_and_what_ignores_it_says_so(server, directory, caplog):
    run_on(server, directory, pipeline="efficient", settings={"language": "Czech"}).run(1)
    assert all("in Czech" in call.prompt for call in server.calls)
    assert "English only: gates.option_names" in caplog.text


def test_length_is_measured_in_a_script_without_spaces():
    recipe = load_recipe("efficient", {"language": "Chinese"})
    gates, config = Gatekeeper(recipe), recipe.sampler.anchor(0)
    faults = [gates.text_fault("老王的店倒了。" * times, "anchor", config, None, None) for times in (40, 5)]
    assert faults == [None, "wrong_length"]
