"""evaluate, embed, compare and search, as a user runs them."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from fake_server import FakeServer, failure
from huggingface_hub import try_to_load_from_cache
from scipy.stats import binomtest
from sentence_transformers import SentenceTransformer
from tiny_models import STORED_MODEL, toy_triples, write_jsonl
from typer.testing import CliRunner

from storygen.cli.app import app
from storygen.embedding.applying import compare, embed
from storygen.embedding.encoder import Encoder
from storygen.embedding.evaluation import evaluate
from storygen.embedding.significance import mcnemar, scored
from storygen.errors import StorygenError
from storygen.judging.voting import compare_by_llm

pytestmark = pytest.mark.slow

TRIPLES = toy_triples(40)
DEV = Path(__file__).parents[3] / "shared" / "semeval" / "dev_track_a.jsonl"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def storygen(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def triples(tmp_path):
    return write_jsonl(tmp_path / "triples.jsonl", TRIPLES)


@pytest.fixture
def stories(tmp_path):
    return write_jsonl(tmp_path / "stories.jsonl", [{"text": row["anchor_text"]} for row in TRIPLES])


def test_evaluate_agrees_with_a_direct_calculation(bert, triples):
    model = SentenceTransformer(str(bert))
    anchor, a, b = (
        model.encode([row[column] for row in TRIPLES], normalize_embeddings=True)
        for column in ("anchor_text", "text_a", "text_b")
    )
    towards_truth = np.sum(anchor * (a - b), axis=1) * [1 if row["text_a_is_closer"] else -1 for row in TRIPLES]
    right = towards_truth > 0
    result = json.loads(storygen("evaluate", triples, "--model", bert, "--against", STORED_MODEL, "--json"))
    assert (result["accuracy"], result["n"], result["subsets"]) == (right.mean(), 40, {})
    assert result["wrong"]["mean_margin"] == pytest.approx(-towards_truth[~right].mean(), abs=1e-5)
    assert [error["triple"] - 1 for error in result["worst_errors"]] == towards_truth.argsort()[:3].tolist()
    rival = result["against"]
    assert rival["only_against"] - rival["only_model"] == round(40 * (rival["accuracy"] - result["accuracy"])) > 0


def test_evaluate_prints_every_subset_and_no_terminal_codes(tmp_path):
    row = {"anchor_text": "word1 \x1b[2J", "text_a": "word1 \x1b[2J", "text_b": "theme3", "text_a_is_closer": False}
    printed = storygen("evaluate", write_jsonl(tmp_path / "one.jsonl", [row]), "--model", STORED_MODEL)
    assert "0.00% (0.0% to 79.3%) on 1 triples" in printed
    assert all(text in printed for text in ("course+outcome", "Triple 1, wrong by", "word1 ?[2J"))


def test_a_tie_goes_to_the_second_candidate():
    assert compare([("word1", "word2", "word2"), ("word1", "word1", "word2")], STORED_MODEL) == [False, True]


def test_intervals_and_mcnemar():
    assert scored(0.615, 200)["interval"] == pytest.approx(binomtest(123, 200).proportion_ci(method="wilson"))
    first, second = np.array([True] * 9 + [False] * 3), np.array([False] * 7 + [True] * 3 + [False] * 2)
    assert mcnemar(first, second) == (7, 1, pytest.approx(2 * 9 / 256))
    assert mcnemar(first, first) == (0, 0, 1)


def test_both_tracks_go_into_one_zip_in_input_order(triples, stories, tmp_path):
    out, model = tmp_path / "submission.zip", ("--model", STORED_MODEL)
    storygen("embed", stories, *model, "--out", out)
    storygen("compare", triples, *model, "--out", out)
    for path in (out, tmp_path / "b.npy", tmp_path / "b.jsonl"):
        storygen("embed", stories, *model, "--out", path, "--aspects", "course,outcome", "--precision", "fp32")
    encoder = Encoder(STORED_MODEL, aspects=["course", "outcome"], precision="fp32")
    alone = np.concatenate([encoder.encode([row["anchor_text"]]) for row in TRIPLES])
    with zipfile.ZipFile(out) as archive:
        assert archive.namelist() == ["track_a.jsonl", "track_b.npy"]
        decisions = [json.loads(line)["text_a_is_closer"] for line in archive.open("track_a.jsonl")]
        zipped = np.load(archive.open("track_b.npy"))
    lines = [json.loads(line)["embeddings"] for line in (tmp_path / "b.jsonl").read_text().splitlines()]
    for vectors in (zipped, np.load(tmp_path / "b.npy"), lines):
        np.testing.assert_allclose(vectors, alone, atol=1e-5)
    right = [decision is row["text_a_is_closer"] for decision, row in zip(decisions, TRIPLES, strict=True)]
    assert np.mean(right) == evaluate(triples, STORED_MODEL)["accuracy"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("stories.jsonl", "is the input"),
        ("b.pkl", "ends in"),
        ("notes.zip", "not a zip"),
        ("notes.zip/b.npy", "folder"),
    ],
)
def test_a_bad_out_is_refused_and_nothing_is_lost(stories, name, message):
    (stories.parent / "notes.zip").write_text("Mine.")
    before = {path: path.read_bytes() for path in stories.parent.iterdir()}
    with pytest.raises(StorygenError, match=message):
        embed(stories, STORED_MODEL, out=stories.parent / name)
    assert {path: path.read_bytes() for path in stories.parent.iterdir()} == before


def test_search_by_all_aspects_or_by_one(stories):
    query = TRIPLES[6]["anchor_text"]
    command = ("search", stories, "--model", STORED_MODEL, "--query")
    found = json.loads(storygen(*command, query, "--top", "3", "--json"))
    assert (found[0]["story"], found[0]["text"], found[0]["similarity"]) == (7, query, pytest.approx(1))
    assert found[0]["similarity"] > found[1]["similarity"] > found[2]["similarity"]
    by_outcome = json.loads(storygen(*command, query, "--aspects", "outcome", "--json"))
    assert {match["text"].split()[-1] for match in by_outcome} == {query.split()[-1]}
    assert storygen(*command, query).startswith("Story 7: 1.000 (theme 1.00,")


def vote(call):
    """Picks the candidate marked GOOD, and otherwise the first, with more confidence if it is marked FAIR."""
    first, second = call.prompt.split("<candidate_1>")[1].split("<candidate_2>")
    return json.dumps({"closer": 2 if "GOOD" in second else 1, "confidence": 4 if "FAIR" in first else 2})


def test_an_llms_votes_in_both_orders_cancel_its_liking_for_the_first_place(tmp_path):
    pairs = [("GOOD", "bad"), ("bad", "GOOD"), ("FAIR", "bad"), ("bad", "FAIR"), ("bad", "worse")]
    file = write_jsonl(tmp_path / "in.jsonl", [{"anchor_text": "Once.", "text_a": a, "text_b": b} for a, b in pairs])
    with FakeServer(vote) as server:
        storygen("compare", file, "--judge-url", server.url, "--votes", "2", "--out", tmp_path / "out.jsonl")
    decisions = [json.loads(line)["text_a_is_closer"] for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert decisions == [True, False, True, False, False]
    assert len({call.body["seed"] for call in server.calls if "<anchor>" in call.prompt}) == 20


def test_answers_survive_a_failure_and_are_not_paid_for_twice(tmp_path):
    rows = [(f"Anchor {number}.", "GOOD", "bad") for number in range(5)]
    job = {"out": tmp_path / "out.jsonl", "settings": {"judge.concurrency": 1}}
    with FakeServer(lambda call: failure(401) if "Anchor 3" in call.prompt else vote(call)) as server:
        with pytest.raises(StorygenError):
            compare_by_llm(rows, judge_url=server.url, **job)
        server.respond, server.calls = vote, []
        assert compare_by_llm(rows, judge_url=server.url, **job) == [True] * 5
    assert len(server.calls) == 4
    assert [path.name for path in tmp_path.iterdir()] == ["out.jsonl"]


def test_compare_needs_a_model_or_an_llm_but_not_both(triples, tmp_path):
    for chosen in ((), ("--model", STORED_MODEL, "--judge-model", "any")):
        with pytest.raises(StorygenError, match="either --model"):
            storygen("compare", triples, "--out", tmp_path / "out.jsonl", *chosen)


@pytest.mark.skipif(not DEV.exists(), reason="the SemEval dev triples are not in ../shared/semeval")
@pytest.mark.skipif(not try_to_load_from_cache(MINILM, "model.safetensors"), reason=f"{MINILM} is not downloaded")
def test_minilm_gives_the_published_dev_accuracy():
    assert evaluate(DEV, MINILM)["accuracy"] == 0.55
