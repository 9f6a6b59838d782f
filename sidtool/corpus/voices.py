"""Synthetic voices for demonstrations and tests: a glottal source through a moving vocal tract.

A voice has its own pitch, glottis and vocal tract, and a region that shifts its vowels. A sentence
is a random string of syllables, so recognition is independent of the text.
"""

from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.ntimit import speaker_name
from sidtool.corpus.seeds import generator
from sidtool.corpus.telephone import RATE, Line, transmit

REGIONS = 4
LINE = Line(ripple=2.0, snr=(20.0, 30.0))
HOP_SECONDS = 0.016
EDGE_SECONDS = 0.12  # Of silence at each end of a sentence.

# Typical formants, in Hz, of a man's vowels i, ɪ, ɛ, æ, ɑ, ɔ, u, ʌ, then a nasal and a fricative.
_FORMANTS = np.array(
    [
        [280, 2250, 2950, 3500, 4500],
        [400, 1950, 2550, 3450, 4500],
        [540, 1800, 2500, 3450, 4500],
        [670, 1700, 2400, 3400, 4500],
        [720, 1100, 2450, 3350, 4500],
        [570, 860, 2400, 3300, 4500],
        [310, 900, 2250, 3300, 4500],
        [630, 1200, 2400, 3400, 4500],
        [260, 1150, 2300, 3300, 4500],
        [450, 1750, 2600, 3300, 4500],
    ]
)
_VOWELS, _NASAL, _FRICATIVE = 8, 8, 9
_BANDWIDTHS = np.array([80, 100, 140, 200, 280])
_PITCH = {"m": 115.0, "f": 205.0}
_TRACT = {"m": 1.0, "f": 1.16}  # A shorter tract raises every formant.
# Standard deviations of the logarithm of a formant.
_BY_REGION, _BY_TRACT_LENGTH, _BY_SPEAKER, _BY_TOKEN = 0.04, 0.04, 0.025, 0.045


@dataclass(frozen=True, eq=False)
class Voice:
    """One synthetic speaker."""

    name: str  # In TIMIT's form.
    gender: str
    region: str
    seed: int
    pitch: float  # Hz.
    formants: Array  # (phones, 5) in Hz.
    bandwidths: Array  # (5,) in Hz.
    roll_off: float  # Hz above which the glottal pulses fall by 6 dB an octave.
    breath: float  # Size of the aspiration noise against the pulses.


def make_voice(number: int, *, seed: int = 0) -> Voice:
    """Speaker `number` of the population `seed`. Even numbers are women."""
    gender, region = "fm"[number % 2], f"dr{number // 2 % REGIONS + 1}"
    rng = generator(seed, "voice", number)
    shift = generator(seed, region).normal(0, _BY_REGION, _FORMANTS.shape) * [1, 1, 0.3, 0, 0]
    shift += rng.normal(0, _BY_TRACT_LENGTH) + rng.normal(0, _BY_SPEAKER, len(_BANDWIDTHS))
    shift += rng.normal(0, _BY_SPEAKER, _FORMANTS.shape)
    return Voice(
        speaker_name(gender, number),
        gender,
        region,
        seed,
        pitch=_PITCH[gender] * rng.lognormal(0, 0.11),
        formants=_FORMANTS * _TRACT[gender] * np.exp(shift),
        bandwidths=_BANDWIDTHS * rng.lognormal(0, 0.15, len(_BANDWIDTHS)),
        roll_off=250 * rng.lognormal(0, 0.3),
        breath=0.08 * rng.lognormal(0, 0.3),
    )


