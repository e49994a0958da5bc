import json
import random
import shutil
from collections import Counter

import pytest
from fake_server import FakeServer
from made_tuples import edited, made_tuples, save_jsonl, story, with_words_changed

import storygen
from storygen import StorygenError
from storygen.audit.page import browser_rows
from storygen.audit.reporting import report
from storygen.recipe.bundled import bundled
from storygen.recipe.roles import PIVOTS, ROLES
from storygen.recipe.vocabulary import bundled_vocabulary

slow = pytest.mark.slow


def warnings_of(result):
    return {warning["code"]: warning for warning in result["warnings"]}


@pytest.mark.parametrize(
    ("count", "seed"), [(1, 1), (5, 2), (20, 3), pytest.param(60, 4, marks=slow), pytest.param(600, 0, marks=slow)]
)
def test_clean_tuples_raise_no_warning(tmp_path, count, seed):
    result = report(save_jsonl(tmp_path / "a.jsonl", made_tuples(count, seed)), out=tmp_path / "a.html")
    assert (result["tuples"], result["warnings"]) == (count, [])


@pytest.mark.parametrize("name", ["paper_styles", "plot_summaries"])
@slow
def test_the_sample_data_raises_no_warning_but_its_shortcut_is_told(name):
    result = report(bundled(f"data/sample/{name}.jsonl"))
    assert result["warnings"] == []
    assert [note["code"] for note in result["notes"]] == ["negatives_share_wording"]


def exact_duplicates(rows):
    rows[50]["positive"] = rows[3]["anchor"].upper()
    return [3, 50]


def near_duplicates(rows):
    rows[60]["anchor"] = with_words_changed(rows[4]["anchor"], 25)
    return [4, 60]


def copied_stories(rows):
    rows[7]["negative_course"] = rows[7]["anchor"]
    rows[8]["positive"] = with_words_changed(rows[8]["anchor"], 25)
    return [7, 8]


def overlap_shortcut(rows):
    draw = random.Random(0)
    for row in rows:
        row |= {"positive": edited(draw, row["anchor"])} | {role: story(draw) for role in PIVOTS}


def length_shortcut(rows):
    draw = random.Random(0)
    for row in rows:
        row["negative_outcome"] += " " + story(draw, 90)


def repeated_openings(rows):
    for row in rows[::4]:
        row["positive"] = "In a " + row["positive"]
    return list(range(0, 80, 4))


def repeated_names(rows):
    for row in rows[::5]:
        row["anchor"] = row["anchor"].replace(".", " Elara.", 1)
    return list(range(0, 100, 5))


def repeated_phrases(rows):
    for row in rows[::5]:
        row["negative_theme"] += " It was a testament to the human spirit."
    return list(range(0, 100, 5))


def option_leaks(rows):
    for row in rows[:5]:
        outcome = bundled_vocabulary()["outcome"][row["configs"]["positive"]["outcome"]]
        row["positive"] += f" Outcome: {outcome.name}."
    return list(range(5))


def wrong_configs(rows):
    rows[9]["configs"]["negative_theme"] = rows[9]["configs"]["anchor"]
    return [9]


def uneven_options(rows):
    for row in rows[::3]:
        for role in ROLES:
            row["configs"][role]["theme"] = "obsession" if role == "negative_theme" else "hubris"


PLANTS = [
    *(exact_duplicates, near_duplicates, copied_stories, overlap_shortcut, length_shortcut),
    *(repeated_openings, repeated_names, repeated_phrases, option_leaks, wrong_configs, uneven_options),
]


@pytest.mark.parametrize("plant", PLANTS)
@slow
def test_a_planted_fault_raises_its_warning_and_no_other(tmp_path, rows, plant):
    planted = plant(rows)
    found = warnings_of(report(save_jsonl(tmp_path / "a.jsonl", rows)))
    assert list(found) == [plant.__name__]
    assert planted is None or found[plant.__name__]["examples"] == planted


@slow
def test_overlap_with_an_evaluation_file_is_found_even_if_edited_or_cut(tmp_path, rows, rows_file):
    draw = random.Random(1)
    triples = [{name: story(draw) for name in ("anchor_text", "text_a", "text_b")} for _ in range(20)]
    assert report(rows_file, evaluation=save_jsonl(tmp_path / "dev.jsonl", triples))["warnings"] == []
    triples[0]["text_a"] = with_words_changed(rows[11]["positive"], 12)
    triples[1]["text_b"] = rows[12]["positive"][:250]
    result = report(rows_file, evaluation=save_jsonl(tmp_path / "dev.jsonl", triples))
    assert warnings_of(result)["evaluation_overlap"]["examples"] == [11, 12]
    assert (result["evaluation_overlap"]["stories_found"], result["evaluation_overlap"]["stories"]) == (2, 60)


