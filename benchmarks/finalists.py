"""Trains `local` over several seeds, without and with real plots, and compares each model with its control.

    python benchmarks/finalists.py dev_track_a.jsonl test_track_a_labels.jsonl arn.jsonl remakes.jsonl \
        --plots plots --out finalists

It calls `train` and `evaluate` as the commands do, but computes the frozen lower layers only once for each text. Every
item's outcome goes to OUT/outcomes.json, from which the table is printed. The same command resumes.
"""

import argparse
import json
import logging
import resource
import time
from pathlib import Path

import numpy as np
from frozen_layers import kept_layers
from transformers import AutoConfig

import storygen
from storygen.embedding.control import Control
from storygen.embedding.evaluation import answers, pooled
from storygen.embedding.kept_vectors import KeptVectors
from storygen.embedding.significance import paired
from storygen.embedding.suite import LabelledSet, read_suite
from storygen.training.settings import load_settings

RUNS = [f"{data}-{seed}" for data in ("plots", "sample") for seed in range(3)]


def measure(run: str, arguments: argparse.Namespace, sets: list[LabelledSet]) -> dict:
    (data, seed), model, kept = run.split("-"), arguments.out / run, arguments.out / "layers"
    recipe = load_settings("local")
    frozen = AutoConfig.from_pretrained(recipe.backbone).num_hidden_layers - recipe.trained_layers
    began, reuse = time.process_time(), run not in arguments.plain
    with kept_layers(kept, frozen, reuse):
        data = arguments.plots if data == "plots" else None
        trained = storygen.train(model, pipeline="local", data=data, settings={"training.seed": int(seed)})
    result = {"plain": not reuse, "cpu_seconds": round(time.process_time() - began), "recovery": trained["recovery"]}
    result["peak_gb"] = round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 1)
    with kept_layers(kept, frozen):
        encoder = storygen.Encoder(model)
        scores = storygen.evaluate(sets, encoder, against="untrained", errors=0)
        control, ours, theirs = Control(encoder), [], []
        for one in sets:
            stories = list(dict.fromkeys(one.stories))
            ours.append(answers(run, KeptVectors(encoder, stories, True).vectors(), one))
            theirs.append(answers("control", control.vectors(stories, True), one))
    assert pooled(ours).right.mean() == scores["accuracy"]
    return result | {
        "files": [Path(one.name).name for one in sets],
        "right": ["".join(map(str, part.right.astype(int))) for part in ours],
        "control": ["".join(map(str, part.right.astype(int))) for part in theirs],
        "clusters": " ".join(map(str, pooled(ours).clusters)),
    }


def print_table(runs: dict[str, dict]) -> None:
    def row(name: str, members: list[dict], key: str) -> None:
        ours, theirs = (np.mean([list(map(int, "".join(one[k]))) for one in members], axis=0) for k in (key, "control"))
        parts = np.split(ours, np.cumsum([len(part) for part in members[0][key]])[:-1])
        test = paired(ours - theirs, np.array(members[0]["clusters"].split(), int)) if key == "right" else ""
        print(f"| {name} | {' | '.join(f'{part.mean():.2%}' for part in [*parts, ours])} | {test} |", flush=True)

    print(f"| Model | {' | '.join(next(iter(runs.values()))['files'])} | All | Against the control |")
    for data in dict.fromkeys(run.split("-")[0] for run in runs):
        seeds = {run: result for run, result in sorted(runs.items()) if run.startswith(data)}
        row(f"{data}, control", [*seeds.values()], "control")
        for run, result in seeds.items():
            row(run, [result], "right")
        row(f"{data}, mean", [*seeds.values()], "right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*")
    parser.add_argument("--plots", type=Path, help="A folder of plots, retellings and rankings.")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--runs", nargs="+", default=RUNS)
    parser.add_argument("--plain", nargs="*", default=RUNS[:1], help="Runs that reuse nothing, for their cost.")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("storygen").setLevel(logging.INFO)
    file = arguments.out / "outcomes.json"
    runs = json.loads(file.read_text()) if file.exists() else {}
    for run in arguments.runs if arguments.files else []:
        if run not in runs and (arguments.plots or not run.startswith("plots")):
            runs[run] = measure(run, arguments, read_suite(arguments.files))
            file.write_text(json.dumps(runs, indent=1) + "\n")
            print_table(runs)
    if not arguments.files:
        print_table(runs)


if __name__ == "__main__":
    main()
