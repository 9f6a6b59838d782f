"""CSV that a spreadsheet opens without running any of it."""

import csv
from collections.abc import Iterable, Sequence
from typing import TextIO

ENCODING = "utf-8-sig"  # Without the mark, Excel reads UTF-8 as the local code page.
FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write rows to a file opened with `newline=""`. Give numbers as numbers; None is empty.

    Text that would be read as a formula gets a leading apostrophe, as OWASP advises.
    """
    csv.writer(file).writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: object) -> object:
    if isinstance(cell, str) and (cell.lstrip().startswith(FORMULA_STARTS) or cell[:1].isspace()):
        return f"'{cell}"
    return cell
