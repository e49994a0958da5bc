"""Which triples a model gets right, for the benchmarks that compare recipes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from storygen import Encoder
from storygen.embedding.vectors import a_is_closer, index_triples
from storygen.inputs.stories import Triple
from storygen.recipe.sampler import digest


def right_answers(triples: Sequence[Triple], model: str | Path, out: Path) -> np.ndarray:
    """As `evaluate` decides them. The heads' margins are kept in `out`, as they take minutes."""
    kept = out / f"{Path(model).name}.{digest(*triples)}.npz"
    if not kept.exists():
        stories, rows = index_triples(triples)
        vectors = Encoder(model, precision="fp32").vectors(stories)
        out.mkdir(parents=True, exist_ok=True)
        np.savez(kept, margins=vectors.margins(rows), shares=vectors.shares)
    with np.load(kept) as stored:
        return a_is_closer(stored["margins"] @ stored["shares"]) == [triple.a_is_closer for triple in triples]
