"""What is stripped from a reply, what is refused, and what only looks like either."""

import json
import time
from pathlib import Path

import pytest
from helpers import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from storygen.backends.base import Tokens
from storygen.backends.replies import Asked, story_reply
from storygen.recipe.roles import ROLES

STORY = (
    "Ines ran the ferry for thirty years. When the council could not pay for a bridge, she sold the boat and gave them "
    'the money. "You will be first across," the mayor promised.\n\nThe work took two summers. She watched it from the '
    "empty landing, mending nets for other people and counting the piers as they rose. When the bridge opened, with a "
    "band and a ribbon, nobody remembered to invite her. She crossed it alone that night, and paid the toll."
)
PROMPT = "Write a story to this brief."

# Model-written examples, in which {} stands for the story.
EXAMPLES = json.loads(Path(__file__).with_name("chat_replies.json").read_text(encoding="utf-8"))
BEFORE, AFTER, AROUND, LOOK_ALIKES = (EXAMPLES[kind] for kind in ("before", "after", "around", "look_alikes"))
FAULTS = {
    "refused": [
        *EXAMPLES["refusals"],
        f"I can't write a story that depicts that, but I can offer something else.\n\n{STORY}",
    ],
    "garbled": [
        "!" * 300,
        STORY + "!" * 300,
        "?! " * 100,
        " ".join(map(str, range(100))),
        STORY.replace('"', "\u00e2\u20ac\u0153"),
        STORY.replace(" ", "\u2581"),
        STORY.replace("\n", "\\n"),
        '{"title": "The Ferry", "plot": ' + json.dumps(STORY) + "}",
        "word " * 30_000,
    ],
    "repetition": [
        STORY + " She paid the toll again." * 5,
        f"{STORY} and " + "and " * 20 + "so.",
        f"{STORY} {STORY}",
        " ".join(f"On day {day} she walked down to the river and looked at the bridge." for day in range(30)),
        "她卖掉了渡船。" * 20,
    ],
    "marker": [
        f"<think>{STORY}",
        f"{STORY}<|im_end|>\n<|im_start|>user\nAnother!",
        f"The caf\ufffd was shut. {STORY}",
        f"{STORY} \ud83d",
    ],
    "chatter": [
        f"Okay, the user wants a story about a bridge. Three steps, then.\n\n{STORY}",
        f"We need to write a story of about 125 words. Let us go. {STORY}",
        f"Version 1\n\n{STORY}\n\nVersion 2\n\nInes kept the boat, and the bridge was never built at all.",
    ],
    "wrong_language": [
        f"{STORY} After that she 再也没有回到港口.",
        f"{STORY} She was очень tired.",
        "Inés vendió el transbordador para pagar el puente, y cuando se abrió nadie se acordó de invitar a la mujer.",
    ],
    "truncated": [STORY[:150] + "e", STORY[:255], f"{STORY} Then she went to the", f'{STORY} "Never again will I'],
    "too_short": ["The end.", "Here is the story:"],
    "empty": [" \n", "Plan.</think>", "<|im_end|>"],
}


def read(content, **known):
    return story_reply(content, Tokens(), Asked(**{"prompt": PROMPT, "min_words": 75} | known))


def test_a_wrapping_is_stripped_and_kept_as_the_raw_reply():
    wrapped = [before + STORY for before in BEFORE] + [STORY + after for after in AFTER]
    wrapped += [around.format(STORY) for around in AROUND] + [json.dumps({"title": "The Ferry", "story": STORY})]
    wrapped += ["> " + STORY.replace("\n", "\n> "), STORY.replace("Ines", "**Ines**")]
    missed = [
        content.replace(STORY, "{}")
        for content in wrapped
        if (read(content).text, read(content).raw) != (STORY, content)
    ]
    assert missed == []


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(st.sampled_from(BEFORE), st.sampled_from(AFTER))
def test_wrappings_combine(before, after):
    assert read(before + STORY + after).text == STORY


