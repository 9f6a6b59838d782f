"""Small audio files and corpora for the tests of this folder."""

import io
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
    path.write_bytes(recording(container, codec, samples, rate=rate))
    return path


def recording(container, codec, *tracks, rate=16000, gap=(0, 0), **options):
    """The bytes of a file with these sound tracks, each (n,) or (n, 2).

    With a `gap` of (time, seconds), the packets from that time on come so many seconds later.
    """
    file = io.BytesIO()
    with av.open(file, "w", format=container, options=options) as output:
        layouts = ["mono" if samples.ndim == 1 else "stereo" for samples in tracks]
        streams = [output.add_stream(codec, rate=rate, layout=layout) for layout in layouts]
        for stream, samples, layout in zip(streams, tracks, layouts, strict=True):
            stream.codec_context.bit_rate = 32_000
            frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1).copy(), "flt", layout)
            frame.sample_rate, frame.pts = rate, 0
            for packet in stream.encode(frame) + stream.encode(None):
                if gap[1] and packet.pts * packet.time_base >= gap[0]:
                    packet.pts = packet.dts = packet.pts + round(gap[1] / packet.time_base)
                output.mux(packet)
    return file.getvalue()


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
