import csv
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import run_on
from made_tuples import save_jsonl

from storygen import StorygenError
from storygen.dataset.readers import read_tuples
from storygen.dataset.schema import METADATA_KEY, SCHEMA, SHARD_FORMAT
from storygen.recipe.roles import ROLES


def test_the_default_is_the_sample_data():
    rows = list(read_tuples(None))
    assert len(rows) == 400
    assert set(SCHEMA.names) <= set(rows[0])
    assert rows[0]["scores"] is None


def test_jsonl_parquet_and_csv_give_the_same_rows(tmp_path, rows_file):
    rows = list(read_tuples(rows_file))
    pq.write_table(pa.Table.from_pylist(rows, SCHEMA), tmp_path / "more.parquet")
    with (tmp_path / "a.csv").open("w", newline="") as file:
        cells = [[json.dumps(value) if isinstance(value, dict) else value for value in row.values()] for row in rows]
        csv.writer(file).writerows([SCHEMA.names, *cells])
    assert list(read_tuples(tmp_path / "a.csv")) == rows
    assert list(read_tuples(tmp_path)) == rows + rows
    assert list(read_tuples([rows_file, str(rows_file)])) == rows


def test_five_stories_are_enough(tmp_path):
    (row,) = read_tuples(save_jsonl(tmp_path / "a.jsonl", [dict.fromkeys(ROLES, "Two words")]))
    assert (row["id"], row["configs"], row["scores"], row["words"]["anchor"]) == (0, None, None, 2)


def test_a_runs_shards_hold_what_its_journal_accepts(judged_run):
    from_journal = list(read_tuples(judged_run))
    assert from_journal and list(read_tuples(sorted(judged_run.glob("tuples/*")))) == from_journal
    assert from_journal[-1]["provenance"].items() >= {"run": "run", "id": from_journal[-1]["id"]}.items()


def test_several_killed_runs_give_every_accepted_tuple(server, tmp_path):
    runs = [tmp_path / name for name in "ab"]
    for seed, run in enumerate(runs):
        run_on(server, run, seed=seed).run(1)
        behind = {path: path.read_bytes() for path in [*run.glob("tuples/*"), run / "manifest.json"]}
        run_on(server, run).run(3)
        for path, content in behind.items():
            path.write_bytes(content)
    for pairs in (False, True):
        found = [row["provenance"] for row in read_tuples([runs[0], runs[1] / "tuples", runs[0]], pairs=pairs)]
        assert [(row["run"], row["id"]) for row in found] == [(name, n) for name in "ab" for n in range(3)]


@pytest.mark.parametrize("nothing", [[], (), "", [""]])
def test_no_source_is_not_the_sample_data(nothing):
    with pytest.raises(StorygenError, match="is empty"):
        next(read_tuples(nothing))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"positive": ""}, "line 2: 'positive' is empty"),
        ({"id": "x"}, "line 2: id is 'x'"),
        ({"id": 2**63}, "Give a whole number"),
        ({"scores": {"anchor": {"theme": 9}}}, "line 2: scores.anchor.theme is 9"),
        ({"scores": [5]}, "not a mapping"),
        ({"configs": {"anchor": {"theme": "hubris"}}}, "line 2: configs.anchor.course is None"),
    ],
)
def test_a_bad_value_is_named(tmp_path, rows, change, message):
    with pytest.raises(StorygenError, match=re.escape(message)):
        list(read_tuples(save_jsonl(tmp_path / "a.jsonl", [rows[0], rows[1] | change])))


def test_a_newer_shard_is_refused(tmp_path, rows):
    schema = SCHEMA.with_metadata({METADATA_KEY: json.dumps({"format": SHARD_FORMAT + 1})})
    pq.write_table(pa.Table.from_pylist(rows, schema), tmp_path / "a.parquet")
    with pytest.raises(StorygenError, match="Upgrade storygen"):
        next(read_tuples(tmp_path))


@pytest.mark.parametrize("name", ["data/missing", "runs/missing.jsonl", "missing"])
def test_a_mistyped_path_is_not_looked_up_on_the_hub(hub, name):
    with pytest.raises(StorygenError, match="no such file or folder"):
        next(read_tuples(name))
    assert not hub.requests


def test_an_unknown_hub_dataset_is_named(hub):
    with pytest.raises(StorygenError, match="no dataset on the Hub"):
        next(read_tuples("me/missing"))
