"""The Arrow schema of a five-tuple."""

import json
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from storygen.errors import StorygenError
from storygen.recipe.roles import FIELDS, PIVOT_SCORES, PIVOTS, ROLES, STORY_SCORES

# Format 2 has pairs, and the columns of given anchors. Shards that need neither are still written in format 1.
SHARD_FORMAT = 2
SOURCE_FIELDS = ("id", "title", "url")
# The key of storygen's JSON in a shard's Parquet metadata.
METADATA_KEY = b"storygen"


def score_names(role: str) -> tuple[str, ...]:
    return STORY_SCORES + PIVOT_SCORES if role in PIVOTS else STORY_SCORES


SCHEMA = pa.schema(
    [
        ("id", pa.int64()),
        *[(role, pa.string()) for role in ROLES],
        ("configs", pa.struct([(role, pa.struct([(field, pa.string()) for field in FIELDS])) for role in ROLES])),
        ("scores", pa.struct([(role, pa.struct([(n, pa.float64()) for n in score_names(role)])) for role in ROLES])),
        # How many drafts each story took, and its length.
        ("attempts", pa.struct([(role, pa.int32()) for role in ROLES])),
        ("words", pa.struct([(role, pa.int32()) for role in ROLES])),
    ]
)
GIVEN_SCHEMA = pa.schema(
    [*SCHEMA, ("outline", pa.string()), ("source", pa.struct([(name, pa.string()) for name in SOURCE_FIELDS]))]
)


def shard_metadata(path: Path) -> dict[str, Any]:
    """What storygen wrote about a Parquet file. It is empty for any other file, and for a damaged one."""
    try:
        described = dict(json.loads(pq.read_metadata(path).metadata[METADATA_KEY]))
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    version = described.get("format", SHARD_FORMAT)
    if not isinstance(version, int) or version > SHARD_FORMAT:
        raise StorygenError(
            f"{path}: has shard format {version}, and this storygen reads formats up to {SHARD_FORMAT}. "
            "Upgrade storygen."
        )
    return described
