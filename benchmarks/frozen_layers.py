"""Keeps what a backbone's frozen lower layers make of each text, so that further seeds need not compute it again.

Those layers are the same in every seed and in the control. Their output is kept in bf16, so results differ from a plain
run's by rounding. It knows only MPNet, and every model that runs meanwhile must have the same lower layers.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from safetensors.torch import load_file, save_file
from transformers.models.mpnet.modeling_mpnet import MPNetLayer, MPNetModel
from xxhash import xxh3_128_hexdigest


def file_for(folder: Path, ids: torch.Tensor) -> Path:
    return folder / xxh3_128_hexdigest(ids.long().numpy().tobytes())


class _Kept(Exception):
    """Ends a pass at the last frozen layer."""


@contextmanager
def kept_layers(folder: Path, layers: int, reuse: bool = True) -> Iterator[None]:
    """Without `reuse`, everything is computed, and only kept for later."""
    folder.mkdir(parents=True, exist_ok=True)
    whole_model, one_layer, batch = MPNetModel.forward, MPNetLayer.forward, SimpleNamespace()

    def model(self: Any, input_ids: torch.Tensor, attention_mask: torch.Tensor, **options: Any) -> Any:
        real = attention_mask.bool()
        files = [file_for(folder, ids[mask]) for ids, mask in zip(input_ids, real, strict=True)]
        if reuse and (new := [row for row, file in enumerate(files) if not file.exists()]):
            vars(batch).update(files=[files[row] for row in new], real=real[new], depth=0, mode="keep")
            with suppress(_Kept):
                whole_model(self, input_ids=input_ids[new], attention_mask=attention_mask[new])
        vars(batch).update(files=files, real=real, depth=0, mode="read" if reuse else "compute")
        return whole_model(self, input_ids=input_ids, attention_mask=attention_mask, **options)

    def layer(self: Any, hidden: torch.Tensor, *args: Any, **options: Any) -> tuple[torch.Tensor, ...]:
        batch.depth += 1
        if batch.mode == "read" and batch.depth <= layers:
            if batch.depth == layers:
                hidden = torch.zeros_like(hidden)
                hidden[batch.real] = torch.cat([load_file(file)["states"] for file in batch.files]).to(hidden.dtype)
            return (hidden,)
        output = one_layer(self, hidden, *args, **options)
        if batch.depth == layers:
            for file, states, mask in zip(batch.files, output[0], batch.real, strict=True):
                save_file({"states": states[mask].bfloat16()}, folder / "partial")
                (folder / "partial").replace(file)
            if batch.mode == "keep":
                raise _Kept
        return output

    with patch.object(MPNetModel, "forward", model), patch.object(MPNetLayer, "forward", layer):
        yield
