"""kill -9, Ctrl-C and a full disk never cost the old output. tests/slow tries many more moments."""

import errno
import fcntl
import os
import stat
import subprocess
import sys

import pytest

from sidtool.archive import base, scores
from sidtool.cli.main import COMMANDS
from sidtool.errors import SidtoolError
from sidtool.files import atomic_file, write_text
from tests.archive import faults
from tests.archive.world import assert_same

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_writing_command_is_tried():
    tried = {line.split()[0] for line in faults.WRITERS.values()}
    others = {name for section in COMMANDS.values() for name in section} - tried
    assert others == {"identify", "verify", "validate", "info"}  # Which only print.


@pytest.mark.parametrize("name", [name for name in faults.WRITERS if name not in faults.SLOW])
def test_kill_9(world, name):
    faults.check_kills(faults.Writer(name, world), 4)


@pytest.mark.parametrize("name", ["score", "export features"])
def test_ctrl_c_and_a_full_disk(world, name):
    writer = faults.Writer(name, world)
    faults.check_interrupts(writer, 4)
    faults.check_full_disks(writer, 6)


def test_ctrl_c_that_lands_in_a_finaliser_still_stops_the_command(cli, world, monkeypatch):
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def write(*arguments):
        Interrupted()
        base.write(*arguments)

    monkeypatch.setattr(scores, "write", write)
    result = cli.run("-q", "score", world / "models.h5", world / "test.h5", "x.h5")
    assert (result.status, result.err.strip(), os.listdir()) == (130, "", [])


def test_ctrl_c_that_lands_in_a_callback_of_hdf5s_is_quiet(cli, world, monkeypatch):
    def write(*_):
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as interrupt:
            raise SystemError("returned a result with an exception set") from interrupt

    monkeypatch.setattr(scores, "write", write)
    result = cli.run("-q", "score", world / "models.h5", world / "test.h5", "x.h5")
    assert (result.status, result.err.strip(), os.listdir()) == (130, "", [])


def test_a_disk_that_fills_at_the_last_byte_does_not_crash_the_exit(cli, world):
    words = ["-q", "score", world / "models.h5", world / "test.h5"]
    cli(*words, "whole.h5")
    room = (
        f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, [{os.path.getsize('whole.h5') - 1}]*2)"
    )
    script = f"{room}; import sidtool.__main__"
    done = subprocess.run(
        [sys.executable, "-c", script, *words, "x.h5"], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert os.listdir() == ["whole.h5"]


def test_an_archive_that_someone_has_locked_is_read_and_replaced(cli, world):
    cli("train", "--mixtures", 1, world / "enroll.h5", "x.h5")
    with open("x.h5", "rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)  # Any lock that HDF5 asked for would now be refused.
        assert "mixtures: 1" in cli("info", "x.h5")
        cli("train", "--mixtures", 2, world / "enroll.h5", "x.h5")
    assert_same("x.h5", world / "models.h5")


def test_writing_needs_no_locks(cli, world, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", refuse)
    cli("score", world / "models.h5", world / "test.h5", "x.h5")
    assert_same("x.h5", world / "scores.h5")


def test_a_run_leaves_another_runs_draft_alone(tmp_path):
    with atomic_file("x") as draft:
        draft.write_text("slow")
        write_text("x", "quick")
    assert (tmp_path / "x").read_text() == "slow"


def test_a_replaced_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_text("link", "new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "new"
    assert stat.S_IMODE(os.stat("real").st_mode) == 0o600


def test_a_folder_or_a_pipe_is_not_replaced():
    os.mkdir("folder")
    os.mkfifo("pipe")
    for name in ("folder", "pipe"):
        with pytest.raises(SidtoolError, match="not a regular file"):
            write_text(name, "text")
