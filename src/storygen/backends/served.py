"""A writer or judge behind an OpenAI-compatible API."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from storygen.backends.base import Question, Reply, Tokens
from storygen.backends.pool import Pool, RequestRefused
from storygen.backends.replies import excerpt, json_object, scores_reply, story_reply, without_reasoning
from storygen.errors import StorygenError
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import STEP_SCORES
from storygen.recipe.sampler import digest
from storygen.recipe.task import Task

log = logging.getLogger("storygen")

_UNFINISHED = {"length": "truncated", "content_filter": "refused", "repetition": "repetition", "abort": "aborted"}


def scores_schema(names: Sequence[str]) -> dict[str, Any]:
    """A flat object of required, bounded integers, which every schema engine can enforce."""
    score = {"type": "integer", "minimum": 1, "maximum": 5}
    properties = dict.fromkeys(names, score)
    return {"type": "object", "properties": properties, "required": list(names), "additionalProperties": False}


_SCHEMAS = {step: scores_schema(names) for step, names in STEP_SCORES.items()}


class ServedBackend:
    def __init__(self, recipe: Recipe, side: str) -> None:
        settings = recipe.model(side)
        self.slots = settings.concurrency * max(1, len(set(settings.urls)))
        self._recipe = recipe
        self._side = side
        self._pool = Pool(side, settings, recipe.pipeline.limits.outage_seconds)
        self._thinking_unchecked = settings.thinks
        self._fixed_fields = {
            **settings.sampling.model_dump(exclude_none=True),
            **settings.extra_body,
            "model": settings.model,
            "max_tokens": settings.max_tokens,
        }

    async def open(self) -> None:
        try:
            await self._pool.open()
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        await self._pool.close()

    def body(self, prompt: str, seed: int, schema: dict[str, Any] | None = None) -> dict[str, Any]:
        body = {**self._fixed_fields, "messages": [{"role": "user", "content": prompt}], "seed": seed}
        if schema:
            named = {"name": "answer", "schema": schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        return body

    def task_body(self, task: Task) -> dict[str, Any]:
        return self.body(self._recipe.prompt(task), task.seed, _SCHEMAS.get(task.step))

    async def answer(self, task: Task | Question) -> Reply:
        if isinstance(task, Question):
            raw = await self._complete(self.body(task.prompt, task.seed, task.schema))
            if raw.text is None:
                return raw
            if (data := json_object(without_reasoning(raw.text))) is not None and task.valid(data):
                return Reply(data=data, tokens=raw.tokens)
            return Reply(error="invalid_answer" if data else "not_json", detail=excerpt(raw.text), tokens=raw.tokens)
        raw = await self._complete(self.task_body(task), task.tuple_id if task.pivot else None)
        if raw.text is None:
            return raw
        if task.step == "write":
            return story_reply(raw.text, raw.tokens)
        return scores_reply(raw.text, STEP_SCORES[task.step], raw.tokens)

    async def ask_json(
        self, prompt: str, schema: dict[str, Any], seed: int, valid: Callable[[dict[str, Any]], bool]
    ) -> dict[str, Any]:
        """An object that `valid` accepts, for questions outside a run."""
        attempts = self._recipe.pipeline.retries.attempts
        for attempt in range(attempts):
            raw = await self._complete(self.body(prompt, int(digest(seed, attempt), 16) % 2**31, schema))
            answer = json_object(without_reasoning(raw.text or ""))
            if answer is not None and valid(answer):
                return answer
        cause = raw.error or "not the JSON that was asked for"
        raise StorygenError(
            f"The {self._side} gave {attempts} unusable replies to one question; the last was {cause} "
            f"({raw.detail or excerpt(raw.text or '')}). Raise {self._side}.max_tokens or use another model."
        )

    async def _complete(self, body: dict[str, Any], group: int | None = None) -> Reply:
        try:
            completion = await self._pool.chat(body, group)
        except RequestRefused as refused:
            return Reply(error=refused.reason, detail=refused.detail)
        return self.read(completion)

    def read(self, completion: dict[str, Any]) -> Reply:
        """A completion's content, still unchecked; or the reason why it did not finish."""
        choice = completion["choices"][0]
        message, usage = _mapping(choice.get("message")), _mapping(completion.get("usage"))
        tokens = Tokens(_count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens")))
        content = message.get("content")
        if isinstance(content, list):
            content = "".join(str(_mapping(part).get("text", "")) for part in content)
        content = content if isinstance(content, str) else ""
        if message.get("refusal"):
            return Reply(error="refused", detail=excerpt(str(message["refusal"])), tokens=tokens)
        if (finish := str(choice.get("finish_reason"))) != "stop":
            return Reply(error=_UNFINISHED.get(finish, "unfinished"), detail=f"finish_reason: {finish}", tokens=tokens)
        if self._thinking_unchecked:
            self._thinking_unchecked = False
            if not (message.get("reasoning") or message.get("reasoning_content") or "</think>" in content):
                log.warning(
                    f"The {self._side} answered without reasoning. A thinking model under vLLM needs "
                    f"--reasoning-parser; for any other model, add --set {self._side}.thinks=false"
                )
        return Reply(text=content, tokens=tokens)


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(value: Any) -> int:
    return value if isinstance(value, int) else 0
