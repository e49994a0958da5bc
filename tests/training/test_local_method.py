"""What `local` and `efficient` add to the paper's method, on tiny backbones."""

import json

import numpy as np
import pytest
import torch
from fake_server import FakeServer
from safetensors.torch import load_file
from sentence_transformers import SentenceTransformer
from tiny_models import FILLER, quick, save_bert, save_t5, toy_triples, toy_tuples, write_jsonl
from typer.testing import CliRunner

from storygen.cli.app import app
from storygen.dataset.readers import read_tuples
from storygen.embedding.aspect_heads import AspectHeads
from storygen.embedding.encoder import Encoder
from storygen.embedding.evaluation import evaluate
from storygen.embedding.vectors import unit
from storygen.errors import StorygenError
from storygen.recipe.roles import PAIR
from storygen.runs.run import Run
from storygen.training.fitting import train
from storygen.training.focus import by_edits, discriminant

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return save_t5(tmp_path_factory.mktemp("t5"))


def test_only_the_last_layers_move_and_by_their_share(t5, toy_data, toy_dev, tmp_path, caplog):
    caplog.set_level("INFO", "storygen")
    moved, before = {}, load_file(t5 / "model.safetensors")
    for share in (1, 0.25):
        out, changes = tmp_path / str(share), quick(t5, steps=2, trained_layers=1, update_share=share)
        result = train(out, data=toy_data, dev=toy_dev, pipeline="local", settings=changes)
        after = load_file(out / "model.safetensors")
        moved[share] = {name: after[name] - before[name] for name in before if not after[name].equal(before[name])}
    assert moved[1].keys() == {name for name in before if ".block.1." in name}
    torch.testing.assert_close(moved[0.25], {name: change / 4 for name, change in moved[1].items()})
    # The figures came from centring and focusing stored vectors, and the saved heads must do the same.
    again = evaluate(toy_dev, out)
    assert (again["accuracy"], again["subsets"]) == (result["accuracy"], result["subsets"])
    *interim, last = [line for line in caplog.messages if "model scores" in line and "%" in line][-3:]
    assert all("unfinished" in line for line in interim)
    assert last == f"The finished model scores {again['accuracy']:.2%}."

    stories = ["word1 Ada word2 theme0", "word1 Bo Lee word2 theme0", "word1 word3 word2 theme0"]
    ours = Encoder(out, precision="fp32").encode(stories)
    assert np.allclose(ours[0], ours[1], atol=1e-5)
    assert not np.allclose(ours[0], ours[2], atol=1e-2)
    np.testing.assert_allclose(SentenceTransformer(str(out), trust_remote_code=True).encode(stories), ours, atol=1e-5)


@pytest.mark.parametrize("mask", [[1, 1, 0], [0, 1, 1]])
def test_the_outcome_head_weights_the_ending_on_either_padding_side(mask):
    tokens = torch.full((1, 3, 2), 9.0)
    tokens[0, torch.tensor(mask).bool()] = torch.eye(2)
    features = {"token_embeddings": tokens, "attention_mask": torch.tensor([mask])}
    heads = AspectHeads(2, ["theme", "outcome"], ending=2)(features | {"sentence_embedding": torch.ones(1, 2)})
    np.testing.assert_allclose(heads["head_embeddings"][0].detach(), unit(np.array([[1, 1], [1, 4]])), atol=1e-6)


def test_focus_by_hand():
    # The options differ along x, and stories of one option along y. Once y is shrunk, the mean variance is 3/4.
    vectors, options = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]]), np.array([7, 7, 3, 3])
    np.testing.assert_allclose(discriminant(5 * vectors + 2, options) ** 2, np.diag([1 + 4 / 3, 1 / 2]), atol=1e-9)
    np.testing.assert_allclose(discriminant(vectors[:1], options[:1]), np.eye(2))


def test_edits_focus_a_head_without_any_options():
    # The positive moves an anchor along the fourth axis, and each negative along one of the first three.
    anchors = np.random.default_rng(0).normal(size=(50, 5))
    moves = np.stack([np.zeros(5), *np.eye(5)[[3, 0, 1, 2]]])
    stretch = np.diag(by_edits(anchors + 3 * moves[:, None], negative=3))
    assert stretch[1] > 1.5
    assert stretch[[0, 2, 3]].max() < 0.8
    assert stretch[4] == pytest.approx(1)


