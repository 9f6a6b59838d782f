"""Where every command gets its samples: decoded, checked, made mono and resampled, in blocks."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.corpus.channels import check_channel, in_blocks, mono_blocks, sides
from sidtool.corpus.decode import Stream, array_stream, open_streams
from sidtool.corpus.faults import BadAudio
from sidtool.corpus.signals import resampled_blocks
from sidtool.corpus.sources import Source, name_of
from sidtool.corpus.spool import part, spooled
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError

log = logging.getLogger(__name__)

OVERSHOOT_SECONDS = 0.5  # A segment may end this much too late, as in Kaldi's extract-segments.

Rates = int | tuple[int, ...] | None


@dataclass(frozen=True, slots=True)
class Audio:
    """One recording, mono."""

    samples: Rows  # float32 at `rate`, with full scale at 1.
    rate: int
    seconds: float
    digest: str  # The first 32 hex digits of the SHA-256 of the samples before resampling.
    file_rate: int
    warning: str = ""  # Of slight damage, in spite of which it was read.

    def end_of(self, utterance: Utterance) -> float:
        """The time, in seconds, at which `utterance` ends. Raises if it is past the end."""
        end = self.seconds if utterance.end is None else utterance.end
        if utterance.start >= self.seconds or end > self.seconds + OVERSHOOT_SECONDS:
            raise SidtoolError(
                f"{utterance.origin or utterance.source}: segment {utterance.id} reaches "
                f"{max(utterance.start, end):g} s, past the end of {utterance.source} "
                f"({self.seconds:g} s); correct its times"
            )
        return min(end, self.seconds)

    def cut(self, utterance: Utterance) -> Rows:
        """The samples of `utterance`."""
        if utterance.is_whole:
            return self.samples
        stop = min(round(self.end_of(utterance) * self.rate), len(self.samples))
        return part(self.samples, min(round(utterance.start * self.rate), stop), stop)


def read_audio(source: Source, *, rate: Rates, channel: str | None = None) -> Audio:
    """Decode a recording at `rate` Hz (None: at its own).

    `source` is a path, "-" for standard input, a Command, the bytes of a file, or an open binary
    file, which is read from its position. Of several ascending rates, the lowest that keeps the
    recording's whole band is used, or else the highest.

    `channel` is a number from 0, as in Kaldi, or "mix". Without it, the channels must all be
    silent but one, or carry the same sound.
    """
    check_channel(channel)
    with _decoding(source) as (streams, warnings):
        audio = _collect(mono_blocks(streams, channel), streams[0].rate, rate)
    return replace(audio, warning=warnings[0]) if warnings else audio


def read_sides(source: Source, *, rate: Rates) -> list[tuple[int | None, Audio]]:
    """Each distinct sound of a recording, with the number that `channel` would choose it by.

    The two sides of a call are two entries. A recording of one sound, on however many channels
    or tracks, is one entry, with None for its number.
    """
    with _decoding(source) as (streams, _):
        return _sides(streams, rate)


def sides_of_array(
    samples: Array, sample_rate: int, *, rate: Rates
) -> list[tuple[int | None, Audio]]:
    """What `read_sides` gives for a WAV file of `samples`, as `audio_from_array` takes them."""
    with _named("the samples"):
        return _sides([array_stream(samples, sample_rate)], rate)


def _sides(streams: list[Stream], rate: Rates) -> list[tuple[int | None, Audio]]:
    return [
        (number, _collect(in_blocks(samples), streams[0].rate, rate))
        for number, samples in sides(streams)
    ]


def audio_from_array(
    samples: Array, sample_rate: int, *, rate: Rates, channel: str | None = None
) -> Audio:
    """What `read_audio` gives for a WAV file of `samples`, which are at `sample_rate` Hz.

    They are int16, int32, uint8, or floats with full scale at 1, of shape (n,), (n, channels) or
    (channels, n).
    """
    check_channel(channel)
    with _named("the samples"):
        stream = array_stream(samples, sample_rate)
        return _collect(mono_blocks([stream], channel), stream.rate, rate)


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except BadAudio as error:
        raise SidtoolError(f"{name}: {error}") from None


def _analysis_rate(file_rate: int, wanted: Rates) -> int:
    rates = wanted if isinstance(wanted, tuple) else (wanted or file_rate,)
    if file_rate < rates[0]:
        raise BadAudio(
            f"sampled at {file_rate} Hz, below the analysis rate of {rates[0]} Hz; "
            f"leave it out (for `train` and `score` alone, `extract --rate {file_rate}` works)"
        )
    return next((rate for rate in rates if rate >= file_rate), rates[-1])


def _collect(samples: Iterable[Array], file_rate: int, wanted: Rates) -> Audio:
    rate = _analysis_rate(file_rate, wanted)
    digest, frames = hashlib.sha256(), 0

    def counted() -> Iterator[Array]:
        nonlocal frames
        for block in map(np.ascontiguousarray, samples):
            digest.update(block.data)
            frames += len(block)
            yield block

    kept = spooled(resampled_blocks(counted(), file_rate, rate))
    return Audio(kept, rate, frames / file_rate, digest.hexdigest()[:32], file_rate)


@contextmanager
def _decoding(source: Source) -> Iterator[tuple[list[Stream], list[str]]]:
    """Give a recording's sound tracks, and the list that ends up with the warnings about it."""
    name = name_of(source)
    warnings: list[str] = []
    with _named(name), ExitStack() as stack:
        yield open_streams(source, warnings, stack), warnings
    warnings[:] = [f"{name}: {warning}" for warning in warnings[:1]]
    for warning in warnings:
        log.warning("%s", warning)
