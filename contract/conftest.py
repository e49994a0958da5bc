"""vLLM's own request handling and reasoning parsers, run by `vllm launch render` on stub models with no weights."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from storygen.backends.commands import serve_command
from storygen.recipe.recipe import SIDES, load_recipe

os.environ.update(VLLM_TARGET_DEVICE="cpu", HF_HUB_OFFLINE="1", VLLM_NO_USAGE_STATS="1", CUDA_VISIBLE_DEVICES="")

# As in Qwen's thinking models, the prompt itself opens the reasoning.
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n{% endif %}"
)


def make_stub(side, folder):
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers
    from transformers import GptOssConfig, PreTrainedTokenizerFast, Qwen3MoeConfig

    kind, architecture = (GptOssConfig, "GptOss") if side == "writer" else (Qwen3MoeConfig, "Qwen3Moe")
    kind(architectures=[f"{architecture}ForCausalLM"], max_position_embeddings=131072).save_pretrained(folder)
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    by_bytes = Tokenizer(models.BPE({letter: number for number, letter in enumerate(alphabet)}, []))
    by_bytes.pre_tokenizer, by_bytes.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    by_bytes.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    by_bytes.add_tokens(["<think>", "</think>", "<tool_call>", "</tool_call>"])
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=by_bytes, eos_token="<|im_end|>", chat_template=CHAT_TEMPLATE)
    tokenizer.save_pretrained(folder)
    return tokenizer


class Renderer:
    def __init__(self, side, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.url = f"http://127.0.0.1:{probe.getsockname()[1]}/v1"
        self.tokenizer = make_stub(side, folder)
        _, _, model, *flags = serve_command(side, load_recipe("paper").model(side), self.url)
        vllm = shutil.which("vllm", path=Path(sys.executable).parent)
        self.log = folder / "log.txt"
        with self.log.open("wb") as log:
            command = [vllm, "launch", "render", folder, "--served-model-name", model, *flags]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def wait(self):
        while self.process.poll() is None:
            try:
                return urlopen(f"{self.url}/models").close()
            except OSError:
                time.sleep(1)
        pytest.fail(self.log.read_text()[-3000:])

    def post(self, route, body):
        request = Request(f"{self.url}/chat/completions/{route}", json.dumps(body).encode())
        request.add_header("Content-Type", "application/json")
        try:
            with urlopen(request) as response:
                return json.load(response)
        except HTTPError as error:
            pytest.fail(f"{error.code}: {error.read().decode()}")


@pytest.fixture(scope="session")
def renderers(tmp_path_factory):
    started = {side: Renderer(side, tmp_path_factory.mktemp(side)) for side in SIDES}
    try:
        for renderer in started.values():
            renderer.wait()
        yield started
    finally:
        for renderer in started.values():
            renderer.process.terminate()
            renderer.process.wait()
