"""What `enroll` does, as steps of the research chain."""

import numpy as np

from tests.fixtures.chain import dense


def test_enroll_is_extract_and_train(cli, work, people, tmp_path):
    members = "isv-fine,isv-mel,isv-linear"
    cli("train", "--model", "fusion", "--members", members, work / "enroll.h5", tmp_path / "m.h5")
    for models, output in ((tmp_path / "m.h5", "chain.h5"), (people, "people.h5")):
        cli("score", models, work / "test.h5", tmp_path / output)
    chain, enrolled = (dense(tmp_path / name)[0].ravel() for name in ("chain.h5", "people.h5"))
    assert np.corrcoef(chain, enrolled)[0, 1] > 0.9


def test_fusion_names_what_it_needs(cli, work, tmp_path):
    training = ["train", "--model", "fusion", work / "enroll.h5", tmp_path / "m.h5"]
    assert "--feat stack" in cli.error(*training, "--columns", "mel1,mel2")
    assert "isv-mel" in cli.error(*training, "--members", "gmm-mel")
