"""Openings, names and phrases that a writer keeps coming back to."""

import calendar
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from storygen.audit.findings import MAX_EXAMPLES, Finding, Result, at_least, share_of
from storygen.audit.words import tuple_words
from storygen.dataset.spool import Row
from storygen.recipe.roles import ROLES

# The share of tuples from which a repetition is a fault.
LIMITS = {"openings": 0.10, "names": 0.08, "phrases": 0.08}
OPENING_WORDS = 2
PHRASE_WORDS = 5
_LISTED = 12

_REMEDIES = {
    "openings": "Tell the story prompt how not to begin, or vary the opening through sampler.hints.",
    "names": "Deal out names through sampler.hints, and use them in the story prompt.",
    "phrases": "If a prompt or an option's description holds the phrase, reword it; else forbid it in the prompt.",
}
_OPENING_WORD = re.compile(r"\w[\w']*")
_WORD = re.compile(r"[^\W\d_]+")
_INSIDE_SENTENCE = re.compile(r"(?:[^\W_],?|\b(?:Mrs?|Ms|Dr)\.) ([^\W\d_a-z][^\W\d_]+)")
_TITLES = ("Mr", "Mrs", "Ms", "Miss", "Dr", "Sir", "Lady", "Lord", "King", "Queen", "Captain", "Professor", "Honor")
_LABELS = ("Chapter", "Entry", "Exhibit", "Log", "Sector", "God", "Earth", "Christmas")
_NOT_NAMES = {*calendar.day_name, *(f"{day}s" for day in calendar.day_name), *calendar.month_name, *_TITLES, *_LABELS}

# What is repeated, and the places of the tuples that hold it.
Holders = dict[str, list[int]]


def sameness(rows: Mapping[int, Row]) -> Result:
    """`rows` is a sample by place: what stands in several tuples of a hundred needs no full count."""
    measures: dict[str, Any] = {"tuples": len(rows)}
    findings = []
    for kind, holders in (("openings", _openings(rows)), ("names", _names(rows)), ("phrases", _phrases(rows))):
        ranked = sorted((item for item in holders.items() if len(item[1]) > 1), key=lambda i: (-len(i[1]), i[0]))
        measures[kind] = [
            {"text": text[:100], "tuples": len(places), "share": share_of(len(places), len(rows))}
            for text, places in ranked[:_LISTED]
        ]
        common = [item for item in ranked if len(item[1]) >= 5 and at_least(len(item[1]), len(rows)) > LIMITS[kind]]
        if common:
            listed = ", ".join(f'"{text[:100]}" ({len(places) / len(rows):.0%})' for text, places in common[:4])
            message = f"The same {kind} come back in many tuples: {listed}."
            findings.append(Finding(f"repeated_{kind}", message, _REMEDIES[kind], common[0][1][:MAX_EXAMPLES]))
    return Result(measures, findings)


def _openings(rows: Mapping[int, Row]) -> Holders:
    """Each opening is counted in the role that uses it most."""
    by_role: dict[tuple[str, str], list[int]] = defaultdict(list)
    for place, row in rows.items():
        for role in filter(row.get, ROLES):
            words = _OPENING_WORD.findall(row[role][:200].replace("\u2019", "'"))
            by_role[role, " ".join(words[:OPENING_WORDS]).capitalize()].append(place)
    return {opening: places for (_, opening), places in sorted(by_role.items(), key=lambda item: len(item[1]))}


def _names(rows: Mapping[int, Row]) -> Holders:
    """A name is a word that is capitalised inside sentences, and seldom written in lower case."""
    inside: set[str] = set()
    tuples_with: Counter[str] = Counter()
    holders: Holders = defaultdict(list)
    for place, row in rows.items():
        text = "\n".join(row[role] for role in filter(row.get, ROLES))
        words = set(_WORD.findall(text))
        inside.update(_INSIDE_SENTENCE.findall(text))
        tuples_with.update(words)
        for word in words:
            if word[0].isupper():
                holders[word].append(place)
    return {
        word: places
        for word, places in holders.items()
        if word in inside and word not in _NOT_NAMES and 4 * tuples_with[word.lower()] < len(places)
    }


def _phrases(rows: Mapping[int, Row]) -> Holders:
    runs = [
        np.unique(np.concatenate([story.runs(PHRASE_WORDS) for story in tuple_words(row).values()]))
        for row in rows.values()
    ]
    every_run = np.concatenate(runs)
    owners = np.repeat(np.fromiter(rows, np.int32), [len(own) for own in runs])
    hashes, counts = np.unique(every_run, return_counts=True)
    holders: Holders = {}
    listed_triples: set[tuple[bytes, ...]] = set()
    for run in hashes[np.argsort(-counts, kind="stable")[: 10 * _LISTED]]:
        places = owners[every_run == run].tolist()
        words, story = _find_run(rows[places[0]], run)
        # The runs of one long phrase overlap; one of them stands for it.
        triples = set(zip(words, words[1:], words[2:], strict=False))
        if not triples & listed_triples:
            holders[_as_written(words, story)] = places
        listed_triples |= triples
    return holders


def _find_run(row: Row, run: np.uint64) -> tuple[list[bytes], str]:
    return next(
        (story.words[start : start + PHRASE_WORDS], row[role])
        for role, story in tuple_words(row).items()
        for start in np.flatnonzero(story.runs(PHRASE_WORDS) == run)
    )


def _as_written(words: list[bytes], story: str) -> str:
    texts = [word.decode()[:100] for word in words]
    written = re.search(r"\W+".join(map(re.escape, texts)), story, re.I)
    return " ".join(written[0].split() if written else texts)
