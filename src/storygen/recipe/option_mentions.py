"""Option names that a writer has copied into its story."""

import re
from collections.abc import Iterable
from functools import lru_cache

from storygen.recipe.vocabulary import Option


def quoted_options(text: str, options: Iterable[Option]) -> list[Option]:
    """The options that `text` names as labels. A story may well hold a chase; it should not hold "The Chase"."""
    return [option for option in options if _label(option.name).search(text)]


@lru_cache(maxsize=1024)
def _label(name: str) -> re.Pattern[str]:
    words = re.findall(r"\w+", re.sub(r"^the\s+", "", name, flags=re.I))
    if len(words) > 1:
        spelt = [r"(?:vs|versus)" if word == "vs" else re.escape(word) for word in words]
        return re.compile(r"\b" + r"\W{1,3}".join(spelt) + r"\b", re.I)
    word = re.escape(words[0] if words else name)
    quoted = rf"(?i:[\"\u201c*](?:the )?{word}[\"\u201d*])"
    labelled = rf"(?i:\b(?:theme|course|course of action|outcome): (?:the )?{word}\b)"
    titled = rf"\b[Tt]he {word}\b(?! [A-Z])"
    return re.compile(f"{quoted}|{labelled}|{titled}")
