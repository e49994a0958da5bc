"""Made-up stories in the place of a user's own."""

import json
import random

_WORDS = [start + end for start in ("ca", "gi", "ho", "ju", "pe", "vo", "wa", "zu") for end in ("ly", "ng", "st", "x")]


def story(number, words=60):
    return f"Tale {number} {' '.join(random.Random(number).choices(_WORDS, k=words - 2))}."


def save_stories(path, stories):
    """`stories` are numbers, or texts."""
    rows = (
        {"id": f"s{one}", "title": f"Tale {one}", "url": f"https://example.org/{one}", "text": story(one)}
        if isinstance(one, int)
        else {"text": one}
        for one in stories
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path
