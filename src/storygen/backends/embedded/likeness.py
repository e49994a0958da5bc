"""A sentence encoder as the judge of retellings, which have no options to test. docs/local.md says how weak it is."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from math import isfinite

from transformers import AutoModel, AutoModelForCausalLM

from storygen.backends.base import Question, Reply, Tokens
from storygen.backends.embedded.batching import Batcher, on_model_thread
from storygen.backends.embedded.coherence import Coherence
from storygen.backends.embedded.loading import enough_memory, load
from storygen.backends.embedded.topics import Topics
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import ASPECTS, STEP_SCORES
from storygen.recipe.sentences import beginning, ending
from storygen.recipe.task import Task
from storygen.recipe.wording import tokens

_ENDING = 0.25
_PATIENCE = 0.005


class LikenessJudge:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._settings = recipe.pipeline.judge.embedded
        self.slots = recipe.pipeline.judge.concurrency
        self._batcher = Batcher(self._judge, self.slots, _PATIENCE)

    async def open(self) -> None:
        await on_model_thread(self._load)

    async def answer(self, task: Task | Question) -> Reply:
        assert isinstance(task, Task)
        return await self._batcher.submit(task)

    async def close(self) -> None:
        await self._batcher.close()
        for holder_of_weights in ("_coherence", "_topics"):
            vars(self).pop(holder_of_weights, None)

    def _load(self) -> None:
        settings, stop = self._settings, self._batcher.stop_if_abandoned
        wanted = "a small causal language model, such as HuggingFaceTB/SmolLM2-135M-Instruct"
        causal = load(AutoModelForCausalLM, settings.coherence_model, "judge.embedded.coherence_model", wanted, stop)
        self._coherence = Coherence(causal, settings.shuffles)
        wanted = "a sentence encoder, such as sentence-transformers/all-MiniLM-L6-v2"
        encoder = load(AutoModel, settings.topic_model, "judge.embedded.topic_model", wanted, stop)
        self._topics = Topics(encoder, self._recipe.vocabulary)

    def _judge(self, tasks: list[Task]) -> Iterator[tuple[int, Reply]]:
        for position, task in enumerate(tasks):
            read_before = self._coherence.tokens_read + self._topics.tokens_read
            with enough_memory("judge"):
                scores = self._scores(task)
            read = Tokens(self._coherence.tokens_read + self._topics.tokens_read - read_before)
            if all(map(isfinite, scores.values())):
                yield position, Reply(scores={name: scores[name] for name in STEP_SCORES[task.step]}, tokens=read)
            else:
                yield position, Reply(error="out_of_range", detail="the model gave NaN or infinity", tokens=read)

    def _scores(self, task: Task) -> dict[str, float]:
        story, scales = task.story or "", self._settings.scales
        to_anchor = self._likeness(story, task.anchor or "")
        scores = {aspect: scales.likeness.score(to_anchor[aspect]) for aspect in ASPECTS}
        scores["coherence"] = scales.coherence.score(self._coherence.order_gain(story))
        if (changed := task.pivot) and task.positive:
            before, to_positive = self._likeness(task.positive, task.anchor or ""), self._likeness(story, task.positive)
            kept = min(to_positive[aspect] for aspect in ASPECTS if aspect != changed)
            wording = SequenceMatcher(None, tokens(task.positive), tokens(story), autojunk=False).ratio()
            scores |= {
                changed: scales.lost_likeness.score(before[changed] - to_anchor[changed]),
                "pivot_strength": scales.distance.score(1 - to_positive[changed]),
                "preservation": scales.likeness.score(kept),
                "similarity": scales.similarity.score(wording),
            }
            scores["pivot_quality"] = min(scores["pivot_strength"], scores["preservation"])
        return scores

    def _likeness(self, one: str, other: str) -> dict[str, float]:
        return {aspect: self._topics.cosine(_parts(one)[aspect], _parts(other)[aspect]) for aspect in ASPECTS}


@lru_cache(maxsize=256)
def _parts(text: str) -> dict[str, str]:
    return {"theme": text, "course": beginning(text, 1 - _ENDING) or text, "outcome": ending(text, _ENDING)}
