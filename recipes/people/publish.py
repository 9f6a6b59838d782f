"""Put measured tables into the manual, and make the README's table and chart: publish.py TABLES.

TABLES holds NAME.md files, as run.py, talks.py and `python -m benchmarks` write them. Each replaces
what stands between `<!-- table NAME -->` and `<!-- /table -->` on any page.
"""

import re
import sys
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

PROJECT = Path(__file__).resolve().parents[2]
SETS = {  # Each column of the README, and the benchmark's row for it.
    "`phone420`: 420 people, simulated lines": "phone420, 3 s files",
    "`chapters48`: another day": "chapters48/test",
    "and a simulated line": "elsewhere48/phone",
    "and a simulated room": "elsewhere48/room",
}
CLASSIC_PEERS = {  # On phone420 alone: a benchmark, and the start of its row.
    "Kaldi i-vector + PLDA": ("ivector", "Kaldi i-vector"),
    "Kaldi GMMs, tuned": ("gmm", "Kaldi, tuned"),
    "sidtool's PFS-GMM, from the thesis": ("gmm", "sidtool, pruned"),
}


def cells(tables: Path, name: str, start: str) -> list[str]:
    """Those of the first row of a table file that starts so, without the first."""
    lines = (tables / f"{name}.md").read_text().splitlines()
    line = next(line for line in lines if line.startswith(f"| {start}"))
    return [cell.strip() for cell in line.split("|")[2:-1]]


def headline(tables: Path) -> dict[str, list[str]]:
    """Each system's percentage right on the first few, or all, of `SETS`."""
    peer = [cells(tables, "everyday", f"`identify` {row}")[-1] for row in SETS.values()]
    return {
        "sidtool, with the pretrained network": cells(tables, "accuracy", "with the network"),
        "That network alone, on sidtool's front end": cells(tables, "ablation", "The network, no"),
        "sherpa-onnx, with the same pretrained network": peer,
        "sidtool, with no download": cells(tables, "accuracy", "`--network none`"),
    } | {name: cells(tables, *place)[-1:] for name, place in CLASSIC_PEERS.items()}


def draw(rates: dict[str, list[str]], path: Path) -> None:
    """The errors of the systems that were measured on every set."""
    figure = Figure(figsize=(9, 2.3), layout="constrained")
    systems = {name: own for name, own in rates.items() if len(own) == len(SETS)}
    panels = figure.subplots(1, len(SETS), sharey=True)
    for column, (axes, title) in enumerate(zip(panels, SETS, strict=True)):
        errors = [100 - float(own[column]) for own in systems.values()]
        colours = ["#1f6fb2" if name.startswith("sidtool") else "#999999" for name in systems]
        labels = [name.replace(", ", ",\n") for name in systems]
        axes.bar_label(axes.barh(labels, errors, color=colours), fmt="%.1f", padding=2, fontsize=8)
        axes.set_title(title.replace("`", "").replace(": ", ":\n"), fontsize=8)
        axes.set(xlim=(0, 1.25 * max(errors)), xticks=[])
        axes.tick_params(labelsize=8, length=0)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel("Errors, % of 3 s pieces (each panel has its own scale)", fontsize=8)
    with rc_context({"svg.hashsalt": "sidtool", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})


def replace_between(page: Path, start: str, end: str, text: str) -> None:
    pattern = f"{re.escape(start)}\n.*?{re.escape(end)}"
    page.write_text(
        re.sub(pattern, lambda _: f"{start}\n{text}\n{end}", page.read_text(), flags=re.DOTALL)
    )


def main(tables: Path) -> None:
    for table in tables.glob("*.md"):
        text = re.sub(r"(?m)^### (.*)$", r"**\1**", table.read_text().strip())
        for page in PROJECT.glob("docs/*.md"):
            replace_between(page, f"<!-- table {table.stem} -->", "<!-- /table -->", f"\n{text}\n")
    rates = headline(tables)
    draw(rates, PROJECT / "docs/errors.svg")
    rows = [["System", *SETS], ["---"] * (len(SETS) + 1)]
    rows += [[name, *own, *[""] * (len(SETS) - len(own))] for name, own in rates.items()]
    lines = [
        "Percent of 3 s pieces named rightly, when the speaker is known to be enrolled. The "
        "built-in\nmodel was fitted on other sentences of most people in `phone420`, and on "
        "nobody in the other columns.\n",
        *(f"| {' | '.join(row)} |" for row in rows),
        "\n![The errors of the table's first four systems, as bars](docs/errors.svg)",
    ]
    replace_between(
        PROJECT / "README.md", "<!-- results -->", "<!-- /results -->", "\n".join(lines)
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
