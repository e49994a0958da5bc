"""status, preview and init."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.panel import Panel
from rich.text import Text
from typer import Argument, Option

from storygen.cli.options import AsJson, with_run_options
from storygen.cli.output import console, plain, print_json
from storygen.recipe.roles import PIVOTS

if TYPE_CHECKING:
    from storygen.runs.preview import Preview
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
    rewritten = {reason: count - found.rejections.get(reason, 0) for reason, count in found.failed_drafts.items()}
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
    """Show the funnel, the tokens and the next command."""
    if as_json:
        print_json(asdict(job.status()))
    else:
        print_status(job.status())


@with_run_options
def preview(
    job: "Run",
    tuple_id: Annotated[int | None, Option("--id", help="Default: the first accepted tuple.")] = None,
    prompts: Annotated[bool, Option(help="Show the prompts too.")] = True,
    as_json: AsJson = False,
) -> None:
    """Show one tuple with its prompts and scores. With --pipeline, this works before any run exists."""
    found = job.preview(tuple_id)
    if as_json:
        return print_json(asdict(found))
    _print_preview(found, prompts)
    step = "report" if found.verdict == "accepted" else "status" if found.stories["anchor"].text else "run --n 100"
    print(f"Next: storygen {step} --dir {shlex.quote(str(job.directory))}")


def _print_preview(found: "Preview", prompts: bool) -> None:
    screen = console()
    screen.print(f"Tuple {found.id}: {found.verdict}" + (f" ({found.reason})" if found.reason else ""), style="bold")
    anchor = found.stories["anchor"].config
    for role, story in found.stories.items():
        for step, prompt in story.prompts.items() if prompts else ():
            screen.print(Panel(Text(plain(prompt), "dim"), title=f"{role}: {step} prompt", title_align="left"))
        if aspect := PIVOTS.get(role):
            brief = f"{aspect}: {anchor[aspect]} -> {story.config[aspect]}"
        else:
            brief = ", ".join(f"{field}: {option}" for field, option in story.config.items())
        scores = ", ".join(f"{name} {score:.2g}" for name, score in story.scores.items()) or "not judged"
        body = Text.assemble(
            (brief, "cyan"),
            f"\n\n{plain(story.text or '(not written)')}\n\n",
            (scores + (f"; failed: {story.fault}" if story.fault else ""), "red" if story.fault else "green"),
        )
        screen.print(Panel(body, title=role, title_align="left"))


def init(
    directory: Annotated[Path | None, Argument(help="Default: the current folder.")] = None,
    named: Annotated[Path | None, Option("--dir", hidden=True)] = None,
) -> None:
    """Copy the vocabularies, prompts and pipelines out for editing. Files already there are kept."""
    from storygen.recipe.bundled import init as copy_out

    directory = directory or named or Path()
    print(f"Copied {len(copy_out(directory))} files into vocab/, prompts/ and pipelines/ under {directory.absolute()}")
    print(f"Next: edit them, then storygen preview --pipeline {shlex.quote(str(directory / 'pipelines/paper.yaml'))}")


COMMANDS = [status, preview, init]
