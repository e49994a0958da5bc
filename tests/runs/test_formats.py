"""A stored run of each released format must open, whole, in every later release. Never regenerate a fixture."""

import shutil

from helpers import ROOT, rows, run_on

from storygen import Run
from storygen.dataset.readers import read_tuples
from storygen.generate.store import RunStore

FIXTURE = ROOT / "tests/fixtures/run_v1"


def test_a_version_1_run_gives_its_shards_again_and_goes_on(server, directory):
    shutil.copytree(FIXTURE, directory)
    assert RunStore.open(directory).is_saved()
    status = Run(directory).status()
    assert (status.anchors, status.accepted, status.rejected, status.pending, status.damage) == (4, 2, 1, 1, [])
    shutil.rmtree(directory / "tuples")
    run_on(server, directory).run(3)
    assert (rows(directory), server.calls) == (rows(FIXTURE), [])
    assert run_on(server, directory).run(4).accepted == 3
    assert len(server.calls) == 9


def test_a_version_1_shard_is_read():
    first, second = read_tuples(FIXTURE / "tuples/block-000000.parquet")
    assert (first["id"], second["id"]) == (0, 2)
    assert first["scores"]["negative_outcome"]["pivot_quality"] == 5


def test_a_version_2_run_keeps_its_stories_and_pairs_and_goes_on(server, directory):
    fixture = FIXTURE.with_name("run_v2")
    shutil.copytree(fixture, directory)
    assert RunStore.open(directory).is_saved()
    stored = list(read_tuples([*fixture.glob("tuples/*"), *fixture.glob("pairs/*")], pairs=True))
    assert [(row["source"]["title"], bool(row["outline"]), bool(row["negative_theme"])) for row in stored] == [
        ("Tale 0", True, True),
        ("Tale 1", True, False),
    ]
    assert [row["positive"] for row in read_tuples(directory, pairs=True)] == [row["positive"] for row in stored]
    assert (run_on(server, directory).run(2).accepted, len(server.calls)) == (2, 6)
    assert rows(directory)[0] == rows(fixture)[0]
