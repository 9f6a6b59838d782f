"""Where every command gets its samples: decoded, checked, made mono and resampled, in blocks."""

import hashlib
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Rows
from sidtool.corpus.channels import check_channel, mono_blocks
from sidtool.corpus.decode import Stream, open_stream
from sidtool.corpus.headers import BadAudio
from sidtool.corpus.spool import Spool, part
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError

OVERSHOOT_SECONDS = 0.02  # Lists round their times, so a segment may end this much too late.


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


def read_audio(source: str, *, rate: int | None, channel: str | None = None) -> Audio:
    """Decode a file, or a Command's output, at `rate` Hz (None: at its own).

    `channel` is a number from 0, as in Kaldi, or "mix". Without it, the channels must all be
    silent but one, or carry the same sound.
    """
    check_channel(channel)
    try:
        with ExitStack() as stack:
            stream = open_stream(source, stack)
            return _collect(stream, rate or stream.rate, channel)
    except BadAudio as error:
        raise SidtoolError(f"{source}: {error}") from None


def _collect(stream: Stream, rate: int, channel: str | None) -> Audio:
    if stream.rate < rate:
        raise BadAudio(
            f"sampled at {stream.rate} Hz, below the analysis rate of {rate} Hz; "
            f"leave it out, or use features from `extract --rate {stream.rate}`"
        )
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
