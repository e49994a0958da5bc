"""How well a corpus's stories find the others of their group."""

import numpy as np

_COSINES_AT_ONCE = 2**24


def find_fellows(vectors: np.ndarray, of_row: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row with a group, whether its nearest other row is of that group, and its average precision.

    `of_row` gives each row's place among the unit `vectors`. A tie goes against the model, so a file's order, which
    often keeps a group together, cannot help it.
    """
    queries = np.flatnonzero(groups >= 0)
    hits, precisions = [], []
    for chunk in np.array_split(queries, min(len(queries), 1 + len(queries) * len(groups) // _COSINES_AT_ONCE)):
        # Rounded, so that stories which the model cannot tell apart do tie.
        for query, cosines in zip(chunk, (vectors[of_row[chunk]] @ vectors.T).round(6)[:, of_row], strict=True):
            inside = groups == groups[query]
            strangers = cosines[~inside]
            inside[query] = False
            fellows = np.sort(cosines[inside])[::-1]
            rivals = np.sort(strangers[strangers >= fellows[-1]])
            found = np.arange(1, len(fellows) + 1)
            ranks = found + len(rivals) - np.searchsorted(rivals, fellows)
            hits.append(ranks[0] == 1)
            precisions.append(np.mean(found / ranks))
    return np.array(hits), np.array(precisions)
