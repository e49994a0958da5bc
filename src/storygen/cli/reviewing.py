"""review export and review import."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from storygen.cli.options import AsJson
from storygen.cli.output import plain, print_json
from storygen.cli.publishing import Directory, named_source
from storygen.cli.report_summary import print_review

review = typer.Typer(help="Have people check a sample in a spreadsheet.", no_args_is_help=True)

Data = Annotated[str | None, Option(help="A file or folder of tuples, in place of --dir.")]


@review.command("export")
def export_sheet(
    out: Annotated[Path, Option(help="An .xlsx or .csv file.")],
    source: Annotated[str | None, Argument(help="The same as --data.")] = None,
    n: Annotated[int, Option(help="How many tuples.")] = 50,
    directory: Directory = None,
    data: Data = None,
    seed: Annotated[int, Option(help="The same seed gives the same sample.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Write a blind sample for people to rate."""
    from storygen.audit.review.reviewing import export_review

    data = source or data
    [named] = named_source([data] if data else None, directory)
    result = export_review(named, out=out, n=n, seed=seed)
    if as_json:
        return print_json(result)
    print(plain(f"{result['path']}: {result['rows']:,} rows. Give each reviewer a copy, and keep {result['key']}."))
    print(plain(f"Next: storygen review import SHEET... {'--data' if data else '--dir'} {shlex.quote(str(named))}"))


@review.command("import")
def import_sheets(
    sheets: Annotated[list[Path], Argument(metavar="SHEET...", help="Filled sheets.")],
    directory: Directory = None,
    data: Data = None,
    reviewer: Annotated[str | None, Option(help="Default: the name in the sheet, else the file's.")] = None,
    as_json: AsJson = False,
) -> None:
    """Keep people's ratings, and show how far they agree with each other and with the judge."""
    from storygen.audit.review.reviewing import import_review

    result = import_review(named_source([data] if data else None, directory)[0], sheets, reviewer=reviewer)
    if as_json:
        return print_json(result)
    for sheet in result["sheets"]:
        known = "" if sheet["new"] else ", all imported before"
        print(plain(f"{sheet['path']}: {sheet['rows']:,} rows rated by {sheet['reviewer']}{known}"))
    print_review(result)
