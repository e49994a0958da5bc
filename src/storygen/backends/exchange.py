"""From a task to a request's body, and from a response's body to a Reply. Live and batch requests both pass here."""

import logging
import os
from dataclasses import replace
from typing import Any

from storygen.backends.answers import question_reply, scores_reply, scores_schema
from storygen.backends.base import NO_TOKENS, Question, Reply, Tokens
from storygen.backends.cleaning.markers import has_reasoning
from storygen.backends.failures import Fault, HttpFailure, failure_in, fatal_error, first_choice
from storygen.backends.fields import REQUIRED, Fields
from storygen.backends.replies import Asked, excerpt, story_reply
from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import STEP_SCORES
from storygen.recipe.server_settings import ModelSettings
from storygen.recipe.task import Task

log = logging.getLogger("storygen")

_FINISHED = {"stop", "eos", "eos_token", "end", "end_turn", "stop_sequence", "complete", "completed", "tool_calls"}
_UNFINISHED = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "truncated"),
    **dict.fromkeys(
        ("content_filter", "refusal", "safety", "recitation", "prohibited_content", "sensitive"), "refused"
    ),
    "repetition": "repetition",
    "abort": "aborted",
}
_SCHEMAS = {step: scores_schema(names) for step, names in STEP_SCORES.items()}


