"""Whatever happens to one file of a run, no command destroys the only copy of a story, or reads short in silence."""

import json
import os
import shutil

import pyarrow.parquet as pq
import pytest
from fake_server import FakeServer
from helpers import contents, journal_files, rows, run_on

import storygen
from storygen import Run, StorygenError
from storygen.dataset.readers import read_tuples

IDS = [0, 1, 128]
WRITING = [
    "run --n 2",
    "anchors --n 2",
    "expand",
    "judge",
    "judge --redo",
    "estimate --n 2",
    "batch export --n 2 --out OUT.d",
]
READING = [
    "status",
    "preview",
    "report --json",
    "export --out OUT",
    "push me/data --dry-run",
    "review export --n 2 --out OUT.csv",
]
# Each file meets every command with STORYGEN_EXHAUSTIVE=1, and otherwise a different few for each harm.
EVERY = 1 if os.environ.get("STORYGEN_EXHAUSTIVE") else 4


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """Two runs of two blocks each, under different recipes."""
    folder = tmp_path_factory.mktemp("originals")
    with FakeServer() as server:
        for name, options in (("ours", {}), ("theirs", {"seed": 7, "settings": {"gates.thresholds.coherence": 3}})):
            run_on(server, folder / name, shard=(1, 2), **options).run(129)
            run_on(server, folder / name).run(2)
    return folder / "ours", folder / "theirs"


@pytest.fixture
def copy(originals, directory):
    return shutil.copytree(originals[0], directory)


def files(run):
    return sorted(path for path in run.rglob("*") if path.is_file() and path.parent.name != "locks")


def stories_kept(run):
    stories = set()
    for path in files(run):
        if path.suffix == ".jsonl":
            lines = (line for line in path.read_text(errors="replace").splitlines() if line.endswith('"}'))
            stories |= {json.loads(line).get("text") for line in lines}
        elif path.suffix == ".parquet" and path.read_bytes().endswith(b"PAR1"):
            table = pq.read_table(path)
            stories |= {*table["anchor"].to_pylist(), *table["negative_outcome"].to_pylist()}
    return stories


def remove(path, _):
    path.unlink()


def truncate(path, _):
    os.truncate(path, path.stat().st_size // 2)


def swap(path, theirs):
    shutil.copyfile(theirs, path)


@pytest.mark.slow
@pytest.mark.parametrize("harm", [remove, truncate, swap])
def test_each_file_harmed_in_turn(harm, originals, cli, server, hub, tmp_path):
    ours, theirs = originals
    true_anchors = [row["anchor"] for row in rows(ours)]
    for number, (file, other) in enumerate(zip(files(ours), files(theirs), strict=True)):
        name = file.relative_to(ours)
        # The vocabularies and prompts are all read in one way, so one command each is enough.
        step = len(WRITING + READING) if EVERY > 1 and len(name.parts) == 3 and name.parts[0] == "recipe" else EVERY
        for command in (WRITING + READING)[(number + len(harm.__name__)) % step :: step]:
            run, out = tmp_path / "run", tmp_path / "out.jsonl"
            shutil.rmtree(run, ignore_errors=True)
            for earlier in (out, tmp_path / "out.jsonl.csv"):
                earlier.unlink(missing_ok=True)
            shutil.copytree(ours, run)
            harm(run / name, other)
            before = stories_kept(run)
            words = command.replace("OUT", str(out)).split()
            result = cli(*words, "--dir", run, *(server.flags if command in WRITING else ()))
            case = f"{name}, {command}: {result.err}"
            assert before <= stories_kept(run), case
            if result.code or "Warning" in result.err:
                continue
            assert [row["anchor"] for row in read_tuples(run)] == true_anchors or command not in WRITING, case
            if out.exists():
                assert [json.loads(line)["anchor"] for line in out.read_text().splitlines()] == true_anchors, case
            if command.startswith("report"):
                assert json.loads(result.out)["tuples"] == len(IDS), case


@pytest.mark.parametrize("lost", ["journal", "journal/000001"])
def test_without_its_journal_a_run_is_refused_and_its_shards_are_read(copy, server, lost, caplog):
    shutil.rmtree(copy / lost)
    before = contents(copy)
    with pytest.raises(StorygenError, match=r"lacks the work in .*tuples/block-000001\.parquet"):
        run_on(server, copy).run(3)
    assert (contents(copy), server.calls) == (before, [])
    Run(copy).status()
    assert "cannot go on" in caplog.text
    assert [row["id"] for row in read_tuples(copy)] == [row["id"] for row in read_tuples(copy, pairs=True)] == IDS


@pytest.mark.parametrize("lost", ["journal", "journal/000001"])
def test_a_block_lost_with_its_shard_is_said(copy, lost, caplog):
    shutil.rmtree(copy / lost)
    (copy / "tuples/block-000001.parquet").unlink()
    assert [row["id"] for row in read_tuples(copy)] == [0, 1]
    assert "counts 3 accepted tuples, but the run's files hold only 2" in caplog.text


@pytest.mark.slow
def test_shards_alone_are_trained_on(judged_run, tmp_path):
    from tiny_models import quick, save_bert

    bert = save_bert(tmp_path / "bert", positions=512)
    shards = shutil.copytree(judged_run, tmp_path / "run", ignore=shutil.ignore_patterns("journal"))
    result = storygen.train(tmp_path / "model", data=shards, settings=quick(bert, steps=1))
    assert result["tuples"]["read"] == len(rows(judged_run))


def test_a_shard_is_set_aside_before_a_damaged_story_is_written_again(copy, server):
    path, before = journal_files(copy)[0], rows(copy)[:2]
    path.write_bytes(path.read_bytes().replace(b'"text":"', b'"text":"x', 1))
    server.respond = lambda call: None if call.judging else call.story().replace(" ", " very ", 3)
    assert run_on(server, copy).run(2).accepted == 3
    (kept,) = copy.glob("set-aside/*/block-000000.parquet")
    assert pq.read_table(kept).to_pylist() == before != rows(copy)[:2]


def test_without_its_header_a_run_keeps_its_recipe(copy, server):
    (copy / "run.json").unlink()
    before = contents(copy)
    with pytest.raises(StorygenError, match="written under another recipe"):
        run_on(server, copy, pipeline="efficient").run(2)
    assert contents(copy) == before
    assert (run_on(server, copy).run(2).accepted, server.calls, (copy / "run.json").exists()) == (3, [], True)


def test_the_journal_shows_that_a_header_and_recipe_are_another_runs(copy, originals, server):
    shutil.copy(originals[1] / "run.json", copy)
    shutil.copytree(originals[1] / "recipe", copy / "recipe", dirs_exist_ok=True)
    with pytest.raises(StorygenError, match="from the same run"):
        run_on(server, copy).run(2)
    assert [row["id"] for row in read_tuples(copy)] == IDS


def test_the_recipe_of_an_earlier_judge_is_kept(copy, server):
    server.models += ("other-judge",)
    earlier = (copy / "recipe/pipeline.yaml").read_text()
    run_on(server, copy, judge_model="other-judge").judge(redo=True)
    assert [path.read_text() for path in copy.glob("set-aside/*/recipe/pipeline.yaml")] == [earlier]
