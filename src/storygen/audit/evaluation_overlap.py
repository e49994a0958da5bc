"""Stories of an evaluation file that have found their way into the dataset."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from storygen.audit.findings import MAX_EXAMPLES, Finding, Result, tuples
from storygen.audit.words import Hashes, Words
from storygen.inputs.stories import read_every_story

RUN_WORDS = 5
# The share of the shorter story's runs of words that two stories must have in common, so that an excerpt counts.
MIN_SHARE = 0.3
_SIEVE_BITS = 24


class EvaluationOverlap:
    def __init__(self, files: Sequence[str | Path]) -> None:
        self._files = [Path(file) for file in files]
        stories = dict.fromkeys(story for file in self._files for story in read_every_story(file))
        runs = [np.unique(Words(story).runs(RUN_WORDS)) for story in stories]
        self._sizes = np.array([len(own) for own in runs])
        self._shortest = int(self._sizes.min())
        every_run = np.concatenate(runs)
        order = np.argsort(every_run)
        self._runs, self._owners = every_run[order], np.repeat(np.arange(len(runs)), self._sizes)[order]
        # A table of the hashes' top bits rules nearly every story out without a search.
        self._sieve = np.zeros(2**_SIEVE_BITS, bool)
        self._sieve[_top_bits(self._runs)] = True
        self._found: set[int] = set()
        self._places: list[int] = []

    def matches(self, stories: Mapping[str, Words]) -> set[int]:
        """The evaluation stories that a tuple overlaps."""
        found: set[int] = set()
        for story in stories.values():
            runs = story.runs(RUN_WORDS)
            if np.count_nonzero(self._sieve[_top_bits(runs)]) < MIN_SHARE * min(self._shortest, len(runs)):
                continue
            starts = np.searchsorted(self._runs, runs)
            shared = self._runs.take(starts, mode="clip") == runs
            if not shared.any():
                continue
            starts = np.unique(starts[shared])
            ends = np.searchsorted(self._runs, self._runs[starts], side="right")
            owners = np.concatenate([self._owners[start:end] for start, end in zip(starts, ends, strict=True)])
            owners, counts = np.unique(owners, return_counts=True)
            found.update(owners[counts >= MIN_SHARE * np.minimum(self._sizes[owners], len(runs))].tolist())
        return found

    def add(self, place: int, stories: Mapping[str, Words]) -> None:
        if found := self.matches(stories):
            self._found |= found
            self._places.append(place)

    def result(self, ids: list[int]) -> Result:
        names = [file.name for file in self._files]
        measures = {
            "files": names,
            "stories": len(self._sizes),
            "stories_found": len(self._found),
            "tuples": len(self._places),
            "ids": [ids[place] for place in self._places[:100]],
        }
        finding = Finding(
            "evaluation_overlap",
            f"Text from {len(self._found):,} of the {len(self._sizes):,} stories in {', '.join(names)} "
            f"stands in {tuples(len(self._places))}.",
            "Remove them with `storygen export --exclude FILE` before training, or accuracy on that file misleads.",
            self._places[:MAX_EXAMPLES],
        )
        return Result(measures, [finding] if self._places else [])


def _top_bits(hashes: Hashes) -> Hashes:
    return hashes >> np.uint64(64 - _SIEVE_BITS)
