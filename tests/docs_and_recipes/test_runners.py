"""recipes/utils/run.sh follows Kaldi's convention. The Slurm runner is tested in tests/slow."""

import subprocess
from pathlib import Path

import pytest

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
