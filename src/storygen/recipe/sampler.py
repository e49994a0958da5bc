"""Configs as a pure function of seed, index, role and field, so that order and sharding cannot change them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2b

from storygen.errors import StorygenError
from storygen.recipe.roles import ASPECTS, FIELDS, NO_CONFIG, PIVOTS, Config
from storygen.recipe.settings import SamplerSettings
from storygen.recipe.vocabulary import Vocabulary

_VARIED = ("setting", "narration", "syntax")
# Draws of one config that may run into a forbidden pair. The later half lets a positive keep its anchor's style.
_TRIES = 400


def digest(*parts: object) -> str:
    """64 bits, as hex, that stand for a sequence of strings and numbers."""
    joined = "\x1f".join(map(str, parts))
    return blake2b(joined.encode("utf-8", "surrogatepass"), digest_size=8).hexdigest()


class Sampler:
    """Fields are drawn in order, each by weight among the options that those before it allow.

    With `given`, anchors are the user's stories, and only the setting and narration of their retellings are drawn.
    """

    def __init__(
        self,
        seed: int,
        settings: SamplerSettings,
        vocabulary: Vocabulary,
        hints: Mapping[str, Sequence[str]],
        given: bool = False,
    ) -> None:
        self._seed, self._settings, self._hints, self._given = seed, settings, hints, given
        self._weights = {
            field: {key: option.weight for key, option in options.items() if option.weight}
            for field, options in vocabulary.items()
        }
        self._even = {field for field, weights in self._weights.items() if len(set(weights.values())) == 1}
        # By field: its option, and the other field and option that rule it out.
        self._bans: dict[str, list[tuple[str, str, str]]] = {field: [] for field in FIELDS}
        for pair in settings.forbidden:
            one, other = pair.items()
            self._bans[one[0]].append((one[1], *other))
            self._bans[other[0]].append((other[1], *one))
        self.anchor = lru_cache(maxsize=4096)(self._anchor)

    def config(self, index: int, role: str, draft: int = 0) -> Config:
        anchor = self.anchor(index)
        if role == "anchor":
            return anchor
        if self._given:
            return self._restyled(anchor, ("setting", "narration"), index)
        if role == "positive":
            lengths = sorted((length, weight) for length, weight in self._settings.positive_lengths.items() if weight)
            return self._restyled(anchor._replace(length=self._weighed(lengths, index, role, "length")), _VARIED, index)
        return anchor._replace(**{PIVOTS[role]: self.pivot(index, role, draft)})

    def pivot(self, index: int, role: str, draft: int) -> str:
        """A negative's new option. A redraw avoids those drawn before, while there are others."""
        aspect, left = PIVOTS[role], list[str]()
        for draw in range(1 + (draft // self._settings.redraw_after if self._settings.redraw_after else 0)):
            left = left or self._others(aspect, self.anchor(index))
            chosen = self._pick(aspect, left, index, role, aspect, draw)
            left.remove(chosen)
        return chosen

    def hints(self, index: int, role: str, draft: int) -> dict[str, str]:
        return {
            name: phrases[self._number(index, role, "hint", name, draft) % len(phrases)]
            for name, phrases in self._hints.items()
        }

    def request_seed(self, index: int, role: str, step: str, draft: int, attempt: int) -> int:
        # 31 bits suit every server's integer type.
        return self._number(index, role, step, draft, attempt) % 2**31

    def _anchor(self, index: int) -> Config:
        if self._given:
            return NO_CONFIG
        for attempt in range(_TRIES):
            drawn = {"length": self._settings.anchor_length}
            for field in (*ASPECTS, *_VARIED):
                if not (allowed := self._allowed(field, drawn)):
                    break
                drawn[field] = self._pick(field, allowed, index, "anchor", field, *([attempt] if attempt else []))
            else:
                config = Config(**drawn)
                if all(self._others(aspect, config) for aspect in ASPECTS if self._bans[aspect]):
                    return config
        raise _too_strict("an anchor and a negative for each of its aspects")

    def _restyled(self, anchor: Config, fields: Sequence[str], index: int) -> Config:
        for attempt in range(_TRIES):
            drawn = {field: option for field, option in anchor._asdict().items() if field not in fields}
            for field in fields:
                allowed = self._allowed(field, drawn)
                may_stay = len(self._weights[field]) == 1 or 2 * attempt >= _TRIES
                others = [option for option in allowed if option != getattr(anchor, field)]
                if not (choices := others or (allowed if may_stay else [])):
                    break
                drawn[field] = self._pick(field, choices, index, "positive", field, attempt)
            else:
                return Config(**drawn)
        raise _too_strict("a positive")

    def _others(self, field: str, config: Config) -> list[str]:
        return [option for option in self._allowed(field, config._asdict()) if option != getattr(config, field)]

    def _allowed(self, field: str, drawn: Mapping[str, str]) -> list[str]:
        banned = {own for own, other, option in self._bans[field] if drawn.get(other) == option}
        return [option for option in self._weights[field] if option not in banned]

    def _pick(self, field: str, choices: Sequence[str], *where: object) -> str:
        if field in self._even:
            return choices[self._number(*where) % len(choices)]
        return self._weighed([(choice, self._weights[field][choice]) for choice in choices], *where)

    def _weighed(self, weights: Iterable[tuple[str, float]], *where: object) -> str:
        weights = list(weights)
        point = self._number(*where) / 2**64 * sum(weight for _, weight in weights)
        for choice, weight in weights:
            point -= weight
            if point < 0:
                return choice
        return weights[-1][0]

    def _number(self, *where: object) -> int:
        return int(digest(self._seed, *where), 16)


def _too_strict(what: str) -> StorygenError:
    return StorygenError(
        f"sampler.forbidden: leaves hardly any way to draw {what}. Forbid fewer pairs, or add options."
    )
