"""`evaluate`'s rates and tests, against the thesis, SciPy and brute force."""

import itertools
import json
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import binomtest

from sidtool.evaluation.identification import rate
from sidtool.evaluation.significance import bootstrap, mcnemar, relative_error_reduction
from sidtool.steps.evaluate import evaluate

NONE = -np.inf


def answers(hits):
    """Two speakers' scores, for trials by the first."""
    return [[1, 0] if hit else [0, 1] for hit in hits], [0] * len(hits)


@pytest.mark.parametrize(
    ("n10", "n01", "p"),
    [
        *[(30, 21, 0.262), (25, 19, 0.451), (36, 19, 0.030), (29, 19, 0.193), (39, 24, 0.0769)],
        *[(25, 18, 0.360), (41, 25, 0.064), (33, 28, 0.609), (24, 16, 0.268)],
    ],
)
def test_mcnemar_gives_the_thesis_table_5_9(n10, n01, p):
    assert mcnemar(n01, n10) == mcnemar(n10, n01) == pytest.approx(p, abs=1e-3)


@pytest.mark.parametrize(("n01", "n10"), [(0, 1), (0, 9), (7, 7), (3000, 3200), (1, 900)])
def test_mcnemar_is_the_exact_binomial_test(n01, n10):
    assert mcnemar(n01, n10) == pytest.approx(binomtest(n01, n01 + n10).pvalue, rel=1e-9, abs=0)


def test_relative_error_reduction_gives_the_thesis_appendix_table_6():
    baseline = [18.8, 20.3, 23.74, 26.4, 28.64, 29.52, 30.48]
    proposed = [12.2, 18.2, 23.56, 25.58, 27.52, 28.68, 28.74]
    assert list(map(relative_error_reduction, baseline, proposed)) == pytest.approx(
        [35.106, 10.344, 0.758, 3.106, 3.911, 2.846, 5.709], abs=1e-3
    )


def test_the_four_counts_are_those_of_table_5_8(archive, cli):
    first = archive("a", *answers([1] * 5 + [1] * 21 + [0] * 30 + [0] * 4))
    later = archive("b", *answers([1] * 5 + [0] * 21 + [1] * 30 + [0] * 4))
    result = json.loads(cli("evaluate", "--json", first, later))
    assert [(s["name"], s["trials"], s["correct"]) for s in result["systems"]] == [
        ("a", 60, 26),
        ("b", 60, 35),
    ]
    (found,) = result["comparisons"]
    assert [found[key] for key in ("n00", "n01", "n10", "n11")] == [5, 21, 30, 4]
    assert found["p_value"] == pytest.approx(0.262, abs=1e-3)
    assert found["rer"] == pytest.approx(100 * 9 / 34)


def test_two_perfect_systems_have_no_rer_and_no_difference(archive):
    path = archive("a", *answers([1, 1]))
    result = evaluate(path, path)
    assert [system["name"] for system in result["systems"]] == ["a", "a #2"]
    assert (result["comparisons"][0]["rer"], result["comparisons"][0]["p_value"]) == (None, 1)


@pytest.mark.parametrize("correct", [0, 1, 33, 50])
def test_one_trial_a_speaker_gives_wilsons_interval(correct):
    expected = binomtest(correct, 50).proportion_ci(method="wilson")
    found = rate(np.arange(50) < correct, np.arange(50))["interval"]
    assert found == pytest.approx([100 * expected.low, 100 * expected.high], abs=1e-4)


def test_repeating_each_speakers_trial_adds_no_certainty():
    hits, other, speakers = np.arange(50) < 33, np.arange(50) < 40, np.arange(50)
    repeated = [np.repeat(values, 8) for values in (hits, other, speakers)]
    assert rate(repeated[0], repeated[2])["interval"] == pytest.approx(
        rate(hits, speakers)["interval"]
    )
    interval = bootstrap(hits, other, speakers, draws=2000, seed=0)
    assert bootstrap(*repeated, draws=2000, seed=0) == pytest.approx(interval)
    assert interval == pytest.approx([4, 24], abs=2.1)  # 14 ± 1.96 √(14 · 86 / 50)


def test_skipped_trials_and_strangers_are_failures_and_are_reported(archive, cli):
    path = archive("a", [[2, 1], [NONE, NONE], [2, 1], [1, 2]], [0, 1, 2, 1])
    (system,) = evaluate(path, top=[5])["systems"]
    assert (system["trials"], system["correct"], system["top"][0]["correct"]) == (4, 2, 2)
    assert (system["skipped"], system["not_enrolled"]) == (1, 1)
    assert system["enrolled_accuracy"] == pytest.approx(200 / 3)
    table = cli("evaluate", path)
    assert "1 skipped" in table
    assert "1 trials are by speakers who are not enrolled" in table


def test_the_table_says_what_qualifies_each_figure(archive, noisy, cli):
    table = cli(
        *("evaluate", "--top", 2, archive("plain", *noisy(0))),
        archive("labels", *noisy(0), oracle=True, coverage="short-list"),
        archive("leaky", *noisy(0), overlap=3),
        archive("quick", *noisy(0), coverage="short-list", pruned=True),
    )
    for words in ("single", "plain, top 2 (oracle)", "short lists", "pruned", "3 test utterances"):
        assert words in table
    assert table.count("labels (oracle)") == table.count("leaky (overlap)") == 2
    assert "pooled" in cli("evaluate", archive("joined", *noisy(0), pooled=True))


