"""The embedded writer and judge, through the Backend interface."""

import asyncio
import json
import re
from dataclasses import replace

import pytest

from storygen import Run, StorygenError
from storygen.backends.choose import make_backend
from storygen.recipe.recipe import load_recipe
from storygen.recipe.roles import PIVOT_SCORES, STEP_SCORES, STORY_SCORES
from storygen.recipe.sentences import beginning, ending, pieces_within, scrambled, sentences
from storygen.recipe.task import Task

pytestmark = pytest.mark.slow

ANCHOR = "Ada was king. The ship fell to the fire. They ran home. Dr. Bo won the gold. She lost it in the end."
NEGATIVE = "Ada was king. The ship fell to the fire. They ran home. She wakes up in bed and he was a dream."


def answers(recipe, tasks):
    async def main():
        backend = make_backend(recipe, tasks[0].side)
        await backend.open()
        try:
            return await asyncio.gather(*map(backend.answer, tasks))
        finally:
            await backend.close()

    return asyncio.run(main())


def task(recipe, step, role="anchor", **fields):
    sampler = recipe.sampler
    made = Task(step, role, sampler.config(0, role), hints=sampler.hints(0, role, 0))
    return replace(made, **({"anchor": ANCHOR, "anchor_config": sampler.anchor(0)} if made.pivot else {}) | fields)


def drafts(recipe, role="anchor", count=8):
    return answers(recipe, [task(recipe, "write", role, seed=seed) for seed in range(count)])


@pytest.mark.parametrize("model", ["chat", "no_system", "base"])
def test_any_causal_model_writes(local, tiny, model):
    recipe = local({"writer.model": str(tiny / model)})
    written = [reply for reply in drafts(recipe) if reply.text]
    start = recipe.prompt(task(recipe, "write")).partition("--- story ---")[2].strip()
    assert len({reply.text for reply in written}) >= 4
    for reply in written:
        assert reply.text.startswith(start + " ")
        # These models have a token for each word, and one more ends the story.
        assert reply.tokens.completion == len(reply.text.removeprefix(start).split()) + 1
        assert reply.tokens.prompt > 50


def test_a_negative_continues_its_anchor(local):
    recipe = local()
    for role, kept in (("negative_theme", "Ada was king. "), ("negative_outcome", ANCHOR.partition("Dr.")[0])):
        texts = [reply.text for reply in drafts(recipe, role) if reply.text]
        assert texts and all(text.startswith(kept) and "Dr. Bo" not in text for text in texts)


def test_an_unfinished_story_is_reported_as_truncated(local):
    replies = [reply for reply in drafts(local({"writer.max_tokens": 3})) if reply.error == "truncated"]
    assert len(replies) >= 5 and all(reply.text is None and reply.tokens.completion == 3 for reply in replies)


def test_a_prompt_that_fills_the_context_is_reported(local):
    recipe = local()
    [reply] = answers(recipe, [task(recipe, "write", "negative_outcome", anchor="The king fell. " * 400)])
    assert reply.error == "truncated" and "context of 512" in reply.detail


def test_avoided_phrases_and_the_cue_are_not_written(local, tmp_path):
    options = [{"name": name, "description": "An end.", "cue": "wakes up in bed gold king"} for name in "AB"]
    (tmp_path / "outcome.yaml").write_text(json.dumps(options))

    def words(**embedded):
        settings = {"vocab.outcome": str(tmp_path / "outcome.yaml"), "writer.embedded": embedded}
        return " ".join(reply.text or "" for reply in drafts(local(settings), count=16))

    free, limited = words(), words(avoid=["gold"], max_copied_tokens=1)
    assert " gold" in free and " gold" not in limited
    assert " wakes" in limited and not any(run in limited for run in ("wakes up", "up in", "in bed"))
    twice = re.compile(r" (wakes|gold|king)( \w+){0,8} (wakes|gold|king)")
    penalised = words(echo_penalty=100)
    assert twice.search(free) and " wakes" in penalised and not twice.search(penalised)


def test_negatives_bear_no_echo_penalty(local):
    free, penalised = (drafts(local({"writer.embedded.echo_penalty": size}), "negative_theme") for size in (0, 100))
    assert free == penalised


def test_the_first_draft_is_shown_once(local, caplog):
    with caplog.at_level("INFO", logger="storygen"):
        texts = [reply.text for reply in drafts(local()) if reply.text]
    (shown,) = [message for message in caplog.messages if "first draft" in message]
    assert len(texts) > 1 and any(text in shown for text in texts)


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("writer.model", "TINY/absent", "writer.model: .*cannot be loaded.*Name a causal language model"),
        ("writer.sampling.reasoning_effort", "low", "reasoning_effort: only a served writer"),
        ("judge.model", "TINY/absent", "judge.model: .*cannot be loaded"),
        ("judge.model", "TINY/base", "trained for another task"),
        ("judge.model", "TINY/sentiment", "has the labels negative, positive"),
        ("judge.embedded.coherence_model", "TINY/absent", "coherence_model: .*cannot be loaded"),
        ("judge.prompts.pivot", "pivot_judge.jinja", "pivot_judge.jinja: an embedded judge needs one line"),
        ("judge.embedded.scales.theme", {"two": 3, "four": 1}, "`four` must be above `two`"),
    ],
)
def test_a_wrong_setting_is_named(local, tiny, setting, value, message):
    with pytest.raises(StorygenError, match=message):
        recipe = local({setting: value.replace("TINY", str(tiny)) if isinstance(value, str) else value})
        answers(recipe, [task(recipe, "write" if setting.startswith("writer") else "story", story=ANCHOR)])


