"""The thesis's group detectors (Lerato §4.2.1 to §4.2.3), and the true labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sidtool.arrays import Array
from sidtool.corpus.seeds import generator
from sidtool.decision.groups import Detector, DetectorInput, Groups
from sidtool.errors import SidtoolError
from sidtool.features.plp import PEAK_RANGES
from sidtool.models.base import Bank, Parameters, Speech
from sidtool.models.em import Em
from sidtool.models.gmm import Gmm
from sidtool.parallel import ordered_map
from sidtool.settings import inherited, setting


@dataclass(frozen=True, kw_only=True)
class MeanPitch(Detector):
    """Male below a mean F0 (eq. 4.1), and female from there up."""

    name = "pitch"
    label = "gender"
    columns = ("f0",)
    extraction = "--feat pitch"

    boundary_hz: float = setting(160.0, "The mean F0 below which a voice is male.", least=0)

    def fit(self, enrollment: DetectorInput, *, seed: int, jobs: int | None) -> Groups:
        enrolled = mean_f0(enrollment.speakers)
        return _split(["f", "m"], mean_f0, enrolled, self.boundary_hz)


@dataclass(frozen=True, kw_only=True)
class PlpPeaks(Detector):
    """Group A where the early peaks of PLP's inverse DFT outweigh the late ones, otherwise B."""

    name = "plp"
    columns = tuple(PEAK_RANGES)
    extraction = "--feat plp --plp-form peaks"

    rule: str = setting(
        "median",
        "Split at the enrolled speakers' median ratio of the two sums, or where they are equal.",
        choices=("median", "literal"),
    )

    def fit(self, enrollment: DetectorInput, *, seed: int, jobs: int | None) -> Groups:
        enrolled = peak_ratio(enrollment.speakers)
        boundary = float(np.median(enrolled)) if self.rule == "median" else 1.0
        return _split(["A", "B"], peak_ratio, enrolled, boundary)


@dataclass(frozen=True, kw_only=True)
class TrueLabel(Detector):
    """An oracle: each trial searches the speakers who share its speaker's label."""

    needs_labels = True

    def fit(self, enrollment: DetectorInput, *, seed: int, jobs: int | None) -> Groups:
        names, members = np.unique(enrollment.labels, return_inverse=True)
        return Groups(names.tolist(), members)


class TrueGender(TrueLabel):
    name = label = "gender"


class TrueRegion(TrueLabel):
    name = label = "region"


@dataclass(frozen=True, kw_only=True)
class Dialect(Em, Detector):
    """A GMM for each region. Speakers are enrolled in their true region; trials are detected."""

    name = "dialect"
    label = "region"
    needs_labels = True

    # A region has far more speech than a speaker, so its model can be sharper.
    tolerance: float = inherited(Em, "tolerance", 0.005)
    variance_floor: float = inherited(Em, "variance_floor", 0.1)

    def fit(self, enrollment: DetectorInput, *, seed: int, jobs: int | None) -> Groups:
        regions = TrueRegion().fit(enrollment, seed=seed, jobs=jobs)
        back_end = Gmm(**{key: value for key, value in self.describe().items() if key != "name"})
        trainer = back_end.trainer({})

        def model(region: str) -> Parameters:
            speakers = np.flatnonzero(enrollment.training_labels == region).tolist()
            speech = [utterance for i in speakers for utterance in enrollment.training[i]]
            if not speech:
                raise SidtoolError(f"region {region} has no training speech; give it some")
            try:
                return trainer(speech, generator(seed, region))
            except SidtoolError as error:
                raise SidtoolError(f"region {region}: {error}") from None

        bank = Bank.of(list(ordered_map(model, regions.names, jobs=jobs, label="regions")))
        scorer = back_end.scorer({}, bank)
        return Groups(regions.names, regions.members, lambda trials: scorer(trials, None))

    def idealised(self) -> Detector:
        return TrueRegion()


def mean_f0(trials: Sequence[Speech]) -> Array:
    """The mean in Hz over all of each trial's voiced frames (eq. 4.1)."""
    return _mean_vectors(trials)[:, 0]


def peak_ratio(trials: Sequence[Speech]) -> Array:
    """Each trial's sum A over its sum B."""
    early, late = _mean_vectors(trials).T
    ratio: Array = early / (late + 1e-30)
    return ratio


def _mean_vectors(trials: Sequence[Speech]) -> Array:
    return np.array([np.concatenate(speech).mean(axis=0, dtype=np.float64) for speech in trials])


def _split(
    names: Sequence[str],
    measure: Callable[[Sequence[Speech]], Array],
    enrolled: Array,
    boundary: float,
) -> Groups:
    """Two groups: the second has a `measure` below `boundary`. `enrolled` is per speaker."""

    def affinity(trials: Sequence[Speech]) -> Array:
        below = measure(trials) < boundary
        return np.column_stack([~below, below]).astype(float)

    return Groups(names, (enrolled < boundary).astype(int), affinity)
