"""Training data for narrative similarity, and models trained on it.

The names in `__all__` are the whole public API. Each is imported on first use, so that `import storygen` is quick.
"""

from importlib import import_module
from typing import Any

from storygen.errors import StorygenError

_HOMES = {
    "Run": "runs.run",
    "calibrate": "runs.calibration",
    "export": "dataset.exporting",
    "push": "dataset.hub.pushing",
    "report": "dataset.reporting",
    "init": "recipe.bundled",
}

__all__ = ["StorygenError"]
__all__ += sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'storygen' has no attribute {name!r}")
    return getattr(import_module(f"storygen.{_HOMES[name]}"), name)
