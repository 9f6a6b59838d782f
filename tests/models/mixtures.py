"""Random Gaussian mixtures, frames drawn from them, and scikit-learn's version of each."""

import numpy as np
from sklearn.mixture import GaussianMixture


def random_model(random, mixtures, dimensions=30, spread=1.0, offset=0.0):
    return {
        "weights": random.dirichlet(np.full(mixtures, 5.0)).astype(np.float32),
        "means": random.normal(offset, spread, (mixtures, dimensions)).astype(np.float32),
        "variances": random.uniform(0.5, 2, (mixtures, dimensions)).astype(np.float32),
    }


def reference(model):
    mixture = GaussianMixture(len(model["weights"]), covariance_type="diag")
    mixture.weights_, mixture.means_, mixture.covariances_ = (
        v.astype(float) for v in model.values()
    )
    mixture.precisions_cholesky_ = mixture.covariances_**-0.5
    return mixture


def draw(random, model, count):
    chosen = random.choice(len(model["weights"]), count)
    return random.normal(model["means"][chosen], model["variances"][chosen] ** 0.5).astype("f4")
