"""Average linkage in little memory."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from sidtool.models.algebra import unit
from sidtool.recognition.clustering import average_linkage, by_first_appearance


@pytest.mark.parametrize("threshold", [-1, 0.1, 0.3, 0.6, 1.1])
def test_it_gives_scipys_groups(random, threshold):
    vectors = unit(random.normal(size=(25, 12))[random.integers(25, size=300)])
    vectors = unit(vectors + random.normal(0, 0.2, vectors.shape))
    theirs = fcluster(linkage(vectors, "average", "cosine"), 1 - threshold, "distance")
    ours = average_linkage(vectors.astype(np.float32), np.ones(300), threshold)
    assert by_first_appearance(ours).tolist() == by_first_appearance(theirs).tolist()


def test_copies_and_a_single_vector():
    assert not average_linkage(np.ones((1, 3), np.float32), np.ones(1), 0.5).any()
    labels = average_linkage(np.eye(2, dtype=np.float32)[[1, 0] * 20], np.ones(40), 0.5)
    assert by_first_appearance(labels).tolist() == [0, 1] * 20
