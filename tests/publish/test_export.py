import json
import shutil

import pyarrow.parquet as pq
import pytest
from made_tuples import load_jsonl, made_tuples, save_jsonl, with_words_changed

from storygen import StorygenError
from storygen.audit.reporting import report
from storygen.dataset.readers import read_tuples
from storygen.dataset.schema import SCHEMA
from storygen.inputs.stories import read_triples
from storygen.publish.exporting import export
from storygen.publish.hub.pushing import push
from storygen.recipe.roles import PIVOTS


def ids(path):
    return [row["id"] for row in read_tuples(path)]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl", "a.csv", "folder"])
def test_a_run_comes_back_as_it_was(tmp_path, judged_run, name):
    export(judged_run, out=tmp_path / name)
    assert list(read_tuples(tmp_path / name)) == list(read_tuples(judged_run))


def test_thresholds(tmp_path, rows, caplog):
    rows[0]["scores"] = None
    source, out = save_jsonl(tmp_path / "a.jsonl", rows), tmp_path / "b.parquet"
    result = export(source, out=out, min_score=4)
    good = [row["id"] for row in rows[1:] if all(min(own.values()) >= 4 for own in row["scores"].values())]
    assert ids(out) == [0, *good] and result["dropped"] == {"low_score": 119 - len(good)}
    assert "1 of the tuples have no scores" in caplog.text
    assert list(pq.read_schema(out))[: len(SCHEMA)] == list(SCHEMA)
    export(source, out=out, min_score={"theme": 5})
    assert ids(out)[1:] == [row["id"] for row in rows[1:] if all(own["theme"] == 5 for own in row["scores"].values())]


@pytest.mark.slow
def test_duplicates_and_evaluation_stories_are_left_out(tmp_path, rows):
    rows[10]["anchor"] = rows[1]["anchor"]
    rows[11]["positive"] = with_words_changed(rows[2]["positive"], 25)
    rows[12]["negative_theme"] = rows[12]["anchor"]
    dev = save_jsonl(tmp_path / "dev.jsonl", [{"text": rows[13]["positive"]}])
    result = export(save_jsonl(tmp_path / "a.jsonl", rows), out=tmp_path / "b.jsonl", dedupe=True, exclude=dev)
    assert ids(tmp_path / "b.jsonl") == [*range(10), *range(14, 120)]
    assert result["dropped"] == dict.fromkeys(
        ["exact_duplicate", "near_duplicate", "copied_story", "evaluation_overlap"], 1
    )


@pytest.mark.slow
def test_a_split_is_by_tuple_and_keeps_duplicates_together(tmp_path, rows, rows_file):
    export(rows_file, out=tmp_path / "split", validation=0.25)
    train, held_out = ids(tmp_path / "split"), ids(tmp_path / "split/validation.parquet")
    assert len(held_out) == 30 and sorted(train + held_out) == list(range(120))
    export(rows_file, out=tmp_path / "other", validation=0.25, seed=1)
    assert ids(tmp_path / "other") != train

    twins = [row | {"id": row["id"] + 120, "anchor": with_words_changed(row["anchor"], 40)} for row in rows]
    export(save_jsonl(tmp_path / "twins.jsonl", rows + twins), out=tmp_path / "a.jsonl", validation=0.25)
    assert ids(tmp_path / "a.validation.jsonl") == held_out + [number + 120 for number in held_out]


def test_triplets(tmp_path, rows, rows_file):
    export(rows_file, out=tmp_path / "out", format="triplets")
    wanted = [{"anchor": r["anchor"], "positive": r["positive"], "negative": r[role]} for r in rows for role in PIVOTS]
    assert load_jsonl(tmp_path / "out/train.jsonl") == wanted


def test_track_a_labels_are_right_and_balanced(tmp_path, rows, rows_file):
    export(rows_file, out=tmp_path / "a.jsonl", format="track-a")
    triples = read_triples(tmp_path / "a.jsonl", labelled=True)
    ordered = [(anchor, a, b) if a_is_closer else (anchor, b, a) for anchor, a, b, a_is_closer in triples]
    assert ordered == [(row["anchor"], row["positive"], row[role]) for row in rows for role in PIVOTS]
    assert 0.42 < sum(triple.a_is_closer for triple in triples) / len(triples) < 0.58


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_score": 5}, "No tuple is left"),
        ({"min_score": float("nan")}, "from 1 to 5"),
        ({"min_score": {"them": 4}}, "Did you mean 'theme'"),
        ({"validation": 10}, "such as 0.1"),
        ({"validation": 0.999}, "leaves none"),
        ({"format": "track"}, "Did you mean 'track-a'"),
        ({"format": "parquet"}, "does not fit the format"),
    ],
)
def test_a_refused_export_leaves_the_old_one(tmp_path, options, message):
    rows_file = save_jsonl(tmp_path / "a.jsonl", made_tuples(4))
    out = tmp_path / "old.jsonl"
    out.write_text("old")
    with pytest.raises(StorygenError, match=message):
        export(rows_file, out=out, **options)
    assert out.read_text() == "old"


def test_the_source_is_never_written_to(rows_file):
    with pytest.raises(StorygenError, match="would be overwritten"):
        export(rows_file, out=rows_file, dedupe=True)


@pytest.mark.slow
@pytest.mark.parametrize("kept", ["run/journal run/recipe run/run.json", "run/recipe run/run.json", "", None])
def test_shards_alone_are_a_dataset_and_are_never_written_among(tmp_path, judged_run, kept):
    source = tmp_path / ("copied" if kept is None else "run")
    shards = shutil.copytree(judged_run / "tuples", source if kept is None else source / "tuples")
    for name in (kept or "").split():
        (shutil.copy if "." in name else shutil.copytree)(judged_run.parent / name, tmp_path / name)
    count = sum(pq.read_metadata(path).num_rows for path in shards.iterdir())
    assert export(source, out=tmp_path / "a.jsonl")["tuples"] == report(source)["tuples"] == count
    assert f"{count} five-tuples" in push("me/tales", data=source, dry_run=True)["card"]
    for out in (shards, min(shards.iterdir()), *([] if kept is None else [source / "journal/a.jsonl"])):
        with pytest.raises(StorygenError, match=r"a run's own files|would be overwritten"):
            export(source, out=out)


@pytest.mark.slow
def test_the_command(cli, tmp_path, rows_file):
    flags = ("--min-score", "theme=3", "--min-score", "4", "--validation", "0.1", "--json")
    result = json.loads(cli("export", rows_file, "--out", tmp_path / "cut", "--format", "jsonl", *flags).out)
    floors = dict.fromkeys(["coherence", "course", "outcome", "pivot_strength", "preservation", "similarity"], 4)
    assert result["tuples"] == export(rows_file, out=tmp_path / "b", min_score=floors | {"pivot_quality": 4})["tuples"]
    assert [len(load_jsonl(tmp_path / file["path"])) for file in result["files"]] == [
        f["rows"] for f in result["files"]
    ]
