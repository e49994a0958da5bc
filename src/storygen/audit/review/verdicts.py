"""What people said of a row of the dataset."""

from collections import defaultdict
from dataclasses import dataclass, field

from storygen.audit.review.archive import Archive, latest_answers
from storygen.audit.review.items import RATING_COLUMNS, Answers, Item, story_hash
from storygen.dataset.sources import Source
from storygen.dataset.spool import Row
from storygen.recipe.roles import PIVOTS

# As in the paper's gates: 2 is where the scale's wording turns to failure.
FAILS_AT = 2


@dataclass
class Opinions:
    """Of one row. Each innermost mapping is by reviewer."""

    # By role and score, where the judge was asked the same.
    ratings: dict[tuple[str, str], dict[str, int]] = field(default_factory=lambda: defaultdict(dict))
    # Ratings of the aspect that a negative was to change. A low one is right.
    changed: list[int] = field(default_factory=list)
    # By item: the slot chosen.
    choices: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    chose_positive: list[bool] = field(default_factory=list)
    rejects: dict[str, bool] = field(default_factory=dict)

    @property
    def rejected(self) -> bool:
        return 2 * sum(self.rejects.values()) >= len(self.rejects) > 0

    def add(self, reviewer: str, item: Item, roles: dict[str, str], answers: Answers) -> None:
        faults = []
        for column, (slot, name) in RATING_COLUMNS.items():
            if column in answers and slot in roles:
                if PIVOTS.get(roles[slot]) == name:
                    self.changed.append(int(answers[column]))
                else:
                    self.ratings[roles[slot], name][reviewer] = int(answers[column])
                    faults.append(int(answers[column]) <= FAILS_AT)
        # A choice for a negative says nothing of the pair that is left without it.
        if "closer" in answers and "positive" in roles.values() and roles == item.roles:
            self.choices[item.id][reviewer] = choice = str(answers["closer"])
            self.chose_positive.append(roles.get(choice) == "positive")
            faults.append(not self.chose_positive[-1])
        if faults:
            self.rejects[reviewer] = self.rejects.get(reviewer, False) or any(faults)


class Verdicts:
    def __init__(self, source: Source) -> None:
        archive = Archive(source)
        self._by_anchor: dict[str, list[tuple[str, Item, Answers]]] = defaultdict(list)
        # Rated items that no row has matched so far.
        self.unmatched: set[str] = set()
        for reviewer, ratings in latest_answers(archive.imports).items():
            for item_id, answers in ratings.items():
                self.unmatched.add(item_id)
                if item := archive.items.get(item_id):
                    self._by_anchor[item.hashes["anchor"]].append((reviewer, item, answers))
        self.exist = bool(self.unmatched)

    def opinions_of(self, row: Row) -> Opinions | None:
        """None unless somebody has rated these very stories."""
        if not self.exist or row["anchor"] is None:
            return None
        opinions = Opinions()
        for reviewer, item, answers in self._by_anchor.get(story_hash(row["anchor"]), ()):
            roles = {slot: role for slot, role in item.roles.items() if row.get(role) is not None}
            if all(story_hash(row[role]) == item.hashes[slot] for slot, role in roles.items()):
                self.unmatched.discard(item.id)
                opinions.add(reviewer, item, roles, answers)
        return opinions if opinions.rejects else None

    def marked(self, row: Row) -> Row:
        """The row with its `review` column, which an export of an export keeps."""
        opinions = self.opinions_of(row)
        review = {"reviewers": len(opinions.rejects), "rejected": opinions.rejected} if opinions else row.get("review")
        return row | {"review": review}
