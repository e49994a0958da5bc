"""Triples that word overlap cannot solve.

A negative is an edit of the anchor or of the positive. The other of those two becomes the query, so that both
candidates are about equally far from its wording. Triples are then left out until no measure leans either way.
"""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import hypot
from math import log as ln
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import LinearConstraint, milp

from storygen.audit.words import Words, jaccard
from storygen.dataset.spool import Row, Spool
from storygen.errors import StorygenError
from storygen.recipe.roles import PAIR, PIVOTS
from storygen.recipe.sampler import digest

log = logging.getLogger("storygen")

MEASURES = ("jaccard", "shared_words", "cosine", "tf_idf", "long_words", "word_pairs")
# How far from 50% a measure may stay. It is narrower than the promised 15 points, as others split words otherwise.
MAX_LEAN = 0.08


class Triple(NamedTuple):
    place: int
    # Roles.
    query: str
    closer: str
    negative: str


class Balanced(NamedTuple):
    triples: list[Triple]
    # The share of them that each measure solves. A tie counts half.
    solved: dict[str, float]


def balance(spool: Spool | Sequence[Row], places: Sequence[int], seed: int) -> Balanced:
    stories_with = Counter(word for place in places for role in PAIR for word in set(Words(spool[place][role]).words))
    rarity = {word: 1 + ln((1 + 2 * len(places)) / (1 + count)) for word, count in stories_with.items()}
    rarest = 1 + ln(1 + len(places))
    triples, votes, turned_votes, draws = [], [], [], []
    for place in places:
        row = spool[place]
        bags = {role: _Bag(row[role], rarity, rarest) for role in (*PAIR, *PIVOTS)}
        between = bags["anchor"].overlaps(bags["positive"])
        for negative in PIVOTS:
            with_negative = {role: bags[role].overlaps(bags[negative]) for role in PAIR}
            query, edited = sorted(PAIR, key=lambda role: with_negative[role][0])
            triples.append(Triple(place, query, edited, negative))
            votes.append(np.sign(between - with_negative[query]).astype(np.int8).tobytes())
            turned_votes.append(np.sign(between - with_negative[edited]).astype(np.int8).tobytes())
            draws.append(digest(seed, "balance", row["anchor"], negative))
    order = np.argsort(draws, kind="stable")
    plain, turned = (np.frombuffer(b"".join(one), np.int8).reshape(len(triples), -1) for one in (votes, turned_votes))
    is_turned, kept = _best_cut(plain[order], turned[order])
    if not kept.any():
        raise StorygenError(
            f"Word overlap solves {(plain[:, 0].mean() + 1) / 2:.0%} of these {len(triples):,} triples, and no cut of "
            "them mends that. Give more tuples, or export them with --format pairs."
        )
    if count := int((is_turned & kept).sum()):
        log.warning(
            f"Overlap solves most of these triples, so {count:,} are turned: their negative is an edit of the query."
        )
    chosen = []
    for number, is_turn in sorted(zip(order[kept].tolist(), is_turned[kept].tolist(), strict=True)):
        place, query, closer, negative = triples[number]
        chosen.append(Triple(place, closer, query, negative) if is_turn else triples[number])
    final = np.where(is_turned[:, None], turned[order], plain[order])[kept]
    return Balanced(chosen, dict(zip(MEASURES, ((final.mean(axis=0) + 1) / 2).round(4).tolist(), strict=True)))


def _best_cut(plain: NDArray[np.int8], turned: NDArray[np.int8]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which triples to turn, and which to keep. Turning, and heeding the first measure alone, are last resorts."""
    wins = plain[:, 0] > turned[:, 0]
    surplus = np.cumsum(np.where(wins, plain[:, 0] - turned[:, 0], 0)) <= plain[:, 0].sum()
    cuts = []
    for measures in (len(MEASURES), 1):
        for is_turned in (np.zeros_like(wins), wins & surplus):
            kept = _level(np.where(is_turned[:, None], turned, plain)[:, :measures])
            if kept.mean() >= 1 / 3:
                return is_turned, kept
            cuts.append((is_turned, kept))
    return max(cuts, key=lambda cut: cut[1].sum())


def _level(votes: NDArray[np.int8]) -> NDArray[np.bool_]:
    """The largest part in which no measure leans too far: a small integer program over the kinds of triple."""
    kinds, kind_of, counts = np.unique(votes, axis=0, return_inverse=True, return_counts=True)
    level = LinearConstraint(np.vstack([kinds.T / 2 - MAX_LEAN, -kinds.T / 2 - MAX_LEAN]), ub=0)
    ones = np.ones(len(kinds))
    left = milp(-ones, constraints=level, integrality=ones, bounds=(0, counts), options={"mip_rel_gap": 0.01}).x
    kept = np.zeros(len(votes), bool)
    for kind, count in enumerate(left.round().astype(int)):
        kept[np.flatnonzero(kind_of.ravel() == kind)[:count]] = True
    return kept


class _Bag:
    def __init__(self, story: str, rarity: Mapping[bytes, float], rarest: float) -> None:
        words = Words(story).words
        counts = Counter(words)
        weighted = {word: count * rarity.get(word, rarest) for word, count in counts.items()}
        self.vectors = [(vector, hypot(*vector.values())) for vector in (counts, weighted)]
        self.all = set(words)
        # Long words stand in for content words, in any language. The empty one keeps a set from being empty.
        self.long = {word for word in self.all if len(word) > 4} or {b""}
        self.pairs = set(pairwise(words)) or {(b"", b"")}

    def overlaps(self, other: "_Bag") -> NDArray[np.float64]:
        shared = self.all & other.all
        cosines = [
            sum(own[word] * theirs[word] for word in sorted(shared)) / (own_norm * their_norm)
            for (own, own_norm), (theirs, their_norm) in zip(self.vectors, other.vectors, strict=True)
        ]
        by_sets = (jaccard(self.long, other.long), jaccard(self.pairs, other.pairs))
        return np.array([jaccard(self.all, other.all), len(shared), *cosines, *by_sets])