def speak(voice: Voice, sentence: int = 0, *, seconds: float = 3.0, rate: int = RATE) -> Array:
    """Clean float32 samples (seconds × rate,) that peak at 0.5. Each `sentence` is different."""
    rng = generator(voice.seed, voice.name, sentence)
    hop, length = round(HOP_SECONDS * rate), round(seconds * rate)
    times = np.arange(length // hop + 2) * hop / rate
    formants, loudness, hiss = _articulate(voice, times, seconds, rng)
    beats = np.arange(0, seconds + 1, 0.25)
    melody = np.interp(times, beats, rng.normal(0, 0.06, len(beats))) - 0.1 * times / seconds
    pitch = voice.pitch * rng.lognormal(0.05, 0.04) * np.exp(melody)

    def each_sample(track: Array) -> Array:
        return np.repeat(np.append(track, track[-1]), hop)

    source = _pulses(each_sample(pitch / rate)) * each_sample(1 - hiss)
    source += rng.standard_normal(len(source), np.float32) * each_sample(voice.breath + hiss)
    window = np.hanning(2 * hop + 1)[:-1].astype(np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(source, 2 * hop)[::hop] * window

    # Each frame is filtered with a third hop of room to ring in, and they are added up again.
    frequencies = np.fft.rfftfreq(3 * hop, 1 / rate).astype(np.float32)
    slope = np.outer(loudness * (1 - hiss), 1 / (1 + 1j * frequencies / voice.roll_off))
    slope += np.outer(loudness * hiss, 0.05 * frequencies / (frequencies + 3000))
    response = slope / _inverse_tract(formants, voice.bandwidths, frequencies)
    spectra = np.fft.rfft(frames, 3 * hop, norm="ortho") * response
    thirds = np.fft.irfft(spectra, 3 * hop, norm="ortho").reshape(len(times), 3, hop)
    samples = np.zeros((len(times) + 2, hop), np.float32)
    for third in range(3):
        samples[third:][: len(times)] += thirds[:, third]
    spoken = samples.ravel()[hop:][:length]
    return np.asarray(spoken * (0.5 / np.abs(spoken).max(initial=1e-9)), np.float32)


def call(voice: Voice, sentence: int = 0, *, seconds: float = 3.0) -> Array:
    """The sentence at 8 kHz, after its own noisy telephone line."""
    rng = generator(voice.seed, voice.name, sentence, "line")
    return transmit(speak(voice, sentence, seconds=seconds), rng, line=LINE, codec="none")[:]


def _articulate(
    voice: Voice, times: Array, seconds: float, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """At each time: the formants (frames, 5), the loudness, and the share of hiss from 0 to 1."""
    count = int(seconds / 0.1) + 2  # Syllables, each a consonant or pause and then a vowel.
    consonants = rng.choice([_NASAL, _FRICATIVE], count)
    phones = np.column_stack([consonants, rng.integers(_VOWELS, size=count)]).ravel()
    durations = rng.uniform([0.04, 0.08], [0.09, 0.19], (count, 2)).ravel()
    levels = rng.uniform([0.2, 0.55], [0.4, 1.0], (count, 2))
    levels[:, 0] *= rng.random(count) > 0.3
    targets = voice.formants[phones] * rng.lognormal(0, _BY_TOKEN, (2 * count, len(_BANDWIDTHS)))
    starts = np.cumsum(durations) - durations
    held = (starts[:, None] + durations[:, None] * [0.25, 0.75]).ravel()

    def track(values: Array) -> Array:
        return np.asarray(np.interp(times, held, np.repeat(values, 2)), np.float32)

    edge = min(EDGE_SECONDS, seconds / 8)
    fade = np.clip(np.minimum(times, seconds - times) / edge * 2 - 1, 0, 1)
    formants = np.column_stack([track(column) for column in targets.T])
    return formants, track(levels.ravel()) * fade.astype(np.float32), track(phones == _FRICATIVE)


def _pulses(cycles_per_sample: Array) -> Array:
    """A pulse train of unit power with every harmonic below the Nyquist frequency."""
    phase = np.cumsum(cycles_per_sample)
    angle = (np.pi * np.clip(np.abs(phase - np.rint(phase)), 1e-6, None)).astype(np.float32)
    harmonics = np.floor(0.5 / cycles_per_sample).astype(np.float32)
    dirichlet = np.sin((2 * harmonics + 1) * angle) / np.sin(angle) - 1
    return np.asarray(dirichlet / np.sqrt(2 * harmonics), np.float32)


def _inverse_tract(formants: Array, bandwidths: Array, frequencies: Array) -> Array:
    """One over the response (frames, bins) of resonators in cascade."""
    inverse = np.ones((len(formants), len(frequencies)), np.complex64)
    for centre, width in zip(formants.T, bandwidths.tolist(), strict=True):
        inverse *= 1 + np.outer(centre**-2, 1j * width * frequencies - frequencies**2)
    return inverse