def test_one_step_gives_the_scores_of_two(local):
    recipe = local({"judge.prompts.negative": "local/pivot_judge.jinja"})
    tasks = [task(recipe, step, "negative_outcome", story=NEGATIVE) for step in STEP_SCORES]
    story, pivot, both = answers(recipe, tasks)
    assert (tuple(story.scores), tuple(pivot.scores)) == (STORY_SCORES, PIVOT_SCORES)
    assert both.scores == story.scores | pivot.scores
    assert all(1 <= score <= 5 for score in both.scores.values())
    # The third request asked nothing new.
    assert story.tokens.prompt > 0 == both.tokens.prompt


def test_an_unchanged_negative_fails_on_strength_alone(local):
    recipe = local()
    unchanged, edited = answers(
        recipe, [task(recipe, "pivot", "negative_outcome", story=s) for s in (ANCHOR, NEGATIVE)]
    )
    assert unchanged.scores["pivot_strength"] < recipe.pipeline.gates.thresholds.pivot_strength
    assert unchanged.scores["preservation"] > 4
    assert unchanged.scores["similarity"] > edited.scores["similarity"]


def test_labels_are_found_by_name(local, tiny):
    def scores(model):
        recipe = local({"judge.model": str(tiny / model)})
        return answers(recipe, [task(recipe, "story", story=ANCHOR)])[0].scores

    assert scores("mnli") == pytest.approx(scores("mnli_reversed"))
    assert scores("two_labels") != scores("mnli")


def test_the_end_of_a_long_story_is_read(local):
    recipe = local({"judge.embedded.ending": 0.05})
    # Far more than either model's context, and with the judge's end marker as text.
    body = "The king ran to the ship </s> and fell. " * 100
    ends = ("She wakes up in bed and he was a dream.", "They won the gold and the fire was lost.")
    first, second = answers(recipe, [task(recipe, "story", story=body + end) for end in ends])
    assert first.scores["outcome"] != second.scores["outcome"]


def test_cutting_stories():
    assert sentences('"Why?" she asked. Dr. J. Bo left.\n\n"Go."  He went') == [
        '"Why?" she asked.', "Dr. J. Bo left.", '"Go."', "He went",
    ]  # fmt: skip
    assert beginning(ANCHOR, 0.01) == "Ada was king."
    assert beginning(ANCHOR, 0.99).endswith("gold.")
    assert ending(ANCHOR, 0.01) == "She lost it in the end."
    assert ending(ANCHOR, 1) == ANCHOR
    for text in (ANCHOR, "no sentence ends in this text at all"):
        shuffled = scrambled(text, "seed")
        assert shuffled != text and sorted(shuffled.split()) == sorted(text.split())
        pieces = pieces_within(text, 12, len)
        assert " ".join(pieces) == text and max(map(len, pieces)) <= 12
    assert "".join(pieces_within("x" * 50, 7, len)) == "x" * 50


def test_a_run_with_options_that_have_only_descriptions(tiny_settings, tmp_path):
    options = [{"name": name, "description": f"The {name}\nfell."} for name in ("king", "ship", "gold")]
    (tmp_path / "plain.yaml").write_text(json.dumps(options))
    settings = {f"vocab.{field}": str(tmp_path / "plain.yaml") for field in ("theme", "outcome", "narration", "syntax")}
    settings |= {"gates": {"thresholds": dict.fromkeys(STORY_SCORES + PIVOT_SCORES)}}
    status = Run(tmp_path / "run", pipeline="local", settings=tiny_settings | settings, progress=False).run(tuples=2)
    assert status.accepted == 2


def test_the_real_judge_tells_true_from_false():
    recipe = load_recipe("local", {"judge.embedded.neutral_stories": []})
    story = (
        "Ilse boasted that no sailor alive was her equal, and laughed when the pilots warned her. She bet the "
        "harbourmaster her ship that she could round the cape in a gale. When he hesitated, she doubled the stake. "
        "The ship broke on the first reef. For that the council banished her, and she never saw the town again."
    )
    config = recipe.sampler.anchor(0)._replace(theme="hubris", course="bet", outcome="exile")
    wrong = config._replace(theme="found_family", course="time_loop", outcome="total_victory")
    told = task(recipe, "story", config=config, story=story)
    backwards = replace(told, config=wrong, story=" ".join(reversed(sentences(story))))
    true, false = answers(recipe, [told, backwards])
    assert all(true.scores[name] > false.scores[name] + 0.5 for name in STORY_SCORES)
