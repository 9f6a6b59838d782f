"""The whole of recipes/ntimit/full.sh, on a few synthetic voices."""

import csv
import tomllib
from pathlib import Path

from sidtool.steps.evaluate import evaluate
from sidtool.steps.info import info

RECIPE = Path(__file__).resolve().parents[2] / "recipes" / "ntimit"
CLASSIC, PRETRAINED = "enroll, classic members", "enroll, pretrained network"


def main_systems(exp):
    (table,) = (exp / "report_tables").glob("table-01.3-*")
    with table.open(encoding="utf-8-sig") as file:
        return {row["system"]: int(row["correct"]) for row in csv.DictReader(file)}


def test_every_section_is_reported_and_a_rerun_repeats_only_what_is_stale(
    tmp_path, cli, shell, toy
):
    def full(*arguments, network=""):  # The tests are offline, so the default cannot be fetched.
        hub = {"SIDTOOL_NETWORK": str(network), "HF_HUB_CACHE": str(tmp_path / "hub")}
        shell(RECIPE / "full.sh", *arguments, XDG_CACHE_HOME=str(tmp_path / "cache"), **hub)

    tree, exp = tmp_path / "some voices", tmp_path / "an experiment"
    cli("prepare", "synthetic", "--speakers", 12, tree)
    full(tree, exp)

    page = (exp / "report.html").read_text(encoding="utf-8")
    sections = tomllib.loads((RECIPE / "report.toml").read_text(encoding="utf-8"))["section"]
    assert page.count("<h2>") == len(sections)
    assert page.count("<svg") == sum("chart" in s or "compare" in s for s in sections)
    assert "on NTIMIT, another corpus" in page
    scores = exp / "pfs_4_1.6" / "8,9" / "seed0" / "scores.h5"
    assert main_systems(exp)["PFS"] == evaluate(scores)["systems"][0]["correct"]
    assert CLASSIC in main_systems(exp) and PRETRAINED not in main_systems(exp)
    assert f"Not run: {PRETRAINED}." in page

    full("--stage", "8", tree, exp, network=toy)
    for name, folder, network in (
        (CLASSIC, "classic", "none"),
        (PRETRAINED, "pretrained", "your own"),
    ):
        assert info(exp / folder / "people.h5")["network"] == network
        (system,) = evaluate(exp / folder / "single.h5")["systems"]
        assert main_systems(exp)[name] == system["correct"]
    full("--stage", "8", "--stop-stage", "8", tree, exp, network="none")
    assert not list(exp.glob("pretrained/*.h5"))

    before = {path: path.stat().st_mtime_ns for path in exp.rglob("*.h5")}
    stale = exp / "lpcc" / "8,9" / "seed3" / "scores.h5"
    stale.write_bytes(scores.read_bytes())
    full("--stop-stage", "3", tree, exp)
    assert [path for path, time in before.items() if path.stat().st_mtime_ns != time] == [stale]
    assert stale.read_bytes() != scores.read_bytes()
