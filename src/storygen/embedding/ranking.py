"""A judge's rankings within groups of neighbouring stories, for `train`."""

import json
import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from storygen.dataset.submission import check_out, write_lines
from storygen.embedding.grouping import neighbour_groups, word_vectors
from storygen.errors import StorygenError, require_extra
from storygen.files import write_text
from storygen.inputs.given import Stories, as_corpus
from storygen.inputs.stories import stream_stories
from storygen.judging.questioner import Batch, Questioner
from storygen.judging.ranking import NEAREST, ranking_question, read_ranking
from storygen.recipe.overrides import overrides_from
from storygen.recipe.sampler import digest

if TYPE_CHECKING:
    from storygen.embedding.encoder import Encoder

logger = logging.getLogger("storygen")

RANKINGS_FORMAT = 1
_LARGEST_GROUP, _MOST_GROUPS = 30, 100


def rank(
    stories: Stories,
    *,
    out: str | Path | None = None,
    model: "str | Path | Encoder | None" = None,
    group_size: int = 12,
    groups_per_story: int = 2,
    longest: int = 8000,
    seed: int | None = None,
    column: str | None = None,
    mask_names: bool = True,
    judge_url: str | Sequence[str] | None = None,
    judge_model: str | None = None,
    pipeline: str | Path = "paper",
    settings: Mapping[str, Any] | None = None,
    batch: Batch | None = None,
) -> list[dict[str, Any]]:
    """A row for each group that the pipeline's judge ranked: its `ids`, its `stories`, and each id's three `nearest`.

    Neighbours are found by `model`, or else by shared words. Stories over `longest` characters are left out.
    With `out`, a .jsonl file, a stopped call resumes and a finished one is not paid for again.
    """
    if not NEAREST < group_size <= _LARGEST_GROUP:
        raise StorygenError(f"--group-size: is {group_size}. Give {NEAREST + 1} to {_LARGEST_GROUP}.")
    if not 1 <= groups_per_story <= _MOST_GROUPS:
        raise StorygenError(f"--groups-per-story: is {groups_per_story}. Give 1 to {_MOST_GROUPS}.")
    path = None if out is None else check_out(out, (".jsonl",), stories)
    judge = Questioner("rank.jinja", pipeline, judge_url, judge_model, overrides_from(settings, seed=seed), batch)
    seed, judge_name = judge.recipe.pipeline.seed, judge.recipe.pipeline.judge.model
    ids, texts = _read_corpus(stories, column, longest)
    judge.prompt.check({"stories": texts[:group_size]}, ("stories",))
    model_name = model and Path(getattr(model, "name", str(model))).name
    grouping = digest(model_name, mask_names, group_size, groups_per_story, seed, *texts)
    about = {"format": RANKINGS_FORMAT, "judge": judge_name, "grouping": grouping}

    kept = path.with_name(f"{path.name}.groups") if path else None
    under_way = bool(path and path.with_name(f"{path.name}.answers").exists())
    if path and (rows := _earlier_rows(path, about)) and not under_way:
        logger.info(f"{path} already holds these rankings, so nothing is asked.")
        return rows
    ordered = bool(path and any(path.with_name(f"{path.name}.pending").glob("*.ticket")))
    paid_for = under_way or ordered or bool(batch and batch.results)
    groups = _read_groups(kept, grouping, len(texts), paid_for) if kept else None
    if groups is None:
        draw = np.random.default_rng(int(digest(seed), 16))
        found = neighbour_groups(_vectors(texts, model, mask_names), group_size, groups_per_story, draw)
        groups = [draw.permutation(group).tolist() for group in found]
        if kept:
            # Another machine's rounding could give other groups, and the answers so far would then fit none.
            write_text(kept, json.dumps({"format": RANKINGS_FORMAT, "grouping": grouping, "groups": groups}))
    logger.info(f"Ranking {len(texts):,} stories in {len(groups):,} groups of {len(groups[0])}, one request for each.")

    with judge.ask([ranking_question(judge.prompt, [texts[n] for n in group]) for group in groups], path) as answers:
        rows = []
        for group, answer in zip(groups, answers, strict=True):
            if ranking := read_ranking(len(group), answer or {}):
                own = [ids[story] for story in group]
                nearest = {str(own[place]): [own[other] for other in others] for place, others in enumerate(ranking)}
                rows.append({"ids": own, "nearest": nearest, "stories": [texts[story] for story in group], **about})
        if path:
            write_lines(path, rows)
    if kept and len(rows) == len(groups):
        kept.unlink(missing_ok=True)
    return rows


def _read_corpus(source: Stories, column: str | None, longest: int) -> tuple[list[int | str], list[str]]:
    """Distinct stories with the source's ids, or with their rows' numbers where its ids do not tell them apart."""
    if isinstance(source, str | Path):
        stories = stream_stories(source, column, keep_unusable=True)
    else:
        stories = iter(as_corpus(source, column))
    usable: dict[str, tuple[str | None, int]] = {}
    left_out: Counter[str] = Counter()
    for number, story in enumerate(stories, 1):
        if story.problem or len(story.text) > longest:
            left_out[story.problem.replace("_", " ") if story.problem else f"over --longest {longest} characters"] += 1
        elif story.text in usable:
            left_out["repeated"] += 1
        else:
            usable[story.text] = story.id, number
    if left_out:
        logger.warning(f"Stories left out: {', '.join(f'{count:,} {why}' for why, count in left_out.items())}.")
    if len(usable) <= NEAREST:
        raise StorygenError(f"There are {len(usable)} usable stories, and a ranking needs {NEAREST + 1}. Add more.")
    names = [name for name, _ in usable.values() if name is not None]
    if len(set(names)) < len(usable):
        if names:
            logger.info("Some ids are missing or repeated, so stories go by their rows' numbers, from 1.")
        return [number for _, number in usable.values()], list(usable)
    numeric = all(re.fullmatch(r"0|[1-9][0-9]{0,14}", name) for name in names)
    return [int(name) if numeric else name for name in names], list(usable)


def _earlier_rows(path: Path, about: dict[str, Any]) -> list[dict[str, Any]]:
    """Rankings cost money, so a file that holds anything else is never replaced."""
    with suppress(ValueError, AttributeError, RecursionError):
        rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()] if path.exists() else []
        if all(about.items() <= row.items() for row in rows):
            return rows
    raise StorygenError(
        f"--out {path}: exists, and holds something other than this judge's rankings of these stories with these "
        "options. Name another file, or remove it."
    )


def _read_groups(path: Path, grouping: str, stories: int, needed: bool) -> list[list[int]] | None:
    """Those of an earlier call. They are `needed` once answers have been paid for."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        kept = json.loads(path.read_bytes())
        if (kept["format"], kept["grouping"]) == (RANKINGS_FORMAT, grouping):
            groups = kept["groups"]
            return groups if {story for group in groups for story in group} == set(range(stories)) else None
        if needed:
            raise StorygenError(
                f"{path}: the ranking under way has other stories or options, and its answers would be lost. Repeat "
                "its --from, --model, --group-size, --groups-per-story and --seed, or name another --out."
            )
    return None


def _vectors(texts: list[str], model: "str | Path | Encoder | None", mask_names: bool) -> np.ndarray:
    if model is None:
        logger.info("Finding neighbours by their shared words. With --model they are found by meaning.")
        return word_vectors(texts)
    require_extra("train")
    from storygen.embedding.encoder import Encoder
    from storygen.embedding.kept_vectors import KeptVectors

    encoder = model if isinstance(model, Encoder) else Encoder(model, mask_names=mask_names)
    return KeptVectors(encoder, texts, True).joined(np.float16)
