"""Each part of a recipe shapes only the side that sees it."""

import shutil

import pytest
import yaml
from helpers import ROOT, rows, run_on

from storygen import StorygenError
from storygen.recipe.fingerprint import Fingerprints, differences, shape
from storygen.recipe.recipe import SIDES, load_recipe
from storygen.recipe.snapshot import continuing, save_recipe


def edited_themes(folder, wording, home=ROOT):
    themes = yaml.safe_load((home / "vocab/theme.yaml").read_text())
    themes[0][wording] = "Put otherwise."
    (folder / "mine.yaml").write_text(yaml.safe_dump(themes))
    return {"vocab.theme": str(folder / "mine.yaml")}


@pytest.mark.parametrize(("name", "released"), [("paper", "1b2df1a782b00d55"), ("local", "acd2f54c973a7932")])
def test_released_fingerprints_stay(name, released):
    # The penalty is all that revision 2 of `local` adds.
    first_revision = {"writer.embedded.echo_penalty": 0} if name == "local" else {}
    assert Fingerprints.of(load_recipe(name, first_revision)).recipe == released


@pytest.mark.parametrize(
    ("name", "wording", "changed"),
    [
        ("local", "claim", ["judge"]),
        ("local", "cue", ["writer"]),
        ("paper", "claim", []),
        ("paper", "cue", []),
        ("paper", "description", ["writer"]),
    ],
)
def test_a_wording_changes_only_the_side_that_is_shown_it(tmp_path, name, wording, changed):
    first = load_recipe(name)
    save_recipe(first, tmp_path)
    later = continuing(load_recipe(name, edited_themes(tmp_path, wording)), tmp_path)
    assert [side for side in SIDES if differences(shape(first, side), shape(later, side))] == changed
    save_recipe(later, tmp_path)
    assert Fingerprints.of(load_recipe(tmp_path / "pipeline.yaml")) == Fingerprints.of(later)


@pytest.mark.slow
def test_a_claim_that_the_judge_reads_needs_a_redo_and_keeps_every_story(server, directory, tmp_path):
    (tmp_path / "judge.jinja").write_text("{{ theme.claim }} {{ story }}")
    settings = {"judge.prompts.story": str(tmp_path / "judge.jinja")}
    run_on(server, directory, settings=settings).run(1)
    before = rows(directory)
    edited = run_on(server, directory, pipeline="paper", settings=settings | edited_themes(tmp_path, "claim"))
    with pytest.raises(StorygenError, match=r"another judge\. Changed: vocab\.theme\.claim"):
        edited.judge()
    assert edited.judge(redo=True).requests == {"writer": 5, "judge": 16}
    assert rows(directory) == before


@pytest.mark.parametrize("pipeline", [None, "efficient"])
def test_a_released_run_takes_a_new_claim_and_pays_for_nothing_again(server, directory, tmp_path, pipeline):
    shutil.copytree(ROOT / "tests/fixtures/run_v1", directory)
    for settings in (edited_themes(tmp_path, "claim", directory / "recipe"), {}):
        assert run_on(server, directory, pipeline=pipeline, settings=settings).run(3).accepted == 2
    assert not server.calls
