"""Whether a story's sentences belong in their order, by a small causal model."""

from math import sqrt
from statistics import fmean

import torch

from storygen.backends.embedded.loading import Loaded
from storygen.recipe.sentences import parts, pieces_within, scrambled


class Coherence:
    def __init__(self, loaded: Loaded, shuffles: int) -> None:
        self._model, self._tokenizer = loaded.model, loaded.tokenizer
        # With room to spare, as the same sentences in another order can take a few more tokens.
        self._limit = min(loaded.context, 1024) * 4 // 5
        self._shuffles = shuffles
        self.tokens_read = 0

    def order_gain(self, story: str) -> float:
        """The story's log-probability above that of its shuffled sentences, over the root of their number.

        It is near 0 for scrambled sentences, scrambled words and loops alike: no order of theirs is better.
        """
        pieces = pieces_within(story, self._limit, lambda text: len(self._encode(text)))
        return fmean(self._gain(piece) for piece in pieces)

    def _gain(self, text: str) -> float:
        own = parts(text)
        shuffled = fmean(self._log_probability(scrambled(text, f"{turn} {text}")) for turn in range(self._shuffles))
        return (self._log_probability(" ".join(own)) - shuffled) / sqrt(max(1, len(own)))

    def _encode(self, text: str) -> list[int]:
        # The heading gives the first word something to be predicted from.
        return self._tokenizer.encode(f"Story:\n{text}", split_special_tokens=True, verbose=False)

    @torch.inference_mode()
    def _log_probability(self, text: str) -> float:
        tokens = torch.tensor(self._encode(text), device=self._model.device)
        self.tokens_read += len(tokens)
        logits = self._model(input_ids=tokens[None], use_cache=False).logits[0, :-1]
        return -float(torch.nn.functional.cross_entropy(logits.float(), tokens[1:], reduction="sum"))
