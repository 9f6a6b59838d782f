"""Charts, as SVG to put in a page, and as files for a paper."""

import io
import logging
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from sidtool.arrays import Array
from sidtool.evaluation.identification import population_sizes
from sidtool.report.sheets import printable

log = logging.getLogger(__name__)

KINDS = ("line", "bar", "dots", "scatter")
# Okabe and Ito's colours, which the colour-blind can tell apart; the markers differ too.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vPX<"
DASHES = ("-", "--", ":", "-.")  # So that a line does not hide another with the same values.
DET_TICKS = (0.01, 0.1, 1, 5, 20, 50, 80)
MARKED_POINTS = 25  # A longer line is drawn without markers.
LEGEND_NAMES = 20
LABEL_LENGTH = 44
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # A name with $ in it stays text.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "sidtool",
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": "#e4e4e4",
}
_DATED = {"svg": ("Date", "Creator", "Format", "Type"), "pdf": ("CreationDate",)}


@dataclass(frozen=True)
class Series:
    """Points at numbers or named categories; None is a gap. `intervals` are their whiskers."""

    name: str
    x: Sequence[Any]
    y: Sequence[float | None]
    intervals: Sequence[Sequence[float] | None] = ()


@dataclass(frozen=True)
class Panel:
    title: str
    series: Sequence[Series]
    published: bool = False


@dataclass(frozen=True)
class Chart:
    """Panels side by side, on one scale of values. "dots" lists its categories downwards."""

    kind: str
    x_label: str
    y_label: str
    panels: Sequence[Panel]
    scale: str = "linear"  # Or "log" for x, or "det" for normal deviates of percentages on both.


