"""Every rating here is made up by a program; no person gave any of them."""

import csv
import json
import shutil
from collections import Counter

import pytest
from made_ratings import like_the_judge, load_sheet, save_sheet
from made_tuples import load_jsonl, made_tuples, save_jsonl
from openpyxl import load_workbook

from storygen import StorygenError
from storygen.audit.reporting import report
from storygen.audit.review import instructions
from storygen.audit.review.agreement import agreement, best_threshold
from storygen.audit.review.reviewing import export_review, import_review
from storygen.dataset.run_rows import run_rows
from storygen.dataset.sources import run_of
from storygen.publish.exporting import export
from storygen.publish.hub.pushing import push
from storygen.recipe.bundled import bundled
from storygen.recipe.roles import ROLES

slow = pytest.mark.slow


@pytest.fixture
def rows():
    return made_tuples(16)


@pytest.fixture
def filled(tmp_path, rows, rows_file):
    export_review(rows_file, out=tmp_path / "blank.csv", n=10)
    return like_the_judge(load_sheet(tmp_path / "blank.csv"), rows)


@pytest.fixture
def no_figures(monkeypatch):
    """They take a second to import."""
    monkeypatch.setattr("storygen.audit.review.reviewing.review_figures", lambda *_: None)


def stored(rows_file):
    return {path.name: path.read_bytes() for path in rows_file.parent.glob("*.reviews/*")}


def stored_ratings(rows_file):
    return [json.loads(text)["ratings"] for name, text in sorted(stored(rows_file).items()) if "ratings" in name]


def test_a_sample_is_seeded_and_grows(tmp_path, rows_file):
    def items(n, seed, name="a.csv"):
        export_review(rows_file, out=tmp_path / name, n=n, seed=seed)
        return [line["item"] for line in load_sheet(tmp_path / name)]

    assert items(5, 0) == items(5, 0, "a.xlsx") != items(5, 1)
    assert set(items(5, 0)) < set(items(9, 0)) and len(items(99, 0)) == 16


@pytest.mark.parametrize("story", ["=1+1 and then", "+a", "-- Dear Ann", "@once", "#N/A is all", "bell\x07s"])
def test_stories_stay_text(tmp_path, rows, story):
    source = save_jsonl(tmp_path / "a.jsonl", [rows[0] | {"anchor": story, "configs": None}])
    for name in ("a.xlsx", "a.csv"):
        export_review(source, out=tmp_path / name)
    cell = load_workbook(tmp_path / "a.xlsx")["Ratings"]["B2"]
    assert (cell.data_type, cell.value) == ("s", story.replace("\x07", " "))
    assert load_sheet(tmp_path / "a.csv")[0]["anchor"] == "'" * (story[0] in "=+-@") + story


def test_the_scales_are_the_judges():
    drawn, given = (
        bundled(f"prompts/{name}.jinja").read_text() for name in ("story_judge", "grounded/retelling_judge")
    )
    assert instructions.COHERENCE_SCALE in drawn and instructions.ASPECT_SCALE in drawn
    assert instructions.LIKENESS_SCALE in given


@pytest.mark.parametrize(
    "how",
    [
        {"delimiter": ";", "title": "Ratings by Ann;;\n\n", "encoding": "cp1252"},
        {"delimiter": "\t", "encoding": "utf-16"},
        {"quoting": csv.QUOTE_ALL, "encoding": "utf-8-sig"},
    ],
)
def test_a_sheet_reads_the_same_however_it_is_saved(tmp_path, rows_file, filled, how, no_figures):
    del filled[3]["closer"], filled[4]["a_theme"]
    import_review(rows_file, save_sheet(tmp_path / "plain.csv", filled))
    typed = [line | {"b_theme": f" {line['b_theme']},0", "closer": f"story {line.get('closer')}"} for line in filled]
    typed[3]["closer"], typed[4]["a_theme"] = "?", "-"
    typed = [dict(reversed(line.items())) for line in reversed(typed)] + [{"item": "Mean", "a_theme": 4.4}]
    import_review(rows_file, save_sheet(tmp_path / "typed.csv", typed, **how))
    first, second = stored_ratings(rows_file)
    assert first == second and sum(map(len, first.values())) == 10 * 13 - 2


