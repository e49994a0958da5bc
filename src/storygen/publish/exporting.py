"""`storygen.export`: other cuts of a dataset, without a request."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pyarrow as pa

from storygen.audit.outputs import check_outputs
from storygen.dataset.readers import read_tuples
from storygen.dataset.sources import Source, listed, run_of
from storygen.dataset.spool import Row, spooling
from storygen.errors import StorygenError, suggest
from storygen.files import replacing
from storygen.publish.cuts import cut, score_floors
from storygen.publish.hub.privacy import provenance
from storygen.publish.writers import tuple_schema, write_jsonl, write_parquet
from storygen.recipe.roles import PIVOTS
from storygen.recipe.sampler import digest

log = logging.getLogger("storygen")

# Each format, and the extensions that it can be saved under, the usual one first.
FORMATS = {
    "parquet": (".parquet",),
    "jsonl": (".jsonl",),
    "triplets": (".jsonl", ".parquet"),
    "track-a": (".jsonl", ".parquet"),
}
_WRITERS = {".parquet": write_parquet, ".jsonl": write_jsonl}
_TRIPLETS = pa.schema([(name, pa.string()) for name in ("anchor", "positive", "negative")])
_TRACK_A = pa.schema(
    [*((name, pa.string()) for name in ("anchor_text", "text_a", "text_b")), ("text_a_is_closer", pa.bool_())]
)


def export(
    source: Source,
    *,
    out: str | Path,
    format: str | None = None,
    min_score: float | Mapping[str, float] | None = None,
    dedupe: bool = False,
    exclude: str | Path | Sequence[str | Path] = (),
    validation: float = 0.0,
    seed: int = 0,
) -> dict[str, Any]:
    """Write a cut of a run, five-tuple files or a Hub dataset; return the files and what was left out.

    `out` is a .parquet or .jsonl file, or a folder. `format` is parquet, jsonl, triplets or track-a. `min_score` is
    the lowest score kept, for all scores or by name. `exclude` names evaluation files that no tuple may overlap.
    `validation` is the share of tuples that go to a second file.
    """
    floors = score_floors(min_score)
    if not 0 <= validation < 1:
        raise StorygenError(f"--validation {validation:g}: is no share of the tuples. Give one below 1, such as 0.1.")
    format, paths = _outputs(Path(out).expanduser(), format)
    store = run_of(source)
    check_outputs([paths["train"], *([paths["validation"]] if validation else [])], source, listed(exclude))
    schema, reshape = _shape(format, provenance(store) if store else {}, seed)
    with spooling() as spool, ExitStack() as finished_together:
        chosen = cut(
            read_tuples(source),
            spool,
            floors=floors,
            dedupe=dedupe,
            exclude=listed(exclude),
            validation=validation,
            seed=seed,
        )
        if not chosen.splits["train"]:
            reasons = ", ".join(f"{reason}: {count:,}" for reason, count in chosen.dropped.items())
            raise StorygenError(f"No tuple is left ({reasons}), so nothing was written. Ask for a looser cut.")
        files = []
        for split, places in chosen.splits.items():
            rows = (shaped for place in places for shaped in reshape(spool[place]))
            path = paths[split]
            count = _WRITERS[path.suffix.lower()](finished_together.enter_context(replacing(path)), rows, schema)
            files.append({"split": split, "path": str(path), "tuples": len(places), "rows": count})
    if chosen.unscored:
        log.warning("%s of the tuples have no scores, and were kept.", f"{chosen.unscored:,}")
    if not validation and paths["validation"].exists():
        log.warning("%s is from an earlier export, and may overlap this one. Delete it.", paths["validation"])
    return {
        "format": format,
        "tuples": sum(map(len, chosen.splits.values())),
        "dropped": chosen.dropped,
        "files": files,
    }


def _outputs(out: Path, format: str | None) -> tuple[str, dict[str, Path]]:
    suffix = out.suffix.lower()
    is_folder = out.is_dir() or not suffix[1:].isalpha()
    format = (format or ("jsonl" if suffix == ".jsonl" else "parquet")).lower().replace("_", "-")
    if format not in FORMATS:
        raise StorygenError(f"--format {format}: there is no such format. {suggest(format, FORMATS)}")
    if is_folder and not out.is_file():
        return format, {split: out / f"{split}{FORMATS[format][0]}" for split in ("train", "validation")}
    if is_folder or suffix not in FORMATS[format]:
        raise StorygenError(
            f"--out {out}: does not fit the format {format}. Name a folder, or a {' or '.join(FORMATS[format])} file."
        )
    return format, {"train": out, "validation": out.with_name(f"{out.stem}.validation{out.suffix}")}


def _shape(format: str, metadata: Mapping[str, Any], seed: int) -> tuple[pa.Schema, Callable[[Row], Iterator[Row]]]:
    if format == "triplets":
        return _TRIPLETS, _triplets
    if format == "track-a":
        return _TRACK_A, lambda row: _track_a(row, seed)
    return tuple_schema(metadata), lambda row: iter([row])


def _triplets(row: Row) -> Iterator[Row]:
    for role in PIVOTS:
        yield {"anchor": row["anchor"], "positive": row["positive"], "negative": row[role]}


def _track_a(row: Row, seed: int) -> Iterator[Row]:
    for role in PIVOTS:
        # The side is drawn, so that it gives nothing away.
        a_is_closer = int(digest(seed, row["anchor"], role), 16) % 2 == 0
        a, b = (row["positive"], row[role]) if a_is_closer else (row[role], row["positive"])
        yield {"anchor_text": row["anchor"], "text_a": a, "text_b": b, "text_a_is_closer": a_is_closer}
