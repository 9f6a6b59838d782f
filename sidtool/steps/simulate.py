"""Passing a corpus through rooms, noise, telephone lines and a codec."""

import hashlib
import logging
import re
from dataclasses import replace
from pathlib import Path

from sidtool.arguments import public
from sidtool.arrays import Rows, blocks
from sidtool.corpus.batch import map_utterances, raise_or_skip
from sidtool.corpus.datadir import fill_datadir, refuse_output_among_speakers
from sidtool.corpus.formats.part import BLOCK_SAMPLES
from sidtool.corpus.reader import describe, read_corpus
from sidtool.corpus.seeds import generator
from sidtool.corpus.signals import resampled
from sidtool.corpus.surroundings import NOISE_SNR, Surroundings
from sidtool.corpus.telephone import RATE, Line, transmit
from sidtool.corpus.utterance import Utterance, by_recording
from sidtool.corpus.writer import generated_folder, write_wav
from sidtool.errors import SidtoolError
from sidtool.files import StrPath

log = logging.getLogger(__name__)

DEFAULT_LINE = Line()
HIGHEST_RATE = 96000
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


@public
def simulate(
    data: StrPath,
    out: StrPath,
    *,
    line: Line | None = DEFAULT_LINE,
    codec: str = "ulaw",
    room: StrPath | None = None,
    noise: StrPath | None = None,
    noise_snr: tuple[float, float] = NOISE_SNR,
    rate: int = RATE,
    seed: int = 0,
    channel: str | None = None,
    allow_commands: bool = False,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> None:
    """Write the data directory `out`, with each utterance of `data` as one call.

    Ids, speakers, genders and regions are kept. A call depends only on `seed`, its id and its
    audio. The speech passes through a `room`, gains `noise` at an SNR in dB drawn from `noise_snr`,
    and then meets the `line` and the `codec`. `room` and `noise` are each a recording, a folder of
    them, or "random"; None leaves a step out. A `rate` above 8000 Hz needs `line` None and `codec`
    "none".
    """
    if not RATE <= rate <= HIGHEST_RATE:
        raise SidtoolError(f"--rate {rate}: give {RATE} to {HIGHEST_RATE} Hz")
    if rate != RATE and (line is not None or codec != "none"):
        raise SidtoolError(
            f"--rate {rate}: lines and codecs work at {RATE} Hz; add --no-line --codec none"
        )
    surroundings = Surroundings.read(room, noise, noise_snr, rate)
    refuse_output_among_speakers(out, [data])
    recordings = by_recording(read_corpus(data, allow_commands=allow_commands))
    inputs = [data, *(group[0].source for group in recordings), *surroundings.paths]
    with generated_folder(out, inputs) as draft:

        def place_call(utterance: Utterance, clean: Rows, clean_rate: int) -> None:
            if _is_silent(clean):
                raise SidtoolError("no speech found: it is silent")
            # Enrollment and test folders often share ids, and must not share lines.
            call = (seed, utterance.id, _digest(clean))
            # Streams of their own, so that adding a room or noise leaves the line as it was.
            spoken = surroundings.around(
                resampled(clean, clean_rate, rate), generator(*call, "surroundings")
            )
            heard = transmit(spoken, generator(*call), line=line, codec=codec)
            write_wav(draft / _audio_path(utterance), heard, rate)

        parts = map_utterances(
            recordings, place_call, rate=(RATE, rate), channel=channel, jobs=jobs, label="simulate"
        )
        processed = [item for part in parts for item in part]
        # After their own lines, copies of one file would differ: this is the last chance to tell.
        raise_or_skip(processed, skip_bad=skip_bad)
        kept = [item.utterance for item in processed if not item.problem]
        home = Path(out).resolve()
        written = [
            replace(each, source=str(home / _audio_path(each)), start=0.0, end=None, channel=None)
            for each in kept
        ]
        fill_datadir(draft, written)
    log.info("%s: %s", out, describe(written))


def _digest(samples: Rows) -> str:
    digest = hashlib.sha256()
    for span in blocks(len(samples), BLOCK_SAMPLES):
        digest.update(samples[span].tobytes())
    return digest.hexdigest()


def _is_silent(samples: Rows) -> bool:
    """Whether there are no samples, or one value throughout."""
    spans = blocks(len(samples), BLOCK_SAMPLES)
    return not any((samples[span] != samples[0:1]).any() for span in spans)


def _audio_path(utterance: Utterance) -> Path:
    """wav/[region/]speaker/name.wav, which for TIMIT's ids is TIMIT's own tree."""
    name = utterance.id.removeprefix(f"{utterance.speaker}_")
    if name == utterance.id or not _PLAIN_NAME.fullmatch(name):
        name = _file_name(utterance.id, unique=True)
    region = _file_name(utterance.region) if utterance.region else ""
    return Path("wav", region, _file_name(utterance.speaker), f"{name}.wav")


def _file_name(text: str, *, unique: bool = False) -> str:
    """A name of its own for any text, even where the file system ignores case."""
    if _PLAIN_NAME.fullmatch(text) and not unique:
        return text
    readable = re.sub(r"[^A-Za-z0-9]+", "_", text)[:64]
    return f"{readable}.{hashlib.sha256(text.encode()).hexdigest()[:12]}"
