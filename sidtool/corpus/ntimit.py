"""The tree that TIMIT and NTIMIT come in: {train,test}/dr[1-8]/[fm]xxxN/{sa,si,sx}N.wav."""

import os
import re
from string import ascii_lowercase

from sidtool.corpus.folders import walk
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError

SENTENCES = 10
# Names for the ten sentences of a corpus that is put in this layout, in string order.
SENTENCE_NAMES = ("sa1", "sa2", "si1", "si2", "si3", "sx1", "sx2", "sx3", "sx4", "sx5")
MAX_SPEAKERS = 26**3 * 10

_SENTENCE = re.compile(
    r"(?i)/(dr[1-8])/([fm][a-z0-9]{3}\d)/(s[aix]\d+)(?:\.(?:wav|flac|sph)){1,2}$", re.ASCII
)


def read_tree(root: str) -> list[Utterance]:
    """Every sentence under `root`, sorted by id; ids are like `faaa0_sa1` whatever the case."""
    found: dict[str, Utterance] = {}
    homes: dict[str, str] = {}
    for path in sorted(walk(os.path.realpath(root))):  # SA1.WAV comes before SA1.WAV.wav.
        if match := _SENTENCE.search(path):
            region, speaker, sentence = match[1].lower(), match[2].lower(), match[3].lower()
            folder = path[: match.end(2)]
            if (home := homes.setdefault(speaker, folder)) != folder:
                raise SidtoolError(
                    f"{root}: speaker {speaker} is in both {home} and {folder}; "
                    "give a folder that holds one copy of the corpus"
                )
            key = f"{speaker}_{sentence}"
            if key not in found:
                found[key] = Utterance(key, speaker, path, gender=speaker[0], region=region)
    if not found:
        raise SidtoolError(
            f"{root}: no TIMIT or NTIMIT sentences found; "
            "give the folder that holds files such as train/dr1/fcjf0/sa1.wav"
        )
    return [found[key] for key in sorted(found)]


def speaker_name(gender: str, number: int) -> str:
    """A name in TIMIT's form for speaker `number`, from 0 to MAX_SPEAKERS - 1: faaa0, maab0..."""
    digit, rest = divmod(number, 26**3)
    letters = "".join(ascii_lowercase[rest // 26**place % 26] for place in (2, 1, 0))
    return f"{gender}{letters}{digit}"
