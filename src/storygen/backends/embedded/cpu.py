"""Packed weights, which make models several times faster on x86 processors."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from storygen.devices import has_fast_bf16

# Narrower layers gain little, and some models read the weights of theirs directly.
_NARROWEST_IN_FP16 = 512


def is_x86(device: torch.device) -> bool:
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))


def is_x86_with_bf16(device: torch.device) -> bool:
    return is_x86(device) and has_fast_bf16(device)


def pack_bf16(model: nn.Module) -> None:
    """Lay out each weight matrix for oneDNN once. Otherwise that is done again for every token."""
    if not hasattr(torch.ops.mkldnn, "_reorder_linear_weight"):
        return
    for layer in _linear_layers(model):
        if layer.weight.dtype == torch.bfloat16:
            packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 16)
            layer.forward = partial(_bf16_linear, packed, layer.bias)  # type: ignore[method-assign]


def pack_fp16(model: nn.Module) -> None:
    """Turn a model to fp32 arithmetic, with its large matrices stored in fp16 for FBGEMM.

    That halves their memory, and its kernels suit the few rows of a decoding step far better than the default ones.
    """
    if "fbgemm" in torch.backends.quantized.supported_engines and hasattr(torch.ops.quantized, "linear_prepack_fp16"):
        wide = [layer for layer in _linear_layers(model) if min(layer.weight.shape) >= _NARROWEST_IN_FP16]
        with ThreadPoolExecutor(min(4, torch.get_num_threads())) as threads:
            list(threads.map(_pack_layer_fp16, wide))
    model.float()


def _pack_layer_fp16(layer: nn.Linear) -> None:
    bias = None if layer.bias is None else layer.bias.detach().float()
    packed = torch.ops.quantized.linear_prepack_fp16(layer.weight.detach().float(), bias)
    layer.forward = partial(_fp16_linear, packed)  # type: ignore[method-assign]
    layer.weight = nn.Parameter(torch.empty(0), requires_grad=False)


def _linear_layers(model: nn.Module) -> list[nn.Linear]:
    return [layer for layer in model.modules() if type(layer) is nn.Linear]


def _bf16_linear(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")


def _fp16_linear(packed: Any, inputs: Tensor) -> Tensor:
    return torch.ops.quantized.linear_dynamic_fp16(inputs, packed)
