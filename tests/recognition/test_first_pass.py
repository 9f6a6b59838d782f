"""The classic members settle clear trials, and the network hears the rest."""

import shutil

import numpy as np
import pytest

import sidtool
from sidtool.corpus.audio import read_audio
from sidtool.features.network import Network


@pytest.fixture(scope="module")
def ten(readers, campplus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ten")
    known = readers.folder(folder / "known", readers.names[::5], count=2)
    sidtool.enroll(known, folder / "p.h5", network=campplus)
    return folder / "p.h5"


@pytest.fixture
def embedded(monkeypatch):
    calls, embed = [], Network.embed
    monkeypatch.setattr(Network, "embed", lambda *given: calls.append(1) or embed(*given))
    return calls


def clear_speech(readers):
    files = readers.files(readers.names[0])[:2]
    return np.concatenate([read_audio(str(file), rate=16000).samples[:] for file in files])


def test_only_a_clear_name_is_given_without_the_network(ten, readers, campplus, embedded):
    people, speech = sidtool.Recognizer(ten, network=campplus), clear_speech(readers)
    assert people.identify(speech, 16000).speaker == readers.names[0]
    assert not embedded
    for ask in (
        lambda: people.identify(readers.files(readers.names[1])[0]).speaker is None,
        lambda: people.identify(speech, 16000, threshold=50).speaker is None,
        lambda: people.verify(readers.names[0], speech, 16000).accepted,
    ):
        embedded.clear()
        assert ask()
        assert embedded


def test_a_trial_that_is_not_settled_scores_as_if_there_were_no_first_pass(ten, readers, campplus):
    people, file = sidtool.Recognizer(ten, network=campplus), readers.files(readers.names[1])[0]
    with_it = people.identify(file)
    people.population.first_pass = None
    assert people.identify(file).score == pytest.approx(with_it.score, abs=1e-4)


def test_fewer_than_ten_people_always_get_the_network(ten, readers, campplus, embedded, tmp_path):
    sidtool.enroll(None, shutil.copy(ten, tmp_path / "p.h5"), remove=[readers.names[5]])
    people = sidtool.Recognizer(tmp_path / "p.h5", network=campplus)
    assert people.identify(clear_speech(readers), 16000).speaker == readers.names[0]
    assert embedded
