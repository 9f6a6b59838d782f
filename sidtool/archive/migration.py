"""Reading the people that sidtool 0.1.0 enrolled, in format 1.

Up to 1,000 people it kept their features, which the built-in model can hear. Otherwise it has only
its own fusion's models, and that fusion then becomes the recognizer's ensemble.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sidtool.archive.base import check_rows, read
from sidtool.archive.models import SOURCE_LABELS, ModelArchive
from sidtool.arrays import Array, Rows, take_rows
from sidtool.decision.threshold import LOG_HAZARDS
from sidtool.features.pieces import Segmenter
from sidtool.features.stack import FRAMES_PER_SECOND, Stack
from sidtool.models import two_covariance
from sidtool.models.algebra import unit
from sidtool.models.base import Bank, Parameters, part_of
from sidtool.models.fusion import Fusion
from sidtool.recognition.calibration import Calibration
from sidtool.recognition.enrollment import enrolled
from sidtool.recognition.ensemble import Ensemble
from sidtool.recognition.members.base import StreamMember
from sidtool.recognition.members.isv import IsvMember
from sidtool.recognition.members.plda import PldaMember
from sidtool.recognition.mistakes import UNTESTED
from sidtool.recognition.model import CLASSIC, Model, built_in
from sidtool.recognition.people import People, recording_table
from sidtool.recognition.population import Population
from sidtool.recognition.rivals import Rivals
from sidtool.recognition.roster import Roster
from sidtool.recognition.scorers import stack_summary
from sidtool.recognition.summaries import Band, Summaries

KEPT_LABELS = ("id", "speaker", "gender", "region", "audio", "start", "end", "turn")
# With so many people, hearing them at each start would be slow, and their own calibration is sound.
MOST_HEARD_AGAIN = 115
NEVER_WIDE = 200.0  # In dB: that fusion heard everything at 8 kHz.
MEAN_LENGTH = 0.5  # About that of a person's mean ISV summary, which it did not store.


def check(archive: ModelArchive) -> None:
    """Raise `ValueError` or `KeyError` for a damaged one."""
    if archive.config["front_end"]["name"] != Stack.name or not isinstance(
        archive.back_end, Fusion
    ):
        raise ValueError("it is not the system of `enroll`")
    if archive.file["people/thresholds"].shape != LOG_HAZARDS.shape:
        raise ValueError("its thresholds are incomplete")
    if "kept" in archive.file["people"]:
        kept = archive.file["people/kept"]
        labels = {name: kept["utterances"][name] for name in KEPT_LABELS}
        check_rows(read(kept["offsets"]), labels, kept["vectors"])


def population(archive: ModelArchive) -> Population:
    """The voices to identify among."""
    if "kept" in archive.file["people"] and len(archive.bank) < MOST_HEARD_AGAIN:
        return _heard_again(archive).population
    model, bank = _own_system(archive)
    return Population(model, bank, np.arange(len(bank)), [Rivals.none(len(bank))])


def people(archive: ModelArchive) -> People:
    """All that `enroll` needs."""
    if "kept" in archive.file["people"]:
        return _heard_again(archive)
    model, bank = _own_system(archive)
    recordings = recording_table((*one, "", "", UNTESTED, 0) for one in _sources(archive))
    count = len(bank)
    return People(
        model, archive.speakers, bank, np.arange(count), [Rivals.none(count)], recordings, None
    )


def _sources(archive: ModelArchive) -> list[tuple[object, ...]]:
    return list(zip(*(archive.sources[name] for name in SOURCE_LABELS), strict=True))


def _heard_again(archive: ModelArchive) -> People:
    """Features have no band, so each recording's summary stands for it in both."""
    roster = Roster(People.nobody(built_in(None).for_features()))
    kept, vectors = archive.table("people/kept/utterances"), archive.rows("people/kept/vectors")
    offsets = read(archive.file["people/kept/offsets"])
    pieces: dict[tuple[object, ...], list[int]] = {}
    for row, source in enumerate(zip(*(kept[name] for name in SOURCE_LABELS), strict=True)):
        pieces.setdefault(source, []).append(row)

    def shelve(rows: list[int]) -> int:
        each = [take_rows(vectors, offsets, np.array([row])).astype(np.float32) for row in rows]
        return roster.shelve(dict.fromkeys(Band, stack_summary(roster.old.model.ensemble, each)))

    sources, speakers = _sources(archive), archive.speakers
    slots = [shelve(pieces[source]) if source in pieces else -1 for source in sources]
    roster.add(recording_table((*source, "", "", UNTESTED, 0) for source in sources), slots)
    labels = zip(speakers["gender"], speakers["region"], strict=True)
    roster.labels = dict(zip(speakers["id"], labels, strict=True))
    return enrolled(roster, jobs=1)


def _own_system(archive: ModelArchive) -> tuple[Model, Bank]:
    fusion, shared = archive.back_end, archive.shared
    assert isinstance(fusion, Fusion)
    members: list[StreamMember] = []
    parameters = {}
    for name, weight in sorted(zip(fusion.names, shared["weights"].tolist(), strict=True)):
        kind = {"isv": IsvMember, "plda": PldaMember}[name.partition("-")[0]]
        settings = {"back_end": fusion.member(name), "narrow_share": 1.0, "wide_share": 1.0}
        members.append(kind(stream=name.partition("-")[2], **settings))
        parameters[name] = part_of(shared, name) | {"centre_and_spread": np.array([0, 1 / weight])}
    ensemble = Ensemble(members, parameters, replace(Segmenter(), wide_db=NEVER_WIDE))
    curve = read(archive.file["people/thresholds"])
    calibration = Calibration.plain(len(members), float(shared["offset"][0]), curve)
    seconds = (archive.speakers["frames"] / FRAMES_PER_SECOND).astype(np.float32)
    arrays: dict[str, Rows] = {}
    for member in members:
        label, own = member.label, part_of(archive.bank.arrays, member.label)
        if isinstance(member, PldaMember):
            seconds = (own["pieces"][:] * ensemble.segmenter.piece_seconds).astype(np.float32)
        means = partial(
            _plda_means if isinstance(member, PldaMember) else _isv_means, parameters[label], own
        )
        arrays |= {n: _Converted(means, label, n, len(seconds)) for n in (label, f"{label}.step")}
    bank = Bank(arrays | {"seconds": seconds}, archive.bank.offsets)
    return Model(ensemble, {CLASSIC: calibration}), bank


def _isv_means(shared: Parameters, bank: dict[str, Rows], rows: slice) -> Array:
    directions = unit(bank["direction"][rows].astype(np.float32))
    means: Array = MEAN_LENGTH * directions - shared["cohort_mean"]
    return means


def _plda_means(shared: Parameters, bank: dict[str, Rows], rows: slice) -> Array:
    most = PldaMember().back_end.most_pieces
    trust, variance = two_covariance.predictive(
        shared["between"], bank["pieces"][rows].clip(1, most)
    )
    points = bank["linear"][rows] * variance / trust
    return two_covariance.summaries(shared, points / shared["basis"][0, 0], most)


@dataclass(frozen=True)
class _Converted:
    """One array of a bank in the present format, made from the old one when it is sliced."""

    means: Callable[[slice], Array]
    label: str
    name: str
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, rows: slice, /) -> Array:
        means = self.means(rows)
        return Summaries({self.label: means}, np.ones(len(means))).stored()[self.name]
