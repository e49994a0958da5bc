"""A tuple's records in, its verdict and next requests out. Nothing here reads or writes anything."""

from functools import lru_cache

from storygen.generate.gates import Gatekeeper
from storygen.generate.records import History
from storygen.generate.tuple_state import Draft, Plan, Request, Step, Work
from storygen.recipe.fingerprint import Fingerprints
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import PIVOTS, ROLES
from storygen.recipe.sampler import digest
from storygen.recipe.task import Task


class Planner:
    def __init__(self, recipe: Recipe) -> None:
        self.fingerprints = Fingerprints.of(recipe)
        self._recipe = recipe
        self._retries = recipe.pipeline.retries
        self._gates = Gatekeeper(recipe)
        self._steps = {role: recipe.judging_steps(role) for role in ROLES}
        self._config = lru_cache(maxsize=16384)(recipe.sampler.config)

    def plan(self, history: History) -> Plan:
        stories: dict[str, Draft] = {}
        drafts: dict[str, list[Draft]] = {}
        for role in ROLES:
            anchor = stories["anchor"] if role in PIVOTS else None
            if anchor and anchor.text is None:
                break
            drafts[role] = self._drafts(history, role, anchor.text if anchor else None)
            stories[role] = _standing(drafts[role])
        plan = Plan(history.id, "pending", None, stories, [draft for own in drafts.values() for draft in own], [])
        # A negative's failure is final only for an anchor that will stay.
        final = [story for role, story in stories.items() if role not in PIVOTS or stories["anchor"].passed]
        if failed := next((story for story in final if story.fault), None):
            plan.verdict, plan.reason = "rejected", f"{failed.role}: {failed.fault}"
        elif all(story.passed for story in stories.values()):
            plan.verdict = "accepted"
        else:
            plan.requests = self._requests(plan, drafts)
        return plan

    def task(self, plan: Plan, draft: Draft, step: str, attempt: int = 0) -> Task:
        sampler = self._recipe.sampler
        anchor = plan.stories["anchor"] if draft.role in PIVOTS else None
        return Task(
            step=step,
            role=draft.role,
            config=draft.config,
            seed=sampler.request_seed(plan.id, draft.role, step, draft.number, attempt),
            story=None if step == "write" else draft.text,
            anchor=anchor.text if anchor else None,
            anchor_config=anchor.config if anchor else None,
            hints=sampler.hints(plan.id, draft.role, draft.number) if step == "write" else {},
            tuple_id=plan.id,
        )

    def _drafts(self, history: History, role: str, anchor: str | None) -> list[Draft]:
        """The drafts that were tried; and, if all of them failed, those to write next."""
        known = history.drafts.get(role, 0)
        drafts = [self._draft(history, role, number, anchor) for number in range(known)]
        written = [draft for draft in drafts if draft.text is not None or draft.fault]
        if any(not draft.fault for draft in written):
            return written
        due = [draft for draft in drafts[: self._retries.drafts] if draft.text is None and not draft.fault]
        fresh = range(known, self._retries.drafts)[: max(0, self._retries.drafts_at_once - len(due))]
        due += [self._draft(history, role, number, anchor) for number in fresh]
        return written + due[: self._retries.drafts_at_once]

    def _draft(self, history: History, role: str, number: int, anchor: str | None) -> Draft:
        draft = Draft(role, number, self._config(history.id, role, number))
        key = digest(self.fingerprints.writer, history.id, role, number, anchor)
        written = history.answers.get(key)
        if written is None or written.text is None:
            return self._unanswered(history, draft, "write", key)
        draft.text, draft.written_at = written.text, written.time
        draft.fault = self._gates.text_fault(written.text, draft.config, anchor)
        story_key = digest(self.fingerprints.judge, key, written.text)
        for step in self._steps[role]:
            key = digest(story_key, step)
            judged = history.answers.get(key)
            if judged is None or judged.scores is None:
                return draft if draft.fault else self._unanswered(history, draft, step, key)
            draft.scores |= judged.scores
            draft.judged_at = judged.time
            draft.fault = draft.fault or self._gates.score_fault(judged.scores)
        return draft

    def _unanswered(self, history: History, draft: Draft, step: str, key: str) -> Draft:
        failures = history.failures.get(key, [])
        pardoned = history.pardons.get(key, 0)
        limit = self._recipe.model("writer" if step == "write" else "judge").max_tokens
        counted = {
            failure.attempt: failure.error
            for failure in failures
            if failure.attempt >= pardoned and not (failure.error == "truncated" and (failure.limit or 0) < limit)
        }
        if len(counted) >= self._retries.attempts:
            draft.fault = f"{'' if step == 'write' else 'judge_'}{counted[max(counted)]}"
        else:
            attempt = max([pardoned, *(failure.attempt + 1 for failure in failures)])
            draft.next = Step(step, key, attempt, len(counted))
        return draft

    def _requests(self, plan: Plan, drafts: dict[str, list[Draft]]) -> list[Request]:
        requests: list[Request] = []
        earlier_passed, judging = True, False
        for role, story in plan.stories.items():
            if story.next and story.text is None:
                work = self._writing(plan, role)
                due = [draft for draft in drafts[role] if draft.text is None]
                requests += [Request(work, draft, draft.next) for draft in due if draft.next and work]
            elif story.next and (role not in PIVOTS or plan.stories["anchor"].passed):
                if earlier_passed or self._retries.eager:
                    requests.append(Request(Work.JUDGE, story, story.next))
                elif not judging:
                    requests.append(Request(Work.EARLY_JUDGE, story, story.next))
                judging = True
            earlier_passed = earlier_passed and story.passed
        return requests

    def _writing(self, plan: Plan, role: str) -> Work | None:
        if role == "anchor":
            return Work.ANCHOR_REWRITE if plan.has_anchor else Work.ANCHOR
        eager, stories = self._retries.eager, plan.stories
        if role == "positive" and not plan.has_anchor:
            return Work.COMPANION if eager else None
        if role == "positive":
            return Work.WRITE if eager or stories["anchor"].passed else Work.EARLY_WRITE
        return Work.WRITE if stories["anchor"].passed and (eager or stories["positive"].passed) else Work.EARLY_WRITE


def _standing(drafts: list[Draft]) -> Draft:
    """The draft that stands for its role. The choice must outlast new records, as negatives hang on the anchor's."""
    if len(drafts) == 1:
        return drafts[0]
    # Judging ends when a draft passes. So if a lower threshold lets several pass, the last judged is the one in use.
    if passed := [draft for draft in drafts if draft.passed]:
        return max(passed, key=lambda draft: draft.judged_at)
    if waiting := [draft for draft in drafts if draft.next]:
        return min(waiting, key=lambda draft: (draft.text is None, draft.written_at))
    return drafts[-1]