class Exchange:
    def __init__(self, recipe: Recipe, side: str) -> None:
        self._recipe, self._side, self._settings = recipe, side, recipe.model(side)
        self.fields = Fields(side)
        self._thinking_unchecked = self._settings.thinks
        self._foreign = not (recipe.pipeline.language or "English").lower().endswith("english")
        self._usage_unchecked = True
        self._without_finish = 0
        self._fixed_fields = {
            **self._settings.sampling.model_dump(exclude_none=True),
            **self._settings.extra_body,
            "model": self._settings.model,
            "max_tokens": self._settings.max_tokens,
        }

    @property
    def dropped_fields(self) -> set[str]:
        """What `read_result` has found refused, and `request_body` leaves out."""
        return self.fields.dropped

    @dropped_fields.setter
    def dropped_fields(self, names: set[str]) -> None:
        self.fields.dropped = set(names)

    def request_body(self, task: Task | Question) -> dict[str, Any]:
        return self.fields.fit(self.full_body(task), self._settings.max_tokens)

    def read_result(self, task: Task | Question, status: int, body: Any) -> Reply | None:
        """None where the task is not at fault and should be asked again. Raises for what dooms every request."""
        full = self.full_body(task)
        failure = failure_in("the batch", status, body, lambda text: safe(text, self._settings))
        if failure is None:
            return self.read(task, full, self.fields.fit(full, full["max_tokens"]), body)
        if failure.is_fatal:
            raise fatal_error(failure, self._side, self._settings)
        if failure.may_pass or (failure.fault is Fault.REQUEST and self.fields.drop_named(full, failure)):
            return None
        return refusal(failure)

    def full_body(self, task: Task | Question) -> dict[str, Any]:
        if isinstance(task, Question):
            return self.body(task.prompt, task.seed, task.schema)
        return self.body(self._recipe.prompt(task), task.seed, _SCHEMAS.get(task.step))

    def body(self, prompt: str, seed: int, schema: dict[str, Any] | None = None) -> dict[str, Any]:
        body = {**self._fixed_fields, "messages": [{"role": "user", "content": prompt}], "seed": seed}
        if schema:
            named = {"name": "answer", "schema": schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        return body

    def read(self, task: Task | Question, full: dict[str, Any], sent: dict[str, Any], completion: Any) -> Reply:
        """`sent` is the `full` body as it was fitted to the server."""
        choice = first_choice(completion) or {}
        message, prompt = _mapping(choice.get("message")), full["messages"][-1]["content"]
        content, reasoning = _content(message)
        tokens = billed(completion)
        if estimated := tokens == NO_TOKENS:
            tokens = self._estimate(prompt, len(content) + len(reasoning))
        limit = sent.get("max_completion_tokens") or sent["max_tokens"]
        if unfinished := self._unfinished(choice, tokens, limit) or _cut_prompt(prompt, tokens):
            reply = Reply(error=unfinished[0], detail=unfinished[1], tokens=tokens, raw=content or None)
        elif isinstance(task, Question):
            reply = question_reply(content, task, tokens)
        elif task.step in STEP_SCORES:
            reply = scores_reply(content, STEP_SCORES[task.step], tokens)
        else:
            at_limit = not estimated and 0 <= limit - tokens.completion <= 1
            reply = story_reply(
                content, tokens, Asked(prompt, task.edited or "", self._min_words(task), at_limit, self._foreign)
            )
        if self._thinking_unchecked and not unfinished:
            self._check_thinking(bool(reasoning) or has_reasoning(content), completion)
        if estimated or sent is not full:
            dropped = tuple(sorted(name for name in full if name not in sent and name not in REQUIRED))
            return replace(reply, estimated=estimated, dropped=dropped)
        return reply

    def _min_words(self, task: Task) -> int:
        """0 for an outline, which is written from a story and has no set length."""
        length = (
            None if task.role == "anchor" and task.story else self._recipe.vocabulary["length"].get(task.config.length)
        )
        return getattr(length, "min_words", 0)

    def _unfinished(self, choice: dict[str, Any], tokens: Tokens, limit: int) -> tuple[str, str | None] | None:
        if refused := _mapping(choice.get("message")).get("refusal"):
            return "refused", excerpt(str(refused))
        finish = str(choice.get("finish_reason") or "").lower()
        # A missing reason means a broken stream, unless the server never gives one.
        self._without_finish = 0 if finish else self._without_finish + 1
        if finish in _FINISHED or self._without_finish > 2:
            return None
        reason, detail = _UNFINISHED.get(finish.partition(":")[0], "unfinished"), f"finish_reason: {finish or None}"
        if reason == "truncated" and sum(tokens) >= 2000 and tokens.completion < 0.95 * limit:
            detail += f", as the server's context was full at {sum(tokens)} tokens"
        elif reason == "truncated" and limit < self._settings.max_tokens:
            detail += f", at the {limit} tokens that the server allows"
            self.fields.doubt_room()
        return reason, excerpt(detail)

    def _estimate(self, prompt: str, written: int) -> Tokens:
        """On the high side, as the spending cap counts on it."""
        if self._usage_unchecked:
            self._usage_unchecked = False
            log.warning(
                f"The {self._side}'s server reports no usage, so its tokens are guessed from the text's length."
            )
        return Tokens(len(prompt) // 3 + 1, written // 3 + 1)

    def _check_thinking(self, shown: bool, completion: dict[str, Any]) -> None:
        self._thinking_unchecked = False
        details = _mapping(_mapping(completion.get("usage")).get("completion_tokens_details"))
        if not shown and not details.get("reasoning_tokens"):
            log.warning(
                f"The {self._side} answered without reasoning. A thinking model under vLLM needs "
                f"--reasoning-parser; for any other model, add --set {self._side}.thinks=false"
            )


def refusal(failure: HttpFailure) -> Reply:
    """The reply for a failure that is held against its request."""
    reasons = {Fault.REQUEST: "bad_request", Fault.CRASH: "server_error", Fault.TIMEOUT: "timeout"}
    return Reply(error=reasons.get(failure.fault, "refused"), detail=failure.message)


def billed(body: Any) -> Tokens:
    usage = _mapping(_mapping(body).get("usage"))
    prompt = _count(usage.get("prompt_tokens") or usage.get("input_tokens"))
    completion = _count(usage.get("completion_tokens") or usage.get("output_tokens"))
    # Some servers count reasoning only in the total.
    return Tokens(prompt, max(completion, _count(usage.get("total_tokens")) - prompt))


def api_key(settings: ModelSettings) -> str:
    return os.environ.get(settings.api_key_env, "").strip()


def safe(text: str, settings: ModelSettings) -> str:
    """Some servers repeat the key in their errors."""
    key = api_key(settings)
    return excerpt(text.replace(key, "[key]") if len(key) > 3 else text, 400) or "no message"


def _cut_prompt(prompt: str, tokens: Tokens) -> tuple[str, str] | None:
    """Ollama cuts a prompt to its context without a word."""
    if tokens.prompt in (2047, 2048, 4095, 4096, 8191, 8192) and len(prompt) > 5 * tokens.prompt:
        return "truncated", f"the server cut the prompt to its context of {tokens.prompt} tokens"
    return None


def _content(message: dict[str, Any]) -> tuple[str, str]:
    """The answer and the reasoning."""
    content, reasoning = message.get("content"), str(message.get("reasoning") or message.get("reasoning_content") or "")
    if isinstance(content, list):
        parts = [part if isinstance(part, dict) else {"text": part} for part in content]
        spoken = [
            part for part in parts if part.get("type") in (None, "text", "output_text") and not part.get("thought")
        ]
        content = "".join(str(part.get("text") or "") for part in spoken)
        reasoning += "".join(str(part) for part in parts if part not in spoken)
    # Some gateways enforce a schema by way of a tool.
    if not content and isinstance(calls := message.get("tool_calls"), list) and len(calls) == 1:
        content = _mapping(_mapping(calls[0]).get("function")).get("arguments")
    return content if isinstance(content, str) else "", reasoning


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _count(value: Any) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < 1e12 else 0
