"""One normalised linear head for each narrative aspect, as a sentence-transformers module.

This file is copied into every saved model, so it may import only torch and sentence-transformers.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from sentence_transformers.base.modules import Module
from torch import Tensor, nn

MODEL_FORMAT = 1


class AspectHeads(Module):
    """Turns the pooled vector into the heads' unit vectors, weighted and concatenated.

    Each head is scaled by the square root of its share of `weights`, so the result has length 1, and the cosine of
    two stories is the weighted mean of their heads' cosines. The unweighted vectors are left in the feature
    `head_embeddings`, shaped (stories, heads, head_dimension).

    With `ending`, the outcome head pools for itself, weighting each token by its position to that power. Once
    `fitted`, a head's unit vector v becomes the direction of (v - centre) @ focus.

    Source: Mitka and Helcl (2026), section 4, https://aclanthology.org/2026.semeval-1.274/
    """

    config_keys = [  # noqa: RUF012 (as in the base class)
        *("format", "dimension", "names", "weights", "dropout", "head_dimension", "ending", "fitted")
    ]
    centre: Tensor
    focus: Tensor

    def __init__(
        self,
        dimension: int,
        names: Sequence[str],
        weights: Sequence[float] | None = None,
        dropout: float = 0.0,
        head_dimension: int | None = None,
        ending: float = 0.0,
        fitted: bool = False,
    ) -> None:
        super().__init__()
        self.format = MODEL_FORMAT
        self.dimension, self.head_dimension = dimension, head_dimension or dimension
        self.names = list(names)
        self.weights = list(weights or [1 / len(names)] * len(names))
        if len(self.weights) != len(names) or not (min(self.weights) >= 0 and sum(self.weights) > 0):
            raise ValueError("weights needs one number of 0 or more for each head, and not all may be 0")
        self.dropout, self.ending, self.fitted = dropout, ending, False
        # Every head starts as the identity, so an untrained model ranks stories exactly as its backbone does.
        self.projection = nn.Parameter(torch.eye(self.head_dimension, dimension).repeat(len(names), 1))
        if fitted:
            shape = (len(names), self.head_dimension)
            self.set_fit(torch.zeros(shape), torch.zeros(*shape, self.head_dimension))

    def set_fit(self, centre: Tensor, focus: Tensor) -> None:
        """A vector and a square matrix for each head."""
        self.fitted = True
        self.register_buffer("centre", centre.to(self.projection).contiguous())
        self.register_buffer("focus", focus.to(self.projection).contiguous())

    def forward(self, features: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        pooled = features["sentence_embedding"]
        # In bf16, a small change to a matrix that is nearly the identity would be rounded away.
        with torch.autocast(pooled.device.type, enabled=False):
            pooled = nn.functional.dropout(pooled.float(), self.dropout, self.training)
            inputs = [self._ending(features) if self.ending and name == "outcome" else pooled for name in self.names]
            projection = self.projection.float().unflatten(0, (-1, self.head_dimension))
            heads = nn.functional.normalize(torch.einsum("hsd,hed->she", torch.stack(inputs), projection), dim=-1)
            if self.fitted:
                heads = torch.einsum("shd,hde->she", heads - self.centre.float(), self.focus.float())
                heads = nn.functional.normalize(heads, dim=-1)
            scales = (heads.new_tensor(self.weights) / sum(self.weights)).sqrt()
            features["head_embeddings"] = heads
            features["sentence_embedding"] = (heads * scales[:, None]).flatten(-2)
        return features

    def _ending(self, features: dict[str, Any]) -> Tensor:
        mask = features["attention_mask"].float()
        weights = mask * (mask.cumsum(dim=1) / mask.sum(dim=1, keepdim=True)) ** self.ending
        # Not divided by the weights' sum, as the head is normalised anyway.
        pooled = torch.einsum("st,std->sd", weights, features["token_embeddings"].float())
        return nn.functional.dropout(pooled, self.dropout, self.training)

    def get_embedding_dimension(self) -> int:
        return self.head_dimension * len(self.names)

    def save(self, output_path: str, *args: Any, **kwargs: Any) -> None:
        self.save_config(output_path)
        self.save_torch_weights(output_path, safe_serialization=True)
        shutil.copyfile(__file__, Path(output_path).parent / Path(__file__).name)

    @classmethod
    def load(cls, model_name_or_path: str, subfolder: str = "", *args: Any, **kwargs: Any) -> "AspectHeads":
        where = {key: kwargs[key] for key in ("token", "cache_folder", "revision", "local_files_only") if key in kwargs}
        config = cls.load_config(model_name_or_path, subfolder=subfolder, **where)
        config.pop("format")
        return cls.load_torch_weights(model_name_or_path, subfolder=subfolder, model=cls(**config), **where)
