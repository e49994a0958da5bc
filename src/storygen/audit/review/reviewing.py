"""`storygen.export_review` and `storygen.import_review`."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from storygen.audit.outputs import check_outputs
from storygen.audit.review.answers import Ratings, is_sheet, read_sheet
from storygen.audit.review.archive import Archive, Import, latest_answers
from storygen.audit.review.figures import review_figures
from storygen.audit.review.sampling import draw_sample
from storygen.audit.review.sheets import write_sheet
from storygen.audit.rows import judged_rows
from storygen.dataset.sources import listed, run_of
from storygen.errors import StorygenError
from storygen.files import replacing
from storygen.recipe.sampler import digest
from storygen.recipe.vocabulary import bundled_vocabulary

log = logging.getLogger("storygen")

MAX_ROWS = 20_000


def export_review(source: str | Path, *, out: str | Path, n: int = 50, seed: int = 0) -> dict[str, Any]:
    """Write a blind sample of `n` tuples of a run or a file as an .xlsx or .csv sheet. Its key stays with the data."""
    path = Path(out).expanduser()
    if not 1 <= n <= MAX_ROWS:
        raise StorygenError(f"--n {n}: give a number of rows from 1 to {MAX_ROWS:,}.")
    if path.suffix.lower() not in (".xlsx", ".csv") or path.is_dir():
        raise StorygenError(f"{out}: a sheet is one file. Name one that ends in .xlsx or .csv.")
    archive = _archive(source)
    check_outputs([path], source)
    if path.exists() and path.stat().st_size and (not is_sheet(path) or is_sheet(path, filled=True)):
        raise StorygenError(f"{path}: holds ratings or other work, and would be overwritten. Choose another --out.")
    store = run_of(source)
    sample = draw_sample(
        judged_rows(source, store), n, seed, store.recipe.vocabulary if store else bundled_vocabulary()
    )
    if len(sample) < n:
        log.warning(f"There are only {len(sample):,} tuples to review, so the sheet has them all.")
    # The key comes first: ratings on a sheet without one would be wasted.
    archive.add_key(shown.item for shown in sample)
    with replacing(path) as temporary:
        write_sheet(temporary, path.suffix.lower(), sample)
    return {"path": str(path), "rows": len(sample), "key": str(archive.folders[0])}


def import_review(
    source: str | Path, sheets: str | Path | Sequence[str | Path], *, reviewer: str | None = None
) -> dict[str, Any]:
    """Keep the ratings in filled sheets with the data that they were drawn from; return what `report` has as `review`.

    A reviewer's name is `reviewer`, else the one in the sheet, else the file's. One bad cell stops every sheet.
    """
    archive = _archive(source)
    paths = list({Path(sheet).expanduser().resolve(): Path(sheet).expanduser() for sheet in listed(sheets)}.values())
    if not paths:
        raise StorygenError("No sheet is given. Name the files that the reviewers have filled in.")
    if not archive.items:
        raise StorygenError(
            f"{source}: has no key to a sheet. Name the data that the sheet was drawn from, with --dir or --data. "
            "If the key is lost, `storygen review export` with the same --n and --seed writes it again."
        )
    read = _read_all(paths, archive)
    stems = Counter(path.stem.casefold() for path in paths)
    imports, summary = list(archive.imports), []
    for path, by_name in read.items():
        if not by_name:
            log.warning(f"{path}: has no answers. Check that it was saved after it was filled in.")
        if reviewer and len(by_name) > 1:
            raise StorygenError(f"{path}: names several reviewers. Import it without --reviewer.")
        for name, ratings in by_name.items():
            sheet = digest(path.resolve())
            name = reviewer or name or _name_of_file(path, sheet, ratings, imports, stems[path.stem.casefold()] > 1)
            new = Import(reviewer=name.strip(), sheet=sheet, ratings=ratings)
            if is_new := _is_news(path, new, imports):
                imports.append(new)
            summary.append({"path": str(path), "reviewer": name, "rows": len(ratings), "new": is_new})
    if not summary:
        raise StorygenError("No sheet has an answer, so nothing was imported. Fill one in, save it, and import it.")
    for new in imports[len(archive.imports) :]:
        archive.add_import(new)
    return {"sheets": summary, **(review_figures(source, run_of(source)) or {})}


def _archive(source: str | Path) -> Archive:
    if not isinstance(source, str | Path) or not (archive := Archive(source)).folders:
        raise StorygenError(
            f"{source}: a review is kept with one run, file or folder on this machine. Check the path; "
            "`storygen export` makes one file of several sources or of a Hub dataset."
        )
    return archive


def _read_all(paths: list[Path], archive: Archive) -> dict[Path, dict[str | None, Ratings]]:
    read, problems = {}, []
    for path in paths:
        try:
            read[path] = read_sheet(path, archive.items)
        except StorygenError as error:
            problems.append(str(error))
    if problems:
        raise StorygenError("\n".join([*problems, "Nothing was imported."]))
    return read


def _name_of_file(path: Path, sheet: str, ratings: Ratings, imports: list[Import], shared: bool) -> str:
    """Reviewers often send a sheet back under the name that it came with, and one must not replace another."""
    if earlier := [one.reviewer for one in imports if one.sheet == sheet]:
        return earlier[-1]
    name = f"{path.resolve().parent.name}/{path.stem}" if shared else path.stem
    if _changes(latest_answers(imports).get(name.casefold(), {}), ratings):
        raise StorygenError(
            f"{path}: another file of this name gave other answers. Say whose these are with --reviewer NAME; "
            f"`--reviewer '{name}'` corrects the earlier ones."
        )
    return name


def _is_news(path: Path, new: Import, imports: list[Import]) -> bool:
    name, latest = new.reviewer.casefold(), latest_answers(imports)
    same_sheet = [one for one in imports if (one.sheet, one.reviewer.casefold()) == (new.sheet, name)]
    if same_sheet[-1:] == [new] or latest_answers([*imports, new]) == latest:
        return False
    if changed := _changes(latest.get(name, {}), new.ratings):
        log.warning(f"{path}: changes {changed:,} of the earlier answers of {new.reviewer}. Only the new ones count.")
    if twins := [other for other, ratings in latest.items() if other != name and ratings == new.ratings]:
        log.warning(f"{path}: has exactly the answers of {twins[0]}, and counts as another reviewer, {new.reviewer}.")
    return True


def _changes(earlier: Ratings, later: Ratings) -> int:
    return sum(
        earlier.get(item_id, {}).get(column, value) != value
        for item_id, answers in later.items()
        for column, value in answers.items()
    )
