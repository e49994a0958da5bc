"""The `storygen` program."""

import gc
import io
import logging
import sys
from collections.abc import Sequence
from typing import Any

import typer

from storygen.cli import (
    batching,
    embedding,
    generating,
    inspecting,
    judging,
    previewing,
    publishing,
    reviewing,
    training,
)
from storygen.cli.output import plain
from storygen.errors import StorygenError, explain

_PANELS: dict[str, Sequence[Any]] = {
    "Generate": generating.COMMANDS,
    "Inspect": inspecting.COMMANDS + previewing.COMMANDS,
    "Ask a judge": judging.COMMANDS,
    "Audit and publish": publishing.COMMANDS,
    "Train": training.COMMANDS,
    "Use a model": embedding.COMMANDS,
}

app = typer.Typer(
    help="Make judged training data for narrative similarity, and train embedding models on it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)
app.add_typer(batching.app, rich_help_panel="Generate")
app.add_typer(reviewing.review, name="review", rich_help_panel="Audit and publish")


class _StderrHandler(logging.Handler):
    """Looks up stderr for each record, because progress bars redirect it while they are drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + plain(record.getMessage()), file=sys.stderr, flush=True)


def main() -> None:
    # By default, every few requests set off a search for cycles among all those in flight.
    gc.set_threshold(50_000)
    logger = logging.getLogger("storygen")
    logger.handlers = [_StderrHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A terminal's code page may lack a story's characters. Line by line, typer meets a closed pipe.
            stream.reconfigure(errors="replace", line_buffering=True)
    try:
        app(prog_name="storygen")
    except StorygenError as error:
        sys.exit(f"Error: {plain(str(error))}")
    except OSError as error:
        sys.exit(plain(f"Error: {f'{error.filename}: ' if error.filename else ''}{explain(error)}"))
