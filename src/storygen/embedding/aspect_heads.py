"""One normalised linear head for each narrative aspect, as a sentence-transformers module.

This file is copied into every saved model, so it may import only torch and sentence-transformers.
"""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from sentence_transformers.base.modules import Module
from torch import nn

MODEL_FORMAT = 1


class AspectHeads(Module):
    """Turns the pooled vector into the heads' unit vectors, weighted and concatenated.

    Each head is scaled by the square root of its share of `weights`, so the result has length 1, and the cosine of
    two stories is the weighted mean of their heads' cosines. The unweighted vectors are left in the feature
    `head_embeddings`, shaped (stories, heads, dimension).

    Source: Mitka and Helcl (2026), section 4, https://aclanthology.org/2026.semeval-1.274/
    """

    config_keys = ["format", "dimension", "names", "weights", "dropout"]  # noqa: RUF012 (as in the base class)

    def __init__(
        self, dimension: int, names: Sequence[str], weights: Sequence[float] | None = None, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.format = MODEL_FORMAT
        self.dimension = dimension
        self.names = list(names)
        self.weights = list(weights or [1 / len(names)] * len(names))
        if len(self.weights) != len(names) or not (min(self.weights) >= 0 and sum(self.weights) > 0):
            raise ValueError("weights needs one number of 0 or more for each head, and not all may be 0")
        self.dropout = dropout
        # Every head starts as the identity, so an untrained model ranks stories exactly as its backbone does.
        self.projection = nn.Parameter(torch.eye(dimension).repeat(len(names), 1))

    def forward(self, features: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
        pooled = features["sentence_embedding"]
        # In bf16, a small change to a matrix that is nearly the identity would be rounded away.
        with torch.autocast(pooled.device.type, enabled=False):
            pooled = nn.functional.dropout(pooled.float(), self.dropout, self.training)
            heads = nn.functional.linear(pooled, self.projection.float()).unflatten(-1, (-1, self.dimension))
            heads = nn.functional.normalize(heads, dim=-1)
            scales = (heads.new_tensor(self.weights) / sum(self.weights)).sqrt()
            features["head_embeddings"] = heads
            features["sentence_embedding"] = (heads * scales[:, None]).flatten(-2)
        return features

    def get_embedding_dimension(self) -> int:
        return self.dimension * len(self.names)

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
