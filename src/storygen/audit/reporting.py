"""`storygen.report`: an audit as numbers and as a page."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from storygen.audit.all_checks import audit
from storygen.audit.outputs import check_outputs
from storygen.audit.page.render import render_page
from storygen.dataset.sources import Source, listed
from storygen.dataset.spool import spooling
from storygen.errors import StorygenError
from storygen.files import write_text


def report(
    source: Source, *, out: str | Path | None = None, evaluation: str | Path | Sequence[str | Path] = ()
) -> dict[str, Any]:
    """Audit a run, five-tuple files or a Hub dataset, and return what `storygen report --json` prints.

    `out` is the HTML page to write, if any. `evaluation` names files of stories or triples that the dataset
    should not overlap.
    """
    page = None if out is None else Path(out).expanduser()
    if page and (page.suffix.lower() not in (".html", ".htm") or page.is_dir()):
        raise StorygenError(f"{out}: the report is one HTML page. Name a file that ends in .html.")
    check_outputs([page] if page else [], source, listed(evaluation))
    with spooling() as spool:
        result = audit(source, spool, listed(evaluation))
        if page:
            write_text(page, render_page(result, spool))
    return result.measures | {"page": page and str(page)}
