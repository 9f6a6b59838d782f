"""The recordings that the speech detector is fitted on, and those that are kept out to check it."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from detector_music import compositions

from sidtool.arrays import Array
from sidtool.corpus.audio import read_audio
from sidtool.corpus.seeds import generator
from sidtool.corpus.telephone import RATE
from sidtool.corpus.voices import make_voice, speak

COMPOSITIONS = 500
SYNTHETIC_VOICES = 200
FITTED_SENTENCES = 8  # Of each speaker of phone420. The last two are its test.
GAMES = (
    *("a7xpg", "gunroar", "mu-cade", "noiz2sa", "parsec47", "rrootage", "titanion"),
    *("torus-trooper", "tumiki-fighters"),
)


@dataclass(frozen=True)
class Material:
    """Samples at 8 kHz, by kind."""

    read_speech: list[Array]  # Audiobooks: fluent, and scarcer than the rest.
    other_speech: list[Array]
    synthetic_speech: list[Array]
    compositions: list[Array]
    music: list[Array]
    effects: list[Array]
    noises: list[Array]
    rooms: list[Array]


def gather(corpora: Path, sounds: Path, share: Path, seed: int) -> tuple[Material, Material]:
    """The material to fit on, and the material to check on. They share only the rooms."""
    people = _allowed_speech(corpora)
    voices = [make_voice(number, seed=seed + 1000) for number in range(SYNTHETIC_VOICES)]
    synthetic = [speak(voice, seconds=1 + number % 5) for number, voice in enumerate(voices)]
    font = share / "sounds/sf2/FluidR3_GM.sf2"
    composed = compositions(COMPOSITIONS, font, generator(seed, "music"))
    games = [path for game in GAMES for path in _files(share / "games" / game, "*.*")]
    music = _read(path for path in games if path.suffix == ".ogg")
    effects = _read(path for path in games if path.suffix == ".wav")
    effects += _read(_files(share / "sonic-pi/samples", "*.flac"))
    noises = _read(_files(sounds / "noises", "*.opus"))
    rooms = _read(_files(sounds / "rooms", "*.flac"))

    def side(checking: bool) -> Material:
        def some(items: list) -> list:
            return [item for n, item in enumerate(items) if (n % 10 == 9) == checking]

        paths = [path for person in some(sorted(people)) for path in people[person]]
        readers = {path for name in people if name.startswith("libri") for path in people[name]}
        return Material(
            read_speech=_read(path for path in paths if path in readers),
            other_speech=_read(path for path in paths if path not in readers),
            synthetic_speech=some(synthetic),
            compositions=some(composed),
            music=_read(_files(share / "scummvm/drascula/audio", "*.ogg")) if checking else music,
            effects=some(effects),
            noises=[noise for n, noise in enumerate(noises) if (n % 5 == 2) == checking],
            rooms=rooms,
        )

    return side(False), side(True)


def _allowed_speech(corpora: Path) -> dict[str, list[Path]]:
    """Each person's files, leaving out the readers of chapters48 and phone420's test sentences."""
    people: dict[str, list[Path]] = {}
    for path in _files(corpora / "wide250", "*.opus"):
        people.setdefault(f"speechocean762:{path.parent.name[1:5]}", []).append(path)
    for path in _files(corpora / "long50", "*.opus"):
        people.setdefault(f"librispeech:{path.parent.name[1:]}", []).append(path)
    with (corpora / "phone420/speakers.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            sentences = sorted(corpora.glob(f"phone420/*/{row['region']}/{row['speaker']}/*.wav"))
            people.setdefault(row["source"], []).extend(sentences[:FITTED_SENTENCES])
    for reader in (corpora / "chapters48/enroll").iterdir():
        del people[f"librispeech:{reader.name[1:]}"]
    return people


def _files(folder: Path, pattern: str) -> list[Path]:
    if not (found := sorted(folder.rglob(pattern))):
        raise SystemExit(f"{folder} holds no {pattern}; see the top of detector.py")
    return found


def _read(paths: Iterable[Path]) -> list[Array]:
    return [np.array(read_audio(str(path), rate=RATE, channel="0").samples[:]) for path in paths]
