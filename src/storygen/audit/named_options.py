"""Stories that name their own theme, course or outcome instead of showing it."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from storygen.audit.findings import MAX_EXAMPLES, Finding, Result, share_of, tuples
from storygen.audit.rows import is_retelling
from storygen.audit.words import Words
from storygen.dataset.spool import Row
from storygen.recipe.option_mentions import quoted_options
from storygen.recipe.roles import ASPECTS
from storygen.recipe.vocabulary import Option, Vocabulary

# The share of tuples from which leaks are a fault: now and then a story has a "fall from grace" of its own accord.
LIMIT = 0.02


class Leaks:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._option = lru_cache(maxsize=4096)(self._look_up)
        self._checked = 0
        self._places: list[int] = []
        self._names: Counter[str] = Counter()

    def _look_up(self, aspect: str, option_id: str) -> tuple[Option, bytes]:
        """The option, and a word without which it cannot be named; that is quicker to look for."""
        name = option_id.replace("_", " ").title().replace(" Vs ", " vs ")
        option = self._vocabulary[aspect].get(option_id) or Option(name=name, description=name)
        return option, Words(option.name).words[-1]

    def add(self, place: int, row: Row, stories: Mapping[str, Words]) -> None:
        if not row["configs"] or is_retelling(row):
            return
        self._checked += 1
        named = set()
        for role in stories:
            config = row["configs"][role]
            own = [self._option(aspect, config[aspect]) for aspect in ASPECTS if config[aspect]]
            if possible := [option for option, word in own if word in stories[role].words]:
                named |= {option.name for option in quoted_options(row[role], possible)}
        if named:
            self._places.append(place)
            self._names.update(sorted(named))

    def result(self) -> Result:
        if not self._checked:
            return Result(None, [])
        count, share = len(self._places), share_of(len(self._places), self._checked)
        measures = {"tuples": count, "share": share, "options": dict(self._names.most_common(12))}
        if not count:
            return Result(measures, [])
        listed = ", ".join(f'"{name}"' for name, _ in self._names.most_common(3))
        finding = Finding(
            "option_leaks",
            f"A story names its own option in {tuples(count)} ({share:.1%}), such as {listed}.",
            "Set gates.option_names=true, and have the writer's prompts give descriptions without names.",
            self._places[:MAX_EXAMPLES],
            is_note=share < LIMIT or count < 2,
        )
        return Result(measures, [finding])
