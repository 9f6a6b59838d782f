"""A score archive's description survives JSON, and 0.1.0's, which name no command, read alike."""

import json

import pytest

from sidtool.archive.description import ScoreCommand, ScoreDescription
from sidtool.decision.ranking import Coverage

SEARCH = {"score_type": "normalised", "coverage": "top", "pooled": True, "oracle": False}
SEARCH |= {"overlap": 2, "top": 3, "features": "test.h5"}
GROUPS = SEARCH | {"coverage": "short-list", "top": None, "detector": {"name": "pitch"}}
FROM_0_1_0 = {
    ScoreCommand.SCORE: SEARCH | {"groups": GROUPS},
    ScoreCommand.CROSSVAL: SEARCH | {"folds": 4},
    ScoreCommand.GROUP: GROUPS,
    ScoreCommand.RESCORE: SEARCH | {"first": SEARCH, "nbest": 2},
    ScoreCommand.NORMALISE: SEARCH | {"inputs": [SEARCH], "cohort_top": None, "t_cohort": "t.h5"},
    ScoreCommand.FUSE: SEARCH | {"inputs": [SEARCH, SEARCH], "weights": [1.0, 0.0]},
}


@pytest.mark.parametrize("command", FROM_0_1_0)
def test_the_command_is_recognised_and_no_key_is_lost(command):
    old = FROM_0_1_0[command]
    description = ScoreDescription.from_config(old)
    stored = json.loads(json.dumps(description.to_config()))
    assert description.command is command
    assert stored.keys() == {key for key in old if old[key] is not None} | {"command"}
    assert ScoreDescription.from_config(stored) == description


def test_stages_are_the_inputs_at_any_depth_but_not_the_groups():
    config = SEARCH | {"first": SEARCH | {"inputs": [FROM_0_1_0[ScoreCommand.SCORE]]}}
    commands = [stage.command for stage in ScoreDescription.from_config(config).stages()]
    assert commands == [ScoreCommand.RESCORE, ScoreCommand.NORMALISE, ScoreCommand.SCORE]


def test_new_scores_for_the_top_few_are_a_short_list():
    first = ScoreDescription.from_config(SEARCH)
    derived = ScoreDescription.derived([first], ScoreCommand.NORMALISE, first.score_type)
    assert (derived.coverage, derived.pooled, derived.overlap) == (Coverage.SHORT_LIST, True, 2)
