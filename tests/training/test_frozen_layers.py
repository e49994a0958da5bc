"""The benchmark's store of frozen layers changes results by rounding only."""

from pathlib import Path
from runpy import run_path
from unittest.mock import patch

import numpy as np
import pytest
from tiny_models import SIZES, WORDS, quick
from transformers import AutoTokenizer, MPNetConfig, MPNetModel, set_seed
from transformers.models.mpnet.modeling_mpnet import MPNetIntermediate

from storygen.embedding.encoder import Encoder
from storygen.training.fitting import train

pytestmark = pytest.mark.slow

STORIES = ["word1 theme2 course0", "word3 word4 word4 word7 word30 outcome1", " ".join(WORDS)]


def test_training_and_encoding_with_kept_layers_equal_plain_ones(bert, toy_data, tmp_path):
    kept_layers = run_path(str(Path(__file__).parents[2] / "benchmarks" / "frozen_layers.py"))["kept_layers"]
    backbone, config = tmp_path / "mpnet", SIZES | {"num_hidden_layers": 3}
    set_seed(0)
    MPNetModel(MPNetConfig(vocab_size=100, max_position_embeddings=66, **config)).save_pretrained(backbone)
    AutoTokenizer.from_pretrained(bert).save_pretrained(backbone)
    changes = quick(backbone, steps=2, trained_layers=1, evaluation__centroid_tuples=20)

    def trained(name):
        train(tmp_path / name, data=toy_data, pipeline="local", settings=changes)
        return Encoder(tmp_path / name, precision="fp32")

    plain = trained("plain").encode(STORIES)
    with kept_layers(tmp_path / "layers", 2):
        encoder = trained("kept")
        encoder.encode(STORIES[:1])
        assert np.sum(encoder.encode(STORIES) * plain, axis=1).min() > 0.999
        with patch.object(MPNetIntermediate, "forward", autospec=True, side_effect=MPNetIntermediate.forward) as ran:
            encoder.encode(STORIES)
    assert ran.call_count == 1
