"""Hearing a recording a few pieces at a time, until more is unlikely to change the answer."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from sidtool.arrays import Array, Rows
from sidtool.decision.threshold import FALSE_ACCEPT
from sidtool.features.framing import Framer
from sidtool.features.pieces import Pieces, Segmenter
from sidtool.features.vad import SILENCE_DB, NoSpeechError, frame_levels
from sidtool.recognition.ensemble import Ensemble, band_of
from sidtool.recognition.population import Population
from sidtool.recognition.summaries import Band, Summaries, Voice

LEAST_SECONDS, SHORTEST_SECONDS = 0.4, 0.75  # Of speech and of all sound, for any decision.
FIRST_PIECES = 2  # From different places, so that another voice in one cannot settle the answer.
MARGIN = 4.0  # In log likelihood ratio: from the threshold, and from the runner-up.
SURE = 5.0  # That margin for the classic members alone, which a shared microphone can mislead.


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


def heard(ensemble: Ensemble, pieces: Pieces, bands: list[Band], most: int | None = None) -> Voice:
    """All the pieces, or the first few, as one trial."""
    return {b: ensemble.trial_rows(pieces, b, range(len(pieces))[:most]).pooled() for b in bands}


def listen(
    population: Population,
    pieces: Pieces,
    threshold: float,
    *,
    people: Array | None = None,
    least: int = 0,
) -> tuple[Array, Array]:
    """Candidates and their log likelihood ratios: `people`, or at `least` so many of everyone."""
    bands = population.bands(band_of(pieces), people)
    early: Voice = {}
    if people is None and (first_pass := population.first_pass) is not None:
        with suppress(NoSpeechError):
            early = heard(first_pass.hearers, pieces, bands, FIRST_PIECES)
            if are_sure(first_pass, ratios := first_pass.ratios(early), threshold)[0]:
                return np.arange(len(population)), ratios[0]
    found = None
    for trial in _growing(population.hearers, pieces, bands, early):
        candidates = population.short_list(trial, least) if people is None else people
        found = candidates, population.ratios(trial, candidates)[0]
        if _settled(found[1], threshold):
            break
    if found is None:
        raise NoSpeechError
    return found


def are_sure(first_pass: Population, ratios: Array, threshold: float) -> Array:
    """For each trial, whether its `ratios` from the first pass leave the network nothing to add.

    Only a name is ever sure: on another day the classic members often miss the right person.
    """
    second, best = np.partition(ratios, -2, axis=1)[:, -2:].T
    sure: Array = best >= second.clip(max(threshold, first_pass.threshold(FALSE_ACCEPT))) + SURE
    return sure


def _growing(
    ensemble: Ensemble, pieces: Pieces, bands: list[Band], early: Voice
) -> Iterator[Voice]:
    """Trials of twice as many pieces each time. `early` has some members' part of the first."""
    rows: dict[Band, list[Summaries]] = {band: [] for band in bands}
    done = 0
    while done < len(pieces):
        numbers = range(done, min(len(pieces), max(FIRST_PIECES, 2 * done)))
        for band, own in rows.items():
            known = early[band].vectors if early and not done else {}
            rest = ensemble.only(label for label in ensemble.labels if label not in known)
            with suppress(NoSpeechError):
                more = rest.trial_rows(pieces, band, numbers).pooled()
                own.append(Summaries({**known, **more.vectors}, more.seconds))
        done = numbers.stop
        if all(rows.values()):
            yield {band: Summaries.join(own).pooled() for band, own in rows.items()}


def _settled(ratios: Array, threshold: float) -> bool:
    second, best = np.partition(np.append(ratios, [-np.inf]), -2)[-2:]
    return bool(best <= threshold - MARGIN or best >= max(threshold, second) + MARGIN)
