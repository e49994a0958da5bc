"""Writing CSV that a spreadsheet opens as it is meant."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

# Apostrophes that are there already get one more, so that a reader can always take one off.
_FORMULA = re.compile(r"'*\s*[=+@-]")


def write_rows(path: Path, names: Sequence[str], rows: Iterable[Sequence[Any]]) -> int:
    count = 0
    # Without the byte-order mark, Excel garbles accents.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        # Quotes everywhere, or a spreadsheet that also splits at semicolons would cut a story in two.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        csv.writer(file).writerow(names)
        for row in rows:
            writer.writerow([f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row])
            count += 1
    return count