@slow
def test_figures_and_scores_count_what_the_rows_hold(rows, rows_file):
    result = report(rows_file)
    for role, aspect in PIVOTS.items():
        figure = result["options"][aspect]
        pairs = Counter((row["configs"]["anchor"][aspect], row["configs"][role][aspect]) for row in rows)
        assert figure["options"] == list(bundled_vocabulary()[aspect])
        assert figure["pairings"] == [[pairs[old, new] for old in figure["options"]] for new in figure["options"]]
        assert figure["counts"] == [sum(column) for column in zip(*figure["pairings"], strict=True)]
    themes = Counter(row["scores"][role]["theme"] for row in rows for role in ROLES)
    assert result["scores"]["by_name"]["theme"]["counts"] == [themes[score] for score in range(1, 6)]


def test_shortcuts_on_a_case_worked_out_by_hand(tmp_path):
    stories = dict(zip(ROLES, ["a b c d", "A, b: x!", "a b c d e", "a b y", "z"], strict=True))
    shortcuts = report(save_jsonl(tmp_path / "a.jsonl", [stories]))["shortcuts"]
    assert list(shortcuts["overlap"]["mean"].values()) == [0.4, 0.8, 0.4, 0]
    # A loss, a tie and a win.
    assert shortcuts["overlap"]["accuracy"] == shortcuts["length"]["accuracy"] == 0.5


@slow
def test_a_run_shows_its_funnel_and_the_option_that_fails(judged_run):
    result, status = report(judged_run), storygen.Run(judged_run).status()
    assert result["tuples"] == result["funnel"]["accepted"] == status.accepted
    assert sum(result["funnel"]["rejections"].values()) == status.rejected > 0
    assert result["funnel"]["tokens"] == status.tokens
    worst = result["yield"]["by_option"]["setting"][0]
    assert (worst["option"], worst["accepted"]) == (next(iter(bundled_vocabulary()["setting"])), 0)
    assert sum(option["decided"] for option in result["yield"]["by_option"]["theme"]) == 150


@slow
def test_low_yields_are_found():
    from storygen.audit.yields import Yields

    def codes(fails):
        yields = Yields(bundled_vocabulary())
        for row in rows:
            reason = fails(row)
            yields.add(row | {"verdict": "rejected" if reason else "accepted", "reason": reason})
        return {finding.code: finding.message for finding in yields.result().findings}

    rows, draw = made_tuples(600), random.Random(0)
    assert codes(lambda row: f"{draw.choice(ROLES)}: low_theme" if draw.random() < 0.5 else None) == {}
    assert list(codes(lambda row: "anchor: low_theme" if row["id"] % 10 else None)) == ["low_yield"]
    found = codes(
        lambda row: "negative_course: empty" if row["configs"]["negative_course"]["course"] == "bet" else None
    )
    assert "bet as a negative's new course (0 of" in found["low_yield_options"]


@slow
def test_a_run_with_only_anchors_has_a_report(tmp_path):
    with FakeServer() as server:
        storygen.Run(tmp_path / "run", writer_url=server.url, judge_url=server.url, progress=False).anchors(3)
    result = report(tmp_path / "run", out=tmp_path / "a.html")
    assert (result["tuples"], result["funnel"]["pending"], result["notes"][0]["code"]) == (0, 3, "unfinished_run")
    assert server.calls[0].story() in (tmp_path / "a.html").read_text()


@slow
def test_a_full_page_keeps_the_tuples_that_a_warning_points_to(tmp_path, rows, monkeypatch):
    monkeypatch.setattr(browser_rows, "MAX_BYTES", 30_000)
    exact_duplicates(rows)
    report(save_jsonl(tmp_path / "a.jsonl", rows), out=tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert 2 < page.count('"verdict":') < 10
    assert rows[3]["anchor"] in page and rows[50]["anchor"] in page


def test_the_page_never_replaces_what_is_read(tmp_path, rows_file):
    with pytest.raises(StorygenError, match=r"ends in \.html"):
        report(rows_file, out=rows_file)
    misnamed = shutil.copy(rows_file, tmp_path / "a.html")
    for source, evaluation in ((misnamed, ()), (rows_file, misnamed)):
        with pytest.raises(StorygenError, match="would be overwritten"):
            report(source, out=misnamed, evaluation=evaluation)


def test_a_read_only_folder_is_answered_with_out(tmp_path, rows_file, monkeypatch):
    # Modes do not bind root.
    monkeypatch.setattr("os.access", lambda path, mode: path != tmp_path)
    with pytest.raises(StorygenError, match=r"cannot be written in .* with --out"):
        report(rows_file, out=tmp_path / "new/a.html")


@slow
def test_the_command(cli, tmp_path, rows, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for row in rows:
        row["anchor"] = "\x1b[31mOnce upon a time \x1b[2J there " + row["anchor"]
    save_jsonl(tmp_path / "a.jsonl", rows[:20])
    done = cli("report", "a.jsonl", "--json")
    assert done.code == 0 and (tmp_path / json.loads(done.out)["page"]).is_file()
    done = cli("report", "a.jsonl", "--strict")
    assert done.code == 1 and "Warning: The same openings" in done.out and "\x1b" not in done.out
    assert "no such run" in cli("report").err
