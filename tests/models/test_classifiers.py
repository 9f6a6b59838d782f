import json
import sys

import numpy as np
import pytest

from sidtool.archive.models import ModelArchive
from sidtool.archive.scores import ScoreArchive
from sidtool.errors import SidtoolError
from sidtool.models.base import Bank
from sidtool.models.knn import Knn
from sidtool.models.near_average import NearAverage
from sidtool.models.svm import Svm


def speech(vectors):
    return [np.array(vectors, np.float32).reshape(len(vectors), -1)]


def scores(back_end, speakers, trials, short_list=None):
    population = [speech(vectors) for vectors in speakers]
    columns = ["x"] * population[0][0].shape[1]
    shared = back_end.fit_shared(population, columns=columns, seed=0, jobs=1)
    bank = Bank.of([back_end.trainer(shared)(one, None) for one in population])
    listed = None if short_list is None else np.array(short_list)
    return back_end.scorer(shared, bank)([speech(vectors) for vectors in trials], listed)


def clouds(speakers, vectors, *, spread=0.6, seed=0):
    centres = np.random.default_rng(99).normal(size=(speakers, 1, 3))
    return centres + np.random.default_rng(seed).normal(0, spread, (speakers, vectors, 3))


def test_the_majority_outvotes_the_nearest():
    speakers = [[0, 50], [2, 3, 4]]
    assert scores(Knn(k=1), speakers, [[0.5]]).argmax() == 0
    assert np.floor(scores(Knn(), speakers, [[0.5]])).tolist() == [[1, 3]]


def test_the_nearest_wins_a_tie_and_ranks_those_without_votes():
    found = scores(Knn(), [[90, 91], [-2, -2.1], [1, 9], [40, 41]], [[0]])
    assert np.argsort(-found[0]).tolist() == [2, 1, 3, 0]


def test_every_vector_of_a_trial_votes_and_k_may_exceed_the_enrollment():
    assert np.floor(scores(Knn(k=1), [[0], [10]], [[1, 9, 8], [2]])).tolist() == [[1, 2], [1, 0]]
    assert scores(Knn(k=8), [[0], [10]], [[9]]).argmax() == 1


def test_only_the_short_list_votes():
    found = scores(Knn(k=2), [[0, 1], [5, 6], [20, 21]], [[0]], [2, 1])
    assert np.floor(found).tolist() == [[0, 2]]


def test_one_neighbour_agrees_with_scikit_learn():
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    units = [100, 1, 0.01]
    enrolled, tests = clouds(10, 5) * units, clouds(10, 6, seed=1).reshape(-1, 3) * units
    theirs = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    theirs.fit(enrolled.reshape(-1, 3), np.repeat(np.arange(10), 5))
    ours = scores(Knn(k=1), enrolled, tests[:, None]).argmax(axis=1)
    np.testing.assert_array_equal(ours, theirs.predict(tests))


@pytest.mark.parametrize("back_end", [Knn(), NearAverage(a=0), Svm()])
def test_a_constant_column_changes_nothing(back_end):
    enrolled, tests = clouds(4, 5), clouds(4, 1, seed=1)
    wider = [np.dstack([enrolled, np.full((4, 5), 0.1)]), np.dstack([tests, np.full((4, 1), 7)])]
    np.testing.assert_allclose(scores(back_end, *wider), scores(back_end, enrolled, tests), 1e-5)


def test_adding_a_speaker_leaves_the_others_models_as_they_were(cli, features, tmp_path):
    people = dict(zip("abc", clouds(3, 4), strict=True))
    banks = []
    for name, group in (("two", dict(list(people.items())[:2])), ("three", people)):
        cli("train", "--model", "knn", features(name, group), tmp_path / "models.h5")
        with ModelArchive(tmp_path / "models.h5") as models:
            banks.append(models.bank.read("vectors"))
    np.testing.assert_array_equal(banks[0], banks[1][:8])


def test_near_average_accepts_within_a_deviations():
    speakers = [[-1, 0, 1], [4, 10, 16]]  # Means 0 and 10, deviations 1 and 6.
    scale = np.std(speakers)
    found = scores(NearAverage(a=2), speakers, [[1.5], [3], [-3]])
    expected = [[-1.5, -8.5], [-np.inf, -7], [-np.inf, -np.inf]]
    np.testing.assert_allclose(found * scale, expected, rtol=1e-6)
    assert scores(NearAverage(a=0), speakers, [[3], [-3]]).argmax(axis=1).tolist() == [0, 0]


