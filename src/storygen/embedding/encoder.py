"""Stories to vectors, with a storygen model or any other sentence-transformers model."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.base.modules import Normalize
from sentence_transformers.util import batch_to_device

from storygen.devices import default_device, has_fast_bf16
from storygen.embedding.lengths import batches_by_length, count_tokens, ending, tokenizer_of
from storygen.embedding.model_files import heads_of, load_model
from storygen.embedding.name_masking import NameMaskingTransformer, mask_names
from storygen.embedding.vectors import Vectors, unit
from storygen.errors import StorygenError, suggest
from storygen.inputs.given import check_stories
from storygen.progress import tracked

logger = logging.getLogger("storygen")

# Tokens in a batch. A processor is fastest while a batch's activations stay small; a GPU needs more to be busy.
_CPU_BATCH_TOKENS = 1024
_GPU_BATCH_TOKENS = 16384
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[.!?][\"'\u201d\u2019)])\s+")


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
        device: str | None = None,
        batch_size: int | None = None,
    ) -> None:
        _check_choice("keep", keep or "end", ("start", "end"))
        for option, number in (("max_chars", max_chars), ("batch_size", batch_size)):
            if number is not None and number < 1:
                raise StorygenError(f"{option}: is {number}. Give 1 or more.")
        if isinstance(model, SentenceTransformer):
            self.name, self._model = "model", model
        else:
            device = _usable(device or str(default_device()))
            dtype = torch.bfloat16 if uses_bf16(precision, device) else torch.float32
            self.name, self._model = str(model), load_model(model, device, dtype)
            if not normalize and isinstance(self._model[-1], Normalize):
                del self._model[-1]
        self._heads = heads_of(self._model)
        self._chosen = self._choose_heads(aspects)
        self._tokenizer = tokenizer_of(self._model)
        if self._tokenizer and keep:
            self._tokenizer.truncation_side = "left" if keep == "end" else "right"
        self._prefix = (
            self._model.prompts.get(self._model.default_prompt_name or "") if instruction is None else instruction
        )
        self._max_chars, self._by_sentence, self._normalize = max_chars, by_sentence, normalize
        self._batch_size = batch_size

    def encode(self, stories: Sequence[str]) -> np.ndarray:
        """One float32 row for each story, in order. A row depends on its own story alone."""
        return self.vectors(stories).joined()

    def vectors(self, stories: Sequence[str], *, quiet: bool = False) -> Vectors:
        """The stories' vectors, head by head."""
        check_stories(stories)
        pieces = {story: self._pieces(story) for story in stories}
        texts = list(dict.fromkeys(piece for story in pieces.values() for piece in story))
        encoded, cut = self._encode(texts, quiet)
        row = {text: number for number, text in enumerate(texts)}
        heads = np.stack([encoded[[row[piece] for piece in pieces[story]]].mean(axis=0) for story in stories])
        if not np.isfinite(heads).all():
            raise StorygenError(
                f"{self.name}: gives vectors that are not numbers. Its weights are damaged or its training diverged: "
                "train it again with a lower training.learning_rate."
            )
        too_long = sum(not cut.isdisjoint(story) for story in pieces.values())
        if too_long and not quiet:
            kept = "ends were kept" if self._keeps_end else "starts were kept; --keep end keeps the outcomes instead"
            limit = self._model.max_seq_length
            logger.info(f"{too_long} of {len(pieces)} distinct stories are over {limit} tokens. Their {kept}.")
        if self._heads is None:
            return Vectors(unit(heads) if self._normalize else heads, (), (1.0,), too_long)
        chosen = self._chosen or range(len(self._heads.names))
        names = tuple(self._heads.names[head] for head in chosen)
        weights = tuple(1.0 if self._chosen else self._heads.weights[head] for head in chosen)
        return Vectors(unit(heads[:, chosen]), names, weights, too_long)

    @property
    def _keeps_end(self) -> bool:
        return self._tokenizer is not None and self._tokenizer.truncation_side == "left"

    def _choose_heads(self, aspects: Sequence[str] | None) -> list[int] | None:
        if aspects is None:
            return None
        if self._heads is None:
            raise StorygenError(f"{self.name}: has no aspect heads. Leave --aspects out, or use a storygen model.")
        wanted = [aspect.strip().lower() for aspect in (aspects.split(",") if isinstance(aspects, str) else aspects)]
        for aspect in wanted or [""]:
            _check_choice("aspects", aspect, self._heads.names)
        return [head for head, name in enumerate(self._heads.names) if name in wanted]

    def _pieces(self, story: str) -> list[str]:
        story = story[: self._max_chars]
        sentences = [sentence for sentence in _SENTENCE_END.split(story) if sentence] if self._by_sentence else []
        return sentences or [story]

    @torch.no_grad()
    def _encode(self, texts: list[str], quiet: bool) -> tuple[np.ndarray, set[str]]:
        """Vectors shaped (texts, heads, dimension), and the texts that did not fit."""
        model, prefix = self._model.eval(), self._prefix or ""
        as_read = mask_names if isinstance(model[0], NameMaskingTransformer) else str
        lengths = count_tokens(self._tokenizer, [prefix + as_read(text) for text in texts])
        limit = (self._tokenizer and model.max_seq_length) or max(lengths)
        cut = {text for text, length in zip(texts, lengths, strict=True) if length > limit}
        if prefix and cut:
            # One token is held back, as the prefix and the story may be split differently where they meet.
            room = limit - count_tokens(self._tokenizer, [prefix])[0] - 1
            if room < 1:
                raise StorygenError(f"--instruction: fills all of the model's {limit} tokens. Shorten it.")
            if self._keeps_end:
                texts = [ending(self._tokenizer, as_read(text), room) if text in cut else text for text in texts]
        budget = _CPU_BATCH_TOKENS if model.device.type == "cpu" else _GPU_BATCH_TOKENS
        batches = batches_by_length([min(length, limit) for length in lengths], budget, self._batch_size)
        parts = []
        for batch in batches if quiet else tracked(batches, "Embedding", len(batches)):
            features = model.preprocess([texts[number] for number in batch], prompt=prefix or None)
            try:
                output = model(batch_to_device(features, model.device))
            except torch.OutOfMemoryError:
                raise StorygenError(f"{self.name}: ran out of memory. Give a small --batch-size.") from None
            whole = output["sentence_embedding"][:, None, : model.truncate_dim]
            parts.append(output.get("head_embeddings", whole).float().cpu().numpy())
        return np.concatenate(parts)[np.argsort(np.concatenate(batches))], cut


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
