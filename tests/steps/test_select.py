import json
import tomllib

import numpy as np
import pytest

from sidtool.archive.models import ModelArchive
from sidtool.evaluation.fisher import separation, total_fisher
from sidtool.features.pca import principal_components

# Means 1, 5, 11 and 21 with deviations 1, 1, 2 and 3; then means 0, 1, 0 and 1 with deviations 1.
ON_PAPER = {
    "fa": [[0, -1], [1, 0], [2, 1]],
    "fb": [[4, 0], [5, 1], [6, 2]],
    "ma": [[9, -1], [11, 0], [13, 1]],
    "mb": [[18, 0], [21, 1], [24, 2]],
}


def population(names, vectors=6, frames=1):
    """Speakers who differ in columns 1 and 4 of six; the rest is noise."""
    random = np.random.default_rng(0)
    centres = random.normal(0, 8, (len(names), 6)) * [0, 1, 0, 0, 1, 0]
    noise = random.normal(size=(len(names), vectors, frames, 6))
    return dict(zip(names, centres[:, None, None] + noise, strict=True))


def test_fisher_coefficients_worked_on_paper(cli, features):
    result = json.loads(cli("select", "--json", features("f", ON_PAPER)))
    first, second = result["columns"]["x0"], result["columns"]["x1"]
    assert first["women"] == pytest.approx(4 / 2)
    assert first["men"] == pytest.approx(10 / 5)
    assert first["all"] == pytest.approx(4 / 2 + 10 / 3 + 20 / 4 + 6 / 3 + 16 / 4 + 10 / 5)
    assert (second["all"], second["women"], second["men"]) == pytest.approx((2, 0.5, 0.5))
    assert result["total"] == pytest.approx({"all": 55 / 3 + 2, "women": 2.5, "men": 2.5})
    assert result["per_pair"] == pytest.approx({"all": 61 / 18, "women": 2.5, "men": 2.5})
    assert list(result["columns"]) == ["x0", "x1"]


def test_a_pair_with_no_deviation_adds_nothing():
    means, deviations = np.array([[0.0], [1], [4]]), np.array([[0.0], [0], [1]])
    assert total_fisher(means, deviations).tolist() == [7]


def test_separation_worked_on_paper():
    margin, rate = separation(np.array([[0.0], [1], [3], [7]]), np.array([2, 2]))
    assert margin == pytest.approx(np.log([min(2, 3 / 1), 2 / 1, 2 / 4, 6 / 4]).mean(), abs=1e-5)
    assert rate == 75


def test_principal_components_agree_with_scikit_learn():
    from sklearn.decomposition import PCA

    random = np.random.default_rng(0)
    points = random.normal(size=(40, 6)) @ random.normal(size=(6, 6)) + 5
    projected, explained = principal_components(points, 4)
    theirs = PCA(4).fit(points)
    np.testing.assert_allclose(projected, theirs.transform(points), atol=1e-9)
    np.testing.assert_allclose(explained, 100 * theirs.explained_variance_ratio_)


@pytest.mark.parametrize("frames", [1, 50])
def test_the_choice_is_the_telling_columns_and_train_takes_it(cli, features, tmp_path, frames):
    feats = features("f", population("abcdefghijkl", frames=frames))
    table = cli("select", feats, tmp_path / "chosen.toml")
    assert table.count("yes") == 2
    cli("train", "--model", "knn", "--config", tmp_path / "chosen.toml", feats, tmp_path / "m.h5")
    with ModelArchive(tmp_path / "m.h5") as models:
        assert sorted(models.columns) == ["x1", "x4"]


def test_one_lucky_column_does_not_push_out_other_good_ones(cli, features):
    spread = np.array([[-1], [0], [1]]) * [0.001, 1, 1]
    result = json.loads(cli("select", "--json", features("f", {"a": spread, "b": spread + 10})))
    assert result["chosen"] == ["x0", "x1", "x2"]


def test_keep_and_columns(cli, features, tmp_path):
    feats = features("f", population("abcd"))
    cli("select", "--keep", 2, "--columns", "x0,x2,x4", feats, tmp_path / "c.toml")
    chosen = tomllib.loads((tmp_path / "c.toml").read_text())["columns"]
    assert chosen[0] == "x4" and chosen[1] in ("x0", "x2") and len(chosen) == 2
    assert "--keep 7: give 1 to 6" in cli.error("select", "--keep", 7, feats)


def test_speakers_with_one_vector_are_left_out(cli, features):
    result = cli.run("select", "--json", features("f", ON_PAPER | {"fc": [[3, 3]]}))
    assert json.loads(result.out)["speakers"] == {"all": 4, "women": 2, "men": 2}
    assert "fc" in result.err
    assert "two vectors" in cli.error("select", features("g", {"a": [[1]], "b": [[2], [3]]}))


def test_an_archive_is_never_taken_for_the_output(cli, features):
    feats, other = features("f", ON_PAPER), features("g", ON_PAPER)
    before = other.read_bytes()
    assert ".toml" in cli.error("select", feats, other)
    assert other.read_bytes() == before


def test_the_report_has_both_planes_and_names_stay_text(cli, features, tmp_path):
    feats = features("f", population(["<script>", "=cmd()", "c"]))
    cli("select", "--keep", 3, "--report", tmp_path / "out.html", feats)
    page = (tmp_path / "out.html").read_text()
    assert page.count("<svg") == 4 and "Components 3 and 4" in page
    assert "<script>" not in page and "&lt;script&gt;" in page
