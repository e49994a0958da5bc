"""Filling the page's template."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from storygen.audit.all_checks import Audit
from storygen.audit.page.browser_rows import browser_data
from storygen.dataset.spool import Spool
from storygen.recipe.roles import FIELDS, ROLES


def render_page(audit: Audit, spool: Spool) -> str:
    jinja = Environment(
        loader=PackageLoader("storygen.audit.page", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters |= {"number": "{:,}".format, "percent": "{:.1%}".format, "zip": zip}
    script = _asset("browser.js")
    rows, shown = browser_data(audit, spool)
    return jinja.get_template("page.html").render(
        report=audit.measures,
        style=_asset("page.css"),
        script=script,
        # The page's policy lets this script run and no other, whatever a story holds.
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        rows=rows,
        shown=shown,
        total=len(spool),
        roles=ROLES,
        fields=FIELDS,
    )


def _asset(name: str) -> str:
    return (files("storygen.audit.page") / "templates" / name).read_text(encoding="utf-8")
