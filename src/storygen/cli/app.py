"""The `storygen` program."""

import logging
import sys
from collections.abc import Sequence
from typing import Any

import typer

from storygen.cli import calibrating, embedding, generating, inspecting, previewing, publishing, training
from storygen.cli.output import plain
from storygen.errors import StorygenError

_PANELS: dict[str, Sequence[Any]] = {
    "Generate": generating.COMMANDS,
    "Inspect": inspecting.COMMANDS + previewing.COMMANDS + calibrating.COMMANDS,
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


class _StderrHandler(logging.Handler):
    """Looks up stderr for each record, because progress bars redirect it while they are drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + plain(record.getMessage()), file=sys.stderr, flush=True)


def main() -> None:
    logger = logging.getLogger("storygen")
    logger.handlers = [_StderrHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        app(prog_name="storygen")
    except StorygenError as error:
        sys.exit(f"Error: {plain(str(error))}")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {where}{error.strerror or error}. Check the path, its permissions and the free space.")
