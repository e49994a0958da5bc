"""Stories to vectors, with a storygen model or any other sentence-transformers model."""

import logging
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Normalize, Transformer
from sentence_transformers.util import batch_to_device

from storygen.devices import default_device, has_fast_bf16
from storygen.embedding.fingerprint import fingerprint
from storygen.embedding.hidden_text import hides_too_much, warn_of_hidden_text
from storygen.embedding.lengths import batches_by_length, count_tokens, ending, tokenizer_of
from storygen.embedding.model_files import heads_of, load_model
from storygen.embedding.name_masking import NameMaskingTransformer
from storygen.embedding.name_masking import mask_names as masked
from storygen.embedding.vectors import Vectors, unit
from storygen.errors import StorygenError, suggest
from storygen.inputs.given import check_stories
from storygen.progress import tracked

logger = logging.getLogger("storygen")

# Tokens in a batch. A processor is fastest while a batch's activations stay small; a GPU needs more to be busy.
_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 16384
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"'\u201d\u2019)])\s+")
# The bits of a story's note, which says what the model did not get to read.
_TOO_LONG, _HIDDEN = 1, 2


class Encoder:
    """A model, and how stories are put to it.

    Args:
        model: A folder, a name on the Hugging Face Hub, or a loaded model, which is used as it is.
        aspects: Use only these heads of a storygen model, with equal weights.
        instruction: Text put before every story, exactly as given.
        precision: `fp32`, `bf16`, or `auto` for bf16 where the hardware is fast at it.
        keep: The `start` or the `end` of a story that is too long. By default, the end for storygen's models.
        max_chars: Cut every story to its first so many characters.
        by_sentence: Embed each sentence alone, and average.
        normalize: Scale the vectors to length 1.
        mask_names: False lets a model that hides names read them.
        device: Such as `cpu` or `cuda:1`. By default, a GPU if there is one.
        batch_size: Stories in a batch. By default, as many as suit their lengths.
    """

    def __init__(
        self,
        model: str | Path | SentenceTransformer,
        *,
        aspects: Sequence[str] | None = None,
        instruction: str | None = None,
        precision: str = "auto",
        keep: str | None = None,
        max_chars: int | None = None,
        by_sentence: bool = False,
        normalize: bool = True,
        mask_names: bool = True,
        device: str | None = None,
        batch_size: int | None = None,
    ) -> None:
        _check_choice("keep", keep or "end", ("start", "end"))
        for option, number in (("max_chars", max_chars), ("batch_size", batch_size)):
            if number is not None and number < 1:
                raise StorygenError(f"{option}: is {number}. Give 1 or more.")
        if isinstance(model, SentenceTransformer):
            self.name, self.source, self._model = "model", None, model
        else:
            device = _usable(device or str(default_device()))
            dtype = torch.bfloat16 if uses_bf16(precision, device) else torch.float32
            self.name, self.source, self._model = str(model), model, load_model(model, device, dtype)
            if not normalize and isinstance(self._model[-1], Normalize):
                del self._model[-1]
        self._heads = heads_of(self._model)
        self.head_names = tuple(self._heads.names) if self._heads else ()
        self._chosen = None if aspects is None else self.find_heads(aspects, "aspects")
        self._tokenizer = tokenizer_of(self._model)
        if self._tokenizer and keep:
            self._tokenizer.truncation_side = "left" if keep == "end" else "right"
        self._prefix = (
            self._model.prompts.get(self._model.default_prompt_name or "") if instruction is None else instruction
        )
        self._max_chars, self._by_sentence, self._normalize = max_chars, by_sentence, normalize
        self._batch_size, self._fingerprint = batch_size, ""
        # By name, as a model that sentence-transformers opened runs its own copy of the class.
        can_mask = type(self._model[0]).__name__ == NameMaskingTransformer.__name__
        self._masks, self._unmasked = can_mask and mask_names, can_mask and not mask_names
        self.device, self.dtype = str(self._model.device), self._model.dtype
        # What another Encoder needs to be given the same text.
        self.reading: dict[str, Any] = {"instruction": instruction, "keep": keep, "max_chars": max_chars}
        self.reading |= {"by_sentence": by_sentence, "mask_names": mask_names, "batch_size": batch_size}

    def encode(self, stories: Sequence[str]) -> np.ndarray:
        """One float32 row for each story, in order. A row depends on its own story alone."""
        return self.vectors(stories).joined()

    def vectors(self, stories: Sequence[str], *, quiet: bool = False, label: str | None = None) -> Vectors:
        """The stories' vectors, head by head. With a `label`, even a quiet call shows its progress."""
        check_stories(stories)
        position = {story: number for number, story in enumerate(dict.fromkeys(stories))}
        heads, notes = self.every_head(list(position), label if quiet else "Embedding")
        if not quiet:
            self.report(notes, list(position))
        heads = unit(heads) if self._normalize or self._heads else heads
        return self.choose(heads[[position[story] for story in stories]], notes)

    def every_head(self, stories: Sequence[str], label: str | None) -> tuple[np.ndarray, np.ndarray]:
        """Unscaled vectors shaped (stories, heads, dimension), and each story's note. `label` names a progress bar."""
        pieces = [self._pieces(story) for story in stories]
        row = {text: number for number, text in enumerate(dict.fromkeys(text for story in pieces for text in story))}
        encoded, notes = self._encode(list(row), label)
        rows = [[row[piece] for piece in story] for story in pieces]
        heads = np.stack([encoded[story].mean(axis=0) for story in rows])
        if not np.isfinite(heads).all():
            raise StorygenError(
                f"{self.name}: gives vectors that are not numbers. Its weights are damaged or its training diverged: "
                "train it again with a lower training.learning_rate."
            )
        return heads, np.array([np.bitwise_or.reduce(notes[story]) for story in rows], dtype=np.uint8)

    @property
    def weights(self) -> dict[int, float]:
        """The heads in use, by position."""
        if self._chosen:
            return dict.fromkeys(self._chosen, 1.0)
        return dict(enumerate(self._heads.weights if self._heads else [1.0]))

    def choose(self, heads: np.ndarray, notes: np.ndarray) -> Vectors:
        """From every head's vectors, those of the heads in use."""
        used = list(self.weights)
        names = tuple(self.head_names[head] for head in used if self._heads)
        return Vectors(heads[:, used], names, tuple(self.weights.values()), int(np.count_nonzero(notes & _TOO_LONG)))

    def report(self, notes: np.ndarray, stories: Sequence[str]) -> None:
        """Say what the model did not get to read of these distinct stories."""
        if too_long := np.count_nonzero(notes & _TOO_LONG):
            kept = "ends were kept" if self._keeps_end else "starts were kept; --keep end keeps the outcomes instead"
            limit = self._model.max_seq_length
            logger.info(f"{too_long} of {len(notes)} distinct stories are over {limit} tokens. Their {kept}.")
        if len(hidden := np.flatnonzero(notes & _HIDDEN)):
            warn_of_hidden_text(len(hidden), len(notes), stories[int(hidden[0])], "--no-mask-names")

    def fingerprint(self) -> str:
        """Stands for all that decides `every_head`."""
        # A model that came loaded may have been trained since it was last looked at.
        if not self._fingerprint or self.source is None:
            options = (self._prefix or "", self._max_chars, self._by_sentence, self._masks, self._keeps_end)
            self._fingerprint = fingerprint(self._model, options)
        return self._fingerprint

    def find_heads(self, aspects: Sequence[str], option: str) -> list[int]:
        if self._heads is None:
            raise StorygenError(f"{self.name}: has no aspect heads. Leave --{option} out, or use a storygen model.")
        wanted = [aspect.strip().lower() for aspect in (aspects.split(",") if isinstance(aspects, str) else aspects)]
        for aspect in wanted or [""]:
            _check_choice(option, aspect, self.head_names)
        return [head for head, name in enumerate(self.head_names) if name in wanted]

    @property
    def _keeps_end(self) -> bool:
        return self._tokenizer is not None and self._tokenizer.truncation_side == "left"

    def _pieces(self, story: str) -> list[str]:
        story = story[: self._max_chars]
        sentences = [sentence for sentence in _SENTENCE_END.split(story) if sentence] if self._by_sentence else []
        return sentences or [story]

    @torch.no_grad()
    def _encode(self, texts: list[str], label: str | None) -> tuple[np.ndarray, np.ndarray]:
        model, prefix = self._model.eval(), self._prefix or ""
        as_read = [masked(text) for text in texts] if self._masks else texts
        lengths = count_tokens(self._tokenizer, [prefix + text for text in as_read])
        limit = (self._tokenizer and model.max_seq_length) or max(lengths)
        cut = np.array(lengths) > limit
        notes = _TOO_LONG * cut + _HIDDEN * np.array(list(map(hides_too_much, texts, as_read)))
        if prefix and cut.any():
            # One token is held back, as the prefix and the story may be split differently where they meet.
            room = limit - count_tokens(self._tokenizer, [prefix])[0] - 1
            if room < 1:
                raise StorygenError(f"--instruction: fills all of the model's {limit} tokens. Shorten it.")
            if self._keeps_end:
                texts = [ending(self._tokenizer, as_read[n], room) if cut[n] else text for n, text in enumerate(texts)]
        budget = _CPU_BATCH_TOKENS if model.device.type == "cpu" else _GPU_BATCH_TOKENS
        batches = batches_by_length([min(length, limit) for length in lengths], budget, self._batch_size)
        parts = []
        preprocess: Any = partial(Transformer.preprocess, model[0]) if self._unmasked else model.preprocess
        for batch in tracked(batches, label, len(batches)) if label else batches:
            features = preprocess([texts[number] for number in batch], prompt=prefix or None)
            try:
                output = model(batch_to_device(features, model.device))
            except torch.OutOfMemoryError:
                raise StorygenError(f"{self.name}: ran out of memory. Give a small --batch-size.") from None
            whole = output["sentence_embedding"][:, None, : model.truncate_dim]
            parts.append(output.get("head_embeddings", whole).float().cpu().numpy())
        return np.concatenate(parts)[np.argsort(np.concatenate(batches))], notes


def as_encoder(model: str | Path | Encoder, precision: str) -> Encoder:
    return model if isinstance(model, Encoder) else Encoder(model, precision=precision)


def uses_bf16(precision: str, device: str) -> bool:
    _check_choice("precision", precision, ("auto", "fp32", "bf16"))
    return has_fast_bf16(device) if precision == "auto" else precision == "bf16"


def _usable(device: str) -> str:
    try:
        torch.zeros(1, device=device)
    except Exception:  # torch raises a different class for each kind of device
        raise StorygenError(f"--device {device}: is not available here. Leave it out, or give cpu.") from None
    return device


def _check_choice(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise StorygenError(f"--{option}: '{value}' is unknown. {suggest(value, choices)}")
