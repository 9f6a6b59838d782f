import shutil

import numpy as np
import pytest

from sidtool.corpus.audio import read_audio
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.writer import write_wav

RATE = 4000


@pytest.fixture
def corpus(tmp_path):
    """Two speakers with 100 s in two files to enroll, and 20 s to test."""
    random = np.random.default_rng(0)
    for speaker in ("f1", "m2"):
        for name, seconds in (("enroll/{}/a", 40), ("enroll/{}/b", 60), ("test/{}/c", 20)):
            path = tmp_path / "corpus" / f"{name.format(speaker)}.wav"
            write_wav(path, random.uniform(-0.5, 0.5, seconds * RATE), RATE)
    return tmp_path / "corpus"


def joined(paths):
    return np.concatenate([read_audio(str(path), rate=None).samples[:] for path in paths])


def test_pieces_are_the_first_90_and_15_seconds_and_rotate(cli, corpus, tmp_path):
    out = tmp_path / "data"
    for _ in range(2):  # A second run replaces the first.
        cli("prepare", "voiceprint", "--rate", RATE, corpus, out)
    for made, part, seconds in (("6/enroll90", "enroll", 90), ("6/test", "test", 15)):
        pieces = [one.source for one in read_corpus(out / made) if one.speaker == "m2"]
        original = joined(sorted((corpus / part / "m2").iterdir()))
        np.testing.assert_array_equal(joined(pieces), original[: seconds * RATE])
    assert [(one.id, one.gender) for one in read_corpus(out / "5/test")] == [
        ("f1-5", "f"),
        ("m2-5", "m"),
    ]
    assert [one.id for one in read_corpus(out / "5/enroll30")][:2] == ["f1-0", "f1-6"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda c: (c / "enroll/f1/b.wav").unlink(), "f1 has 40.0 s of audio, not the 90 s"),
        (lambda c: shutil.rmtree(c / "test/f1"), "f1 not in both"),
        (lambda c: shutil.rmtree(c / "test"), "enroll/ and test/"),
        (lambda c: (c / "test/f1/c.wav").write_text("?"), "c.wav"),
        (lambda c: shutil.copy(c / "enroll/f1/b.wav", c / "test/f1/c.wav"), "keep them apart"),
    ],
)
def test_a_corpus_that_does_not_fit_is_refused(cli, corpus, tmp_path, spoil, message):
    spoil(corpus)
    assert message in cli.error("prepare", "voiceprint", "--rate", RATE, corpus, tmp_path / "data")
    assert not (tmp_path / "data").exists()
