import random
from functools import cache
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storygen.generate import tuple_state
from storygen.generate.given_story import GivenStory
from storygen.generate.planner import Planner
from storygen.generate.records import History, Record
from storygen.recipe.recipe import load_recipe
from storygen.recipe.roles import PIVOTS, ROLES, STEP_SCORES

ORDERS = [
    [tuple_state.RUN],
    [tuple_state.ANCHORS, tuple_state.EXPAND, tuple_state.JUDGE],
    [tuple_state.ANCHORS, tuple_state.JUDGE, tuple_state.EXPAND, tuple_state.JUDGE],
    [tuple_state.ANCHORS, tuple_state.JUDGE, tuple_state.EXPAND_GATED, tuple_state.JUDGE],
    [tuple_state.WRITE_GATED, tuple_state.JUDGE],
]
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)
worlds = st.integers(0, 10**6)
clock = count()


@cache
def planner(name, **overrides):
    recipe = load_recipe(name, {key.replace("__", "."): value for key, value in overrides.items()})
    return Planner(recipe, (lambda number: GivenStory(f"Story {number}.")) if recipe.given else None)


def play(planner, world, order, history=None, failing=0.15):
    """Answer requests in a random order until none is left. An answer depends only on `world` and the request."""
    history, chooser = history or History(world), random.Random(world)
    for _ in range(60):
        for scope in order:
            while due := [request for request in planner.plan(history).requests if request.work in scope]:
                request = chooser.choice(due)
                draft, step = request.draft, request.step
                dice = random.Random(f"{world}{step.key}{step.attempt}")
                if dice.random() < 0.2:
                    answer = {"error": "empty"}
                elif step.name == "write":
                    words = {"medium": 200, "long": 300}.get(draft.config.length, 80)
                    answer = {"text": " ".join(str(dice.getrandbits(20)) for _ in range(words))}
                else:
                    answer = {"scores": dict.fromkeys(STEP_SCORES[step.name], 2 if dice.random() < failing else 4)}
                history.add(
                    Record(world, draft.role, step.name, draft.number, step.attempt, step.key, next(clock), **answer)
                )
        if planner.plan(history).verdict != "pending":
            return history
    raise AssertionError("the tuple never came to a verdict")


def outcome(plan):
    stories = {role: (story.text, story.config) for role, story in plan.stories.items()}
    return (plan.verdict, stories if plan.verdict == "accepted" else None)


@seeded
@given(worlds, st.sampled_from(["paper", "efficient", "grounded"]))
@pytest.mark.slow
def test_every_order_gives_the_same_tuple(world, name):
    first, *others = (outcome(planner(name).plan(play(planner(name), world, order))) for order in ORDERS)
    assert all(other == first for other in others)


@seeded
@given(worlds, st.sampled_from(ORDERS), st.booleans(), st.integers(1, 3))
@pytest.mark.slow
def test_an_accepted_tuple_has_passed_everything(world, order, eager, at_once):
    chosen = planner("efficient", retries__eager=eager, retries__drafts_at_once=at_once)
    plan = chosen.plan(play(chosen, world, order))
    assert not plan.requests
    assert all(plan.attempts(role) <= 4 for role in ROLES)
    if plan.verdict == "accepted":
        assert [len(story.scores) for story in plan.stories.values()] == [4, 4, 8, 8, 8]
        assert all(min(story.scores.values()) > 2 for story in plan.stories.values())
    else:
        assert plan.attempts(plan.reason.partition(":")[0]) == 4


@seeded
@given(worlds, st.randoms(use_true_random=False))
def test_the_order_of_records_changes_nothing(world, shuffler):
    efficient = planner("efficient")
    history, shuffled = play(efficient, world, ORDERS[1]), History(world)
    for record in shuffler.sample(history.records, len(history.records)):
        shuffled.add(record)
    assert efficient.plan(shuffled) == efficient.plan(history)


@seeded
@given(worlds)
@pytest.mark.slow
def test_a_lower_threshold_keeps_an_accepted_tuple_as_it_is(world):
    strict = planner("efficient")
    lenient = planner("efficient", **{f"gates__thresholds__{name}": 1 for name in STEP_SCORES["negative"]})
    history = play(strict, world, ORDERS[0], failing=0.3)
    if strict.plan(history).verdict == "accepted":
        assert outcome(lenient.plan(history)) == outcome(strict.plan(history))


@seeded
@given(worlds)
def test_another_jobs_anchor_never_gets_these_negatives(world):
    paper = planner("paper", retries__attempts=20)
    history = play(paper, world, ORDERS[0], failing=0)
    anchor = next(record for record in history.records if record.text and record.role == "anchor")
    history.add(anchor._replace(text="A later answer to the same request.", time=next(clock)))
    assert paper.plan(history).verdict == "accepted"
    history.add(anchor._replace(text="An earlier answer to the same request.", time=-1))
    stories = paper.plan(history).stories
    assert not stories["anchor"].scores
    assert [stories[role].text for role in PIVOTS] == [None] * 3


@seeded
@given(worlds, st.sampled_from(["paper", "efficient", "grounded"]), st.sampled_from(ORDERS))
@pytest.mark.slow
def test_pairs_first_gives_the_same_tuple(world, name, order):
    history = play(planner(name, pairs=True), world, order)
    assert not {record.role for record in history.records} & set(PIVOTS)
    whole = planner(name)
    assert outcome(whole.plan(play(whole, world, order, history))) == outcome(whole.plan(play(whole, world, order)))
    answered = [record.key for record in history.records if not record.error]
    assert len(answered) == len(set(answered))


@seeded
@given(worlds, st.sampled_from(ORDERS))
def test_a_given_anchors_negatives_are_edits_of_the_positive_that_passed(world, order):
    grounded = planner("grounded")
    history = play(grounded, world, order, failing=0.3)
    plan = grounded.plan(history)
    assert plan.stories["anchor"].text == f"Story {world}."
    if plan.verdict == "accepted":
        positive = next(record for record in history.records if record.text == plan.stories["positive"].text)
        history.add(positive._replace(text="An earlier answer to the same request.", time=-1))
        later = grounded.plan(history).stories
        assert not {later[role].text for role in PIVOTS} & {plan.stories[role].text for role in PIVOTS}
