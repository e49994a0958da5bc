"""report, export and push."""

import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, prompt

from storygen.cli.options import DEFAULT_DIRECTORY, AsJson
from storygen.cli.output import plain, print_json
from storygen.cli.report_summary import print_report
from storygen.errors import StorygenError

Sources = Annotated[
    list[str] | None,
    Argument(metavar="[SOURCE]...", help="Five-tuple files, a folder of them, or a Hub dataset, in place of --dir."),
]
Directory = Annotated[Path | None, Option("--dir", help="The run. Default: data/run.")]
DropRejected = Annotated[bool, Option("--drop-rejected", help="Leave out what people rejected in a review.")]


def named_source(sources: list[str] | None, directory: Path | None) -> list[str | Path]:
    if sources and directory:
        raise StorygenError("Both --dir and other data are given. Give one of them.")
    if sources:
        return list(sources)
    directory = (directory or DEFAULT_DIRECTORY).expanduser()
    if not directory.exists():
        raise StorygenError(
            f"{directory}: there is no such run. Check --dir, name five-tuple files instead, "
            "or start a run with `storygen run --n N`."
        )
    return [directory]


def report(
    sources: Sources = None,
    directory: Directory = None,
    sample: Annotated[bool, Option("--sample", help="Audit the sample data that comes with storygen.")] = False,
    evaluation: Annotated[
        list[Path] | None, Option(help="A file of stories or triples that the data must not overlap. May be repeated.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "--html", help="The page. Default: DIR/report.html, or ./storygen-report.html.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 1 if there is a warning.")] = False,
    as_json: AsJson = False,
) -> None:
    """Audit a dataset: funnel, scores, shortcuts, sameness and duplicates, with a page for browsing it."""
    from storygen.audit import reporting
    from storygen.dataset.sources import run_folder

    if sample and (sources or directory):
        raise StorygenError("Both --sample and other data are given. Give one of them.")
    source = None if sample else named_source(sources, directory)
    if out is None:
        run = run_folder(Path(source[0]).expanduser()) if source and len(source) == 1 else None
        out = run / "report.html" if run else Path("storygen-report.html")
    result = reporting.report(source, out=out, evaluation=evaluation or ())
    (print_json if as_json else print_report)(result)
    if strict and result["warnings"]:
        raise StorygenError("The report has warnings, and --strict is set. Each says what to change.")


def export(
    out: Annotated[Path, Option(help="A .parquet, .jsonl or .csv file, or a folder.")],
    sources: Sources = None,
    directory: Directory = None,
    format: Annotated[
        str | None, Option(help="parquet, jsonl, csv, pairs, triplets or track-a. Default: by the extension.")
    ] = None,
    balanced: Annotated[bool, Option("--balanced", help="Triples that word overlap cannot solve.")] = False,
    min_score: Annotated[
        list[str] | None, Option(help="The lowest score kept: 4 for all, or theme=4 for one. May be repeated.")
    ] = None,
    dedupe: Annotated[bool, Option("--dedupe", help="Leave out exact and near duplicates.")] = False,
    drop_rejected: DropRejected = False,
    exclude: Annotated[
        list[Path] | None, Option(help="Leave out tuples that overlap this evaluation file. May be repeated.")
    ] = None,
    validation: Annotated[float, Option(help="The share of tuples for a validation file, such as 0.1.")] = 0.0,
    seed: Annotated[int, Option(help="For the split, and the order of Track A's candidates.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Write another cut or format of a dataset, without a request."""
    from storygen.publish import exporting
    from storygen.publish.formats import TRIPLE_FORMATS

    result = exporting.export(
        named_source(sources, directory),
        out=out,
        format=format,
        min_score=_floors(min_score or []),
        dedupe=dedupe,
        exclude=exclude or (),
        validation=validation,
        seed=seed,
        balanced=balanced,
        drop_rejected=drop_rejected,
    )
    if as_json:
        return print_json(result)
    for file in result["files"]:
        rows = f" as {file['rows']:,} triples" if result["format"] in TRIPLE_FORMATS else ""
        print(plain(f"{file['path']}: {file['tuples']:,} {'pairs' if result['format'] == 'pairs' else 'tuples'}{rows}"))
        if solved := file.get("solved_by_overlap"):
            shares = ", ".join(f"{name.replace('_', ' ')} {share:.0%}" for name, share in solved.items())
            print(f"  {file['triples_left_out']:,} triples are left out for balance. Word overlap solves: {shares}")
    for reason, count in result["dropped"].items():
        print(f"Left out {'as' if reason.startswith('rejected') else 'for'} {reason.replace('_', ' ')}: {count:,}")


def _floors(texts: list[str]) -> dict[str, float]:
    from storygen.publish.cuts import score_floors

    floors: dict[str, float] = {}
    # A floor for one score goes before the floor for all, in whichever order they are given.
    for text in sorted(texts, key=lambda text: "=" in text):
        name, _, value = text.rpartition("=")
        try:
            floors |= score_floors({name.strip(): float(value)} if name else float(value))
        except ValueError:
            raise StorygenError(f"--min-score {text}: write a number such as 4, or a name and one: theme=4.") from None
    return floors


def push(
    repo_id: Annotated[str, Argument(help="OWNER/NAME on the Hugging Face Hub.")],
    directory: Directory = None,
    data: Annotated[
        list[str] | None, Option(help="Publish five-tuple files, such as an export, in place of a run.")
    ] = None,
    model: Annotated[Path | None, Option(help="Publish this model's folder in place of a dataset.")] = None,
    public: Annotated[bool, Option("--public", help="Let anyone see the repository.")] = False,
    license: Annotated[str | None, Option(help="The card's licence, such as cc-by-4.0.")] = None,
    source: Annotated[str | None, Option(help="Where the given stories come from: a name or an address.")] = None,
    source_license: Annotated[str | None, Option(help="The licence of the given stories.")] = None,
    drop_rejected: DropRejected = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show the card and the files, and send nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Publish a dataset or a model on the Hugging Face Hub. A second push sends only what has changed."""
    from storygen.publish.hub import pushing
    from storygen.publish.hub.dataset_files import SourceUnnamedError

    named = None if model and not data else named_source(data, directory)
    send = partial(
        pushing.push,
        repo_id,
        data=named,
        model=model,
        public=public,
        license=license,
        dry_run=dry_run,
        drop_rejected=drop_rejected,
    )
    try:
        result = send(source=source, source_license=source_license)
    except SourceUnnamedError:
        if not (sys.stdin and sys.stdin.isatty()):
            raise
        source = prompt("The anchors are stories that you gave. Their source, as a name or an address", err=True)
        result = send(source=source, source_license=prompt("Their licence, such as cc-by-sa-4.0", err=True))
    if as_json:
        return print_json(result)
    what = f"{'public' if public else 'private'} {result['repo_type']}"
    if dry_run:
        print(plain(result["card"]))
        print(f"Nothing was sent. The {what} {repo_id} would hold:")
    else:
        changed = result["uploaded"] or result["removed"]
        print(plain(f"{'Pushed' if changed else 'Nothing has changed in'} the {what} {result['url']}"))
    for name in result["files"] if dry_run else result["uploaded"]:
        print(plain(f"  {result['files'][name]:>14,} bytes  {name}"))
    for title, names in (("Removed", result["removed"]), ("Kept back", result["withheld"])):
        if names:
            print(plain(f"{title}: {', '.join(names)}"))
    if not dry_run and not model:
        print(f"Next: storygen train --data {shlex.quote(result['repo_id'])} --out model")


COMMANDS = [report, export, push]
