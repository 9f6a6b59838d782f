"""One small experiment on synthetic voices, shared by the tests of the research chain."""

import pytest

from sidtool.features.lpcc import Lpcc
from sidtool.features.pfs import Pfs
from sidtool.steps.extract import extract
from sidtool.steps.prepare import prepare_ntimit, prepare_synthetic
from sidtool.steps.score import score
from sidtool.steps.train import train


@pytest.fixture(scope="session")
def exp(tmp_path_factory):
    """Holds voices/, all/, enroll/, test/, and {pfs,lpcc}{,_models,_scores}.h5."""
    folder = tmp_path_factory.mktemp("chain")
    prepare_synthetic(folder / "voices", speakers=12, jobs=1)
    prepare_ntimit(folder / "voices", folder)
    for front_end in (Pfs(), Lpcc()):
        feats, models, scores = (
            folder / f"{front_end.name}{s}.h5" for s in ("", "_models", "_scores")
        )
        extract(folder / "all", feats, front_end, jobs=1)
        train(feats, models, subset=folder / "enroll", jobs=1)
        score(models, feats, scores, subset=folder / "test", jobs=1)
    return folder
