"""Where every command gets its samples: decoded, checked, made mono and resampled, in blocks."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.corpus.channels import check_channel, mono_blocks
from sidtool.corpus.decode import Stream, array_stream, open_stream
from sidtool.corpus.headers import BadAudio
from sidtool.corpus.sources import Source, name_of
from sidtool.corpus.spool import Spool, part
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError

OVERSHOOT_SECONDS = 0.02  # Lists round their times, so a segment may end this much too late.

Rates = int | tuple[int, ...] | None


@dataclass(frozen=True, slots=True)
class Audio:
    """One recording, mono."""

    samples: Rows  # float32 at `rate`, with full scale at 1.
    rate: int
    seconds: float
    digest: str  # The first 32 hex digits of the SHA-256 of the samples before resampling.
    file_rate: int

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
    with _named(name_of(source)), ExitStack() as stack:
        return _collect(open_stream(source, stack), rate, channel)


def audio_from_array(
    samples: Array, sample_rate: int, *, rate: Rates, channel: str | None = None
) -> Audio:
    """What `read_audio` gives for a WAV file of `samples`, which are at `sample_rate` Hz.

    They are int16, int32, uint8, or floats with full scale at 1, of shape (n,), (n, channels) or
    (channels, n).
    """
    check_channel(channel)
    with _named("the samples"):
        return _collect(array_stream(samples, sample_rate), rate, channel)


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
            f"leave it out, or use features from `extract --rate {file_rate}`"
        )
    return next((rate for rate in rates if rate >= file_rate), rates[-1])


def _collect(stream: Stream, wanted: Rates, channel: str | None) -> Audio:
    rate = _analysis_rate(stream.rate, wanted)
    resampler = None
    if stream.rate != rate:
        import soxr

        resampler = soxr.ResampleStream(stream.rate, rate, 1, dtype="float32")
    spool, digest, frames = Spool(), hashlib.sha256(), 0
    for block in map(np.ascontiguousarray, mono_blocks(stream, channel)):
        digest.update(block.data)
        frames += len(block)
        spool.append(resampler.resample_chunk(block) if resampler else block)
    if not frames:
        raise BadAudio("empty (no samples); record it again or remove it")
    if resampler:
        spool.append(resampler.resample_chunk(np.empty(0, np.float32), last=True))
    return Audio(spool.finish(), rate, frames / stream.rate, digest.hexdigest()[:32], stream.rate)
