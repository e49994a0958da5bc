"""Training data for narrative similarity, and models trained on it.

The names in `__all__` are the whole public API. Each is imported on first use, so that `import storygen` is quick.
"""

from importlib import import_module
from typing import Any

from storygen.errors import StorygenError, require_extra

_HOMES = {
    "init": "recipe.bundled",
    "Run": "runs.run",
    "Batch": "judging.inquiry",
    "calibrate": "judging.calibration",
    "report": "audit.reporting",
    "export_review": "audit.review.reviewing",
    "import_review": "audit.review.reviewing",
    "export": "publish.exporting",
    "push": "publish.hub.pushing",
    "train": "training.fitting",
    "ablate": "training.ablation",
    "annotate": "judging.annotation",
    "Encoder": "embedding.encoder",
    "evaluate": "embedding.evaluation",
    "embed": "embedding.applying",
    "compare": "embedding.applying",
    "search": "embedding.searching",
    "search_pairs": "embedding.searching",
    "rank": "embedding.ranking",
    "compare_by_llm": "judging.voting",
}

__all__ = ["StorygenError"]
__all__ += sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'storygen' has no attribute {name!r}")
    try:
        return getattr(import_module(f"storygen.{_HOMES[name]}"), name)
    except ModuleNotFoundError:
        require_extra("train")
        raise
