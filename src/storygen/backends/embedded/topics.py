"""How near a story is to an option in subject matter, by a sentence encoder."""

from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import normalize

from storygen.backends.embedded.loading import Loaded
from storygen.recipe.roles import ASPECTS
from storygen.recipe.sentences import pieces_within
from storygen.recipe.vocabulary import Option, Vocabulary


class Topics:
    def __init__(self, loaded: Loaded, vocabulary: Vocabulary) -> None:
        self._model, self._tokenizer, self._limit = loaded.model, loaded.tokenizer, loaded.context - 2
        self._vector = lru_cache(maxsize=256)(self._embed)
        self.tokens_read = 0
        self._ids = {aspect: list(vocabulary[aspect]) for aspect in ASPECTS}
        self._options = {aspect: self._directions(list(vocabulary[aspect].values())) for aspect in ASPECTS}

    def nearness(self, text: str, aspect: str, option: str) -> float:
        """In standard deviations above the text's mean similarity to all the aspect's options."""
        similarities = self._options[aspect] @ self._vector(text)
        own = similarities[self._ids[aspect].index(option)]
        return float((own - similarities.mean()) / similarities.std(correction=0).clamp(min=1e-6))

    def cosine(self, one: str, other: str) -> float:
        return float(self._vector(one) @ self._vector(other))

    def _directions(self, options: list[Option]) -> Tensor:
        """What sets each option apart from the others. Cues are left out, or echoing one would be rewarded."""
        vectors = torch.stack([self._embed(f"{option.description} {option.claim or ''}") for option in options])
        return normalize(vectors - vectors.mean(dim=0), dim=1)

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, split_special_tokens=True, verbose=False)

    @torch.inference_mode()
    def _embed(self, text: str) -> Tensor:
        states = []
        for piece in pieces_within(text, self._limit, lambda part: len(self._encode(part))):
            tokens = torch.tensor([self._encode(piece)], device=self._model.device)
            self.tokens_read += tokens.numel()
            states.append(self._model(input_ids=tokens).last_hidden_state[0].float().cpu())
        return normalize(torch.cat(states).mean(dim=0), dim=0)
