"""The dataset card."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import yaml
from jinja2 import StrictUndefined, Template

from storygen.generate.funnel import Funnel
from storygen.recipe.roles import ROLES

_SIZES = {"n<1K": 10**3, "1K<n<10K": 10**4, "10K<n<100K": 10**5, "100K<n<1M": 10**6, "1M<n<10M": 10**7}


@dataclass
class Contents:
    tuples: int = 0
    scored: int = 0
    words: Counter[str] = field(default_factory=Counter)


def dataset_card(
    repo_id: str,
    contents: Contents,
    origin: Mapping[str, Any],
    settings: Mapping[str, Any] | None,
    funnel: Funnel | None,
    license: str | None,
) -> str:
    """It holds no date, so that an unchanged dataset gives an unchanged card."""
    data_files = [{"split": "train", "path": "data/train-*.parquet"}]
    header = {
        **({"license": license} if license else {}),
        "task_categories": ["sentence-similarity"],
        "tags": ["storygen", "synthetic", "narrative-similarity"],
        "size_categories": [next((size for size, end in _SIZES.items() if contents.tuples < end), "10M<n<100M")],
        "configs": [{"config_name": "default", "default": True, "data_files": data_files}],
    }
    source = (files("storygen.publish.hub") / "card.md.jinja").read_text(encoding="utf-8")
    template = Template(source, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    return template.render(
        header=yaml.safe_dump(header, sort_keys=False).strip(),
        repo_id=repo_id,
        contents=contents,
        origin=origin,
        settings=settings,
        funnel=funnel,
        roles=ROLES,
        number="{:,}".format,
        code=_code,
    )


def _code(value: object) -> str:
    """Text that can end neither its code span nor its table cell."""
    return "`" + re.sub(r"[`|<>\s]+", " ", str(value)).strip() + "`"
