import gzip
import json
from types import SimpleNamespace

import pytest
from fake_batches import answered, expired, lines_of, result, save
from fake_server import JUDGE, WRITER, completion, failing_judge
from given_stories import save_stories, story
from helpers import records, rows, run_on

from storygen import Run, StorygenError
from storygen.backends import batch_files


@pytest.fixture
def made(directory, tmp_path):
    """A run, and its first round of three anchors with their results."""
    run, out = Run(directory, progress=False), tmp_path / "out"
    files = run.batch_export(out, 3)
    return SimpleNamespace(run=run, out=out, requests=lines_of(*files), results=answered(files), file=tmp_path / "r")


def finish(run, out, respond=None, **size):
    rounds = []
    while files := run.batch_export(out, **({} if rounds else size)):
        assert all(len({line["body"]["model"] for line in lines_of(file)}) == 1 for file in files)
        rounds.append(save(out.parent / f"results-{len(rounds)}.jsonl", answered(files, respond)))
        run.batch_import([rounds[-1]])
    return rounds


@pytest.mark.slow
@pytest.mark.parametrize("pipeline", ["paper", "efficient"])
def test_a_run_made_of_files_is_the_run_that_a_server_makes(server, directory, tmp_path, pipeline):
    server.respond = failing_judge(0.04)
    live = run_on(server, tmp_path / "live", pipeline=pipeline).run(4)
    run = Run(directory, pipeline=pipeline, writer_prices=(2, 4), judge_prices=(2, 4))
    rounds = finish(run, tmp_path / "out", server.respond, n=4)
    status = run.batch_import(rounds)
    assert rows(directory) == rows(tmp_path / "live") != [] and status.requests == live.requests
    assert status.cost == pytest.approx(sum(live.requests.values()) * 400e-6 / 2)
    assert not any((tmp_path / "out").iterdir())
    # All rounds at once, last first, rebuild the run.
    again = Run(tmp_path / "again", pipeline=pipeline)
    again.batch_export(tmp_path / "out", 4)
    again.batch_import(rounds[::-1])
    assert rows(tmp_path / "again") == rows(directory)


@pytest.mark.slow
def test_a_number_of_tuples_is_met_exactly(directory, tmp_path):
    unusable = iter(["Too short."] * 2)
    run = Run(directory, settings={"retries.attempts": 1})
    finish(run, tmp_path / "out", lambda call: next(unusable, None), tuples=4)
    status = Run(directory).status()
    assert (status.accepted, status.pending) == (4, 0) and status.rejected == 2


@pytest.mark.slow
def test_given_stories_become_pairs_and_then_tuples(directory, tmp_path):
    stories, out = save_stories(tmp_path / "stories.jsonl", range(3)), tmp_path / "out"
    Run(directory, stories=stories, pairs=True).batch_export(out)
    assert len(finish(Run(directory), out)) == 3 and not rows(directory)
    assert len(finish(Run(directory, pairs=False), out)) == 2
    assert [row["anchor"] for row in rows(directory)] == [story(number) for number in range(3)]


def test_a_servers_failure_costs_no_attempt_and_an_unusable_reply_costs_one(made, directory):
    first, second, third = made.requests
    cut = result(second, lambda call: completion("Once", finish="length"))
    file = save(made.file, [expired(first), cut, result(third), cut, result(first, lambda call: (500, "Oops"))])
    for _ in range(2):
        assert made.run.batch_import([file]).unusable_replies == {"writer: truncated": 1}
    assert len(records(directory)) == 2
    judging, (same, retry) = sorted(map(lines_of, made.run.batch_export(made.out)), key=len)
    assert same == first and retry["custom_id"] != second["custom_id"] and retry["body"] != second["body"]
    assert (judging[0]["body"]["model"], same["body"]["model"]) == (JUDGE, WRITER)


@pytest.mark.slow
def test_a_writer_that_never_works_gets_no_story_rejected(made):
    for _ in range(5):
        results = answered(made.run.batch_export(made.out), lambda call: (400, "Bad value"))
        assert made.run.batch_import([save(made.file, results)]).rejected == 0
    assert len(lines_of(*made.run.batch_export(made.out))) == 3


