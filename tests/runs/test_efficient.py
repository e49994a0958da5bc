import pytest
from fake_server import completion
from helpers import rows, run_on

from storygen.generate.gates import Gatekeeper
from storygen.recipe.option_mentions import quoted_options
from storygen.recipe.recipe import load_recipe
from storygen.recipe.vocabulary import Option

RECIPE = load_recipe("efficient")


def efficient(server, directory):
    return run_on(server, directory, pipeline="efficient")


def test_a_tuple_takes_ten_requests_with_capped_thinking_and_a_drawn_name(server, directory):
    efficient(server, directory).run(1)
    assert len(server.calls) == 10
    assert {call.body["thinking_token_budget"] for call in server.calls if call.judging} == {2048}
    hints = RECIPE.sampler.hints(0, "anchor", 0)
    assert hints["name"] in server.calls[0].prompt
    assert hints["opening"] in server.calls[0].prompt


def test_only_the_failed_story_is_rewritten_and_a_stubborn_option_is_redrawn(server, directory):
    first = RECIPE.sampler.config(0, "negative_course").course
    hopeless = f"To: {RECIPE.vocabulary['course'][first].description}"
    server.respond = lambda call: (
        completion(call.scores(course=1)) if call.judging and hopeless in call.prompt else None
    )
    efficient(server, directory).run(1)
    (row,) = rows(directory)
    assert row["attempts"] == dict.fromkeys(row["attempts"], 1) | {"negative_course": 3}
    assert row["configs"]["negative_course"]["course"] not in (first, row["configs"]["anchor"]["course"])
    assert len(server.calls) == 14


def test_rewrites_are_bounded(server, directory):
    server.respond = lambda call: completion(call.scores(theme=1)) if call.judging else None
    assert efficient(server, directory).run(1).rejections == {"anchor: low_theme": 1}
    assert len(server.calls) == 8


@pytest.mark.parametrize(
    ("fault", "spoil"),
    [
        ("copy_of_anchor", lambda call: call.prompt.partition("<story>\n")[2].partition("\n</story>")[0]),
        ("wrong_length", lambda call: call.story()[:150]),
        (
            "option_named",
            lambda call: (
                f'"{RECIPE.options(RECIPE.sampler.config(0, "negative_outcome"))["outcome"].name}" {call.story()}'
            ),
        ),
    ],
)
def test_a_bad_draft_is_caught_before_the_judge_is_paid(server, directory, fault, spoil):
    spoilt = []

    def respond(call):
        if call.editing and "CHANGE the outcome" in call.prompt and not spoilt:
            spoilt.append(spoil(call))
            return spoilt[0]
        return None

    server.respond = respond
    status = efficient(server, directory).run(1)
    assert (status.accepted, status.failed_drafts) == (1, {f"negative_outcome: {fault}": 1})
    assert status.requests == {"writer": 6, "judge": 5}
    (rewrite,) = (call.prompt for call in server.calls if "An earlier edit failed. It " in call.prompt)
    assert spoilt[0].strip() in rewrite


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("Pyrrhic Victory", "It was a pyrrhic victory.", True),
        ("Fate vs. Free Will", "a tale of fate versus free will", True),
        ("The Chase", "And so The Chase began.", True),
        ("Hubris", "Theme: hubris", True),
        ("The Chase", "The chase ended at the river.", False),
        ("The Chase", "She robbed the Chase Street bank.", False),
        ("Exile", "He died in exile.", False),
    ],
)
def test_only_a_name_used_as_a_label_is_a_leak(name, text, named):
    assert bool(quoted_options(text, [Option(name=name, description="-")])) == named


@pytest.mark.parametrize(
    ("role", "ending", "fault"),
    [
        ("negative_outcome", "She dies.", None),
        ("negative_outcome", "She  lives!", "copy_of_anchor"),
        ("negative_theme", "She dies.", "copy_of_anchor"),
        ("negative_theme", "She stays, out of pure spite.", None),
    ],
)
def test_the_smallest_edit_is_no_copy(role, ending, fault):
    body = " ".join(f"Step {number} follows." for number in range(50))
    config = RECIPE.sampler.config(0, role)
    assert Gatekeeper(RECIPE).text_fault(f"{body} {ending}", role, config, f"{body} She lives.", None) == fault
