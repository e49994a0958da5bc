"""Scores and other JSON answers from servers that ignore or bend the schema."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storygen.backends.answers import question_reply, scores_reply
from storygen.backends.base import Question, Tokens
from storygen.recipe.roles import STEP_SCORES, STORY_SCORES

GOOD = dict(zip(STORY_SCORES, (5, 4, 3, 2), strict=True))
JSON, LOW = json.dumps(GOOD), json.dumps(dict.fromkeys(GOOD, 1))


def read(content, names=STORY_SCORES):
    return scores_reply(content, names, Tokens())


def each(form, separator="\n"):
    return separator.join(form.format(name=name, Name=name.title(), score=score) for name, score in GOOD.items())


READABLE = [
    f"{LOW}, or better?</think>\n\n{JSON}",
    f"<thought>{LOW}</thought>{JSON}<|im_end|>",
    f"```json\n{JSON}\n```",
    f"The story {{as given}} is fine. Scores: {JSON} I hope that {{this}} helps.",
    f"{JSON}\n{JSON}",
    f"[{JSON}]",
    json.dumps(JSON),
    json.dumps({"scores": GOOD, "comments": dict.fromkeys(GOOD, "Has 2 twists.")}),
    json.dumps([{"criterion": name, "score": score} for name, score in GOOD.items()]),
    JSON.replace("course", "Course of Action"),
    JSON.replace('"', "'"),
    JSON.replace('"', ""),
    JSON.replace("}", ",}"),
    "{" + each('"{name}": "{score}/5"', ", ") + "}",
    "{" + each('"{name}Score": [{score}]', ", ") + "}",
    "{" + each('"{name}": {{"why": "Has 1 gap.", "Rating": "{score}"}}', ", ") + "}",
    "{\n" + each('"{name}": {score}, // clear') + "\n}",
    each("{Name}: {score}"),
    each("{name} = {score}", ", "),
    each("- **{Name}:** {score}/5 \u2013 clear enough."),
    each("1. {Name} (1-5): {score} out of 5. It shows."),
    each("| {Name} | {score} |"),
    each("<{name}>{score}</{name}>", ""),
    each("{Name}: the events carry it.") + "\n\n" + each("{Name} score: {score}"),
]
UNUSABLE = {
    "unclear_score": [
        *(json.dumps(GOOD | {"theme": bad}) for bad in (True, None, "high", "3-4", "3 or 4", "4/10", "3,5", [3, 4])),
        *(json.dumps(GOOD | {"theme": bad}) for bad in ("4 (maybe 3)", "4 out of 10", {"score": 4, "max": 10}, "4+")),
        f"{LOW} or rather {JSON}",
        JSON.replace("}", ', "theme": 1}'),
        each("{Name}: {score}") + "\nTheme: 1",
        each("{Name}: {score} characters are named"),
    ],
    "out_of_range": [json.dumps(GOOD | {"theme": bad}) for bad in (0, 6, "7", -1, float("inf"), float("nan"))],
    "missing_score": ['{"coherence": 4}', "Coherence: 4", '{"verdict": "good"}'],
    "not_json": ["A fine story. I would give it four out of five.", "5 4 3 2", "[" * 50_000, '{"' * 40_000],
    "refused": ["I'm sorry, but I can't help with that."],
    "empty": [f"Perhaps {JSON}</think>"],
    "marker": [f"<think>Perhaps {JSON}"],
}


def test_scores_are_read_in_any_clear_form():
    assert [content for content in READABLE if (read(content).scores, read(content).raw) != (GOOD, content)] == []
    assert (read(JSON).scores, read(JSON).raw) == (GOOD, None)


@pytest.mark.parametrize("reason", UNUSABLE)
def test_an_unclear_score_is_never_guessed(reason):
    assert [(content[:99], read(content).error) for content in UNUSABLE[reason] if read(content).error != reason] == []


def test_names_of_two_words_may_be_spelt_freely():
    content = "Pivot strength: 5\nPreservation: 4\nSimilarity: 3\npivotQuality: 2"
    assert list(read(content, STEP_SCORES["pivot"]).scores.values()) == [5, 4, 3, 2]


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.dictionaries(st.sampled_from(STORY_SCORES), st.floats() | st.integers(-1, 7), min_size=3))
def test_scores_are_those_that_were_given(scores):
    sound = len(scores) == 4 and all(1 <= score <= 5 for score in scores.values())
    assert read(json.dumps(scores)).scores == (scores if sound else None)


@pytest.mark.parametrize(
    ("content", "error"),
    [
        ('{"closer": "B", "nearest": [{"id": 3}]}', None),
        ('Sure: {"answer": {"Closer": "b", "Nearest": [{"ID": "3"}]}}', None),
        ('{"closer": "A or B", "nearest": [{"id": 3}]}', "invalid_answer"),
        ('{"closer": "A, or B", "nearest": [{"id": 3}]}', "invalid_answer"),
        ('{"closer": "B", "nearest": [{"id": "3-4"}]}', "invalid_answer"),
        ('{"closer": "B"}', "invalid_answer"),
        ("B, I think.", "not_json"),
    ],
)
def test_an_answer_is_bent_to_its_schema(content, error):
    item = {"type": "object", "properties": {"id": {"type": "integer"}}}
    fields = {"closer": {"type": "string", "enum": ["A", "B"]}, "nearest": {"type": "array", "items": item}}
    reply = question_reply(content, Question("", {"properties": fields}, lambda data: len(data) == 2), Tokens())
    assert (reply.error, reply.data) == (error, None if error else {"closer": "B", "nearest": [{"id": 3}]})