def test_labelled_triples_teach_what_the_tuples_do_not(bert, toy_data, tmp_path, caplog):
    def by_filler(count, seed):
        """The closer story has the anchor's first word, and the other one has its options."""
        random, rows = np.random.default_rng(seed), []
        for triple in toy_triples(count, seed):
            (own, other), turn = random.choice(FILLER[:4], 2, replace=False), 1 if triple["text_a_is_closer"] else -1
            closer, farther = [
                f"{own} {triple['text_b' if turn > 0 else 'text_a']}",
                f"{other} {triple['anchor_text']}",
            ]
            a, b = (closer, farther)[::turn]
            rows.append(triple | {"anchor_text": f"{own} {triple['anchor_text']}", "text_a": a, "text_b": b})
        return write_jsonl(tmp_path / f"{seed}.jsonl", rows)

    ranked, unseen, out = by_filler(240, seed=2), by_filler(40, seed=3), tmp_path / "model"
    changes = quick(bert, steps=2, update_share=1, trained_layers=None, triple_epochs=2, evaluation__every=100)
    flags = [f"--set={key}={json.dumps(value)}" for key, value in (changes | {"training.save_every": 100}).items()]
    command = ["train", "--pipeline=local", f"--data={toy_data}", f"--dev={ranked}", f"--out={out}", "--json", *flags]
    printed = CliRunner().invoke(app, [*command, f"--triples={ranked}"], catch_exceptions=False)
    result = json.loads(printed.stdout)
    assert (result["triples"], result["steps"]) == (240, 42)
    assert (result["chosen"], result["weights"]["whole"]) == ([], 0.75)
    assert "240 of the --dev triples are in --triples too" in printed.stderr + caplog.text
    assert evaluate(unseen, bert)["accuracy"] < 0.2
    assert evaluate(unseen, out)["accuracy"] > 0.7
    with pytest.raises(StorygenError, match="another file of triples"):
        train(out, data=toy_data, dev=ranked, triples=unseen, pipeline="local", settings=changes)


def test_a_run_trains_before_any_negative_is_paid_for(tmp_path):
    bert = save_bert(tmp_path / "bert", positions=512)
    with FakeServer() as server:
        run = Run(tmp_path / "run", pipeline="efficient", writer_url=server.url, judge_url=server.url, progress=False)
        run.anchors(16)
        run.judge()
        with pytest.raises(StorygenError, match="storygen status"):
            next(read_tuples(tmp_path / "run", pairs=True))
        run.expand(gated=True)
        run.judge()
    assert len(server.calls) == 4 * 16
    result = train(tmp_path / "model", data=tmp_path / "run", pipeline="local", settings=quick(bert, steps=1))
    assert result["tuples"]["read"] == 16
    with pytest.raises(StorygenError, match="no accepted tuples"):
        train(tmp_path / "paper", data=tmp_path / "run", pipeline="paper", settings=quick(bert))


def test_negatives_shape_their_own_heads_and_leave_the_whole_vector_alone(bert, tmp_path):
    tuples = toy_tuples(20)
    pairs = [{r: row[r] for r in PAIR} | {"configs": {r: row["configs"][r] for r in PAIR}} for row in tuples]
    vectors = []
    for name, rows in (("tuples", tuples), ("mixed", pairs[:19] + tuples[19:])):
        data = write_jsonl(tmp_path / f"{name}.jsonl", rows)
        train(tmp_path / name, data=data, pipeline="local", settings=quick(bert, steps=1))
        vectors.append(Encoder(tmp_path / name, precision="fp32").vectors(["word1 theme2"]).heads[0])
    assert np.isclose(*vectors, atol=1e-4).all(axis=1).tolist() == [False, False, False, True]
    with pytest.raises(StorygenError, match="has no 'negative_theme'"):
        train(tmp_path / "paper", data=data, settings=quick(bert))
    with pytest.raises(StorygenError, match="A pair needs anchor, positive"):
        next(read_tuples(write_jsonl(tmp_path / "half.jsonl", [{"anchor": "A story."}]), pairs=True))
