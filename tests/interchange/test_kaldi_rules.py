"""Every directory that we write meets the rules of Kaldi's validate_data_dir.sh."""

import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidtool.corpus.audio import read_audio
from sidtool.corpus.datadir import write_datadirs
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance
from tests.archive.world import assert_same, contents
from tests.corpus.sounds import make_folders, make_lists, save, speech

NAMES = ("Ann", "Ann Lee", "Ann-Marie", "Ann!", "Zoë")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_valid(folder):
    lists = {}
    for path in Path(folder).iterdir():
        if "2" in path.name or path.name in ("wav.scp", "feats.scp", "segments"):
            content = path.read_bytes()
            assert content.endswith(b"\n")
            lists[path.name] = [line.split() for line in content.splitlines()]
    keys = {name: [line[0] for line in lines] for name, lines in lists.items()}
    assert all(own == sorted(set(own)) for own in keys.values())
    owners = Path(folder, "utt2spk")
    by_speaker = subprocess.check_output(["sort", "-k2", owners], env=os.environ | {"LC_ALL": "C"})
    assert by_speaker == owners.read_bytes()
    assert [[key, who] for who, *own in lists["spk2utt"] for key in own] == lists["utt2spk"]
    for name in lists.keys() & {"feats.scp", "utt2num_frames", "segments"}:
        assert keys[name] == keys["utt2spk"]
    if "segments" in lists:
        assert all(len(line) == 4 and float(line[2]) < float(line[3]) for line in lists["segments"])
        assert keys["wav.scp"] == sorted({line[1] for line in lists["segments"]})
    elif "wav.scp" in lists:
        assert keys["wav.scp"] == keys["utt2spk"]
    if "spk2gender" in lists:
        assert keys["spk2gender"] == keys["spk2utt"]
        assert all(line[1:] in ([b"m"], [b"f"]) for line in lists["spk2gender"])
    assert all(int(count) > 0 for _, count in lists.get("utt2num_frames", []))


def labels(corpus):
    return [(one.id, one.speaker, one.gender) for one in read_corpus(corpus)]


def test_awkward_names_and_some_genders(cli):
    make_folders(Path("voices"), NAMES)
    save(Path("voices/Ann/long.wav"), speech(0, 5, seconds=2.0))
    Path("voices/spk2gender").write_text("Ann%20Lee f\n")
    cli("subset", "voices", "whole")
    cli("subset", "--seconds", 1.5, "voices", "cut")
    cli("simulate", "--jobs", 1, "voices", "phone")
    cli("extract", "--jobs", 1, "voices", "feats.h5")
    cli("export", "feats.h5", "kaldi")
    for folder in ("whole", "cut", "phone"):
        assert_valid(folder)
        assert labels(folder) == labels("voices")
    assert_valid("kaldi")
    cli("import", "kaldi", "again.h5")
    order = np.argsort(contents("again.h5")[0]["utterances/id"])
    for name in ("utterances/id", "utterances/speaker", "utterances/gender"):
        assert (
            contents("again.h5")[0][name][order].tolist() == contents("feats.h5")[0][name].tolist()
        )
    cli("train", "--mixtures", 1, "--subset", "whole", "feats.h5", "models.h5")
    Path("trials").write_text("Ann Ann!Ann/0.wav\nAnn%21 Ann/1.wav\n")
    cli("score", "--allow-overlap", "--trials", "trials", "models.h5", "feats.h5", "scores.h5")
    cli("export", "--trials", "trials", "scores.h5", "scores")
    assert Path("scores").read_text().split()[1::3] == ["Ann!Ann/0.wav", "Ann/1.wav"]


@given(
    st.dictionaries(
        st.text("aA!-/0é", min_size=1, max_size=3),
        st.text("aA!- %21é", min_size=1, max_size=3),
        min_size=1,
    )
)
def test_any_ids_and_names(tmp_path_factory, owners):
    folder = tmp_path_factory.mktemp("data")
    corpus = [
        Utterance(key, name, "/x.wav", gender="f" * ("a" in name)) for key, name in owners.items()
    ]
    write_datadirs({folder: corpus})
    assert_valid(folder)
    assert labels(folder) == sorted((one.id, one.speaker, one.gender) for one in corpus)


def test_segments_that_end_late_and_name_a_channel(cli):
    save(Path("call.wav"), np.column_stack([speech(0), speech(1)]))
    segments = "a call 0 1.45 0\nb call 0 -1 1\n"
    make_lists(Path("data"), wav="call call.wav\n", utt2spk="a ann\nb bob\n", segments=segments)
    cli("extract", "--jobs", 1, "data", "call.h5")
    cli("extract", "--jobs", 1, make_folders(Path("apart"), files=1), "apart.h5")
    assert_same("call.h5", "apart.h5", ["vectors", "utterances/end"])
    cli("subset", "data", "copy")
    assert_valid("copy")
    assert [one.channel for one in read_corpus("copy")] == ["0", "1"]
    Path("data/segments").write_text("a call 0 1 A\nb call 0 1 1\n")
    assert "segments:1: 'A' is no channel" in cli.error("extract", "data", "call.h5")


def test_an_entry_of_a_wav_ark_ends_where_the_next_starts():
    ark = io.BytesIO()
    for number in range(2):
        ark.write(f"u{number} ".encode() + save(Path("x.wav"), speech(number)).read_bytes())
    Path("wav.ark").write_bytes(ark.getvalue())
    for number, offset in enumerate([3, ark.tell() // 2 + 3]):
        samples = read_audio(f"wav.ark:{offset}", rate=8000).samples
        np.testing.assert_array_equal(samples, speech(number))


def test_a_stale_list_of_regions_is_read():
    data = make_lists(Path("data"), wav="u x.wav\n", utt2spk="u ann\n", spk2region="ann a\nbo b\n")
    assert [one.region for one in read_corpus(data)] == ["a"]


@pytest.mark.parametrize("line", ["u{n},ann", "ann{n} u{n}"])
def test_a_list_in_the_wrong_format_gets_a_few_lines(cli, line):
    utt2spk = "".join(line.format(n=n) + "\n" for n in range(3200))
    make_lists(Path("data"), wav="".join(f"u{n} x\n" for n in range(3200)), utt2spk=utt2spk)
    for message in (cli.error("extract", "data", "x.h5"), cli.run("validate", "data").out):
        assert message.count("\n") < 16 and "utt2spk: and so on, 3200 in all" in message
