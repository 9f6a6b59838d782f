"""Outputs that are streams, lists or protected files, and unusual surroundings."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import h5py
import pytest

from sidtool.archive.base import create
from sidtool.files import write_text
from tests.archive.world import assert_same


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, project):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(project))


def shell(line, world):
    script = f'sidtool() {{ "$0" -m sidtool "$@"; }}; w=$1; {line}'
    command = ["bash", "-c", script, sys.executable, world]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_standard_output_is_appended_to(cli, world):
    cli("export", world / "scores.h5", "once.txt")
    Path("all.txt").write_text("earlier\n")
    shell("for out in /dev/stdout -; do sidtool export $w/scores.h5 $out >>all.txt; done", world)
    assert Path("all.txt").read_text() == "earlier\n" + 2 * Path("once.txt").read_text()
    assert sorted(os.listdir()) == ["all.txt", "once.txt"]


def test_text_goes_to_a_pipe_or_an_open_file_under_any_name():
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe, open("log", "a") as log:
        write_text("pipe", "one")
        assert pipe.read() == "one"
        os.symlink(f"/dev/fd/{log.fileno()}", "link")
        write_text("link", "two ")
        write_text(f"/dev/fd/{log.fileno()}", "three")
    assert Path("log").read_text() == "two three"


@pytest.mark.parametrize("output", ["-", "/dev/stdout"])
def test_an_archive_or_a_folder_cannot_go_to_a_stream(cli, world, output):
    assert "only text" in cli.error("score", world / "models.h5", world / "test.h5", output)
    assert "only text" in cli.error("export", world / "test.h5", output)
    assert not os.listdir()


@pytest.mark.parametrize("name", ["utt2spk", "wav.scp", "segments", "text", "trials", "../link"])
def test_a_corpus_keeps_its_lists(cli, world, name):
    cli("subset", world / "test", "data")
    Path("data/trials").write_text("ann u1 target\n")
    os.symlink("data/spk2utt", "link")
    before = {path: path.read_bytes() for path in Path("data").iterdir()}
    assert "corpus's lists" in cli.error("export", world / "scores.h5", f"data/{name}")
    assert {path: path.read_bytes() for path in Path("data").iterdir()} == before
    cli("export", world / "scores.h5", "data/scores")


def test_a_private_archive_is_its_owners_alone_until_shared():
    with create("x.h5", "models", {}, private=True):
        assert [stat.S_IMODE(path.stat().st_mode) for path in Path().iterdir()] == [0o600]
    assert stat.S_IMODE(os.stat("x.h5").st_mode) == 0o600
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown("x.h5", *owner)
    os.chmod("x.h5", 0o640)
    with create("x.h5", "models", {}, private=True):
        pass
    status = os.stat("x.h5")
    assert (stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid) == (0o640, *owner)


def test_a_read_only_archive_is_not_rewritten(cli, world):
    os.chmod(shutil.copy(world / "models.h5", "x.h5"), 0o444)
    assert "read-only" in cli.error("train", "--mixtures", 1, world / "enroll.h5", "x.h5")
    assert_same("x.h5", world / "models.h5")


def test_an_archive_that_is_open_in_plain_h5py(cli, world):
    with h5py.File(world / "models.h5"), h5py.File(world / "test.h5"):
        cli("score", "--jobs", 2, world / "models.h5", world / "test.h5", "x.h5")
    assert_same("x.h5", world / "scores.h5")


def test_hdf5_told_to_lock(world):
    with h5py.File(shutil.copy(world / "models.h5", "held.h5"), "r+"):
        line = "HDF5_USE_FILE_LOCKING=TRUE sidtool score held.h5 $w/test.h5 x.h5"
        assert shell(line, world).returncode == 0
    with h5py.File("x.h5") as ours, h5py.File(world / "scores.h5") as usual:
        assert ours["scores"][:].tolist() == usual["scores"][:].tolist()


def test_closed_streams(world):
    done = shell("sidtool score $w/models.h5 $w/test.h5 x.h5 <&- >&- 2>&-", world)
    assert done.returncode == 0
    assert_same("x.h5", world / "scores.h5")
    done = shell("sidtool export x.h5 - >&-", world)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "closed" in done.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_standard_output_is_one_line(world):
    done = shell("sidtool info $w/scores.h5 >/dev/full", world)
    assert (done.returncode, done.stderr) == (1, "sidtool: error: No space left on device\n")
