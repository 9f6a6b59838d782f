"""Making voices: a recording's from its speech, and a person's from those of the recordings."""

from collections.abc import Sequence

import numpy as np

from sidtool.arrays import Array
from sidtool.features.pieces import NARROW_RATE, WIDE_RATE, Pieces
from sidtool.models.base import Bank
from sidtool.parallel import ordered_map
from sidtool.recognition.ensemble import Ensemble
from sidtool.recognition.mistakes import own_fits
from sidtool.recognition.roster import Roster, Shelf
from sidtool.recognition.summaries import Band, Summaries, Voice, pooled_voice, read_voices
from sidtool.recognition.tailoring import untailored
from sidtool.tables import Table


def enrolled_voice(ensemble: Ensemble, pieces: Pieces) -> Voice:
    """A recording as it is enrolled: wideband speech also across a room and on a line."""
    originals, copies = [pieces[i] for i in range(len(pieces))], ensemble.copies
    plain = ensemble.hear(originals, pieces.rate).pooled()
    if pieces.rate == NARROW_RATE:
        return {Band.NARROW: plain}
    some = originals[: min(copies.most_pieces, -(-len(originals) // 2))]
    rooms = (copies.in_room(one) for one in some)
    calls = (copies.on_line(one, number) for one in some for number in range(copies.lines))
    versions = [plain] + [
        ensemble.hear(map(ensemble.segmenter.levelled, copied), rate).pooled()
        for copied, rate in ((rooms, WIDE_RATE), (calls, NARROW_RATE))
    ]
    return {band: blended(ensemble, versions, band) for band in Band}


def blended(ensemble: Ensemble, versions: Sequence[Summaries], band: Band) -> Summaries:
    """Voices' rows in a band, from their wideband speech and its room and line copies."""
    shares = list(zip(ensemble.copies.shares(band), versions, strict=True))
    vectors = {label: np.zeros_like(own) for label, own in versions[0].vectors.items()}
    for label in ensemble.hearing(band).labels:
        for share, one in shares:
            vectors[label] += share * one.vectors[label]
    return Summaries(vectors, versions[0].seconds)


def voices_of(
    roster: Roster, names: Array, before: Array, recordings: Table, jobs: int | None
) -> Bank:
    """The voice of each of `names`: row `before` of the old bank, or made anew where that is -1.

    Making one fills in `fit` and `left_out` of its `recordings`, which are sorted by person.
    """
    old, shelf, labels = roster.old, Shelf(), roster.old.model.ensemble.labels
    judge = untailored(old.model)  # Or a fit would depend on who was enrolled earlier.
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
