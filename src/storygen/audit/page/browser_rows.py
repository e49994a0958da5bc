"""The tuples that the page's browser holds: as many as fit, beginning with those that a finding points to."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from storygen.audit.all_checks import Audit
from storygen.audit.options import option_name
from storygen.audit.rows import is_retelling
from storygen.dataset.spool import Row, Spool
from storygen.recipe.roles import FIELDS, ROLES

MAX_BYTES = 7_000_000
MAX_STORY_CHARACTERS = 12_000


def browser_data(audit: Audit, spool: Spool) -> tuple[str, int]:
    """JSON that is safe inside a script element, and the number of tuples in it."""
    flags = defaultdict(list)
    for finding in audit.findings:
        for place in dict.fromkeys(finding.examples):
            flags[place].append(finding.code)
    chosen: dict[int, str] = {}
    size = 0
    for place in _in_order_of_interest(audit, list(flags)):
        if place not in chosen:
            encoded = _embeddable(_browser_row(spool[place], flags.get(place, []), audit))
            size += len(encoded.encode()) + 1
            if size > MAX_BYTES:
                break
            chosen[place] = encoded
    return "[" + ",".join(chosen[place] for place in sorted(chosen)) + "]", len(chosen)


def _in_order_of_interest(audit: Audit, flagged: list[int]) -> Iterator[int]:
    yield from flagged
    shuffled = {verdict: random.Random(0).sample(places, len(places)) for verdict, places in audit.places.items()}
    # Two accepted tuples for each rejected one, while there are both.
    accepted = iter(shuffled["accepted"])
    for turn in zip_longest(accepted, accepted, shuffled["rejected"]):
        yield from (place for place in turn if place is not None)
    yield from shuffled["pending"]


def _browser_row(row: Row, flags: list[str], audit: Audit) -> Row:
    stories = []
    for role in ROLES:
        text = row[role]
        if text and len(text) > MAX_STORY_CHARACTERS:
            text = text[:MAX_STORY_CHARACTERS] + " [cut here, on this page only]"
        config = row["configs"].get(role) if row["configs"] else None
        scores = row["scores"][role] if row["scores"] else {}
        stories.append(
            {
                "text": text,
                "config": config
                and [config[field] and option_name(audit.vocabulary, field, config[field]) for field in FIELDS],
                "scores": {name: round(score, 2) for name, score in scores.items() if score is not None},
            }
        )
    # JavaScript would round an id above 2**53.
    return {
        "id": str(row["id"]),
        "verdict": row["verdict"],
        "reason": row["reason"],
        "flags": flags,
        "retold": is_retelling(row),
        "title": ((row.get("source") or {}).get("title") or "")[:300],
        "outline": (row.get("outline") or "")[:MAX_STORY_CHARACTERS],
        "stories": stories,
    }


def _embeddable(value: Row) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
