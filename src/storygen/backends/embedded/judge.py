"""An entailment model as the judge. docs/local.md says what each score measures."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from math import isfinite
from statistics import fmean

from transformers import AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification

from storygen.backends.base import Question, Reply, Tokens
from storygen.backends.embedded.batching import Batcher, on_model_thread
from storygen.backends.embedded.coherence import Coherence
from storygen.backends.embedded.entailment import Entailment
from storygen.backends.embedded.loading import enough_memory, load
from storygen.backends.embedded.topics import Topics
from storygen.errors import StorygenError
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import ASPECTS, STEP_SCORES
from storygen.recipe.sentences import ending
from storygen.recipe.task import Task

_LABEL = re.compile(r"^(theme|course|outcome|old):", re.M)
# Far below the writer's, so that the stories which verdicts call for are in its next batch.
_PATIENCE = 0.005


class EmbeddedJudge:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._settings = recipe.pipeline.judge.embedded
        self.slots = recipe.pipeline.judge.concurrency
        self._batcher = Batcher(self._judge, self.slots, _PATIENCE)

    async def open(self) -> None:
        sampler, role = self._recipe.sampler, "negative_theme"
        for step in ("story", *self._recipe.judging_steps(role)):
            self._statements(Task(step, role, sampler.config(0, role), 0, "A story.", "An anchor.", sampler.anchor(0)))
        await on_model_thread(self._load)

    async def answer(self, task: Task | Question) -> Reply:
        assert isinstance(task, Task)
        return await self._batcher.submit(task)

    async def close(self) -> None:
        await self._batcher.close()
        for holder_of_weights in ("_entailment", "_coherence", "_order_gain", "_topics"):
            vars(self).pop(holder_of_weights, None)

    def _load(self) -> None:
        name, stop = self._recipe.pipeline.judge.model, self._batcher.stop_if_abandoned
        wanted = "a model trained on MNLI, such as facebook/bart-large-mnli"
        self._entailment = Entailment(load(AutoModelForSequenceClassification, name, "judge.model", wanted, stop), name)
        wanted = "a small causal language model, such as HuggingFaceTB/SmolLM2-135M-Instruct"
        causal = load(
            AutoModelForCausalLM, self._settings.coherence_model, "judge.embedded.coherence_model", wanted, stop
        )
        self._coherence = Coherence(causal, self._settings.shuffles)
        self._order_gain = lru_cache(maxsize=1024)(self._coherence.order_gain)
        wanted = "a sentence encoder, such as sentence-transformers/all-MiniLM-L6-v2"
        encoder = load(AutoModel, self._settings.topic_model, "judge.embedded.topic_model", wanted, stop)
        self._topics = Topics(encoder, self._recipe.vocabulary)

    def _judge(self, tasks: list[Task]) -> Iterator[tuple[int, Reply]]:
        for position, task in enumerate(tasks):
            read_before = self._tokens_read()
            with enough_memory("judge"):
                measured = self._measure(task)
            tokens = Tokens(self._tokens_read() - read_before)
            if all(map(isfinite, measured.values())):
                scales = self._settings.scales
                scores = {name: getattr(scales, name).score(measured[name]) for name in STEP_SCORES[task.step]}
                yield position, Reply(scores=scores, tokens=tokens)
            else:
                yield position, Reply(error="out_of_range", detail="the model gave NaN or infinity", tokens=tokens)

    def _tokens_read(self) -> int:
        return self._entailment.tokens_read + self._coherence.tokens_read + self._topics.tokens_read

    def _measure(self, task: Task) -> dict[str, float]:
        story, anchor, statements = task.story or "", task.anchor or "", self._statements(task)
        now = self._fits(story, statements, task)
        measured = {aspect: now[aspect] for aspect in ASPECTS}
        if task.step != "pivot":
            measured["coherence"] = self._order_gain(story)
        if task.step != "story" and task.pivot:
            before = self._fits(anchor, statements, task)
            lead = now[task.pivot] - now["old"]
            measured |= {
                "pivot_strength": lead - (before[task.pivot] - before["old"]),
                "preservation": min(now[aspect] - before[aspect] for aspect in ASPECTS if aspect != task.pivot),
                "similarity": SequenceMatcher(None, _words(anchor), _words(story), autojunk=False).ratio(),
                "pivot_quality": lead,
            }
        return measured

    def _fits(self, story: str, statements: dict[str, str], task: Task) -> dict[str, float]:
        """By label, how well the story fits the option behind each statement."""
        settings = self._settings
        options = {aspect: (aspect, getattr(task.config, aspect)) for aspect in ASPECTS}
        if task.pivot and task.anchor_config:
            options["old"] = (task.pivot, getattr(task.anchor_config, task.pivot))
        texts = {"theme": story, "course": story, "outcome": ending(story, settings.ending)}
        odds = self._entailment.log_odds(
            (text, statement)
            for label, statement in statements.items()
            for text in (texts[options[label][0]], *settings.neutral_stories)
        )
        fits = {}
        for label, statement in statements.items():
            aspect, option = options[label]
            baseline = fmean([odds[text, statement] for text in settings.neutral_stories] or [0])
            nearness = self._topics.nearness(texts[aspect], aspect, option)
            entailed = odds[texts[aspect], statement] - settings.neutral_weight * baseline
            fits[label] = entailed + settings.topic_weight * nearness
        return fits

    def _statements(self, task: Task) -> dict[str, str]:
        preamble, *labelled = _LABEL.split(self._recipe.prompt(task))
        found = {label: " ".join(text.split()) for label, text in zip(labelled[::2], labelled[1::2], strict=True)}
        needed = ASPECTS if task.step == "story" else (*ASPECTS, "old")
        if preamble or not all(found.get(label) for label in needed):
            path = self._recipe.prompts[f"judge.prompts.{task.step}"].path
            raise StorygenError(
                f"{path}: an embedded judge needs one line `LABEL: statement` for each of {', '.join(needed)}, and "
                "nothing above them. Use the prompts in prompts/local/, as --pipeline local does."
            )
        return {label: found[label] for label in needed}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
