"""Whether two recordings are of one person, for one pair or a list. Nothing is learned."""

import logging
import os
from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from sidtool import networks
from sidtool.archive.base import refuse_to_destroy
from sidtool.archive.description import ScoreCommand, ScoreDescription
from sidtool.archive.pair_scores import write_pair_scores
from sidtool.arguments import public
from sidtool.arrays import Array, Rows, blocks
from sidtool.corpus.batch import raise_unless_skipped
from sidtool.corpus.pairs import read_pairs
from sidtool.corpus.utterance import Utterance
from sidtool.decision.ranking import Coverage
from sidtool.decision.threshold import Strictness
from sidtool.errors import SidtoolError
from sidtool.features.vad import NoSpeechError
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.hearing import hear_each
from sidtool.models.algebra import unit
from sidtool.models.base import ScoreType
from sidtool.parallel import one_blas_thread, ordered_map
from sidtool.recognition.answers import Comparison
from sidtool.recognition.ensemble import band_of
from sidtool.recognition.listening import enough_speech_in, heard
from sidtool.recognition.model import Model, built_in
from sidtool.recognition.pairs import pair_ratios, pair_threshold
from sidtool.recognition.roster import Shelf
from sidtool.recognition.summaries import Band, Summaries, Voice
from sidtool.recognizer import Recognizer
from sidtool.sounds import Sound, load, name_in
from sidtool.tables import positions, text

log = logging.getLogger(__name__)

PAIR_BLOCK = 128


@public
def compare(
    first: Sound,
    second: Sound,
    rate: int | Sequence[int | None] | None = None,
    *,
    channel: int | str | None = None,
    false_accept: float | None = None,
    threshold: float | None = None,
    network: networks.Choice = None,
    people: StrPath | None = None,
) -> Comparison:
    """Say whether two recordings are of one person. Nobody need be enrolled.

    Args:
        first: Audio, in any form that a `Recognizer` takes.
        second: The same. The order does not matter.
        rate: That of the arrays among them, in Hz; or a pair of rates.
        channel: The channel to use, from 0, or "mix".
        false_accept: The percentage of pairs of different people that may pass; 5 by default.
        threshold: A log likelihood ratio to use instead of that rate.
        network: The speaker network's file, or "none". By default it is downloaded once.
        people: An archive whose model to use, as a network of your own needs for its calibration.

    Raises:
        SidtoolError: For any bad input, and for a recording with too little speech.

    Examples:
        >>> sidtool.compare("monday.wav", "friday.m4a").same
        True
    """
    strictness, sides = Strictness().given(false_accept, threshold), (first, second)
    rates = list(rate) if isinstance(rate, tuple | list) and len(rate) == len(sides) else [rate] * 2
    if any(isinstance(one, np.ndarray) for one in sides):
        rates = [
            r if isinstance(one, np.ndarray) else None for one, r in zip(sides, rates, strict=True)
        ]
    sounds = [load(one, own, channel) for one, own in zip(sides, rates, strict=True)]
    model = _model_of(network, people)
    if model.own_network and not model.trusts_network:
        log.warning(
            "your own network has no say, since nothing calibrates it; enroll some people with it, "
            "and give their archive as --people"
        )
    with one_blas_thread:
        speech = []
        for given, sound in zip(sides, sounds, strict=True):
            try:
                speech.append(enough_speech_in(model.ensemble.segmenter, sound.samples, sound.rate))
            except NoSpeechError as error:
                raise SidtoolError(f"{name_in(given)}: {error}") from None
        lower, upper = sorted(speech, key=band_of)
        band, ensemble = band_of(lower), model.ensemble
        one = heard(ensemble, lower, [band])[band]
        other = heard(ensemble, upper, sorted({band, band_of(upper)}))
        score = float(pair_ratios(model, one, other, band)[0])
    level = strictness.level(lambda percent: pair_threshold(model, percent))
    return Comparison(score >= level, score, level)


