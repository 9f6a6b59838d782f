"""The pages and CSV files of `evaluate --report` and `report`."""

import base64
import csv
import io
import json
from html.parser import HTMLParser

import numpy as np
import pytest

from sidtool.interchange.spreadsheet import write_csv

HOSTILE = ["<script>alert(1)</script>", "=cmd()", "$\\bad{$", '"><img src=x>', "_李 雷", "x" * 240]
HEAD = """
title = "Runs"
published = { source = "Somebody (2003)", corpus = "Elsewhere" }
[set]
seed = 0
[systems]
A.scores = "a{seed}.h5"
B.scores = "b{seed}.h5"
[[section]]
title = "Rates"
caption = "Seed {seed}."
"""
GRID = 'rows = { seed = [0, 1] }\ncolumns = { system = ["A", "B"] }\n'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.texts)
        self.files = sorted(path.with_name(f"{path.stem}_tables").iterdir())
        self.tables = [
            list(csv.reader(file.read_text(encoding="utf-8-sig").splitlines()))
            for file in self.files
        ]

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def report(tmp_path, archive, cli):
    """Runs `report` on one section, over systems with known rates."""
    for name, correct in {"a0": 5, "a1": 7, "b0": 8, "b1": 10}.items():
        scores = [[1, 0]] * correct + [[0, 1]] * (10 - correct)
        archive(name, scores, [0] * 10, oracle=name[0] == "b")

    def make(section, *options, failing=False):
        (tmp_path / "r.toml").write_text(HEAD + section, encoding="utf-8")
        command = (
            "report",
            "--jobs",
            1,
            *options,
            tmp_path / "r.toml",
            tmp_path,
            tmp_path / "r.html",
        )
        if failing:
            return cli.error(*command)
        cli(*command)
        return Page(tmp_path / "r.html")

    return make


def body(table):
    return [row[:-1] for row in table]


def test_the_page_is_self_contained_and_names_stay_text(tmp_path, archive, cli):
    truth = np.arange(len(HOSTILE))
    path = archive(
        "a", np.eye(len(truth))[truth - 1], truth, speakers=HOSTILE, score_type="calibrated"
    )
    out = tmp_path / "out.html"
    cli("evaluate", "--report", out, "--note", "<b>", "--names", ",".join(HOSTILE), *[path] * 6)
    page = Page(out)
    assert page.tags.count("svg") == 4  # Rates, CMC, DET and population.
    assert not {"script", "img", "b"} & set(page.tags)
    assert all(name in page.texts for name in HOSTILE)
    assert all(link.startswith(("#", "data:text/csv")) for link in page.links)
    embedded = [base64.b64decode(x.split(",")[1]) for x in page.links if x.startswith("data:")]
    assert sorted(embedded) == sorted(file.read_bytes() for file in page.files)
    cells = {cell for table in page.tables for row in table for cell in row}
    assert "'=cmd()" in cells
    assert not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize(
    ("config", "words", "charts"),
    [
        ({}, "a, standardised", 4),
        ({"score_type": "rank-only"}, "a has no curve", 2),
        ({"top": 1}, "a has no curve", 2),
        ({"score_type": "normalised", "coverage": "trial-list"}, "EER", 1),
    ],
)
def test_any_archive_gets_the_charts_it_can_fill(
    tmp_path, archive, noisy, cli, config, words, charts
):
    cli("evaluate", "--report", tmp_path / "out.html", archive("a", *noisy(0), **config))
    page = Page(tmp_path / "out.html")
    assert words in page.text
    assert page.tags.count("svg") == charts


def test_a_forgotten_page_name_costs_no_archive(archive, noisy, cli):
    first, other = archive("a", *noisy(0)), archive("b", *noisy(1))
    before = first.read_bytes()
    assert ".html" in cli.error("evaluate", "--report", first, other)
    assert first.read_bytes() == before


def test_csv_keeps_numbers_and_disarms_formulas():
    output = io.StringIO()
    write_csv(output, [["=1+1", "+a", "-a", "@a", "\t=a", " =a", "a=b", -1.5, None]])
    assert output.getvalue() == "'=1+1,'+a,'-a,'@a,'\t=a,' =a,a=b,-1.5,\r\n"


def test_a_grid_with_its_summary_and_published_figures(report):
    section = GRID + (
        'chart = "bar"\nx = "Seed"\ny = "Rate"\nsummary = true\n'
        "published = { rows = [0], columns = { A = [69.4] } }"
    )
    page = report(section, "--corpus", "Here")
    assert body(page.tables[0])[:4] == [
        ["Seed", "A", "B (oracle)"],
        ["0", "50.0", "80.0"],
        ["1", "70.0", "100.0"],
        ["mean", "60.0", "90.0"],
    ]
    assert float(page.tables[0][4][1]) == pytest.approx(np.std([50, 70], ddof=1))
    assert "Single" in page.tables[0][1][-1]
    assert page.tables[1][1] == [
        "0",
        "69.4",
        "Published by Somebody (2003), on Elsewhere, another corpus",
    ]
    assert "another corpus" not in report(section, "--corpus", "elsewhere").text
    assert len(report(GRID).files) == 1  # The earlier report's second table is gone.


