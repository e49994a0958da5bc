"""calibrate and annotate, and the options of every command that asks a judge."""

import functools
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from storygen.cli.batching import print_files
from storygen.cli.model_options import Column
from storygen.cli.options import AsJson, Assignments, sharing
from storygen.cli.output import plain, print_json

if TYPE_CHECKING:
    from storygen.judging.calibration import Calibration

# The arguments `pipeline`, `settings` and `batch`.
JudgeOptions = dict[str, Any]
Prices = tuple[float, float] | None


def _llm(text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="LLM")


def _judge_options(
    pipeline: Annotated[str, _llm("The pipeline whose judge is asked.", metavar="NAME|FILE")] = "paper",
    judge_url: Annotated[list[str] | None, _llm("The API's base address. Repeat for replicas.", metavar="URL")] = None,
    judge_model: Annotated[str | None, _llm("The model that judges.")] = None,
    concurrency: Annotated[int | None, _llm("The most requests in flight at each server.")] = None,
    judge_prices: Annotated[Prices, _llm("Prices for a million tokens.", metavar="IN OUT")] = None,
    max_cost: Annotated[float | None, _llm("Stop at this much money, earlier tries included.")] = None,
    batch: Annotated[bool, _llm("Ask through the Batch API, at half price.", "--batch")] = False,
    batch_export: Annotated[Path | None, _llm("Write the open questions as batch files.", metavar="FOLDER")] = None,
    batch_import: Annotated[list[Path] | None, _llm("Take batch results. Repeatable.", metavar="FILE|FOLDER")] = None,
    assignments: Assignments = None,
) -> JudgeOptions:
    from storygen.judging.inquiry import Batch
    from storygen.recipe.overrides import overrides_from
    from storygen.recipe.pipeline_files import parse_overrides

    settings = overrides_from(
        parse_overrides(assignments or []),
        judge_url=judge_url,
        judge_model=judge_model,
        concurrency=concurrency,
        judge_prices=judge_prices,
        max_cost=max_cost,
    )
    batches = Batch(batch_export, batch_import or (), batch)
    return {"pipeline": pipeline, "settings": settings, "batch": batches if any(batches) else None}


def with_judge_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_judge_options`, in place of its first argument."""

    @functools.wraps(command)
    def reporting_exports(judge: JudgeOptions, **given: Any) -> None:
        from storygen.judging.inquiry import Exported

        try:
            command(judge, **given)
        except Exported as waiting:
            print_files(waiting.files, str(waiting))

    return sharing(_judge_options)(reporting_exports)


@with_judge_options
def calibrate(
    judge: JudgeOptions,
    file: Annotated[
        str | None, Argument(help="Tuples with configs: a file, a run or a Hub dataset. Default: the sample data.")
    ] = None,
    limit: Annotated[int, Option(help="How many tuples to draw. Each costs eight requests.")] = 100,
    out: Annotated[Path | None, Option(help="A .json file for the figures. With it, the command resumes.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a judge on tuples with known configs, and suggest thresholds."""
    from storygen.judging import calibration

    found = calibration.calibrate(file, limit=limit, out=out, **judge)
    if as_json:
        print_json(asdict(found))
    else:
        _print_calibration(found)


@with_judge_options
def annotate(
    judge: JudgeOptions,
    file: Annotated[Path, Argument(help="Stories or triples: a table, or a folder of .txt files.")],
    out: Annotated[Path, Option(help="A .jsonl file, with a line for each distinct story.")],
    column: Column = None,
) -> None:
    """Have an LLM label stories with the vocabulary's themes, courses and outcomes."""
    from storygen.judging import annotation

    rows = annotation.annotate(file, out=out, column=column, **judge)
    print(plain(f"Wrote {len(rows):,} model-labelled stories to {out}"))


def _print_calibration(found: "Calibration") -> None:
    from storygen.judging.calibration_cases import COMPARISONS

    print(plain(f"{found.judge} on {found.tuples:,} tuples\n"))
    print(f"{'':16}AUC   95% interval  True cases against")
    for name, area in found.auc.items():
        low, high = found.auc_interval[name]
        print(f"{name:16}{area:.2f}  {low:.2f} to {high:.2f}  {COMPARISONS[name].against}")

    thresholds = sorted({rates.threshold for errors in found.errors.values() for rates in errors})
    print("\nFalse accepts/false rejects in %, when a score at or below the threshold fails:")
    print(" " * 14 + "".join(f"{threshold:>8g}" for threshold in thresholds))
    for name, errors in found.errors.items():
        cells = {
            rates.threshold: f"{100 * rates.false_accepts:.0f}/{100 * rates.false_rejects:.0f}" for rates in errors
        }
        print(f"{name:14}" + "".join(f"{cells.get(threshold, ''):>8}" for threshold in thresholds))

    print("\nSuggested thresholds, for the fewest errors of both kinds:")
    for score, threshold in found.suggested_thresholds.items():
        current = found.current_thresholds[score]
        if threshold is None:
            advice = "none: at no threshold does this judge beat chance"
        elif threshold == current:
            advice = f"{threshold:g}, as now"
        else:
            advice = f"{threshold:g}, with --set gates.thresholds.{score}={threshold:g}"
        print(f"{score:16}{advice}")
    if found.unanswered:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in found.unanswered.items())
        print(f"\nLeft out for want of a usable reply: {reasons}.")
    print(f"\n{found.labels}")


COMMANDS = [calibrate, annotate]
