"""Track A decisions by an LLM, which is shown the candidates in both orders because it may favour one place."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from storygen.dataset.submission import DECISION_SUFFIXES, check_out, write_decisions
from storygen.errors import StorygenError
from storygen.inputs.given import Triples, as_triples
from storygen.judging.questioner import Answer, Questioner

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
) -> list[bool]:
    """For each triple, whether the pipeline's judge finds the first candidate closer, with `votes` in each order.

    `settings` changes the pipeline by dotted key, as in `{"judge.concurrency": 8}`.
    """
    if votes < 1:
        raise StorygenError(f"--votes: is {votes}. Give 1 or more.")
    path = None if out is None else check_out(out, DECISION_SUFFIXES, triples)
    rows = as_triples(triples, labelled=False)
    judge = Questioner("compare.jinja", pipeline, judge_url, judge_model, settings)
    orders = [
        {"anchor": row.anchor, "first": first, "second": second}
        for row in rows
        for first, second in [(row.a, row.b), (row.b, row.a)] * votes
    ]
    judge.prompt.check(orders[0], ("anchor", "first", "second"))
    with judge.ask([judge.prompt.render(order) for order in orders], _CHOICES, path) as answers:
        decisions = [_elect(answers[start : start + 2 * votes]) for start in range(0, len(answers), 2 * votes)]
        if path:
            write_decisions(path, decisions)
    return decisions


def _elect(answers: Sequence[Answer]) -> bool:
    """The majority; on a split vote the more confident side; failing that, the second candidate."""
    for_a = [1 if (answer["closer"] == 1) == (turn % 2 == 0) else -1 for turn, answer in enumerate(answers)]
    confidence = sum(side * answer["confidence"] for side, answer in zip(for_a, answers, strict=True))
    return (sum(for_a), confidence) > (0, 0)
