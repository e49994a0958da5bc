"""What only a run can say: its funnel, the drafts that failed, and its language."""

from collections import Counter
from dataclasses import asdict
from itertools import islice
from typing import Any

from storygen.audit.findings import Finding, Result
from storygen.dataset.run_rows import failed_drafts
from storygen.generate.funnel import funnel_of
from storygen.generate.store import RunStore

DRAFTS_FOR_A_FAULT = 3
# The journal is not read to its end a second time for the sake of a rare fault.
_DRAFTS_SEARCHED = 2000
_DRAFT_CHARACTERS = 4000


def funnel(store: RunStore) -> Result:
    counts = funnel_of(store)
    findings = []
    if counts.damage:
        message = f"The journal has damaged lines ({len(counts.damage):,}), the first at {counts.damage[0]}."
        findings.append(Finding("damaged_journal", message, "`storygen status` names the command that redoes them."))
    if counts.pending or not counts.anchors:
        message = f"The run is unfinished: {counts.pending:,} pending. Only accepted tuples have their text checked."
        findings.append(Finding("unfinished_run", message, "`storygen status` names the next command.", is_note=True))
    if (language := store.recipe.pipeline.language) and "english" not in language.lower():
        message = (
            f"The stories are in {language}, and two checks are English only: the search for names, and that for "
            "options named in a story. The others need spaces between words."
        )
        findings.append(Finding("english_only", message, "Read a sample: `storygen review export`.", is_note=True))
    return Result(asdict(counts) | {"damage": counts.damage[:100]}, findings)


def failed_examples(store: RunStore, counts: dict[str, int]) -> list[dict[str, Any]]:
    """The first few drafts with each role and fault, the commonest fault first."""
    seen: Counter[str] = Counter()
    examples = []
    for draft in islice(failed_drafts(store), min(_DRAFTS_SEARCHED, sum(counts.values()))):
        kind = f"{draft['role']}: {draft['fault']}"
        seen[kind] += 1
        if seen[kind] <= DRAFTS_FOR_A_FAULT:
            examples.append(draft | {"text": draft["text"] and draft["text"][:_DRAFT_CHARACTERS]})
    rank = {kind: place for place, kind in enumerate(counts)}
    return sorted(examples, key=lambda draft: rank.get(f"{draft['role']}: {draft['fault']}", len(rank)))
