"""The one Arrow schema of a five-tuple."""

import pyarrow as pa

from storygen.recipe.roles import FIELDS, PIVOT_SCORES, PIVOTS, ROLES, STORY_SCORES

SHARD_FORMAT = 1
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