def test_every_bad_cell_is_named_and_nothing_is_imported(tmp_path, rows_file, filled):
    good = save_sheet(tmp_path / "good.csv", filled)
    filled[0]["closer"], filled[2]["a_theme"], filled[3]["b_course"], filled[4]["item"] = "both", 6, "3.5", "lost"
    filled[5]["anchor"] = filled[6]["anchor"]
    with pytest.raises(StorygenError) as caught:
        import_review(rows_file, [good, save_sheet(tmp_path / "bad.csv", filled, title="Title\n")])
    for named in ("G3: 'closer' is 'both'", "M5: 'a_theme' is '6'", "R6: 'b_course'", "A7: 'lost'", "D8: is another"):
        assert named in str(caught.value)
    assert stored_ratings(rows_file) == []


def test_nothing_is_lost_or_counted_twice(tmp_path, rows_file, filled, caplog, no_figures):
    sheet = save_sheet(tmp_path / "ann.csv", filled)
    import_review(rows_file, [sheet, sheet])
    before = stored(rows_file)
    for again in (sheet, save_sheet(tmp_path / "moved/ann.csv", filled)):
        assert not import_review(rows_file, again)["sheets"][0]["new"]
    export_review(rows_file, out=tmp_path / "blank.csv", n=10)
    assert stored(rows_file) == before
    for write in (export_review, export):
        with pytest.raises(StorygenError, match="would be overwritten"):
            write(rows_file, out=sheet)

    filled[0]["a_theme"] = 1
    with pytest.raises(StorygenError, match="Say whose these are"):
        import_review(rows_file, save_sheet(tmp_path / "bob/ann.csv", filled))
    import_review(rows_file, save_sheet(sheet, filled))
    assert "changes 1 of the earlier answers" in caplog.text
    assert stored(rows_file).items() > before.items()


def test_reviewers_are_told_apart(tmp_path, rows_file, filled, no_figures):
    same_name = [save_sheet(tmp_path / folder / "sheet.csv", filled) for folder in ("ann", "bob")]
    signed = save_sheet(tmp_path / "x.csv", [*filled[1:], filled[0] | {"reviewer": "Cy"}])
    both = save_sheet(tmp_path / "y.csv", [line | {"reviewer": name} for name in ("Di", "Ed") for line in filled])
    sheets = import_review(rows_file, [*same_name, signed, both])["sheets"]
    assert {one["reviewer"]: one["rows"] for one in sheets} == dict.fromkeys(
        ["ann/sheet", "bob/sheet", "Cy", "Di", "Ed"], 10
    )
    assert not import_review(rows_file, same_name[1])["sheets"][0]["new"]


def test_a_lost_key_is_written_again_and_a_damaged_file_is_named(tmp_path, rows_file, filled, no_figures):
    sheet, [key] = save_sheet(tmp_path / "ann.csv", filled), tmp_path.glob("*.reviews/key-*")
    key.write_bytes(key.read_bytes()[:50])
    with pytest.raises(StorygenError, match=r"key-00001.*is damaged"):
        import_review(rows_file, sheet)
    key.unlink()
    with pytest.raises(StorygenError, match="has no key"):
        import_review(rows_file, sheet)
    export_review(rows_file, out=tmp_path / "again.csv", n=10)
    assert import_review(rows_file, sheet)["sheets"][0]["rows"] == 10


@slow
def test_statistics_on_cases_worked_out_by_hand():
    # Observed agreement 0.7, by chance 0.5.
    pairs = [[(1, 1)]] * 20 + [[(1, 2)]] * 5 + [[(2, 1)]] * 10 + [[(2, 2)]] * 15
    found = agreement(pairs, 2)
    assert (found["kappa"], found["same"]["share"]) == (0.4, 0.7) and 0.1 < found["interval"][0] < 0.2
    assert agreement([[(5, 5)]] * 9, 5)["kappa"] is None
    scores = [1, 2, 3, 4, 5] * 10
    fit = best_threshold(scores, [score <= 3 for score in scores], 2)
    assert (fit["threshold"], fit["interval"], fit["agreement"]["share"]) == (3, [3, 3], 1)
    assert best_threshold([4, 5, 5], [False] * 3, 2)["threshold"] == 2


