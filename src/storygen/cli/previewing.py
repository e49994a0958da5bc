"""preview and init."""

import shlex
from collections.abc import Iterator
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
    from storygen.runs.preview import Preview, StoryPreview
    from storygen.runs.run import Run


# Without --full: the words shown of a story and of a failed draft, and the failed drafts shown of each story.
_STORY_WORDS, _DRAFT_WORDS, _DRAFTS = 500, 20, 3


@with_run_options
def preview(
    job: "Run",
    tuple_id: Annotated[int | None, Option("--id", help="Default: the first accepted tuple.")] = None,
    prompts: Annotated[bool, Option(help="Show the prompts too.")] = False,
    full: Annotated[bool, Option("--full", help="Show long stories and failed drafts whole.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show one tuple with its scores and failed drafts. With --pipeline, this works before any run exists."""
    found = job.preview(tuple_id)
    if as_json:
        return print_json(asdict(found))
    screen = console()
    screen.print(f"Tuple {found.id}: {found.verdict}" + (f" ({found.reason})" if found.reason else ""), style="bold")
    for role, story in found.stories.items():
        for step, prompt in story.prompts.items() if prompts else ():
            screen.print(Panel(Text(plain(prompt), "dim"), title=f"{role}: {step} prompt", title_align="left"))
        screen.print(Text.assemble("\n", (role, "bold"), (f" ({plain(_brief(found, role))})", "cyan")))
        for line in _lines(story, found.outline if role == "anchor" else None, full):
            screen.print(line)
    written = found.outline if found.source else found.stories["anchor"].text
    start = "run --from FILE" if found.source else "run --n 100"
    step = "report" if found.verdict == "accepted" else "status" if written or found.reason else start
    print("" if prompts else "\nAdd --prompts to see what the models are asked.")
    print(f"Next: storygen {step} --dir {shlex.quote(str(job.directory))}")


def _brief(found: "Preview", role: str) -> str:
    config, anchor = found.stories[role].config, found.stories["anchor"].config
    if aspect := PIVOTS.get(role):
        return f"{aspect}: {anchor[aspect]} -> {config[aspect]}" if config[aspect] else "an edit of the positive"
    if role == "anchor" and found.source:
        return ", ".join(["given", *(value[:200] for value in found.source.values() if value)])
    return ", ".join(f"{field}: {option}" for field, option in config.items() if option)


def _lines(story: "StoryPreview", outline: str | None, full: bool) -> Iterator[Text]:
    yield Text(_shown(story.text or "(not written)", None if full else _STORY_WORDS))
    if outline:
        yield Text(f"Outline: {_shown(outline, None if full else _STORY_WORDS)}", "cyan")
    if story.scores or (story.text and len(story.prompts) > 1):
        scores = ", ".join(f"{name} {score:.2g}" for name, score in story.scores.items())
        yield Text(scores or "not judged", "red" if story.fault else "green")
    drafts = list(enumerate(story.failed_drafts, 1))
    if not full and len(drafts) > _DRAFTS:
        yield Text(f"{len(drafts) - _DRAFTS} earlier drafts failed too: see --full.", "red")
    for number, draft in drafts if full else drafts[-_DRAFTS:]:
        yield Text(f"Draft {number} failed: {draft.fault}. {plain(draft.reason)}", "red")
        if draft.text and (draft.text != story.text or not story.fault):
            yield Text(f"  {_shown(draft.text, None if full else _DRAFT_WORDS)}", "dim")


def _shown(text: str, most_words: int | None) -> str:
    if most_words is None:
        return plain(text)
    words = text.split()
    return plain(" ".join(words[:most_words]) + " [...]" * (len(words) > most_words))


def init(
    directory: Annotated[Path | None, Argument(help="Default: the current folder.")] = None,
    named: Annotated[Path | None, Option("--dir", hidden=True)] = None,
) -> None:
    """Copy the vocabularies, prompts and pipelines out for editing. Files already there are kept."""
    from storygen.recipe.bundled import init as copy_out

    directory = (directory or named or Path()).expanduser()
    print(f"Copied {len(copy_out(directory))} files into vocab/, prompts/ and pipelines/ under {directory.absolute()}")
    pipeline = shlex.quote(str(directory / "pipelines/paper.yaml"))
    print(f"Next: edit them, then storygen preview --prompts --pipeline {pipeline}")


COMMANDS = [preview, init]
