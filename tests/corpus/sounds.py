"""Small audio files and corpora for the tests of this folder."""

from functools import cache

import av
import numpy as np
import soundfile

from sidtool.corpus.audio import read_audio
from sidtool.corpus.voices import make_voice, speak
from sidtool.corpus.writer import write_wav


@cache
def speech(number=0, sentence=0, seconds=1.0, rate=8000):
    """Read-only samples that 16 bits hold exactly."""
    samples = speak(make_voice(number), sentence, seconds=seconds, rate=rate)
    samples = np.rint(samples * 32768) / 32768 + 0
    samples.flags.writeable = False
    return samples


def save(path, samples=None, rate=8000, format="WAV", **how):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        soundfile.write(file, speech() if samples is None else samples, rate, format=format, **how)
    return path


def encode(path, samples, rate, container, codec):
    with av.open(str(path), "w", format=container) as output:
        stream = output.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None].copy(), format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    return path


def load(path, rate=8000, channel=None):
    return read_audio(str(path), rate=rate, channel=channel).samples[:]


def likeness(first, second):
    """The largest normalised cross-correlation at any lag."""
    size = len(first) + len(second)
    by_lag = np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size).conj(), size)
    return by_lag.max() / np.linalg.norm(first) / np.linalg.norm(second)


def make_folders(root, speakers=("ann", "bob"), files=2):
    for number, speaker in enumerate(speakers):
        for sentence in range(files):
            write_wav(root / speaker / f"{sentence}.wav", speech(number, sentence), 8000)
    return root


def make_lists(folder, **lists):
    """Write each list; `wav` is wav.scp."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in lists.items():
        data = text if isinstance(text, bytes) else text.encode()
        (folder / ("wav.scp" if name == "wav" else name)).write_bytes(data)
    return folder


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
