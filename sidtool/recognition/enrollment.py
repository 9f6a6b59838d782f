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
from sidtool.recognition.summaries import Band, Summaries, Voice, pooled_voice, read_voices
from sidtool.tables import Table, among, positions, take, text

CLOSER = 0.85  # The quantile of the pairs of people that shows how alike they are.
TRIALS, TRIALS_EACH = 300, 3  # Recordings that stand in for strangers', and most of one person.
ADAPTING, ADAPTING_EACH = 480, 6  # The same of those to which the members adapt.
FEWEST_FOR_FIRST_PASS = 10  # With fewer rivals, the classic members may be sure and wrong.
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
    freezes = roster.frozen or len(own) > MOST_KEPT
    # A bank that is small enough is brought into memory, since it is read many times.
    names, bank = everyone[own], Bank.picked([voices], own) if freezes else voices.take(own)
    model, order = old.model, _shuffled(names)
    sample = np.sort(order[:SAMPLE])
    sound = _sound_recordings(recordings, names)
    if not roster.frozen:
        if model.own_network:
            model = model.standardised(_embeddings(voices, np.sort(_shuffled(everyone)[:SAMPLE])))
        varying = _recordings_of(model.ensemble, roster.heard(recordings["slot"]), sound, order)
        model = replace(model, ensemble=model.ensemble.adapted(varying, jobs))
        model = _tempered(model, bank, sample)
    # Frozen people who have not changed keep what was found of them.
    settled = before[own] if roster.frozen else np.full(len(own), -1)
    fresh = np.flatnonzero(settled < 0)
    kin = kin_of(len(own), _earlier_doubles(old, settled) + _doubles(model, bank, fresh, sample))
    rows = sample if freezes else np.arange(len(own))
    ensembles = [model.ensemble]
    if not freezes and not len(others) and _has_first_pass(model, bank, kin, sample):
        ensembles.append(model.classic().ensemble)
    among_them = Bank.picked([bank], rows)
    cohorts = np.empty((len(ensembles), len(own), len(Band), 3))
    cohorts[:, settled >= 0] = old.rivals[0].cohorts[settled[settled >= 0]]
    cohorts[:, fresh] = cohorts_of(
        ensembles, among_them, kin[rows], Bank.picked([bank], fresh), kin[fresh], jobs
    )
    rivals, *first_pass = (
        Rivals(among_them, kin[rows], one, levels_of(one[rows]), rows=rows) for one in cohorts
    )
    shifts, heard = old.rivals[0].shifts, roster.heard(recordings.pop("slot"))
    if not roster.frozen:
        shifts = _shifts(Population(model, bank, kin, [rivals]), heard, sound, order)
    all_rivals = [replace(rivals, shifts=shifts)]
    if len(others) and not freezes:
        background = voices.take(others[:SAMPLE])  # Their names are scrambled already.
        all_rivals.append(_background(model, background, bank, kin))
    speakers, kept = _speakers(roster, names, bank), None if freezes else heard
    return People(model, speakers, bank, kin, all_rivals, recordings, kept, *first_pass)


def _voices(
    roster: Roster, names: Array, before: Array, recordings: Table, jobs: int | None
) -> Bank:
    """Everyone's voice, from row `before` of the old bank or made anew; the latter's recordings
    get their `fit` and `left_out`."""
    old, shelf, labels = roster.old, Shelf(), roster.old.model.ensemble.labels
    # Whatever is set by these voices, as a user's own network is, cannot judge their parts.
    judge = replace(old.model, ensemble=old.model.ensemble.adapted([])).tempered()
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


def _sound_recordings(recordings: Table, names: Array) -> Array:
    """Each recording's row among `names`; -1 if it was not heard, or does not sound like them."""
    is_sound = (recordings["slot"] >= 0) & (recordings["fit"] >= STRANGE)
    return np.where(is_sound, positions(names, recordings["speaker"]), -1)


def _first_of_each(owners: Array, order: Array, each: int, most: int) -> Array:
    """Some rows of `owners`, which rise but for -1: up to `each` of every person in `order`."""
    rows = np.flatnonzero(owners >= 0)
    rows = rows[np.arange(len(rows)) - np.searchsorted(owners[rows], owners[rows]) < each]
    return np.sort(rows[np.argsort(np.argsort(order)[owners[rows]], kind="stable")[:most]])


def _recordings_of(ensemble: Ensemble, heard: Bank, owners: Array, order: Array) -> list[Summaries]:
    """For some people who have several recordings, a row for each, in a band that all have."""
    several = np.bincount(owners + 1)[owners + 1] > 1
    rows = _first_of_each(np.where(several, owners, -1), order, ADAPTING_EACH, ADAPTING)
    groups = np.split(rows, np.flatnonzero(np.diff(owners[rows])) + 1) if len(rows) else []
    return [ensemble.rows(heard, own, Band(heard.counts[own].min() - 1)) for own in groups]


def _shifts(population: Population, heard: Bank, owners: Array, order: Array) -> Array:
    """One threshold serves both bands, so the more cautious counts."""
    rivals, found = population.rivals[0].rows, []
    each = int(np.clip(TRIALS // len(rivals), 1, TRIALS_EACH))
    for band in Band:
        usable = np.isin(owners, rivals) & (heard.counts > band)
        usable &= population.bank.counts[owners] > band
        if len(rows := _first_of_each(np.where(usable, owners, -1), order, each, TRIALS)):
            speech = population.model.ensemble.rows(heard, rows, band)
            found.append(threshold_shifts(population, band, speech, owners[rows]))
    shifts: Array = np.max([one for one in found if one is not None] or [0 * LOG_HAZARDS], axis=0)
    return shifts


def _shuffled(names: Array) -> Array:
    """Their rows in a random order, whose first few stay nearly the same as people come and go."""
    return np.argsort([scrambled(name) for name in names])


def _has_first_pass(model: Model, bank: Bank, kin: Array, sample: Array) -> bool:
    """Whether the classic members alone may name these people: not if they all seem alike."""
    if not model.trusts_network or len(np.unique(kin)) < FEWEST_FOR_FIRST_PASS:
        return False
    return _tempered(model.classic(), bank, sample).ensemble.divisor == 1


def _tempered(model: Model, bank: Bank, sample: Array) -> Model:
    """By the score of the closer pairs of voices. Never the closest, which may be one person."""
    ensemble = model.tempered().ensemble
    if len(sample) < 3:
        return model.tempered()
    voices = ensemble.rows(bank, sample, Band.NARROW)
    scores = ensemble.compare(voices, ensemble.models(voices), Band.NARROW)
    pairs = np.sort((scores + scores.T)[np.triu_indices(len(sample), 1)] / 2)
    return model.tempered(float(pairs[min(int(CLOSER * len(pairs)), len(pairs) - 2)]))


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
        cohorts_of([model.ensemble], background, own_kin, *whom)[0]
        for whom in ((people, kin), (background, own_kin))
    )
    return Rivals(background, own_kin, cohorts, levels_of(own))


def _speakers(roster: Roster, names: Sequence[str] | Array, bank: Bank) -> Table:
    genders, regions = zip(*(roster.labels[name] for name in names), strict=True)
    seconds = bank.read("seconds")[bank.offsets[:-1] + Band.NARROW]
    frames = np.rint(seconds * FRAMES_PER_SECOND).astype(np.int64)
    return {"id": text(names), "gender": text(genders), "region": text(regions), "frames": frames}
