"""What goes up for a dataset: a few large shards, the recipe and a card."""

import logging
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import yaml

from storygen.audit.scores import scores_of
from storygen.dataset.readers import read_tuples
from storygen.dataset.sources import Source, run_of, source_parts
from storygen.dataset.spool import Row
from storygen.errors import StorygenError
from storygen.files import write_text
from storygen.generate.funnel import funnel_of
from storygen.publish.hub.card import Contents, dataset_card
from storygen.publish.hub.privacy import Secrets, provenance
from storygen.publish.hub.staging import Staged
from storygen.publish.writers import tuple_schema, write_parquet
from storygen.recipe.recipe import SIDES, Recipe
from storygen.recipe.roles import ROLES
from storygen.recipe.snapshot import save_recipe

log = logging.getLogger("storygen")

# A shard holds a fixed range of a run's ids, so that a top-up or one changed tuple leaves the others as they are.
SHARD_IDS = 16_384
_PRIVATE_SETTINGS = ("urls", "serve", "api_key_env")


def stage_dataset(source: Source, folder: Path, repo_id: str, license: str | None) -> Staged:
    store = run_of(source)
    secrets = Secrets([path for path in map(Path, source_parts(source)) if path.exists()], store)
    origin = secrets.scrub_values(provenance(store)) if store else {}
    contents = Contents()
    (folder / "data").mkdir()
    rows = enumerate(_checked(read_tuples(source), secrets, contents))
    # Ids of files may repeat or come in any order, so their rows are packed by place.
    for number, shard in groupby(rows, lambda pair: (pair[1]["id"] if store else pair[0]) // SHARD_IDS):
        write_parquet(folder / f"data/train-{number:05d}.parquet", (row for _, row in shard), tuple_schema(origin))
    funnel = funnel_of(store) if store else None
    if funnel and funnel.pending:
        log.warning("The run is unfinished (%s pending). Push again later to add the rest.", f"{funnel.pending:,}")
    settings = _stage_recipe(store.recipe, folder / "recipe", secrets) if store else None
    write_text(folder / "README.md", dataset_card(repo_id, contents, origin, settings, funnel, license))
    message = f"Publish {contents.tuples:,} five-tuples with storygen"
    return Staged(folder, "dataset", ["data/train-*.parquet", "recipe/*"], message, [])


def _checked(rows: Iterator[Row], secrets: Secrets, contents: Contents) -> Iterator[Row]:
    for row in rows:
        if kind := secrets.found_in("\n".join([*(row[role] for role in ROLES), str(row["configs"])])):
            raise StorygenError(
                f"Tuple {row['id']} holds {kind}, so nothing was uploaded. Write the tuples out with "
                "`storygen export --out tuples.jsonl`, remove that one, and push with --data tuples.jsonl."
            )
        contents.tuples += 1
        contents.scored += bool(scores_of(row))
        contents.words.update(row["words"])
        yield row


def _stage_recipe(recipe: Recipe, folder: Path, secrets: Secrets) -> dict[str, Any]:
    """The recipe is written out anew, so that no stray file in the run's copy goes up with it."""
    save_recipe(recipe, folder)
    pipeline = folder / "pipeline.yaml"
    settings = yaml.safe_load(pipeline.read_text(encoding="utf-8"))
    del settings["serving"]
    for side in SIDES:
        settings[side] = {key: value for key, value in settings[side].items() if key not in _PRIVATE_SETTINGS}
        settings[side]["extra_body"] = _without_texts(settings[side]["extra_body"])
    settings = secrets.scrub_values(settings)
    write_text(pipeline, yaml.safe_dump(settings, sort_keys=False, allow_unicode=True))
    for path in folder.glob("*/*"):
        text = path.read_text(encoding="utf-8")
        if (scrubbed := secrets.scrub(text)) != text:
            log.warning("A key, address or path is left out of the published recipe/%s.", path.relative_to(folder))
            write_text(path, scrubbed)
    return settings


def _without_texts(fields: dict[str, Any]) -> dict[str, Any]:
    """Any text in a request's extra fields could be a key; numbers and switches cannot."""
    return {
        name: _without_texts(value) if isinstance(value, dict) else value
        for name, value in fields.items()
        if not isinstance(value, str | list)
    }
