"""The other voices against which a score is judged."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from sidtool.arrays import Array, blocks
from sidtool.decision.threshold import LOG_HAZARDS
from sidtool.models.base import Bank
from sidtool.parallel import ordered_map
from sidtool.recognition.calibration import moments
from sidtool.recognition.ensemble import Ensemble
from sidtool.recognition.summaries import Band, Summaries, having

SAMPLE = 100  # Voices that stand for all, where all would cost too much.
VOICE_BLOCK = 128


def models_of(ensemble: Ensemble, bank: Bank, voices: Array, band: Band) -> dict[str, Array]:
    """Each member's models of some of a bank's voices, which all have that band."""
    models: dict[str, Array] = {}
    for block in blocks(len(voices), VOICE_BLOCK):
        for label, some in ensemble.models(ensemble.rows(bank, voices[block], band)).items():
            if label not in models:
                models[label] = np.empty((len(voices), some.shape[1]), np.float32)
            models[label][block] = some
    return models


@dataclass(frozen=True)
class Rivals:
    """A sample of voices, and how every enrolled person relates to it.

    Voices that sound like one person have the same `kin` number, and are not each other's rivals.
    """

    bank: Bank
    kin: Array  # Of each voice of the sample.
    cohorts: Array  # (people, bands, 3): the summed `moments` of the sample's scores for a person.
    levels: Array  # (bands,): how the sample's voices score for one another, on average.
    shifts: Array = field(default_factory=lambda: np.zeros(len(LOG_HAZARDS)))  # Of the threshold.
    rows: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # If it is of the people.

    @classmethod
    def none(cls, people: int) -> "Rivals":
        """For a calibration that looks at none."""
        nobody, zeros = Bank({}, np.zeros(1, np.int64)), np.zeros((people, len(Band), 3))
        return cls(nobody, np.zeros(0, np.int64), zeros, np.zeros(len(Band)))

    def trial_cohorts(self, each: Array, band: Band, people_kin: Array) -> Array:
        """(trials, people, 3): the `moments` of each trial's scores for each person's rivals.

        `each` (trials, voices, 3) has them for those of the sample who have that band.
        """
        kin, groups = np.unique(self.kin[having(self.bank, band)], return_inverse=True)
        own = np.zeros((len(each), len(kin) + 1, 3))  # The last is for those not in the sample.
        np.add.at(own.swapaxes(0, 1), groups, each.swapaxes(0, 1))
        places = np.searchsorted(kin, people_kin)
        places[kin[places % len(kin)] != people_kin] = len(kin)
        cohorts: Array = each.sum(axis=1, keepdims=True) - own[:, places]
        return cohorts


def cohorts_of(
    ensembles: Sequence[Ensemble],
    sample: Bank,
    kin: Array,
    people: Bank,
    people_kin: Array,
    jobs: int | None = 1,
) -> Array:
    """The `cohorts` of some people among a sample, by each of `ensembles`, whose members are among
    the first's."""
    whole, cohorts = ensembles[0], np.zeros((len(ensembles), len(people), len(Band), 3))

    def measure(band: Band, trials: Summaries, trial_kin: Array, some: Array) -> None:
        scores = whole.member_scores(trials, models_of(whole, people, some, band), band)
        is_rival = (trial_kin[:, None] != people_kin[some])[..., None]
        for own, ensemble in zip(cohorts, ensembles, strict=True):
            own[some, band] = (moments(ensemble.fuse(scores, band)) * is_rival).sum(axis=0)

    for band in Band:
        present, wanted = having(sample, band), having(people, band)
        if len(present) and len(wanted):
            work = partial(measure, band, whole.rows(sample, present, band), kin[present])
            parts = [wanted[block] for block in blocks(len(wanted), VOICE_BLOCK)]
            list(ordered_map(work, parts, jobs=jobs, threads=True))
    return cohorts


def levels_of(cohorts: Array) -> Array:
    """The `levels` of a sample, from its own voices' `cohorts`."""
    levels: Array = cohorts[..., 1].sum(axis=0) / np.maximum(cohorts[..., 0].sum(axis=0), 1)
    return levels