@public
def compare_trials(
    trials: StrPath,
    output: StrPath,
    *,
    root: StrPath | None = None,
    network: networks.Choice = None,
    people: StrPath | None = None,
    channel: str | None = None,
    allow_commands: bool = False,
    skip_bad: bool = False,
    jobs: int | None = None,
) -> None:
    """Score each pair in the list `trials` as `sidtool.compare` does, and write a score archive.

    With `skip_bad`, a pair with an unusable recording gets the ratio 0, which says nothing. A
    network of your own gives plain cosines, unless an archive of `people` calibrates it.
    """
    refuse_input_as_output(output, [trials, people])
    refuse_to_destroy(output, "scores")
    pairs, recordings = read_pairs(trials, root, allow_commands=allow_commands)
    model, names = _model_of(network, people), text(recordings)
    plain = model.own_network and not model.trusts_network
    if plain:
        log.warning("nothing calibrates your own network, so the scores are its plain cosines")
    sides = np.array([positions(names, [pair[side] for pair in pairs]) for side in (0, 1)]).T
    hearing = _Hearing(model, list(recordings.values()), channel, jobs)
    raise_unless_skipped(hearing.add(np.arange(len(names)), None), skip_bad=skip_bad)
    recorded = np.where(hearing.slots[:, Band.WIDE] >= 0, Band.WIDE, Band.NARROW)
    if not (usable := (hearing.slots.max(axis=1)[sides] >= 0).all(axis=1)).any():
        raise SidtoolError(f"{trials}: no pair has two usable recordings")
    sides = np.take_along_axis(sides, np.argsort(recorded[sides], axis=1, kind="stable"), axis=1)
    bands = recorded[sides]
    hearing.add(np.unique(sides[usable & (bands[:, 0] < bands[:, 1]), 1]), Band.NARROW)
    bank = hearing.shelf.bank

    def score(task: tuple[Band, Band, Array]) -> Array:
        lower, upper, some = task

        def rows(side: int, band: Band) -> Summaries:
            return Summaries.read(
                bank, hearing.slots[sides[some, side], band], model.ensemble.labels
            )

        if plain:
            first, second = (
                unit(one.vectors["network"]) for one in (rows(0, lower), rows(1, upper))
            )
            return np.asarray(np.sum(first * second, axis=1))
        return pair_ratios(model, rows(0, lower), {b: rows(1, b) for b in {lower, upper}}, lower)

    kinds = combinations_with_replacement(Band, 2)
    wanted = {kind: np.flatnonzero(usable & (bands == kind).all(axis=1)) for kind in kinds}
    tasks = [
        (*kind, own[some]) for kind, own in wanted.items() for some in blocks(len(own), PAIR_BLOCK)
    ]
    scores = np.zeros(len(pairs))
    for (*_, some), found in zip(
        tasks, ordered_map(score, tasks, jobs=jobs, label="score", threads=True), strict=True
    ):
        scores[some] = found
    about = ScoreDescription(
        command=ScoreCommand.COMPARE,
        score_type=ScoreType.NORMALISED if plain else ScoreType.CALIBRATED,
        coverage=Coverage.TRIAL_LIST,
        models={"back_end": model.describe()},
        notes={"trials": os.fspath(trials), "root": root and os.fspath(root)},
    )
    write_pair_scores(
        output, about, pairs, scores, {one.test: Utterance(one.test, "", "") for one in pairs}
    )


def _model_of(network: networks.Choice, people: StrPath | None) -> Model:
    """The model of an archive of `people`, or the built-in one."""
    if people is None:
        offline = "this comparison is made without the speaker network, and will err more"
        return built_in(networks.for_new_work(network, offline=offline)).with_margin()
    with Recognizer(people, network=network) as recognizer:
        return recognizer.model.with_margin()


class _Hearing:
    """`slots` (recordings, bands) says where each one's summary is on the `shelf`, or -1."""

    def __init__(
        self, model: Model, recordings: Sequence[Utterance], channel: str | None, jobs: int | None
    ) -> None:
        self.model, self.recordings, self.channel, self.jobs = model, recordings, channel, jobs
        self.shelf, self.slots = Shelf(), np.full((len(recordings), len(Band)), -1)

    def add(self, rows: Array, band: Band | None) -> list[str]:
        """Hear some recordings in `band`, or each in its own, and give their problems."""
        ensemble, problems = self.model.ensemble, []
        chosen = {self.recordings[row]: row for row in rows.tolist()}

        def hear(_: Utterance, samples: Rows, rate: int) -> Voice:
            speech = enough_speech_in(ensemble.segmenter, samples, rate)
            return heard(ensemble, speech, [band_of(speech) if band is None else band])

        for item in hear_each(self.model, chosen, hear, channel=self.channel, jobs=self.jobs):
            problems.append(item.problem)
            if item.result:
                self.slots[chosen[item.utterance], max(item.result)] = self.shelf.add(item.result)
        return problems
