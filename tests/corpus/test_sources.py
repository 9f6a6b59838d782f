import io
import json
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from sidtool.corpus.audio import audio_from_array, read_audio
from sidtool.errors import SidtoolError
from tests.corpus.sounds import save, speech


def test_bytes_open_files_and_pipes_give_the_file(tmp_path):
    path = save(tmp_path / "x.flac", format="FLAC")
    content, expected = path.read_bytes(), read_audio(path, rate=8000).digest
    later = io.BytesIO(b"skipped" + content)
    later.seek(7)
    os.mkfifo(fifo := tmp_path / "fifo")
    threading.Thread(target=fifo.write_bytes, args=[content], daemon=True).start()
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as cat:
        for source in (fifo, content, bytearray(content), later, cat.stdout):
            assert read_audio(source, rate=8000).digest == expected
    assert not later.closed


def test_standard_input_reaches_the_workers(tmp_path):
    path = save(tmp_path / "x.wav")
    program = """if True:
        import sys
        from sidtool.corpus import batch
        from sidtool.corpus.utterance import Utterance
        batch.TASK_BYTES = 8
        recordings = [[Utterance(name, "", name)] for name in sys.argv[1:]]
        parts = batch.map_utterances(recordings, lambda _, x, rate: len(x), rate=8000, jobs=2)
        print([item.result for part in parts for item in part])
    """
    command = [sys.executable, "-c", program, path, "-", path, "-"]
    done = subprocess.run(command, input=path.read_bytes(), capture_output=True, check=True)
    assert json.loads(done.stdout) == [8000] * 4


@pytest.mark.parametrize("source", [None, 3, [1.0], np.zeros(9), io.StringIO("RIFF"), "a\0b"])
def test_a_source_of_the_wrong_type(source):
    with pytest.raises(SidtoolError, match=r"; (give|open|check) "):
        read_audio(source, rate=8000)


@pytest.mark.parametrize(("own", "used"), [(8000, 8000), (11025, 16000), (44100, 16000)])
def test_the_lowest_rate_that_keeps_the_band(own, used):
    audio = audio_from_array(np.zeros(own), own, rate=(8000, 16000))
    assert (audio.rate, len(audio.samples), audio.file_rate) == (used, used, own)
    with pytest.raises(SidtoolError, match="6000 Hz, below the analysis rate of 8000"):
        audio_from_array(np.zeros(99), 6000, rate=(8000, 16000))


@pytest.mark.parametrize(
    ("dtype", "subtype"), [("i2", "PCM_16"), ("i4", "PCM_32"), ("f4", "FLOAT"), ("f8", "DOUBLE")]
)
def test_an_array_gives_what_its_wav_file_gives(tmp_path, dtype, subtype):
    scale = {"i2": 2**15, "i4": 2**31}.get(dtype, 1)
    mono = (speech(rate=16000).astype(float) * 0.9 * scale).astype(dtype)
    stereo = np.column_stack([mono * 0, mono])
    expected = read_audio(save(tmp_path / "x.wav", mono, 16000, subtype=subtype), rate=8000)
    for samples in (mono, mono.astype(f">{dtype}"), mono[None], stereo, stereo.T):
        audio = audio_from_array(samples, 16000, rate=8000)
        assert audio.digest == expected.digest
        np.testing.assert_array_equal(audio.samples, expected.samples)


def test_eight_bit_samples_have_their_zero_at_128():
    audio = audio_from_array(np.array([0, 128, 192], np.uint8), 8000, rate=8000)
    assert audio.samples.tolist() == [-1, 0, 0.5]


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        ([0.1], 8000, "NumPy array"),
        (np.zeros(9, np.int64), 8000, "int64"),
        (np.zeros((2, 2, 9)), 8000, "shape"),
        (np.zeros(0), 8000, "empty"),
        (np.full(9, 1e300), 8000, "infinite"),
        (np.zeros(9), None, "rate of None"),
        (np.zeros(9), 44.1, "rate of 44.1"),
        (np.column_stack([speech(0), speech(1)]), 8000, "channels differ"),
    ],
)
def test_a_bad_array(samples, rate, cause):
    with pytest.raises(SidtoolError, match=f"^the samples: .*{cause}"):
        audio_from_array(samples, rate, rate=8000)
