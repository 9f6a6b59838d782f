import pytest

from sidtool.corpus.datadir import write_datadirs
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance
from tests.corpus.sounds import make_folders, make_lists


@pytest.fixture
def data(tmp_path):
    """Twelve speakers, with sentences 0-2 in enroll and 3 in test."""

    def corpus(sentences):
        return [
            Utterance(f"s{n}_{i}", f"s{n}", f"/{n}/{i}.wav", 0, None, "fm"[n % 2], f"dr{n % 3}")
            for n in range(12)
            for i in sentences
        ]

    write_datadirs({tmp_path / "enroll": corpus([0, 1, 2]), tmp_path / "test": corpus([3])})
    return tmp_path


@pytest.fixture
def choose(cli, tmp_path):
    def run(*arguments):
        cli("subset", *arguments, tmp_path / "out")
        return read_corpus(tmp_path / "out")

    return run


def test_draws_are_nested_seeded_and_the_same_in_every_split(choose, data):
    def drawn(split, count, seed=0):
        return {each.speaker for each in choose(data / split, "--speakers", count, "--seed", seed)}

    assert len(drawn("enroll", 3)) == 3
    assert drawn("enroll", 3) < drawn("enroll", 6) == drawn("test", 6) != drawn("test", 6, seed=1)


def test_labels_and_positions_over_combined_directories(choose, data):
    kept = choose(
        *(data / "test", data / "enroll", data / "test"),
        *("--region", "dr0,dr1", "--gender", "f", "--utterances", "0,2-3"),
    )
    assert [each.id for each in kept] == [f"s{n}_{i}" for n in (0, 10, 4, 6) for i in (0, 2, 3)]
    assert {(each.gender, each.region) for each in kept} == {("f", "dr0"), ("f", "dr1")}


def test_seconds_shorten_but_never_lengthen(choose, tmp_path):
    people = make_folders(tmp_path / "people", ["Ann Lee"], files=1)
    assert [(u.speaker, u.end) for u in choose(people, "--seconds", 0.5)] == [("Ann Lee", 0.5)]
    assert choose(people, "--seconds", 2)[0].is_whole
    listed = make_lists(
        tmp_path / "listed",
        wav=f"r {people}/Ann Lee/0.wav",
        segments="a r 0.1 0.9\nb r 0.1 0.2\nc r 0.8 -1",
        utt2spk="a s\nb s\nc s",
    )
    times = [(each.start, each.end) for each in choose(listed, "--seconds", 0.5)]
    assert times == [(0.1, 0.6), (0.1, 0.2), (0.8, 1.0)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--speakers 13", "1 to 12"),
        ("--region dr0,dr7", "dr7: no such speakers; choose from dr0, dr1, dr2"),
        ("--utterances 3", "nothing would be left"),
        ("--utterances 2-1", "not a list"),
        ("--seconds nan", "above 0"),
        ("--seconds 1", "No such file"),
    ],
)
def test_impossible_choices(cli, data, options, message):
    assert message in cli.error("subset", data / "enroll", data / "out", *options.split())
    assert not (data / "out").exists()


def test_an_input_is_never_the_output_and_ids_never_collide(cli, data):
    assert "also an input" in cli.error("subset", data / "test", data / "test", "--speakers", 1)
    other = make_lists(data / "other", wav="s0_3 /other.wav", utt2spk="s0_3 s0")
    assert "'s0_3' means other speech" in cli.error("subset", data / "test", other, data / "out")
