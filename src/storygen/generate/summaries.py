"""Each block's counts, cached so that `status` and a resume need not read the journal."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from storygen.generate.journal import Block, block_ids, block_name, file_stamps
from storygen.generate.store import RunStore
from storygen.generate.tuple_state import Plan, Scope
from storygen.recipe.roles import PAIR
from storygen.recipe.sampler import digest

# Raise this when summaries or verdicts are worked out differently: the cache is then rebuilt.
_CACHE_VERSION = 2


@dataclass
class Summary:
    block: int
    # One bit for each of the block's tuples that has a record.
    begun: int = 0
    # Stands for the accepted rows, and so for the block's shard.
    content: str = ""
    # Counts by group: tuples, work, rejections, failed_drafts, unusable_replies, requests, answers, tokens,
    # batch_tokens (a part of tokens), estimated (requests with no reported usage) and dropped (by `side: field`).
    counts: dict[str, dict[str, int]] = field(default_factory=dict)
    damage: list[str] = field(default_factory=list)
    # As `content`, for the pairs that are not part of a whole tuple; and the number of whole tuples.
    pairs_content: str = ""
    whole: int = 0

    def count(self, group: str, name: str) -> int:
        return self.counts.get(group, {}).get(name, 0)

    def not_begun(self, n: int) -> int:
        """How many of this block's tuples with an id below `n` have no record."""
        ids = block_ids(self.block)
        wanted = max(0, min(n, ids.stop) - ids.start)
        return wanted - (self.begun & ((1 << wanted) - 1)).bit_count()

    def has_work(self, scope: Scope, n: int) -> bool:
        return any(self.count("work", work) for work in scope) or self.not_begun(n) > 0


def block_plans(store: RunStore, block: Block) -> list[Plan]:
    return [store.planner.plan(block.histories[tuple_id]) for tuple_id in sorted(block.histories)]


def summary_of(store: RunStore, number: int) -> Summary:
    stamps = file_stamps(store.journal, number)
    if not stamps:
        return Summary(number)
    with suppress(OSError, ValueError, KeyError, TypeError):
        cached = json.loads((store.directory / "cache" / f"{block_name(number)}.json").read_bytes())
        if cached["basis"] == _basis(store, number, stamps):
            return Summary(**cached["summary"])
    block = store.block(number)
    return summarise(store, block, block_plans(store, block))


def summarise(store: RunStore, block: Block, plans: list[Plan]) -> Summary:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter, tuples=Counter())
    summary = Summary(block.number, damage=block.damage)
    accepted: list[object] = []
    pairs: list[object] = []
    for plan in plans:
        summary.begun |= 1 << (plan.id - block_ids(block.number).start)
        counts["tuples"][plan.verdict] += 1
        counts["tuples"]["anchors"] += plan.has_anchor
        counts["work"].update({request.work.value for request in plan.requests})
        counts["rejections"].update([plan.reason] if plan.reason else [])
        counts["failed_drafts"].update(f"{draft.role}: {draft.fault}" for draft in plan.drafts if draft.fault)
        if plan.is_whole:
            summary.whole += 1
            accepted += [plan.id, len(plan.drafts), *((s.written_at, s.judged_at) for s in plan.stories.values())]
        elif plan.has_pair:
            pairs += [plan.id, *((plan.attempts(role), plan.stories[role].judged_at) for role in PAIR)]
        for record in block.histories[plan.id].records:
            side = record.side
            counts["requests"][side] += 1
            for group in ("tokens", "batch_tokens") if record.batch else ("tokens",):
                counts[group][f"{side}_prompt"] += record.prompt_tokens
                counts[group][f"{side}_completion"] += record.completion_tokens
            if record.estimated:
                counts["estimated"][side] += 1
            for name in record.dropped or ():
                counts["dropped"][f"{side}: {name}"] += 1
            if record.error:
                counts["unusable_replies"][f"{side}: {record.error}"] += 1
            else:
                counts["answers"][side] += 1
    summary.counts = {group: dict(counter) for group, counter in counts.items()}
    summary.content = digest(store.planner.fingerprints.recipe, *accepted) if accepted else ""
    summary.pairs_content = digest(store.planner.fingerprints.recipe, *pairs) if pairs else ""
    # Only a cache: a run on a full or read-only disk does without, and a torn file is just worked out again.
    with suppress(OSError):
        path = store.directory / "cache" / f"{block_name(block.number)}.json"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"basis": _basis(store, block.number, block.stamps), "summary": vars(summary)}))
    return summary


def _basis(store: RunStore, number: int, stamps: dict[str, list[int]]) -> list[Any]:
    """All that a summary depends on."""
    pipeline = store.recipe.pipeline
    rules = [pipeline.retries.model_dump(), pipeline.writer.max_tokens, pipeline.judge.max_tokens]
    stories = store.stories.stamp(block_ids(number)) if store.stories else None
    return [_CACHE_VERSION, store.planner.fingerprints.recipe, rules, pipeline.pairs, stories, stamps]
