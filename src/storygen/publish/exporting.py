"""`storygen.export`: other cuts of a dataset, without a request."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from storygen.audit.outputs import check_outputs
from storygen.audit.review.answers import is_sheet
from storygen.audit.rows import finished_rows, has_negatives
from storygen.dataset.readers import read_tuples
from storygen.dataset.sources import Source, listed, run_of
from storygen.dataset.spool import Row, spooling
from storygen.errors import StorygenError, suggest
from storygen.files import replacing
from storygen.publish.balance import balance
from storygen.publish.cuts import cut, score_floors
from storygen.publish.formats import FORMATS, TRIPLE_FORMATS, every_triple, schema_of, triple_rows
from storygen.publish.hub.privacy import provenance
from storygen.publish.published_rows import ids_repeat, numbered, published
from storygen.publish.writers import WRITERS
from storygen.recipe.roles import PAIR, PIVOTS

log = logging.getLogger("storygen")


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
    balanced: bool = False,
    drop_rejected: bool = False,
) -> dict[str, Any]:
    """Write a cut of a run, five-tuple files or a Hub dataset; return the files and what was left out.

    `out` is a .parquet, .jsonl or .csv file, or a folder. `format` is parquet, jsonl, csv, pairs, triplets or track-a.
    `min_score` is the lowest score kept, for all scores or by name. `exclude` names evaluation files that no tuple
    may overlap. `validation` is the share of tuples that go to a second file. `balanced` gives triples that word
    overlap cannot solve. `drop_rejected` leaves out what people rejected in a review.
    """
    floors = score_floors(min_score)
    if not 0 <= validation < 1:
        raise StorygenError(f"--validation {validation:g}: is no share of the tuples. Give one below 1, such as 0.1.")
    format, paths = _outputs(Path(out).expanduser(), format or ("track-a" if balanced else None))
    if balanced and format not in TRIPLE_FORMATS:
        raise StorygenError(f"--balanced chooses triples, and the format {format} has none. Add --format track-a.")
    written = [paths["train"], *([paths["validation"]] if validation else [])]
    check_outputs(written, source, listed(exclude))
    if sheet := next((path for path in written if path.suffix.lower() == ".csv" and is_sheet(path)), None):
        raise StorygenError(f"{sheet}: is a review sheet, and would be overwritten. Choose another --out.")
    store = run_of(source)
    schema = schema_of(format, provenance(store) if store else {})
    with spooling() as spool, ExitStack() as finished_together:
        chosen = cut(
            _rows_for(format, source, drop_rejected),
            spool,
            floors=floors,
            dedupe=dedupe,
            drop_rejected=drop_rejected,
            exclude=listed(exclude),
            validation=validation,
            seed=seed,
        )
        if not chosen.splits["train"]:
            reasons = ", ".join(f"{reason}: {count:,}" for reason, count in chosen.dropped.items())
            raise StorygenError(f"No tuple is left ({reasons}), so nothing was written. Ask for a looser cut.")
        files, anew = [], "id" in schema.names and ids_repeat(chosen.ids)
        for split, places in chosen.splits.items():
            path, rows = paths[split], numbered(spool, places, anew)
            file: dict[str, Any] = {"split": split, "path": str(path), "tuples": len(places)}
            if balanced:
                triples, file["solved_by_overlap"] = balance(spool, places, seed)
                file["triples_left_out"] = len(PIVOTS) * len(places) - len(triples)
            if format in TRIPLE_FORMATS:
                rows = triple_rows(format, triples if balanced else every_triple(places), spool, seed)
            temporary = finished_together.enter_context(replacing(path))
            files.append(file | {"rows": WRITERS[path.suffix.lower()](temporary, rows, schema)})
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
    format = (format or (suffix[1:] if suffix in WRITERS else "parquet")).lower().replace("_", "-")
    if format not in FORMATS:
        raise StorygenError(f"--format {format}: there is no such format. {suggest(format, FORMATS)}")
    if is_folder and not out.is_file():
        return format, {split: out / f"{split}{FORMATS[format][0]}" for split in ("train", "validation")}
    if is_folder or suffix not in FORMATS[format]:
        raise StorygenError(
            f"--out {out}: does not fit the format {format}. Name a folder, or a {' or '.join(FORMATS[format])} file."
        )
    return format, {"train": out, "validation": out.with_name(f"{out.stem}.validation{out.suffix}")}


def _rows_for(format: str, source: Source, drop_rejected: bool) -> Iterator[Row]:
    rows = map(_as_pair, read_tuples(source, pairs=True, traced=True)) if format == "pairs" else finished_rows(source)
    reviewed = False
    for row in published(rows, source):
        if format in TRIPLE_FORMATS and not has_negatives(row):
            raise StorygenError(
                f"The data has no negatives, which the format {format} needs. Export it with --format pairs, "
                "or add them to the run with `storygen run --no-pairs`."
            )
        reviewed = reviewed or bool(row["review"])
        yield row
    if drop_rejected and not reviewed:
        log.warning("People have rated none of these rows, so --drop-rejected leaves none out. See `storygen review`.")


def _as_pair(row: Row) -> Row:
    """No filter should cost a pair for a fault in one of its negatives."""
    return row | dict.fromkeys(PIVOTS) | {"scores": row["scores"] and {role: row["scores"][role] for role in PAIR}}
