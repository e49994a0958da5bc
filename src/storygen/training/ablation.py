"""The paper's Table 2: variants of one recipe, each over several seeds."""

import logging
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from storygen.dataset.sources import Source
from storygen.embedding.significance import scored
from storygen.errors import StorygenError, suggest
from storygen.inputs.given import Triples, as_triples
from storygen.training.fitting import run_job
from storygen.training.order import read_annotations
from storygen.training.settings import load_settings

logger = logging.getLogger("storygen")

_ANNOTATIONS = "training.sampling.annotations"
_BASELINE = {"training.regulariser.kind": "none", _ANNOTATIONS: None}
# Each is the baseline with one change.
VARIANTS: dict[str, dict[str, Any]] = {
    "single_head": _BASELINE | {"training.heads": ["global"]},
    "frozen_backbone": _BASELINE | {"training.freeze_backbone": True, "training.lora": None},
    "course_outcome": _BASELINE | {"training.heads": ["course", "outcome"]},
    "baseline": _BASELINE,
    "dev_sampling": {"training.regulariser.kind": "none"},
    **{kind: _BASELINE | {"training.regulariser.kind": kind} for kind in ("cka", "xcov", "orthogonality")},
}


def ablate(
    out: str | Path,
    *,
    data: Source = None,
    pipeline: str | Path = "paper",
    dev: Triples | None = None,
    variants: Sequence[str] | None = None,
    seeds: int = 3,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Train each variant with `seeds` seeds under `out`, and return what `ablate --json` prints.

    The other arguments are those of `train`. Each run keeps its results and plots but not its weights, and finished
    runs are not repeated. By default all variants run; `dev_sampling` only if there are annotations.
    """
    if seeds < 1:
        raise StorygenError(f"--seeds: is {seeds}. Give 1 or more.")
    base = load_settings(pipeline, settings)
    names = _choose(variants, base.sampling.annotations)
    recipes = {name: load_settings(pipeline, {**(settings or {}), **VARIANTS[name]}) for name in names}
    triples = None if dev is None else as_triples(dev, labelled=True)
    rows = []
    for name, recipe in recipes.items():
        results = []
        for seed in range(base.seed, base.seed + seeds):
            logger.info(f"Variant {name}, seed {seed}")
            folder, seeded = Path(out, name, f"seed-{seed}").expanduser(), recipe.model_copy(update={"seed": seed})
            results.append(run_job(folder, seeded, data, triples, overwrite, keep_model=False))
        rows.append(summarise(name, [result["peaks"] for result in results]))
    any_run = results[0]
    backbone = {"variant": "backbone", "n": 0, "heads": "", "mean": any_run["untrained_accuracy"], "deviation": None}
    low, high = scored(0.5, any_run["n"])["interval"]
    reach = (high - low) / 2
    return {"chosen_on": any_run["chosen_on"], "reach": reach, "variants": [backbone, *rows]}


def summarise(variant: str, peaks: Sequence[Mapping[str, float]]) -> dict[str, Any]:
    """From each run's peak accuracy by subset of heads: the subset with the best mean."""
    heads = max(peaks[0], key=lambda subset: statistics.mean(run[subset] for run in peaks))
    values = [run[heads] for run in peaks]
    deviation = statistics.stdev(values) if len(values) > 1 else None
    return {
        "variant": variant,
        "n": len(values),
        "heads": heads,
        "mean": statistics.mean(values),
        "deviation": deviation,
    }


def _choose(variants: Sequence[str] | None, annotations: str | None) -> list[str]:
    for name in variants or ():
        if name not in VARIANTS:
            raise StorygenError(f"--variant {name}: is unknown. {suggest(name, VARIANTS)}")
    names = [name for name in VARIANTS if not variants or name in variants]
    if annotations:
        read_annotations(Path(annotations).expanduser())
    elif "dev_sampling" in names:
        remedy = "needs --annotations FILE, which `storygen annotate` makes."
        if variants:
            raise StorygenError(f"--variant dev_sampling: {remedy}")
        logger.warning(f"Leaving out dev_sampling: it {remedy}")
        names.remove("dev_sampling")
    return names
