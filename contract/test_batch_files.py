"""Our batch files through the parser of `vllm run-batch`, and its result lines back through our import."""

import asyncio
import json
import random
from contextlib import suppress

import pytest

from storygen import Run, StorygenError, annotate
from storygen.judging.inquiry import Batch

WORDS = [
    "the",
    "ferry",
    "bridge",
    "Ines",
    "sold",
    "her",
    "old",
    "boat",
    "and",
    "waited",
    "by",
    "a",
    "river",
    "for",
    "nobody",
    "who",
    "came",
    "to",
    "pay",
]


def story(seed):
    return " ".join(random.Random(seed).choices(WORDS, k=200)).capitalize() + "."


def parsed(file):
    from vllm.entrypoints.launchers.run_batch import BatchRequestInput, validate_batch
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest

    with file.open() as lines:
        validate_batch(lines)
    requests = [BatchRequestInput.model_validate_json(line) for line in file.read_text().splitlines()]
    assert all(isinstance(one.body, ChatCompletionRequest) and not one.body.model_extra for one in requests)
    return requests


def result_line(request, content):
    """As vLLM writes it, for an engine that gives `content`, or refuses the prompt if that is None."""
    from vllm.entrypoints.launchers.run_batch import run_request
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionResponse

    async def engine(body):
        if content is None:
            raise ValueError("This model's maximum context length is 8192 tokens.")
        message = {"role": "assistant", "content": content, "reasoning": "Thinking."}
        choice, usage = {"index": 0, "message": message}, {"prompt_tokens": 300, "completion_tokens": 200}
        return ChatCompletionResponse(model=body.model, choices=[choice], usage=usage)

    return asyncio.run(run_request(engine, request)).to_json_line() + "\n"


def test_a_whole_run_goes_through_vllms_own_lines(tmp_path):
    def content(request):
        if request.custom_id.startswith("1-positive-write"):
            return None
        if schema := request.body.response_format:
            return json.dumps(dict.fromkeys(schema.json_schema.json_schema["properties"], 5))
        return story(request.body.seed)

    run, results = Run(tmp_path / "run"), tmp_path / "results.jsonl"
    while files := run.batch_export(tmp_path / "requests", 2):
        results.write_text("".join(result_line(one, content(one)) for file in files for one in parsed(file)))
        status = run.batch_import(results)
    assert (status.accepted, status.rejections) == (1, {"positive: bad_request": 1})


@pytest.mark.parametrize("pipeline", ["paper", "efficient"])
def test_questions_are_parsed(tmp_path, pipeline):
    with suppress(StorygenError):
        annotate([story(0)], out=tmp_path / "out.jsonl", pipeline=pipeline, batch=Batch(export=tmp_path / "requests"))
    ((request,),) = map(parsed, (tmp_path / "requests").iterdir())
    assert list(request.body.response_format.json_schema.json_schema["properties"]) == ["theme", "course", "outcome"]