def test_metrics_over_runs(report):
    page = report("""
        over = { seed = [0, 1] }
        rows = { system = ["B"] }
        columns = [
          { name = "mean" },
          { name = "deviation", statistic = "deviation" },
          { name = "RER", metric = "rer", baseline = "A" },
          { name = "n10", metric = "n10", baseline = "A" },
        ]""")
    assert list(map(float, page.tables[0][1][1:-1])) == pytest.approx([90, 200**0.5, 75, 3])


def test_compare_and_set(report):
    page = report('compare = ["A", "B"]', "--set", "seed=1")
    assert [(row[0], row[3]) for row in page.tables[0][1:]] == [("A", "7"), ("B (oracle)", "10")]
    assert "Seed 1." in page.text


def test_an_optional_system_is_compared_if_it_was_run_and_else_marked(report, tmp_path):
    section = 'compare = ["A", "B"]\nset = { optional = true }'
    assert "Not run" not in report(section).text
    (tmp_path / "b0.h5").unlink()
    page = report(section)
    assert [row[0] for row in page.tables[0][1:]] == ["A"] and "Not run: B." in page.text
    assert "b0.h5" in report('compare = ["A", "B"]', failing=True)


def test_files_for_a_paper(report, tmp_path):
    report(GRID + 'chart = "bar"\nx = "Seed"\ny = "Rate"', "--paper")
    names = sorted(path.name for path in (tmp_path / "r_paper").iterdir())
    assert names == ["figure-01-rates.pdf", "figure-01-rates.svg", "table-01.1-rates.tex"]
    table = (tmp_path / "r_paper" / names[2]).read_text()
    assert "Seed & A & B (oracle) \\\\\n\\hline\n0 & 50.0 & 80.0 \\\\\n" in table


def test_other_commands_files(report, tmp_path):
    (tmp_path / "x.json").write_text(json.dumps({"oracle": True, "rates": [1.5, 2.5]}))
    page = report('rows = {i = [1]}\ncolumns = [{name = "r", file = "x.json", key = "rates.{i}"}]')
    assert body(page.tables[0]) == [["", "r (oracle)"], ["1", "2.5"]]
    (tmp_path / "x.csv").write_text("who,x,y\n=a,1,2.5\nb,2,3\nb,3,4\n")
    page = report('csv = "x.csv"\nlimit = 2\nchart = "bar"\nx = "x"\ny = "y"')
    assert body(page.tables[0]) == [["who", "x", "y"], ["'=a", "1", "2.5"], ["b", "2", "3.0"]]


def test_a_scatter_chart_keeps_its_points_in_csv_and_its_labels_as_text(report, tmp_path):
    (tmp_path / "x.csv").write_text("who,x,y,table\n007,1,2.5,t\n7,2,3,t\n")
    page = report('csv = "x.csv"\nchart = "scatter"\nx = "x"\ny = "y"')
    assert body(page.tables[0]) == [["who", "x", "y"], ["007", "1", "2.5"], ["7", "2", "3.0"]]
    (html,) = (path.read_text() for path in tmp_path.glob("*.html"))
    assert "2 points" in html and "<table" not in html


@pytest.mark.parametrize(
    ("section", "message"),
    [
        (GRID + "colour = 1", "colour is not known"),
        (GRID + "set = { sed = 1 }", "sed is no setting"),
        (GRID + 'set = { top = "2" }', "top must be a whole number"),
        (GRID + "set = { speakers = -1 }", "speakers must be at least 1"),
        (GRID + 'set = { metric = "rer" }', "with a baseline"),
        (GRID + 'set = { metric = "eer" }', "duration"),
        (GRID + 'set = { scores = "{where}.h5" }', "{where} has no value"),
        (GRID + 'chart = "line"', "axis labels"),
        (GRID + "published = { rows = [1, 2], columns = { A = [1] } }", "a value for each row"),
        (GRID + "published = { rows = [[1]], columns = { A = [1] } }", "names or numbers"),
        (GRID.replace("1]", "2]"), "a2.h5: no such file"),
        (GRID.replace("[0, 1]", "[]"), "write rows"),
        (GRID.replace("B", "C"), "no [systems.C]"),
        ("compare = []", "names of systems"),
        ("", "give one of"),
    ],
)
def test_a_faulty_description_names_its_section(report, tmp_path, section, message):
    error = report(section, failing=True)
    assert "r.toml: section 1: " in error
    assert message in error
    assert not (tmp_path / "r.html").exists()
