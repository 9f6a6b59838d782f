"""Each kind of archive gives back what went in, to sidtool and to plain h5py."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sidtool.archive.base import LONG_COLUMN, create, read, write
from sidtool.archive.description import ScoreDescription
from sidtool.archive.features import LABELS, FeatureArchive, write_features
from sidtool.archive.models import SOURCE_LABELS, SPEAKER_LABELS, ModelArchive, store_models
from sidtool.archive.scores import TRIAL_LABELS, UTTERANCE_LABELS, ScoreArchive, write_scores
from sidtool.arrays import blocks
from sidtool.decision.ranking import Ranking
from sidtool.errors import SidtoolError
from sidtool.models.base import Bank
from sidtool.tables import take, text
from tests.archive.world import matrices

awkward = st.sampled_from(["a/b", ".", "..", "<script>", "=cmd()", "é" * 240, ""])
names = awkward | st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))
finite = st.floats(allow_nan=False, allow_infinity=False, width=32)
few = settings(max_examples=15)


@st.composite
def owners(draw, least_rows=0):
    """Unique names, a matrix of three columns for each, and how many are written at a time."""
    ids = draw(st.lists(names, min_size=1, max_size=5, unique=True))
    shape = st.tuples(st.integers(least_rows, 4), st.just(3))
    return (
        ids,
        [draw(arrays(np.float32, shape, elements=finite)) for _ in ids],
        draw(st.integers(1, 5)),
    )


def table(labels, ids):
    numbers = {"start": np.float64, "end": np.float64, "frames": np.int64}
    return {n: np.arange(len(ids), dtype=numbers[n]) if n in numbers else text(ids) for n in labels}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trips")


@few
@given(owners(), st.data())
def test_features(folder, drawn, data):
    (ids, vectors, step), path = drawn, folder / "features.h5"
    labels, config = table(LABELS, ids), {"front_end": {"name": ids[0]}}
    parts = ((take(labels, rows), vectors[rows]) for rows in blocks(len(ids), step))
    write_features(path, config, ["x", "y", "z"], parts)
    rows = data.draw(st.lists(st.integers(0, len(ids) - 1), min_size=1))
    with FeatureArchive(path) as archive:
        np.testing.assert_equal((archive.config, archive.utterances), (config, labels))
        np.testing.assert_equal(archive.read(np.array(rows)), [vectors[row] for row in rows])
    np.testing.assert_equal(matrices(path), dict(zip(ids, vectors, strict=True)))


@few
@given(owners(least_rows=1))
def test_models(folder, drawn):
    (ids, means, step), path = drawn, folder / "models.h5"
    models = [{"means": rows, "weights": rows[:, 0]} for rows in means]
    parts = {
        "shared": {"scale": means[0], "count": np.array([3])},
        "speakers": table(SPEAKER_LABELS, ids),
        "sources": table(SOURCE_LABELS, ids),
    }
    config = {"front_end": {"name": "pfs"}, "back_end": {"name": "gmm"}, "seed": 0}
    with create(path, "models", config) as file:
        banks = (Bank.of(models[rows]) for rows in blocks(len(ids), step))
        store_models(file, columns=["x", "y", "z"], banks=banks, **parts)
    with ModelArchive(path) as archive:
        np.testing.assert_equal({name: getattr(archive, name) for name in parts}, parts)
        for row, model in enumerate(models):
            np.testing.assert_equal(archive.bank.take(np.array([row])).arrays, model)


@few
@given(owners())
def test_scores(folder, drawn):
    (ids, values, step), path = drawn, folder / "scores.h5"
    scores = [rows[:, 0] for rows in values]
    parts = {
        "trials": table(TRIAL_LABELS, ids),
        "utterances": table(UTTERANCE_LABELS, ids),
        "speakers": table(SPEAKER_LABELS, list("abcd")),
    }
    config = {"score_type": "normalised", "coverage": "top"}
    config |= {"pooled": False, "oracle": False, "overlap": 0}
    rankings = (Ranking.of(scores[rows]) for rows in blocks(len(ids), step))
    write_scores(path, ScoreDescription.from_config(config), rankings=rankings, **parts)
    with ScoreArchive(path) as archive:
        np.testing.assert_equal({name: getattr(archive, name) for name in parts}, parts)
        np.testing.assert_equal(vars(archive.ranking()), vars(Ranking.of(scores)))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_nothing_but_finite_values_is_stored(tmp_path, value):
    parts = [(table(LABELS, ["a"]), [np.full((1, 1), value, np.float32)])]
    with pytest.raises(SidtoolError, match="not all finite"):
        write_features(tmp_path / "x.h5", {}, ["x"], parts)
    assert not list(tmp_path.iterdir())


def test_no_time_is_stored_so_the_same_work_gives_the_same_bytes(world):
    with h5py.File(world / "models.h5") as file:
        names = ["/"]
        file.visit(names.append)
        assert not any(h5py.h5g.get_objinfo(file.id, name.encode()).mtime for name in names)


def test_the_manuals_examples_read_each_kind_with_plain_h5py(world, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/archives.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(world)
    for example, expected in zip(examples, [", 30)", "[[", "bob/3.wav "], strict=True):
        exec(example, {})
        assert expected in capsys.readouterr().out


@pytest.mark.parametrize("values", [[""], ["", "Åsa ", "a/b"], ["é" * 240, *"abcdefghijk" * 9], []])
def test_long_columns_of_text(tmp_path, values):
    column = text(values * (LONG_COLUMN // max(1, len(values)) + 1))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        write(file, "names", column)
        assert read(file["names"]).tolist() == column.tolist() == list(file["names"].asstr()[:])
    assert (tmp_path / "a.h5").stat().st_size < 60 * LONG_COLUMN


def test_a_null_in_a_long_column_does_not_shift_the_later_names(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        write(file, "names", text(["Ann"] * LONG_COLUMN))
        file["names"][0] = b"A\0n"
        with pytest.raises(SidtoolError, match=r"a\.h5: the archive is damaged"):
            read(file["names"])
