"""anchors, expand, judge, run and estimate."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option

from storygen.cli.inspecting import print_status
from storygen.cli.options import AsJson, with_run_options
from storygen.cli.output import print_json

if TYPE_CHECKING:
    from storygen.runs.run import Run
    from storygen.runs.status import Status

Anchors = Annotated[int | None, Option("--n", help="How many anchors the run should have. With --from, default: all.")]


def _report(work: Callable[[], "Status"]) -> None:
    try:
        print_status(work())
    except (KeyboardInterrupt, SystemExit):
        print("Stopped. Finished work is saved: run the same command again to go on.", file=sys.stderr)
        raise


@with_run_options
def anchors(job: "Run", n: Anchors = None) -> None:
    """Write anchors until the run has N. A larger N tops the run up."""
    _report(lambda: job.anchors(n))


@with_run_options
def expand(
    job: "Run", gated: Annotated[bool, Option("--gated", help="Only where the step before has passed.")] = False
) -> None:
    """Write the missing positives and negatives of tuples not yet rejected."""
    _report(lambda: job.expand(gated=gated))


@with_run_options
def judge(
    job: "Run",
    redo: Annotated[bool, Option("--redo", help="Allow a changed judge, and score all anew with it.")] = False,
) -> None:
    """Judge what is unjudged, and write the Parquet shards."""
    _report(lambda: job.judge(redo=redo))


@with_run_options
def run(
    job: "Run",
    n: Anchors = None,
    tuples: Annotated[int | None, Option(help="Go on until this many tuples are accepted.")] = None,
    batch: Annotated[bool, Option("--batch", help="Work in rounds through the Batch API, at half price.")] = False,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over this Ray cluster.")] = None,
    ray_workers: Annotated[int | None, Option(help="Default: one for each GPU with --serve, else each node.")] = None,
) -> None:
    """Write and judge at once, paying for a story only when those before it have passed."""
    _report(lambda: job.run(n, tuples=tuples, batch=batch, ray=ray, ray_workers=ray_workers))


@with_run_options
def estimate(
    job: "Run",
    n: Anchors = None,
    pilot: Annotated[int | None, Option(help="Anchors in the pilot. Default: enough to fill the writer.")] = None,
    hourly_price: Annotated[float | None, Option(help="The price of an hour of all the hardware in use.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a small pilot, keep it, and project yield, tokens, hours and money for N anchors."""
    found = job.estimate(n, pilot=pilot, hourly_price=hourly_price)
    if as_json:
        return print_json(asdict(found))
    from storygen.progress import money

    low, high = found.yield_interval
    print(f"Projected for {found.n:,} anchors, from a pilot of {found.pilot:,}:")
    print(f"  yield     {found.yield_rate:.0%} (95% interval {low:.0%} to {high:.0%}), about {found.tuples:,} tuples")
    print(f"  requests  {found.requests:,}")
    for side in ("writer", "judge"):
        prompt, completion = (found.tokens.get(f"{side}_{part}", 0) for part in ("prompt", "completion"))
        print(f"  {side:9} {prompt:,} prompt and {completion:,} completion tokens")
    print(f"  hours     {found.hours:,.2f} at the pilot's pace; fewer if the pilot did not fill the servers")
    unpriced = "unknown; it needs --hourly-price, or token prices and a server that reports usage"
    print(f"  cost      {unpriced if found.cost is None else money(found.cost)}")
    print(f"Next: {found.next_command}")


COMMANDS = [anchors, expand, judge, run, estimate]
