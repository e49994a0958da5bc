"""batch export and batch import."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from storygen.cli.inspecting import print_status
from storygen.cli.options import with_run_options
from storygen.cli.output import plain

if TYPE_CHECKING:
    from storygen.runs.run import Run

app = Typer(name="batch", help="Make a run from OpenAI batch files, with no server.", no_args_is_help=True)


def print_files(files: dict[Path, int], advice: str) -> None:
    for path in files:
        print(plain(str(path)))
    print(plain(f"Wrote {sum(files.values()):,} requests. {advice}"), file=sys.stderr)


@app.command("export")
@with_run_options
def export(
    job: "Run",
    out: Annotated[Path, Option(metavar="FOLDER", help="The files take the place of the last export's there.")],
    n: Annotated[int | None, Option("--n", help="How many anchors the run should have.")] = None,
    tuples: Annotated[int | None, Option(help="Go on until this many tuples are accepted.")] = None,
    max_requests: Annotated[int, Option(help="The most requests in one file.")] = 50_000,
) -> None:
    """Write the requests that the run needs next, one model a file. No file when it needs nothing."""
    if files := job.batch_export(out, n, tuples=tuples, max_requests=max_requests):
        print_files(files, "Have them answered, then give the results to `storygen batch import`.")
    else:
        print(plain(f"The run needs nothing. Next: {job.status().next_command}"), file=sys.stderr)


@app.command("import")
@with_run_options
def take(job: "Run", files: Annotated[list[Path], Argument(help="Result and error files, or their folder.")]) -> None:
    """Take batch results into the run, in any order, any number of times."""
    print_status(job.batch_import(files))
