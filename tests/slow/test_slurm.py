"""recipes/utils/slurm.sh and the NTIMIT recipe, on a real Slurm of one node."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.archive.world import assert_same, sidtool

RECIPES = Path(__file__).resolve().parents[2] / "recipes"
START, SLURM = RECIPES / "utils/start_slurm.sh", RECIPES / "utils/slurm.sh"
PATH = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"], "/usr/sbin"])

pytestmark = pytest.mark.skipif(
    not all(shutil.which(name, path=PATH) for name in ("slurmctld", "slurmd", "sbatch", "munged")),
    reason="no Slurm: apt-get install slurmctld slurmd slurm-client munge",
)


def call(*words):
    return subprocess.run(words, capture_output=True, text=True, check=False, timeout=900)


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with TemporaryDirectory(dir="/tmp") as state, pytest.MonkeyPatch.context() as patch:
        started = call(START, state)
        assert started.returncode == 0, started.stderr
        try:
            patch.setenv("SLURM_CONF", started.stdout.strip())
            patch.setenv("PATH", PATH)
            daemons = [int(path.read_text()) for path in Path(state).glob("*.pid")]
            yield daemons
        finally:
            assert call(START, "--stop", state).returncode == 0
        for daemon in daemons:
            line = Path(f"/proc/{daemon}/cmdline")
            assert not (line.exists() and line.read_text())


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def voices(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm") / "voices"
    sidtool("prepare", "synthetic", "--speakers", 12, folder)
    return folder


def queued():
    return call("squeue", "--noheader", "--array", "--format=%T").stdout.split()


def test_the_daemons_listen_on_the_loopback_address_only(cluster):
    sockets = {os.readlink(fd) for pid in cluster for fd in Path(f"/proc/{pid}/fd").iterdir()}
    rows = [
        row.split() for f in Path("/proc/net").glob("tcp*") for row in f.read_text().splitlines()
    ]
    listening = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
    assert len(listening) == 2
    assert all(address.index(":") == 8 and address[6:8] == "7F" for address in listening)


def test_arguments_stay_text_and_a_failed_job_names_its_log():
    word = "a  b; $(touch x) %j\n#SBATCH --time=nonsense"
    script = 'printf "<%s>\\n" "$1" "$SLURM_ARRAY_TASK_ID"; [ JOB != 3 ]'
    options = ("--mem", "100M", "--num-threads", "1", "--gpu", "0", "--max-jobs-run", "2")
    result = call(SLURM, *options, "JOB=2:3", "100% logs/JOB.log", "sh", "-c", script, "sh", word)
    assert result.returncode == 1
    assert "1 of 2 jobs failed; see 100% logs/3.log" in result.stderr
    assert f"<{word}>\n<2>\n" in Path("100% logs/2.log").read_text()
    assert sorted(map(str, Path().rglob("*"))) == [
        "100% logs",
        "100% logs/2.log",
        "100% logs/3.log",
    ]


def test_options_and_numbers_beyond_the_limit_of_an_array():
    options = ("--mem=50M", "-p", "local", "-tc", "2")
    done = call(SLURM, *options, "JOB=1000:1001", "log/JOB", "touch", "made.JOB")
    assert done.returncode == 0, done.stderr
    assert sorted(path.name for path in Path().glob("made.*")) == ["made.1000", "made.1001"]


def test_a_job_that_slurm_ends_or_refuses_fails():
    cancelled = call(SLURM, "x.log", "sh", "-c", 'scancel "$SLURM_JOB_ID"; sleep 60')
    assert cancelled.returncode == 1 and "see x.log" in cancelled.stderr
    refused = call(SLURM, "--partition", "absent", "x.log", "true")
    assert refused.returncode == 1 and "partition" in refused.stderr


def test_stopping_the_runner_cancels_its_jobs():
    with subprocess.Popen([SLURM, "JOB=1:3", "JOB.log", "sleep", "600"]) as runner:
        while "RUNNING" not in queued():
            assert runner.poll() is None
            time.sleep(0.2)
        runner.terminate()
    assert runner.returncode == 128 + signal.SIGTERM
    assert not {"RUNNING", "PENDING"} & set(queued())


def test_the_recipe_resumes_and_decides_as_one_process_does(voices):
    recipe = RECIPES / "ntimit/run.sh"
    on_slurm = (recipe, "--rate", "8000", "--nj", "4", "--cmd", SLURM, voices, "many")
    # A node that fails one job, once: the inputs stay as they are, as after a power cut.
    Path("bin").mkdir()
    Path("bin/sidtool").write_text(
        f'#!/bin/sh\n[ "$SLURM_ARRAY_TASK_ID" = 3 ] && mkdir failed 2>/dev/null && exit 1\n'
        f'echo "$*" >>calls\nexec "{sys.executable}" -m sidtool "$@"\n'
    )
    Path("bin/sidtool").chmod(0o755)
    flaky = ("env", f"PATH={Path('bin').resolve()}{os.pathsep}{PATH}")

    failed = call(*flaky, *on_slurm)
    assert failed.returncode == 1 and "many/log/pfs_feats.h5.3.log" in failed.stderr
    Path("calls").unlink()
    resumed = call(*flaky, *on_slurm)
    assert resumed.returncode == 0, resumed.stderr
    (repeated,) = [line for line in Path("calls").read_text().splitlines() if "--feat pfs" in line]
    assert "--shard 3/4" in repeated

    alone = call(recipe, "--rate", "8000", "--nj", "1", voices, "one")
    assert alone.returncode == 0, alone.stderr
    assert resumed.stdout.replace("many/", "one/") == alone.stdout
    for trials in ("single", "pooled"):
        for system in ("pfs", "lpcc", "2-best"):
            paths = (f"{exp}/{trials}/{system}.h5" for exp in ("one", "many"))
            assert_same(*paths, ["trials/id", "speakers/id", "offsets", "candidates", "scores"])
