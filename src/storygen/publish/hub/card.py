"""The dataset card."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

import yaml
from jinja2 import StrictUndefined, Template

from storygen.audit.review.figures import review_lines
from storygen.audit.rows import is_retelling
from storygen.audit.scores import scores_of
from storygen.dataset.spool import Row
from storygen.generate.funnel import Funnel
from storygen.recipe.roles import ROLES

_SIZES = {"n<1K": 10**3, "1K<n<10K": 10**4, "10K<n<100K": 10**5, "100K<n<1M": 10**6, "1M<n<10M": 10**7}


@dataclass
class Contents:
    tuples: int = 0
    scored: int = 0
    retold: int = 0
    checked: int = 0
    rejected_by_people: int = 0
    words: Counter[str] = field(default_factory=Counter)
    # Rows by their run, pipeline, writer and judge.
    origins: Counter[tuple[str | None, ...]] = field(default_factory=Counter)

    def add(self, row: Row) -> None:
        self.tuples += 1
        self.scored += bool(scores_of(row))
        self.retold += is_retelling(row)
        self.checked += bool(row["review"])
        self.rejected_by_people += bool(row["review"] and row["review"]["rejected"])
        self.words.update({role: row["words"].get(role) or len(row[role].split()) for role in filter(row.get, ROLES)})
        self.origins[tuple(row["provenance"][name] for name in ("run", "pipeline", "writer", "judge"))] += 1

    @property
    def kind(self) -> str:
        return "five-tuples" if len(self.words) == len(ROLES) else "pairs"


class Credit(NamedTuple):
    """The dataset's licence; and where its given stories come from, with theirs."""

    license: str | None
    source: str | None
    source_license: str | None


def dataset_card(
    repo_id: str,
    contents: Contents,
    origin: Mapping[str, Any],
    settings: Mapping[str, Any] | None,
    funnel: Funnel | None,
    credit: Credit,
    review: Mapping[str, Any] | None,
) -> str:
    """It holds no date, so that an unchanged dataset gives an unchanged card."""
    data_files = [{"split": "train", "path": "data/train-*.parquet"}]
    header = {
        **({"license": credit.license} if credit.license else {}),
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
        credit=credit,
        review=list(review_lines(review)) if review and review["rows"] else [],
        number="{:,}".format,
        code=_code,
    )


def _code(value: object) -> str:
    """Text that can end neither its code span nor its table cell."""
    return "`" + re.sub(r"[`|<>\s]+", " ", str(value)).strip() + "`"
