import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize, StaticEmbedding
from tiny_models import FILLER, STORED_FITTED_MODEL, STORED_MODEL, toy_tuples
from transformers import AutoTokenizer

from storygen.embedding.encoder import Encoder
from storygen.embedding.lengths import batches_by_length
from storygen.embedding.vectors import unit
from storygen.errors import StorygenError

pytestmark = pytest.mark.slow

STORIES = [row["anchor"] for row in toy_tuples(30)]
LONG = FILLER * 3


def encode(model, stories, **options):
    return Encoder(model, **{"precision": "fp32"} | options).encode(stories)


def assert_same(first, second):
    np.testing.assert_allclose(first, second, atol=1e-5)


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED_MODEL, tmp_path / "model")


@pytest.mark.parametrize("model", [STORED_MODEL, STORED_FITTED_MODEL])
def test_a_model_of_format_1_still_gives_its_vectors(model):
    expected = json.loads((model / "expected.json").read_text())
    assert_same(encode(model, expected["stories"]), expected["vectors"])


def test_vectors_equal_sentence_transformers_in_any_order_and_with_repeats(bert):
    stories = [*STORIES, STORIES[3], " ".join(LONG)]
    theirs = SentenceTransformer(str(bert)).encode(stories, normalize_embeddings=True)
    assert_same(encode(bert, stories), theirs)
    assert_same(encode(bert, stories[::-1], batch_size=3), theirs[::-1])


def test_bf16_stays_close_to_fp32():
    fast = encode(STORED_MODEL, STORIES, precision="bf16")
    assert fast.dtype == np.float32
    assert 0.999 < np.sum(fast * encode(STORED_MODEL, STORIES), axis=1).min() < 1


def test_a_cosine_is_the_weighted_mean_of_the_heads_cosines():
    weights = json.loads((STORED_MODEL / "2_AspectHeads" / "config.json").read_text())["weights"]
    options = (["theme"], ["course"], ["outcome"], None, "Outcome, course")
    *heads, whole, two = (np.dot(*encode(STORED_MODEL, STORIES[:2], aspects=aspects)) for aspects in options)
    assert len(set(np.round(weights, 2))) == len(set(np.round(heads, 2))) == 3
    assert (whole, two) == pytest.approx((np.dot(weights, heads), np.mean(heads[1:])), abs=1e-5)


def test_our_models_keep_a_long_storys_end_and_others_its_start(bert, caplog):
    whole, start, end = (" ".join(words) for words in (LONG, LONG[:62], LONG[-62:]))
    with caplog.at_level("INFO", "storygen"):
        assert_same(*encode(STORED_MODEL, [whole, end]))
    assert "1 of 2 distinct stories are over 64 tokens. Their ends were kept." in caplog.text
    assert_same(*encode(STORED_MODEL, [whole, start], keep="start"))
    assert_same(*encode(bert, [whole, start]))
    assert_same(*encode(bert, [whole, end], keep="end"))


def test_an_instruction_survives_the_cut():
    prefixed = encode(STORED_MODEL, ["word5", " ".join(LONG)], instruction="theme1 course2 ")
    assert_same(prefixed, encode(STORED_MODEL, ["theme1 course2 word5", " ".join(["theme1 course2", *LONG[-59:]])]))


def test_the_cryptix_ablations(bert, tmp_path):
    assert_same(encode(bert, ["word1 word2 word3"], max_chars=11), encode(bert, ["word1 word2"]))
    plain = SentenceTransformer(str(bert))
    raw = plain.encode(["word1 word2.", 'word3?"', "word4"])
    plain.append(Normalize()).save(str(tmp_path), create_model_card=False)
    assert_same(encode(tmp_path, ["word4"], normalize=False)[0], raw[2])
    assert_same(encode(tmp_path, ['word1 word2. word3?" word4'], by_sentence=True)[0], unit(unit(raw).mean(axis=0)))


def test_a_model_without_a_transformer(bert, tmp_path):
    static = SentenceTransformer(modules=[StaticEmbedding(AutoTokenizer.from_pretrained(bert), embedding_dim=12)])
    static.save(str(tmp_path), create_model_card=False)
    assert_same(encode(tmp_path, STORIES), static.encode(STORIES, normalize_embeddings=True))


def test_batches_hold_like_lengths_within_the_budget():
    assert batches_by_length([10, 500, 12, 40, 45, 11], tokens=100) == [[1], [4, 3], [2, 5, 0]]


def test_a_folders_code_is_never_run(stored, bert, tmp_path):
    (stored / "aspect_heads.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert encode(stored, ["word1"]).shape == (1, 96)
    listing = stored / "modules.json"
    listing.write_text(listing.read_text().replace("aspect_heads.AspectHeads", "aspect_heads.Other"))
    with pytest.raises(StorygenError, match="code of its own"):
        Encoder(stored)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("folder", [".", "2_AspectHeads"])
def test_pickled_weights_are_refused(stored, folder):
    weights = stored / folder / "model.safetensors"
    torch.save(load_file(weights), weights.with_name("pytorch_model.bin"))
    weights.unlink()
    with pytest.raises(StorygenError, match="pickle"):
        Encoder(stored)


def test_another_runtimes_files_are_not_taken_for_pickles(stored):
    (stored / "openvino").mkdir()
    (stored / "openvino" / "openvino_model.bin").touch()
    assert_same(encode(stored, STORIES), encode(STORED_MODEL, STORIES))


def test_damaged_and_newer_models_are_explained(stored):
    (stored / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(StorygenError, match="Copy or train it again"):
        Encoder(stored)
    config = stored / "2_AspectHeads" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 99}))
    with pytest.raises(StorygenError, match="Upgrade storygen"):
        Encoder(stored)


@pytest.mark.parametrize(
    ("options", "stories", "message"),
    [
        ({"aspects": ["outcomes"]}, ["word1"], "Did you mean 'outcome'"),
        ({"precision": "fp16"}, ["word1"], "--precision"),
        ({"device": "abacus"}, ["word1"], "--device"),
        ({"max_chars": 0}, ["word1"], "1 or more"),
        ({"instruction": "word1 " * 70}, ["word1"], "Shorten it"),
        ({}, ["word1", " "], "Story 2 is empty"),
        ({}, "word1", "Give a list"),
    ],
)
def test_bad_input(options, stories, message):
    with pytest.raises(StorygenError, match=message):
        encode(STORED_MODEL, stories, **options)
