"""What goes up for a dataset: a few large shards, the recipe and a card."""

import logging
from itertools import groupby
from pathlib import Path
from typing import Any

import yaml

from storygen.audit.review.figures import review_figures
from storygen.audit.rows import finished_rows, is_retelling
from storygen.dataset.sources import Source, run_of, source_parts
from storygen.dataset.spool import Row, spooling
from storygen.errors import StorygenError
from storygen.files import write_text
from storygen.generate.funnel import funnel_of
from storygen.publish.hub.card import Contents, Credit, dataset_card
from storygen.publish.hub.privacy import Secrets, provenance
from storygen.publish.hub.staging import Staged
from storygen.publish.published_rows import ids_repeat, numbered, published
from storygen.publish.writers import tuple_schema, write_parquet
from storygen.recipe.recipe import SIDES, Recipe
from storygen.recipe.roles import ROLES
from storygen.recipe.snapshot import save_recipe

log = logging.getLogger("storygen")

# A shard holds a fixed range of a run's ids, so that a top-up or one changed tuple leaves the others as they are.
SHARD_IDS = 16_384
_PRIVATE_SETTINGS = ("urls", "serve", "api_key_env")


def stage_dataset(source: Source, folder: Path, repo_id: str, credit: Credit, drop_rejected: bool) -> Staged:
    store = run_of(source)
    secrets = Secrets([path for path in map(Path, source_parts(source)) if path.exists()], store)
    origin = secrets.scrub_values(provenance(store)) if store else {}
    contents, ids = Contents(), []
    (folder / "data").mkdir()
    with spooling() as spool:
        for row in published(finished_rows(source), source):
            if drop_rejected and row["review"] and row["review"]["rejected"]:
                continue
            if store:
                # The name of the run's folder is the user's own business.
                row["provenance"] |= {"run": repo_id, "pipeline": origin["pipeline"], **origin["models"]}
            _refuse_secrets(row, secrets)
            if is_retelling(row) and not (credit.source and credit.source_license):
                raise SourceUnnamedError(store.stories.names if store and store.stories else [])
            contents.add(row)
            ids.append(row["id"])
            spool.append(row)
        if not ids:
            raise StorygenError("People rejected every row, so nothing was uploaded. Leave out --drop-rejected.")
        rows = enumerate(numbered(spool, range(len(spool)), ids_repeat(ids)))
        # Ids of files may come in any order, so their rows are packed by place.
        for number, shard in groupby(rows, lambda pair: (pair[1]["id"] if store else pair[0]) // SHARD_IDS):
            write_parquet(folder / f"data/train-{number:05d}.parquet", (row for _, row in shard), tuple_schema(origin))
    funnel = funnel_of(store) if store else None
    if funnel and funnel.pending:
        log.warning("The run is unfinished (%s pending). Push again later to add the rest.", f"{funnel.pending:,}")
    settings = _stage_recipe(store.recipe, folder / "recipe", secrets) if store else None
    credit = Credit(*(text and secrets.scrub(text) for text in credit))
    card = dataset_card(repo_id, contents, origin, settings, funnel, credit, review_figures(source, store))
    write_text(folder / "README.md", card)
    message = f"Publish {contents.tuples:,} {contents.kind} with storygen"
    return Staged(folder, "dataset", ["data/train-*.parquet", "recipe/*"], message, [])


class SourceUnnamedError(StorygenError):
    """The command line can ask for what is missing."""

    def __init__(self, names: list[str]) -> None:
        given = f" ({', '.join(names[:3])})" if names else ""
        super().__init__(
            f"The anchors are stories that you gave{given}, and they would be "
            "published word for word. The card must credit them: add --source with their name or address, and "
            "--source-license with their licence, such as cc-by-sa-4.0."
        )


def _refuse_secrets(row: Row, secrets: Secrets) -> None:
    if kind := secrets.found_in(
        "\n".join(str(row[name]) for name in (*ROLES, "configs", "outline", "source", "provenance"))
    ):
        raise StorygenError(
            f"Tuple {row['id']} holds {kind}, so nothing was uploaded. Write the tuples out with "
            "`storygen export --out tuples.jsonl`, remove that one, and push with --data tuples.jsonl."
        )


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
