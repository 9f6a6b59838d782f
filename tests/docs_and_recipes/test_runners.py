"""recipes/utils/run.sh follows Kaldi's convention. The Slurm runner is tested in tests/slow."""

import re
import subprocess
from pathlib import Path

import pytest

from sidtool.cores import usable_cores

RUN = Path(__file__).resolve().parents[2] / "recipes/utils/run.sh"


@pytest.fixture
def run(tmp_path):
    return lambda *words: subprocess.run(
        [RUN, *words], cwd=tmp_path, capture_output=True, text=True, check=False
    )


def said(log):
    return [line for line in log.read_text().splitlines() if line and not line.startswith("# ")]


@pytest.mark.parametrize(
    ("jobs", "numbers"), [("JOB=1:3", [1, 2, 3]), ("JOB=3:3", [3]), ("JOB=08", [8])]
)
def test_each_job_gets_its_number_and_its_log(run, tmp_path, jobs, numbers):
    assert run("--mem", "4G", jobs, "a log/x.JOB.log", "echo", "JOB/JOB").returncode == 0
    logs = {log.name: said(log) for log in (tmp_path / "a log").iterdir()}
    assert logs == {f"x.{n}.log": [f"{n}/{n}"] for n in numbers}


def test_without_a_range_nothing_is_replaced(run, tmp_path):
    assert run("JOB.log", "echo", "JOB").returncode == 0
    assert said(tmp_path / "JOB.log") == ["JOB"]


def test_arguments_stay_text(run, tmp_path):
    words = [
        "a  b",
        "$(touch x)",
        "`touch x`",
        "; touch x",
        "|",
        ">",
        "x",
        "*",
        "'",
        '"',
        "",
        "é\\",
    ]
    assert run("N=1:1", "log", "printf", "<%s>\\n", *words).returncode == 0
    assert said(tmp_path / "log") == [f"<{word}>" for word in words]
    assert [path.name for path in tmp_path.iterdir()] == ["log"]


@pytest.mark.parametrize("failure", ["exit 1", "exit 255", "kill -9 $$", "kill -9 $PPID"])
def test_a_failed_job_fails_the_call_and_names_its_log(run, failure):
    assert run("JOB=1:2", "JOB.log", "true").returncode == 0  # Whose logs must not count.
    result = run("JOB=1:2", "JOB.log", "sh", "-c", f"[ JOB = 1 ] || {{ echo why; {failure}; }}")
    assert result.returncode == 1
    assert "why" in result.stderr and "2.log" in result.stderr


def test_the_other_jobs_finish_after_a_failure(run, tmp_path):
    result = run(
        "--max-jobs-run", "1", "JOB=1:3", "JOB.log", "sh", "-c", "echo JOB >>all; exit 255"
    )
    assert "3 of 3 jobs failed" in result.stderr
    assert (tmp_path / "all").read_text() == "1\n2\n3\n"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["JOB=1:2", "one.log", "true"], "share this log"),
        (["JOB=3:2", "JOB.log", "true"], "does not fall"),
        (["JOB=0:2", "JOB.log", "true"], "starts at 1"),
        (["JOB=1:", "JOB.log", "true"], "usage"),
        (["JOB=1:2", "JOB.log"], "usage"),
        (["--max-jobs-run", "0", "log", "true"], "from 1"),
    ],
)
def test_a_wrong_call_runs_nothing(run, tmp_path, words, cause):
    result = run(*words)
    assert result.returncode == 1 and cause in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "options",
    [
        "--mem=2G",
        "-p short",
        "-pshort",
        "-tc 2",
        "--max-jobs-run=2",
        "--exclusive",
        "-V -sync y -pe smp 4 -l mem_free=2G",
    ],
)
def test_no_option_swallows_the_next_word(run, tmp_path, options):
    assert run(*options.split(), "JOB=1:2", "JOB.log", "echo", "JOB").returncode == 0
    assert {log.name: said(log) for log in tmp_path.iterdir()} == {"1.log": ["1"], "2.log": ["2"]}


def test_an_option_without_its_value_is_an_error(run, tmp_path):
    result = run("--mem", "JOB=1:2", "JOB.log", "true")
    assert "--mem needs a value" in result.stderr and not list(tmp_path.iterdir())


@pytest.mark.skipif(usable_cores() < 2, reason="needs two cores")
def test_one_thread_for_each_job_does_not_mean_one_job_at_a_time(run, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    meet = (
        "touch JOB.here; for n in $(seq 200); do ls 1.here 2.here && exit; sleep .05; done; false"
    )
    assert run("JOB=1:2", "JOB.log", "sh", "-c", meet).returncode == 0


SBATCH = """#!/usr/bin/env bash
echo "$*" >>calls
script=$(cat)
for word; do
  [[ $word != --array=* ]] || { range=${word#*=} && range=${range%%%*}; }
  [[ $word != --output=* ]] || output=${word#*=}
done
((${range#*-} < 4)) || exit 1
for n in $(seq "${range%-*}" "${range#*-}"); do
  SLURM_ARRAY_TASK_ID=$n bash -c "$script"
  echo "from Slurm" >>"${output//%a/$n}"
done
"""


def test_slurm_gets_its_options_and_no_array_beyond_its_limit(tmp_path, monkeypatch):
    for name, text in {"sbatch": SBATCH, "scontrol": "#!/bin/sh\necho MaxArraySize = 4\n"}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    words = ["--mem=2G", "-p", "short", "-tc", "2", "--exclusive", "JOB=1:8", "log/JOB", "echo"]
    subprocess.run([RUN.with_name("slurm.sh"), *words, "JOB"], cwd=tmp_path, check=True)
    logs = {log.name: said(log) for log in (tmp_path / "log").iterdir()}
    assert logs == {str(n): [str(n), "from Slurm"] for n in range(1, 9)}
    calls = (tmp_path / "calls").read_text().splitlines()
    assert len(calls) == 3
    assert all("%2 " in call and " --mem=2G -p short --exclusive " in call for call in calls)


def test_no_recipe_expands_an_array_that_may_be_empty():
    """Before version 4.4, as on macOS, bash takes that for an unset variable."""
    for script in RUN.parents[1].rglob("*.sh"):
        text = script.read_text()
        for name in re.findall(r"(\w+)=\((?:\$\{\w+:\+[^}]*\})?\)", text):
            is_filled = re.search(rf"{name}\+=\(", text) and script.parent.name == "utils"
            assert is_filled or f' "${{{name}[@]}}"' not in text, f"{script}: {name}"
