"""What a reviewer is told. The scales are those of the bundled judge's prompts."""

from collections.abc import Sequence

COHERENCE_SCALE = """\
5 = every event follows from what came before, and the story is complete
4 = clear and complete, with one small gap or oddity
3 = can be followed, but an important step is unexplained
2 = contradicts itself, is out of order or breaks off
1 = not a story"""

ASPECT_SCALE = """\
5 = unmistakable, and carried by the events
4 = clearly there, though one part is weak or missing
3 = recognisable, but another reading fits as well
2 = only hinted at, or only named or asserted without events to show it
1 = absent or contradicted"""

LIKENESS_SCALE = """\
5 = the same
4 = the same, but for one lesser part
3 = alike in the main, with a clear difference
2 = more different than alike
1 = unrelated or opposite"""

NO_BRIEF = "None: compare with the anchor."


def instructions(briefs: Sequence[str | None]) -> list[str]:
    aspects = "Columns that end in theme, course or outcome"
    by_brief = f"{aspects}: how well does that story show the one in the row's brief?\n{ASPECT_SCALE}"
    by_anchor = f"{aspects}{', in a row without a brief' * any(briefs)}: is that story's the same as the anchor's?"
    return [
        "Each row has three stories: an anchor, story A and story B. Some are flawed, and some differ on purpose. "
        "Work alone, and go by what a text shows, not by how well it is written.",
        "A story's theme is the idea that it explores, its course is the shape of its events, and its outcome is how "
        "things stand at the very end.",
        "closer: write A or B for the story that is more like the anchor in theme, course and outcome. Shared names, "
        "places, wording and length count for nothing.",
        f"Columns that end in coherence: does that story work as one story?\n{COHERENCE_SCALE}",
        *[by_brief] * any(briefs),
        *[f"{by_anchor}\n{LIKENESS_SCALE}"] * (not all(briefs)),
        "Write whole numbers from 1 to 5, and leave empty what you skip. Put your name in the reviewer column, once is "
        "enough, and any remark under notes. You may sort whole rows. Keep the header and the item column as they are.",
    ]
