"""The whole of recipes/ntimit/full.sh, on a few synthetic voices."""

import csv
import os
import subprocess
import sys
import tomllib
from pathlib import Path

from sidtool.steps.evaluate import evaluate

RECIPE = Path(__file__).resolve().parents[2] / "recipes" / "ntimit"


def full(*arguments):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [RECIPE / "full.sh", *arguments]
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_section_is_reported_and_a_rerun_repeats_only_what_is_stale(tmp_path, cli):
    tree, exp = tmp_path / "some voices", tmp_path / "an experiment"
    cli("prepare", "synthetic", "--speakers", 12, tree)
    full(tree, exp)

    page = (exp / "report.html").read_text(encoding="utf-8")
    sections = tomllib.loads((RECIPE / "report.toml").read_text(encoding="utf-8"))["section"]
    assert page.count("<h2>") == len(sections)
    assert page.count("<svg") == sum("chart" in s or "compare" in s for s in sections)
    assert "on NTIMIT, another corpus" in page
    (table,) = (exp / "report_tables").glob("table-01.3-*")
    scores = exp / "pfs_4_1.6" / "8,9" / "seed0" / "scores.h5"
    with table.open(encoding="utf-8-sig") as file:
        assert (
            int(next(csv.DictReader(file))["correct"]) == evaluate(scores)["systems"][0]["correct"]
        )

    before = {path: path.stat().st_mtime_ns for path in exp.rglob("*.h5")}
    stale = exp / "lpcc" / "8,9" / "seed3" / "scores.h5"
    stale.write_bytes(scores.read_bytes())
    full("--stop-stage", "3", tree, exp)
    assert [path for path, time in before.items() if path.stat().st_mtime_ns != time] == [stale]
    assert stale.read_bytes() != scores.read_bytes()