def test_a_speaker_with_one_vector_borrows_the_others_deviation():
    found = scores(NearAverage(a=2), [[-1, 0, 1], [10]], [[11.9], [12.1]])
    assert np.isfinite(found[:, 1]).tolist() == [True, False]


def test_only_the_gaussian_kernel_finds_a_speaker_inside_another():
    speakers, trials = [[-0.5, 0, 0.5], [-6, -5, -4, 4, 5, 6]], [[0.1], [-5.5], [5.5]]
    assert scores(Svm(sigma=0.5), speakers, trials).argmax(axis=1).tolist() == [0, 1, 1]
    assert scores(Svm(kernel="linear"), speakers, trials).argmax(axis=1).tolist() != [0, 1, 1]


@pytest.mark.parametrize("kernel", ["linear", "gaussian"])
def test_the_svm_is_one_against_all_on_the_short_list(kernel):
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.svm import SVC

    enrolled, tests = clouds(6, 5), clouds(6, 1, seed=1)
    centre, scale = enrolled.mean(axis=(0, 1)), enrolled.std(axis=(0, 1))
    machine = SVC(C=3, kernel=kernel.replace("gaussian", "rbf"), gamma=1 / 8)
    theirs = OneVsRestClassifier(machine).fit(
        ((enrolled[[1, 2, 4]] - centre) / scale).reshape(-1, 3), np.repeat([1, 2, 4], 5)
    )
    expected = theirs.decision_function((tests[:, 0] - centre) / scale)[:, [2, 0, 1]]
    ours = scores(Svm(kernel=kernel, c=3, sigma=2), enrolled, tests, [4, 1, 2])
    np.testing.assert_allclose(ours, expected, atol=5e-3)


def test_tuning_finds_the_kernel_that_interleaved_speakers_need():
    blobs = np.linspace(-0.1, 0.1, 3)
    speakers = [np.concatenate([blobs + at, blobs + at + 2]) for at in (0, 1)]
    trials = [[0], [1], [2], [3]]
    assert scores(Svm(tune=True), speakers, trials).argmax(axis=1).tolist() == [0, 1, 0, 1]
    assert scores(Svm(), speakers, trials).argmax(axis=1).tolist() != [0, 1, 0, 1]
    with pytest.raises(SidtoolError, match="two vectors each"):
        scores(Svm(tune=True), [[0], [1]], trials)
    with pytest.raises(SidtoolError, match="give it or them"):
        Svm(tune=True, c=1)


def test_without_scikit_learn_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.svm", None)
    with pytest.raises(SidtoolError, match=r"sidtool\[svm\]"):
        scores(Svm(), [[0], [1]], [[0]])


def test_the_cascade_is_rescore_from_models_or_from_features(cli, features, tmp_path):
    enroll = features("enroll", dict(zip("abcdefgh", clouds(8, 6, spread=0.3), strict=True)))
    test = features("test", dict(zip("abcdefgh", clouds(8, 3, spread=0.3, seed=1), strict=True)))
    knn, svm, first, one, two = (tmp_path / f"{n}.h5" for n in ("knn", "svm", "first", "1", "2"))
    cli("train", "--model", "knn", enroll, knn)
    cli("train", "--model", "svm", enroll, svm)
    cli("score", knn, test, first)
    cli("rescore", "--nbest", 3, first, svm, test, one)
    cli("rescore", "--nbest", 3, "--model", "svm", first, enroll, test, two)
    with ScoreArchive(first) as before, ScoreArchive(one) as after, ScoreArchive(two) as again:
        np.testing.assert_array_equal(after.ranking().candidates, again.ranking().candidates)
        old, new = (np.array(s.ranking().short_lists(3)) for s in (before, after))
    np.testing.assert_array_equal(np.sort(old), np.sort(new))
    assert (old != new).any()
    assert json.loads(cli("evaluate", "--json", one))["systems"][0]["accuracy"] > 75