def drawn(chart: Chart, kinds: Sequence[str]) -> dict[str, bytes]:
    """The chart as a file of each of the `kinds`, "svg" or "pdf"."""
    import matplotlib
    from matplotlib.figure import Figure

    names = list(dict.fromkeys(series.name for panel in chart.panels for series in panel.series))
    dots, count = chart.kind == "dots", len(chart.panels)
    height = 1.1 + 0.3 * len(_categories(chart, chart.panels[0])) if dots else 3.5
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(record=True) as noticed:
        warnings.filterwarnings("always", "Glyph")
        figure = Figure((7.5 if count == 1 else 11, height), layout="constrained")
        grid = figure.subplots(1, count, sharex=dots, sharey=True, squeeze=False)[0]
        handles: dict[str, Any] = {}
        for axes, panel in zip(grid, chart.panels, strict=True):
            for series in panel.series:
                handle = _draw(axes, chart, panel, series, names.index(series.name))
                handles.setdefault(series.name, handle)
            _frame(axes, chart, panel)
        if not dots:
            grid[0].set_ylabel(textwrap.fill(printable(chart.y_label), LABEL_LENGTH))
        if 1 < len(names) <= LEGEND_NAMES or (chart.scale != "linear" and len(names) == 1):
            labels = [f" {_short(name)}" for name in handles]  # A leading _ would hide a label.
            across = max(1, int(figure.get_figwidth() * 12) // (max(map(len, labels)) + 8))
            figure.legend(
                handles.values(), labels, loc="outside lower center", ncols=across, frameon=False
            )
        files = {kind: saved(figure, kind) for kind in kinds}
    # In an SVG, the reader's own fonts draw the text.
    if "pdf" in kinds and any("Glyph" in str(one.message) for one in noticed):
        log.warning("a PDF's font lacks some letters of the names; convert the chart's SVG instead")
    return files


def saved(figure: Any, kind: str) -> bytes:
    """A matplotlib figure as a file with no date in it, so that a rerun gives the same bytes."""
    output = io.BytesIO()
    figure.savefig(output, format=kind, metadata=dict.fromkeys(_DATED.get(kind, ())))
    return output.getvalue()


def _categories(chart: Chart, panel: Panel) -> list[Any]:
    """A panel's values of x. All panels of dots share theirs, so that each is one row."""
    panels = chart.panels if chart.kind == "dots" else [panel]
    return list(dict.fromkeys(x for one in panels for series in one.series for x in series.x))


def _is_named(chart: Chart, panel: Panel) -> bool:
    named = any(isinstance(x, str) for x in _categories(chart, panel))
    return named or chart.kind in ("bar", "dots")


def _draw(axes: Any, chart: Chart, panel: Panel, series: Series, number: int) -> Any:
    colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
    y = np.array(series.y, float)
    categories = {x: i for i, x in enumerate(_categories(chart, panel))}
    x = np.array([categories[x] for x in series.x] if _is_named(chart, panel) else series.x, float)
    ends = np.array([pair or (np.nan, np.nan) for pair in series.intervals], float).reshape(-1, 2)
    whiskers = np.abs(ends.T - y) if np.isfinite(ends).any() else None
    width = 0.8 / len(panel.series)
    beside = x - 0.4 + width * (panel.series.index(series) + 0.5)
    if chart.kind == "bar":
        return axes.bar(beside, y, width, color=colour, yerr=whiskers, error_kw={"lw": 0.8})
    if chart.kind == "dots":
        return axes.errorbar(y, beside, xerr=whiskers, color=colour, fmt=marker, capsize=3, ms=5)
    if chart.kind == "scatter":
        return axes.scatter(x, y, 18, color=colour, marker=marker)
    shown = marker if len(x) <= MARKED_POINTS else None
    dashes = DASHES[number % len(DASHES)]
    return axes.plot(x, y, color=colour, marker=shown, ms=4, lw=1.4, ls=dashes)[0]


def _frame(axes: Any, chart: Chart, panel: Panel) -> None:
    """A panel's title, ticks and scales."""
    axes.set_title(textwrap.fill(printable(panel.title), 130 // len(chart.panels)))
    axes.set_xlabel(printable(chart.y_label if chart.kind == "dots" else chart.x_label))
    if panel.published:
        axes.set_facecolor("#f6f1e7")
    categories = _categories(chart, panel)
    if chart.kind == "dots":
        axes.set_yticks(range(len(categories)), [_short(str(x)) for x in categories])
        axes.set_ylim(len(categories) - 0.5, -0.5)
    elif _is_named(chart, panel):
        labels = [_short(str(x)) for x in categories]
        crowded = len(labels) * (max(map(len, labels)) + 1) > 100 / len(chart.panels)
        turn = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axes.set_xticks(range(len(labels)), labels, **turn)
        axes.grid(False, axis="x")
    elif chart.scale == "log":
        axes.set_xscale("log")
        first, last = min(categories), max(categories)
        ticks = [first, *(n for n in population_sizes(last) if first < n < last / 1.4), last]
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
    elif chart.scale == "det":
        labels, limits = [f"{tick:g}" for tick in DET_TICKS], (DET_TICKS[0], DET_TICKS[-1])
        axes.set_xscale("function", functions=(_deviates, _percentages))
        axes.set_yscale("function", functions=(_deviates, _percentages))
        axes.set_xticks(DET_TICKS, labels)
        axes.set_yticks(DET_TICKS, labels)
        axes.set(xlim=limits, ylim=limits)
    elif all(isinstance(x, int) for x in categories):
        axes.locator_params(axis="x", integer=True)


def _deviates(percentages: Array) -> Array:
    shares = np.clip(np.asarray(percentages) / 100, 1e-9, 1 - 1e-9)
    return np.asarray(np.vectorize(NormalDist().inv_cdf, otypes=[float])(shares))


def _percentages(deviates: Array) -> Array:
    return np.asarray(100 * np.vectorize(NormalDist().cdf, otypes=[float])(deviates))


def _short(label: str) -> str:
    """A label shortened to fit. Its end is kept, because an oracle is marked there."""
    half = LABEL_LENGTH // 2
    return printable(
        label if len(label) <= LABEL_LENGTH else f"{label[: half - 1]}…{label[-half:]}"
    )
