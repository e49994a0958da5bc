"""A seeded, blind sample. A larger sample with the same seed holds the tuples of a smaller one."""

import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from storygen.audit.review.items import Item, story_hash
from storygen.audit.rows import is_retelling
from storygen.dataset.spool import Row
from storygen.errors import StorygenError
from storygen.recipe.roles import ASPECTS, PIVOTS
from storygen.recipe.sampler import digest
from storygen.recipe.vocabulary import Vocabulary

REJECTED_SHARE = 0.25


class Shown(NamedTuple):
    item: Item
    # By slot.
    stories: dict[str, str]
    # What the anchor was written to; None where it was given, or its options are not known.
    brief: str | None


def draw_sample(rows: Iterable[Row], n: int, seed: int, vocabulary: Vocabulary) -> list[Shown]:
    drawn: dict[str, dict[str, Row]] = {"accepted": {}, "rejected": {}}
    for row in filter(_can_be_rated, rows):
        pool = drawn[row["verdict"]]
        pool.setdefault(digest(seed, row["anchor"], row["positive"]), row)
        if len(pool) > 4 * n:
            drawn[row["verdict"]] = dict(sorted(pool.items())[: 2 * n])
    accepted, rejected = ([row for _, row in sorted(pool.items())[: 2 * n]] for pool in drawn.values())
    kept_rejected = rejected[: max(round(REJECTED_SHARE * n), n - len(accepted))]
    chosen = accepted[: n - len(kept_rejected)] + kept_rejected
    if not chosen:
        raise StorygenError("No tuple has been judged yet, so there is nothing to review. Run `storygen judge` first.")
    lenders = accepted[n - len(kept_rejected) :] or chosen
    sample = [_shown(row, lenders, seed, vocabulary) for row in chosen]
    return sorted(sample, key=lambda shown: shown.item.id)


def _can_be_rated(row: Row) -> bool:
    if row["verdict"] != "rejected":
        return row["verdict"] == "accepted"
    return bool(row.get(_failed_role(row) or "") and (row["positive"] or not is_retelling(row)))


def _failed_role(row: Row) -> str | None:
    return row["reason"] and row["reason"].partition(":")[0]


def _shown(row: Row, lenders: Sequence[Row], seed: int, vocabulary: Vocabulary) -> Shown:
    draw = random.Random(digest(seed, "item", row["anchor"], row["positive"]))
    a_first = draw.random() < 0.5
    negatives = [role for role in PIVOTS if row[role] and _failed_role(row) not in PIVOTS.keys() - {role}]
    own = [*(["positive"] if row["positive"] else []), *draw.sample(negatives, min(1, len(negatives)))]
    candidates: list[tuple[str | None, str]] = [(role, row[role]) for role in own]
    # An empty cell would give a rejected tuple away, so other tuples lend what was never written.
    if len(own) < 2:
        others = [other["positive"] or other["anchor"] for other in lenders if other["anchor"] != row["anchor"]]
        if not others:
            raise StorygenError("A review needs a five-tuple, or two pairs. Make more, and export the sheet again.")
        candidates += [(None, story) for story in draw.sample(others, min(2, len(others))) * 2]
    slots = {"anchor": ("anchor", row["anchor"])} | dict(
        zip("ab", candidates[:2][:: 1 if a_first else -1], strict=True)
    )
    item = Item(
        {slot: role for slot, (role, _) in slots.items() if role},
        {slot: story_hash(story) for slot, (_, story) in slots.items()},
    )
    return Shown(item, {slot: story for slot, (_, story) in slots.items()}, _brief(row, vocabulary))


def _brief(row: Row, vocabulary: Vocabulary) -> str | None:
    if not row["configs"] or not all(row["configs"]["anchor"][aspect] for aspect in ASPECTS):
        return None
    lines = []
    for aspect in ASPECTS:
        option_id = row["configs"]["anchor"][aspect]
        option = vocabulary[aspect].get(option_id)
        lines.append(f"{aspect.capitalize()}: {option.description if option else option_id.replace('_', ' ')}")
    return "\n".join(lines)