def test_a_story_that_only_looks_wrapped_or_damaged_is_kept():
    texts = [form.format(STORY) for form in LOOK_ALIKES]
    assert [text.replace(STORY, "{}") for text in texts if (read(text).text, read(text).raw) != (text, None)] == []


@pytest.mark.parametrize("reason", FAULTS)
def test_a_fault_is_refused_by_its_reason(reason):
    assert [
        (content[:30], content[-30:], read(content).error)
        for content in FAULTS[reason]
        if read(content).error != reason
    ] == []


def test_headings_that_divide_a_story_stay_without_their_marks():
    content = f"# The Ferry\n\n**Entry 1**\n{STORY}\n\n**Entry 2**\nThe toll was raised."
    assert read(content).text == f"Entry 1\n{STORY}\n\nEntry 2\nThe toll was raised."


def test_a_reply_that_used_every_token_must_be_whole():
    assert read(STORY, at_limit=True).text == STORY
    assert read(STORY.removesuffix("."), at_limit=True).error == "truncated"
    assert read(STORY.partition("\n")[0], at_limit=True).error == "truncated"


@pytest.mark.parametrize("name", ["東京", "Москва", "Ωμέγα", "שרה", "서울"])
def test_a_name_in_another_script_is_no_change_of_language(name):
    story = f"{STORY} Then she left for {name}, and wrote from {name} once."
    assert read(story).text == story


def test_a_prompt_allows_the_language_that_it_uses_or_names():
    chinese = "伊内丝卖掉渡船去修桥。桥通车那天却没有人记得请她。那天夜里她独自过桥并且付了过桥费。"
    assert read(chinese).error == "wrong_language"
    assert read(chinese, prompt="Write a story in Chinese.").text == chinese
    assert read(chinese, prompt="Retell this: 她卖掉了渡船。").text == chinese


def test_a_negative_keeps_the_oddities_of_its_anchor():
    anchor = f"The Ferry\n\n{STORY} It went to the"
    assert read(anchor.replace("Ines", "Ana"), anchor=anchor).text == anchor.replace("Ines", "Ana")


def test_no_story_is_an_answer():
    assert read("<think>A list.</think>**NO STORY**").text == "NO STORY"


def test_no_break_characters_become_plain():
    # https://github.com/vllm-project/vllm/issues/41902
    assert read(f"Dr.\u202fOdell is well\u2011known. {STORY}").text == f"Dr. Odell is well-known. {STORY}"


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(st.lists(st.sampled_from([*BEFORE, *AFTER, STORY, *'"*_#<>\n {}`', "\x00", "é"]), max_size=6).map("".join))
def test_any_content_gives_a_story_or_a_reason(content):
    reply = read(content)
    assert bool(reply.text) != bool(reply.error)


@pytest.mark.slow
@pytest.mark.parametrize(
    "piece", ["<think>", "<story>", "```\n", "**a ", "\n", " ", "Sure! ", "Story: ", "Note: a\n", "[a]"]
)
def test_the_longest_reply_is_read_without_blowing_up(piece):
    began = time.process_time()
    read("x " + piece * (99_000 // len(piece)) + "x"), read(piece * (99_000 // len(piece)) + "x")
    # A pattern that backtracks would take minutes.
    assert time.process_time() - began < 10


@pytest.mark.slow
def test_sound_stories_pass_unchanged():
    shared = ROOT.parent / "shared"
    if not shared.is_dir():
        pytest.skip("needs ../shared")
    files = [*shared.glob("reference/*.jsonl"), shared / "plots/plots.jsonl"]
    rows = [json.loads(line) for path in files for line in path.read_text().splitlines()]
    texts = [(row["id"], row[column]) for row in rows for column in (*ROLES, "text") if column in row]
    assert len(texts) == 4431
    # Both are shorter than any story that is asked for, and stop without a full stop; the second at a colon.
    assert {number: read(text).error for number, text in texts if read(text).text != text} == {
        1100: "truncated",
        1192: "truncated",
    }
