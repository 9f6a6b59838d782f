"""One-against-all support vector machines, fitted on the speakers that a trial is scored for."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, product

import numpy as np

from sidtool.arrays import Array
from sidtool.errors import SettingError, SidtoolError
from sidtool.models.base import Bank, Parameters, Scorer, ScoreType, Speech
from sidtool.models.template import (
    Moments,
    Template,
    add_by_trial,
    squared_distances,
    stacked,
    standardise,
    templates,
)
from sidtool.parallel import ordered_map
from sidtool.settings import setting

log = logging.getLogger(__name__)

MOST_VECTORS = 20_000  # Each speaker's fit takes time that grows at least as their square.
KEPT_LISTS = 64

COSTS = (0.1, 1.0, 10.0, 100.0)
WIDTHS = (2.0, 1.0, 0.5)  # Kernel widths to try, as σ / √dimensions. A tie goes to the widest.
TUNING_LISTS, TUNING_SPEAKERS, TUNING_VECTORS, TUNING_FOLDS = 20, 4, 30, 3


@dataclass(frozen=True, kw_only=True)
class Svm(Template):
    name = "svm"
    score_type = ScoreType.RANK  # A margin depends on who else is on the short list.

    kernel: str = setting("gaussian", "The SVM's kernel.", choices=("linear", "gaussian"))
    c: float = setting(10.0, "The SVM's cost of a margin error (C).", least=1e-6, most=1e6)
    sigma: float = setting(
        4.0, "Width σ of the Gaussian kernel, in standard deviations.", least=1e-3, most=1e6
    )
    tune: bool = setting(False, "Choose the SVM's C and σ on held-out enrollment vectors.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tune and (self.c, self.sigma) != (Svm.c, Svm.sigma):
            raise SettingError("`tune` chooses `c` and `sigma`; give it or them")

    def fit_shared(
        self, population: Sequence[Speech], *, columns: Sequence[str], seed: int, jobs: int | None
    ) -> Parameters:
        """The standardisation, and the `c` and `sigma` to fit with."""
        moments = Moments.of(population)
        shared, best = moments.standardisation(), self
        if self.tune:
            means = standardise(moments.means, shared)
            lists = [
                [standardise(_thinned(population[i]), shared) for i in alike]
                for alike in islice(_neighbourhoods(means, moments.counts > 1), TUNING_LISTS)
            ]
            best = self._tuned(lists, len(columns), jobs)
        return shared | {"c": np.array([best.c]), "sigma": np.array([best.sigma])}

    def scorer(self, shared: Parameters, bank: Bank) -> Scorer:
        """The mean margin of a trial's vectors, by each speaker's machine against the others."""
        svm = replace(self, c=shared["c"].item(), sigma=shared["sigma"].item(), tune=False)
        _require_scikit_learn()

        @lru_cache(KEPT_LISTS)
        def machines(speakers: tuple[int, ...]) -> Callable[[Array], Array]:
            vectors, counts = templates(shared, bank, np.array(speakers))
            return svm.fit(vectors, np.repeat(speakers, counts))

        def score(trials: Sequence[Speech], speakers: Array | None) -> Array:
            listed = np.arange(len(bank)) if speakers is None else speakers
            totals = np.zeros((len(trials), len(listed)))
            if len(listed) > 1:  # An SVM needs at least two classes.
                ordered, places = np.unique(listed, return_inverse=True)
                vectors, owners = stacked(trials, shared)
                margins = machines(tuple(ordered.tolist()))(vectors)
                add_by_trial(totals, owners, margins[:, places])
                totals /= np.bincount(owners)[:, None]
            return totals

        return score

    def fit(self, vectors: Array, labels: Array) -> Callable[[Array], Array]:
        """A function from vectors to their margins (vectors, labels), with labels in order."""
        from sklearn.svm import SVC

        if len(vectors) > MOST_VECTORS:
            raise SidtoolError(
                f"the SVM's speakers have {len(vectors)} vectors, over the "
                f"{MOST_VECTORS} that it can fit; use voice prints, or `rescore` a short list"
            )
        kernel = "rbf" if self.kernel == "gaussian" else "linear"
        fitted = [
            SVC(C=self.c, kernel=kernel, gamma=0.5 / self.sigma**2).fit(vectors, labels == one)
            for one in np.unique(labels)
        ]
        return lambda tests: np.column_stack([one.decision_function(tests) for one in fitted])

    def _tuned(self, lists: Sequence[Sequence[Array]], dimensions: int, jobs: int | None) -> "Svm":
        """The settings that classify most held-out vectors right, within each list of speakers."""
        if not lists:
            raise SettingError("`tune` needs two speakers with two vectors each; add speech")
        _require_scikit_learn()
        sigmas = [w * dimensions**0.5 for w in WIDTHS] if self.kernel == "gaussian" else [Svm.sigma]
        grid = [replace(self, c=c, sigma=s, tune=False) for s, c in product(sigmas, COSTS)]

        def right(svm: Svm) -> int:
            count = 0
            for speakers in lists:
                vectors = np.concatenate(speakers)
                labels = np.repeat(np.arange(len(speakers)), [len(own) for own in speakers])
                folds = np.concatenate([np.arange(len(own)) for own in speakers]) % TUNING_FOLDS
                for held in folds == np.unique(folds)[:, None]:
                    margins = svm.fit(vectors[~held], labels[~held])(vectors[held])
                    count += int(np.sum(margins.argmax(axis=1) == labels[held]))
            return count

        best = grid[int(np.argmax(list(ordered_map(right, grid, jobs=jobs, label="tune"))))]
        width = f", σ = {best.sigma:.3g}" if self.kernel == "gaussian" else ""
        log.info("chosen on enrollment speech: C = %g%s", best.c, width)
        return best


def _neighbourhoods(means: Array, usable: Array) -> Iterator[list[int]]:
    """Lists of speakers who are alike, as short lists are; nobody is in two."""
    left = np.flatnonzero(usable)
    while len(left) > 1:
        order = np.argsort(squared_distances(means[left[:1]], means[left])[0], kind="stable")
        yield left[order[:TUNING_SPEAKERS]].tolist()
        left = np.sort(left[order[TUNING_SPEAKERS:]])


def _thinned(speech: Speech) -> Array:
    vectors = np.concatenate(speech)
    return vectors[:: -(-len(vectors) // TUNING_VECTORS)]


def _require_scikit_learn() -> None:
    """Import scikit-learn once, before the workers are forked."""
    try:
        import sklearn.svm  # noqa: F401
    except ImportError:
        raise SidtoolError(
            "the svm back end needs scikit-learn; install it with pip install 'sidtool[svm]'"
        ) from None
