"""Options that the commands for training and using models share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from storygen.errors import require_extra

if TYPE_CHECKING:
    from storygen.embedding.encoder import Encoder


def _encoding(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Encoding")


MODEL_HELP = "A folder from `storygen train`, or any sentence-transformers model's folder or Hub name."

StoriesFile = Annotated[str, typer.Argument(help="Stories: a file, a folder or a Hub dataset.")]
Model = Annotated[str, typer.Option(help=MODEL_HELP)]
Column = Annotated[str | None, typer.Option(help="The column that holds the stories, where that is unclear.")]
Pipeline = Annotated[str, typer.Option(metavar="NAME|FILE", help="paper, efficient, local, or a pipeline file.")]

Aspects = Annotated[str | None, _encoding("Use only these heads, equally weighted, such as course,outcome.")]
Instruction = Annotated[str | None, _encoding("Text put before every story, exactly as given.")]
Precision = Annotated[str, _encoding("fp32, bf16, or auto: bf16 where the hardware is fast at it.")]
Keep = Annotated[str | None, _encoding("start or end: what stays of a long story. Our models keep the end.")]
MaxChars = Annotated[int | None, _encoding("Cut every story to its first so many characters.")]
BySentence = Annotated[bool, _encoding("Embed each sentence alone, and average.")]
Normalize = Annotated[bool, _encoding("Scale the vectors to length 1.")]
MaskNames = Annotated[bool, _encoding("Let a model that was trained so hide names. Turn it off for German.")]
Device = Annotated[str | None, _encoding("Such as cpu or cuda:1. By default, a GPU if there is one.")]
BatchSize = Annotated[int | None, _encoding("Stories in a batch. By default, as many as suit their lengths.")]

CacheFolder = Annotated[
    Path | None, typer.Option("--cache", help="Where vectors are kept. Default: STORYGEN_CACHE, or ~/.cache/storygen.")
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Neither use kept vectors nor keep any.")]


_ENCODING = ("aspects", "instruction", "precision", "keep", "max_chars", "by_sentence", "normalize", "mask_names")


def require_training() -> None:
    require_extra("train")


def open_encoder(model: str, context: typer.Context) -> "Encoder":
    """The model, with those of the encoding options that the command has."""
    require_training()
    from storygen.embedding.encoder import Encoder

    names = (*_ENCODING, "device", "batch_size")
    return Encoder(model, **{name: context.params[name] for name in names if name in context.params})


def cache(folder: Path | None, no_cache: bool) -> bool | Path:
    return False if no_cache else folder or True


def settings(assignments: list[str] | None, flags: dict[str, Any]) -> dict[str, Any]:
    """Overrides by dotted key, from `--set` and from those flags that were given."""
    from storygen.recipe.overrides import overrides_from
    from storygen.recipe.pipeline_files import parse_overrides

    return overrides_from(parse_overrides(assignments or []), **flags)
