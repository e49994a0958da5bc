"""The tuples to train on: read, filtered, labelled and split."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from transformers import PreTrainedTokenizerBase

from storygen.embedding.lengths import count_tokens
from storygen.errors import StorygenError
from storygen.recipe.roles import ASPECTS, PAIR, PIVOTS, ROLES
from storygen.recipe.sampler import digest
from storygen.training.settings import DataSettings

logger = logging.getLogger("storygen")

_READ_AT_ONCE = 512
_COLUMNS = (*ROLES, "outline")


@dataclass(frozen=True)
class Tuples:
    # A column for each role and for the outline. Arrow holds the text in little more than its UTF-8 size.
    table: pa.Table
    # Shaped (tuples, roles, aspects). Each number is a position in `options`, or is below 0 for an unknown option.
    labels: np.ndarray
    options: list[str]
    # The rows of `table` and `labels` that belong to this set.
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def story(self, position: int, role: str) -> str:
        return self.table[role][int(self.rows[position])].as_py()

    def stories(self, *roles: str) -> list[str]:
        """Role by role."""
        return [self.story(position, role) for role in roles for position in range(len(self))]

    def labels_of(self, *roles: str) -> np.ndarray:
        """Shaped (stories, aspects), in the order of `stories`."""
        return np.concatenate([self.labels[self.rows, ROLES.index(role)] for role in roles])

    def tellings(self) -> list[list[str]]:
        """Of each tuple that has an outline, and so retells a given story: the texts that tell its plot."""
        outlined = replace(self, rows=self.rows[self.table["outline"].is_valid().to_numpy()[self.rows]])
        return [[outlined.story(row, column) for column in (*PAIR, "outline")] for row in range(len(outlined))]

    def first(self, count: int) -> "Tuples":
        return replace(self, rows=self.rows[:count])

    def with_negatives(self) -> "Tuples":
        return replace(self, rows=self.rows[self.table[ROLES[-1]].is_valid().to_numpy()[self.rows]])


@dataclass(frozen=True)
class Split:
    train: Tuples
    held_out: Tuples
    # How many tuples were read, and how many were dropped for each reason.
    counts: dict[str, int]
    fingerprint: str


def prepare(rows: Iterable[dict[str, Any]], settings: DataSettings, tokenizer: PreTrainedTokenizerBase) -> Split:
    """Filter by score and length, and hold tuples out by a hash of the anchor: the same ones for every seed."""
    counts = Counter({"read": 0, "low_score": 0, "too_long": 0, "repeated": 0, "without_configs": 0})
    limit = min(settings.max_tokens, tokenizer.model_max_length)
    options: dict[str, int] = {}
    fingerprint, seen = blake2b(digest_size=16), set()
    tables, hashes = [], []
    labels: list[np.ndarray] = []
    rows = iter(rows)
    while chunk := list(islice(rows, _READ_AT_ONCE)):
        kept = []
        for row in _passing(chunk, settings, tokenizer, limit, counts):
            key = digest(row["anchor"])
            if key in seen:
                counts["repeated"] += 1
                continue
            seen.add(key)
            labels.append(_labels(row["configs"], options, len(labels)))
            counts["without_configs"] += bool(labels[-1][0, 0] < 0)
            hashes.append(int(key, 16))
            fingerprint.update(digest(*(row[role] for role in ROLES), labels[-1].tolist()).encode())
            kept.append(row)
        tables.append(pa.table({name: pa.array([row[name] for row in kept], pa.string()) for name in _COLUMNS}))

    dropped = (
        f"{counts['low_score']:,} with a score below {settings.min_score:g}, {counts['too_long']:,} with a story "
        f"over {limit} tokens and {counts['repeated']:,} with a repeated anchor"
    )
    held = min(settings.max_held_out, max(2, round(settings.held_out * len(labels)))) if settings.held_out else 0
    if len(labels) < held + 2:
        remedies = ["Generate more"]
        if counts["low_score"]:
            remedies.append("lower training.data.min_score")
        if counts["too_long"] and limit < settings.max_tokens:
            remedies.append("choose a training.backbone that takes longer stories")
        elif counts["too_long"]:
            remedies.append("raise training.data.max_tokens")
        raise StorygenError(
            f"Only {len(labels)} of {counts['read']:,} tuples are left after dropping {dropped}; training needs "
            f"{held + 2}. {', or '.join(remedies)}."
        )
    logger.info(f"Read {counts['read']:,} tuples; dropped {dropped}.")
    if counts["without_configs"]:
        logger.warning(
            f"{counts['without_configs']:,} tuples have no options in their configs. Their stories count as unlike "
            "those of every other tuple, and are left out of the nearest-centroid matrix."
        )
    by_hash = np.argsort(np.array(hashes, dtype=np.uint64), kind="stable")
    every = Tuples(pa.concat_tables(tables), np.stack(labels), list(options), by_hash)
    counts.update(train=len(every) - held, held_out=held)
    return Split(replace(every, rows=by_hash[held:]), every.first(held), dict(counts), fingerprint.hexdigest())


def _passing(
    rows: list[dict[str, Any]], settings: DataSettings, tokenizer: PreTrainedTokenizerBase, limit: int, counts: Counter
) -> list[dict[str, Any]]:
    """Only the roles in use are looked at. A long story is never cut, as that would remove its outcome."""
    good = [row for row in rows if _lowest_score(row, settings.roles) >= settings.min_score]
    lengths = np.array(count_tokens(tokenizer, [row[role] for row in good for role in settings.roles]))
    fits = np.asarray((lengths <= limit).reshape(-1, len(settings.roles)).all(axis=1))
    counts.update(read=len(rows), low_score=len(rows) - len(good), too_long=int((~fits).sum()))
    return [row for row, fitting in zip(good, fits, strict=True) if fitting]


def _lowest_score(row: dict[str, Any], roles: Sequence[str]) -> float:
    scores = [score for role in roles for score in row["scores"][role].values()] if row["scores"] else []
    return min((score for score in scores if score is not None), default=5)


def _labels(configs: dict[str, dict[str, Any]] | None, options: dict[str, int], row: int) -> np.ndarray:
    # A pair's missing negatives are never looked at, so any config will do for them.
    by_role = [configs.get(role) or configs["anchor"] for role in ROLES] if configs else []
    if by_role and all(config[aspect] for config in by_role for aspect in ASPECTS):
        labels = [[options.setdefault(config[aspect], len(options)) for aspect in ASPECTS] for config in by_role]
    else:
        # The roles alone still tell which stories of this one tuple agree.
        labels = [[-1 - 2 * row - (PIVOTS.get(role) == aspect) for aspect in ASPECTS] for role in ROLES]
    return np.array(labels, dtype=np.int32)
