"""vLLM ignores a misspelt field, so these tests assert on what it resolved, not only on its status."""

import asyncio
import json

import pytest

from storygen.backends.answers import scores_schema
from storygen.backends.commands import serve_command
from storygen.backends.exchange import Exchange
from storygen.backends.served import ServedBackend
from storygen.recipe.recipe import SIDES, load_recipe
from storygen.recipe.roles import ROLES, STEP_SCORES, STORY_SCORES
from storygen.recipe.task import Task

STORY = "Ines sold the ferry to pay for the bridge, and when the bridge opened nobody remembered to invite her."
SCORES = dict.fromkeys(STORY_SCORES, 4)


@pytest.fixture(params=["paper", "efficient"])
def recipe(request):
    return load_recipe(request.param)


def tasks(recipe, side):
    sampler = recipe.sampler
    for role in ROLES:
        for step in ("write",) if side == "writer" else recipe.judging_steps(role):
            seed = sampler.request_seed(0, role, step, 0, 0)
            yield Task(
                step, role, sampler.config(0, role), seed, STORY, STORY, sampler.anchor(0), sampler.hints(0, role, 0)
            )


def harmony():
    from vllm.entrypoints.openai.parser.harmony_utils import get_encoding

    return get_encoding()


def resolved(params, name):
    """vLLM leaves its defaults out of the JSON."""
    from vllm import SamplingParams

    return params.get(name, getattr(SamplingParams(), name))


def reply_to(renderers, recipe, side, token_ids, finish="stop"):
    """What storygen makes of the response that vLLM's parser builds from these generated tokens."""
    exchange, task = Exchange(recipe, side), next(tasks(recipe, side))
    body = exchange.request_body(task)
    generated = {"request_id": "1", "choices": [{"index": 0, "token_ids": token_ids, "finish_reason": finish}]}
    response = renderers[side].post(
        "derender", {"model": body["model"], "chat_request": body, "generate_response": generated}
    )
    return exchange.read_result(task, 200, response)


@pytest.mark.parametrize("side", SIDES)
def test_serve_line_is_accepted_and_means_what_it_says(recipe, side):
    from vllm.entrypoints.common.cli_args import make_arg_parser, validate_parsed_serve_args
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    settings = recipe.model(side)
    # The renderers run `paper`'s lines, and stand for both pipelines.
    assert settings.serve == load_recipe("paper").model(side).serve
    command = serve_command(side, settings, "http://127.0.0.1:8123/v1")
    arguments = make_arg_parser(FlexibleArgumentParser()).parse_args(command[2:])
    validate_parsed_serve_args(arguments)
    assert (arguments.model_tag, arguments.host, arguments.port) == (settings.model, "127.0.0.1", 8123)
    assert arguments.max_model_len >= 2 * settings.max_tokens
    if side == "judge":
        assert arguments.reasoning_parser == "qwen3"
        assert arguments.structured_outputs_config.backend == "xgrammar"
        assert arguments.structured_outputs_config.disable_any_whitespace


@pytest.mark.parametrize("side", SIDES)
def test_server_check_passes(renderers, side):
    async def check():
        backend = ServedBackend(load_recipe("paper", {f"{side}.urls": [renderers[side].url]}), side)
        await backend.open()
        await backend.close()

    asyncio.run(check())


@pytest.mark.parametrize("side", SIDES)
def test_every_field_is_one_that_vllm_knows(recipe, side):
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest

    for task in tasks(recipe, side):
        assert set(Exchange(recipe, side).request_body(task)) <= set(ChatCompletionRequest.model_fields)


def test_writer_requests_resolve(renderers, recipe):
    effort, limit = {"paper": ("medium", 4096), "efficient": ("low", 4096)}[recipe.pipeline.name]
    for task in tasks(recipe, "writer"):
        rendered = renderers["writer"].post("render", Exchange(recipe, "writer").request_body(task))
        wanted = {"temperature": 1.0, "top_p": 1.0, "max_tokens": limit, "seed": task.seed, "stop": []}
        assert {name: resolved(rendered["sampling_params"], name) for name in wanted} == wanted
        prompt = harmony().decode(rendered["token_ids"])
        assert f"Reasoning: {effort}" in prompt
        assert recipe.prompt(task) in prompt


def test_judge_requests_resolve(renderers, recipe):
    limit, budget = {"paper": (8192, None), "efficient": (4096, 2048)}[recipe.pipeline.name]
    for task in tasks(recipe, "judge"):
        params = renderers["judge"].post("render", Exchange(recipe, "judge").request_body(task))["sampling_params"]
        wanted = {"temperature": 0.6, "top_p": 0.95, "top_k": 20, "min_p": 0, "stop": []}
        wanted |= {"max_tokens": limit, "thinking_token_budget": budget, "seed": task.seed}
        assert {name: resolved(params, name) for name in wanted} == wanted
        assert params["structured_outputs"]["json"] == scores_schema(STEP_SCORES[task.step])


@pytest.mark.parametrize("step", STEP_SCORES)
def test_xgrammar_enforces_the_scores(step):
    from vllm.sampling_params import SamplingParams, StructuredOutputsParams
    from vllm.v1.structured_output.backend_xgrammar import validate_xgrammar_grammar
    from xgrammar import Grammar
    from xgrammar.testing import _is_grammar_accept_string

    schema, good = scores_schema(STEP_SCORES[step]), dict.fromkeys(STEP_SCORES[step], 5)
    validate_xgrammar_grammar(SamplingParams(structured_outputs=StructuredOutputsParams(json=schema)))
    grammar = Grammar.from_json_schema(json.dumps(schema), any_whitespace=False)
    assert _is_grammar_accept_string(grammar, json.dumps(good))
    for bad in (dict.fromkeys(good, 0), dict.fromkeys(good, 6), {}, good | {"more": 1}):
        assert not _is_grammar_accept_string(grammar, json.dumps(bad))


@pytest.mark.parametrize(
    ("generated", "finish", "error"),
    [
        (f"It could be {json.dumps(dict.fromkeys(SCORES, 1))}.\n</think>\n\n{json.dumps(SCORES)}", "stop", None),
        (f"It could be {json.dumps(SCORES)}", "stop", "empty"),
        ("Let me think about", "length", "truncated"),
        ('Done.\n</think>\n\n{"coherence": 4, "th', "length", "truncated"),
    ],
)
def test_judge_parser(renderers, recipe, caplog, generated, finish, error):
    reply = reply_to(renderers, recipe, "judge", renderers["judge"].tokenizer.encode(generated), finish)
    assert (reply.error, reply.scores) == (error, None if error else SCORES)
    assert "without reasoning" not in caplog.text


@pytest.mark.parametrize(
    ("ending", "finish", "error"),
    [
        (f"<|end|><|start|>assistant<|channel|>final<|message|>{STORY}<|return|>", "stop", None),
        ("<|return|>", "stop", "empty"),
        ("", "length", "truncated"),
        ("<|end|><|start|>assistant<|channel|>final<|message|>Ines sold the", "length", "truncated"),
    ],
)
def test_writer_parser(renderers, recipe, ending, finish, error):
    token_ids = harmony().encode(f"<|channel|>analysis<|message|>A plan for the story.{ending}", allowed_special="all")
    reply = reply_to(renderers, recipe, "writer", token_ids, finish)
    assert (reply.error, reply.text) == (error, None if error else STORY)
