"""ISV, PLDA and the cosine against known answers."""

import numpy as np
import pytest

from sidtool.errors import SettingError
from sidtool.models import two_covariance
from sidtool.models.algebra import principal_axes, unit
from sidtool.models.cosine import Cosine
from sidtool.models.isv import Isv
from sidtool.models.plda import Plda
from sidtool.models.supervectors import BaumWelch
from tests.models.population import COLUMNS, population, trained


def test_principal_axes_match_the_svd(random):
    rows = (random.normal(size=(300, 80)) * 0.8 ** np.arange(80)).astype(np.float32)
    _, values, axes = np.linalg.svd(rows, full_matrices=False)
    expected = values[:5, None] * axes[:5] / np.sqrt(300)
    assert np.abs(principal_axes(rows, 5, random)) == pytest.approx(np.abs(expected), abs=1e-3)


def embeddings(random, counts, size=6):
    """Vectors, their owners, and the full covariances between and within speakers."""
    across, inside = random.normal(size=(2, size, size))
    owners = np.repeat(np.arange(len(counts)), counts)
    centres = random.normal(size=(len(counts), size)) @ across
    vectors = 3 + centres[owners] + random.normal(size=(len(owners), size)) @ inside
    return vectors, owners, across.T @ across, inside.T @ inside


def test_plda_recovers_both_covariances_from_unequal_counts(random):
    vectors, owners, between, within = embeddings(random, [1, 2, 12] * 4000)
    fitted = two_covariance.fit(vectors, owners, within_shrinkage=0, between_shrinkage=0)
    back = np.linalg.inv(fitted["basis"])
    assert back.T @ back == pytest.approx(within, abs=0.03 * within.max())
    assert back.T * fitted["between"] @ back == pytest.approx(between, abs=0.04 * between.max())


@pytest.mark.parametrize("count", [1, 3])
def test_plda_is_the_direct_two_covariance_ratio(random, count):
    from scipy.stats import multivariate_normal

    vectors, owners, *_ = embeddings(random, [4] * 50)
    speakers = [list(vectors[owners == owner, None].astype(np.float32)) for owner in range(50)]
    shared, scorer = trained(Plda(), [speech[:count] for speech in speakers[:1]] + speakers[1:])
    back = np.linalg.inv(shared["basis"].astype(float))
    within, between = back.T @ back, back.T * shared["between"] @ back

    def density(pieces):
        points, n = Plda().embeddings(shared, pieces) - shared["middle"], len(pieces)
        joint = np.kron(np.eye(n), within) + np.kron(np.ones((n, n)), between)
        return multivariate_normal(cov=joint).logpdf(points.ravel())

    for test in (speakers[0][3:], speakers[1][3:]):
        enrolled = speakers[0][:count]
        expected = density(enrolled + test) - density(enrolled) - density(test)
        assert scorer([test], None)[0, 0] == pytest.approx(expected, abs=1e-2)


def test_plda_on_embeddings_beats_the_cosine_where_sessions_have_their_own_directions(random):
    vectors, owners, *_ = embeddings(random, [6] * 60, size=16)
    speakers = [list(vectors[owners == owner, None].astype(np.float32)) for owner in range(60)]
    right = [
        (
            trained(kind, [one[:5] for one in speakers])[1](
                [one[5:] for one in speakers], None
            ).argmax(1)
            == np.arange(60)
        ).mean()
        for kind in (Cosine(), Plda())
    ]
    assert right[1] > right[0] > 0.3


def test_without_centring_the_cosine_is_the_plain_one(random):
    vectors = random.normal(size=(5, 3, 1, 8)).astype(np.float32)
    scorer = trained(Cosine(centring=0), [list(own[:2]) for own in vectors])[1]
    expected = unit(vectors[:, 2, 0]) @ unit(sum(unit(vectors[:, n, 0]) for n in (0, 1))).T
    assert scorer([[own[2]] for own in vectors], None) == pytest.approx(expected, abs=1e-5)


def test_isv_learns_the_subspace_in_which_sessions_vary_and_not_the_speakers(random):
    from scipy.linalg import subspace_angles

    owners, shape = np.repeat(np.arange(80), 6), (4, 10)
    sessions, voices = random.normal(size=(2, 40)), random.normal(size=(3, 40))
    shifts = 0.3 * random.normal(size=(len(owners), 2)) @ sessions
    shifts += (random.normal(size=(80, 3)) @ voices)[owners]
    counts = random.uniform(30, 120, (len(owners), shape[0]))
    noise = random.normal(size=(len(owners), *shape)) * np.sqrt(counts)[..., None]
    sums = counts[..., None] * shifts.reshape(-1, *shape) + noise
    statistics = BaumWelch(counts.astype(np.float32), sums.astype(np.float32))
    learned = Isv(rank=2).session_directions(statistics, owners, random).reshape(2, -1)
    assert np.degrees(subspace_angles(learned.T, sessions.T)).max() < 8
    assert np.degrees(subspace_angles(learned.T, voices.T)).min() > 45


@pytest.mark.parametrize(
    ("kind", "name", "most"),
    [(Isv, "channel_prior", 10), (Plda, "channel_prior", 10), (Cosine, "whitening", 100)],
)
def test_a_scale_works_up_to_its_limit_and_is_refused_beyond(random, kind, name, most):
    speakers = population(random, utterances=3)
    scorer = trained(kind(**{name: most}), [speech[:2] for speech in speakers])[1]
    assert np.isfinite(scorer([speech[2:] for speech in speakers], None)).all()
    with pytest.raises(SettingError, match=f"`{name}` must be .*{most}"):
        kind(**{name: 1e300})


def test_isv_ignores_a_channel_that_enrollment_never_showed(random):
    speakers = population(random, utterances=5)
    channels = np.zeros((len(speakers), len(COLUMNS)), np.float32)
    channels[:, :3] = random.normal(size=(len(speakers), 3))
    trials = [[speech[4] + channel] for speech, channel in zip(speakers, channels, strict=True)]
    own = []
    for prior in (0, 1):
        back_end = Isv(mixtures=4, rank=1, delta_columns=0, channel_prior=prior)
        scorer = trained(back_end, [speech[:4] for speech in speakers])[1]
        own.append(np.diag(scorer(trials, None)).mean())
    assert own[1] > 1.1 * own[0]