def test_a_refused_field_is_left_out_of_the_next_export(made):
    refusal = (400, "Unsupported parameter: 'temperature' is not supported with this model.")
    status = made.run.batch_import([save(made.file, [result(one, lambda call: refusal) for one in made.requests])])
    files = made.run.batch_export(made.out)
    assert not status.unusable_replies and not any("temperature" in line["body"] for line in lines_of(*files))
    assert made.run.batch_import([save(made.file, answered(files))]).dropped_fields == {"writer": ["temperature"]}


def test_a_writer_that_repeats_itself_is_named(made, caplog):
    made.run.batch_import(save(made.file, [result(one, lambda call: story(0, 125)) for one in made.requests]))
    assert "repeated a story 2 times" in caplog.text


def test_no_credit_is_named_after_the_answers_are_kept(made):
    broke = result(made.requests[0], lambda call: (402, "Insufficient credits"))
    with pytest.raises(StorygenError, match="credit"):
        made.run.batch_import([save(made.file, [broke, *map(result, made.requests[1:])])])
    assert made.run.status().anchors == 2


def test_the_wrong_file_changes_nothing_and_says_why(made, directory, tmp_path):
    other = answered(Run(tmp_path / "other", seed=1).batch_export(tmp_path / "other-out", 3))
    causes = {"answer nothing asked here": other, "requests, not results": made.requests, "r, line 1": [[1], "a", None]}
    for cause, lines in causes.items():
        with pytest.raises(StorygenError, match=cause):
            made.run.batch_import([save(made.file, lines)])
    with pytest.raises(StorygenError, match="does not exist"):
        made.run.batch_import([save(made.file, made.results), tmp_path / "typo.jsonl"])
    assert not records(directory) and made.run.batch_import([save(made.file, [])]).anchors == 0


@pytest.mark.parametrize(
    ("saved", "anchors"),
    [
        (lambda text: text.replace("\n", "\r\n\r\n").encode("utf-16"), 3),
        (lambda text: gzip.compress(text.encode("utf-8-sig")), 3),
        (lambda text: text[:-20].encode(), 2),
    ],
)
def test_results_as_they_are_saved(made, saved, anchors):
    made.file.write_bytes(saved(save(made.file, made.results).read_text()))
    assert made.run.batch_import([made.file]).anchors == anchors


def test_an_export_replaces_stale_requests_and_nothing_else(made, monkeypatch):
    (overwritten,) = made.out.iterdir()
    kept = {save(overwritten, made.results), save(made.out / "mine.jsonl", made.requests)}
    assert len(made.run.batch_export(made.out)) == 1
    assert list(made.run.batch_export(made.out, 5, max_requests=2).values()) == [2, 2, 1]
    monkeypatch.setattr(batch_files, "MAX_BYTES", limit := 3 * len(json.dumps(made.requests[0])))
    files = made.run.batch_export(made.out)
    assert sum(files.values()) == 5 and all(file.stat().st_size <= limit for file in files)
    assert set(made.out.iterdir()) == kept | set(files) and lines_of(overwritten) == made.results


def test_the_commands(cli, directory, tmp_path):
    out, here = tmp_path / "out", ("--dir", directory)
    assert "Say how much" in cli("batch", "export", "--out", out, *here).err
    assert "runs in process" in cli("batch", "export", "--n", 2, "--pipeline", "local", "--out", out, *here).err
    exported = cli("batch", "export", "--n", 2, "--out", out, *here)
    assert exported.code == 0 and exported.out.split() == list(map(str, out.iterdir()))
    save(out / "results.jsonl", answered(out.iterdir()))
    imported = cli("batch", "import", out, *here)
    assert imported.code == 0 and "2 new answers" in imported.err
    assert "2 anchors" in imported.out and f"Next: storygen batch export --out {out} --dir" in imported.out
