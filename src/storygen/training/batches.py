"""From a step's tuples to the tensors that the loss takes."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from sentence_transformers import SentenceTransformer

from storygen.embedding.lengths import count_tokens
from storygen.inputs.stories import Triple
from storygen.recipe.roles import ROLES
from storygen.training.tuples import Tuples


class TupleCollator:
    """Sorts a batch's stories by length and cuts them into passes, so that little work goes into padding.

    The stories need no putting back in order, because each has a row of `label`: its tuple, its role, and its
    theme, course and outcome. Every process makes the same number of passes, which FSDP needs.

    A position p below 0 stands for the labelled triple ~p. Its three stories have the roles of `ranking`.
    """

    valid_label_columns = ("label",)

    def __init__(
        self,
        model: SentenceTransformer,
        tuples: Tuples,
        triples: Sequence[Triple],
        roles: Sequence[str],
        stories_per_pass: int,
    ) -> None:
        self._preprocess, self._tokenizer = model.preprocess, model.tokenizer
        self._tuples, self._triples, self._roles, self._stories_per_pass = tuples, triples, roles, stories_per_pass

    def __call__(self, examples: list[dict[str, int]]) -> dict[str, Any]:
        texts, labels = zip(
            *(story for example in examples for story in self._stories(example["position"])), strict=True
        )
        lengths = count_tokens(self._tokenizer, texts)
        order = sorted(range(len(texts)), key=lambda story: -lengths[story])
        batch = {"label": torch.tensor(labels)[order]}
        for start in range(0, len(order), self._stories_per_pass):
            features = self._preprocess([texts[story] for story in order[start : start + self._stories_per_pass]])
            batch |= {f"pass{start}_{name}": value for name, value in features.items()}
        return batch

    def _stories(self, position: int) -> Iterator[tuple[str, list[int]]]:
        if position < 0:
            anchor, a, b, a_is_closer = self._triples[~position]
            for number, story in enumerate((anchor, a, b) if a_is_closer else (anchor, b, a)):
                yield story, [position, number]
            return
        options = self._tuples.labels[self._tuples.rows[position]].tolist()
        for role in self._roles:
            number = ROLES.index(role)
            yield self._tuples.story(position, role), [position, number, *options[number]]
