"""Track A decisions by an LLM, which is shown the candidates in both orders because it may favour one place."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from storygen.dataset.submission import DECISION_SUFFIXES, check_out, write_decisions
from storygen.errors import StorygenError
from storygen.inputs.given import Triples, as_triples
from storygen.judging.questioner import Answer, Batch, Questioner, choice_question

log = logging.getLogger("storygen")

_CHOICES = {"closer": (1, 2), "confidence": (1, 2, 3, 4, 5)}


def compare_by_llm(
    triples: Triples,
    *,
    out: str | Path | None = None,
    votes: int = 1,
    judge_url: str | Sequence[str] | None = None,
    judge_model: str | None = None,
    pipeline: str | Path = "paper",
    settings: Mapping[str, Any] | None = None,
    batch: Batch | None = None,
) -> list[bool]:
    """For each triple, whether the pipeline's judge finds the first candidate closer, with `votes` in each order.

    `settings` changes the pipeline by dotted key, as in `{"judge.concurrency": 8}`.
    """
    if votes < 1:
        raise StorygenError(f"--votes: is {votes}. Give 1 or more.")
    path = None if out is None else check_out(out, DECISION_SUFFIXES, triples)
    rows = as_triples(triples, labelled=False)
    judge = Questioner("compare.jinja", pipeline, judge_url, judge_model, settings, batch)
    orders = [
        {"anchor": row.anchor, "first": first, "second": second}
        for row in rows
        for first, second in [(row.a, row.b), (row.b, row.a)] * votes
    ]
    judge.prompt.check(orders[0], ("anchor", "first", "second"))
    with judge.ask([choice_question(judge.prompt.render(order), _CHOICES) for order in orders], path) as answers:
        ballots = [answers[start : start + 2 * votes] for start in range(0, len(answers), 2 * votes)]
        if blank := [str(number) for number, ballot in enumerate(ballots, 1) if not any(ballot)]:
            log.warning(f"{len(blank):,} triples got no vote and go to text_b, as ties do: {', '.join(blank[:20])}.")
        decisions = [_elect(ballot) for ballot in ballots]
        if path:
            write_decisions(path, decisions)
    return decisions


def _elect(answers: Sequence[Answer | None]) -> bool:
    """The majority; on a split vote the more confident side; failing that, the second candidate."""
    cast = [(1 if (one["closer"] == 1) == (turn % 2 == 0) else -1, one) for turn, one in enumerate(answers) if one]
    return (sum(side for side, _ in cast), sum(side * one["confidence"] for side, one in cast)) > (0, 0)
