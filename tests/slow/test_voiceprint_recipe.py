import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from sidtool.corpus.voices import make_voice, speak
from sidtool.corpus.writer import write_wav

RECIPE = Path(__file__).resolve().parents[2] / "recipes/voiceprint/run.sh"


def run(*arguments):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [RECIPE, *arguments], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_the_whole_recipe_on_synthetic_voices(tmp_path):
    corpus, exp = tmp_path / "my corpus", tmp_path / "my exp"
    for number, name in enumerate(["Ann Lee", "<script>", "Cy", "Di"]):
        voice = make_voice(number)
        write_wav(corpus / "enroll" / name / "a.wav", speak(voice, 0, seconds=90), 8000)
        write_wav(corpus / "test" / name / "a.wav", speak(voice, 1, seconds=15), 8000)
    run(corpus, exp)
    page = (exp / "report.html").read_text()
    for part in ("Table 2", "Table 3", "Table 4", "Table 5", "Fig. 3", "Fig. 4", "Fig. 5"):
        assert f"({part})" in page
    assert "<script>" not in page
    with next(exp.glob("report_tables/table-01.1-*")).open(encoding="utf-8-sig") as file:
        mean = next(row for row in csv.reader(file) if row[0] == "mean")
    assert all(float(rate) > 90 for rate in mean[1:4])


@pytest.mark.parametrize(("rate", "paper", "chosen"), [(16000, 92, 98), (8000, 88, 97)])
def test_the_rates_on_long50(cli, corpora, tmp_path, rate, paper, chosen):
    for first, last in (("0", "1"), ("3", "4")):
        run(f"--rate={rate}", "--stage", first, "--stop-stage", last, corpora / "long50", tmp_path)
    for name, least in (("enroll90", paper), ("chosen", chosen)):
        result = json.loads(cli("evaluate", "--json", "--runs", *tmp_path.glob(f"?/{name}.h5")))
        assert sum(system["correct"] for system in result["systems"]) >= least / 100 * 350
