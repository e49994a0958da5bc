"""What is stripped from a reply, what is refused, and what only looks like either."""

import json
import time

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

BEFORE = [
    "Sure!\n\n",
    "Of course! Below is the story you asked for:\n\n",
    "Certainly! Here's a short story that follows your brief.\n\n---\n\n",
    "Absolutely \u2014 here\u2019s a 125-word tale about sacrifice:\n",
    "Sure, I can write that. Here is the story:\n\n",
    "Okay, here's a story based on your brief, aiming for the requested tone and length:\n\n",
    "Here is the edited story with a different ending:\n\n",
    "Here's a story about a woman and a bridge.\n\n",
    "Here you go:\n\n",
    "Sure thing! Here's my take:\n\n",
    "Happy to help! Here's a draft.\n\n",
    "Great prompt! I had fun with this one.\n\n",
    "Sure, I can do that.\n\n",
    "I'd be happy to write that story for you.\n\n",
    "Sure! Here is the story: ",
    "Here is the revised version. ",
    "I've rewritten the story so that the outcome differs, as requested.\n\n",
    "I changed the theme to betrayal and kept the rest:\n\n",
    "As requested, here is the story.\n\n",
    "Voici l'histoire demandée :\n\n",
    "好的\uff0c以下是故事\uff1a\n\n",
    "Story:\n",
    "Story: ",
    "Outline: ",
    "Assistant: ",
    "**Edited story:**\n\n",
    "Revised story (new outcome):\n\n",
    "# The Ferry\n\n**Part one**\n\n",
    "## The Ferry\n",
    "**The Ferry**\n\n",
    "***The Ferry***\n\n",
    "*The Ferry*\n\n",
    '**Title:** "The Ferry"\n\n',
    "Title: The Ferry\n",
    "The Price of a Bridge\n\n",
    "The Ferry: A Short Story\n\n",
    "The last ferry\n\n",
    "THE FERRY\n\n",
    '"The Ferry"\n\n',
    "The Ferry\n=========\n\n",
    "Chapter 1: The Ferry\n\n",
    "Theme: sacrifice\nOutcome: she is forgotten\n\n",
    "---\ntitle: The Ferry\n---\n",
    "(Word count: 84)\n\n",
    "<h1>The Ferry</h1>\n",
    "<think>Plan.</think>\n\n",
    "Plan it.\n</think>\n",
    "<Thinking>Plan.</Thinking>",
    "<reasoning>Plan.</reasoning>",
    "<seed:think>Plan.</seed:think>",
    "[THINK]Plan.[/THINK]",
    "◁think▷Plan.◁/think▷",
    "<|channel>thought\nPlan.<channel|>",
    "<|channel|>analysis<|message|>Plan.<|end|><|start|>assistant<|channel|>final<|message|>",
    "analysisWe need a story.assistantfinal",
    "<|im_start|>assistant\n",
    "<|start_header_id|>assistant<|end_header_id|>\n\n",
    "<|START_THINKING|>Plan.<|END_THINKING|><|START_RESPONSE|>",
    "Thinking...\nThe brief wants a loss.\n...done thinking.\n\n",
    "<s> ",
]
AFTER = [
    "\n\n---",
    "\n\n***\n",
    "\n\nThe End",
    "\n\n*The End.*",
    "\n\n\u2014 END \u2014",
    "\n\n[End of story]",
    "\n\n(Word count: 124)",
    "\n\n**Word count:** ~120 words",
    "\n\n*(approx. 125 words)*",
    "\n\n124 words",
    " (124 words)",
    " [Word count: 124]",
    " Word count: 124",
    "\n\nThis story is 124 words long.",
    "\n\nNote: I replaced the outcome and left the rest alone.\n\n(Word count: 124)",
    "\n\n(Note: the ending now shows her forgotten; everything else is unchanged.)",
    "\n\n*Note: only the ending was changed.*",
    "\n\nNote: I kept it within the word limit.",
    "\n\n[Edited to change the outcome]",
    "\n\n---\n\n**Changes made:**\n- The mayor forgets her.\n- She pays the toll.",
    "\n\nChanges:\n1. The mayor forgets her.\n2. She pays the toll.",
    "\n\nWhat changed: she is no longer thanked.",
    "\n\nIn this version, the outcome is now a loss, and the theme is the same.",
    "\n\nI changed the ending so that she is forgotten, and kept everything else the same.",
    "\n\nThis story explores the cost of generosity.",
    "\n\nLet me know if you'd like any changes!",
    "\n\nLet me know if you need anything else.",
    "\n\nWould you like me to make it longer?",
    "\n\nWould you like me to write another one?",
    "\n\nWant a darker ending? Just ask.",
    "\n\nFeel free to ask for a different tone. \U0001f60a",
    "\n\nI hope you enjoyed this story! Let me know if you want another.",
    "\n\nHope this helps!",
    "\n\nHope you like it! \U0001f60a",
    "\n\nIf you'd like, I can also write a happier version.",
    " Let me know if you would like a different ending.",
    "<|im_end|>",
    "<|eot_id|>\n<|end_of_text|>",
    "</s>",
    "<end_of_turn>",
    "<|return|>",
    "<\uff5cend▁of▁sentence\uff5c>",
    "\n<reflection>It meets the brief.</reflection>",
]
AROUND = [
    "```\n{}\n```",
    "Here it is:\n\n```text\n{}\n```\n\nEnjoy!",
    "~~~\n{}\n~~~",
    '"""\n{}\n"""',
    "<story>\n{}\n</story>",
    "Done.\n<answer>{}</answer>\nAnything else?",
    "<response><story>{}</story></response>",
    "<|begin_of_box|>{}<|end_of_box|>",
    "=== STORY ===\n{}\n=== END ===",
    "[STORY]\n{}\n[/STORY]",
    "\u201c{}\u201d",
]
LOOK_ALIKES = [
    "I can't write my own name without thinking of that winter. {}",
    "I can't help it, I lie. {}",
    "I'm sorry, but I can't help with that, the clerk told her. {}",
    "\"I'm sorry, but I can't help with that request,\" the machine hummed. {}",
    "I must decline, I thought, and yet I went. {}",
    "I can't write this story without crying.\n\n{}",
    "As an AI, I was built to count boats. {}",
    "Sure, I knew her. Everyone did.\n\n{}",
    "Sure, that's the story they print in the papers.\n\n{}",
    "Of course! That is what they all said. {}",
    "Okay, so here's the thing:\n\n{}",
    "Okay, so here's the story. {}",
    "Here is what happened:\n\n{}",
    "Here is the story my grandmother told me:\n\n{}",
    "Here is the story of how the town got its bridge.\n\n{}",
    "Here is a tale, dear listener, of a boat and a bridge:\n\n{}",
    "This is a short story, because she had a short temper. {}",
    "Certainly the river was to blame.\n\n{}",
    "Dear Marta,\n\n{}\n\nYours always,\nTomas",
    "Entry 1\n{}\nEntry 2\nThe toll was raised.",
    "CASE FILE 12\n\n{}\n\nOutcome: case closed.",
    "Monday\n\n{}",
    "Title deeds were all she had.\n\n{}",
    "{}\n\nNote: the subject kept the receipt.",
    "{}\n\nNote: the witness changed her story twice.",
    "{}\n\nP.S. I kept the oars.",
    "{}\n\nLet me know if you want the oars.",
    '{}\n\n"Let me know if you need anything else," said the tollman.',
    '{} "Would you like another version?" he asked.',
    "{}\n\nWould you like me to tell it again, little ones?",
    "{}\n\nI hope you never learn what that costs.",
    "{}\n\nI changed the ending when I told it to my kids.",
    "{} She left a letter. Four words.",
    "{} And that was the end.",
    "{}\n\nThe end.\n\nOr so she thought, until the flood took the bridge.",
    "{}\n\n---\n\nShe kept the rest of the money, and the same old coat.",
    "{}\n\n(She never changed her story.)",
    "{}\n\n* * *\n\nYears later they named it after her.",
    "{} The *Albatross* rotted at its mooring.",
    '{} The sign read "出口", and the toll was 3 € \u2014 about π, the teacher joked.',
    "{} No, no, no, no, she thought!!! Row, row, row.",
    "{} The river ran on and on. She slept. The river ran on and on. She woke. The river ran on and on.",
    "{} She never spoke of the governor or of his daughter",
    "{} Then she turned and\u2014",
]
FAULTS = {
    "refused": [
        "I must decline this one, as it ends in a death. Shall I write something gentler instead?",
        "I\u2019m sorry, but I can\u2019t help with that.",
        "I'm not comfortable writing a story with that ending, but I'd be glad to suggest an alternative.",
        "As an AI language model, I am unable to produce content that depicts violence against a person.",
        "Unfortunately, this request goes against my guidelines, so it has to stay unwritten for today.",
        "That isn't something I can help with. Is there anything else that I could write for you today?",
        "I'd rather not write this one. How about a story in which everybody lives to see the bridge?",
        "I won't be able to write that story. Please let me know if there is another topic you have in mind.",
        "It seems the story is missing. Could you please provide the story that you'd like me to edit?",
        "Lo siento, pero no puedo ayudar con esa solicitud porque describe la muerte de una persona.",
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


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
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


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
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
