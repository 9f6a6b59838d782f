"""The tables and charts of `select`: Figs. 4 and 5 of Majda-Zdancewicz and Dobrowolski."""

from collections.abc import Iterator
from typing import Any

from sidtool.evaluation.fisher import SAFE_RATIO
from sidtool.report.page import Section
from sidtool.report.plots import Chart, Panel, Series
from sidtool.report.sheets import Sheet

CLASSES = ("all", "women", "men")


def ranking_sheet(result: dict[str, Any]) -> Sheet:
    """A row for each column of the features, best first."""
    records = [
        {
            "rank": rank,
            "column": name,
            **{key: row[key] for key in CLASSES},
            "margin": row["margin"],
            "held out %": row["held_out"],
            "chosen": "yes" if name in result["chosen"] else "",
        }
        for rank, (name, row) in enumerate(result["columns"].items(), 1)
    ]
    speakers = result["speakers"]
    return Sheet.of(
        f"Total Fisher coefficients of {speakers['all']} speakers "
        f"({speakers['women']} known as women, {speakers['men']} as men)",
        records,
        {"margin": ".3f"},
        ["The margin and the held-out rate are those of a column together with all above it."],
    )


def sections(result: dict[str, Any]) -> Iterator[Section]:
    """The page of `select --report`."""
    columns = result["columns"]
    bars = [
        Series(key, list(columns), [row[key] for row in columns.values()])
        for key in CLASSES
        if result["total"][key] is not None
    ]
    yield Section(
        "Fisher coefficients",
        "The higher the bar, the better that column alone tells speakers apart. A total is over "
        "all pairs, so it grows with the number of speakers.",
        Chart("bar", "Column", "Total Fisher coefficient", [Panel("", bars)]),
        [ranking_sheet(result)],
    )
    margins = [row["margin"] for row in columns.values()]
    curve = Panel("", [Series("margin", range(1, len(margins) + 1), margins)])
    yield Section(
        "How many to keep",
        "The margin is the mean of ln(distance to the nearest other speaker / distance to the "
        f"nearest of one's own points), with the ratio held to {SAFE_RATIO:g}. "
        f"Chosen: {', '.join(result['chosen'])}.",
        Chart("line", "Columns, in Fisher's order", "Margin", [curve]),
    )
    for first in (0, 2):
        planes = [
            _plane(f"{kind.capitalize()} {size}", result["pca"][kind], first)
            for kind, size in (("all", len(columns)), ("chosen", len(result["chosen"])))
            if len(result["pca"][kind]["explained"]) >= first + 2
        ]
        if planes:
            panels, sheets = zip(*planes, strict=True)
            yield Section(
                f"Components {first + 1} and {first + 2}",
                "Some speakers' points on the principal components of the standardised columns. "
                "Good features keep each speaker's points together and apart from the others'.",
                Chart("scatter", f"Component {first + 1}", f"Component {first + 2}", panels),
                sheets,
            )


def _plane(name: str, projection: dict[str, Any], first: int) -> tuple[Panel, Sheet]:
    points = {
        speaker: [point[first : first + 2] for point in own]
        for speaker, own in projection["points"].items()
    }
    share = sum(projection["explained"][first : first + 2])
    series = [Series(speaker, *zip(*own, strict=True)) for speaker, own in points.items()]
    axes = [f"PC{first + 1}", f"PC{first + 2}"]
    rows = [[speaker, *point] for speaker, own in points.items() for point in own]
    return (
        Panel(f"{name} columns: {share:.0f} % of their variance", series),
        Sheet(name, ["speaker", *axes], rows, dict.fromkeys(axes, ".2f")),
    )
