"""Searching a corpus, and the vectors that are kept for it."""

import itertools
import json
import os
import shutil

import numpy as np
import pytest
from safetensors.torch import load_file, save_file
from tiny_models import STORED_MODEL, toy_tuples, write_jsonl

from storygen.embedding import corpus as corpus_module
from storygen.embedding import kept_vectors, nearest
from storygen.embedding.encoder import Encoder
from storygen.embedding.searching import search, search_pairs
from storygen.errors import StorygenError

pytestmark = pytest.mark.slow

TUPLES = toy_tuples(20)
TEXTS = [row[role] for row in TUPLES for role in ("anchor", "negative_outcome")]
ROWS = [{"Title": f"Film {number}", "year": 1950 + number, "text": text} for number, text in enumerate(TEXTS)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Small limits, so that forty stories make several blocks and passes, and a corpus worth keeping."""
    monkeypatch.setattr(kept_vectors, "BLOCK_STORIES", 7)
    monkeypatch.setattr(nearest, "_HELD_BYTES", 4000)
    monkeypatch.setattr(corpus_module, "_WORTH_KEEPING", 1)
    monkeypatch.setenv("STORYGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches a model."""
    texts, every_head = [], Encoder.every_head
    monkeypatch.setattr(Encoder, "every_head", lambda *given: texts.extend(given[1]) or every_head(*given))
    return texts


@pytest.fixture(scope="module")
def encoder():
    return Encoder(STORED_MODEL, precision="fp32")


@pytest.fixture
def file(tmp_path):
    return write_jsonl(tmp_path / "films.jsonl", ROWS)


def numbers(matches):
    return [match["story"] - 1 for match in matches]


def test_every_query_is_answered_with_the_files_columns(cli, file, encoder):
    command = ("search", file, "--model", STORED_MODEL, "--precision", "fp32", "--query", TEXTS[4], "--query", TEXTS[9])
    answers = json.loads(cli(*command, "--json").out)
    assert answers == search(file, [TEXTS[4], TEXTS[9]], encoder)
    vectors = encoder.encode(TEXTS)
    for query, matches in zip((4, 9), answers, strict=True):
        cosines = vectors @ vectors[query]
        assert numbers(matches) == np.argsort(-cosines)[:5].tolist() == numbers(search(TEXTS, TEXTS[query], encoder))
        assert [match["similarity"] for match in matches] == pytest.approx(np.sort(cosines)[:-6:-1], abs=1e-5)
        assert ROWS[query].items() <= matches[0].items()
        assert list(matches[0]["aspects"]) == ["theme", "course", "outcome"]
    assert all(text in cli(*command).out for text in ("Query 2:", "Title: Film 9; year: 1959"))


def test_a_column_never_takes_the_place_of_a_result(tmp_path, encoder):
    file = write_jsonl(tmp_path / "one.jsonl", [{"plot": "word1", "text": "a", "similarity": "b", "column_text": "c"}])
    (match,) = search(file, "word1", encoder, column="plot")
    assert (match["text"], match["similarity"]) == ("word1", pytest.approx(1))
    assert (match["column_column_text"], match["column_similarity"], match["column_text"]) == ("a", "b", "c")


def test_only_queries_and_new_rows_are_encoded(file, encoder, encoded):
    search(file, "word1", encoder)
    assert len(encoded) == 41
    encoded.clear()
    search(file, "word2", Encoder(STORED_MODEL, precision="fp32", aspects="theme"))
    dates = file.stat()
    edited = TEXTS[0].replace("word", "wore")
    file.write_text(file.read_text().replace(TEXTS[0], edited))
    os.utime(file, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert search(file, edited, encoder)[0]["text"] == edited
    assert numbers(search(TEXTS[::-3], TEXTS[36], encoder))[0] == 1
    assert encoded == ["word2", edited, edited, TEXTS[36]]


def test_other_weights_or_options_never_get_the_kept_vectors(file, tmp_path, encoded):
    model = shutil.copytree(STORED_MODEL, tmp_path / "model")
    options = [{}, {"precision": "bf16"}, {"keep": "start"}, {"instruction": "word1 "}, {"max_chars": 9}]
    for chosen in options:
        search(file, "word1", Encoder(model, **{"precision": "fp32"} | chosen))
    weights = model / "2_AspectHeads" / "model.safetensors"
    save_file({name: tensor.flip(1) for name, tensor in load_file(weights).items()}, weights)
    search(file, "word1", Encoder(model, precision="fp32"))
    assert len(encoded) == 41 * 6


def flip(data, place):
    return data[:place] + bytes([data[place] ^ 64]) + data[place + 1 :]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-4], *(lambda data, at=at: flip(data, at) for at in (0, 58, 120, -1))],
)
def test_a_damaged_cache_is_rebuilt(file, encoder, cache, encoded, damage):
    expected = search(file, TEXTS[3], encoder, top=40)
    for path in [*cache.rglob("*.block"), *cache.rglob("*.rows")]:
        path.write_bytes(damage(path.read_bytes()))
    encoded.clear()
    assert search(file, TEXTS[3], encoder, top=40) == search(file, TEXTS[3], encoder, top=40) == expected
    assert len(encoded) == 42


