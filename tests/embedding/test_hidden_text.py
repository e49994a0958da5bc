import json

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from tiny_models import STORED_FITTED_MODEL, STORED_MODEL, write_jsonl

from storygen.embedding.encoder import Encoder
from storygen.embedding.hidden_text import hides_too_much
from storygen.embedding.name_masking import mask_names

pytestmark = pytest.mark.slow

GERMAN = ["Der Hund beißt den Mann.", "Der Wolf beißt den Jäger."]


@pytest.mark.parametrize(
    ("story", "unusual"),
    [
        (GERMAN[0], True),
        ("Als die alte Frau stirbt, streiten sich ihre Kinder so lange, bis niemand mehr mit ihnen reden will.", True),
        ("A King loses his Crown and Kingdom to a Clever Thief in the Night.", True),
        ("A spy follows Maria Keller to Paris.", False),
        ("When the soldiers die, Jan van der Berg sails home and finds that his farm has been sold.", False),
        ("sie verliert die krone und findet sie nie wieder", False),
        ("国王失去了王冠。", False),
    ],
)
def test_what_is_unusual(story, unusual):
    assert hides_too_much(story, mask_names(story)) is unusual


def test_masking_can_be_turned_off_without_changing_a_loaded_model(caplog):
    stories = ["word1 Ada word2", "word1 X word2", "word1 unknown word2"]
    loaded = SentenceTransformer(str(STORED_FITTED_MODEL), trust_remote_code=True)
    for model in (STORED_FITTED_MODEL, loaded):
        name, _, unknown = Encoder(model, precision="fp32", mask_names=False).encode(stories)
        masked, x, _ = Encoder(model, precision="fp32").encode(stories)
        assert np.allclose(name, unknown) and np.allclose(masked, x) and not np.allclose(name, masked)
    Encoder(STORED_MODEL).encode(GERMAN)
    assert "masking" not in caplog.text


def test_every_command_warns_also_from_kept_vectors_and_can_stop_masking(cli, tmp_path):
    stories = write_jsonl(tmp_path / "stories.jsonl", [{"text": story} for story in GERMAN])
    row = {"anchor_text": "word1", "text_a": GERMAN[0], "text_b": GERMAN[1], "text_a_is_closer": True}
    triples = write_jsonl(tmp_path / "triples.jsonl", [row])
    for command in (
        ("embed", stories, "--out", tmp_path / "out.npy"),
        ("compare", triples, "--out", tmp_path / "out.jsonl"),
        ("search", stories, "--query", "word1"),
        ("evaluate", triples),
        ("evaluate", triples, "--json"),
    ):
        masked = cli(*command, "--model", STORED_FITTED_MODEL)
        assert all(text in masked.err for text in ("unusual share of 2 of", "X beißt den X.", "--no-mask-names"))
        unmasked = cli(*command, "--model", STORED_FITTED_MODEL, "--no-mask-names")
        assert (unmasked.code, "masking" in unmasked.err) == (0, False)
    assert json.loads(masked.out)["ties"] == 1
