"""Commands that make a model: train and ablate."""

from pathlib import Path
from typing import Annotated, Any

import typer

from storygen.cli import model_options as options
from storygen.cli.options import AsJson, Assignments, Pipeline
from storygen.cli.output import print_json
from storygen.errors import require_extra

Data = Annotated[
    list[str] | None,
    typer.Option(help="Tuples, retellings or rankings: a run, file, folder or Hub dataset. Default: the sample."),
]
Dev = Annotated[Path | None, typer.Option(help="Labelled triples to choose by. Default: held-out tuples.")]
Annotations = Annotated[str | None, typer.Option(help="A file from `storygen annotate`, to sample tuples by.")]
Seed = Annotated[int | None, typer.Option(help="Seeds the order of the tuples and dropout.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Start again, although --out holds a job.")]


def train(
    out: Annotated[Path, typer.Option(help="The model's folder. The same command resumes a stopped job.")],
    data: Data = None,
    pipeline: Pipeline = None,
    dev: Dev = None,
    triples: Annotated[Path | None, typer.Option(help="Labelled triples to train on as well, by ranking.")] = None,
    annotations: Annotations = None,
    seed: Seed = None,
    assignments: Assignments = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Train a model with one head for each aspect."""
    from storygen.training.settings import pipeline_for

    overrides = _checked_settings(pipeline_for(pipeline, data), assignments, annotations, seed)
    from storygen.cli.model_reports import print_training
    from storygen.training import fitting
    from storygen.training.processes import is_main_process

    result = fitting.train(
        out, data=data or None, pipeline=pipeline, dev=dev, triples=triples, settings=overrides, overwrite=overwrite
    )
    if is_main_process():
        (print_json if as_json else print_training)(result)


def ablate(
    out: Annotated[Path, typer.Option(help="A folder for the runs' results. The same command resumes them.")],
    data: Data = None,
    pipeline: options.Pipeline = "paper",
    dev: Dev = None,
    variant: Annotated[
        list[str] | None,
        typer.Option(
            help="single_head, frozen_backbone, course_outcome, baseline, dev_sampling, cka, xcov or orthogonality; "
            "may repeat. Default: all."
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each variant, with seeds from --seed on.")] = 3,
    annotations: Annotations = None,
    seed: Seed = None,
    assignments: Assignments = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Train the paper's variants over several seeds, and print their table."""
    overrides = _checked_settings(pipeline, assignments, annotations, seed)
    from storygen.cli.model_reports import print_ablation
    from storygen.training import ablation
    from storygen.training.processes import is_main_process

    job: dict[str, Any] = {"data": data or None, "pipeline": pipeline, "dev": dev, "overwrite": overwrite}
    result = ablation.ablate(out, variants=variant, seeds=seeds, settings=overrides, **job)
    if is_main_process():
        (print_json if as_json else print_ablation)(result)


def _checked_settings(
    pipeline: str | Path, assignments: list[str] | None, annotations: str | None, seed: int | None
) -> dict[str, Any]:
    """The overrides. A mistyped one is reported before the seconds that importing torch takes."""
    from storygen.training.settings import load_settings

    require_extra("train")
    overrides = options.settings(assignments, {"training.sampling.annotations": annotations, "training.seed": seed})
    load_settings(pipeline, overrides)
    return overrides


COMMANDS = [train, ablate]
