"""A section of a report's description, as the tables and the chart that it asks for."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sidtool.errors import SidtoolError
from sidtool.evaluation.summary import Measures, describe, summarise
from sidtool.report import results
from sidtool.report.description import Values, fill, steps_of
from sidtool.report.experiments import Experiment
from sidtool.report.grid import as_panel, grid
from sidtool.report.overview import RATE_LABEL, rates_panel
from sidtool.report.page import Section
from sidtool.report.plots import Chart, Panel, Series
from sidtool.report.sheets import Cell, Sheet
from sidtool.report.views import require_same_trials

EVERY = "*"
Drawn = tuple[list[Sheet], Panel | None]


def section_of(experiment: Experiment, section: Values, source: str) -> Section:
    """`source` is the title of any published figures beside the measured ones."""
    experiment.description.check(section)
    common = section.get("set", {})
    content = _grid if "rows" in section else _from_csv if "csv" in section else _as_evaluated
    sheets, panels = [], []
    for name, own in steps_of(section.get("panels", {})):
        tables, panel = content(experiment, section, str(name), common | own)
        sheets += tables
        panels += [panel] if panel else []
    published = None
    if figures := section.get("published"):
        rows = list(zip(figures["rows"], *figures["columns"].values(), strict=True))
        columns = [section.get("x", ""), *figures["columns"]]
        formats = {  # As many digits as were published.
            name: "g" if any(isinstance(v, float) and v != round(v, 1) for v in values) else ".1f"
            for name, values in figures["columns"].items()
        }
        notes = [figures["note"]] if "note" in figures else []
        published = Sheet(source, columns, rows, formats, notes)
        panels.append(as_panel(published, published=True))
    chart = None
    if "compare" in section:
        chart = Chart("dots", "", RATE_LABEL, panels[: len(panels) - bool(published)])
    elif "chart" in section:
        chart = Chart(section["chart"], section["x"], section["y"], panels)
    shared = experiment.description.document.get("set", {}) | common
    title, caption = (str(fill(section[key], shared)) for key in ("title", "caption"))
    return Section(title, caption, chart, sheets, published)


def _as_evaluated(experiment: Experiment, section: Values, name: str, common: Values) -> Drawn:
    """`evaluate`'s own tables."""
    chosen = [
        experiment.description.settings(common, {"system": system})
        for system in section.get("compare") or [section["confusion"]]
    ]
    absent = [settings for settings in chosen[1:] if experiment.lacks(settings)]
    systems = [experiment.system(settings) for settings in chosen if settings not in absent]
    if "confusion" in section:
        measures = Measures(confusion=True, detection=False)
        return [results.confusion_sheet(describe(systems[0], measures))], None
    for system in systems[1:]:
        require_same_trials(systems[0], system)
    top = [chosen[0]["top"]] if "top" in chosen[0] else []
    result = summarise(systems, Measures(top=top, detection=False))
    for later in result["systems"][1:]:
        later["top"] = []  # Only the baseline's top-N rate is shown.
    rates, *others = results.headline(result)
    notes = [*rates.notes, *(f"Not run: {settings['system']}." for settings in absent)]
    return [replace(rates, notes=notes), *others], rates_panel(result)


def _grid(experiment: Experiment, section: Values, name: str, common: Values) -> Drawn:
    rows, columns, runs = (
        steps_of(_expanded(experiment, section.get(axis, {}), common))
        for axis in ("rows", "columns", "over")
    )
    shared = experiment.description.document.get("set", {}) | common
    over = [run for _, run in runs]
    readings = [
        [experiment.read([common, row, column], over) for _, column in columns] for _, row in rows
    ]
    formats = [
        ".3g" if (common | column).get("metric") == "p_value" else ".1f" for _, column in columns
    ]
    sheet, panel = grid(
        "" if name in ("pooled", "single") else name,
        section.get("x", ""),
        [fill(label, shared) for label, _ in rows],
        [str(fill(label, shared)) for label, _ in columns],
        readings,
        formats=formats,
        runs=len(runs),
        summary=section.get("summary", False),
    )
    return [sheet], panel


def _expanded(experiment: Experiment, axis: Any, common: Values) -> Any:
    """`axis` with the corpus's regions for "*", and only the population sizes that it has."""
    if not isinstance(axis, dict):
        return axis
    axis = dict(axis)
    common = common | {"file": False, "key": False}  # They may have placeholders for this axis.
    if axis.get("region") == EVERY:
        everyone = experiment.system(experiment.description.settings(common))
        axis["region"] = sorted(set(everyone.speakers["region"]))
    if isinstance(sizes := axis.get("speakers"), list):
        most = int(experiment.chosen(experiment.description.settings(common)).sum())
        axis["speakers"] = [
            most if size == EVERY else size
            for size in sizes
            if not isinstance(size, int) or size < most + (EVERY not in sizes)
        ]
    return axis


def _from_csv(experiment: Experiment, section: Values, name: str, common: Values) -> Drawn:
    """A table that another command wrote."""
    path = experiment.folder / str(fill(section["csv"], experiment.description.settings(common)))
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header, *lines = [line for line in csv.reader(file) if line]
        cells = list(zip(*lines[: section.get("limit")], strict=True))
    except (ValueError, csv.Error):
        cells = []
    if not cells or len(cells) != len(header):
        raise SidtoolError(f"{path}: not UTF-8 CSV with a header and rows of one length")
    scatter = section.get("chart") == "scatter"
    columns = [cells[0], *map(_typed, cells[1:3])] if scatter else list(map(_typed, cells))
    rows = list(zip(*columns, strict=True))
    sheet = Sheet(name or path.name, header[: len(columns)], rows, dict.fromkeys(header, ".4g"))
    if not scatter:
        return [sheet], as_panel(sheet)
    if len(header) < 3 or sheet.is_text(1) or sheet.is_text(2):
        raise SidtoolError(f"{path}: a scatter chart needs the columns label, x and y")
    points: dict[Cell, list[Any]] = {}
    for label, x, y in rows:
        points.setdefault(label, []).append((x, y))
    series = [Series(str(label), *zip(*own, strict=True)) for label, own in points.items()]
    return [sheet], Panel(name, series)


def _typed(cells: Sequence[str]) -> Sequence[Cell]:
    """A column as whole numbers, numbers or text: the first that all its cells are."""
    for kind in (int, float):
        with suppress(ValueError):
            return [kind(cell) if cell else None for cell in cells]
    return cells
