"""Sheets filled in by a program. Every rating in the tests is made up: no person gave any of them."""

import csv

from openpyxl import load_workbook

from storygen.recipe.roles import ROLES, STORY_SCORES

SLOTS = {"anchor": "anchor", "a": "story_a", "b": "story_b"}


def load_sheet(path):
    if path.suffix == ".xlsx":
        names, *rows = load_workbook(path)["Ratings"].values
        return [dict(zip(names, row, strict=True)) for row in rows]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_sheet(path, sheet, *, title="", encoding="utf-8", **dialect):
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding=encoding, newline="") as file:
        file.write(title)
        writer = csv.DictWriter(file, list(sheet[0]), **dialect)
        writer.writeheader()
        writer.writerows(sheet)
    return path


def like_the_judge(sheet, rows):
    """Made-up answers that copy the judge's scores and choose the positive."""
    known = {row[role]: (role, row["scores"][role]) for row in rows for role in ROLES if row[role]}
    filled = []
    for line in sheet:
        answers = {"closer": "A" if known[line["story_a"]][0] == "positive" else "B"}
        for slot, column in SLOTS.items():
            scores = known[line[column]][1]
            answers |= {f"{slot}_{name}": int(scores[name]) for name in STORY_SCORES if scores[name]}
        filled.append(line | answers)
    return filled
