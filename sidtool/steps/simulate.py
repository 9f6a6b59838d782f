"""Passing a corpus through telephone lines and a codec."""

import hashlib
import logging
import re
from dataclasses import replace
from pathlib import Path

from sidtool.arrays import Rows, blocks
from sidtool.corpus.batch import map_utterances, raise_or_skip
from sidtool.corpus.datadir import fill_datadir, refuse_output_among_speakers
from sidtool.corpus.decode import BLOCK_SAMPLES
from sidtool.corpus.reader import describe, read_corpus
from sidtool.corpus.seeds import generator
from sidtool.corpus.telephone import RATE, Line, transmit
from sidtool.corpus.utterance import Utterance, by_recording
from sidtool.corpus.writer import generated_folder, write_wav
from sidtool.errors import SidtoolError
from sidtool.files import StrPath

log = logging.getLogger(__name__)

DEFAULT_LINE = Line()
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


def simulate(
    data: StrPath,
    out: StrPath,
    *,
    line: Line | None = DEFAULT_LINE,
    codec: str = "ulaw",
    seed: int = 0,
    channel: str | None = None,
    allow_commands: bool = False,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> None:
    """Write the data directory `out`, with each utterance of `data` as one 8 kHz call.

    Ids, speakers, genders and regions are kept. A call depends only on `seed`, its id and its
    audio. With `line` None the speech passes through the codec alone.
    """
    refuse_output_among_speakers(out, [data])
    recordings = by_recording(read_corpus(data, allow_commands=allow_commands))
    with generated_folder(out, [data, *(group[0].source for group in recordings)]) as draft:

        def place_call(utterance: Utterance, clean: Rows, _rate: int) -> None:
            if _is_silent(clean):
                raise SidtoolError("no speech found: it is silent")
            # Enrollment and test folders often share ids, and must not share lines.
            random = generator(seed, utterance.id, _digest(clean))
            heard = transmit(clean, random, line=line, codec=codec)
            write_wav(draft / _audio_path(utterance), heard, RATE)

        parts = map_utterances(
            recordings, place_call, rate=RATE, channel=channel, jobs=jobs, label="simulate"
        )
        processed = [item for part in parts for item in part]
        # After their own lines, copies of one file would differ: this is the last chance to tell.
        raise_or_skip(processed, skip_bad=skip_bad)
        kept = [item.utterance for item in processed if not item.problem]
        home = Path(out).resolve()
        written = [
            replace(each, source=str(home / _audio_path(each)), start=0.0, end=None)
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
