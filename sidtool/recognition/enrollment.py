"""From a roster to people who can be recognised: their voices, and who is whose rival.

Until they freeze, the result depends only on who has which recordings, not on how that came about.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sidtool.arrays import Array
from sidtool.features.stack import FRAMES_PER_SECOND
from sidtool.models.base import Bank
from sidtool.recognition.adaptation import threshold_shifts
from sidtool.recognition.ensemble import Ensemble
from sidtool.recognition.mistakes import doubles, kin_of
from sidtool.recognition.model import Model
from sidtool.recognition.people import People, is_background
from sidtool.recognition.population import Population
from sidtool.recognition.rivals import SAMPLE, Rivals, cohorts_of, levels_of
from sidtool.recognition.roster import Roster
from sidtool.recognition.sampling import Examples, sample_of, shuffled
from sidtool.recognition.summaries import Band
from sidtool.recognition.tailoring import adapted_to, standardised_on, tempered_on
from sidtool.recognition.voices import voices_of
from sidtool.tables import Table, among, positions, take, text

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
    voices = voices_of(roster, everyone, before, recordings, jobs)
    own, others = np.flatnonzero(~is_background(everyone)), np.flatnonzero(is_background(everyone))
    freezes = roster.frozen or len(own) > MOST_KEPT
    # A bank that is small enough is brought into memory, since it is read many times.
    names, bank = everyone[own], Bank.picked([voices], own) if freezes else voices.take(own)
    model, order, heard = old.model, shuffled(names), roster.heard(recordings["slot"])
    sample, examples = sample_of(order), Examples.of(recordings, heard, names, order)
    if not roster.frozen:
        if model.own_network:
            model = standardised_on(model, voices, sample_of(shuffled(everyone)))
        model = tempered_on(adapted_to(model, examples, jobs), bank, sample)
    # Frozen people who have not changed are settled: they keep what their old row says of them.
    settled = before[own] if roster.frozen else np.full(len(own), -1)
    kin = _kin(old, settled, model, bank, sample)
    ensembles = [model.ensemble]
    if not freezes and not len(others) and _has_first_pass(model, bank, kin, sample):
        ensembles.append(model.classic().ensemble)
    rows = sample if freezes else np.arange(len(own))
    rivals, *first_pass = _rivals(old, settled, ensembles, bank, kin, rows, jobs)
    shifts = old.rivals[0].shifts
    if not roster.frozen:
        shifts = threshold_shifts(Population(model, bank, kin, [rivals]), examples)
    all_rivals = [replace(rivals, shifts=shifts)]
    if len(others) and not freezes:
        background = voices.take(others[:SAMPLE])  # Their names are scrambled already.
        all_rivals.append(_background(model, background, bank, kin))
    del recordings["slot"]
    speakers, kept = _speakers(roster, names, bank), None if freezes else heard
    return People(model, speakers, bank, kin, all_rivals, recordings, kept, *first_pass)


def _kin(old: People, settled: Array, model: Model, bank: Bank, sample: Array) -> Array:
    """The `settled` people stay linked as they were, and the others are checked against all."""
    rows = np.flatnonzero(settled >= 0)
    _, first, groups = np.unique(old.kin[settled[rows]], return_index=True, return_inverse=True)
    linked = np.flatnonzero(first[groups] != np.arange(len(rows)))
    pairs = list(zip(rows[first[groups[linked]]].tolist(), rows[linked].tolist(), strict=True))
    if len(model.calibration.rivals) > 1:  # That of an archive from 0.1.0 knows no rivals.
        pairs += doubles(model, bank, np.flatnonzero(settled < 0), sample)
    return kin_of(len(bank), pairs)


def _rivals(
    old: People,
    settled: Array,
    ensembles: Sequence[Ensemble],
    bank: Bank,
    kin: Array,
    rows: Array,
    jobs: int | None,
) -> list[Rivals]:
    """The people `rows` as everyone's rivals, by each of `ensembles`."""
    sample, fresh = Bank.picked([bank], rows), np.flatnonzero(settled < 0)
    cohorts = np.empty((len(ensembles), len(bank), len(Band), 3))
    cohorts[:, settled >= 0] = old.rivals[0].cohorts[settled[settled >= 0]]
    cohorts[:, fresh] = cohorts_of(
        ensembles, sample, kin[rows], Bank.picked([bank], fresh), kin[fresh], jobs
    )
    return [Rivals(sample, kin[rows], one, levels_of(one[rows]), rows=rows) for one in cohorts]


def _has_first_pass(model: Model, bank: Bank, kin: Array, sample: Array) -> bool:
    """Whether the classic members alone may name these people: not if they all seem alike."""
    if not model.trusts_network or len(np.unique(kin)) < FEWEST_FOR_FIRST_PASS:
        return False
    return tempered_on(model.classic(), bank, sample).ensemble.divisor == 1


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