def test_another_models_files_are_not_trusted(file, encoder, cache):
    search(file, "word1", Encoder(STORED_MODEL, precision="fp32", max_chars=9))
    next((cache / "vectors").iterdir()).rename(cache / "vectors" / encoder.fingerprint())
    assert search(file, "word1", encoder) == search(file, "word1", encoder, cache=False)


def test_a_cache_that_cannot_be_written_costs_only_time(file, encoder, cache, caplog):
    assert search(file, "word1", encoder, cache=file / "below") == search(file, "word1", encoder, cache=False)
    assert (caplog.text.count("cannot be written"), cache.exists()) == (1, False)


@pytest.mark.parametrize("top", [1, 30, 5000])
def test_pairs_are_those_of_a_full_comparison(encoder, top):
    texts = [*TEXTS, TEXTS[5], TEXTS[5]]
    vectors = encoder.encode(texts)
    cosines = {(a, b): vectors[a] @ vectors[b] for a, b in itertools.combinations(range(42), 2)}
    pairs = search_pairs(texts, encoder, top=top)
    found = {tuple(numbers([pair["first"], pair["second"]])): pair["similarity"] for pair in pairs}
    assert list(found)[:3] == [(5, 40), (5, 41), (40, 41)][:top]
    assert list(found.values()) == pytest.approx(sorted(cosines.values(), reverse=True)[:top], abs=1e-5)
    assert found == pytest.approx({pair: cosines[pair] for pair in found}, abs=1e-5)


def test_unlike_finds_the_same_story_with_another_outcome(cli, file, encoder):
    for query in (0, 6, 13):
        matches = search(file, TEXTS[query], encoder, unlike="outcome")
        assert query not in numbers(matches)
        assert matches[0]["text"].split()[-3:-1] == TEXTS[query].split()[-3:-1]
        assert matches[0]["text"].split()[-1] != TEXTS[query].split()[-1]
    command = ("search", file, "--model", STORED_MODEL, "--pairs", "--unlike", "outcome")
    for pair in json.loads(cli(*command, "--json").out):
        first, second = (pair[side]["text"].split()[-3:] for side in ("first", "second"))
        assert (first[:2] == second[:2], first[2] == second[2]) == (True, False)
    assert cli(*command).out.count("Title: Film") == 10


def test_unlike_puts_a_changed_ending_before_a_near_copy_and_a_stranger():
    changed, near_copy, stranger, same_ending = (0.85, 0.7), (0.999, 0.995), (0.1, -0.3), (0.8, 0.9)
    scores = nearest.Measure(np.array([1.0, 0]), 1).scores(np.array([changed, near_copy, stranger, same_ending]).T)
    assert (scores.argmax(), scores[3]) == (0, -np.inf)


def test_bad_searches(cli, file, encoder, bert):
    for query, model, options, message in (
        ([], encoder, {}, "is empty"),
        (["word1", None], encoder, {}, "not text"),
        ("word1", encoder, {"top": 0}, "1 or more"),
        ("word1", encoder, {"unlike": "outcomes"}, "Did you mean 'outcome'"),
        ("word1", bert, {"unlike": "outcome"}, "Leave --unlike out"),
        ("word1", Encoder(STORED_MODEL, aspects="outcome"), {"unlike": "outcome"}, "leaves no aspect"),
    ):
        with pytest.raises(StorygenError, match=message):
            search(file, query, model, **options)
    for flags in ((), ("--pairs", "--query", "word1")):
        assert "either --query" in cli("search", file, "--model", STORED_MODEL, *flags).err
