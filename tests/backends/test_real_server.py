"""The three commands against `transformers serve`, which storygen itself starts."""

import json

import psutil
import pytest
from helpers import records

from storygen.recipe.roles import STEP_SCORES

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVE = "transformers serve {model} --host {host} --port {port} --device cpu"
SCORES = json.dumps(dict.fromkeys(STEP_SCORES["negative"], 4))


@pytest.mark.slow
def test_anchors_expand_and_judge(cli, directory, tmp_path):
    # This server ignores schemas and this model cannot judge, so the prompts ask for what it can do.
    prompts = {
        "writer.prompts.story": "In one long sentence, say what a farmer does at dawn.",
        "writer.prompts.pivot_edit": "Repeat this sentence and nothing else: {{ anchor }}",
        "judge.prompts.story": "{% set _ = story %}Repeat this JSON exactly: " + SCORES,
        "judge.prompts.negative": "{% set _ = story ~ anchor %}Repeat this JSON exactly: " + SCORES,
    }
    settings = ["retries.attempts=8", "serving.swap=false"]
    for key, text in prompts.items():
        (tmp_path / key).write_text(text)
        settings.append(f"{key}={tmp_path / key}")
    for side in ("writer", "judge"):
        settings += [f"{side}.model={MODEL}", f"{side}.serve={SERVE}", f"{side}.max_tokens=100"]
        settings += [f"{side}.sampling.temperature=0.4"]
    flags = [part for setting in settings for part in ("--set", setting)]

    for command in (["anchors", "--n", 1, *flags], ["expand"], ["judge"]):
        result = cli(*command, "--serve", "--dir", directory)
        assert result.code == 0, result.err
        assert not [child for child in psutil.Process().children(recursive=True) if MODEL in child.cmdline()]

    assert "does not take min_p, top_k" in result.err
    status = json.loads(cli("status", "--json", "--dir", directory).out)
    assert (status["anchors"], status["accepted"]) == (1, 1)
    assert all(record["completion_tokens"] > 0 for record in records(directory))
