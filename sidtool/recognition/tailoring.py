"""Suiting the model to the enrolled people, with no change to the summaries that it makes."""

from dataclasses import replace

import numpy as np

from sidtool.arrays import Array
from sidtool.models.base import Bank
from sidtool.recognition.model import Model
from sidtool.recognition.sampling import Examples
from sidtool.recognition.summaries import Band, Summaries

CLOSER = 0.85  # The quantile of the pairs of people that shows how alike they are.
ADAPTING, ADAPTING_EACH = 480, 6  # Recordings to which the members adapt, and most of one person.


def untailored(model: Model) -> Model:
    """With all that it took from any people undone. A user's own network then has no say."""
    plain = replace(model, ensemble=model.ensemble.adapted([])).tempered()
    return plain.standardised(np.zeros((0, 0))) if plain.own_network else plain


def standardised_on(model: Model, bank: Bank, sample: Array) -> Model:
    """With the scale of a user's own network set by the voices `sample`."""
    widest = bank.offsets[sample + 1] - 1
    return model.standardised(Summaries.read(bank, widest, ["network"]).vectors["network"])


def adapted_to(model: Model, examples: Examples, jobs: int | None) -> Model:
    """By some people who have several recordings, each in the widest band that all theirs have."""
    ensemble, heard, owners = model.ensemble, examples.heard, examples.owners
    rows = examples.pick(np.bincount(owners + 1)[owners + 1] > 1, ADAPTING_EACH, ADAPTING)
    groups = np.split(rows, np.flatnonzero(np.diff(owners[rows])) + 1) if len(rows) else []
    people = [ensemble.rows(heard, own, Band(heard.counts[own].min() - 1)) for own in groups]
    return replace(model, ensemble=ensemble.adapted(people, jobs))


def tempered_on(model: Model, bank: Bank, sample: Array) -> Model:
    """By the score of the closer pairs of voices. Never the closest, which may be one person."""
    ensemble = model.tempered().ensemble
    if len(sample) < 3:
        return model.tempered()
    voices = ensemble.rows(bank, sample, Band.NARROW)
    scores = ensemble.compare(voices, ensemble.models(voices), Band.NARROW)
    pairs = np.sort((scores + scores.T)[np.triu_indices(len(sample), 1)] / 2)
    return model.tempered(float(pairs[min(int(CLOSER * len(pairs)), len(pairs) - 2)]))
