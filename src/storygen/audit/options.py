"""Which options the accepted tuples were written to: the CUNI paper's Figures 3 to 8, and faults in the configs."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from storygen.audit.findings import MAX_EXAMPLES, Finding, Result, at_least, tuples
from storygen.dataset.spool import Row
from storygen.recipe.roles import ASPECTS, PIVOTS
from storygen.recipe.vocabulary import Vocabulary

# Figures show the commonest options, up to this many.
MAX_OPTIONS = 80


def option_name(vocabulary: Vocabulary, field: str, option: str) -> str:
    known = vocabulary[field].get(option)
    return known.name if known else option


class Options:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._pairs: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
        self._faults: dict[int, str] = {}

    def add(self, place: int, row: Row) -> None:
        if not (configs := row["configs"]):
            return
        for role, aspect in PIVOTS.items():
            self._pairs[aspect][configs["anchor"][aspect], configs[role][aspect]] += 1
        if fault := _config_fault(configs):
            self._faults[place] = fault

    def result(self) -> Result:
        if not self._pairs:
            return Result(None, [])
        measures, findings = {}, []
        for aspect, pairs in self._pairs.items():
            counts: Counter[str] = Counter()
            for (old, new), count in pairs.items():
                counts.update({old: count, new: 0})
            if counts.keys() <= self._vocabulary[aspect].keys():
                counts = Counter({option: counts[option] for option in self._vocabulary[aspect]})
            commonest = dict(counts.most_common(MAX_OPTIONS))
            shown = [option for option in counts if option in commonest]
            measures[aspect] = {
                "options": shown,
                "names": [option_name(self._vocabulary, aspect, option) for option in shown],
                "not_shown": len(counts) - len(shown),
                "counts": [counts[option] for option in shown],
                # A row for each option of the negative, a column for each option of the anchor.
                "pairings": [[pairs[old, new] for old in shown] for new in shown],
            }
            findings += _imbalance(aspect, counts)
        if self._faults:
            findings.append(
                Finding(
                    "wrong_configs",
                    f"The configs do not fit the roles in {tuples(len(self._faults))}: "
                    f"in one, {next(iter(self._faults.values()))}.",
                    "Mend or remove them: training takes its positives and negatives from the roles.",
                    list(self._faults)[:MAX_EXAMPLES],
                )
            )
        return Result(measures, findings)


def _config_fault(configs: Mapping[str, Mapping[str, str]]) -> str | None:
    for role in ("positive", *PIVOTS):
        for aspect in ASPECTS:
            changed = configs[role][aspect] != configs["anchor"][aspect]
            if changed != (PIVOTS.get(role) == aspect):
                return f"the {role} {'changes' if changed else 'keeps'} the anchor's {aspect}"
    return None


def _imbalance(aspect: str, counts: Counter[str]) -> list[Finding]:
    """Options are drawn uniformly, so chance alone gives neither three times an even share nor a fifth of it."""
    total, even = counts.total(), 1 / len(counts)
    ranked = counts.most_common()
    off = [
        f"{option} ({count / total:.1%})"
        for option, count in ranked
        if (count >= 5 and at_least(count, total, 3.3) > min(3 * even, 0.8))
        or 1 - at_least(total - count, total, 3.3) < even / 5
    ]
    if not off:
        return []
    return [
        Finding(
            "uneven_options",
            f"The anchors' {aspect} is far from an even {even:.1%} for each option: {', '.join(off[:5])}.",
            "Look at the yield by option, and reword the descriptions of those that fail, or take them out of vocab/.",
        )
    ]
