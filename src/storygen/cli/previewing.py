"""preview and init."""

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


COMMANDS = [preview, init]
