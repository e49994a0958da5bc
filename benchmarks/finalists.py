"""Trains `local` over several seeds, without and with labelled triples, and compares it with untrained models.

    python benchmarks/finalists.py dev_track_a.jsonl test_track_a_labels.jsonl --out finalists

The `triples` runs rank the first file. The second is only ever scored. The same command resumes.
"""

import argparse
from pathlib import Path

import numpy as np
from answers import right_answers

import storygen
from storygen.embedding.significance import as_percent, mcnemar, scored
from storygen.inputs.stories import read_triples

BASELINES = ("all-mpnet-base-v2", "sentence-transformers/sentence-t5-base")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("dev")
    parser.add_argument("test")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--recipes", nargs="+", choices=["local", "triples"], default=["local", "triples"])
    arguments = parser.parse_args()
    dev, test = (read_triples(file, labelled=True) for file in (arguments.dev, arguments.test))
    seen = {story for triple in dev for story in triple[:3]}
    unseen = np.array([seen.isdisjoint(triple[:3]) for triple in test])
    right = {name: right_answers(test, name, arguments.out) for name in BASELINES}

    def print_row(name: str, on_dev: float, rivals: list[str]) -> None:
        whole, apart = (as_percent(scored(part.mean(), len(part))) for part in (right[name], right[name][unseen]))
        tests = ", ".join(f"{rival} {mcnemar(right[name], right[rival])[2]:.3f}" for rival in rivals if rival in right)
        print(f"| {name} | {on_dev:.2%} | {whole} | {apart} | {tests} |", flush=True)

    print(f"| Model | Dev | Test | The {unseen.sum()} that share no story with dev | McNemar's p on test |")
    for name in BASELINES:
        print_row(name, right_answers(dev, name, arguments.out).mean(), [])
    for recipe in arguments.recipes:
        for seed in range(arguments.seeds):
            name = f"{recipe}-{seed}"
            result = storygen.train(
                arguments.out / name,
                pipeline="local",
                dev=dev,
                triples=dev if recipe == "triples" else None,
                settings={"training.seed": seed},
            )
            right[name] = right_answers(test, arguments.out / name, arguments.out)
            print_row(name, result["accuracy"], [*BASELINES, *([] if recipe == "local" else [f"local-{seed}"])])


if __name__ == "__main__":
    main()
