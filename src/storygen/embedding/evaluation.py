"""A model's scores on test sets. The analyses of triples are those of https://aclanthology.org/2026.semeval-1.168/"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from storygen.embedding.cache_files import Cache
from storygen.embedding.control import Control
from storygen.embedding.encoder import Encoder, as_encoder
from storygen.embedding.kept_vectors import KeptVectors
from storygen.embedding.retrieval import find_fellows
from storygen.embedding.significance import p_against_chance, paired, scored
from storygen.embedding.suite import LabelledSet, Suite, is_suite, read_suite
from storygen.embedding.vectors import Vectors, a_is_closer, index_triples, subset_accuracies
from storygen.inputs.stories import Triple

UNTRAINED = "untrained"


class Answers(NamedTuple):
    """One model's, for each item: a triple, or a story that looks for its group."""

    model: str
    right: np.ndarray
    # Items with one number are not independent.
    clusters: np.ndarray
    precisions: np.ndarray | None = None

    def only(self, items: np.ndarray) -> "Answers":
        precisions = None if self.precisions is None else self.precisions[items]
        return Answers(self.model, self.right[items], self.clusters[items], precisions)


def evaluate(
    triples: Suite,
    model: str | Path | Encoder,
    *,
    against: str | Path | Encoder | None = None,
    errors: int = 5,
    by: str | Sequence[str] = (),
    column: str | None = None,
    cache: Cache = True,
) -> dict[str, Any]:
    """How often a model finds the closer story, as `storygen evaluate --json` prints it.

    Args:
        triples: Labelled triples, a file of them, a file of stories with a `group` column, or a list of such files.
        model: One that is given by name runs in fp32.
        against: A second model for a paired test, or `untrained` for the first one's control.
        errors: How many of the most confident mistakes on triples to list.
        by: Columns to break the scores down by.
        column: The column that holds a corpus's stories, where that is unclear.
        cache: The folder in which vectors are kept, True for the usual one, or False.
    """
    sets = read_suite(triples, [by] if isinstance(by, str) else by, column)
    encoder = as_encoder(model, "fp32")
    rival = Control(encoder) if against == UNTRAINED else None if against is None else as_encoder(against, "fp32")
    results, ours, theirs = [], [], []
    for labelled in sets:
        vectors = _vectors(encoder, labelled, cache)
        ours.append(answers(encoder.name, vectors, labelled))
        if rival:
            theirs.append(answers(rival.name, _vectors(rival, labelled, cache), labelled))
        result = {"model": encoder.name, **summary(ours[-1], *theirs[-1:])}
        result["weights"] = dict(zip(vectors.names, vectors.shares.tolist(), strict=False))
        result |= _analyse(labelled, vectors, ours[-1].right, errors) if labelled.triples else {}
        result |= {"stories": len(vectors.heads), "too_long": vectors.too_long}
        if labelled.columns:
            result["by"] = {name: _by(labelled, name, ours[-1], *theirs[-1:]) for name in labelled.columns}
        results.append(result)
    if not is_suite(triples):
        return results[0]
    files = [{"file": labelled.name, **result} for labelled, result in zip(sets, results, strict=True)]
    return {"model": encoder.name, **summary(pooled(ours), pooled(theirs) if rival else None), "files": files}


def answers(model: str, vectors: Vectors, labelled: LabelledSet) -> Answers:
    """From the vectors of the set's distinct stories."""
    if labelled.groups is None:
        margins = vectors.margins(index_triples(labelled.triples)[1]) @ vectors.shares
        right = a_is_closer(margins) == [triple.a_is_closer for triple in labelled.triples]
        return Answers(model, right, np.arange(len(right)))
    place = {story: number for number, story in enumerate(dict.fromkeys(labelled.stories))}
    of_row = np.array([place[story] for story in labelled.stories])
    hits, precisions = find_fellows(vectors.joined(), of_row, labelled.groups)
    return Answers(model, hits, labelled.groups[labelled.groups >= 0], precisions)


def pooled(parts: Sequence[Answers]) -> Answers:
    """Every item of every set counts alike."""
    starts = np.cumsum([0, *(part.clusters.max() + 1 for part in parts)])
    clusters = [part.clusters + start for part, start in zip(parts, starts, strict=False)]
    return Answers(parts[0].model, np.concatenate([part.right for part in parts]), np.concatenate(clusters))


def summary(ours: Answers, theirs: Answers | None = None) -> dict[str, Any]:
    result = {"n": len(ours.right), **_scores(ours)}
    if theirs:
        differences = ours.right.astype(int) - theirs.right
        only = {"only_model": int(np.sum(differences > 0)), "only_against": int(np.sum(differences < 0))}
        result["against"] = {"model": theirs.model, **_scores(theirs), **only, **paired(differences, ours.clusters)}
        if ours.precisions is not None:
            result["against"]["map_test"] = paired(ours.precisions - theirs.precisions, ours.clusters)
    return result


def _scores(given: Answers) -> dict[str, Any]:
    scores = scored(float(given.right.mean()), len(given.right))
    if given.precisions is not None:
        scores |= {"p_at_1": scores["accuracy"], "map": float(given.precisions.mean())}
    return scores


def _vectors(model: Encoder | Control, labelled: LabelledSet, cache: Cache) -> Vectors:
    stories = list(dict.fromkeys(labelled.stories))
    return model.vectors(stories, cache) if isinstance(model, Control) else KeptVectors(model, stories, cache).vectors()


def _by(labelled: LabelledSet, column: str, *models: Answers) -> dict[str, Any]:
    items: dict[str, list[int]] = {}
    rows = range(len(labelled.triples)) if labelled.groups is None else np.flatnonzero(labelled.groups >= 0).tolist()
    for item, row in enumerate(rows):
        items.setdefault(labelled.columns[column][row], []).append(item)
    return {value: summary(*(model.only(np.array(items[value])) for model in models)) for value in sorted(items)}


def _analyse(labelled: LabelledSet, vectors: Vectors, right: np.ndarray, errors: int) -> dict[str, Any]:
    stories, rows = index_triples(labelled.triples)
    labels, n = np.array([triple.a_is_closer for triple in labelled.triples]), len(rows)
    by_head = vectors.margins(rows)
    margins = by_head @ vectors.shares
    characters = np.array([len(story) for story in stories])[rows].mean(axis=1)
    worst = sorted(np.flatnonzero(~right).tolist(), key=lambda row: -abs(margins[row]))[: max(0, errors)]
    subsets = subset_accuracies(by_head, labels, vectors.names)
    return {
        "random": {**scored(0.5, n), "p": p_against_chance(int(right.sum()), n)},
        "subsets": {name: scored(value, n) for name, value in subsets.items()},
        "right": _describe(margins[right], characters[right]),
        "wrong": _describe(margins[~right], characters[~right]),
        "ties": int(np.sum(margins == 0)),
        "worst_errors": [_error(row, labelled.triples[row], float(margins[row])) for row in worst],
    }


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
