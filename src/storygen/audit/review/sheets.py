"""Writing a sample as a spreadsheet in which every story stays text."""

from collections.abc import Sequence
from pathlib import Path

from storygen.audit.csv_files import write_rows
from storygen.audit.review.instructions import ASPECT_SCALE, COHERENCE_SCALE, LIKENESS_SCALE, NO_BRIEF, instructions
from storygen.audit.review.items import RATING_COLUMNS, STORY_COLUMNS
from storygen.audit.review.sampling import Shown

_EXCEL_CELL_CHARACTERS = 32_767
_WIDTHS = {"item": 15, "brief": 34, "notes": 30, **dict.fromkeys(STORY_COLUMNS.values(), 62)}

Cells = dict[str, str]


def write_sheet(path: Path, suffix: str, sample: Sequence[Shown]) -> None:
    briefed = any(shown.brief for shown in sample)
    # Without a brief, the anchor is the measure of the other two.
    ratings = [
        name for name, (slot, score) in RATING_COLUMNS.items() if briefed or slot != "anchor" or score == "coherence"
    ]
    names = ["item", *["brief"] * briefed, *STORY_COLUMNS.values(), "closer", *ratings, "notes", "reviewer"]
    rows = [
        {"item": shown.item.id, "brief": shown.brief or NO_BRIEF}
        | {column: shown.stories[slot] for slot, column in STORY_COLUMNS.items()}
        for shown in sample
    ]
    paragraphs = instructions([shown.brief for shown in sample])
    if suffix == ".xlsx":
        return _write_workbook(path, names, rows, paragraphs)
    # In a cell, so that the header stays the first row for any program that reads the file.
    names.insert(1, "instructions")
    rows[0]["instructions"] = "\n\n".join(paragraphs)
    write_rows(path, names, ([row.get(name) for name in names] for row in rows))


def _write_workbook(path: Path, names: list[str], rows: list[Cells], paragraphs: list[str]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet, wrapped = book.active, Alignment(wrap_text=True, vertical="top")
    sheet.title, sheet.freeze_panes = "Ratings", "B2"
    for column, name in enumerate(names, 1):
        letter, header = get_column_letter(column), sheet.cell(1, column, name)
        header.font = Font(bold=True)
        sheet.column_dimensions[letter].width = _WIDTHS.get(name, len(name) + 3)
        if name == "closer" or name in RATING_COLUMNS:
            header.fill = PatternFill("solid", fgColor="FFF2CC")
            scale = (
                COHERENCE_SCALE if name.endswith("coherence") else ASPECT_SCALE if "brief" in names else LIKENESS_SCALE
            )
            choices, hint = (
                ('"A,B"', "Which story is more like the anchor?") if name == "closer" else ('"1,2,3,4,5"', scale)
            )
            rule = DataValidation(type="list", formula1=choices, allow_blank=True, showInputMessage=True)
            # Excel refuses a workbook with a longer hint.
            rule.promptTitle, rule.prompt = "See the sheet Instructions", hint[:255]
            rule.add(f"{letter}2:{letter}{len(rows) + 1}")
            sheet.add_data_validation(rule)
        for number, row in enumerate(rows, 2):
            if text := row.get(name):
                if len(text) > _EXCEL_CELL_CHARACTERS:
                    text = text[: _EXCEL_CELL_CHARACTERS - 50] + " [cut here: a cell holds no more]"
                cell = sheet.cell(
                    number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text).translate({0xFFFE: 32, 0xFFFF: 32})
                )
                # openpyxl takes a leading = for a formula, and so would Excel once the cell is edited.
                cell.data_type, cell.quotePrefix, cell.alignment = "s", True, wrapped
    guide = book.create_sheet("Instructions")
    guide.column_dimensions["A"].width = 110
    for number, paragraph in enumerate(paragraphs, 1):
        guide.cell(number, 1, paragraph).alignment = wrapped
    book.save(path)
