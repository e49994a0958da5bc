"""Keeping a small writer from words that it would copy, which no instruction does."""

from collections import Counter, defaultdict
from typing import Any

from storygen.recipe.recipe import Recipe
from storygen.recipe.roles import ASPECTS
from storygen.recipe.sentences import names_in
from storygen.recipe.task import Task
from storygen.recipe.vocabulary import Option
from storygen.recipe.wording import tokens

# A word that is shorter, or in more options than this, is plain language.
_STEM, _MOST_OPTIONS = 4, 3


class Steering:
    def __init__(self, recipe: Recipe, tokenizer: Any, pieces: list[str]) -> None:
        """`pieces` is the text of each token."""
        self._recipe, self._tokenizer = recipe, tokenizer
        self._settings = recipe.pipeline.writer.embedded
        options = [option for aspect in ASPECTS for option in recipe.vocabulary[aspect].values()]
        self._options_with = Counter(word for option in options for word in set(tokens(_wording(option))))
        self._tokens_by_stem = defaultdict(list)
        for token, piece in enumerate(pieces):
            if piece.startswith(" "):
                self._tokens_by_stem[piece[1:][:_STEM].lower()].append(token)

    def banned(self, task: Task) -> dict[tuple[int, ...], set[int]]:
        """The phrases to avoid, and every long run of tokens from the wording of the task's options."""
        runs = [self._tokens_of(phrase) for phrase in self._settings.avoid]
        if self._settings.max_copied_tokens:
            length = self._settings.max_copied_tokens + 1
            for option in self._shown(task, (*ASPECTS, "setting")):
                own = self._tokens_of(_wording(option))
                runs += [own[start : start + length] for start in range(len(own) - length + 1)]
        if self._recipe.given:
            runs += [self._tokens_of(name)[:1] for name in names_in(task.anchor or task.story or "")]
        banned = defaultdict(set)
        for *before, last in runs:
            banned[tuple(before)].add(last)
        return dict(banned)

    def echoes(self, task: Task) -> list[set[int]]:
        """For each of the task's options, the tokens that begin the words particular to it, in any inflection."""
        # A negative has a few sentences to show its change in, and half of them fail even with those words.
        if task.pivot:
            return []
        return [set().union(*map(self._beginnings, tokens(_wording(option)))) for option in self._shown(task, ASPECTS)]

    def _beginnings(self, word: str) -> set[int]:
        if len(word) < _STEM or self._options_with[word] > _MOST_OPTIONS:
            return set()
        return {*self._tokens_of(word)[:1], *self._tokens_by_stem[word[:_STEM]]}

    def _shown(self, task: Task, fields: tuple[str, ...]) -> list[Option]:
        options = self._recipe.options(task.config)
        idea = [self._recipe.vocabulary[task.pivot][task.idea]] if task.pivot and task.idea else []
        return [options[field] for field in fields if field in options] + idea

    def _tokens_of(self, phrase: str) -> list[int]:
        """The tokens of a phrase inside a text, which differ from those at its start."""
        lead = self._tokenizer.encode("a", add_special_tokens=False)
        return self._tokenizer.encode(f"a {phrase}", add_special_tokens=False)[len(lead) :]


def _wording(option: Option) -> str:
    return option.cue or option.description
