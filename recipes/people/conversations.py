"""Simulated conversations, on which the settings of `diarize` are chosen.

They are made from long50 and wide250, so `talks` and `meetings14` stay unseen. A conversation
depends on its name alone: STYLE-PLACE-VOICES-NUMBER, such as lively-room-unheard-3.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus import rooms, telephone
from sidtool.corpus.audio import read_audio
from sidtool.corpus.seeds import generator
from sidtool.corpus.signals import mixed, resampled
from sidtool.corpus.turns import Turn
from sidtool.features.detector import SpeechDetector, find_speech

RATE = 16000
STYLES = ("orderly", "lively", "brief", "solo")
PLACES = ("clean", "room", "line")
VOICES = ("unheard", "unheard", "readers", "phones")  # The built-in model has not heard the first.
WHOLE_PHRASES = SpeechDetector(shortest_pause=0.8)


@dataclass(frozen=True)
class Scene:
    samples: Array
    rate: int
    turns: list[Turn]


def names(rounds: range = range(1)) -> list[str]:
    """Each round has 48 conversations, of about 50 minutes in all."""
    return [
        f"{style}-{place}-{voices}-{len(VOICES) * turn + number}"
        for turn, style, place, (number, voices) in product(
            rounds, STYLES, PLACES, enumerate(VOICES)
        )
    ]


def speakers_of(corpora: Path, voices: str) -> list[list[Path]]:
    """Each speaker's files."""
    if voices == "phones":
        return [sorted(one.iterdir()) for one in sorted(corpora.glob("wide250/*/"))]
    unheard = {one.name for one in corpora.glob("chapters48/enroll/*/")}
    readers = [one.name for one in sorted(corpora.glob("long50/enroll/*/"))]
    return [
        sorted(corpora.glob(f"long50/*/{name}/*"))
        for name in readers
        if voices == "readers" or name in unheard
    ]


def conversation(corpora: Path, name: str) -> Scene:
    """`orderly` is even turns of 1.5 to 8 s. `lively` and `brief` (30 s) have uneven talk time,
    short turns, back-channels and overlap, and their voices vary in level, colour and pitch."""
    style, place, voices, _ = name.split("-")
    random = generator(0, "conversation", name)
    count = {"orderly": (3, 8), "lively": (2, 6), "brief": (2, 5), "solo": (1, 2)}[style]
    pool = speakers_of(corpora, voices)
    chosen = [pool[i] for i in random.choice(len(pool), random.integers(*count), replace=False)]
    speech = [np.concatenate([trimmed(path) for path in files]) for files in chosen]
    if style == "orderly":
        speech = [own[: int(random.uniform(15, 30) * RATE)] for own in speech]
    seconds = {"orderly": 200, "lively": 130, "brief": 30, "solo": random.choice([6, 20, 100])}
    script = _script(speech, style, seconds[style], random)
    room = _Room(corpora.parent / "sounds", len(speech), random) if place == "room" else None
    sound = np.zeros(max(at + len(said) for _, at, said in script) + 2 * RATE, np.float32)
    levels, turns = random.normal(0, 3, len(speech)), []
    for who, at, said in script:
        times = _phrases(said)
        if style == "orderly":
            times = np.array([[0, len(said) / RATE]])
        turns += [Turn(a, b, f"s{who}") for a, b in (times + at / RATE).tolist()]
        said = said * 10 ** ((levels[who] + random.normal(0, 2.5 * (style != "orderly"))) / 20)
        said = room.carried(who, said) if room else said
        sound[at : at + len(said)] += said
    turns.sort(key=lambda turn: turn.start)
    if place == "line":
        narrow = resampled(sound, RATE, telephone.RATE)
        codec = str(random.choice(["ulaw", "gsm"]))
        sent = telephone.transmit(narrow, random, line=telephone.Line(), codec=codec)
        return Scene(sent[:], telephone.RATE, turns)
    if room:
        sound = mixed(sound, rooms.random_noise(len(sound), RATE, random), random.uniform(10, 25))[
            :
        ]
    return Scene((sound * 0.7 / np.abs(sound).max()).astype(np.float32), RATE, turns)


