"""Counting tokens, and batching stories so that little work goes into padding."""

from collections.abc import Sequence
from typing import Any

from sentence_transformers import SentenceTransformer
from transformers import PreTrainedTokenizerBase

_COUNTED_AT_ONCE = 1024


def tokenizer_of(model: SentenceTransformer) -> PreTrainedTokenizerBase | None:
    """None for models such as static word vectors, which have no length limit."""
    tokenizer = getattr(model[0], "tokenizer", None)
    return tokenizer if isinstance(tokenizer, PreTrainedTokenizerBase) else None


def count_tokens(tokenizer: PreTrainedTokenizerBase | None, texts: Sequence[str]) -> list[int]:
    """Each text's whole length, special tokens included."""
    if tokenizer is None:
        return [len(text.split()) for text in texts]
    return [
        len(ids)
        for start in range(0, len(texts), _COUNTED_AT_ONCE)
        for ids in tokenizer(list(texts[start : start + _COUNTED_AT_ONCE]), verbose=False)["input_ids"]
    ]


def ending(tokenizer: Any, text: str, tokens: int) -> str:
    """The last `tokens` tokens of a text."""
    ids = tokenizer(text, add_special_tokens=False, verbose=False)
    if not tokenizer.is_fast:
        return tokenizer.decode(ids["input_ids"][-tokens:])
    return text[ids.token_to_chars(max(0, len(ids["input_ids"]) - tokens)).start :]


def batches_by_length(lengths: Sequence[int], tokens: int, size: int | None = None) -> list[list[int]]:
    """Indices in batches of like length, longest first: `size` to a batch, or else as many as fit in `tokens`."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        if batches and len(batches[-1]) < (size or tokens // max(1, lengths[batches[-1][0]])):
            batches[-1].append(index)
        else:
            batches.append([index])
    return batches
