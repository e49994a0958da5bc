"""Filling the page's template."""

from base64 import b64encode
from hashlib import sha256

from jinja2 import Environment, PackageLoader, StrictUndefined

from storygen.audit.all_checks import Audit
from storygen.audit.page.browser_rows import browser_data
from storygen.audit.review.figures import review_lines
from storygen.audit.targets import target_lines
from storygen.dataset.spool import Spool
from storygen.recipe.roles import FIELDS, ROLES

_LOADER = PackageLoader("storygen.audit.page", "templates")
_JINJA = Environment(loader=_LOADER, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_JINJA.filters |= {"number": "{:,}".format, "percent": "{:.1%}".format, "zip": zip}
_JINJA.globals |= {"review_lines": review_lines, "target_lines": target_lines}


def render_page(audit: Audit, spool: Spool) -> str:
    script, style = (_LOADER.get_source(_JINJA, name)[0] for name in ("browser.js", "page.css"))
    rows, shown = browser_data(audit, spool)
    return _JINJA.get_template("page.html").render(
        report=audit.measures,
        style=style,
        script=script,
        # The page's policy lets this script run and no other, whatever a story holds.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        rows=rows,
        shown=shown,
        total=len(spool),
        roles=ROLES,
        fields=FIELDS,
    )
