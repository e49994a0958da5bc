"""A whole run's counts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from storygen.backends.spending import BATCH_PRICE, cost_of
from storygen.generate.store import RunStore
from storygen.generate.summaries import Summary, summary_of
from storygen.recipe.recipe import SIDES, Recipe


@dataclass(frozen=True)
class Funnel:
    # Tuples whose anchor is written.
    anchors: int
    accepted: int
    rejected: int
    # Tuples with no verdict yet, including those asked for and not begun.
    pending: int
    not_begun: int
    # Accepted tuples that have their negatives, which with `--pairs` not all do.
    whole: int
    # Given texts that never became anchors, by reason.
    skipped: dict[str, int]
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
    # The part of `tokens` that was bought in batches.
    batch_tokens: dict[str, int] = field(default_factory=dict)
    # Requests whose tokens are guessed, as the server reported none.
    estimated_requests: int = 0
    # By side, the fields that a server refused, and that requests went without.
    dropped_fields: dict[str, list[str]] = field(default_factory=dict)

    def cost(self, recipe: Recipe) -> float:
        """At the recipe's present prices."""
        paid = {name: count - (1 - BATCH_PRICE) * self.batch_tokens.get(name, 0) for name, count in self.tokens.items()}
        return sum(cost_of(recipe, side, paid[f"{side}_prompt"], paid[f"{side}_completion"]) for side in SIDES)


def funnel_of(store: RunStore) -> Funnel:
    funnel = add_up((summary_of(store, block) for block in store.blocks()), store.target.n)
    if store.stories:
        # A given anchor is there before its tuple is begun.
        return replace(funnel, anchors=funnel.anchors + funnel.not_begun, skipped=store.stories.skipped)
    return funnel


def add_up(summaries: Iterable[Summary], n: int) -> Funnel:
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    damage: list[str] = []
    not_begun, whole = n, 0
    for summary in summaries:
        for group, counts in summary.counts.items():
            totals[group].update(counts)
        whole += summary.whole
        damage += summary.damage
        not_begun -= Summary(summary.block).not_begun(n) - summary.not_begun(n)
    tuples = totals["tuples"]
    dropped: dict[str, list[str]] = {}
    for side, _, name in (entry.partition(": ") for entry in sorted(totals["dropped"])):
        dropped.setdefault(side, []).append(name)
    return Funnel(
        anchors=tuples["anchors"],
        accepted=tuples["accepted"],
        rejected=tuples["rejected"],
        pending=tuples["pending"] + not_begun,
        not_begun=not_begun,
        whole=whole,
        skipped={},
        work=dict(totals["work"]),
        rejections=dict(totals["rejections"].most_common()),
        failed_drafts=dict(totals["failed_drafts"].most_common()),
        unusable_replies=dict(totals["unusable_replies"].most_common()),
        requests={side: totals["requests"][side] for side in SIDES},
        tokens={
            f"{side}_{part}": totals["tokens"][f"{side}_{part}"] for side in SIDES for part in ("prompt", "completion")
        },
        damage=damage,
        batch_tokens=dict(totals["batch_tokens"]),
        estimated_requests=totals["estimated"].total(),
        dropped_fields=dropped,
    )
