"""Every check, in one pass over a source."""

import logging
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from storygen.audit.duplicates import Duplicates
from storygen.audit.evaluation_overlap import EvaluationOverlap
from storygen.audit.findings import Finding, Result
from storygen.audit.named_options import Leaks
from storygen.audit.options import Options
from storygen.audit.sameness import sameness
from storygen.audit.scores import Scores
from storygen.audit.shortcuts import Shortcuts
from storygen.audit.words import tuple_words
from storygen.audit.yields import Yields
from storygen.dataset.readers import read_tuples
from storygen.dataset.run_rows import run_rows
from storygen.dataset.sources import Source, run_of, source_name
from storygen.dataset.spool import Spool
from storygen.generate.funnel import funnel_of
from storygen.generate.store import RunStore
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
    shortcuts, duplicates = Shortcuts(), Duplicates()
    places: dict[str, list[int]] = {"accepted": [], "rejected": [], "pending": []}
    ids = []
    accepted_rows = (row | {"verdict": "accepted", "reason": None} for row in ([] if store else read_tuples(source)))
    for row in run_rows(store) if store else accepted_rows:
        place = spool.append(row)
        ids.append(row["id"])
        places[row["verdict"]].append(place)
        scores.add(row, row["verdict"] == "accepted")
        if store:
            yields.add(row)
        if row["verdict"] == "accepted":
            stories = tuple_words(row)
            options.add(place, row)
            leaks.add(place, row, stories)
            shortcuts.add(stories)
            duplicates.add(stories)
            if overlap:
                overlap.add(place, stories)
        if len(ids) % 10_000 == 0:
            log.info("Read %s tuples.", f"{len(ids):,}")
    accepted, absent = places["accepted"], Result(None, [])
    sample = sorted(random.Random(0).sample(accepted, min(len(accepted), SAMENESS_SAMPLE)))
    results = {
        "funnel": _funnel(store) if store else absent,
        "yield": yields.result(),
        "scores": scores.result(),
        "options": options.result(),
        "shortcuts": shortcuts.result(accepted) if accepted else absent,
        "sameness": sameness({place: spool[place] for place in sample}) if accepted else absent,
        "leaks": leaks.result(),
        "duplicates": duplicates.result(accepted, ids) if accepted else absent,
        "evaluation_overlap": overlap.result(ids) if overlap else absent,
    }
    findings = [finding for result in results.values() for finding in result.findings]
    measures = {
        "source": source_name(source),
        "tuples": len(accepted),
        "warnings": [_described(finding, ids) for finding in findings if not finding.is_note],
        "notes": [_described(finding, ids) for finding in findings if finding.is_note],
        **{name: result.measures for name, result in results.items()},
    }
    return Audit(measures, findings, places, vocabulary)


def _funnel(store: RunStore) -> Result:
    funnel = funnel_of(store)
    findings = []
    if funnel.damage:
        message = f"The journal has damaged lines ({len(funnel.damage):,}), the first at {funnel.damage[0]}."
        findings.append(Finding("damaged_journal", message, "`storygen status` names the command that redoes them."))
    if funnel.pending or not funnel.anchors:
        message = f"The run is unfinished: {funnel.pending:,} pending. Only accepted tuples have their text checked."
        findings.append(Finding("unfinished_run", message, "`storygen status` names the next command.", is_note=True))
    return Result(asdict(funnel) | {"damage": funnel.damage[:100]}, findings)


def _described(finding: Finding, ids: list[int]) -> dict[str, Any]:
    examples = [ids[place] for place in dict.fromkeys(finding.examples)]
    return {"code": finding.code, "message": finding.message, "remedy": finding.remedy, "examples": examples}
