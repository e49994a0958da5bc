import io

import pytest
from fake_server import completion
from given_stories import save_stories
from helpers import run_on
from made_ratings import load_sheet
from made_tuples import load_jsonl

import storygen
from storygen import StorygenError
from storygen.dataset.readers import read_tuples

pytestmark = pytest.mark.slow


def retold(cli, server, directory, *flags):
    stories = save_stories(directory.parent / "mine.jsonl", [*range(6), "Too short.", 0])
    failed = []

    def respond(call):
        if call.judging and not failed:
            failed.append(call)
            return completion(call.scores(theme=1))

    server.respond = respond
    assert cli("run", "--from", stories, "--dir", directory, *server.flags, *flags).code == 0


@pytest.mark.parametrize("pairs", [False, True])
def test_report_export_review_and_push(cli, server, directory, tmp_path, hub, pairs):
    retold(cli, server, directory, "--set", "language=Czech", *["--pairs"] * pairs)
    found = storygen.report(directory, out=tmp_path / "a.html")
    assert (found["tuples"], sum(found["funnel"]["skipped"].values())) == (6, 2)
    [draft] = found["failed_drafts"]
    assert draft["fault"] == "low_theme" and draft["text"] in (tmp_path / "a.html").read_text()
    assert found["targets"]["pairs_accepted"] == {"value": 1, "at_least": 0.8, "met": True}
    assert "english_only" in [note["code"] for note in found["notes"]]
    printed = " ".join(cli("report", "--dir", directory).out.split())
    advice = "--format pairs" if pairs else "--format track-a --balanced"
    assert all(part in printed for part in (advice, "repeated 1", "positive: low_theme 1", "pairs accepted: 100%"))

    storygen.export(directory, out=tmp_path / "a.csv")
    storygen.export(tmp_path / "a.csv", out=tmp_path / "a.jsonl")
    for row, original in zip(load_jsonl(tmp_path / "a.jsonl"), read_tuples(directory, pairs=True), strict=True):
        assert row["source"]["title"] == f"Tale {row['id']}"
        assert all(row[name] == original[name] for name in ("outline", "provenance", "positive", "negative_theme"))
    assert storygen.report(tmp_path / "a.csv")["tuples"] == 6
    storygen.export_review(directory, out=tmp_path / "sheet.xlsx", n=4)
    assert all(
        line["story_a"] and line["story_b"] and "brief" not in line for line in load_sheet(tmp_path / "sheet.xlsx")
    )

    for data in (directory, tmp_path / "a.jsonl"):
        with pytest.raises(StorygenError, match="--source-license"):
            storygen.push("me/tales", data=data)
    assert not hub.requests
    card = storygen.push("me/tales", data=directory, source="https://example.org/tales", source_license="cc0-1.0")[
        "card"
    ]
    assert all(
        part in card for part in ("https://example.org/tales", "cc0-1.0", "6 pairs" if pairs else "6 five-tuples")
    )
    assert [row["source"]["id"] for row in read_tuples("me/tales", pairs=True)] == [f"s{n}" for n in range(6)]


def test_push_asks_at_a_terminal(cli, server, directory, monkeypatch):
    retold(cli, server, directory, "--pairs")
    monkeypatch.setattr("sys.stdin", io.StringIO("My tales\nmit\n"))
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    assert "- Source: `My tales`" in cli("push", "me/tales", "--dir", directory, "--dry-run").out


def test_a_run_of_drawn_pairs(server, directory, tmp_path):
    run_on(server, directory, pairs=True).run(3)
    found = storygen.report(directory, out=tmp_path / "a.html")
    assert (found["tuples"], found["shortcuts"], sum(found["options"]["theme"]["counts"])) == (3, None, 3)
    assert storygen.export(directory, out=tmp_path / "a.parquet")["tuples"] == 3
    assert "3 pairs" in storygen.push("me/tales", data=directory, dry_run=True)["card"]
