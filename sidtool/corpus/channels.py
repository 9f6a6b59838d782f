"""From several channels to one, without ever mixing two people unasked."""

from collections.abc import Iterator

import numpy as np

from sidtool.arrays import Array, Rows, blocks
from sidtool.corpus.decode import BLOCK_SAMPLES, Stream
from sidtool.corpus.headers import BadAudio
from sidtool.corpus.spool import Spool
from sidtool.errors import SidtoolError

MIX = "mix"
FRAME_SECONDS = 0.128
SILENT_DB = -45.0  # A channel's loudest frame, against the loudest frame of any channel.
SAME_CORRELATION = 0.8
MAX_DELAY_SECONDS = 0.003  # Between a stereo recorder's microphones: a metre of air.


def check_channel(channel: str | None) -> None:
    """Raise unless `channel` is None, "mix" or a number."""
    if channel not in (None, MIX) and not str(channel).isdecimal():
        raise SidtoolError(f"--channel {channel}: give a number (0 is the first, or left) or mix")


def mono_blocks(stream: Stream, channel: str | None) -> Iterator[Array]:
    """Blocks (frames,) of the channel asked for, or of the one sound that the channels carry."""
    if channel is None and stream.channels > 1:
        return _only_sound(stream)
    if channel == MIX:
        return (block.mean(axis=1) for block in stream.blocks)
    index = int(channel or 0)
    if index >= stream.channels:
        raise BadAudio(f"no channel {index}, as it has {stream.channels}; --channel counts from 0")
    return (block[:, index] for block in stream.blocks)


def _only_sound(stream: Stream) -> Iterator[Array]:
    """The loudest channel, if each of the others is silent or carries the same sound.

    Their mean would not do: a delay colours it, and a reversed wire cancels it.
    """
    spools = [Spool() for _ in range(stream.channels)]
    for block in stream.blocks:
        for index, spool in enumerate(spools):
            spool.append(block[:, index])
    tracks = [spool.finish() for spool in spools]
    size = max(round(FRAME_SECONDS * stream.rate), 2)
    peaks = [
        max((np.square(frames).sum(axis=1).max() for frames in _frames(track, size)), default=0)
        for track in tracks
    ]
    loudest = tracks[int(np.argmax(peaks))]
    reach = round(MAX_DELAY_SECONDS * stream.rate)
    for track, peak in zip(tracks, peaks, strict=True):
        audible = track is not loudest and peak > max(peaks) * 10 ** (SILENT_DB / 10)
        if audible and _correlation(loudest, track, size, reach) < SAME_CORRELATION:
            raise BadAudio(
                f"its {stream.channels} channels differ, as the two sides of a call do; give "
                "--channel 0 (left) or 1 (right), or --channel mix for a room recording"
            )
    for rows in blocks(len(loudest), BLOCK_SAMPLES):
        yield loudest[rows]


def _frames(track: Rows, size: int) -> Iterator[Array]:
    """Blocks (frames, size) of whole frames that do not overlap, each without its mean."""
    for rows in blocks(len(track) // size, BLOCK_SAMPLES // size):
        frames = track[rows.start * size : rows.stop * size].reshape(-1, size).astype(np.float64)
        yield frames - frames.mean(axis=1, keepdims=True)


def _correlation(first: Rows, second: Rows, size: int, reach: int) -> float:
    """The largest size of the normalised cross-correlation at lags up to `reach` samples."""
    cross, energies = np.zeros(size // 2 + 1, complex), np.zeros(2)
    for one, other in zip(_frames(first, size), _frames(second, size), strict=True):
        cross += (np.fft.rfft(one) * np.fft.rfft(other).conj()).sum(axis=0)
        energies += np.vdot(one, one), np.vdot(other, other)
    by_lag = np.fft.irfft(cross, size)[np.arange(-reach, reach + 1)]
    return float(np.abs(by_lag).max() / np.sqrt(energies.prod()))
