"""storygen's batching loop beside CPU runtimes with quantised weights, on the first batch of `make demo`.

python benchmarks/cpu_runtimes.py FOLDER --llama-cpp SOURCE [--only NAME ...]

It needs ctranslate2, openvino-genai, onnxruntime-genai, gguf, and llama-cpp-python built from source, so that it has
this processor's vector instructions. SOURCE is llama.cpp's source, for its converter. Converted models are kept in
FOLDER, and converting is not timed. Every runtime writes the same number of tokens, in a process of its own.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import snapshot_download

from storygen.recipe.recipe import load_recipe
from storygen.recipe.task import Task

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# With this module out of reach, OpenVINO sends no usage statistics.
sys.modules["openvino_telemetry"] = None

RECIPE = load_recipe("local")
MODEL = RECIPE.pipeline.writer.model
TUPLES, NEW_TOKENS, THREADS = 4, 120, os.cpu_count()

Write = Callable[[list[list[int]]], object]


def demo_prompts() -> list[list[int]]:
    from tokenizers import Tokenizer

    tokenizer, sampler, prompts = Tokenizer.from_file(f"{weights()}/tokenizer.json"), RECIPE.sampler, []
    for number in range(TUPLES):
        for role in ("anchor", "positive"):
            task = Task("write", role, sampler.config(number, role), hints=sampler.hints(number, role, 0))
            asked, start = (part.strip() for part in RECIPE.prompt(task).split("--- story ---"))
            turns = {"system": RECIPE.pipeline.writer.embedded.system, "user": asked}
            chat = "".join(f"<|im_start|>{who}\n{text}<|im_end|>\n" for who, text in turns.items())
            prompts.append(tokenizer.encode(f"{chat}<|im_start|>assistant\n{start}").ids)
    return prompts


def weights() -> str:
    return snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors", "merges.txt"])


def storygen(_: Path) -> Write:
    from storygen.backends.embedded.decoding import Decoder, Row
    from storygen.backends.embedded.loading import AutoModelForCausalLM, load

    loaded = load(AutoModelForCausalLM, MODEL, "writer.model", "a causal model", lambda: None)
    decoder = Decoder(loaded.model, RECIPE.pipeline.writer.sampling, stop_tokens=())
    return lambda prompts: list(decoder.decode([Row(prompt, 0, NEW_TOKENS) for prompt in prompts]))


def ctranslate2(path: Path) -> Write:
    from ctranslate2 import Generator
    from tokenizers import Tokenizer

    generator = Generator(str(path), compute_type="int8", intra_threads=THREADS)
    piece = Tokenizer.from_file(f"{weights()}/tokenizer.json").id_to_token
    lengths = {"min_length": NEW_TOKENS, "max_length": NEW_TOKENS, "include_prompt_in_result": False}
    return lambda prompts: generator.generate_batch([list(map(piece, prompt)) for prompt in prompts], **lengths)


def openvino(path: Path) -> Write:
    import numpy as np
    from openvino import Tensor
    from openvino_genai import ContinuousBatchingPipeline, GenerationConfig, SchedulerConfig

    pipeline = ContinuousBatchingPipeline(str(path), SchedulerConfig(), "CPU")
    config = GenerationConfig(max_new_tokens=NEW_TOKENS, ignore_eos=True)
    return lambda prompts: pipeline.generate([Tensor(np.array([one])) for one in prompts], [config] * len(prompts))


def onnx_runtime(path: Path) -> Write:
    import numpy as np
    import onnxruntime_genai as genai

    model = genai.Model(str(path))

    def write(prompts: list[list[int]]) -> None:
        width, parameters = max(map(len, prompts)), genai.GeneratorParams(model)
        total = width + NEW_TOKENS
        parameters.set_search_options(batch_size=len(prompts), min_length=total, max_length=total)
        generator = genai.Generator(model, parameters)
        generator.append_tokens(np.array([[198] * (width - len(prompt)) + prompt for prompt in prompts], np.int32))
        while not generator.is_done():
            generator.generate_next_token()

    return write


def llama_cpp(path: Path) -> Write:
    import llama_cpp as llama
    import numpy as np

    llama.llama_backend_init()
    model = llama.llama_model_load_from_file(bytes(path), llama.llama_model_default_params())
    settings = llama.llama_context_default_params()
    settings.n_seq_max, settings.n_ctx = 2 * TUPLES, 2 * TUPLES * 512
    settings.n_threads = settings.n_threads_batch = THREADS
    context, batch = llama.llama_init_from_model(model, settings), llama.llama_batch_init(2048, 0, 1)
    vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))

    def write(prompts: list[list[int]]) -> None:
        texts, read = [list(prompt) for prompt in prompts], [0] * len(prompts)
        for _ in range(NEW_TOKENS):
            new = [(row, place) for row, text in enumerate(texts) for place in range(read[row], len(text))]
            batch.n_tokens, read = len(new), list(map(len, texts))
            for slot, (row, place) in enumerate(new):
                batch.token[slot], batch.pos[slot], batch.logits[slot] = (
                    texts[row][place],
                    place,
                    place == read[row] - 1,
                )
                batch.n_seq_id[slot], batch.seq_id[slot][0] = 1, row
            assert llama.llama_decode(context, batch) == 0
            for slot, (row, _) in enumerate(new):
                if batch.logits[slot]:
                    logits = np.ctypeslib.as_array(llama.llama_get_logits_ith(context, slot), [vocabulary])
                    texts[row].append(int(logits.argmax()))

    return write


# Each runtime, and the converted model that it reads.
RUNTIMES = {
    "storygen": (storygen, ""),
    "ctranslate2-int8": (ctranslate2, "ctranslate2"),
    "openvino-int8": (openvino, "q8_0.gguf"),
    "onnxruntime-int4": (onnx_runtime, "onnx"),
    "llama.cpp-q8_0": (llama_cpp, "q8_0.gguf"),
    "llama.cpp-q4_0": (llama_cpp, "q4_0.gguf"),
}


def convert(path: Path, llama_source: Path) -> None:
    if path.exists():
        return
    if path.name == "q4_0.gguf":
        import llama_cpp as llama

        convert(eight_bits := path.with_name("q8_0.gguf"), llama_source)
        settings = llama.llama_model_quantize_default_params()
        settings.ftype, settings.allow_requantize = llama.LLAMA_FTYPE_MOSTLY_Q4_0, True
        assert llama.llama_model_quantize(bytes(eight_bits), bytes(path), settings) == 0
        return
    source, cache = weights(), path.with_name("cache")
    arguments = {
        "ctranslate2": [
            "-mctranslate2.converters.transformers",
            "--model",
            source,
            "--quantization=int8",
            "--output_dir",
        ],
        "onnx": ["-monnxruntime_genai.models.builder", "-i", source, "-c", cache, "-p", "int4", "-e", "cpu", "-o"],
        "q8_0.gguf": [llama_source / "convert_hf_to_gguf.py", source, "--outtype=q8_0", "--outfile"],
    }[path.name]
    subprocess.run([sys.executable, *arguments, path], check=True)


def measure(name: str, folder: Path) -> None:
    (runtime, converted), prompts = RUNTIMES[name], demo_prompts()
    start = time.perf_counter()
    write = runtime(folder / converted)
    loaded = time.perf_counter()
    write(prompts)
    written, peak = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{name:20}load {loaded - start:5.1f} s   batch {written - loaded:6.1f} s   {peak:4.1f} GB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--llama-cpp", type=Path, default=Path("llama.cpp"))
    parser.add_argument("--only", nargs="+", choices=RUNTIMES, default=list(RUNTIMES))
    parser.add_argument("--here", choices=RUNTIMES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.here:
        return measure(arguments.here, arguments.folder)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.only:
        convert(arguments.folder / RUNTIMES[name][1], arguments.llama_cpp)
    prompts = demo_prompts()
    print(f"{MODEL}: {len(prompts)} prompts of {sum(map(len, prompts))} tokens, {NEW_TOKENS} new tokens for each")
    for name in arguments.only:
        subprocess.run([sys.executable, __file__, arguments.folder, "--here", name], check=False)


if __name__ == "__main__":
    main()
