"""Scores of people whom the members were not fitted on, and random populations made of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from model_material import Speaker

from sidtool.arrays import Array
from sidtool.recognition.ensemble import Ensemble, Features
from sidtool.recognition.summaries import Band, Summaries
from sidtool.recognition.voices import blended

AMOUNTS = (1, 2, 4, 6, 18)  # Pieces that a person may enroll with.
ENROLLED = {Band.WIDE: ("clean",), Band.NARROW: ("telephone", "line copy")}
TESTED = {  # Each way of enrolling meets only conditions made from other speech.
    "clean": ("clean", "session", "room", "short session"),
    "telephone": ("telephone", "short telephone"),
    "line copy": ("line copy",),
}
VERSIONS = ("clean", "room copy", "line copy")  # Of which a wideband voice is made.
FITTED = ("clean", "line copy", "room copy", "room", "session", "telephone")
PIECES_FITTED = 4  # Of each condition of a speaker; twice as many if there is only one.


def training_pieces(speaker: Speaker) -> list[Features]:
    """Some pieces of each condition, from different parts of the speech."""
    conditions = [name for name in FITTED if name in speaker.pieces]
    if len(conditions) == 1:
        return speaker.pieces[conditions[0]]
    return [
        piece
        for turn, name in enumerate(conditions)
        for piece in speaker.pieces[name][turn % 2 :: 2][: 2 * PIECES_FITTED]
    ]


@dataclass(frozen=True)
class Rows:
    """Enrollments or tests: whose, from which speech, and which of its pieces."""

    summaries: Summaries
    owners: Array
    origins: Array  # A key of `TESTED`.
    edges: Array  # An enrollment ends before this piece, and a test starts at it.


@dataclass(frozen=True)
class Table:
    """Every test against every enrollment of one group of people in one band, by one ensemble."""

    name: str
    band: Band
    genders: Array
    enrolled: Rows
    tests: Rows
    scores: Array  # (tests, enrollments)
    likeness: Array  # (enrollments, enrollments): the first as a trial against the second.


def tables(
    ensembles: Sequence[Ensemble], name: str, speakers: Sequence[Speaker]
) -> list[list[Table]]:
    """For each of `ensembles`, whose members are among the first's, a table for each band."""
    heard = [
        {key: ensembles[0].summarise(pieces) for key, pieces in one.pieces.items()}
        for one in speakers
    ]
    genders = np.array([one.person.gender for one in speakers])
    found: list[list[Table]] = [[] for _ in ensembles]
    for band, origins in ENROLLED.items():
        enrolled, tests = [], []
        for owner, own in enumerate(heard):
            for origin in (key for key in origins if key in own):
                count = len(own[origin])
                for amount in (amount for amount in AMOUNTS if amount <= count - 2):
                    voice = own[origin][:amount].pooled()
                    if origin in VERSIONS:
                        versions = [own[key][:amount].pooled() for key in VERSIONS]
                        voice = blended(ensembles[0], versions, band)
                    enrolled.append((voice, owner, origin, amount))
                for rows in (own[key] for key in TESTED[origin]):
                    tests += [(rows[[-back]], owner, origin, count - back) for back in (1, 2)]
                    if len(rows) >= count // 2 > 2:
                        tests.append((rows[-(count // 2) :].pooled(), owner, origin, count // 2))
        if enrolled:
            voices, trials = _rows(enrolled), _rows(tests)
            models = ensembles[0].models(voices.summaries)
            for ensemble, own_tables in zip(ensembles, found, strict=True):
                scores = (ensemble.compare(one.summaries, models, band) for one in (trials, voices))
                sides = (_lengths(voices), _lengths(trials))
                own_tables.append(Table(name, band, genders, *sides, *scores))
    return found


def _rows(items: Sequence[tuple[Summaries, int, str, int]]) -> Rows:
    summaries, *labels = zip(*items, strict=True)
    return Rows(Summaries.join(summaries), *map(np.array, labels))


def _lengths(rows: Rows) -> Rows:
    """Without the vectors, which are large."""
    return Rows(Summaries({}, rows.summaries.seconds), rows.owners, rows.origins, rows.edges)
