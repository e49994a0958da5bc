"""A whole run's counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from storygen.generate.store import RunStore
from storygen.generate.summaries import Summary, summary_of


@dataclass(frozen=True)
class Funnel:
    # Tuples whose anchor is written.
    anchors: int
    accepted: int
    rejected: int
    # Tuples with no verdict yet, including those asked for and not begun.
    pending: int
    not_begun: int
    # Tuples by the kinds of request that they wait for.
    work: dict[str, int]
    # Tuples by `role: fault`.
    rejections: dict[str, int]
    # Stories by `role: fault`, whether or not they were written again.
    failed_drafts: dict[str, int]
    # Requests by `side: error`.
    unusable_replies: dict[str, int]
    # By side.
    requests: dict[str, int]
    # writer_prompt, writer_completion, judge_prompt and judge_completion.
    tokens: dict[str, int]
    # `file, line N` for each damaged line of the journal.
    damage: list[str]


def funnel_of(store: RunStore) -> Funnel:
    return add_up((summary_of(store, block) for block in store.blocks()), store.target.n)


def add_up(summaries: Iterable[Summary], n: int) -> Funnel:
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    damage: list[str] = []
    not_begun = n
    for summary in summaries:
        for group, counts in summary.counts.items():
            totals[group].update(counts)
        damage += summary.damage
        not_begun -= Summary(summary.block).not_begun(n) - summary.not_begun(n)
    tuples, sides = totals["tuples"], ("writer", "judge")
    return Funnel(
        anchors=tuples["anchors"],
        accepted=tuples["accepted"],
        rejected=tuples["rejected"],
        pending=tuples["pending"] + not_begun,
        not_begun=not_begun,
        work=dict(totals["work"]),
        rejections=dict(totals["rejections"].most_common()),
        failed_drafts=dict(totals["failed_drafts"].most_common()),
        unusable_replies=dict(totals["unusable_replies"].most_common()),
        requests={side: totals["requests"][side] for side in sides},
        tokens={
            f"{side}_{part}": totals["tokens"][f"{side}_{part}"] for side in sides for part in ("prompt", "completion")
        },
        damage=damage,
    )
