"""Which of the paper's settings harms a small backbone? Trains with one change at a time, and prints a table.

    python benchmarks/objectives.py dev_track_a.jsonl test_track_a_labels.jsonl --out objectives

The triples choose nothing: every run keeps its last step, and weights its heads equally. The same command resumes.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from answers import right_answers

import storygen
from storygen.embedding.significance import mcnemar
from storygen.inputs.stories import read_triples

BACKBONE = "all-MiniLM-L6-v2"
# The paper's loss, on a schedule of one epoch, and without dropout or CKA.
PAPER = {
    "backbone": BACKBONE,
    "pooling": "mean",
    "dropout": 0,
    "backbone_dropout": False,
    "regulariser.kind": "none",
    "epochs": 1,
    "warmup": 0.1,
    "learning_rate": 5e-5,
    "head_learning_rate": 5e-5,
    "gradient_checkpointing": False,
    "evaluation": {"every": 10**6, "shrinkage": 1, "centroid_tuples": 10},
    "precision": "fp32",
}
PAIRS = {"data.roles": ["anchor", "positive"]}
PLAIN = {"loss.positives": "outside", "loss.queries": "all", "loss.temperature": 0.07, "batch_tuples": 12}
CHANGES = {
    "paper": {},
    "outside": {"loss.positives": "outside"},
    "masked": {"loss.near_copies": "masked"},
    "all_queries": {"loss.queries": "all"},
    "temperature": {"loss.temperature": 0.07},
    "batch": {"batch_tuples": 12},
    "pairs": PAIRS,
    "plain_pairs": PLAIN | PAIRS,
    "plain_masked": PLAIN | {"loss.near_copies": "masked"},
    "plain_hard_negatives": PLAIN | {"loss.near_copies": "hard_negative"},
}


def last_cosines(folder: Path) -> list[float]:
    """A held-out anchor's cosine with its positive and with its negatives, averaged over the heads."""
    history = json.loads((folder / "training" / "result.json").read_text())["history"]
    last = [entry for entry in history if "eval_accuracy" in entry][-1]
    return [
        np.mean([value for key, value in last.items() if key.startswith(f"eval_{kind}/")])
        for kind in ("positive", "negative")
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("triples", nargs="+")
    parser.add_argument("--data", default=Path(__file__).parents[1] / "data" / "sample" / "plot_summaries.jsonl")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    files = [read_triples(file, labelled=True) for file in arguments.triples]
    triples, ends = [triple for file in files for triple in file], np.cumsum([len(file) for file in files])

    def accuracies(right: np.ndarray) -> str:
        return " | ".join(f"{part.mean():.2%}" for part in [*np.split(right, ends[:-1]), right])

    right = {"backbone": right_answers(triples, BACKBONE, arguments.out)}
    print(f"| Run | {' | '.join(arguments.triples)} | All | p, backbone | p, paper | Positive | Negatives |")
    print(f"| backbone | {accuracies(right['backbone'])} |", flush=True)
    for name, change in CHANGES.items():
        settings = {f"training.{key}": value for key, value in (PAPER | change).items()}
        storygen.train(arguments.out / name, data=arguments.data, pipeline="paper", settings=settings)
        right[name] = right_answers(triples, arguments.out / name, arguments.out)
        tests = " | ".join(f"{mcnemar(right[name], right[rival])[2]:.3f}" for rival in ("backbone", "paper"))
        cosines = " | ".join(f"{cosine:.2f}" for cosine in last_cosines(arguments.out / name))
        print(f"| {name} | {accuracies(right[name])} | {tests} | {cosines} |", flush=True)


if __name__ == "__main__":
    main()
