"""Stories that stand twice: in two tuples, or in two roles of one."""

from array import array
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
from datasketch import MinHash
from numpy.typing import NDArray

from storygen.audit.findings import MAX_EXAMPLES, Finding, Result, tuples
from storygen.audit.words import Words, jaccard

# The Jaccard similarity of two stories' word triples from which they are near duplicates.
NEAR = 0.6
_PERMUTATIONS = 128


class Duplicate(NamedTuple):
    of: int
    exact: bool


def copied_roles(stories: Mapping[str, Words]) -> tuple[str, str] | None:
    """Two roles with the same words; or a positive that is nearly its anchor, which only a negative may be."""
    for first, second in combinations(stories, 2):
        if stories[first].words == stories[second].words:
            return first, second
    anchor, positive = (set(stories[role].runs(3).tolist()) for role in ("anchor", "positive"))
    return ("anchor", "positive") if jaccard(anchor, positive) >= NEAR else None


class Duplicates:
    """Tuples are numbered in the order in which they are added."""

    def __init__(self) -> None:
        self._minhash = MinHash(_PERMUTATIONS, hashfunc=int)
        # The 16 low bits of each MinHash value, so that four make one 64-bit key of a band.
        self._signatures = bytearray()
        self._fingerprints: list[int] = []
        # The tuple of each story.
        self._owners = array("q")
        self._copies: dict[int, tuple[str, str]] = {}

    def add(self, stories: Mapping[str, Words]) -> None:
        number = self._owners[-1] + 1 if self._owners else 0
        if roles := copied_roles(stories):
            self._copies[number] = roles
        for story in stories.values():
            self._minhash.clear()
            self._minhash.update_batch((story.runs(3) >> np.uint64(32)).tolist())
            self._signatures += self._minhash.hashvalues.astype(np.uint16).tobytes()
            self._fingerprints.append(hash(b" ".join(story.words)))
            self._owners.append(number)

    def find(self) -> dict[int, Duplicate]:
        """Each tuple that has a story of an earlier tuple, with that tuple."""
        found: dict[int, Duplicate] = {}
        owners = np.array(self._owners)
        for later, earlier, exact in self._pairs(owners):
            for one, other in zip(owners[later].tolist(), owners[earlier].tolist(), strict=True):
                if one != other:
                    found.setdefault(one, Duplicate(other, exact))
        return dict(sorted(found.items()))

    def _pairs(self, owners: NDArray[np.int64]) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp], bool]]:
        """Locality-sensitive hashing by sorting: a dictionary for each band would take a gigabyte."""
        if not self._fingerprints:
            return
        yield *_first_with_same_key(np.array(self._fingerprints)), True
        signatures = np.frombuffer(self._signatures, np.uint16).reshape(-1, _PERMUTATIONS)
        for band in signatures.view(np.uint64).T:
            later, earlier = _first_with_same_key(band)
            apart = owners[later] != owners[earlier]
            later, earlier = later[apart], earlier[apart]
            near = (signatures[later] == signatures[earlier]).sum(axis=1) >= NEAR * _PERMUTATIONS
            yield later[near], earlier[near], False

    def result(self, places: list[int], ids: list[int]) -> Result:
        found = self.find()
        findings = []
        for exact, kind, how in ((True, "exact", "word for word"), (False, "near", "with few changes")):
            if pairs := [(other.of, one) for one, other in found.items() if other.exact == exact]:
                findings.append(
                    Finding(
                        f"{kind}_duplicates",
                        f"A story of an earlier tuple is repeated {how} in {tuples(len(pairs))}.",
                        "Remove them with `storygen export --dedupe`. Give runs that you combine different seeds; "
                        "within one run, raise writer.sampling.temperature.",
                        [places[number] for pair in pairs[: MAX_EXAMPLES // 2] for number in pair],
                    )
                )
        if self._copies:
            first, second = next(iter(self._copies.values()))
            findings.append(
                Finding(
                    "copied_stories",
                    f"Two roles have the same story in {tuples(len(self._copies))}, such as {first} and {second}.",
                    "Remove them with `storygen export --dedupe`, and set gates.max_anchor_overlap=0.95.",
                    [places[number] for number in list(self._copies)[:MAX_EXAMPLES]],
                )
            )
        measures = {
            "exact": sum(other.exact for other in found.values()),
            "near": sum(not other.exact for other in found.values()),
            "copies": len(self._copies),
            "pairs": [
                {"id": ids[places[one]], "of": ids[places[other]], "exact": exact}
                for one, (other, exact) in list(found.items())[:100]
            ],
        }
        return Result(measures, findings)


def _first_with_same_key(keys: NDArray[np.integer]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    earlier = firsts[groups]
    later = np.flatnonzero(earlier != np.arange(len(keys)))
    return later, earlier[later]
