"""The README.md of a trained model."""

from pathlib import Path
from typing import Any

import yaml

from storygen.embedding.model_files import locate
from storygen.embedding.significance import as_percent, selection_caution
from storygen.training.settings import TrainingSettings

_CARD = """\
---
{metadata}---

# A narrative similarity model

Trained from `{backbone}` with storygen and the settings below, building on
[Mitka and Helcl (2026)](https://aclanthology.org/2026.semeval-1.274/). A story's vector joins
one head of {dimension:,} dimensions for each of: {weights}. The cosine of two vectors is the mean of the heads'
cosines, with the weights given in brackets.

```python
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("PATH_OR_HUB_NAME", trust_remote_code=True)
vectors = model.encode(["A thief returns the crown and is hanged.", "A spy confesses and is shot."])
print(model.similarity(vectors, vectors))
```

`trust_remote_code` runs the Python code in this folder; storygen is not needed. Of a story over {limit:,} tokens,
the end is kept.{masking}

## Accuracy

On {chosen_on}, in {precision}, with 95% intervals. Before training: {untrained_accuracy:.2%}.{caution}

| Heads | Accuracy |
|---|---|
{scores}

![Learning curves](training/learning_curves.png)

## Training

{examples}; the checkpoint of step {best_step:,} of {steps:,}.
storygen's tuples and retellings are model-written and its rankings model-labelled, so the model may inherit the habits
of their writer and judge. The backbone's licence applies to these weights.

```yaml
{settings}```
"""


def model_card(settings: TrainingSettings, result: dict[str, Any], dimension: int, limit: int) -> str:
    source = locate(settings.backbone)
    local = Path(source).is_dir()
    shown = public_settings(settings)
    metadata = {
        "library_name": "sentence-transformers",
        "pipeline_tag": "sentence-similarity",
        "tags": ["sentence-transformers", "narrative-similarity", "storygen"],
    } | ({} if local else {"base_model": source})
    scores = {"weighted, as saved": result} | result["subsets"]
    caution = selection_caution(result["chosen"])
    return _CARD.format_map(
        result
        | {
            "metadata": yaml.safe_dump(metadata, sort_keys=False),
            "backbone": shown["backbone"],
            "dimension": dimension,
            "limit": limit,
            "caution": f"\n{caution}" if caution else "",
            "masking": " Names are replaced by X first, which suits English text." if settings.mask_names else "",
            "examples": examples(result["tuples"]["train"], result["triples"], result["retold"], result["rankings"]),
            "weights": ", ".join(f"{head} ({weight:.2f})" for head, weight in result["weights"].items()),
            "scores": "\n".join(f"| {name} | {as_percent(score)} |" for name, score in scores.items()),
            "settings": yaml.safe_dump(shown, sort_keys=False),
        }
    )


def examples(tuples: int, triples: int, retold: int, rankings: int) -> str:
    counts = {"tuples": tuples, "retold plots": retold, "ranked groups": rankings, "labelled triples": triples}
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def public_settings(settings: TrainingSettings) -> dict[str, Any]:
    """The settings with files by name only, as a model's folder is meant to be published."""
    shown = settings.model_dump()
    if Path(settings.backbone).expanduser().is_dir():
        shown["backbone"] = Path(settings.backbone).resolve().name
    if settings.sampling.annotations:
        shown["sampling"]["annotations"] = Path(settings.sampling.annotations).name
    return shown
