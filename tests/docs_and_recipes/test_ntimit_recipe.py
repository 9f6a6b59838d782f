"""recipes/ntimit/run.sh, run again or failing. tests/slow runs it on real speech."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sidtool.steps.prepare import prepare_synthetic


@pytest.fixture
def recipe(project):
    def run(*arguments):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        line = [project / "recipes/ntimit/run.sh", *arguments]
        return subprocess.run(line, env=os.environ | {"PATH": path}, capture_output=True, text=True)

    return run


def test_a_rerun_repeats_only_what_is_stale(recipe, tmp_path):
    root, exp = tmp_path / "my $voices", tmp_path / "my exp; really"
    prepare_synthetic(root, speakers=2, jobs=1)

    def written(*options):
        assert recipe("--stop-stage", "2", *options, root, exp).returncode == 0
        return [(exp / f"pfs/{name}.h5").stat().st_mtime_ns for name in ("feats", "models")]

    first, seeded = written(), written("--seed", "1")
    assert seeded[0] == first[0] and seeded[1] != first[1]
    shutil.copy(exp / "lpcc/models.h5", exp / "pfs/models.h5")
    spoiled = (exp / "pfs/models.h5").stat().st_mtime_ns
    assert written("--seed", "1")[1] != spoiled
    next(root.rglob("sa1.wav")).touch()
    assert written("--seed", "1")[0] != first[0]


def test_a_failed_step_names_its_cause_and_its_log(recipe, tmp_path):
    (tmp_path / "empty").mkdir()
    result = recipe(tmp_path / "empty", tmp_path / "exp")
    assert result.returncode == 1
    assert "sidtool: error:" in result.stderr and str(tmp_path / "exp/log") in result.stderr
    assert "no option --stag" in recipe("--stag", "1", "a", "b").stderr
