"""Measuring a judge on tuples whose configs are known."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from storygen.backends.base import Backend, Reply
from storygen.backends.choose import make_backend
from storygen.coroutines import run_to_end, until_all_end
from storygen.dataset.readers import read_tuples
from storygen.dataset.sources import Source
from storygen.errors import StorygenError
from storygen.judging.calibration_cases import COMPARISONS, Case, cases_of, choose_rows, with_styles_of
from storygen.judging.calibration_figures import ErrorRates, auc, auc_interval, best_threshold, error_rates
from storygen.progress import Progress, show_progress
from storygen.recipe.overrides import overrides_from
from storygen.recipe.recipe import Recipe, load_recipe

LABELS = (
    "The labels are the configs that a model was asked to write to. No person has checked them, "
    "so some of the errors are the stories' and not the judge's."
)
# A judge that leaves this many cases unanswered before it answers one will not answer the rest.
_HOPELESS = 16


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
) -> Calibration:
    """Measure how well a pipeline's judge tells true cases from falsified ones.

    `source` is a run, files or a Hub dataset, by default the sample data. Up to `limit` of its tuples are drawn, and
    each costs eight requests. `settings` overrides the pipeline's values by dotted key.
    """
    if limit < 1:
        raise StorygenError(f"--limit {limit}: give a number of tuples, 1 or more.")
    overrides = overrides_from(settings, judge_url=judge_url, judge_model=judge_model, concurrency=concurrency)
    recipe = load_recipe(pipeline, overrides)
    rows = choose_rows(read_tuples(source), recipe, limit)
    recipe = with_styles_of(rows, recipe)
    exam = _Exam(recipe, [case for number, row in enumerate(rows) for case in cases_of(row, number, recipe)])
    run_to_end(exam.sit(progress))
    return _figures(exam, recipe, len(rows))


class _Exam:
    def __init__(self, recipe: Recipe, cases: list[Case]) -> None:
        self._recipe, self._cases = recipe, cases
        self._open_cases = Counter(case.task.tuple_id for case in cases)
        self._progress = Progress("calibrate", len(self._open_cases))
        self._last_failure = Reply()
        # By kind of case.
        self.scores: dict[str, list[dict[str, float]]] = defaultdict(list)
        self.unanswered: Counter[str] = Counter()

    async def sit(self, shown: bool) -> None:
        judge, cases = make_backend(self._recipe, "judge"), iter(self._cases)
        await judge.open()
        try:
            with show_progress(self._progress) if shown else nullcontext():
                await until_all_end(*(self._ask_each(judge, cases) for _ in range(min(judge.slots, len(self._cases)))))
        finally:
            await judge.close()

    def too_few_answers(self) -> StorygenError:
        failure = self._last_failure
        return StorygenError(
            f"The judge gave no usable reply to {self.unanswered.total():,} cases, which leaves too few to measure it; "
            f"the last was {failure.error} ({failure.detail}). Raise judge.max_tokens or use another model."
        )

    async def _ask_each(self, judge: Backend, cases: Iterator[Case]) -> None:
        for case in cases:
            reply = await self._ask(judge, case)
            if reply.scores:
                self.scores[case.kind].append(reply.scores)
            else:
                self.unanswered[str(reply.error)] += 1
                self._last_failure = reply
                if not self.scores and self.unanswered.total() >= _HOPELESS:
                    raise self.too_few_answers()
            self._open_cases[case.task.tuple_id] -= 1
            self._progress.done += not self._open_cases[case.task.tuple_id]

    async def _ask(self, judge: Backend, case: Case) -> Reply:
        for attempt in range(self._recipe.pipeline.retries.attempts):
            seed = self._recipe.sampler.request_seed(case.task.tuple_id, case.kind, case.task.step, 0, attempt)
            reply = await judge.answer(replace(case.task, seed=seed))
            self._progress.requests += 1
            self._progress.tokens += sum(reply.tokens)
            if reply.scores:
                break
        return reply


def _figures(exam: _Exam, recipe: Recipe, tuples: int) -> Calibration:
    samples = {
        name: tuple([scores[score] for scores in exam.scores[kind]] for kind in (good, bad))
        for name, (score, good, bad, _) in COMPARISONS.items()
    }
    if not all(good and bad for good, bad in samples.values()):
        raise exam.too_few_answers()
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
        unanswered=dict(exam.unanswered),
    )
