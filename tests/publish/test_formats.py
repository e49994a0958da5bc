import csv
import random
import re
import shutil

import pytest
from made_tuples import edited, load_jsonl, made_tuples, save_jsonl, story

from storygen import StorygenError
from storygen.dataset.readers import read_tuples
from storygen.publish.exporting import export
from storygen.recipe.bundled import bundled
from storygen.recipe.roles import PIVOTS


def solved_by_overlap(path):
    def overlap(first, second):
        first, second = (set(re.findall(r"\w+", text.lower())) for text in (first, second))
        return len(first & second) / len(first | second)

    rows = load_jsonl(path)
    picks = [overlap(row["anchor_text"], row["text_a"]) > overlap(row["anchor_text"], row["text_b"]) for row in rows]
    return sum(pick == row["text_a_is_closer"] for pick, row in zip(picks, rows, strict=True)) / len(rows)


def ordered(path):
    return [
        (row["anchor_text"], *(row["text_a"], row["text_b"])[:: 1 if row["text_a_is_closer"] else -1])
        for row in load_jsonl(path)
    ]


@pytest.mark.slow
def test_the_papers_kind_of_data_is_balanced_with_the_positive_as_query(tmp_path):
    source, out = bundled("data/sample/plot_summaries.jsonl"), tmp_path / "a.jsonl"
    export(source, out=out, format="track-a")
    assert solved_by_overlap(out) < 0.02
    [file] = export(source, out=out, format="track-a", balanced=True)["files"]
    assert 0.35 < solved_by_overlap(out) < 0.65 and file["rows"] == 600 - file["triples_left_out"] > 400
    assert all(0.42 <= share <= 0.58 for share in file["solved_by_overlap"].values())
    assert set(ordered(out)) <= {(r["positive"], r["anchor"], r[role]) for r in read_tuples(source) for role in PIVOTS}


def test_retellings_keep_their_anchor_as_query(tmp_path):
    draw, rows = random.Random(0), made_tuples(30)
    for row in rows:
        row |= {role: edited(draw, row["positive"]) for role in PIVOTS}
    export(save_jsonl(tmp_path / "a.jsonl", rows), out=tmp_path / "b.jsonl", balanced=True)
    assert 0.35 < solved_by_overlap(tmp_path / "b.jsonl") < 0.65
    assert set(ordered(tmp_path / "b.jsonl")) <= {
        (r["anchor"], r["positive"], r[role]) for r in rows for role in PIVOTS
    }


def test_where_overlap_always_wins_triples_are_turned_or_the_export_is_refused(tmp_path, caplog):
    draw, rows = random.Random(0), made_tuples(20)
    for row in rows:
        row |= {role: f"{row['anchor']} {role} zzzzz" for role in PIVOTS}
    export(save_jsonl(tmp_path / "a.jsonl", rows), out=tmp_path / "b.jsonl", balanced=True)
    assert 0.35 < solved_by_overlap(tmp_path / "b.jsonl") < 0.65 and "are turned" in caplog.text
    for row in rows:
        row |= {"positive": edited(draw, row["anchor"])} | {role: story(draw) for role in PIVOTS}
    with pytest.raises(StorygenError, match="solves 100% of these 60 triples"):
        export(save_jsonl(tmp_path / "a.jsonl", rows), out=tmp_path / "c.jsonl", balanced=True)
    assert not (tmp_path / "c.jsonl").exists()


def test_pairs(tmp_path, caplog):
    rows = made_tuples(4)
    rows[0]["scores"]["negative_theme"]["theme"] = 1
    rows[1] |= dict.fromkeys(PIVOTS)
    source = save_jsonl(tmp_path / "a.jsonl", rows)
    export(source, out=tmp_path / "pairs.jsonl", format="pairs", min_score=3, dedupe=True)
    assert load_jsonl(tmp_path / "pairs.jsonl") == [{"anchor": r["anchor"], "positive": r["positive"]} for r in rows]
    assert export(source, out=tmp_path / "whole.jsonl")["tuples"] == 3 and "negatives are left out (1)" in caplog.text
    assert export(tmp_path / "pairs.jsonl", out=tmp_path / "pairs.parquet")["tuples"] == 4
    with pytest.raises(StorygenError, match="--no-pairs"):
        export(tmp_path / "pairs.parquet", out=tmp_path / "b.jsonl", format="track-a")


def test_csv_keeps_stories_as_text_and_reads_back_the_same(tmp_path):
    starts = [
        "=1+1",
        "'=quoted",
        "''-twice",
        "+",
        "- Dear Ann,\n\n",
        "@",
        '"So;", she said.\t',
        "'Tis Zoë's 雪",
        "```\n",
    ]
    rows = [row | {"anchor": f"{start} and so on."} for row, start in zip(made_tuples(9), starts, strict=True)]
    export(save_jsonl(tmp_path / "a.jsonl", rows), out=tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for line in csv.reader(file) for cell in line)
    assert list(read_tuples(tmp_path / "a.csv", traced=True)) == list(read_tuples(tmp_path / "a.jsonl", traced=True))


@pytest.mark.slow
def test_provenance_survives_merges_and_filters_and_ids_are_unique(tmp_path, judged_run):
    runs = [shutil.copytree(judged_run, tmp_path / name / "run") for name in ("x", "y")]
    own = save_jsonl(tmp_path / "own.jsonl", made_tuples(5))
    export([*runs, own], out=tmp_path / "merged.parquet")
    export(tmp_path / "merged.parquet", out=tmp_path / "cut.csv", min_score={"theme": 4})
    export([tmp_path / "cut.csv", own], out=tmp_path / "again.jsonl")
    rows, first = load_jsonl(tmp_path / "again.jsonl"), {row["id"]: row for row in read_tuples(judged_run)}
    assert len({row["id"] for row in rows}) == len(rows)
    assert {row["provenance"]["run"] for row in rows} == {"x/run", "y/run", "own.jsonl"}
    for row in rows:
        if row["provenance"]["run"] != "own.jsonl":
            original = first[row["provenance"]["id"]]
            assert row["anchor"] == original["anchor"]
            assert row["provenance"] | {"run": "run"} == original["provenance"]
