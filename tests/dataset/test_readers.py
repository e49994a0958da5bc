import csv
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from made_tuples import save_jsonl

from storygen import StorygenError
from storygen.dataset.readers import accepted_tuples, read_tuples
from storygen.dataset.schema import METADATA_KEY, SCHEMA, SHARD_FORMAT
from storygen.recipe.roles import ROLES


def test_the_default_is_the_sample_data():
    rows = list(read_tuples(None))
    assert len(rows) == 400
    assert list(rows[0]) == SCHEMA.names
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
    columns = [{name: row[name] for name in SCHEMA.names} for row in accepted_tuples(judged_run)]
    assert columns and list(read_tuples(judged_run)) == columns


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
