"""storygen's encoding against `SentenceTransformer.encode` with its defaults, side by side on the same stories.

python benchmarks/embed_speed.py [FILE] [--model NAME] [--stories N] [--rounds N]

The fp32 line is what a processor without bf16 gets. Loading the models is not timed.
"""

import argparse
import random
import statistics
import time
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from storygen.dataset.readers import read_tuples
from storygen.devices import default_device, has_fast_bf16
from storygen.embedding.encoder import Encoder
from storygen.embedding.vectors import unit
from storygen.inputs.stories import read_stories
from storygen.recipe.roles import ROLES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="stories; by default, those of the sample data")
    parser.add_argument("--model", default="sentence-transformers/all-mpnet-base-v2")
    parser.add_argument("--stories", type=int, default=128)
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()

    pool = read_stories(arguments.file) if arguments.file else [row[role] for row in read_tuples() for role in ROLES]
    # Distinct stories, as storygen would encode a repeated one only once.
    pool = list(dict.fromkeys(pool))
    stories = random.Random(0).sample(pool, min(arguments.stories, len(pool)))
    encoders = {"SentenceTransformer.encode": SentenceTransformer(arguments.model).encode}
    for precision in ("fp32", "bf16") if has_fast_bf16(default_device()) else ("fp32",):
        encoders[f"storygen, {precision}"] = Encoder(arguments.model, precision=precision).encode

    seconds: dict[str, list[float]] = {name: [] for name in encoders}
    vectors = {}
    for encode in encoders.values():
        encode(["A short story, to warm up."])
    for _ in range(arguments.rounds):
        for name, encode in encoders.items():
            start = time.perf_counter()
            vectors[name] = unit(encode(stories))
            seconds[name].append(time.perf_counter() - start)

    print(f"{arguments.model}, {len(stories)} stories, {default_device()}, {torch.get_num_threads()} threads")
    baseline = next(iter(encoders))
    for name in encoders:
        taken = statistics.median(seconds[name])
        ratio = statistics.median(seconds[baseline]) / taken
        lowest = np.sum(vectors[name] * vectors[baseline], axis=1).min()
        print(f"{name:28}{len(stories) / taken:7.1f} stories/s{ratio:6.1f}x   lowest cosine {lowest:.5f}")


if __name__ == "__main__":
    main()