def test_top_n_is_refused_beyond_the_places_that_are_known(archive, noisy, cli):
    whole = evaluate(archive("all", *noisy(0)), top=[2])["systems"][0]["top"]
    cut = {"score_type": "normalised", "coverage": "short-list", "top": 2}
    cut |= {"pooled": False, "oracle": False, "overlap": 0}
    for path in (
        archive("top", *noisy(0), top=2),
        archive("pruned", *noisy(0), coverage="short-list", pruned=True),
        archive("rescored", *noisy(0), coverage="short-list", first=cut),
    ):
        assert evaluate(path, top=[2])["systems"][0]["top"] == whole
        assert "best 2 are known" in cli.error("evaluate", "--top", 3, path)
        assert "everyone's scores" in cli.error("evaluate", "--population", path)


def test_a_group_detectors_lists_give_no_rate(archive, noisy, cli):
    path = archive("a", *noisy(0), coverage="short-list", detector={"name": "pitch"})
    assert "score --groups" in cli.error("evaluate", path)


@pytest.mark.parametrize("option", ["--p-target", "--false-accept", "--threshold"])
def test_nan_is_no_setting(archive, noisy, cli, option):
    assert option in cli.error("evaluate", option, "nan", archive("a", *noisy(0)))


def test_different_trials_are_an_error(archive, cli):
    first, other = archive("a", *answers([1, 1, 0])), archive("b", *answers([1, 1]))
    assert "different trials" in cli.error("evaluate", first, other)


def test_names(archive, noisy, cli):
    paths = archive("x/scores", *noisy(0)), archive("y/scores", *noisy(1))
    assert [s["name"] for s in evaluate(*paths)["systems"]] == ["x/scores", "y/scores"]
    assert "Against first" in cli("evaluate", "--names", "first,second", *paths)
    assert "2 different names" in cli.error("evaluate", "--names", "one", *paths)


def test_the_population_curve_is_the_mean_over_every_population(archive, noisy):
    scores, truth = noisy(1, speakers=8)
    curve = evaluate(archive("a", scores, truth), population=True)["systems"][0]["population"]
    assert [point["speakers"] for point in curve] == [2, 5, 8]
    for point in curve:
        hits = [
            chosen[row[list(chosen)].argmax()] == true
            for chosen in itertools.combinations(range(8), point["speakers"])
            for row, true in zip(scores, truth, strict=True)
            if true in chosen
        ]
        assert point["accuracy"] == pytest.approx(100 * np.mean(hits))


def test_breakdowns_and_confusions(archive):
    scores = np.eye(4)[[0, 2, 2, 1, 0, 0]]
    scores[5] = NONE
    path = archive("a", scores, [0, 0, 0, 1, 3, 3])
    (system,) = evaluate(path, by=["gender"], confusion=True)["systems"]
    by_gender = {g: (r["correct"], r["trials"]) for g, r in system["by"]["gender"].items()}
    assert by_gender == {"f": (1, 3), "m": (1, 3)}
    assert system["confusion"]["labels"] == ["dr1 f", "dr1 m", "dr2 f", "dr2 m"]
    assert system["confusion"]["counts"] == [
        [1, 0, 2, 0, 0],
        [0, 1, 0, 0, 0],
        [0] * 5,
        [1, 0, 0, 0, 1],
    ]
    assert system["confusion"]["same_gender"] == pytest.approx(400 / 6)
    assert system["confused_pairs"][0] == {
        "speaker": "s000",
        "named": "s002",
        "errors": 2,
        "trials": 3,
    }


def test_the_correlation_test_looks_only_at_the_first_systems_two(archive):
    first = archive("a", [[2, 3, 1], [2, 3, 1], [2, 3, 1], [1, 2, 3], [3, 2, 1]], [0] * 5)
    scores = [[3, 2, 1], [2, 1, 3], [1, 2, 3], [3, 2, 1], [1, 2, 3]]
    (found,) = evaluate(first, archive("b", scores, [0] * 5))["comparisons"]
    assert (found["runners_up"], found["promoted"]) == (3, 2)
    (cut,) = evaluate(first, archive("c", scores, [0] * 5, top=1))["comparisons"]
    assert cut["promoted"] is None


def test_runs_give_a_mean_and_sample_deviation(archive):
    hits = ([1, 0], [1, 1, 1, 0], [1])
    result = evaluate(*(archive(f"r{i}", *answers(h)) for i, h in enumerate(hits)), runs=True)
    assert result["runs"] == {"count": 3, "mean": 75, "deviation": 25}


def test_evaluate_imports_neither_scipy_nor_matplotlib(archive, noisy):
    script = (
        "import sys; from sidtool.cli.main import run; "
        "assert not run(['evaluate', *sys.argv[1:]]); "
        "assert not {'scipy', 'matplotlib'} & set(sys.modules)"
    )
    paths = archive("a", *noisy(0), score_type="calibrated"), archive("b", *noisy(1))
    assert (
        subprocess.run([sys.executable, "-c", script, *paths], capture_output=True).returncode == 0
    )
