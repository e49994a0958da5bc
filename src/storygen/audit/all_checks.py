"""Every check, in one pass over a source."""

import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from storygen.audit.duplicates import Duplicates
from storygen.audit.evaluation_overlap import EvaluationOverlap
from storygen.audit.findings import Finding, Result
from storygen.audit.named_options import Leaks
from storygen.audit.options import Options
from storygen.audit.review.figures import Review
from storygen.audit.rows import has_negatives, is_retelling, judged_rows
from storygen.audit.run_checks import failed_examples, funnel
from storygen.audit.sameness import sameness
from storygen.audit.scores import Scores
from storygen.audit.shortcuts import Shortcuts
from storygen.audit.targets import Targets, advised_export
from storygen.audit.words import tuple_words
from storygen.audit.yields import Yields
from storygen.dataset.sources import Source, run_of, source_name
from storygen.dataset.spool import Row, Spool
from storygen.recipe.vocabulary import Vocabulary, bundled_vocabulary

log = logging.getLogger("storygen")

SAMENESS_SAMPLE = 4000


@dataclass(frozen=True)
class Audit:
    # Plain JSON values. A section that does not apply to the source is None.
    measures: dict[str, Any]
    findings: list[Finding]
    # Places in the spool, by verdict.
    places: dict[str, list[int]]
    vocabulary: Vocabulary


def audit(source: Source, spool: Spool, evaluation: Sequence[str | Path] = ()) -> Audit:
    """Scores and yields cover every tuple of a run; the checks of the text cover the accepted ones."""
    overlap = EvaluationOverlap(evaluation) if evaluation else None
    store = run_of(source)
    vocabulary = store.recipe.vocabulary if store else bundled_vocabulary()
    scores, yields, options, leaks = Scores(), Yields(vocabulary), Options(vocabulary), Leaks(vocabulary)
    shortcuts, duplicates, targets, review = Shortcuts(), Duplicates(), Targets(), Review(source, store)
    places: dict[str, list[int]] = {"accepted": [], "rejected": [], "pending": []}
    ids = []
    for row in judged_rows(source, store):
        place = spool.append(row)
        ids.append(row["id"])
        places[row["verdict"]].append(place)
        scores.add(row, row["verdict"] == "accepted")
        review.add(place, row)
        if store:
            yields.add(row)
            targets.add_verdict(row)
        if row["verdict"] == "accepted":
            stories = tuple_words(row)
            options.add(place, row)
            leaks.add(place, row, stories)
            if has_negatives(row):
                shortcuts.add(place, stories, is_retelling(row))
            targets.add(stories)
            duplicates.add(stories)
            if overlap:
                overlap.add(place, stories)
        if len(ids) % 10_000 == 0:
            log.info("Read %s tuples.", f"{len(ids):,}")
    accepted, absent = places["accepted"], Result(None, [])
    sample = sorted(random.Random(0).sample(accepted, min(len(accepted), SAMENESS_SAMPLE)))
    counts, solved = funnel(store) if store else absent, shortcuts.result()
    results = {
        "funnel": counts,
        "failed_drafts": Result(failed_examples(store, counts.measures["failed_drafts"]), []) if store else absent,
        "yield": yields.result(),
        "scores": scores.result(),
        "options": options.result(),
        "shortcuts": solved,
        "targets": targets.result(solved.measures),
        "sameness": sameness({place: _written(spool[place]) for place in sample}) if accepted else absent,
        "leaks": leaks.result(),
        "duplicates": duplicates.result(accepted, ids) if accepted else absent,
        "evaluation_overlap": overlap.result(ids) if overlap else absent,
        "review": review.result(),
    }
    findings = [finding for result in results.values() for finding in result.findings]
    measures = {
        "source": source_name(source),
        "tuples": len(accepted),
        "export": advised_export(solved.measures) if accepted else None,
        "warnings": [_described(finding, ids) for finding in findings if not finding.is_note],
        "notes": [_described(finding, ids) for finding in findings if finding.is_note],
        **{name: result.measures for name, result in results.items()},
    }
    return Audit(measures, findings, places, vocabulary)


def _written(row: Row) -> Row:
    """A given story's habits are not the writer's."""
    return row | {"anchor": None} if is_retelling(row) else row


def _described(finding: Finding, ids: list[int]) -> dict[str, Any]:
    examples = [ids[place] for place in dict.fromkeys(finding.examples)]
    return {"code": finding.code, "message": finding.message, "remedy": finding.remedy, "examples": examples}
