"""An item is one row of a sheet: an anchor and two candidates. Its key says which story has which role."""

import unicodedata
from typing import NamedTuple

from storygen.recipe.roles import STORY_SCORES
from storygen.recipe.sampler import digest

# A slot is a story's place in a row.
STORY_COLUMNS = {"anchor": "anchor", "a": "story_a", "b": "story_b"}
# Each column of ratings, with its slot and the score that it asks for.
RATING_COLUMNS = {f"{slot}_{name}": (slot, name) for slot in STORY_COLUMNS for name in STORY_SCORES}

# One reviewer's cells for one item, by column: ratings, `closer` and `notes`.
Answers = dict[str, int | str]


class Item(NamedTuple):
    # By slot. A story borrowed from another tuple has no role here.
    roles: dict[str, str]
    # By slot. Ratings go with the text, so they follow a tuple into exports and leave one that is written again.
    hashes: dict[str, str]

    @property
    def id(self) -> str:
        """Consonants only, which no spreadsheet turns into a number or a date."""
        hexadecimal = digest(*self.hashes.values(), *self.roles.items())[:12]
        return hexadecimal.translate(str.maketrans("0123456789ae", "ghjkmnpqrstv"))


def story_hash(story: str) -> str:
    return digest(*unicodedata.normalize("NFC", story).split())
