"""Archives that are hostile, damaged, newer, or not the ones that the command needs."""

import json
import os
import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from sidtool.archive.base import FORMAT_VERSION


@pytest.fixture(autouse=True)
def here(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("enroll", "test", "models", "scores"):
        shutil.copy(world / f"{name}.h5", ".")


def replace_offsets(file, how):
    """Store the right offsets in a way that sidtool must refuse, though h5py would read them."""
    offsets = file["offsets"][()]
    del file["offsets"]
    with h5py.File("other.h5", "w") as other:
        other["offsets"] = offsets
    offsets.tofile("raw")
    if how == "external link":
        file["offsets"] = h5py.ExternalLink("other.h5", "offsets")
    elif how == "soft link to an external one":
        file["z"] = h5py.ExternalLink("other.h5", "/")
        file["offsets"] = h5py.SoftLink("/z/offsets")
    elif how == "external storage":
        file.create_dataset("offsets", offsets.shape, "i8", external=[("raw", 0, offsets.nbytes)])
    elif how == "virtual":
        layout = h5py.VirtualLayout(offsets.shape, "i8")
        layout[:] = h5py.VirtualSource("other.h5", "offsets", offsets.shape)
        file.create_virtual_dataset("offsets", layout)
    elif how == "filter":
        file.create_dataset("offsets", data=offsets, compression="gzip")
    elif how == "huge":
        file.create_dataset("offsets", (1 << 40,), "i8", chunks=(1024,))
    elif how == "pickle":
        file["offsets"] = np.void(pickle.dumps(offsets))
    elif how == "loop":
        file["offsets"] = offsets
        file.create_group("a")["b"] = file["/"]


@pytest.mark.parametrize(
    "how",
    [
        "external link",
        "soft link to an external one",
        "external storage",
        "virtual",
        "filter",
        "huge",
        "pickle",
        "loop",
    ],
)
def test_a_strangers_archive_makes_us_read_nothing_else(cli, how):
    for name in ("test.h5", "models.h5", "scores.h5"):
        with h5py.File(name, "r+") as file:
            replace_offsets(file, how)
    for words in (
        ("info", "models.h5"),
        ("train", "test.h5", "x.h5"),
        ("score", "models.h5", "enroll.h5", "x.h5"),
        ("evaluate", "scores.h5"),
        ("export", "scores.h5", "x.csv"),
        ("merge", "scores.h5", "x.h5"),
    ):
        assert f"{words[1]}: refused, because" in cli.error(*words)


def edit_config(path, change):
    with h5py.File(path, "r+") as file:
        file.attrs["config"] = json.dumps(change(json.loads(file.attrs["config"])))


def test_a_configuration_cannot_name_code(cli):
    edit_config("models.h5", lambda config: config | {"back_end": {"name": "os:system"}})
    assert "unknown model 'os:system'" in cli.error("score", "models.h5", "test.h5", "x.h5")


@pytest.mark.parametrize(
    "change",
    [
        lambda _: [],
        lambda _: {},
        lambda config: config | {"front_end": "pfs"},
        lambda config: config | {"shard": {"index": 3, "count": 2, "job": "x"}},
    ],
)
def test_a_damaged_configuration(cli, change):
    edit_config("models.h5", change)
    assert "models.h5: the archive is damaged" in cli.error("score", "models.h5", "test.h5", "x.h5")


@pytest.mark.parametrize(
    ("archive", "member", "change"),
    [
        ("test.h5", "offsets", lambda offsets: offsets[::-1]),
        ("test.h5", "offsets", lambda offsets: offsets * 2),
        ("test.h5", "offsets", lambda offsets: offsets.astype(float)),
        ("test.h5", "vectors", lambda vectors: vectors[:, 1:]),
        ("test.h5", "utterances/speaker", lambda names: np.arange(len(names))),
        ("test.h5", "utterances/id", None),
        ("models.h5", "speakers/id", lambda names: names[1:]),
        ("models.h5", "sources/end", lambda ends: ends[1:]),
        ("scores.h5", "candidates", lambda rows: rows + 1),
        ("scores.h5", "scores", lambda scores: scores[1:]),
    ],
)
def test_members_that_do_not_fit(cli, archive, member, change):
    with h5py.File(archive, "r+") as file:
        values = file[member][()]
        del file[member]
        if change:
            file[member] = change(values)
    words = (
        ["evaluate", archive] if archive == "scores.h5" else ["score", "models.h5", "test.h5", "x"]
    )
    assert f"{archive}: the archive is damaged" in cli.error(*words)


def test_damage_to_any_of_hdf5s_structures_names_the_file(cli):
    for archive, words in {
        "scores.h5": ("export", "bad.h5", "x.csv"),
        "test.h5": ("score", "models.h5", "bad.h5", "x.h5"),
        "models.h5": ("score", "bad.h5", "test.h5", "x.h5"),
    }.items():
        whole = Path(archive).read_bytes()
        # An object's header, the heap of text, and the index of a matrix's chunks.
        for signature in (b"OHDR", b"GCOL", b"EAIB"):
            for at in {whole.index(signature), whole.rindex(signature)}:
                Path("bad.h5").write_bytes(whole[:at] + b"????" + whole[at + 4 :])
                message = cli.error(*words)
                assert message.startswith("bad.h5: ") and "\n" not in message


def test_what_is_no_archive(cli, world):
    Path("short.h5").write_bytes(Path("test.h5").read_bytes()[:-1])
    Path("empty.h5").touch()
    h5py.File("plain.h5", "w").close()
    os.mkfifo("pipe.h5")
    for name, cause in {
        "short.h5": "cut short",
        "empty.h5": "not a sidtool archive",
        "plain.h5": "not a sidtool archive",
        "pipe.h5": "not a regular file",
        "absent.h5": "no such file",
        world / "test": "a folder",
        world / "test/bob/2.wav": "not a sidtool archive",
    }.items():
        message = cli.error("train", name, "x.h5")
        assert message.startswith(f"{name}: ") and cause in message


def test_a_newer_format_is_neither_read_nor_replaced(cli):
    with h5py.File("models.h5", "r+") as file:
        file.attrs["format_version"] = FORMAT_VERSION + 1
        del file["bank"]
    assert "upgrade sidtool" in cli.error("score", "models.h5", "test.h5", "x.h5")
    assert "will not replace" in cli.error("train", "enroll.h5", "models.h5")


def test_the_wrong_kind_is_named(cli):
    for words, found, needed in (
        (("score", "test.h5", "models.h5", "x.h5"), "features", "models"),
        (("train", "scores.h5", "x.h5"), "scores", "features"),
        (("evaluate", "models.h5"), "models", "scores"),
        (("rescore", "scores.h5", "scores.h5", "test.h5", "x.h5"), "scores", "models"),
    ):
        assert f"a {found} archive, where a {needed} archive" in cli.error(*words)


@pytest.mark.parametrize("alias", [None, os.link, os.symlink])
@pytest.mark.parametrize(
    "line",
    [
        "train enroll.h5",
        "score models.h5 test.h5",
        "score models.h5 test.h5 --groups scores.h5",
        "rescore scores.h5 models.h5 test.h5",
        "group enroll.h5 test.h5",
        "crossval enroll.h5",
        "export scores.h5",
    ],
)
def test_an_output_that_is_an_input_under_any_name(cli, line, alias):
    for name in [word for word in line.split() if word.endswith(".h5")]:
        before, output = Path(name).read_bytes(), f"./{name}"
        if alias:
            alias(name, output := f"alias-{name}")
        assert "also an input" in cli.error(*line.split(), output)
        assert Path(name).read_bytes() == before


def test_no_archive_replaces_another_kind_or_a_recording(cli, world):
    corpus = Path(shutil.copytree(world / "test", "corpus"))
    for precious in (Path("models.h5"), corpus / "bob/2.wav"):
        before = precious.read_bytes()
        assert "will not replace" in cli.error("extract", corpus, precious)
        assert precious.read_bytes() == before
