"""Hearing a recording a few pieces at a time, until more is unlikely to change the answer."""

from contextlib import suppress

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.features.framing import Framer
from sidtool.features.pieces import Pieces, Segmenter
from sidtool.features.vad import SILENCE_DB, NoSpeechError, frame_levels
from sidtool.recognition.ensemble import Ensemble, band_of
from sidtool.recognition.population import Population
from sidtool.recognition.summaries import Band, Summaries, Voice

LEAST_SECONDS, SHORTEST_SECONDS = 0.4, 0.75  # Of speech and of all sound, for any decision.
FIRST_PIECES = 2  # From different places, so that another voice in one cannot settle the answer.
MARGIN = 4.0  # In log likelihood ratio: from the threshold, and from the runner-up.


def speech_in(segmenter: Segmenter, samples: Rows, rate: int) -> Pieces:
    """Its pieces of speech, perhaps none. Raises `NoSpeechError` if it has no sound at all."""
    pieces = segmenter.pieces(samples, rate)
    if not len(pieces) and frame_levels(samples, Framer.timed(rate, 20, 20)).max() <= SILENCE_DB:
        raise NoSpeechError
    return pieces


def is_enough(pieces: Pieces) -> bool:
    """Whether there is speech enough for a decision."""
    length = len(pieces.source) / pieces.source_rate
    speech = pieces.seconds - 2 * pieces.settings.margin
    return speech >= LEAST_SECONDS and length >= SHORTEST_SECONDS


def enough_speech_in(segmenter: Segmenter, samples: Rows, rate: int) -> Pieces:
    """Its pieces of speech, or `NoSpeechError` unless they are enough for a decision."""
    pieces = speech_in(segmenter, samples, rate)
    if not len(pieces):
        raise NoSpeechError("it holds only tones, noise or music")
    if not is_enough(pieces):
        raise NoSpeechError(f"only {pieces.seconds:.2f} s, which is too little")
    return pieces


def heard(ensemble: Ensemble, pieces: Pieces, bands: list[Band]) -> Voice:
    """All the pieces as one trial."""
    return {b: ensemble.trial_rows(pieces, b, range(len(pieces))).pooled() for b in bands}


def listen(
    population: Population,
    pieces: Pieces,
    threshold: float,
    *,
    people: Array | None = None,
    least: int = 0,
) -> tuple[Array, Array]:
    """Candidates and their log likelihood ratios: `people`, or at `least` so many of everyone."""
    ensemble, candidates = population.model.ensemble, people
    rows: dict[Band, list[Summaries]] = {b: [] for b in population.bands(band_of(pieces), people)}
    done, ratios = 0, None
    while done < len(pieces):
        numbers = range(done, min(len(pieces), max(FIRST_PIECES, 2 * done)))
        done = numbers.stop
        for band, own in rows.items():
            with suppress(NoSpeechError):
                own.append(ensemble.trial_rows(pieces, band, numbers))
        if all(rows.values()):
            trial = {band: Summaries.join(own).pooled() for band, own in rows.items()}
            candidates = population.short_list(trial, least) if people is None else people
            ratios = population.ratios(trial, candidates)[0]
            if _settled(ratios, threshold):
                break
    if candidates is None or ratios is None:
        raise NoSpeechError
    return candidates, ratios


def _settled(ratios: Array, threshold: float) -> bool:
    second, best = np.partition(np.append(ratios, [-np.inf]), -2)[-2:]
    return bool(best <= threshold - MARGIN or best >= max(threshold, second) + MARGIN)
