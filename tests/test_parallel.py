"""The worker pool keeps order, passes errors on, and leaves no process behind."""

import os
import signal
import subprocess
import sys
import time

import pytest

from sidtool import parallel
from sidtool.errors import SidtoolError
from sidtool.parallel import ordered_map

linux = pytest.mark.skipif(sys.platform != "linux", reason="workers are processes on Linux only")


@pytest.fixture(params=[sys.platform, "a platform with threads"])
def platform(request, monkeypatch):
    monkeypatch.setattr(parallel, "sys", type("Sys", (), vars(sys) | {"platform": request.param}))


def test_results_come_in_order_and_workers_may_call_the_pool(platform):
    def slow_first(n):
        time.sleep(0.05 * (n == 0))
        return sum(ordered_map(abs, range(n), jobs=2))

    assert list(ordered_map(slow_first, range(30), jobs=3)) == [sum(range(n)) for n in range(30)]


def test_the_first_item_that_fails_raises(platform):
    def fail(n):
        time.sleep(0.05 * (n == 1))
        if n:
            raise SidtoolError(f"item {n}")

    with pytest.raises(SidtoolError, match=r"^item 1$"):
        list(ordered_map(fail, range(9), jobs=3))


def test_work_does_not_run_far_ahead(platform, tmp_path):
    results = ordered_map(lambda n: (tmp_path / str(n)).touch(), range(100), jobs=2)
    next(results)
    time.sleep(0.1)
    assert len(list(tmp_path.iterdir())) <= 1 + 2 * parallel.AHEAD
    results.close()


@linux
def test_a_worker_killed_in_the_middle_of_an_answer_is_an_error():
    results = ordered_map(lambda _: (os.getpid(), bytes(1 << 23)), range(50), jobs=2)
    worker, _ = next(results)
    time.sleep(0.1)  # Both pipes fill with part of an answer.
    os.kill(worker, signal.SIGKILL)
    with pytest.raises(SidtoolError, match="a worker was killed"):
        list(results)


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@linux
@pytest.mark.parametrize(
    ("send", "number", "status"),
    [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)],
    ids=["ctrl-c", "interrupt the parent alone", "kill -9"],
)
def test_a_stopped_command_is_quiet_and_leaves_no_worker(tmp_path, send, number, status):
    wait = "touch $PPID.pid; while kill -0 $PPID && [ ! -e over ]; do sleep 0.05; done"
    (tmp_path / "wav.scp").write_text("".join(f"u{n} {wait} #{n} |\n" for n in range(40)))
    (tmp_path / "utt2spk").write_text("".join(f"u{n} s\n" for n in range(40)))
    words = ["-m", "sidtool", "-q", "extract", "--allow-commands", "--jobs", "2", ".", "out.h5"]
    with subprocess.Popen(
        [sys.executable, *words],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
            send(command.pid, number)
            assert command.communicate(timeout=30)[1].strip() == b""
            until(lambda: not any(is_running(path.stem) for path in tmp_path.glob("*.pid")))
        finally:
            (tmp_path / "over").touch()
            command.kill()
    assert command.returncode == status
    assert not (tmp_path / "out.h5").exists()
    assert number == signal.SIGKILL or not list(tmp_path.glob(".*"))
