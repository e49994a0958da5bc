"""Faultless five-tuples of any number, with the sample stories' word frequencies and the paper's configs."""

import json
import random
import re
from functools import cache

from storygen.dataset.readers import read_tuples
from storygen.dataset.schema import score_names
from storygen.recipe.recipe import load_recipe
from storygen.recipe.roles import PIVOTS, ROLES

WORDS_BY_LENGTH = {"short": 125, "medium": 250, "long": 400}


@cache
def _words():
    return [
        word for row in read_tuples() for word in re.findall(r"\b[a-z]{2,}\b", f"{row['anchor']} {row['positive']}")
    ]


@cache
def _sampler():
    return load_recipe("paper").sampler


def story(draw, words=125):
    hero = "".join(draw.choices(["ka", "lo", "mi", "ren", "su", "tor", "va", "zed", "ob", "ny"], k=4)).title()
    sentences = []
    for _ in range(max(1, round(words * draw.uniform(0.8, 1.2) / 14))):
        sentence = draw.choices(_words(), k=draw.randint(10, 16))
        sentence.insert(draw.randrange(6), hero)
        sentences.append(" ".join([sentence[0].title(), *sentence[1:]]) + ".")
    return " ".join(sentences)


def edited(draw, anchor):
    """The anchor with its second half written anew."""
    words = anchor.split()
    return " ".join([*words[: len(words) // 2], story(draw, len(words) // 2)])


def made_tuple(number, seed=0):
    draw = random.Random(f"{seed} {number}")
    configs = {role: _sampler().config(number + 10**6 * seed, role)._asdict() for role in ROLES}
    row = {"id": number} | {role: story(draw, WORDS_BY_LENGTH[configs[role]["length"]]) for role in ROLES[:2]}
    row |= {role: edited(draw, row["anchor"]) for role in PIVOTS}
    scores = {role: {name: draw.choices([3, 4, 5], [1, 20, 40])[0] for name in score_names(role)} for role in ROLES}
    return row | {"configs": configs, "scores": scores, "attempts": None, "words": None}


@cache
def _made(number, seed):
    return json.dumps(made_tuple(number, seed))


def made_tuples(count, seed=0):
    return [json.loads(_made(number, seed)) for number in range(count)]


def with_words_changed(text, every):
    return " ".join("zzz" if place % every == every - 1 else word for place, word in enumerate(text.split()))


def save_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def load_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]
