"""From several channels to one, without ever mixing two people unasked."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from sidtool.arrays import Array, Rows, blocks
from sidtool.corpus.decode import Stream
from sidtool.corpus.faults import BadAudio
from sidtool.corpus.formats.part import BLOCK_SAMPLES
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


def mono_blocks(streams: Sequence[Stream], channel: str | None) -> Iterator[Array]:
    """Blocks (frames,) of the channel asked for, or of the one sound that the channels carry."""
    stream = _as_one(streams)
    if channel is None:
        return _only_sound(stream, "channels" if len(streams) == 1 else "sound tracks")
    if channel == MIX:
        return (block.mean(axis=1) for block in stream.blocks)
    return _one_channel(stream, int(channel))


def sides(streams: Sequence[Stream]) -> list[tuple[int | None, Rows]]:
    """Each distinct sound with its channel's number, which is None if there is only one."""
    stream = _as_one(streams)
    channels = _spooled_channels(stream.blocks)
    distinct = _distinct(channels, stream.rate)
    return [(index if len(distinct) > 1 else None, channels[index]) for index in distinct]


def _as_one(streams: Sequence[Stream]) -> Stream:
    """Several sound tracks as the channels of one. A track of two sounds gives two channels."""
    if len(streams) == 1:
        return streams[0]
    sounds = [samples for stream in streams for _, samples in sides([stream])]

    def side_by_side() -> Iterator[Array]:
        for rows in blocks(max(map(len, sounds)), BLOCK_SAMPLES // len(sounds)):
            block = np.zeros((rows.stop - rows.start, len(sounds)), np.float32)
            for index, samples in enumerate(sound[rows] for sound in sounds):
                block[: len(samples), index] = samples
            yield block

    return Stream(streams[0].rate, side_by_side())


def _channel_of(block: Array, index: int) -> Array:
    """Where a recording turns mono, that is every channel; another missing one is silent."""
    if index < block.shape[1] or block.shape[1] == 1:
        return block[:, min(index, block.shape[1] - 1)]
    return np.zeros(len(block), np.float32)


def _one_channel(stream: Stream, index: int) -> Iterator[Array]:
    most = 0
    for block in stream.blocks:
        most = max(most, block.shape[1])
        yield _channel_of(block, index)
    if index >= most:
        raise BadAudio(f"no channel {index}, as it has {most}; --channel counts from 0")


def _only_sound(stream: Stream, noun: str) -> Iterator[Array]:
    """The loudest channel, if each of the others is silent or carries the same sound.

    Their mean would not do: a delay colours it, and a reversed wire cancels it.
    """
    for block in stream.blocks:
        if block.shape[1] == 1:
            yield block[:, 0]
            continue
        channels = _spooled_channels(chain([block], stream.blocks))
        loudest, *others = _distinct(channels, stream.rate)
        if others:
            choices = "0 (left) or 1 (right)" if noun == "channels" else "0 (the first) or 1"
            choices = choices if len(channels) == 2 else f"0 to {len(channels) - 1}"
            raise BadAudio(
                f"its {len(channels)} {noun} differ, as the two sides of a call do; give "
                f"--channel {choices}, or --channel mix for a room recording"
            )
        yield from in_blocks(channels[loudest])


def in_blocks(samples: Rows) -> Iterator[Array]:
    """`samples`, which may be on disk, a block at a time."""
    return (samples[rows] for rows in blocks(len(samples), BLOCK_SAMPLES))


def _spooled_channels(stream: Iterable[Array]) -> list[Rows]:
    spools, frames = [Spool()], 0
    for block in stream:
        while len(spools) < block.shape[1]:
            spools.append(Spool())
            for rows in blocks(frames, BLOCK_SAMPLES):
                spools[-1].append(np.zeros(rows.stop - rows.start, np.float32))
        for index, spool in enumerate(spools):
            spool.append(_channel_of(block, index))
        frames += len(block)
    return [spool.finish() for spool in spools]


def _distinct(channels: Sequence[Rows], rate: int) -> list[int]:
    """In ascending order, the loudest channel that carries each sound."""
    if len(channels) == 1:
        return [0]
    size, reach = max(round(FRAME_SECONDS * rate), 2), round(MAX_DELAY_SECONDS * rate)
    peaks = [
        max((np.square(frames).sum(axis=1).max() for frames in _frames(channel, size)), default=0)
        for channel in channels
    ]
    loudest, *others = sorted(range(len(channels)), key=lambda index: -peaks[index])
    found = [loudest]
    for index in others:
        if peaks[index] > peaks[loudest] * 10 ** (SILENT_DB / 10) and all(
            _correlation(channels[known], channels[index], size, reach) < SAME_CORRELATION
            for known in found
        ):
            found.append(index)
    return sorted(found)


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
