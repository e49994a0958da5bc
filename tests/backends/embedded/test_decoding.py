import pytest
import torch
import transformers

from storygen.backends.embedded import decoding
from storygen.backends.embedded.decoding import Decoder, Row
from storygen.devices import default_device, has_fast_bf16
from storygen.recipe.server_settings import Sampling

pytestmark = pytest.mark.slow

SIZES = {"vocab_size": 50, "hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3}
ATTENTION = {**SIZES, "num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": 32}
ARCHITECTURES = {
    "llama": ATTENTION,
    "qwen2": ATTENTION,
    "gemma2": {**ATTENTION, "head_dim": 8, "sliding_window": 8},
    "gpt2": {**SIZES, "num_attention_heads": 4},
    "opt": {**SIZES, "num_attention_heads": 4, "ffn_dim": 32},
    "bloom": {**SIZES, "n_head": 4},
    "mamba": SIZES,
    "lfm2": {**ATTENTION, "layer_types": ["conv", "full_attention"]},
}


def make_model(name="llama"):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(name, **ARCHITECTURES[name])
    attention = "sdpa" if name == "qwen2" else "eager"
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation=attention).eval()


def decode(model, rows, stop_tokens=(), **sampling):
    return list(Decoder(model, Sampling(**sampling), stop_tokens).decode(rows))


@pytest.mark.parametrize(("fast_path", "shared"), [(False, []), (True, []), (True, [11, 12, 13])])
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_batch_writes_what_the_model_would_alone_and_without_a_cache(name, fast_path, shared, monkeypatch):
    monkeypatch.setattr(decoding, "_on_processor", lambda device: fast_path)
    model = make_model(name)
    rows = [Row([*shared, *own], 0, length) for own, length in ((range(3, 40), 30), ([7], 3), ([9, 4, 5, 6], 8))]
    assert sorted(decode(model, rows, temperature=0)) == [0, 1, 2]
    for row in rows:
        text = list(row.prompt)
        for _ in range(row.max_tokens):
            text.append(int(model(torch.tensor([text]), use_cache=False).logits[0, -1].argmax()))
        assert row.prompt + row.written == text


@pytest.mark.parametrize(("fast_path", "read"), [(False, [(2, 5)]), (True, [(1, 2), (1, 2), (2, 1)])])
def test_each_token_is_read_once(fast_path, read, monkeypatch):
    monkeypatch.setattr(decoding, "_on_processor", lambda device: fast_path)
    model, widths = make_model(), []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: widths.append(tuple(inputs[0].shape)))
    assert decode(model, [Row([1, 2, 3], 0, 4), Row([1, 2, 3, 4, 5], 0, 2)]) == [1, 0]
    assert widths == [*read, (2, 1), (1, 1), (1, 1)]


def test_a_seed_gives_the_same_text_in_any_batch():
    model = make_model()
    alone, same, other = Row([3, 4], 1, 20), Row([3, 4], 1, 20), Row([3, 4], 2, 20)
    decode(model, [alone])
    decode(model, [Row([5] * 9, 3, 4), other, same])
    assert alone.written == same.written != other.written


def test_sampling_follows_the_model_and_its_default_settings():
    model = make_model()
    model.generation_config.top_k = 2
    top = model(torch.tensor([[3]])).logits[0, -1].topk(2)
    rows = [Row([3], seed, 1) for seed in range(600)]
    decode(model, rows)
    firsts = [row.written[0] for row in rows]
    assert set(firsts) == set(top.indices.tolist())
    assert firsts.count(top.indices[0]) / 600 == pytest.approx(top.values.softmax(0)[0].item(), abs=0.07)


def test_stop_tokens_and_banned_runs():
    model, free = make_model(), Row([3, 4], 0, 6)
    decode(model, [free], temperature=0)
    first, second = free.written[:2]
    banned = Row([3, 4], 0, 6, {(4, first): {second}})
    decode(model, [banned], temperature=0)
    assert banned.written[0] == first and banned.written[1] != second
    stopped = Row([3, 4], 0, 6)
    decode(model, [stopped], [first], temperature=0)
    assert stopped.ended and not stopped.written and not free.ended


def test_an_echo_is_penalised_only_after_one_of_its_tokens():
    model = make_model()
    first = int(model(torch.tensor([[3]])).logits[0, -1].argmax())
    top = model(torch.tensor([[3, first]])).logits[0, -1].topk(2)
    (best, second), lead = top.indices.tolist(), (top.values[0] - top.values[1]).item()
    cases = (({first, best}, 0.9), ({first, best}, 1.1), ({best}, 1.1))
    rows = [Row([3], 0, 2, echoes=[echo], penalty=lead * share) for echo, share in cases]
    decode(model, rows, temperature=0)
    assert [row.written for row in rows] == [[first, best], [first, second], [first, best]]


def test_bf16_only_where_the_hardware_has_it(monkeypatch):
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True, "avx512_bf16": False})
    assert not has_fast_bf16("cpu")
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_bf16": True})
    assert has_fast_bf16("cpu")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert default_device().type == "cuda"
