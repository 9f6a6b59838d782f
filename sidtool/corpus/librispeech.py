"""The NTIMIT protocol on LibriSpeech: ten pieces of three seconds from each reader."""

import logging
import os
import re
from pathlib import Path

from sidtool.corpus.datadir import GENDERS
from sidtool.corpus.faults import MAX_HOURS
from sidtool.corpus.folders import walk
from sidtool.corpus.lists import read_lines
from sidtool.corpus.ntimit import SENTENCE_NAMES, SENTENCES
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError, raise_all, some

log = logging.getLogger(__name__)

PIECE_SECONDS = 3.0
REGION = "dr1"  # LibriSpeech has no dialect labels, and TIMIT's layout needs one.
_CHAPTER_FILE = re.compile(r"(?i)/(\d{1,4})/\d+/([^/]+)\.flac$", re.ASCII)


def read_librispeech(root: str) -> list[Utterance]:
    """Segments named in TIMIT's way: reader 103, a woman, says `f0103_sa1` to `f0103_sx5`."""
    files: dict[int, dict[str, str]] = {}
    for path in sorted(walk(os.path.abspath(root))):
        if match := _CHAPTER_FILE.search(path):
            files.setdefault(int(match[1]), {}).setdefault(match[0], path)
    if not files:
        raise SidtoolError(
            f"{root}: no LibriSpeech files found; "
            "give the folder that holds files such as 103/1240/103-1240-0000.flac"
        )
    table = _find_speakers_file(root)
    genders = read_genders(table)
    if unknown := sorted(set(files) - set(genders)):
        raise SidtoolError(f"{table}: no line for reader {some(unknown)}; use the corpus's own")
    utterances, short = [], []
    for reader, paths in files.items():
        pieces = [(path, start) for path in paths.values() for start in _starts(path)]
        if len(pieces) < SENTENCES:
            short.append(reader)
            continue
        gender = genders[reader]
        speaker = f"{gender}{reader:04d}"
        for number, sentence in enumerate(SENTENCE_NAMES):
            path, start = pieces[number * (len(pieces) - 1) // (SENTENCES - 1)]
            key, end = f"{speaker}_{sentence}", start + PIECE_SECONDS
            utterances.append(Utterance(key, speaker, path, start, end, gender, REGION))
    if not utterances:
        raise SidtoolError(f"{root}: no reader has ten pieces of 3 s; give a whole subset")
    if short:
        log.warning("left out, for want of ten pieces of 3 s: reader %s", some(short))
    return utterances


def read_genders(path: Path) -> dict[int, str]:
    """Each reader's gender, from lines `ID | SEX | SUBSET | MINUTES | NAME`."""
    genders: dict[int, str] = {}
    problems = []
    for line, origin in read_lines(path):
        if line.startswith(";"):
            continue
        reader, sex, *_ = (field.strip().lower() for field in f"{line}|".split("|"))
        if not re.fullmatch(r"[0-9]{1,9}", reader) or sex not in GENDERS:
            problems.append(f"{origin}: expected `ID | F or M | ...`, but found {line[:80]!r}")
        elif genders.setdefault(int(reader), GENDERS[sex]) != GENDERS[sex]:
            problems.append(f"{origin}: reader {reader} is listed with both genders; keep one")
    raise_all(problems)
    return genders


def _find_speakers_file(root: str) -> Path:
    folder = Path(os.path.abspath(root))
    for place in (folder, folder / "LibriSpeech", folder.parent, folder.resolve().parent):
        if (place / "SPEAKERS.TXT").is_file():
            return place / "SPEAKERS.TXT"
    raise SidtoolError(
        f"{root}: no SPEAKERS.TXT here or in the folder above; copy it from the LibriSpeech archive"
    )


def _starts(path: str) -> list[float]:
    """The times at which pieces that do not overlap start, leaving out the file's quiet ends."""
    import soundfile

    try:
        with soundfile.SoundFile(os.fsencode(path)) as file:
            seconds = file.frames / file.samplerate
    except soundfile.SoundFileError:
        seconds = float("inf")
    if seconds > MAX_HOURS * 3600:  # Or its header gives no length.
        raise SidtoolError(f"{path}: not a LibriSpeech FLAC file; unpack the corpus again")
    count, spare = divmod(seconds, PIECE_SECONDS)
    return [int(spare * 50) / 100 + number * PIECE_SECONDS for number in range(int(count))]
