"""From a roster to people who can be recognised: their voices, and who is whose rival.

Until they freeze, the result depends only on who has which recordings, not on how that came about.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sidtool.arrays import Array
from sidtool.decision.threshold import LOG_HAZARDS
from sidtool.features.stack import FRAMES_PER_SECOND
from sidtool.models.base import Bank
from sidtool.parallel import ordered_map
from sidtool.recognition.adaptation import threshold_shifts
from sidtool.recognition.ensemble import Ensemble
from sidtool.recognition.mistakes import STRANGE, doubles, kin_of, own_fits
from sidtool.recognition.model import Model
from sidtool.recognition.people import People, is_background, scrambled
from sidtool.recognition.population import Population
from sidtool.recognition.rivals import SAMPLE, Rivals, cohorts_of, levels_of
from sidtool.recognition.roster import Roster, Shelf
from sidtool.recognition.summaries import Band, Summaries, Voice, pooled_voice, read_voices, rows_in
from sidtool.tables import Table, among, positions, take, text

CLOSER = 0.85  # The quantile of the pairs of people that shows how alike they are.
TRIALS_EACH = 3  # Recordings of a person that stand in for a stranger's.
MOST_KEPT = 1000  # With more people than this they freeze: single recordings' voices are not kept.


def enrolled(roster: Roster, *, jobs: int | None = None) -> People:
    """The people that the roster has now, of whom there must be one at least."""
    old, everyone = roster.old, text(roster.voices())
    recordings = take(roster.recordings, among(roster.recordings["speaker"], set(everyone)))
    recordings = take(
        recordings, np.lexsort([recordings[n] for n in ("start", "audio", "speaker")])
    )
    # Background voices are stored only as recordings, so they are always made again.
    before = positions(old.speakers["id"], everyone)
    before[among(everyone, roster.changed)] = -1
    voices = _voices(roster, everyone, before, recordings, jobs)
    own, others = np.flatnonzero(~is_background(everyone)), np.flatnonzero(is_background(everyone))
    names, bank = everyone[own], Bank.picked([voices], own)
    model, sample = old.model, _sample(names)
    if not roster.frozen:
        if model.own_network:
            model = model.standardised(_embeddings(voices, _sample(everyone)))
        model = model.tempered(_likeness(model.tempered().ensemble, bank, sample))
    # Frozen people who have not changed keep what was found of them.
    settled = before[own] if roster.frozen else np.full(len(own), -1)
    fresh, freezes = np.flatnonzero(settled < 0), roster.frozen or len(own) > MOST_KEPT
    kin = kin_of(len(own), _earlier_doubles(old, settled) + _doubles(model, bank, fresh, sample))
    rows = sample if freezes else np.arange(len(own))
    among_them, cohorts = Bank.picked([bank], rows), np.empty((len(own), len(Band), 3))
    cohorts[settled >= 0] = old.rivals[0].cohorts[settled[settled >= 0]]
    cohorts[fresh] = cohorts_of(
        model.ensemble, among_them, kin[rows], Bank.picked([bank], fresh), kin[fresh], jobs
    )
    rivals = Rivals(
        among_them, kin[rows], cohorts, levels_of(cohorts[rows]), old.rivals[0].shifts, rows
    )
    if not roster.frozen:
        population = Population(model, bank, kin, [rivals])
        rivals = replace(rivals, shifts=_shifts(population, roster, recordings, names, sample))
    all_rivals = [rivals]
    if len(others) and not freezes:
        background = voices.take(others[:SAMPLE])  # Their names are scrambled already.
        all_rivals.append(_background(model, background, bank, kin))
    slots = recordings.pop("slot")
    speakers = _speakers(roster, names, bank)
    return People(
        model, speakers, bank, kin, all_rivals, recordings, None if freezes else roster.heard(slots)
    )


def _voices(
    roster: Roster, names: Array, before: Array, recordings: Table, jobs: int | None
) -> Bank:
    """Everyone's voice, from row `before` of the old bank or made anew; the latter's recordings
    get their `fit` and `left_out`."""
    old, shelf, labels = roster.old, Shelf(), roster.old.model.ensemble.labels
    # Whatever is set by these voices, as a user's own network is, cannot judge their parts.
    judge = old.model.tempered()
    judge = judge.standardised(np.zeros((0, 0))) if judge.own_network else judge
    remade, heard = np.flatnonzero(before < 0), roster.heard(recordings["slot"])
    edges = [
        np.searchsorted(recordings["speaker"], names[remade], side) for side in ("left", "right")
    ]

    def make(number: int) -> tuple[Array, Array, Array, Voice]:
        rows = np.arange(edges[0][number], edges[1][number])
        rows = rows[recordings["slot"][rows] >= 0]
        parts = read_voices(heard, rows, labels)
        bases = read_voices(old.bank, np.array(roster.bases.get(names[remade[number]], [])), labels)
        fits, left_out = (found[: len(parts)] for found in own_fits(judge, parts + bases))
        kept = [part for part, out in zip(parts, left_out, strict=True) if not out]
        return rows, fits, left_out, pooled_voice(kept + bases)

    slots = before.copy()
    made = ordered_map(make, range(len(remade)), jobs=jobs, label="train", threads=True)
    for person, (rows, fits, left_out, voice) in zip(remade, made, strict=True):
        recordings["fit"][rows], recordings["left_out"][rows] = fits, left_out
        slots[person] = len(old.bank) + shelf.add(voice)
    return Bank.picked([old.bank, shelf.bank], slots)


def _shifts(
    population: Population, roster: Roster, recordings: Table, names: Array, sample: Array
) -> Array:
    """One threshold serves both bands, so the more cautious counts."""
    owners = positions(names, recordings["speaker"])
    sound = np.isin(owners, sample) & (recordings["slot"] >= 0) & (recordings["fit"] >= STRANGE)
    heard, found = roster.heard(recordings["slot"]), []
    for band in Band:
        rows = np.flatnonzero(
            sound & (heard.counts > band) & (population.bank.counts[owners] > band)
        )
        turns = np.arange(len(rows)) - np.searchsorted(owners[rows], owners[rows])
        if len(rows := rows[turns < TRIALS_EACH]):
            speech = rows_in(heard, rows, band, population.model.ensemble.labels)
            found.append(threshold_shifts(population, band, speech, owners[rows]))
    shifts: Array = np.max([one for one in found if one is not None] or [0 * LOG_HAZARDS], axis=0)
    return shifts


def _sample(names: Array) -> Array:
    """The rows of a random few, who stay nearly the same as people come and go."""
    return np.sort(np.argsort([scrambled(name) for name in names])[:SAMPLE])


def _likeness(ensemble: Ensemble, bank: Bank, sample: Array) -> float:
    """The score of the closer pairs of voices. Never the closest, which may be one person."""
    if len(sample) < 3:
        return 0.0
    voices = rows_in(bank, sample, Band.NARROW, ensemble.labels)
    scores = ensemble.compare(voices, ensemble.models(voices), Band.NARROW)
    pairs = np.sort((scores + scores.T)[np.triu_indices(len(sample), 1)] / 2)
    return float(pairs[min(int(CLOSER * len(pairs)), len(pairs) - 2)])


def _embeddings(bank: Bank, voices: Array) -> Array:
    widest = bank.offsets[voices + 1] - 1
    return Summaries.read(bank, widest, ["network"]).vectors["network"]


def _doubles(model: Model, bank: Bank, checked: Array, sample: Array) -> list[tuple[int, int]]:
    """None can be found with the calibration of an archive from 0.1.0, which knows no rivals."""
    return doubles(model, bank, checked, sample) if len(model.calibration.rivals) > 1 else []


def _earlier_doubles(old: People, settled: Array) -> list[tuple[int, int]]:
    rows = np.flatnonzero(settled >= 0)
    _, first, groups = np.unique(old.kin[settled[rows]], return_index=True, return_inverse=True)
    linked = np.flatnonzero(first[groups] != np.arange(len(rows)))
    return list(zip(rows[first[groups[linked]]].tolist(), rows[linked].tolist(), strict=True))


def _background(model: Model, background: Bank, people: Bank, kin: Array) -> Rivals:
    """A background voice that is an enrolled person's own is no rival of that person."""
    both = Bank.picked([people, background], np.arange(len(people) + len(background)))
    rows = np.arange(len(people), len(both))
    own_kin = rows.copy()
    for person, voice in doubles(model, both, rows, rows):
        if person < len(people):
            own_kin[voice - len(people)] = kin[person]
    cohorts, own = (
        cohorts_of(model.ensemble, background, own_kin, *whom)
        for whom in ((people, kin), (background, own_kin))
    )
    return Rivals(background, own_kin, cohorts, levels_of(own))


def _speakers(roster: Roster, names: Sequence[str] | Array, bank: Bank) -> Table:
    genders, regions = zip(*(roster.labels[name] for name in names), strict=True)
    seconds = bank.read("seconds")[bank.offsets[:-1] + Band.NARROW]
    frames = np.rint(seconds * FRAMES_PER_SECOND).astype(np.int64)
    return {"id": text(names), "gender": text(genders), "region": text(regions), "frames": frames}
