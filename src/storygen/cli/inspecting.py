"""status."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from storygen.cli.options import AsJson, with_run_options
from storygen.cli.output import plain, print_json

if TYPE_CHECKING:
    from storygen.runs.run import Run
    from storygen.runs.status import Status


def print_status(found: "Status") -> None:
    decided = found.accepted + found.rejected
    share = f" (yield {found.accepted / decided:.0%})" if found.accepted else ""
    print(
        f"{plain(found.pipeline)}: {found.anchors:,} anchors; {found.accepted:,} tuples accepted{share}, "
        f"{found.rejected:,} rejected, {found.pending:,} pending"
    )
    for side, requests in found.requests.items():
        prompt, completion = found.tokens[f"{side}_prompt"], found.tokens[f"{side}_completion"]
        print(f"  {side}: {requests:,} requests, {prompt:,} prompt and {completion:,} completion tokens")
    if found.cost is not None:
        from storygen.progress import money

        print(f"  spent: {money(found.cost)}" + ("" if found.max_cost is None else f" of {money(found.max_cost)}"))
    if found.estimated_requests:
        print(f"  The tokens of {found.estimated_requests:,} requests are guessed, as the server reported none.")
    for side, names in found.dropped_fields.items():
        print(plain(f"  The {side}'s server refused these fields, so requests went without: {', '.join(names)}"))
    rewritten = {reason: count - found.rejections.get(reason, 0) for reason, count in found.failed_drafts.items()}
    if found.whole < found.accepted:
        print(f"  {found.accepted - found.whole:,} of the accepted are pairs. --no-pairs adds their negatives.")
    _print_counts("Texts skipped", found.skipped)
    _print_counts("Rejected for", found.rejections)
    _print_counts("Other failed drafts", {reason: count for reason, count in rewritten.items() if count > 0})
    _print_counts("Unusable replies", found.unusable_replies)
    print(f"Next: {found.next_command}")


def _print_counts(title: str, counts: dict[str, int], most: int = 8) -> None:
    ranked = sorted(counts.items(), key=lambda item: -item[1])
    if ranked:
        print(f"{title}:")
    for reason, count in ranked[:most]:
        print(f"  {count:>8,}  {reason}")
    if ranked[most:]:
        print(f"  {sum(count for _, count in ranked[most:]):>8,}  other reasons, which `status --json` lists")


@with_run_options
def status(job: "Run", as_json: AsJson = False) -> None:
    """Show the funnel, the tokens, the money and the next command."""
    if as_json:
        print_json(asdict(job.status()))
    else:
        print_status(job.status())


COMMANDS = [status]
