"""Finding the stories nearest to a query, and the most alike pairs within a corpus."""

from collections.abc import Sequence
from itertools import combinations, islice, product
from pathlib import Path
from typing import Any

import numpy as np

from storygen.embedding.cache_files import Cache
from storygen.embedding.corpus import Corpus, open_corpus
from storygen.embedding.encoder import Encoder, as_encoder
from storygen.embedding.kept_vectors import KeptVectors
from storygen.embedding.nearest import Measure, nearest_pairs, nearest_stories
from storygen.embedding.vectors import unit
from storygen.errors import StorygenError
from storygen.inputs.given import Stories

_RESULT_KEYS = ("story", "similarity", "aspects", "text")


def search(
    stories: Stories | Corpus,
    query: str | Sequence[str],
    model: str | Path | Encoder,
    *,
    top: int = 5,
    column: str | None = None,
    unlike: str | None = None,
    cache: Cache = True,
) -> list[Any]:
    """The stories nearest to `query`, best first; for a list of queries, such a list for each.

    A result has the `story`'s number from 1, its `similarity`, that of each head as `aspects`, its `text` and its other
    columns. `unlike` names an aspect in which it should differ. `cache` is the folder in which vectors are kept, True
    for the usual one, or False.
    """
    queries: list[Any] = [query] if isinstance(query, str) or not hasattr(query, "__iter__") else list(query)
    if not queries or not all(isinstance(text, str) and text.strip() for text in queries):
        raise StorygenError("--query: is empty or is not text. Give a story, or a few words about one.")
    searcher = _Searcher(stories, model, top, column, unlike, cache)
    heads, notes = searcher.encoder.every_head(queries, None)
    searcher.encoder.report(notes, queries)
    results = []
    for matches in nearest_stories(searcher.kept, unit(heads), searcher.measure, top):
        rows = ((row, match.cosines) for match in matches for row in searcher.rows(match.right))
        results.append([searcher.story(row, searcher.scores(cosines)) for row, cosines in islice(rows, top)])
    return results[0] if isinstance(query, str) else results


def search_pairs(
    stories: Stories | Corpus,
    model: str | Path | Encoder,
    *,
    top: int = 5,
    column: str | None = None,
    unlike: str | None = None,
    cache: Cache = True,
) -> list[dict[str, Any]]:
    """The most alike pairs of rows, best first: their `similarity`, `aspects`, and `first` and `second` stories.

    The arguments and the stories' keys are those of `search`.
    """
    searcher = _Searcher(stories, model, top, column, unlike, cache)
    results: list[dict[str, Any]] = []
    for left, right, cosines in nearest_pairs(searcher.kept, searcher.measure, top):
        rows = searcher.rows(left)
        pairs = combinations(rows, 2) if left == right else product(rows, searcher.rows(right))
        for pair in islice(pairs, top - len(results)):
            first, second = (searcher.story(row, {}) for row in sorted(pair))
            results.append({**searcher.scores(cosines), "first": first, "second": second})
    return results


class _Searcher:
    def __init__(
        self,
        stories: Stories | Corpus,
        model: str | Path | Encoder,
        top: int,
        column: str | None,
        unlike: str | None,
        cache: Cache,
    ) -> None:
        if top < 1:
            raise StorygenError(f"--top: is {top}. Give 1 or more.")
        self._corpus = open_corpus(stories, column, cache)
        self.encoder = as_encoder(model, "auto")
        self.measure = _measure(self.encoder, unlike)
        self.kept = KeptVectors(self.encoder, self._corpus, cache, self._corpus.keys)
        self._rows = np.argsort(self.kept.of_row, kind="stable")
        self._starts = np.cumsum(np.append(0, np.bincount(self.kept.of_row)))

    def rows(self, story: int) -> list[int]:
        """Those that hold this distinct story."""
        return self._rows[self._starts[story] : self._starts[story + 1]].tolist()

    def scores(self, cosines: np.ndarray) -> dict[str, Any]:
        shown = (*self.encoder.weights, self.measure.unlike)
        aspects = {name: float(cosines[head]) for head, name in enumerate(self.encoder.head_names) if head in shown}
        return {"similarity": float(self.measure.shares @ cosines), "aspects": aspects}

    def story(self, row: int, scores: dict[str, Any]) -> dict[str, Any]:
        result = {"story": row + 1, **scores, "text": self._corpus[row]}
        columns = self._corpus.columns(row)
        for name, value in columns.items():
            key = name
            while key in _RESULT_KEYS or (key != name and key in columns):
                key = f"column_{key}"
            result[key] = value
        return result


def _measure(encoder: Encoder, unlike: str | None) -> Measure:
    weights = np.zeros(len(encoder.head_names) or 1)
    weights[list(encoder.weights)] = list(encoder.weights.values())
    head = None if unlike is None else encoder.find_heads([unlike], "unlike")[0]
    if head is not None:
        weights[head] = 0
    if not weights.any():
        raise StorygenError(
            f"--unlike {unlike}: leaves no aspect for stories to be alike in. Give others as --aspects."
        )
    return Measure(weights / weights.sum(), head)
