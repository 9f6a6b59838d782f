"""A table of figures from many systems, with oracle and overlapping results marked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sidtool.evaluation.significance import mean_and_deviation
from sidtool.report import results
from sidtool.report.plots import Panel, Series
from sidtool.report.sheets import Cell, Sheet


@dataclass(frozen=True)
class Reading:
    """A cell's value, and what must be said beside it."""

    value: Cell
    interval: Sequence[float] | None = None
    marks: tuple[str, ...] = ()  # "oracle", "overlap"
    pooled: bool | None = None
    size: tuple[int, int] | None = None  # Speakers and trials.


def grid(
    name: str,
    corner: str,
    rows: Sequence[Cell],
    columns: Sequence[str],
    readings: Sequence[Sequence[Reading]],
    *,
    formats: Sequence[str],
    runs: int,
    summary: bool,
) -> tuple[Sheet, Panel]:
    """The table and chart panel of `readings[row][column]`.

    A mark that a whole column has goes in its heading, any other in its row's. `summary` adds the
    columns' means and deviations.
    """
    down = list(zip(*readings, strict=True))
    everywhere = [set.intersection(*(set(cell.marks) for cell in column)) for column in down]
    headings = [str(_marked(*pair)) for pair in zip(columns, everywhere, strict=True)]
    body: list[list[Cell]] = []
    for label, cells in zip(rows, readings, strict=True):
        marks = {m for c, said in zip(cells, everywhere, strict=True) for m in set(c.marks) - said}
        body.append([_marked(label, marks), *(cell.value for cell in cells)])
    flat = [cell for cells in readings for cell in cells]
    kinds = {results.kind({"pooled": cell.pooled}) for cell in flat if cell.pooled is not None}
    title = ", ".join(filter(None, [name, " and ".join(sorted(kinds))]))
    sizes = {cell.size for cell in flat if cell.size}
    notes = [f"{size[0]} speakers, {size[1]} trials." for size in sizes if len(sizes) == 1]
    notes += [f"Each figure is over {runs} runs."] * (runs > 1)
    sheet = Sheet(
        title[:1].upper() + title[1:],
        [corner, *headings],
        body,
        {corner: "g", **dict(zip(headings, formats, strict=True))},
        [" ".join(notes)] if notes else [],
    )
    panel = as_panel(sheet, intervals=[[cell.interval for cell in column] for column in down])
    if summary:
        numbers = [[c.value for c in column if isinstance(c.value, int | float)] for column in down]
        means, deviations = zip(
            *(mean_and_deviation(v) if v else (None, None) for v in numbers), strict=True
        )
        sheet = replace(sheet, rows=[*body, ["mean", *means], ["deviation", *deviations]])
    return sheet, panel


def as_panel(
    sheet: Sheet,
    *,
    intervals: Sequence[Sequence[Sequence[float] | None]] = (),
    published: bool = False,
) -> Panel:
    """A series for each column of numbers, against the first column."""
    x = [row[0] for row in sheet.rows]
    series = [
        Series(
            name,
            x,
            [value if isinstance(value := row[i], int | float) else None for row in sheet.rows],
            intervals[i - 1] if intervals else (),
        )
        for i, name in enumerate(sheet.columns)
        if i and not sheet.is_text(i)
    ]
    return Panel(sheet.title, series, published)


def _marked(label: Cell, marks: set[str]) -> Cell:
    return f"{label} ({', '.join(sorted(marks))})" if marks else label
