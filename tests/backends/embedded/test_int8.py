import copy
import os
import subprocess
import sys

import pytest
import torch
import transformers
from torch import nn

from storygen.backends.embedded.int8 import quantise

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("seeded")]


@pytest.fixture
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def error(found, wanted):
    return ((found - wanted).norm() / wanted.norm()).item()


def with_plain_copy(model):
    plain = copy.deepcopy(model).float()
    quantise(model)
    return model, plain


@pytest.mark.parametrize("stored", [torch.bfloat16, torch.float32])
def test_a_wide_model_shrinks_and_keeps_its_logits(stored):
    sizes = {"hidden_size": 512, "intermediate_size": 512, "vocab_size": 512, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(**sizes, num_attention_heads=4, tie_word_embeddings=True, mlp_bias=True)
    model, plain = with_plain_copy(transformers.LlamaForCausalLM(config).to(stored).eval())
    tokens = torch.tensor([[3, 4, 5]])
    assert model.num_parameters() < plain.num_parameters() / 10
    assert error(model(tokens).logits, plain(tokens).logits) < 0.06


def test_one_huge_feature_does_not_drown_the_rest():
    layer, inputs = nn.Linear(512, 512, bias=False), torch.randn(4, 512)
    layer.weight[:, 7], inputs[:, 7] = 0, 100
    layer, plain = with_plain_copy(layer)
    # Unturned, the rounding alone would be 23% of the result.
    assert error(layer(inputs), plain(inputs)) < 0.12


def test_a_token_gives_the_same_result_in_any_batch_and_zeros_give_the_bias():
    layer, plain = with_plain_copy(nn.Linear(512, 640))
    token = torch.randn(1, 512)
    together = layer(torch.cat([token, 1000 * torch.randn(1, 512), torch.zeros(1, 512)]))
    torch.testing.assert_close(together[:1], layer(token))
    torch.testing.assert_close(together[2], plain.bias)


@pytest.mark.parametrize("shape", [(64, 512), (520, 512)])
def test_narrow_and_odd_layers_stay_exact(shape):
    layer, plain = with_plain_copy(nn.Linear(*shape).bfloat16())
    inputs = torch.randn(2, shape[0])
    assert torch.equal(layer(inputs), plain(inputs))


def test_telemetry_is_off_before_onnx_runtime_can_be_imported():
    code = "import os, sys, storygen.backends.embedded; print(os.getenv('ORT_DISABLE_TELEMETRY'), *sys.modules)"
    clean = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    setting, *modules = subprocess.check_output([sys.executable, "-c", code], env=clean, text=True).split()
    assert setting == "1" and "onnxruntime" not in modules
