"""What a model is for: embedding stories, and deciding between two."""

from pathlib import Path

import numpy as np

from storygen.dataset.submission import DECISION_SUFFIXES, VECTOR_SUFFIXES, check_out, write_decisions, write_vectors
from storygen.embedding.encoder import Encoder, as_encoder
from storygen.embedding.vectors import a_is_closer, index_triples
from storygen.inputs.given import Stories, Triples, as_stories, as_triples


def embed(
    stories: Stories, model: str | Path | Encoder, *, out: str | Path | None = None, column: str | None = None
) -> np.ndarray:
    """One vector for each story, in order. `out` takes them as Track B's .npy, .jsonl or .zip."""
    path = None if out is None else check_out(out, VECTOR_SUFFIXES, stories)
    texts = as_stories(stories, column)
    vectors = as_encoder(model, "auto").encode(texts)
    if path:
        write_vectors(path, vectors)
    return vectors


def compare(triples: Triples, model: str | Path | Encoder, *, out: str | Path | None = None) -> list[bool]:
    """For each triple, whether the first candidate is the closer. `out` takes them as Track A's .jsonl or .zip.

    A model given by name runs in fp32, so these are the decisions that `evaluate` scores.
    """
    path = None if out is None else check_out(out, DECISION_SUFFIXES, triples)
    stories, rows = index_triples(as_triples(triples, labelled=False))
    vectors = as_encoder(model, "fp32").vectors(stories)
    decisions = a_is_closer(vectors.margins(rows) @ vectors.shares).tolist()
    if path:
        write_decisions(path, decisions)
    return decisions
