"""The run's copy of the user's stories is never overwritten, and its loss is never silent."""

import shutil

import pytest
from fake_server import FakeServer
from given_stories import save_stories, story
from helpers import contents, rows, run_on

from storygen import Run, StorygenError
from storygen.generate.store import RunStore
from storygen.runs import intake


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Four stories, in two parts."""
    folder = tmp_path_factory.mktemp("given")
    with FakeServer() as server:
        for count in (2, 4):
            run_on(server, folder / "run", stories=save_stories(folder / "mine.jsonl", range(count))).run()
    return folder


def swap(first, second):
    data = first.read_bytes()
    first.write_bytes(second.read_bytes())
    second.write_bytes(data)


HARMS = {
    "first removed": lambda first, last, index: first.unlink(),
    "last removed": lambda first, last, index: last.unlink(),
    "cut short": lambda first, last, index: last.write_bytes(last.read_bytes().splitlines(keepends=True)[0]),
    "edited": lambda first, last, index: first.write_bytes(first.read_bytes().replace(b"Tale", b"Tile")),
    "swapped": lambda first, last, index: swap(first, last),
    "index removed": lambda first, last, index: index.unlink(),
    "index cut short": lambda first, last, index: index.write_text("{"),
    "all removed": lambda first, last, index: shutil.rmtree(index.parent),
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.slow
def test_a_loss_is_named_and_the_same_file_mends_it_for_free(made, server, directory, harm):
    shutil.copytree(made / "run", directory)
    HARMS[harm](*sorted((directory / "stories").iterdir()))
    before = contents(directory)
    for command in (Run.status, Run.run):
        with pytest.raises(StorygenError, match=r"stories: .* --from FILE"):
            command(run_on(server, directory))
    assert contents(directory) == before
    assert run_on(server, directory, stories=made / "mine.jsonl").run().accepted == 4
    assert (rows(directory), server.calls) == (rows(made / "run"), [])
    kept = set(contents(directory).values())
    assert all(data in kept for path, data in before.items() if path.suffix == ".jsonl")


def test_other_stories_never_take_the_place_of_lost_ones(made, server, directory, tmp_path):
    shutil.copytree(made / "run", directory)
    shutil.rmtree(directory / "stories")
    before = contents(directory)
    with pytest.raises(StorygenError, match="does not hold the stories"):
        run_on(server, directory, stories=save_stories(tmp_path / "other.jsonl", [0, 1, 3, 2])).run()
    assert contents(directory) == before


@pytest.mark.slow
def test_stories_keep_their_ids_across_parts_and_top_ups(directory, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "PART_SIZE", 4)
    for count in (5, 70):
        Run(directory, stories=save_stories(tmp_path / "mine.jsonl", range(count))).anchors()
    copy = RunStore.open(directory).stories
    assert [copy.story(number).text for number in reversed(range(70))] == [story(n) for n in reversed(range(70))]
