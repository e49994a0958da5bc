import pyarrow.parquet as pq
import pytest
from fake_server import completion
from given_stories import save_stories
from helpers import rows, run_on

from storygen.dataset.readers import read_tuples


def pair_rows(directory):
    return [row for path in sorted(directory.glob("pairs/*.parquet")) for row in pq.read_table(path).to_pylist()]


@pytest.mark.parametrize(("pipeline", "pair", "whole"), [("paper", 4, 13), ("efficient", 4, 10), ("grounded", 3, 9)])
@pytest.mark.slow
def test_negatives_are_skipped_and_added_later_with_nothing_repeated(
    cli, server, directory, tmp_path, pipeline, pair, whole
):
    given = ["--from", save_stories(tmp_path / "mine.jsonl", range(2))] * (pipeline == "grounded")
    cli("run", "--n", 1, "--pairs", "--pipeline", pipeline, *given, "--dir", directory, *server.flags)
    assert cli("run", "--n", 2, "--dir", directory).code == 0
    pairs = pair_rows(directory)
    assert (len(pairs), rows(directory), len(server.calls)) == (2, [], 2 * pair)
    assert [row["negative_theme"] for row in read_tuples(directory, pairs=True)] == [None, None]
    assert cli("run", "--no-pairs", "--dir", directory).code == 0
    assert (pair_rows(directory), len(server.calls)) == ([], 2 * whole)
    assert [row["positive"] for row in rows(directory)] == [row["positive"] for row in pairs]
    assert not (directory / "set-aside").exists()


@pytest.mark.slow
def test_whole_tuples_stay_when_a_run_turns_to_pairs(server, directory):
    run_on(server, directory).run(1)
    before = rows(directory)
    assert run_on(server, directory, pairs=True).run(tuples=3).accepted == 3
    assert (rows(directory), [row["id"] for row in pair_rows(directory)]) == (before, [1, 2])
    assert len(list(read_tuples(directory))) == 1


def test_a_pair_outlives_its_failed_negative(server, directory):
    run_on(server, directory, pairs=True).run(1)
    server.respond = lambda call: completion(call.scores(theme=1)) if call.judging else None
    assert run_on(server, directory, pairs=False).run().rejected == 1
    (row,) = pair_rows(directory)
    assert (row["negative_theme"], set(row["scores"]["negative_theme"].values())) == (None, {None})
