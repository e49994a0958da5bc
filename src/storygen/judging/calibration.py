"""Measuring a judge on tuples whose configs are known."""

import json
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from storygen.dataset.readers import read_tuples
from storygen.dataset.sources import Source
from storygen.dataset.submission import check_out
from storygen.errors import StorygenError
from storygen.files import write_text
from storygen.judging.calibration_cases import COMPARISONS, Case, cases_of, choose_rows, with_styles_of
from storygen.judging.calibration_figures import ErrorRates, auc, auc_interval, best_threshold, error_rates
from storygen.judging.inquiry import Answer, Inquiry, Item
from storygen.judging.questioner import Batch
from storygen.recipe.fingerprint import Fingerprints
from storygen.recipe.overrides import overrides_from
from storygen.recipe.recipe import Recipe, load_recipe
from storygen.recipe.sampler import digest
from storygen.recipe.task import Task

log = logging.getLogger("storygen")

LABELS = (
    "The labels are the configs that a model was asked to write to. No person has checked them, "
    "so some of the errors are the stories' and not the judge's."
)


@dataclass(frozen=True)
class Calibration:
    """`auc`, `auc_interval` (95%) and `errors` are by comparison; the thresholds are by score."""

    judge: str
    tuples: int
    auc: dict[str, float]
    auc_interval: dict[str, tuple[float, float]]
    errors: dict[str, list[ErrorRates]]
    current_thresholds: dict[str, float | None]
    # None where no threshold does better than chance.
    suggested_thresholds: dict[str, float | None]
    # The cases that got no usable reply, by reason. They are in none of the figures.
    unanswered: dict[str, int]
    labels: str = LABELS


def calibrate(
    source: Source = None,
    *,
    pipeline: str | Path = "paper",
    limit: int = 100,
    judge_url: str | Sequence[str] | None = None,
    judge_model: str | None = None,
    concurrency: int | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: bool = True,
    out: str | Path | None = None,
    batch: Batch | None = None,
) -> Calibration:
    """Measure how well a pipeline's judge tells true cases from falsified ones.

    `source` is a run, files or a Hub dataset, by default the sample data. Up to `limit` of its tuples are drawn, and
    each costs eight requests. `settings` overrides the pipeline's values by dotted key. With `out`, a JSON file for
    the figures, a stopped command resumes.
    """
    if limit < 1:
        raise StorygenError(f"--limit {limit}: give a number of tuples, 1 or more.")
    path = None if out is None else check_out(out, (".json",), source)
    overrides = overrides_from(settings, judge_url=judge_url, judge_model=judge_model, concurrency=concurrency)
    recipe = load_recipe(pipeline, overrides)
    if recipe.given:
        log.warning("Retellings have no known configs, so this judge is measured with the prompts for drawn stories.")
        recipe = load_recipe(pipeline, overrides | {"anchors": "drawn"})
    rows = choose_rows(read_tuples(source), recipe, limit)
    recipe = with_styles_of(rows, recipe)
    cases = [case for number, row in enumerate(rows) for case in cases_of(row, number, recipe)]
    judge = Fingerprints.of(recipe).judge
    items = [Item(digest(judge, case), partial(_attempt, recipe, case)) for case in cases]
    inquiry = Inquiry(recipe, "calibrate", items, path, batch)
    with inquiry.answered(progress) as answers:
        scores: dict[str, list[Answer]] = defaultdict(list)
        for case, answer in zip(cases, answers, strict=True):
            scores[case.kind] += [answer] if answer else []
        found = _figures(scores, inquiry, recipe, len(rows))
        if path:
            write_text(path, json.dumps(asdict(found), indent=2) + "\n")
    return found


def _attempt(recipe: Recipe, case: Case, attempt: int) -> Task:
    task = case.task
    return replace(task, seed=recipe.sampler.request_seed(task.tuple_id, case.kind, task.step, 0, attempt))


def _figures(scores: dict[str, list[Answer]], inquiry: Inquiry, recipe: Recipe, tuples: int) -> Calibration:
    samples = {
        name: tuple([answer[score] for answer in scores[kind]] for kind in (good, bad))
        for name, (score, good, bad, _) in COMPARISONS.items()
    }
    if not all(good and bad for good, bad in samples.values()):
        raise inquiry.too_few_answers()
    areas = {name: auc(good, bad) for name, (good, bad) in samples.items()}
    current, suggested = {}, {}
    for score in dict.fromkeys(comparison.score for comparison in COMPARISONS.values()):
        # One threshold has to stop every kind of bad case.
        bad = [value for name, (_, own) in samples.items() if COMPARISONS[name].score == score for value in own]
        current[score] = getattr(recipe.pipeline.gates.thresholds, score)
        suggested[score] = best_threshold(samples[score][0], bad, current[score])
    return Calibration(
        judge=recipe.pipeline.judge.model,
        tuples=tuples,
        auc=areas,
        auc_interval={name: auc_interval(areas[name], len(good), len(bad)) for name, (good, bad) in samples.items()},
        errors={name: error_rates(good, bad) for name, (good, bad) in samples.items()},
        current_thresholds=current,
        suggested_thresholds=suggested,
        unanswered=dict(inquiry.unanswered),
    )
