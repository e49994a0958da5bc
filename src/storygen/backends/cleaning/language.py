"""Noticing a story that leaves the language of its prompt."""

import re

_SCRIPTS = [
    re.compile(f"[{letters}]+")
    for letters in (
        "\u3040-\u30ff\u3400-\u9fff",  # Chinese and Japanese
        "\uac00-\ud7af",  # Korean
        "\u0400-\u04ff",  # Cyrillic
        "\u0370-\u03ff",  # Greek
        "\u0590-\u06ff",  # Hebrew and Arabic
        "\u0900-\u0eff",  # South Asia, Thai and Lao
    )
]
_LONGEST_NAME = 6
_MENTIONED = re.compile(
    r'\([^()]{0,80}\)|"[^"]{0,40}"|\u201c[^\u201c\u201d]{0,40}\u201d|\*[^*]{0,40}\*|\u300c[^\u300d]{0,40}\u300d'
)
# The commonest words of English, and of other languages in the Latin alphabet.
_ENGLISH, _ABROAD = (
    frozenset(words.split())
    for words in (
        "the and of to was is he she it that his her with for i they had",
        "el la los las que y de del una por con se su le les et des du un une est il elle dans pour qui der die das "
        "und sie ein eine nicht zu den mit ist che di e per non não uma os com para em het een van en och att det się "
        "nie na ve bir yang dan",
    )
)
_ASKED_FOR = re.compile(
    r"\b(?:in|into|[Ll]anguage:?) (?:\w+ )?(?:(?:Chin|Japan|Canton|Portugu|Vietnam)ese|(?:Span|Pol|Swed|Dan|Turk)ish"
    r"|(?:Russ|Ukrain|Bulgar|Serb|Croat|Ital|Roman|Norweg|Indones|Pers)ian|Arabic|French|German|Dutch|Greek|Korean"
    r"|Hindi|Thai|Hebrew|Czech|Slovak|Catalan|Malay|Mandarin|Urdu|Bengali|Tamil|Farsi)\b"
)


def strays(text: str, prompt: str) -> bool:
    """A prompt allows any language that it uses or asks for. A foreign name or short quotation is always allowed."""
    scripts = [] if text.isascii() else [script for script in _SCRIPTS if _writes_in(script, text)]
    if any(not script.search(prompt) for script in scripts):
        return not _ASKED_FOR.search(prompt)
    words = text[:600].lower().split()
    abroad = sum(map(_ABROAD.__contains__, words))
    if abroad < max(4, len(words) / 7, 4 * sum(map(_ENGLISH.__contains__, words))):
        return False
    return sum(map(_ABROAD.__contains__, prompt.lower().split())) < 4 and not _ASKED_FOR.search(prompt)


def _writes_in(script: re.Pattern[str], text: str) -> bool:
    if not script.search(text):
        return False
    if sum(map(len, script.findall(text))) > len(text) / 4:
        return True
    unquoted = _MENTIONED.sub("", text)
    runs = list(script.finditer(unquoted))
    if any(re.search("[A-Za-z]$", unquoted[max(0, run.start() - 1) : run.start()]) for run in runs):
        return True
    # A single sign is a symbol, such as pi. A name has a capital or, in a script without them, is short.
    words = {run[0] for run in runs if len(run[0]) > 1 and not run[0][0].isupper()}
    return any(word.islower() for word in words) or sum(map(len, words)) > _LONGEST_NAME
