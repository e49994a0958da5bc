import random

import pytest

from storygen import StorygenError
from storygen.inputs.text import TextFile, read_text

STORY = "Ines sells her ferry to pay for a bridge. The town forgets to invite her to the opening.\n"


def both_readings(folder, content):
    (path := folder / "a.txt").write_bytes(content)
    return {read_text(path, 10**7), "".join(TextFile(path))}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_one_or_two_accents_are_read_as_written(tmp_path, encoding):
    draw = random.Random(0)
    for _ in range(15):
        letters = list(STORY[: draw.randrange(12, len(STORY))])
        for accent in draw.sample("éëñüÉ\u2019—€œ", draw.choice([1, 2])):
            letters.insert(draw.randrange(len(letters) + 1), accent)
        assert both_readings(tmp_path, "".join(letters).encode(encoding)) == {"".join(letters)}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "text", ["", "café", STORY * 4000 + "Zoë", "„Der Fuß“, sagte er.\n", "x" * 8191 + "é and on"], ids=len
)
def test_an_accent_counts_wherever_it_stands(tmp_path, text, encoding):
    assert both_readings(tmp_path, text.encode(encoding)) == {text}


@pytest.mark.parametrize("word", ["café", "it\u2019s", "царь", "物語"])
def test_a_mixture_is_refused_at_its_first_line_that_is_not_utf8(tmp_path, word):
    old, new = "Zoë\n".encode("cp1252"), f"{word}\n".encode()
    for content, line in ((old + new, 1), (new + old, 2), (new * 50_000 + old, 50_001)):
        (tmp_path / "a.txt").write_bytes(content)
        with pytest.raises(StorygenError, match=f"line {line}: is not UTF-8"):
            list(TextFile(tmp_path / "a.txt"))
