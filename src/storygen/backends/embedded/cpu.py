"""Faster matrix products for models on x86 processors."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from torch import Tensor, nn
from torch.ao.nn.quantized import dynamic

from storygen.devices import has_fast_bf16

# Narrower layers gain little, and some models read the weights of theirs directly.
_NARROWEST_IN_FP16 = 512
_FEW_ROWS = 64


def is_x86(device: torch.device) -> bool:
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx2"))


def is_x86_with_bf16(device: torch.device) -> bool:
    return is_x86(device) and has_fast_bf16(device)


def speed_up_bf16(model: nn.Module) -> None:
    """Put the weights first in the products of a decoding step.

    oneDNN lays out the second matrix of a product anew on every call, which is cheap only when it is the small one.
    """
    for layer in _linear_layers(model):
        layer.forward = partial(_weights_first, layer.weight, layer.bias)  # type: ignore[method-assign]


def pack_fp16(model: nn.Module) -> None:
    """Turn a model to fp32 arithmetic, with its large matrices stored in fp16 for FBGEMM.

    That halves their memory, and its kernels suit the few rows of a decoding step far better than the default ones.
    """
    if "fbgemm" in torch.backends.quantized.supported_engines:
        wide = [layer for layer in _linear_layers(model) if min(layer.weight.shape) >= _NARROWEST_IN_FP16]
        with ThreadPoolExecutor(min(4, torch.get_num_threads())) as threads:
            list(threads.map(_pack_layer_fp16, wide))
    model.float()


def _pack_layer_fp16(layer: nn.Linear) -> None:
    bias = None if layer.bias is None else layer.bias.detach().float()
    # At its real size it would first pack a matrix of zeros.
    packed = dynamic.Linear(1, 1, dtype=torch.float16)
    packed.set_weight_bias(layer.weight.detach().float(), bias)
    layer.forward = packed.forward  # type: ignore[method-assign]
    layer.weight = nn.Parameter(torch.empty(0), requires_grad=False)


def _linear_layers(model: nn.Module) -> list[nn.Linear]:
    return [layer for layer in model.modules() if type(layer) is nn.Linear]


def _weights_first(weight: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
    rows = inputs.reshape(-1, inputs.shape[-1])
    if not 1 < len(rows) <= _FEW_ROWS:
        return nn.functional.linear(inputs, weight, bias)
    product = weight @ rows.T if bias is None else torch.addmm(bias[:, None], weight, rows.T)
    return product.T.contiguous().view(*inputs.shape[:-1], -1)
