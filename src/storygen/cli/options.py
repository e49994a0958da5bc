"""The options that every run command takes."""

import functools
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from storygen.errors import StorygenError

if TYPE_CHECKING:
    from storygen.runs.run import Run

Directory = Annotated[Path, Option("--dir", help="The run's directory.")]
Pipeline = Annotated[
    str | None,
    Option(metavar="NAME|FILE", help="paper, efficient, grounded, local or a file. Default: the run's own."),
]
Seed = Annotated[int | None, Option(help="Decides every config.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any other setting, by dotted key. Repeatable.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
MaxCost = Annotated[float | None, Option(help="Stop when this much is spent in all.")]
Prices = Annotated[tuple[float, float] | None, Option(metavar="IN OUT", help="For a million tokens of each kind.")]
DEFAULT_DIRECTORY = Path("data/run")


def open_run(
    directory: Directory = DEFAULT_DIRECTORY,
    pipeline: Pipeline = None,
    seed: Seed = None,
    stories: Annotated[
        str | None, Option("--from", metavar="FILE", help="Your stories as anchors: a file, folder or Hub dataset.")
    ] = None,
    column: Annotated[str | None, Option(help="The column of --from that holds the stories.")] = None,
    exclude: Annotated[list[Path] | None, Option(help="Keep this file's stories out of --from. Repeatable.")] = None,
    pairs: Annotated[bool | None, Option("--pairs/--no-pairs", help="Skip the negatives, or add them later.")] = None,
    shard: Annotated[str, Option(metavar="K/N", help="Take the Kth of N shares of the work, K from 0.")] = "0/1",
    writer_url: Annotated[
        list[str] | None, Option(metavar="URL", help="The base address. Repeat for replicas.")
    ] = None,
    judge_url: Annotated[list[str] | None, Option(metavar="URL", help="The base address. Repeat for replicas.")] = None,
    writer_model: Annotated[str | None, Option(help="The model that writes.")] = None,
    judge_model: Annotated[str | None, Option(help="The model that judges.")] = None,
    concurrency: Annotated[int | None, Option(help="Requests in flight at each server.")] = None,
    serve: Annotated[bool, Option("--serve", help="Start the server of each model that is given no URL.")] = False,
    max_cost: MaxCost = None,
    writer_prices: Prices = None,
    judge_prices: Prices = None,
    assignments: Assignments = None,
) -> "Run":
    from storygen.recipe.pipeline_files import parse_overrides
    from storygen.runs.run import Run

    share = re.fullmatch(r"(\d{1,9})/(\d{1,9})", shard.strip())
    if not share:
        raise StorygenError(f"--shard {shard}: write it as K/N with K counted from 0, such as 0/4.")
    return Run(
        directory,
        pipeline=pipeline,
        seed=seed,
        writer_url=writer_url,
        judge_url=judge_url,
        writer_model=writer_model,
        judge_model=judge_model,
        concurrency=concurrency,
        settings=parse_overrides(assignments or []),
        shard=(int(share[1]), int(share[2])),
        serve=serve,
        max_cost=max_cost,
        writer_prices=writer_prices,
        judge_prices=judge_prices,
        stories=stories,
        column=column,
        exclude=exclude,
        pairs=pairs,
    )


def sharing(options: Callable[..., object]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A decorator. It gives a command the parameters of `options`, whose result is the command's first argument."""
    shared = inspect.signature(options).parameters

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            command(options(**{name: given.pop(name) for name in shared}), **given)

        parameters = [*list(inspect.signature(command).parameters.values())[1:], *shared.values()]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate


with_run_options = sharing(open_run)
