"""An archive of narrowband and wideband people, with a network and so with a first pass."""

import shutil

import h5py
import pytest

import sidtool
from sidtool.recognition import population
from sidtool.recognition.members.wide import WideMember


@pytest.fixture(scope="module")
def mixed(readers, toy, tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("mixed"), readers.names[::4]
    readers.folder(folder / "known", names[:2], count=1)
    readers.folder(folder / "known", names[2:], count=1, part="elsewhere48/phone")
    sidtool.enroll(folder / "known", folder / "p.h5", network=toy, jobs=1)
    return folder / "p.h5"


def test_a_short_list_after_a_first_pass(mixed, readers, toy, monkeypatch):
    file = readers.files(readers.names[1])[0]
    expected = sidtool.Recognizer(mixed, network=toy).identify(file)
    monkeypatch.setattr(population, "MOST_SEARCHED", 3)
    people = sidtool.Recognizer(mixed, network=toy)
    assert people.population.first_pass is not None
    assert people.identify(file).score == pytest.approx(expected.score, abs=1e-3)


def test_wideband_members_rest_if_nobody_has_such_a_voice(people, readers, monkeypatch):
    recognizer = sidtool.Recognizer(people)
    monkeypatch.setattr(WideMember, "summarise", None)
    assert recognizer.identify(readers.files(readers.names[0])[0], closed_set=True).speaker


@pytest.mark.parametrize(
    "member",
    [
        "bank/network.step",
        "bank/wide-from-60",
        "people/heard/bank/plda-fine",
        "shared/isv-mel.sessions",
        "shared/network.centre_and_spread",
        "shared/wide-from-60.width",
    ],
)
@pytest.mark.parametrize("is_cut", [False, True])
def test_a_part_that_is_missing_or_cut_is_damage(mixed, toy, tmp_path, member, is_cut):
    with h5py.File(path := shutil.copy(mixed, tmp_path), "r+") as file:
        values = file.pop(member)[()]
        if is_cut:
            file[member] = values[..., :-1]
    with pytest.raises(sidtool.SidtoolError, match=r"p\.h5: the archive is damaged"):
        sidtool.Recognizer(path, network=toy)


def test_the_zeros_of_a_narrowband_archive_do_not_stand_in_for_its_seconds(people, tmp_path):
    with h5py.File(path := shutil.copy(people, tmp_path), "r+") as file:
        del file["bank/seconds"]
    with pytest.raises(sidtool.SidtoolError, match=r"damaged \(its voices' seconds"):
        sidtool.Recognizer(path)
