"""A built wheel works outside the checkout, with the lowest versions that it declares."""

import json
import shutil
import subprocess
import sys
import tomllib

from sidtool.steps.prepare import prepare_synthetic


def test_a_wheel_works_with_the_lowest_declared_versions(project, tmp_path):
    def run(*line):
        result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    shutil.copytree(project / "sidtool", tmp_path / "source/sidtool")
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(project / name, tmp_path / "source")
    declared = tomllib.loads((project / "pyproject.toml").read_text())["project"]
    needs = declared["dependencies"] + declared["optional-dependencies"]["svm"]
    pip, sidtool = tmp_path / "env/bin/pip", tmp_path / "env/bin/sidtool"
    run(sys.executable, "-m", "venv", "env")
    run(pip, "wheel", "--no-deps", "./source")
    run(
        pip,
        "install",
        "--no-compile",
        *tmp_path.glob("*.whl"),
        *(n.replace(">=", "==") for n in needs),
    )

    prepare_synthetic(tmp_path / "voices", speakers=12)
    for command in (
        "prepare ntimit voices data",
        "simulate --codec gsm data/test gsm",
        "extract --feat lpcc data/all feats.h5",
        "train --subset data/enroll feats.h5 models.h5",
        "score --prune --subset data/test models.h5 feats.h5 gmm.h5",
        "rescore --enroll-subset data/enroll gmm.h5 feats.h5 feats.h5 rescored.h5",
        "enroll data/enroll people.h5",
        "score people.h5 data/test people_scores.h5",
    ):
        run(sidtool, *command.split())
    found = run(
        sidtool, "evaluate", "--json", "--report", "r.html", "rescored.h5", "people_scores.h5"
    )
    assert [system["accuracy"] > 80 for system in json.loads(found)["systems"]] == [True, True]
    known = next((tmp_path / "voices").rglob("sa1.wav"))
    answer = json.loads(run(sidtool, "identify", "--json", "--closed-set", "people.h5", known))
    assert answer["speaker"] == known.parent.name
