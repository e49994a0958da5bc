"""From a step's tuples to the tensors that the loss takes."""

from collections.abc import Sequence
from typing import Any

import torch
from sentence_transformers import SentenceTransformer

from storygen.embedding.lengths import count_tokens
from storygen.recipe.roles import ROLES
from storygen.training.tuples import Tuples


class TupleCollator:
    """Sorts a batch's stories by length and cuts them into passes, so that little work goes into padding.

    The stories need no putting back in order, because each has a row of `label`: its tuple, its role, and its
    theme, course and outcome. Every process makes the same number of passes, which FSDP needs.
    """

    valid_label_columns = ("label",)

    def __init__(self, model: SentenceTransformer, tuples: Tuples, roles: Sequence[str], stories_per_pass: int) -> None:
        self._preprocess, self._tokenizer = model.preprocess, model.tokenizer
        self._tuples, self._roles, self._stories_per_pass = tuples, roles, stories_per_pass

    def __call__(self, examples: list[dict[str, int]]) -> dict[str, Any]:
        texts, labels = [], []
        for position in (example["position"] for example in examples):
            for role in self._roles:
                number = ROLES.index(role)
                texts.append(self._tuples.story(position, role))
                labels.append([position, number, *self._tuples.labels[self._tuples.rows[position], number].tolist()])
        lengths = count_tokens(self._tokenizer, texts)
        order = sorted(range(len(texts)), key=lambda story: -lengths[story])
        batch = {"label": torch.tensor(labels)[order]}
        for start in range(0, len(order), self._stories_per_pass):
            features = self._preprocess([texts[story] for story in order[start : start + self._stories_per_pass]])
            batch |= {f"pass{start}_{name}": value for name, value in features.items()}
        return batch
