"""Which options the accepted tuples were written to: the CUNI paper's Figures 3 to 8, and faults in the configs."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from storygen.audit.findings import MAX_EXAMPLES, Finding, Result, at_least, tuples
from storygen.dataset.spool import Row
from storygen.recipe.roles import ASPECTS, PIVOTS
from storygen.recipe.vocabulary import Option, Vocabulary

# Figures show the commonest options, up to this many.
MAX_OPTIONS = 80


def option_name(vocabulary: Vocabulary, field: str, option: str) -> str:
    known = vocabulary[field].get(option)
    return known.name if known else option


class Options:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._pairs: dict[str, Counter[tuple[str, str | None]]] = defaultdict(Counter)
        self._faults: dict[int, str] = {}

    def add(self, place: int, row: Row) -> None:
        if not (configs := row["configs"]) or not all(configs["anchor"][aspect] for aspect in ASPECTS):
            return
        for role, aspect in PIVOTS.items():
            self._pairs[aspect][configs["anchor"][aspect], configs[role][aspect] if row[role] else None] += 1
        if fault := _config_fault({role: config for role, config in configs.items() if row[role]}):
            self._faults[place] = fault

    def result(self) -> Result:
        if not self._pairs:
            return Result(None, [])
        measures, findings = {}, []
        for aspect, pairs in self._pairs.items():
            counts: Counter[str] = Counter()
            for (old, new), count in pairs.items():
                counts.update({old: count, new: 0} if new else {old: count})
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
            findings += _imbalance(aspect, counts, self._vocabulary[aspect])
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
    for role in configs:
        for aspect in ASPECTS:
            changed = configs[role][aspect] != configs["anchor"][aspect]
            if changed != (PIVOTS.get(role) == aspect):
                return f"the {role} {'changes' if changed else 'keeps'} the anchor's {aspect}"
    return None


def _imbalance(aspect: str, counts: Counter[str], known: Mapping[str, Option]) -> list[Finding]:
    """Chance alone gives an option neither three times its share of the weights nor a fifth of it."""
    weights = {option: known[option].weight if option in known else 1.0 for option in counts}
    total, whole = counts.total(), sum(weights.values())
    due = {option: weight / whole for option, weight in weights.items()}
    off = [
        f"{option} ({count / total:.1%} for {due[option]:.1%})"
        for option, count in counts.most_common()
        if (count >= 5 and at_least(count, total, 3.3) > min(3 * due[option], max(0.8, (1 + due[option]) / 2)))
        or 1 - at_least(total - count, total, 3.3) < due[option] / 5
    ]
    if not off:
        return []
    return [
        Finding(
            "uneven_options",
            f"The anchors' {aspect} is far from the shares that were to be drawn: {', '.join(off[:5])}.",
            "Look at the yield by option, and reword the descriptions of those that fail, or take them out of vocab/.",
        )
    ]