@slow
def test_what_people_reject_is_counted_left_out_and_told_on_the_card(tmp_path, rows, rows_file, filled):
    assert "checked by people" not in push("me/a", data=rows_file, dry_run=True)["card"]
    filled[0]["anchor_coherence"], filled[1]["closer"] = 2, "AB".replace(filled[1]["closer"], "")
    found = import_review(rows_file, save_sheet(tmp_path / "ann.csv", filled[:8]))
    assert found["accepted_that_people_reject"] == {"share": 0.25, "interval": [0.0715, 0.5907], "n": 8}
    assert (
        "8 of the 16 rows were checked by people, who rejected 2" in push("me/a", data=rows_file, dry_run=True)["card"]
    )
    assert "6 of the 14 rows" in push("me/a", data=rows_file, dry_run=True, drop_rejected=True)["card"]

    export(rows_file, out=tmp_path / "all.csv")
    for source in (rows_file, tmp_path / "all.csv"):
        assert export(source, out=tmp_path / "kept.jsonl", drop_rejected=True)["dropped"] == {"rejected_by_people": 2}
        kept = {row["anchor"] for row in load_jsonl(tmp_path / "kept.jsonl")}
        assert {row["anchor"] for row in rows} - kept == {line["anchor"] for line in filled[:2]}
    assert "6 of the 14 rows were checked" in push("me/a", data=tmp_path / "kept.jsonl", dry_run=True)["card"]

    save_jsonl(rows_file, [row | {"positive": row["positive"] + " Rewritten."} for row in rows])
    assert report(rows_file)["review"]["unmatched"] == 8
    assert "checked by people" not in push("me/a", data=rows_file, dry_run=True)["card"]


@slow
def test_a_run_is_reviewed_blind_through_the_commands(cli, tmp_path, judged_run):
    run = shutil.copytree(judged_run, tmp_path / "run")
    rows = list(run_rows(run_of(run)))
    assert cli("review", "export", "--dir", run, "--n", 40, "--out", tmp_path / "blank.xlsx").code == 0
    sheet, by_anchor = load_sheet(tmp_path / "blank.xlsx"), {row["anchor"]: row for row in rows}
    assert Counter(by_anchor[line["anchor"]]["verdict"] for line in sheet) == {"accepted": 30, "rejected": 10}
    assert all(line["story_a"] and line["story_b"] for line in sheet)
    assert 10 < sum(line["story_a"] == by_anchor[line["anchor"]]["positive"] for line in sheet) < 30
    stories = {row[role] for row in rows for role in ROLES}
    rest = str(
        [
            cell
            for tab in load_workbook(tmp_path / "blank.xlsx")
            for line in tab.values
            for cell in line
            if cell not in stories
        ]
    )
    assert not any(word in rest for word in ("positive", "negative_", "accepted", "rejected", "score"))

    filled = like_the_judge(sheet, rows)
    sheets = [save_sheet(tmp_path / f"{name}.csv", filled) for name in ("ann", "bob")]
    assert "Accepted rows that people reject" in cli("review", "import", *sheets, "--dir", run).out
    found = json.loads(cli("report", "--dir", run, "--json").out)["review"]
    assert (found["reviewers"], found["accepted_that_people_reject"]["share"], found["closer_is_positive"]["n"]) == (
        2,
        0,
        30,
    )
    assert found["with_judge"]["theme"]["kappa"] == found["between_reviewers"]["closer"]["kappa"] == 1
    assert found["thresholds"]["theme"]["threshold"] == 2
    assert "Agreement with the judge: theme" in (run / "report.html").read_text()
    assert "| Agreement between reviewers: closer | kappa 1.00" in push("me/a", data=run, dry_run=True)["card"]
