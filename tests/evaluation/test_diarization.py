"""The diarization error rate, and `evaluate` on RTTM files."""

import json

import numpy as np
import pytest

from sidtool.corpus.turns import Turn
from sidtool.evaluation.diarization import TurnErrors, turn_errors
from sidtool.interchange.rttm import rttm_lines


def random_turns(random, speakers):
    """Speakers overlap one another, but none overlaps itself."""
    return [
        Turn(start, end, f"s{speaker}")
        for speaker in range(speakers)
        for start, end in np.sort(random.uniform(0, 60, 2 * random.integers(1, 6))).reshape(-1, 2)
    ]


@pytest.mark.filterwarnings("ignore:'uem'")
@pytest.mark.parametrize(("collar", "overlap"), [(0.25, False), (0, True), (0.5, True), (0, False)])
def test_the_three_parts_are_those_of_pyannote_metrics(random, collar, overlap):
    from pyannote.core import Annotation, Segment
    from pyannote.metrics.diarization import DiarizationErrorRate

    metric = DiarizationErrorRate(collar=2 * collar, skip_overlap=not overlap)
    for _ in range(15):
        sides = (
            random_turns(random, random.integers(1, 5)),
            random_turns(random, random.integers(5)),
        )
        annotations = Annotation(), Annotation()
        for annotation, turns in zip(annotations, sides, strict=True):
            for track, turn in enumerate(turns):
                annotation[Segment(turn.start, turn.end), track] = turn.speaker
        theirs = metric(*annotations, detailed=True)
        ours = turn_errors(*sides, collar=collar, overlap=overlap)
        expected = [
            theirs[key] for key in ("total", "missed detection", "false alarm", "confusion")
        ]
        found = [ours.speech, ours.missed, ours.false_alarm, ours.confusion]
        assert found == pytest.approx(expected, abs=1e-4)


def test_by_name_counts_swapped_names_as_confusion():
    truth, swapped = [Turn(0, 3, "a"), Turn(3, 4, "b")], [Turn(0, 3, "b"), Turn(3, 4, "a")]
    assert turn_errors(truth, swapped, collar=0) == TurnErrors(4)
    assert turn_errors(truth, swapped, collar=0, by_name=True) == TurnErrors(4, confusion=4)
    assert turn_errors([], []).percentages()["der"] is None


@pytest.fixture
def files(tmp_path):
    def write(name, **recordings):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(line for one in recordings.items() for line in rttm_lines(*one)))
        return path

    return write


def test_evaluate_pools_recordings_and_counts_an_absent_one_as_missed(cli, files):
    reference = files("truth/a.rttm", a=[Turn(0, 6, "Ann"), Turn(6, 8, "Bo")]).parent
    files("truth/b.rttm", b=[Turn(0, 2, "Ann")])
    hypothesis = files("guess.txt", a=[Turn(0, 9, "x")])
    result = cli.run("evaluate", "--json", "--collar", 0, reference, hypothesis)
    figures = json.loads(result.out)
    assert [figures[key] for key in ("der", "missed", "false_alarm", "confusion")] == [
        50,
        20,
        10,
        20,
    ]
    assert [(r["speakers"], r["speakers_found"]) for r in figures["recordings"]] == [(2, 1), (1, 0)]
    assert "no turns for b" in result.err
    assert "50.00" in cli("evaluate", "--collar", 0, reference, hypothesis)


def test_evaluate_refuses_what_cannot_be_meant(cli, files):
    one, other = files("1.rttm", a=[Turn(0, 6, "Ann")]), files("2.rttm", b=[Turn(0, 6, "Ann")])
    assert "no recording b, only a" in cli.error("evaluate", one, other)
    assert "two RTTM" in cli.error("evaluate", one)
    assert "--top does not apply" in cli.error("evaluate", "--top", 2, one, one)
    assert "--collar" in cli.error("evaluate", "--collar", -1, one, one)
    assert "no turns" in cli.error("evaluate", files("empty.rttm"), one)
