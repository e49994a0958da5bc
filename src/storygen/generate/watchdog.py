"""Stopping a job in which nearly everything fails, and saying why."""

import logging
import time

from storygen.backends.replies import NO_STORY, excerpt
from storygen.errors import StorygenError
from storygen.generate.records import PARDON, Record
from storygen.generate.trials import Cohort, Trial
from storygen.generate.tuple_state import Plan, Request
from storygen.recipe.recipe import SIDES, Recipe

log = logging.getLogger("storygen")

# Fewer failed steps than this, in a run that has worked before, are bad rows rather than a bad server.
_FEW = 8
# A given text that is left out is no failure of a model.
_LEFT_OUT = ("anchor: no_story", "anchor: excluded")
_STORIES_REMEMBERED = 2000

_REMEDIES = {
    "truncated": "Raise the limit with --set {side}.max_tokens=N, and check the server's context length "
    "(under Ollama, OLLAMA_CONTEXT_LENGTH).",
    "timeout": "Raise the limit with --set {side}.timeout=SECONDS.",
    "wrong_language": "If you want that language, ask for it by name in the writer's prompts.",
    "unclear_score": "Use a server that enforces JSON schemas, or a larger judge.",
    "marker": "Check that the server has the right reasoning parser and chat template.",
    "empty": "Check the server's reasoning parser, and its log.",
    "not_json": "Use a server that enforces JSON schemas, or a larger judge.",
    "bad_request": "Mend the setting that the server names.",
}


class Watchdog:
    def __init__(self, recipe: Recipe, sides_that_worked: set[str]) -> None:
        limits = recipe.pipeline.limits
        self._attempts = recipe.pipeline.retries.attempts
        self._tuples = Trial(limits.trial, limits.max_failure_rate)
        self._steps = {side: Trial(max(_FEW, limits.trial // 4), limits.max_failure_rate) for side in SIDES}
        self._worked = set(sides_that_worked)
        self._failures: dict[str, dict[str, Record]] = {side: {} for side in SIDES}
        self._remembered = 8 * (limits.trial + max(recipe.model(side).concurrency for side in SIDES))
        # Filled when a model is found at fault: its failures must not count against the stories.
        self.pardons: list[Record] = []
        # The tuple of each recent story, by the story's hash.
        self._stories: dict[int, int] = {}
        self._repeats = 0

    def tuple_started(self, tuple_id: int) -> None:
        self._tuples.start(tuple_id)

    def tuple_ended(self, plan: Plan) -> None:
        if cohort := self._tuples.end(plan.id, None if plan.reason in _LEFT_OUT else plan.reason):
            raise StorygenError(
                f"Stopped early, as nearly every tuple is rejected ({cohort.describe()}).\n"
                "Read one with `storygen preview --id N`, and check the judge with `storygen calibrate`. "
                "To go on regardless, add --set limits.max_failure_rate=1"
            )

    def step_started(self, request: Request) -> None:
        self._steps[request.work.side].start(request.step.key)

    def step_dropped(self, request: Request) -> None:
        self._steps[request.work.side].end(request.step.key, None)

    def step_answered(self, request: Request, record: Record) -> None:
        side, failures = record.side, self._failures[record.side]
        failures.pop(record.key, None)
        if record.error:
            failures[record.key] = record
            if len(failures) > self._remembered:
                del failures[next(iter(failures))]
        else:
            self._worked.add(side)
        if record.text and record.text != NO_STORY:
            self._note_story(record.id, record.text)
        settled = not record.error or request.step.failures + 1 >= self._attempts
        if settled and (cohort := self._steps[side].end(record.key, record.error)):
            raise self._blame(side, cohort)

    def job_ended(self) -> None:
        """A job too small to fill a cohort can still have failed throughout."""
        if self._repeats > 1:
            log.warning(f"The writer repeated a story of another tuple {self._repeats:,} times.")
        for side, trial in self._steps.items():
            if trial.has_failed(trial.newest) and (trial.newest.ended >= _FEW or side not in self._worked):
                raise self._blame(side, trial.newest)

    def _note_story(self, tuple_id: int, text: str) -> None:
        if self._stories.setdefault(hash(text), tuple_id) != tuple_id:
            self._repeats += 1
            if self._repeats == 1:
                log.warning(
                    f"The writer repeats itself: tuples {self._stories[hash(text)]} and {tuple_id} have the same story "
                    f'("{excerpt(text, 60)}"). Check its temperature, and that no cache answers in its place. '
                    "`storygen report` lists the duplicates."
                )
        if len(self._stories) > _STORIES_REMEMBERED:
            del self._stories[next(iter(self._stories))]

    def _blame(self, side: str, cohort: Cohort) -> StorygenError:
        failures = list(self._failures[side].values())
        self.pardons = [
            Record(failed.id, failed.role, PARDON, failed.draft, failed.attempt + 1, failed.key, time.time())
            for failed in failures
        ]
        reason = cohort.reasons.most_common(1)[0][0]
        example = next((failed.detail for failed in reversed(failures) if failed.error == reason), None)
        remedy = _REMEDIES.get(reason, "Check the model and its prompts with `storygen preview`.").format(side=side)
        return StorygenError(
            f"Stopped early, as nearly all of the {side}'s replies are unusable ({cohort.describe()})."
            + (f" For example: {example}" if example else "")
            + f"\n{remedy} The work stays pending: run the same command again."
        )
