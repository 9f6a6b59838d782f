"""Score archives made from matrices."""

import numpy as np
import pytest

from sidtool.archive.scores import write_scores
from sidtool.decision.ranking import Ranking
from sidtool.tables import text


@pytest.fixture
def archive(tmp_path):
    """`archive(name, scores, truth)`: -inf is no score; a truth past the columns is a stranger."""

    def make(name, scores, truth, *, speakers=None, top=None, **config):
        scores = np.asarray(scores, np.float32)
        names = speakers or [f"s{i:03}" for i in range(max(scores.shape[1], max(truth) + 1))]

        def labels(rows):
            return {
                "gender": text("fm"[row % 2] for row in rows),
                "region": text(f"dr{1 + row // 2 % 2}" for row in rows),
            }

        ids = text(f"t{i:04}" for i in range(len(truth)))
        path = tmp_path / f"{name}.h5"
        write_scores(
            path,
            {"score_type": "summed-likelihood", "coverage": "top" if top else "all", "top": top}
            | {"pooled": False, "oracle": False, "overlap": 0}
            | config,
            trials={
                "id": ids,
                "speaker": text(names[row] for row in truth),
                "frames": 100 * np.isfinite(scores).any(axis=1),
                **labels(truth),
            },
            utterances={"id": ids, "trial": ids, "audio": ids}
            | dict.fromkeys(("start", "end"), np.zeros(len(ids))),
            speakers={"id": text(names[: scores.shape[1]]), **labels(range(scores.shape[1]))},
            rankings=[Ranking.of(scores, top=top)],
        )
        return path

    return make


@pytest.fixture
def noisy():
    """`noisy(seed)`: scores and truth of two trials for each of 12 speakers, with some errors."""

    def make(seed, speakers=12):
        truth = np.repeat(np.arange(speakers), 2)
        scores = np.random.default_rng(seed).normal(size=(len(truth), speakers))
        scores[np.arange(len(truth)), truth] += 1.5
        return scores.astype(np.float32), truth

    return make
