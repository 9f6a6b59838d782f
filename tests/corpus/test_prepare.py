import os
import subprocess
import sys
from pathlib import Path

import pytest

from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import by_speaker
from tests.corpus.sounds import save, snapshot, speech, touch

# String order puts si1027 before si648, and sx37 last.
SENTENCES = ["sa1", "sa2", "si1027", "si1657", "si648", "sx127", "sx217", "sx307", "sx360", "sx37"]
PLAIN = [
    f"{home}/{name}.wav" for home in ("train/dr1/fcjf0", "test/dr2/mdab0") for name in SENTENCES
]
CLUTTER = ["doc/readme.wav", "train/dr1/cal/sweep.wav", "train/dr1/fcjf0/sa1.phn"]
SPEAKERS_TXT = """\
; Some pipe(|) separated metadata about all LibriVox readers.
;ID  |SEX| SUBSET           |MINUTES| NAME
19   | F | dev-clean  | 25.19 | Ann
60   | M | dev-clean  | 20.18 | |CBW|Simon
2086 | M | dev-clean  | 8.04 | Short
"""


def ids(folder):
    return [each.id for each in read_corpus(folder)]


@pytest.mark.parametrize(
    "names",
    [
        PLAIN + CLUTTER,
        [f"my disc/NTIMIT/{name.upper()}" for name in PLAIN + CLUTTER],
        [name.upper() + twin for name in PLAIN for twin in ("", ".wav")],
        [name.replace(".wav", ".flac") for name in PLAIN] + ["train/dr1/fcjf0/._sa3.flac"],
    ],
    ids=["plain", "upper case in wrappers", "with converted twins", "flac"],
)
def test_every_form_of_the_tree_gives_the_same_lists(cli, tmp_path, names):
    cli("prepare", "ntimit", touch(tmp_path / "root", *names), tmp_path / "data")
    assert ids(tmp_path / "data/all") == [f"{s}_{n}" for s in ("fcjf0", "mdab0") for n in SENTENCES]
    assert ids(tmp_path / "data/test") == ["fcjf0_sx360", "fcjf0_sx37", "mdab0_sx360", "mdab0_sx37"]
    enrolled = read_corpus(tmp_path / "data/enroll")
    assert len(enrolled) == 16 and all(os.path.isfile(each.source) for each in enrolled)
    assert {(each.speaker, each.gender, each.region) for each in enrolled} == {
        ("fcjf0", "f", "dr1"),
        ("mdab0", "m", "dr2"),
    }


def test_a_second_run_replaces_the_lists_and_a_bad_one_leaves_them(cli, tmp_path):
    root, data = touch(tmp_path / "root", *PLAIN), tmp_path / "data"
    cli("prepare", "ntimit", root, data)
    cli("prepare", "ntimit", root, data, "--test-sentences", "0,4")
    assert ids(data / "test") == ["fcjf0_sa1", "fcjf0_si648", "mdab0_sa1", "mdab0_si648"]
    before = snapshot(tmp_path)
    for bad in ("9,10", "0-9", "1,1", "x", ""):
        assert "--test-sentences" in cli.error(
            "prepare", "ntimit", root, data, "--test-sentences", bad
        )
    assert "test: already exists" in cli.error("prepare", "ntimit", root, root)
    assert "no TIMIT" in cli.error("prepare", "ntimit", data, data)
    assert snapshot(tmp_path) == before


def test_a_speaker_without_ten_sentences_is_reported(cli, tmp_path):
    arguments = ("prepare", "ntimit", touch(tmp_path / "root", *PLAIN[1:]), tmp_path / "data")
    assert "fcjf0 has 9 sentences" in cli.error(*arguments)
    assert not (tmp_path / "data").exists()
    assert "fcjf0 has 9 sentences" in cli.run(*arguments, "--skip-bad").err
    assert len(ids(tmp_path / "data/all")) == 10


def test_two_copies_of_the_corpus_are_not_mixed(cli, tmp_path):
    touch(tmp_path, *(f"{copy}/{name}" for copy in ("timit", "ntimit") for name in PLAIN))
    assert "one copy" in cli.error("prepare", "ntimit", tmp_path, tmp_path / "data")


def test_synthetic_voices_depend_on_the_seed_alone(cli, tmp_path):
    def sounds(*options):
        cli("prepare", "synthetic", tmp_path / "voices", *options)
        return {path: data for path, data in snapshot(tmp_path).items() if path.suffix == ".wav"}

    three = sounds("--speakers", 3, "--jobs", 2)
    cli("prepare", "ntimit", tmp_path / "voices", tmp_path / "data")
    assert len(set(three.values())) == len(ids(tmp_path / "data/all")) == 30
    one = sounds("--speakers", 1, "--jobs", 1)
    assert len(one) == 10 and one.items() < three.items()
    assert not set(sounds("--speakers", 1, "--seed", 1).values()) & set(one.values())


@pytest.fixture
def librispeech(tmp_path):
    root = tmp_path / "Libri Speech"
    for reader, files in ((19, 5), (60, 6), (2086, 1)):
        for number in range(files):
            path = root / f"dev-clean/{reader}/{number // 3}/{reader}-{number // 3}-{number}.flac"
            save(path, speech(reader, number, 6.5, 16000), 16000, "FLAC")
    (root / "SPEAKERS.TXT").write_text(SPEAKERS_TXT)
    return root


def test_librispeech_gives_ten_separate_pieces_a_reader(cli, librispeech, tmp_path):
    result = cli.run("prepare", "librispeech", librispeech / "dev-clean", tmp_path / "data")
    assert result.status == 0 and "reader 2086" in result.err
    speakers = by_speaker(read_corpus(tmp_path / "data"))
    assert [(name, own[0].gender) for name, own in speakers.items()] == [
        ("f0019", "f"),
        ("m0060", "m"),
    ]
    for own in speakers.values():
        assert len({(each.source, each.start) for each in own}) == 10
        assert {(each.start, each.end) for each in own} == {(0.25, 3.25), (3.25, 6.25)}

    arguments = ("prepare", "librispeech", librispeech, tmp_path / "data")
    (librispeech / "SPEAKERS.TXT").write_text("19 | F\n60 | X\n")
    assert "SPEAKERS.TXT:2" in cli.error(*arguments)
    (librispeech / "SPEAKERS.TXT").write_text("19 | F\n")
    assert "reader 60, 2086" in cli.error(*arguments)
    (librispeech / "SPEAKERS.TXT").unlink()
    assert "no SPEAKERS.TXT" in cli.error(*arguments)


def test_the_librispeech_recipe_hands_telephone_speech_to_the_ntimit_one(librispeech, tmp_path):
    recipe = Path(__file__).parents[2] / "recipes/librispeech/run.sh"
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    arguments = ["--stop-stage", "0", "--nj", "1", "--codec", "gsm", librispeech, tmp_path / "exp"]
    subprocess.run([recipe, *arguments], env={**os.environ, "PATH": path}, check=True)
    tests = read_corpus(tmp_path / "exp/data/test")
    assert [each.id for each in tests] == ["f0019_sx4", "f0019_sx5", "m0060_sx4", "m0060_sx5"]
    assert all("/exp/telephone/" in each.source for each in tests)
