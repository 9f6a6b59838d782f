"""Charts as PDF and SVG, tables as LaTeX, and CSV whose numbers are numbers."""

import csv
import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from sidtool.report.latex import as_latex, escaped
from sidtool.report.sheets import Phrase, Sheet

NAMES = ["\\input{x}", "[1em]50% & $a_b^c$ #1", "*~<x>|--y^^5c", "Jose\u0301 δλΩ", '"}`{']


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def systems(archive, noisy):
    """Two archives in which the last two speakers are strangers."""
    pairs = {name: noisy(seed) for seed, name in enumerate("ab")}
    return [archive(k, s[:, :10], t, score_type="normalised") for k, (s, t) in pairs.items()]


def stems(folder, suffix):
    return sorted(path.stem for path in Path(folder).glob(f"*.{suffix}"))


def test_each_chart_and_table_is_saved(cli, systems):
    Path("out_paper").mkdir()
    for name in ("figure-09-earlier.pdf", "my-notes.tex"):
        Path("out_paper", name).write_text("x")
    cli("evaluate", "--report", "out.html", "--paper", "--names", "$a$ <b>,c", *systems)
    charts = stems("out_paper", "pdf")
    assert charts == stems("out_paper", "svg")
    assert len(charts) == Path("out.html").read_text().count("<svg") == 4
    assert stems("out_paper", "tex") == ["my-notes", *stems("out_tables", "csv")]
    pdf = Path("out_paper", f"{charts[0]}.pdf").read_bytes()
    assert pdf.startswith(b"%PDF") and b"Type3" not in pdf and b"CreationDate" not in pdf
    assert "$a$ <b>" in ElementTree.parse(f"out_paper/{charts[0]}.svg").getroot().itertext()


def test_paper_needs_a_report(cli, systems):
    assert "--report" in cli.error("evaluate", "--paper", *systems)


def test_a_pdf_that_lacks_letters_says_so(cli, archive, noisy):
    scores = archive("a", *noisy(0), score_type="rank-only")
    assert (
        "font" in cli.run("evaluate", "--report", "x.html", "--paper", "--names", "李", scores).err
    )


def test_csv_cells_are_numbers(cli, systems):
    found = json.loads(cli("evaluate", "--json", "--report", "out.html", *systems))
    assert not Path("out_paper").exists()
    tables = [
        list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
        for path in sorted(Path("out_tables").iterdir())
    ]
    words = {"system", "table", "set by", "gender", "region", "speaker", "named"}
    cells = [v for rows in tables for row in rows for k, v in row.items() if v and k not in words]
    assert np.isfinite(np.array(cells, float)).all()
    rates, against, (comparison,) = tables[0][0], tables[1][0], found["comparisons"]
    for row, interval in (
        (rates, found["systems"][0]["interval"]),
        (against, comparison["difference_interval"]),
    ):
        assert [float(row["95 % low"]), float(row["95 % high"])] == interval
    assert int(against["promoted"]) == comparison["promoted"]
    assert int(against["runners-up"]) == comparison["runners_up"]


def test_a_column_of_phrases_words_and_gaps():
    rows = [[None, None], [Phrase("a, 2 %", {"x": "a", "%": 2}), None], ["b", None]]
    sheet = Sheet("", ["x", "y"], rows)
    assert sheet.shown() == [["-", "-"], ["a, 2 %", "-"], ["b", "-"]]
    assert sheet.values() == [["x", "%", "y"], [None] * 3, ["a", 2, None], ["b", None, None]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("50% of a_b & $c", r"50\% of a\_b \& \$c"),
        ("\\input{x}", r"\textbackslash{}input\{x\}"),
        ("-1.5 to 2-best", r"\ensuremath{-}1.5 to 2-best"),
        ("a\n\n--b", "a -{}-b"),
        ("δ", r"\ensuremath{\delta}"),
    ],
)
def test_text_is_escaped(text, expected):
    assert escaped(text) == expected


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no LaTeX: install texlive-latex-base")
def test_latex_sets_any_names():
    title = " ".join(NAMES)
    table = as_latex(Sheet(title, [NAMES[1], "x"], [[n, -0.25] for n in NAMES], notes=[title]))
    Path("p.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}", encoding="utf-8"
    )
    words = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", "p"]
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout
