"""calibrate."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from storygen.cli.options import AsJson, Assignments
from storygen.cli.output import plain, print_json

if TYPE_CHECKING:
    from storygen.judging.calibration import Calibration


def calibrate(
    file: Annotated[
        str | None, Argument(help="Tuples with configs: a file, a run or a Hub dataset. Default: the sample data.")
    ] = None,
    pipeline: Annotated[str, Option(metavar="NAME|FILE", help="The pipeline whose judge is measured.")] = "paper",
    limit: Annotated[int, Option(help="How many tuples to draw. Each costs eight requests.")] = 100,
    judge_url: Annotated[list[str] | None, Option(metavar="URL", help="Ends in /v1. Repeat for replicas.")] = None,
    judge_model: Annotated[str | None, Option(help="The model that judges.")] = None,
    concurrency: Annotated[int | None, Option(help="Requests in flight at each server.")] = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Measure a judge on tuples with known configs, and suggest thresholds."""
    from storygen.judging import calibration
    from storygen.recipe.pipeline_files import parse_overrides

    found = calibration.calibrate(
        file,
        pipeline=pipeline,
        limit=limit,
        judge_url=judge_url,
        judge_model=judge_model,
        concurrency=concurrency,
        settings=parse_overrides(assignments or []),
    )
    if as_json:
        print_json(asdict(found))
    else:
        _print_calibration(found)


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


COMMANDS = [calibrate]
