"""What a report derives from score matrices is what the commands would give."""

from contextlib import chdir

import numpy as np
import pytest

from sidtool.cli.main import run
from sidtool.errors import SidtoolError
from sidtool.report.description import Description
from sidtool.report.experiments import Experiment

COMMANDS = """
prepare synthetic --speakers 12 --jobs 1 tree
prepare ntimit tree d
subset --utterances 0 d/enroll d/little
subset --region dr1 d/little d/dr1_enroll
subset --region dr1 d/test d/dr1_test
extract --jobs 1 --feat pfs d/all pfs.h5
extract --jobs 1 --feat lpcc d/all lpcc.h5
train --jobs 1 --subset d/little pfs.h5 pfs_models.h5
train --jobs 1 --subset d/little lpcc.h5 lpcc_models.h5
train --jobs 1 --subset d/dr1_enroll pfs.h5 dr1_models.h5
score --jobs 1 --subset d/test pfs_models.h5 pfs.h5 first.h5
score --jobs 1 --subset d/test lpcc_models.h5 lpcc.h5 second.h5
score --jobs 1 --subset d/test --pool pfs_models.h5 pfs.h5 pooled.h5
score --jobs 1 --subset d/dr1_test dr1_models.h5 pfs.h5 dr1.h5
score --jobs 1 --subset d/test --top 4 lpcc_models.h5 lpcc.h5 lists.h5
score --jobs 1 --subset d/test --groups lists.h5 pfs_models.h5 pfs.h5 grouped.h5
rescore --jobs 1 --nbest 3 --delta 1000 pooled.h5 lpcc_models.h5 lpcc.h5 pooled_3best.h5
rescore --jobs 1 --nbest 3 --delta 1000 grouped.h5 lpcc_models.h5 lpcc.h5 grouped_3best.h5
"""
SECOND = {"second": "second.h5", "nbest": 3, "delta": 1000}


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    with chdir(folder):
        for line in COMMANDS.strip().splitlines():
            assert run(["-q", *line.split()]) == 0, line
    return Experiment(Description({"title": "", "section": []}), folder)


def ranking(system):
    ((_, whole),) = system.blocks()
    return whole


@pytest.mark.parametrize(
    ("settings", "archive"),
    [
        ({"trials": "pooled"}, "pooled.h5"),
        ({"region": "dr1"}, "dr1.h5"),
        ({"groups": "lists.h5"}, "grouped.h5"),
        ({"trials": "pooled", **SECOND}, "pooled_3best.h5"),
        ({"groups": "lists.h5", **SECOND}, "grouped_3best.h5"),
    ],
)
def test_a_view_equals_the_command(experiment, settings, archive):
    derived = experiment.system({"scores": "first.h5", **settings})
    made = experiment.system({"scores": archive})
    for key in ("id", "speaker", "frames"):
        assert derived.trials[key].tolist() == made.trials[key].tolist()
    assert derived.speakers["id"].tolist() == made.speakers["id"].tolist()
    assert ranking(derived).offsets.tolist() == ranking(made).offsets.tolist()
    assert ranking(derived).candidates.tolist() == ranking(made).candidates.tolist()
    assert ranking(derived).scores == pytest.approx(ranking(made).scores, rel=1e-5)
    for key in ("pooled", "coverage", "score_type"):
        assert getattr(derived, key) == getattr(made, key)


def test_the_second_stage_changes_something_here(experiment):
    before, after = (
        experiment.system({"scores": name}) for name in ("pooled.h5", "pooled_3best.h5")
    )
    assert (ranking(before).candidates != ranking(after).candidates).any()


def test_draws_are_seeded_and_balanced(experiment):
    def draw(seed):
        settings = {"scores": "first.h5", "speakers": 4, "balanced": True, "draw": seed}
        return experiment.system(settings).speakers

    assert sorted(draw(0)["gender"]) == ["f", "f", "m", "m"]
    assert np.array_equal(draw(0)["id"], draw(0)["id"])
    assert not np.array_equal(draw(0)["id"], draw(1)["id"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scores": "grouped.h5", "trials": "pooled"}, "score with --pool"),
        ({"scores": "pooled.h5", "trials": "single"}, "holds pooled trials"),
        ({"scores": "pooled_3best.h5", "speakers": 4}, "not from ranks"),
        ({"scores": "pooled.h5", **SECOND}, "different trials"),
        ({"scores": "first.h5", **SECOND, "second": "lists.h5"}, "everyone's scores"),
        ({"scores": "pooled_3best.h5", "trials": "pooled", **SECOND}, "ranks"),
        ({"scores": "first.h5", "region": "dr99"}, "no speakers in region dr99"),
    ],
)
def test_an_inexact_view_is_refused(experiment, settings, message):
    with pytest.raises(SidtoolError, match=message):
        experiment.system(settings)
