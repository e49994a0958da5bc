"""From flags and keyword arguments to settings by dotted key."""

from collections.abc import Mapping
from typing import Any

_KEYS = {
    "writer_url": ("writer.urls",),
    "judge_url": ("judge.urls",),
    "writer_model": ("writer.model",),
    "judge_model": ("judge.model",),
    "writer_prices": ("writer.prices",),
    "judge_prices": ("judge.prices",),
    "max_cost": ("limits.max_cost",),
    "concurrency": ("writer.concurrency", "judge.concurrency"),
}


def overrides_from(settings: Mapping[str, Any] | None, **flags: Any) -> dict[str, Any]:
    """`settings`, with the flags that were given on top. A flag that is not listed above is its own key."""
    overrides = dict(settings or {})
    for flag, value in flags.items():
        if isinstance(value, tuple) or (flag.endswith("_url") and value is not None):
            value = [value] if isinstance(value, str) else list(value)
        if value not in (None, []):
            overrides |= dict.fromkeys(_KEYS.get(flag, (flag,)), value)
    return overrides
