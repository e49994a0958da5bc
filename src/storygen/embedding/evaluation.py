"""Accuracy on labelled triples, with the analyses of https://aclanthology.org/2026.semeval-1.168/"""

from pathlib import Path
from typing import Any

import numpy as np

from storygen.embedding.encoder import Encoder, as_encoder
from storygen.embedding.significance import mcnemar, p_against_chance, scored
from storygen.embedding.vectors import a_is_closer, index_triples, subset_accuracies
from storygen.inputs.given import Triples, as_triples
from storygen.inputs.stories import Triple


def evaluate(
    triples: Triples, model: str | Path | Encoder, *, against: str | Path | Encoder | None = None, errors: int = 5
) -> dict[str, Any]:
    """How often a model finds the closer story, as `storygen evaluate --json` prints it.

    A model given by name runs in fp32. `against` adds McNemar's test with a second model, and `errors` is how many
    of the most confident mistakes to list.
    """
    labelled = as_triples(triples, labelled=True)
    stories, rows = index_triples(labelled)
    labels = np.array([triple.a_is_closer for triple in labelled])
    encoder = as_encoder(model, "fp32")
    rival = None if against is None else as_encoder(against, "fp32")

    vectors = encoder.vectors(stories)
    by_head = vectors.margins(rows)
    margins = by_head @ vectors.shares
    right = a_is_closer(margins) == labels
    characters = np.array([len(story) for story in stories])[rows].mean(axis=1)
    worst = sorted(np.flatnonzero(~right), key=lambda row: -abs(margins[row]))[: max(0, errors)]
    n = len(labelled)
    result = {
        "model": encoder.name,
        "n": n,
        **scored(float(right.mean()), n),
        "random": {**scored(0.5, n), "p": p_against_chance(int(right.sum()), n)},
        "weights": dict(zip(vectors.names, vectors.shares.tolist(), strict=False)),
        "subsets": {
            name: scored(value, n) for name, value in subset_accuracies(by_head, labels, vectors.names).items()
        },
        "right": _describe(margins[right], characters[right]),
        "wrong": _describe(margins[~right], characters[~right]),
        "ties": int(np.sum(margins == 0)),
        "stories": len(stories),
        "too_long": vectors.too_long,
        "worst_errors": [_error(int(row), labelled[row], float(margins[row])) for row in worst],
    }
    if rival:
        theirs = rival.vectors(stories)
        also_right = a_is_closer(theirs.margins(rows) @ theirs.shares) == labels
        test = dict(zip(("only_model", "only_against", "p"), mcnemar(right, also_right), strict=True))
        result["against"] = {"model": rival.name, **scored(float(also_right.mean()), n), **test}
    return result


def _describe(margins: np.ndarray, characters: np.ndarray) -> dict[str, Any]:
    if not len(margins):
        return {"n": 0, "mean_margin": None, "mean_characters": None}
    return {
        "n": len(margins),
        "mean_margin": float(np.abs(margins).mean()),
        "mean_characters": float(characters.mean()),
    }


def _error(row: int, triple: Triple, margin: float) -> dict[str, Any]:
    closer, chosen = (triple.a, triple.b) if triple.a_is_closer else (triple.b, triple.a)
    return {"triple": row + 1, "margin": abs(margin), "anchor": triple.anchor, "closer": closer, "chosen": chosen}
