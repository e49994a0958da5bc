"""Several test sets at once, grouped corpora, paired tests and the untrained control."""

import csv
import itertools
import json
import shutil

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer
from sklearn.metrics import average_precision_score
from tiny_models import STORED_FITTED_MODEL, STORED_MODEL, WORDS, save_t5, toy_triples, toy_tuples, write_jsonl

from storygen.embedding.control import Control, record_control
from storygen.embedding.encoder import Encoder
from storygen.embedding.evaluation import evaluate
from storygen.embedding.name_masking import mask_names
from storygen.embedding.retrieval import find_fellows
from storygen.embedding.significance import mcnemar, paired
from storygen.embedding.suite import read_suite
from storygen.embedding.vectors import unit
from storygen.errors import StorygenError

pytestmark = pytest.mark.slow

TRIPLES = [row | {"level": ("near", "far")[number % 3 > 0]} for number, row in enumerate(toy_triples(30))]
CORPUS = [{"group": row["id"], "text": row[role]} for row in toy_tuples(12, 5) for role in ("anchor", "positive")]
CORPUS += [{"group": None, "text": "word1 word2"}, {"group": "n/a", "text": "word3"}, {"group": "n/a", "text": "word4"}]


@pytest.fixture
def files(tmp_path):
    return [write_jsonl(tmp_path / "triples.jsonl", TRIPLES), write_jsonl(tmp_path / "corpus.jsonl", CORPUS)]


def test_a_suite_scores_each_file_as_alone_and_pools_them(cli, files, bert):
    command = ("evaluate", *files, "--model", STORED_MODEL, "--against", bert, "--by", "level")
    result = json.loads(cli(*command, "--json").out)
    triples, corpus = result["files"]
    assert triples == {"file": str(files[0]), **evaluate(files[0], STORED_MODEL, against=bert, errors=3, by="level")}
    assert (triples["n"], corpus["n"], corpus["stories"], result["n"]) == (30, 24, 27, 54)
    assert result["accuracy"] == pytest.approx((30 * triples["accuracy"] + 24 * corpus["p_at_1"]) / 54)
    pooled = result["against"]
    assert pooled["only_model"] == triples["against"]["only_model"] + corpus["against"]["only_model"]
    assert pooled["difference"] == pytest.approx(result["accuracy"] - pooled["accuracy"])
    assert pooled["difference_interval"][0] < pooled["difference"] < pooled["difference_interval"][1]
    near = evaluate([list(row.values())[:4] for row in TRIPLES[::3]], STORED_MODEL, against=bert)
    assert {key: near[key] for key in triples["by"]["level"]["near"]} == triples["by"]["level"]["near"]

    vectors = Encoder(STORED_MODEL, precision="fp32").encode([row["text"] for row in CORPUS])
    nearest = (vectors @ vectors.T - 9 * np.eye(27)).argmax(axis=1)
    assert corpus["p_at_1"] == np.mean([nearest[row] == row ^ 1 for row in range(24)])
    printed = cli(*command).out
    assert all(text in printed for text in ("All together", "P@1", "Mean average precision", "by level", "far"))


def test_average_precision_agrees_with_scikit_learn():
    draw = np.random.default_rng(0)
    vectors, groups = unit(draw.normal(size=(40, 5))), np.array([-1] * 4 + [0] * 2 + [1] * 9 + [2] * 25)
    expected = [
        average_precision_score(np.delete(groups, row) == groups[row], np.delete(vectors @ vectors[row], row))
        for row in range(4, 40)
    ]
    assert find_fellows(vectors, np.arange(40), groups)[1] == pytest.approx(expected)


def test_a_model_that_tells_nothing_apart_gains_nothing_from_the_files_order():
    hits, precisions = find_fellows(np.ones((6, 1)), np.arange(6), np.array([0, 0, 1, 1, 2, 2]))
    assert (hits.any(), precisions.tolist()) == (False, [0.2] * 6)


