"""The N-best rule and its δ, on arrays."""

import numpy as np

from sidtool.decision.delta import best_delta
from sidtool.decision.nbest import close_calls, reorder
from sidtool.decision.ranking import Ranking


def test_only_close_calls_are_reordered():
    first = Ranking.of([np.array(row) for row in ([0, -29.9, -40], [-40, -30, 0.0], [5.0], [])])
    lists = close_calls(first, nbest=2, delta=30)
    assert [best.tolist() for best in lists] == [[0, 1], [], [], []]
    second = Ranking.of([np.array([1.0, 2.0]), *[np.empty(0)] * 3], lists)
    assert [best.tolist() for best in reorder(first, second).short_lists()] == [
        [1, 0, 2],
        [2, 1, 0],
        [0],
        [],
    ]


def test_best_delta():
    margins = np.array([1.0, 2, 4, 6, 8, 20])
    assert best_delta(margins, np.array([1, -1, 1, 1, 0, -1])) == 13
    assert best_delta(margins, np.array([-1, 1, 0, 0, 0, 0])) == 0
    assert best_delta(margins, np.array([0, 0, 0, 0, 0, 1])) == np.inf
