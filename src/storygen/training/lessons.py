"""Steps that teach the whole vector: ranked stories, together with the other tellings of their plots."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from transformers import PreTrainedTokenizerBase

from storygen.embedding.lengths import count_tokens
from storygen.errors import StorygenError
from storygen.recipe.sampler import digest
from storygen.training.material import Material, Ranking
from storygen.training.settings import WHOLE_HEAD, TrainingSettings
from storygen.training.tuples import Tuples

logger = logging.getLogger("storygen")


class Lesson(NamedTuple):
    """One step."""

    stories: list[str]
    # A number for each story, which the tellings of one plot share.
    plots: list[int]
    # By places in `stories`: a story, its nearest in order, and its whole group.
    rankings: list[tuple[int, list[int], list[int]]]


@dataclass(frozen=True)
class Lessons:
    tellings: list[list[str]]
    rankings: list[Ranking]

    @property
    def counts(self) -> dict[str, int]:
        return {"retold": len(self.tellings), "rankings": len(self.rankings)}

    @property
    def fingerprint(self) -> str | None:
        if not self.tellings and not self.rankings:
            return None
        return digest(*self.tellings, *([stories, sorted(nearest.items())] for stories, nearest in self.rankings))

    def typical(self, count: int) -> list[str]:
        """So many stories, spread over the data and the same for every seed. Of a plot, its first telling."""
        ranked = (story for ranking in self.rankings for story in ranking.stories)
        return sorted({*ranked, *(texts[0] for texts in self.tellings)}, key=digest)[:count]

    def epochs(self, size: int, seed: int) -> Iterator[list[Lesson]]:
        """Lessons of about `size` plots. An epoch has every ranking once, and every plot's tellings together once."""
        random = np.random.default_rng([seed, size])
        while True:
            lessons = list(self._epoch(size, random))
            # A plot's other tellings come with its first group, so unshuffled, the last lessons would have few.
            yield [lessons[number] for number in random.permutation(len(lessons))]

    def _epoch(self, size: int, random: np.random.Generator) -> Iterator[Lesson]:
        plot_of = {text: number for number, texts in enumerate(self.tellings) for text in texts}
        waiting = dict.fromkeys(random.permutation(len(self.tellings)).tolist())
        groups: list[Ranking] = []
        for left, number in enumerate(random.permutation(len(self.rankings)), 1 - len(self.rankings)):
            groups.append(self.rankings[number])
            if sum(len(group.stories) for group in groups) >= size or not left:
                ranked = (plot_of[story] for group in groups for story in group.stories if story in plot_of)
                told = [plot for plot in dict.fromkeys(ranked) if plot in waiting]
                for plot in told:
                    del waiting[plot]
                yield self._lesson(groups, told, plot_of)
                groups = []
        # A plot alone has nothing to be told from.
        if len(waiting) > 1:
            for plots in np.array_split(list(waiting), max(1, round(len(waiting) / size))):
                yield self._lesson([], plots.tolist(), plot_of)

    def _lesson(self, groups: list[Ranking], plots: list[int], plot_of: dict[str, int]) -> Lesson:
        places: dict[str, int] = {}
        rankings = []
        for stories, nearest in groups:
            group = [places.setdefault(story, len(places)) for story in stories]
            rankings += [(group[own], [group[other] for other in others], group) for own, others in nearest.items()]
        for text in (text for plot in plots for text in self.tellings[plot]):
            places.setdefault(text, len(places))
        return Lesson(list(places), [plot_of.get(story, ~place) for story, place in places.items()], rankings)


def prepare_lessons(
    material: Material, tuples: Tuples, settings: TrainingSettings, tokenizer: PreTrainedTokenizerBase
) -> Lessons:
    """Tuples that retell given stories are lessons too, if there is a `whole` head to learn from them."""
    tellings = material.tellings + (tuples.tellings() if WHOLE_HEAD in settings.heads else [])
    stories = list({text for texts in (*tellings, *(group.stories for group in material.rankings)) for text in texts})
    limit = min(settings.data.max_tokens, tokenizer.model_max_length)
    too_long = {
        story for story, length in zip(stories, count_tokens(tokenizer, stories), strict=True) if length > limit
    }
    lessons = usable_lessons(tellings, material.rankings, too_long)
    if material.tuples is None and len(lessons.tellings) < 2 and not lessons.rankings:
        remedy = "Give two or more plots, each with two tellings, or a ranked group."
        if too_long:
            remedy = (
                f"{len(too_long):,} stories are over {limit} tokens: use summaries, or raise training.data.max_tokens."
            )
        raise StorygenError(f"--data: nothing is left to train on. {remedy}")
    return lessons


def usable_lessons(tellings: Sequence[list[str]], rankings: Sequence[Ranking], too_long: set[str]) -> Lessons:
    """Without the stories that are too long: cutting one would remove its outcome. Repeats count once."""
    merged: dict[str, list[str]] = {}
    for texts in tellings:
        merged.setdefault(texts[0], []).extend(texts)
    told = [[text for text in dict.fromkeys(texts) if text not in too_long] for texts in merged.values()]
    ranked = [_without(ranking, too_long) for ranking in rankings]
    lessons = Lessons([texts for texts in told if len(texts) > 1], [ranking for ranking in ranked if ranking.nearest])
    if tellings or rankings:
        logger.info(
            f"Read {len(told):,} retold plots and {len(ranked):,} ranked groups; left out {len(too_long):,} stories as "
            f"too long, {len(told) - len(lessons.tellings):,} plots without a second telling and "
            f"{len(ranked) - len(lessons.rankings):,} groups with nothing to rank."
        )
    return lessons


def _without(ranking: Ranking, unwanted: set[str]) -> Ranking:
    stories = [story for story in dict.fromkeys(ranking.stories) if story not in unwanted]
    moved = {ranking.stories.index(story): place for place, story in enumerate(stories)}
    nearest = {
        moved[own]: kept
        for own, others in ranking.nearest.items()
        if own in moved and len(stories) > 2 and (kept := [moved[other] for other in others if other in moved])
    }
    return Ranking(stories, nearest)
