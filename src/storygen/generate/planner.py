"""A tuple's records in, its verdict and next requests out. Nothing here reads or writes anything."""

from collections.abc import Callable
from functools import lru_cache

from storygen.generate.gates import Gatekeeper
from storygen.generate.given_story import GivenStory
from storygen.generate.records import History
from storygen.generate.tuple_state import Draft, Plan, Request, Step, Work
from storygen.recipe.fingerprint import Fingerprints
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import NO_CONFIG, PAIR, PIVOTS, ROLES
from storygen.recipe.sampler import digest
from storygen.recipe.task import Failure, Task

# The story that a role's is written from, for drawn anchors and for given ones.
_PARENTS = {False: dict.fromkeys(PIVOTS, "anchor"), True: {"positive": "anchor", **dict.fromkeys(PIVOTS, "positive")}}
# Faults of a given anchor, which no other draft can mend.
_FINAL = ("no_story", "excluded")


class Planner:
    """`given` finds the user's story for a tuple. What is written for such an anchor is its outline."""

    def __init__(self, recipe: Recipe, given: Callable[[int], GivenStory] | None = None) -> None:
        self.fingerprints = Fingerprints.of(recipe)
        self.gates = Gatekeeper(recipe)
        self._recipe, self._given = recipe, given
        self._retries = recipe.pipeline.retries
        self._wanted = PAIR if recipe.pipeline.pairs else ROLES
        self._parents = _PARENTS[recipe.given]
        self._steps = {role: recipe.judging_steps(role) for role in ROLES}
        self._config = lru_cache(maxsize=16384)(recipe.sampler.config)

    def plan(self, history: History) -> Plan:
        plan = Plan(history.id, "pending", None, {}, [], [], self._given(history.id) if self._given else None)
        stories, drafts = plan.stories, dict[str, list[Draft]]()
        for role in ROLES:
            if role in self._parents and stories[self._parents[role]].text is None:
                break
            if role in self._wanted or role in history.drafts:
                drafts[role] = self._drafts(history, plan, role)
                stories[role] = _standing(drafts[role])
                plan.drafts += drafts[role]
                if stories[role].fault in _FINAL:
                    break
                if plan.given and role == "anchor" and stories[role].passed:
                    plan.outline = stories[role].text
        wanted = [story for role, story in stories.items() if role in self._wanted]
        # A story's failure is final only if the story that it was written from will stay.
        if failed := next((story for story in wanted if story.fault and self._is_firm(plan, story.role)), None):
            plan.verdict, plan.reason = "rejected", f"{failed.role}: {failed.fault}"
        elif all(story.passed for story in wanted):
            plan.verdict = "accepted"
        else:
            plan.requests = self._requests(plan, wanted, drafts)
        if plan.given:
            stories["anchor"].text = plan.given.text
        return plan

    def task(self, plan: Plan, draft: Draft, step: str, attempt: int = 0) -> Task:
        sampler, role, writing = self._recipe.sampler, draft.role, step == "write"
        anchor = plan.stories["anchor"] if role in self._parents else None
        positive = plan.stories.get("positive") if plan.given and role in PIVOTS else None
        return Task(
            step=step,
            role=role,
            config=draft.config,
            seed=sampler.request_seed(plan.id, role, step, draft.number, attempt),
            story=plan.given.text if plan.given and role == "anchor" else None if writing else draft.text,
            anchor=anchor.text if anchor else None,
            anchor_config=anchor.config if anchor else None,
            hints=sampler.hints(plan.id, role, draft.number) if writing else {},
            tuple_id=plan.id,
            failed=self._failure_before(plan, draft) if writing and draft.number else None,
            outline=plan.outline,
            positive=positive.text if positive else None,
            idea=sampler.pivot(plan.id, role, draft.number) if plan.given and writing and role in PIVOTS else None,
        )

    def ahead(self, history: History, plan: Plan) -> list[Request]:
        """What to write before the writer is swapped out, so that three of its turns finish any tuple.

        Once the judge has failed a story, or the one that it is written from, all its other drafts are written too.
        """
        requests = [request for request in plan.requests if self._is_firm(plan, request.draft.role)]
        failed = {d.role for d in plan.drafts if d.fault and (d.scores or d.fault.startswith("judge_"))}
        for role, story in plan.stories.items():
            unjudged = plan.requests and role in self._wanted and story.text is not None and story.next
            if unjudged and self._is_firm(plan, role) and failed & {role, self._parents.get(role)}:
                drafts = (self._draft(history, plan, role, number) for number in range(self._retries.drafts))
                requests += [Request(Work.WRITE, d, d.next) for d in drafts if d.text is None and d.next][:1]
        return requests

    def has_other_anchor(self, history: History, story: GivenStory) -> bool:
        """Whether the tuple's work was done for another story than this."""
        outlines = [record for record in history.answers.values() if record.role == "anchor"]
        keys = (digest(self.fingerprints.writer, history.id, "anchor", r.draft, story.text) for r in outlines)
        return bool(outlines) and not any(key in history.answers for key in keys)

    def _failure_before(self, plan: Plan, draft: Draft) -> Failure | None:
        """A draft that was written to another option has nothing to teach."""
        for earlier in reversed(plan.drafts):
            alike = (earlier.role, earlier.config) == (draft.role, draft.config) and earlier.number < draft.number
            if alike and earlier.text and earlier.fault and not earlier.fault.startswith("judge_"):
                return Failure(earlier.text, self.gates.explain(earlier))
        return None

    def _is_firm(self, plan: Plan, role: str) -> bool:
        return role not in self._parents or plan.stories[self._parents[role]].passed

    def _drafts(self, history: History, plan: Plan, role: str) -> list[Draft]:
        """The drafts that were tried; and, if all of them failed, those to write next."""
        if history.excluded:
            return [Draft(role, 0, NO_CONFIG, fault="excluded")]
        known = history.drafts.get(role, 0)
        drafts = [self._draft(history, plan, role, number) for number in range(known)]
        written = [draft for draft in drafts if draft.text is not None or draft.fault]
        if any(not draft.fault or draft.fault in _FINAL for draft in written):
            return written
        # An outline passes no judge, so a second one at the same time would be paid for in vain.
        at_once = 1 if plan.given and role == "anchor" else self._retries.drafts_at_once
        due = [draft for draft in drafts[: self._retries.drafts] if draft.text is None and not draft.fault]
        fresh = range(known, self._retries.drafts)[: max(0, at_once - len(due))]
        due += [self._draft(history, plan, role, number) for number in fresh]
        return written + due[:at_once]

    def _draft(self, history: History, plan: Plan, role: str, number: int) -> Draft:
        draft = Draft(role, number, self._config(history.id, role, number))
        anchor = plan.given.text if plan.given else plan.stories["anchor"].text if role in PIVOTS else None
        positive = plan.stories["positive"].text if plan.given and role in PIVOTS else None
        origin = (anchor, plan.outline, positive) if plan.given and role != "anchor" else (anchor,)
        key = digest(self.fingerprints.writer, history.id, role, number, *origin)
        written = history.answers.get(key)
        if written is None or written.text is None:
            return self._unanswered(history, draft, "write", key)
        draft.text, draft.written_at = written.text, written.time
        draft.fault = self.gates.text_fault(written.text, role, draft.config, anchor, positive)
        story_key = digest(self.fingerprints.judge, key, written.text)
        for step in self._steps[role]:
            key = digest(story_key, step)
            judged = history.answers.get(key)
            if judged is None or judged.scores is None:
                return draft if draft.fault else self._unanswered(history, draft, step, key)
            draft.scores |= judged.scores
            draft.judged_at = judged.time
            draft.fault = draft.fault or self.gates.score_fault(judged.scores)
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

    def _requests(self, plan: Plan, wanted: list[Draft], drafts: dict[str, list[Draft]]) -> list[Request]:
        requests: list[Request] = []
        earlier_passed, judging = True, False
        for story in wanted:
            role = story.role
            if story.next and story.text is None:
                work = self._writing(plan, role)
                due = [draft for draft in drafts[role] if draft.text is None]
                requests += [Request(work, draft, draft.next) for draft in due if draft.next and work]
            elif story.next and self._is_firm(plan, role):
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
        return Work.WRITE if self._is_firm(plan, role) and (eager or stories["positive"].passed) else Work.EARLY_WRITE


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
