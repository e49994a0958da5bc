"""The time of a query, and the memory of `search --pairs`, with a large corpus's vectors kept.

python benchmarks/search_speed.py MODEL [--stories N] [--no-pairs]

The corpus is the sample data's stories, numbered to make them distinct. Encoding it would take hours, so its kept
vectors are random ones of the model's shape. The queries are encoded by the model. All else is as users run it.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np

from storygen import Encoder, search
from storygen.dataset.readers import read_tuples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--stories", type=int, default=100_000)
    parser.add_argument("--pairs", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    pool = [row["anchor"] for row in read_tuples()]

    with tempfile.TemporaryDirectory() as folder:
        corpus, cache = Path(folder, "corpus.jsonl"), Path(folder, "cache")
        with corpus.open("w") as file:
            for number in range(arguments.stories):
                print(
                    json.dumps({"title": f"Story {number}", "text": f"{number}. {pool[number % len(pool)]}"}), file=file
                )
        shape = _fill(corpus, cache, arguments.model)
        print(f"{arguments.stories:,} stories, {corpus.stat().st_size / 1e6:.0f} MB; {shape[0]} heads of {shape[1]}")

        encoder = Encoder(arguments.model)
        for number, query in enumerate(pool[:5], 1):
            wall, cpu = time.perf_counter(), time.process_time()
            search(corpus, query, encoder, cache=cache)
            print(f"Query {number}: {time.perf_counter() - wall:.2f} s ({time.process_time() - cpu:.2f} s of CPU)")

        if arguments.pairs:
            wall, options = time.perf_counter(), ["--model", arguments.model, "--cache", cache, "--pairs"]
            subprocess.run(
                [sys.executable, "-m", "storygen", "search", corpus, *options], check=True, stdout=subprocess.PIPE
            )
            used = resource.getrusage(resource.RUSAGE_CHILDREN)
            peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
            print(f"--pairs: {time.perf_counter() - wall:.0f} s ({used.ru_utime:.0f} s of CPU), at most {peak:.2f} GB")


def _fill(corpus: Path, cache: Path, model: str) -> tuple[int, ...]:
    encoder, draw = Encoder(model), np.random.default_rng(0)
    shape = encoder.every_head(["A story."], None)[0].shape[1:]

    def random_heads(stories: Sequence[str], label: str | None) -> tuple[np.ndarray, np.ndarray]:
        return draw.standard_normal((len(stories), *shape), np.float32), np.zeros(len(stories), np.uint8)

    with patch.object(encoder, "every_head", random_heads):
        search(corpus, "A story.", encoder, cache=cache)
    return shape


if __name__ == "__main__":
    main()
