"""Configs as a pure function of seed, index, role and field, so that order and sharding cannot change them."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b

from storygen.recipe.roles import PIVOTS, Config
from storygen.recipe.settings import SamplerSettings
from storygen.recipe.vocabulary import Vocabulary


def digest(*parts: object) -> str:
    """64 bits, as hex, that stand for a sequence of strings and numbers."""
    joined = "\x1f".join(map(str, parts))
    return blake2b(joined.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


class Sampler:
    def __init__(
        self, seed: int, settings: SamplerSettings, vocabulary: Vocabulary, hints: Mapping[str, Sequence[str]]
    ) -> None:
        self._seed = seed
        self._settings = settings
        self._ids = {field: list(options) for field, options in vocabulary.items()}
        self._hints = hints

    def anchor(self, index: int) -> Config:
        drawn = {
            field: self._pick(ids, index, "anchor", field) for field, ids in self._ids.items() if field != "length"
        }
        return Config(**drawn, length=self._settings.anchor_length)

    def config(self, index: int, role: str, draft: int = 0, anchor: Config | None = None) -> Config:
        """`anchor` only saves drawing the anchor's config again."""
        anchor = anchor or self.anchor(index)
        if role == "anchor":
            return anchor
        if role == "positive":
            styles = {
                field: self._other(field, getattr(anchor, field), index, role, 0)
                for field in ("setting", "narration", "syntax")
            }
            return anchor._replace(**styles, length=self._positive_length(index))
        aspect = PIVOTS[role]
        redraws = draft // self._settings.redraw_after if self._settings.redraw_after else 0
        return anchor._replace(**{aspect: self._other(aspect, getattr(anchor, aspect), index, role, redraws)})

    def hints(self, index: int, role: str, draft: int) -> dict[str, str]:
        return {name: self._pick(phrases, index, role, "hint", name, draft) for name, phrases in self._hints.items()}

    def request_seed(self, index: int, role: str, step: str, draft: int, attempt: int) -> int:
        # 31 bits suit every server's integer type.
        return self._number(index, role, step, draft, attempt) % 2**31

    def _number(self, *where: object) -> int:
        return int(digest(self._seed, *where), 16)

    def _pick(self, choices: Sequence[str], *where: object) -> str:
        return choices[self._number(*where) % len(choices)]

    def _other(self, field: str, own: str, index: int, role: str, redraws: int) -> str:
        """Any option but `own`; a redraw also avoids those drawn before, while there are others."""
        left: list[str] = []
        for draw in range(redraws + 1):
            left = left or [option for option in self._ids[field] if option != own] or [own]
            chosen = self._pick(left, index, role, field, draw)
            left.remove(chosen)
        return chosen

    def _positive_length(self, index: int) -> str:
        weights = sorted((length, weight) for length, weight in self._settings.positive_lengths.items() if weight)
        point = self._number(index, "positive", "length") / 2**64 * sum(weight for _, weight in weights)
        for length, weight in weights:
            point -= weight
            if point < 0:
                return length
        return weights[-1][0]
