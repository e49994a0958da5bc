"""A model's large matrix products in 8-bit integers, by ONNX Runtime's kernels.

A few features of a language model are a hundred times the others, and would leave those no steps of the 8 bits. So
inputs and weights are both turned by a Hadamard matrix, which spreads each feature over many and keeps their product.
"""

from concurrent.futures import ThreadPoolExecutor
from mmap import mmap
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import onnxruntime
import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

_BLOCK = 64
_TURN = torch.tensor(hadamard(_BLOCK) / _BLOCK**0.5, dtype=torch.float32)
# Narrower layers gain little, and some models read the weights of theirs directly.
_NARROWEST = 512
# With more steps, the 16-bit sums of a processor without VNNI could overflow.
_WEIGHT_STEPS = 63
_ROWS_AT_ONCE = 64
_MOST_THREADS = 8

# Each token has a scale of its own, so the rest of its batch cannot change its result.
_PRODUCT = """
<ir_version: 10, opset_import: ["": 17, "com.microsoft": 1]>
product (float[tokens, width] inputs) => (float[tokens, height] outputs)
<int64[2] in_blocks = {-1, BLOCK}, float step = {0.007874016}, uint8 zero = {128}, float tiny = {1e-30}> {
    blocks = Reshape(inputs, in_blocks)
    turned_blocks = MatMul(blocks, turn)
    shape = Shape(inputs)
    turned = Reshape(turned_blocks, shape)
    sizes = Abs(turned)
    largest = ReduceMax<axes = [1]>(sizes)
    scale = Max(largest, tiny)
    scaled = Div(turned, scale)
    integers = QuantizeLinear(scaled, step, zero)
    unscaled = com.microsoft.MatMulIntegerToFloat(integers, weights, step, weight_steps, zero)
    outputs = Mul(unscaled, scale)
}
""".replace("BLOCK", str(_BLOCK))


def quantise(model: nn.Module) -> None:
    """Turn a model to fp32, with its large matrices in int8, which takes a quarter of the memory."""
    wide = [
        layer
        for layer in model.modules()
        if type(layer) is nn.Linear and min(layer.weight.shape) >= _NARROWEST and layer.in_features % _BLOCK == 0
    ]
    with ThreadPoolExecutor(min(4, torch.get_num_threads())) as threads:
        list(threads.map(_quantise_layer, wide))
    # The whole checkpoint stays mapped into memory for as long as any parameter lies in it.
    for parameter in model.parameters():
        parameter.data = parameter.data.clone()
    model.float()


def _quantise_layer(layer: nn.Linear) -> None:
    session = _session(*_integers(layer.weight.detach()))

    def forward(inputs: Tensor) -> Tensor:
        (outputs,) = session.run(None, {"inputs": inputs.reshape(-1, inputs.shape[-1]).numpy()})
        product = torch.from_numpy(outputs).view(*inputs.shape[:-1], -1)
        return product if layer.bias is None else product.add_(layer.bias)

    layer.forward = forward  # type: ignore[assignment]
    layer.weight = nn.Parameter(torch.empty(0), requires_grad=False)


def _integers(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The turned weights, transposed, and the size of one step for each output."""
    # Unlike the heap, a map goes back to the system once it is dropped.
    integers = torch.frombuffer(mmap(-1, weight.numel()), dtype=torch.int8).view(weight.shape[::-1])
    steps = torch.empty(len(weight))
    # A few rows at a time stay in the processor's cache.
    for start in range(0, len(weight), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        turned = (weight[rows].float().reshape(-1, _BLOCK) @ _TURN).view(-1, weight.shape[1])
        steps[rows] = turned.abs().amax(dim=1).clamp(min=1e-30) / _WEIGHT_STEPS
        integers[:, rows] = turned.div_(steps[rows, None]).round_().to(torch.int8).T
    return integers, steps


def _session(integers: Tensor, steps: Tensor) -> onnxruntime.InferenceSession:
    model, options = onnx.parser.parse_model(_PRODUCT), onnxruntime.SessionOptions()
    for name, values in {"turn": _TURN, "weight_steps": steps}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.numpy(), name))
    # Weights that come from a file are mapped. Given in memory they are copied, and leave gigabytes of holes.
    weights = model.graph.initializer.add(name="weights", dims=integers.shape, data_type=onnx.TensorProto.INT8)
    weights.data_location = onnx.TensorProto.EXTERNAL
    weights.external_data.add(key="location", value="weights")
    # There are hundreds of sessions, so none may keep memory or a busy thread between its runs. Shared threads
    # would be a setting of the whole process, and make its other users of ONNX Runtime fail.
    options.enable_cpu_mem_arena = False
    options.intra_op_num_threads = min(torch.get_num_threads(), _MOST_THREADS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with TemporaryDirectory() as folder:
        Path(folder, "weights").write_bytes(integers.numpy().data)
        Path(folder, "model.onnx").write_bytes(model.SerializeToString())
        return onnxruntime.InferenceSession(Path(folder, "model.onnx"), options, providers=["CPUExecutionProvider"])
