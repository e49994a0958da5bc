"""A Hugging Face causal model as the writer."""

import logging
import re
from collections.abc import Iterator

from jinja2 import TemplateError
from transformers import AutoModelForCausalLM

from storygen.backends.base import Question, Reply, Tokens
from storygen.backends.embedded.batching import Batcher, on_model_thread
from storygen.backends.embedded.decoding import Decoder, Row
from storygen.backends.embedded.loading import enough_memory, load
from storygen.backends.embedded.steering import Steering
from storygen.backends.replies import excerpt, story_reply
from storygen.errors import StorygenError
from storygen.recipe.recipe import Recipe
from storygen.recipe.sentences import beginning
from storygen.recipe.task import Task

logger = logging.getLogger("storygen")

# What a prompt has below this line is written for the model, which goes on from there.
_STORY_BEGINS = re.compile(r"^--- story ---$", re.M)
# A story costs far less in a batch than alone, so it pays to wait for more.
_PATIENCE = 0.5
_SERVED_ONLY = ("presence_penalty", "reasoning_effort", "thinking_token_budget")


class EmbeddedWriter:
    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe
        self._settings = recipe.pipeline.writer
        self.slots = self._settings.concurrency
        self._batcher = Batcher(self._write, self.slots, _PATIENCE)
        self._has_shown = False

    async def open(self) -> None:
        unusable = [f"sampling.{name}" for name in _SERVED_ONLY if getattr(self._settings.sampling, name) is not None]
        for name in unusable + ["extra_body"] * bool(self._settings.extra_body):
            raise StorygenError(f"{self._recipe.path}: writer.{name}: only a served writer can use this. Leave it out.")
        await on_model_thread(self._load)

    async def answer(self, task: Task | Question) -> Reply:
        assert isinstance(task, Task)
        reply = await self._batcher.submit(task)
        # The first tuple takes minutes, so this shows early what the model writes.
        if reply.text and not self._has_shown:
            self._has_shown = True
            logger.info("The first draft, not yet judged:\n\n%s\n", reply.text)
        return reply

    async def close(self) -> None:
        await self._batcher.close()
        # Frees the weights for the judge.
        vars(self).pop("_decoder", None)

    def _load(self) -> None:
        wanted = "a causal language model, such as HuggingFaceTB/SmolLM2-1.7B-Instruct"
        stop = self._batcher.stop_if_abandoned
        loaded = load(AutoModelForCausalLM, self._settings.model, "writer.model", wanted, stop)
        self._tokenizer, self._context = loaded.tokenizer, loaded.context
        pieces = self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
        self._steering = Steering(self._recipe, self._tokenizer, pieces)
        ends = loaded.model.generation_config.eos_token_id
        stop_tokens = {*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id} - {None}
        if not self._tokenizer.chat_template:
            # A base model would go on to another document, so its story is one paragraph.
            stop_tokens |= {token for token, piece in enumerate(pieces) if "\n" in piece}
        self._decoder = Decoder(loaded.model, self._settings.sampling, stop_tokens)

    def _write(self, tasks: list[Task]) -> Iterator[tuple[int, Reply]]:
        started = []
        for position, task in enumerate(tasks):
            instruction, start = self._instruction_and_start(task)
            prompt = self._encode(instruction, start)
            room = min(self._settings.max_tokens, self._context - len(prompt))
            if room > 0:
                steering, penalty = self._steering, self._settings.embedded.echo_penalty
                row = Row(prompt, task.seed, room, steering.banned(task), steering.echoes(task), penalty)
                started.append((position, start, row))
            else:
                detail = f"the prompt's {len(prompt)} tokens fill the model's context of {self._context}"
                yield position, Reply(error="truncated", detail=detail)
        if started:
            with enough_memory("writer"):
                for finished in self._decoder.decode([row for _, _, row in started]):
                    position, start, row = started[finished]
                    yield position, self._reply(start, row)

    def _instruction_and_start(self, task: Task) -> tuple[str, str]:
        instruction, *given = (part.strip() for part in _STORY_BEGINS.split(self._recipe.prompt(task), maxsplit=1))
        share = getattr(self._settings.embedded.keep, task.pivot) if task.pivot else 0
        kept = beginning(task.edited, share) if task.edited and share else ""
        return instruction, " ".join(part for part in (kept, *given) if part)

    def _encode(self, instruction: str, start: str) -> list[int]:
        if not self._tokenizer.chat_template:
            return self._tokenizer.encode(f"{instruction}\n\nStory: {start}".rstrip())
        system = self._settings.embedded.system
        try:
            chat = self._chat({"system": system, "user": instruction} if system else {"user": instruction})
        except TemplateError:  # some templates refuse a system message
            chat = self._chat({"user": f"{system}\n\n{instruction}"})
        return self._tokenizer.encode(chat + start, add_special_tokens=False)

    def _chat(self, turns: dict[str, str]) -> str:
        messages = [{"role": role, "content": content} for role, content in turns.items()]
        return self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )

    def _reply(self, start: str, row: Row) -> Reply:
        tokens = Tokens(len(row.prompt), len(row.written) + row.ended)
        # Decoded alone, the continuation would lose its leading space with some tokenizers.
        lead = row.prompt[-8:]
        written = self._tokenizer.decode(lead + row.written)[len(self._tokenizer.decode(lead)) :]
        if not row.ended:
            return Reply(error="truncated", detail=excerpt(written[-200:]), tokens=tokens)
        if not written.strip():
            return Reply(error="empty", tokens=tokens)
        return story_reply(start + written, tokens)