@pytest.mark.parametrize("seed", range(6))
def test_the_paired_test_is_exact_for_lone_items_and_for_clusters(seed):
    draw = np.random.default_rng(seed)
    first, second, clusters = draw.random(30) < 0.7, draw.random(30) < 0.4, draw.integers(9, size=30)
    differences = first.astype(int) - second
    assert paired(differences, np.arange(30))["p"] == pytest.approx(mcnemar(first, second)[2])
    sums = np.bincount(clusters, differences, 9)
    flipped = np.array(list(itertools.product((1, -1), repeat=9))) @ sums
    assert paired(differences, clusters)["p"] == pytest.approx(np.mean(abs(flipped) >= abs(sums.sum())))


def test_the_interval_of_a_difference_is_agresti_and_mins():
    low, high = paired(np.array([1] * 20 + [-1] * 8 + [0] * 72), np.arange(100))["difference_interval"]
    reach = 1.959964 * np.sqrt(29 - 12**2 / 102) / 102
    assert (low, high) == pytest.approx((12 / 102 - reach, 12 / 102 + reach))
    assert paired(np.zeros(9, int), np.arange(9))["p"] == 1


def test_groups_read_alike_from_a_spreadsheet(files, tmp_path):
    with (tmp_path / "corpus.csv").open("w", newline="") as file:
        rows = [["Remakes"], ["Group", "Text"], *([row["group"], row["text"]] for row in CORPUS)]
        csv.writer(file, delimiter=";").writerows(rows)
    (saved,), (clean,) = read_suite(tmp_path / "corpus.csv"), read_suite(files[1])
    assert (saved.stories, saved.groups.tolist()) == (clean.stories, clean.groups.tolist())


def test_bad_suites(files, tmp_path):
    for given, by, message in (
        (files, ["levle"], "Did you mean 'level'"),
        ([files[0], shutil.copy(files[0], tmp_path / "copy.jsonl")], [], "count twice"),
        (write_jsonl(tmp_path / "lone.jsonl", CORPUS[::2]), [], "no two stories share"),
        (write_jsonl(tmp_path / "plain.jsonl", [{"text": "A story."}]), [], "'text_a' or 'group'"),
    ):
        with pytest.raises(StorygenError, match=message):
            read_suite(given, by)


def test_the_control_is_the_backbone_masked_and_centred(cli, files, tmp_path):
    model, backbone = shutil.copytree(STORED_FITTED_MODEL, tmp_path / "model"), save_t5(tmp_path / "backbone")
    command = ("evaluate", files[0], "--model", model, "--against", "untrained", "--json")
    assert "trained before controls were noted" in cli(*command).err
    centring, stories = [row["text"] for row in CORPUS], ["word1 Ada word2", " ".join(WORDS * 11), "theme1 course2"]
    record_control(model, str(backbone), centring)

    plain = SentenceTransformer(str(backbone))
    plain.tokenizer.truncation_side, plain.max_seq_length = "left", 512
    centre = plain.encode(centring, normalize_embeddings=True).mean(axis=0)
    for masked in (True, False):
        read = [mask_names(story) if masked else story for story in stories]
        control = Control(Encoder(model, precision="fp32", mask_names=masked)).vectors(stories, False).joined()
        # The centre may have been found in bf16.
        np.testing.assert_allclose(control, unit(plain.encode(read, normalize_embeddings=True) - centre), atol=0.01)
    assert json.loads(cli(*command).out)["against"]["model"] == "backbone, untrained"
    assert str(tmp_path) not in (model / "control_config.json").read_text()
    backbone.rename(tmp_path / "moved")
    assert "Write that folder's path" in cli(*command).err
    (model / "training" / "backbone_folder.txt").write_text(f"{tmp_path / 'moved'}\n")
    assert cli(*command).code == 0
    (model / "control_config.json").write_text("{")
    assert "is damaged" in cli(*command).err
    assert "storygen train" in cli("evaluate", files[0], "--model", tmp_path / "moved", "--against", "untrained").err
