"""One small experiment, with every kind of archive, for tests that only read it."""

import json
import os
from pathlib import Path

import h5py
import numpy as np
import pytest

from sidtool.cli.main import run
from sidtool.corpus.voices import call, make_voice
from sidtool.corpus.writer import write_wav

SPEAKERS = ("=cmd()", "Ann Lee", "Zoë", "bob")
SENTENCES = {"enroll": (0, 1), "test": (2, 3)}


def sidtool(*words):
    assert run(["--quiet", *map(str, words)]) == 0


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A folder of enroll/ and test/, enroll.h5, test.h5, models.h5 and scores.h5."""
    world = tmp_path_factory.mktemp("world")
    for part, sentences in SENTENCES.items():
        for number, speaker in enumerate(SPEAKERS):
            (world / part / speaker).mkdir(parents=True, exist_ok=True)
            for sentence in sentences:
                samples = call(make_voice(number), sentence, seconds=2.0)
                write_wav(world / part / speaker / f"{sentence}.wav", samples, 8000)
        sidtool("extract", "--jobs", 1, world / part, world / f"{part}.h5")
    sidtool("train", "--mixtures", 2, world / "enroll.h5", world / "models.h5")
    sidtool("score", world / "models.h5", world / "test.h5", world / "scores.h5")
    return world


def contents(path):
    """Every dataset of an archive, by plain h5py, and its configuration."""
    found = {}

    def keep(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = item.asstr()[()] if item.dtype.kind == "O" else item[()]

    with h5py.File(path) as file:
        file.visititems(keep)
        return found, json.loads(file.attrs["config"])


def assert_same(first, second, names=None):
    """Two archives hold the same in the named datasets, or in everything."""
    (ours, our_config), (theirs, their_config) = contents(first), contents(second)
    if names is None:
        assert our_config == their_config and ours.keys() == theirs.keys()
    for name in names or ours:
        if name == "scores":  # Their rounding depends on which trials share a matrix product.
            np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-5, atol=1e-2, strict=True)
        else:
            np.testing.assert_array_equal(ours[name], theirs[name], err_msg=name, strict=True)


def matrices(path):
    """A feature archive's matrices by id."""
    found, _ = contents(path)
    parts = np.split(found["vectors"], found["offsets"][1:-1])
    return dict(zip(found["utterances/id"], parts, strict=True))


def files_under(folder):
    """The bytes of every file that is not hidden, or in a hidden folder."""
    paths = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
    return {
        str(path): (folder / path).read_bytes()
        for path in paths
        if not any(part.startswith(".") for part in str(path).split(os.sep))
    }
