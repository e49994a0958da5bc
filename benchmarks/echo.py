"""How often the `local` writer echoes its options' wording, and how often its drafts pass, for each `echo_penalty`.

python benchmarks/echo.py PENALTY ... [--first N] [--tuples N] [--show]

A story echoes an option when twelve words in a row hold three content words of its cue, in any inflection.
"""

import argparse
import asyncio
from dataclasses import replace
from statistics import fmean

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from storygen.backends.asking import opened
from storygen.recipe.recipe import Recipe, load_recipe
from storygen.recipe.roles import ASPECTS
from storygen.recipe.task import Task
from storygen.recipe.wording import tokens

WINDOW, ECHOED = 12, 3


def stem(word: str) -> str:
    for ending in ("ing", "ed", "es", "s", "e"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word.removesuffix(ending)
    return word


def content_of(text: str) -> set[str]:
    return {stem(word) for word in tokens(text) if word not in ENGLISH_STOP_WORDS and len(word) > 2}


def reused(story: str, cue: str) -> float:
    """The share of the cue's content words that are anywhere in the story, which the penalty does not aim at."""
    content = content_of(cue) - {"hero"}
    return len(content & content_of(story)) / len(content)


def echoes(story: str, cue: str) -> bool:
    content, words = content_of(cue), [stem(word) for word in tokens(story)]
    return any(len(content.intersection(words[start : start + WINDOW])) >= ECHOED for start in range(len(words)))


async def drafts(recipe: Recipe, numbers: range) -> list[Task]:
    sampler = recipe.sampler
    tasks = [
        Task("write", role, sampler.config(number, role), number, hints=sampler.hints(number, role, 0))
        for number in numbers
        for role in ("anchor", "positive")
    ]
    async with opened(recipe, ["writer"]) as backends:
        replies = await asyncio.gather(*map(backends["writer"].answer, tasks))
    return [replace(task, step="story", story=reply.text) for task, reply in zip(tasks, replies, strict=True)]


async def measure(penalty: float, numbers: range, show: bool) -> None:
    recipe = load_recipe("local", {"writer.embedded.echo_penalty": penalty})
    written = [task for task in await drafts(recipe, numbers) if task.story]
    async with opened(recipe, ["judge"]) as backends:
        verdicts = await asyncio.gather(*map(backends["judge"].answer, written))
    echoed = [[echoes(task.story, recipe.options(task.config)[aspect].cue) for aspect in ASPECTS] for task in written]
    shares = [reused(task.story, recipe.options(task.config)[aspect].cue) for task in written for aspect in ASPECTS]
    passed = [min(verdict.scores.values()) > 2 for verdict in verdicts]
    for task, own, verdict in zip(written, echoed, verdicts, strict=True) if show else ():
        print(
            [recipe.options(task.config)[aspect].cue for aspect in ASPECTS], own, verdict.scores, task.story, sep="\n"
        )
    print(
        f"penalty {penalty}: of {len(written)} usable drafts, {sum(map(any, echoed))} echo an option "
        f"({fmean(map(fmean, echoed)):.0%} of their options), and {sum(passed)} pass the judge; "
        f"they reuse {fmean(shares):.0%} of their options' content words",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("penalties", nargs="+", type=float)
    parser.add_argument("--first", type=int, default=0, help="the number of the first tuple")
    parser.add_argument("--tuples", type=int, default=16, help="each gives an anchor and a positive")
    parser.add_argument("--show", action="store_true", help="print the drafts")
    arguments = parser.parse_args()
    for penalty in arguments.penalties:
        asyncio.run(measure(penalty, range(arguments.first, arguments.first + arguments.tuples), arguments.show))


if __name__ == "__main__":
    main()