def _script(
    speech: list[Array], style: str, seconds: float, random: np.random.Generator
) -> list[tuple[int, int, Array]]:
    """Who says which samples, from which sample on."""
    left, orderly = list(speech), style == "orderly"
    shares = np.ones(len(left)) if orderly else random.dirichlet(np.full(len(left), 1.5)) + 0.02
    script, now, last = [], random.uniform(0, 1), -1

    def say(who: int, at: float, length: float) -> float:
        said, left[who] = np.split(left[who], [_quiet_place(left[who], length)])
        said = said if orderly else _varied(said, random)
        script.append((who, int(at * RATE), said))
        return len(said) / RATE

    def another(than: int) -> int | None:
        odds = shares * [len(own) > 1.5 * RATE for own in left]
        odds[than] *= 1 if than < 0 or len(left) == 1 else 0
        return int(random.choice(len(odds), p=odds / odds.sum())) if odds.any() else None

    while now < seconds and (who := another(last)) is not None:
        typical = 1.2 + 4 * shares[who]
        length = random.uniform(1.5, 8) if orderly else random.lognormal(np.log(typical), 0.8)
        length = say(who, now, float(np.clip(length, 0.5, 20)))
        listener = another(who) if not orderly and length > 3 else None
        if listener not in (None, who) and random.random() < 0.5:
            say(listener, now + random.uniform(1, length - 1), random.uniform(0.3, 0.7))
        if orderly:
            gap = random.choice([0, random.uniform(0.1, 1.2)])
        else:
            gaps = [-random.uniform(0, min(1, length / 2)), random.uniform(0, 0.5)]
            gap = random.choice([*gaps, random.uniform(0.5, 2.5)], p=[0.25, 0.45, 0.3])
        now, last = now + length + gap, who
    return script


def _quiet_place(samples: Array, seconds: float) -> int:
    """The quietest place near `seconds`, so that few words are cut."""
    first, step = int(0.85 * seconds * RATE), RATE // 25
    near = samples[first : int(1.15 * seconds * RATE)]
    if len(near) < step:
        return len(samples)
    powers = np.square(near[: len(near) // step * step]).reshape(-1, step).sum(axis=1)
    return first + int(powers.argmin()) * step + step // 2


def _varied(samples: Array, random: np.random.Generator) -> Array:
    """People who talk vary more than people who read: in pitch, and in effort, which tilts."""
    samples = resampled(samples, round(RATE * random.normal(1, 0.012)), RATE)[:]
    return np.convolve(samples, [1, random.uniform(-0.5, 0.5)], "same").astype(np.float32)


def _phrases(samples: Array) -> Array:
    return find_speech(resampled(samples, RATE, 8000), WHOLE_PHRASES)


@cache
def trimmed(path: Path) -> Array:
    """A file's speech at the usual level, with no pause of more than 0.8 s."""
    samples = read_audio(path, rate=RATE).samples[:]
    spans = np.rint((_phrases(samples) + np.array([-0.1, 0.1])).clip(0) * RATE).astype(int)
    speech = np.concatenate([samples[a:b] for a, b in spans]) if len(spans) else samples
    return speech * np.float32(0.05 / speech.std())


class _Room:
    """One real room. Each speaker has a seat in it, and now and then takes another."""

    def __init__(self, sounds: Path, speakers: int, random: np.random.Generator) -> None:
        kind = random.choice(["booth", "lecture", "meeting", "meeting", "office"])
        files = sorted(sounds.glob(f"rooms/*{kind}*"))
        self.responses = [read_audio(one, rate=RATE, channel="0").samples[:] for one in files]
        self.seats, self.random = random.integers(len(files), size=speakers), random

    def carried(self, who: int, samples: Array) -> Array:
        if self.random.random() < 0.15:
            self.seats[who] = self.random.integers(len(self.responses))
        with_tail = np.pad(samples.astype(np.float32), (0, RATE // 2))
        return rooms.reverberated(with_tail, self.responses[self.seats[who]])[:]
