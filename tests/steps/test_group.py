"""`sidtool group`, with `score --groups` and `rescore` after it."""

import json
import shutil

import numpy as np
import pytest

from sidtool.archive.features import FeatureArchive
from sidtool.archive.scores import ScoreArchive
from sidtool.cli.main import run
from sidtool.corpus.voices import call, make_voice
from sidtool.corpus.writer import write_wav

NUMBERS = (0, 1, 2, 3, 16, 17, 18, 19)
EXTRACTIONS = {
    "pfs": ["--feat", "pfs"],
    "pitch": ["--feat", "pitch"],
    "peaks": ["--feat", "plp", "--plp-form", "peaks"],
}
FEATURES = {"pitch": "pitch", "plp": "peaks"}


def sidtool(*arguments):
    assert run([str(argument) for argument in arguments]) == 0


def write_data(folder, voices, sentences, audio, *, labels=True):
    folder.mkdir()
    names = [(f"{voice.name}_{n}", voice.name) for voice in voices for n in sentences]
    files = {
        "wav.scp": [(name, audio / f"{name}.wav") for name, _ in names],
        "utt2spk": names,
        "spk2gender": [(voice.name, voice.gender) for voice in voices] if labels else [],
        "spk2region": [(voice.name, voice.region) for voice in voices] if labels else [],
    }
    for name, rows in files.items():
        if rows:
            (folder / name).write_text("".join(f"{key} {value}\n" for key, value in sorted(rows)))


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """Eight synthetic speakers of both genders, with three sentences to enroll and two to test."""
    folder = tmp_path_factory.mktemp("groups")
    voices = [make_voice(number) for number in NUMBERS]
    for voice in voices:
        for n in range(5):
            write_wav(folder / "audio" / f"{voice.name}_{n}.wav", call(voice, n, seconds=1.5), 8000)
    for name, sentences in {"all": range(5), "enroll": range(3), "test": (3, 4)}.items():
        write_data(folder / name, voices, sentences, folder / "audio")
    write_data(folder / "fewer", voices[1:], range(3), folder / "audio")
    write_data(folder / "plain", voices, range(3), folder / "audio", labels=False)
    for name, options in EXTRACTIONS.items():
        sidtool("extract", "--jobs", 1, *options, folder / "all", folder / f"{name}.h5")
    sidtool("train", "--jobs", 1, "--subset", folder / "enroll", folder / "pfs.h5", folder / "m.h5")
    return folder


@pytest.fixture(autouse=True)
def inside(experiment, monkeypatch):
    monkeypatch.chdir(experiment)


def arguments(detector, *options, enroll="enroll", test="test"):
    features = f"{FEATURES.get(detector, 'pfs')}.h5"
    subsets = ("--enroll-subset", enroll, "--subset", test)
    return ("group", "--detector", detector, *subsets, *options, features, features, "g.h5")


def read(path):
    with ScoreArchive(path) as archive:
        return archive.config, archive.ranking().dense(len(archive.speakers["id"]))


@pytest.mark.parametrize("pool", [[], ["--pool"]])
@pytest.mark.parametrize(
    ("detector", "options", "oracle"),
    [
        ("clusters", ["--least-speakers", 3], False),
        ("pitch", [], False),
        ("plp", [], False),
        ("dialect", ["--mixtures", 4], False),
        ("pitch", ["--perfect"], True),
        ("plp", ["--perfect"], True),
        ("dialect", ["--perfect"], True),
        ("gender", [], True),
        ("region", [], True),
    ],
)
def test_scoring_searches_only_the_groups(cli, detector, options, oracle, pool):
    summary = json.loads(cli(*arguments(detector, "--json", *options, *pool)))
    scoring = ("score", "--jobs", 1, "--subset", "test", *pool, "m.h5", "pfs.h5")
    cli(*scoring, "full.h5")
    cli(*scoring, "--groups", "g.h5", "s.h5")
    (config, listed), (scored, scores) = read("g.h5"), read("s.h5")
    searched = np.isfinite(listed)
    np.testing.assert_allclose(scores, np.where(searched, read("full.h5")[1], -np.inf), rtol=1e-5)
    assert config["summary"] == summary
    assert config["oracle"] is scored["oracle"] is summary["oracle"] is oracle
    assert sum(summary["groups"].values()) == 8
    assert summary["searched"] == pytest.approx(100 * searched.mean())
    assert summary["searched"] < 70
    assert summary["utterances"] == 40
    with ScoreArchive("g.h5") as archive:
        found = searched[np.arange(len(searched)), archive.truth]
    assert summary["accuracy"] == pytest.approx(100 * found.mean())
    assert found.all() or not oracle


def test_pitch_finds_the_genders(cli):
    summary = json.loads(cli(*arguments("pitch", "--json")))
    assert summary["groups"] == {"f": 4, "m": 4}
    assert summary["label_accuracy"] >= 90


def test_perfect_mode_groups_by_the_second_utterance(cli):
    with FeatureArchive("pitch.h5") as archive:
        rows = np.flatnonzero([name.endswith("_1") for name in archive.utterances["id"]])
        means = sorted(float(f0.mean(dtype=np.float64)) for f0 in archive.read(rows))
    for males, boundary in ((2, means[2] - 1e-6), (3, means[2] + 1e-6)):
        summary = json.loads(
            cli(*arguments("pitch", "--perfect", "--json", "--boundary-hz", boundary))
        )
        assert summary["groups"]["m"] == males


def test_groups_then_nbest_stay_within_the_group_and_an_oracle(cli):
    cli(*arguments("gender"))
    cli("score", "--jobs", 1, "--subset", "test", "--groups", "g.h5", "m.h5", "pfs.h5", "s.h5")
    cli("rescore", "--jobs", 1, "--delta", "inf", "s.h5", "m.h5", "pfs.h5", "r.h5")
    config, scores = read("r.h5")
    assert config["oracle"]
    assert config["rescored_trials"] == 16
    np.testing.assert_array_equal(np.isfinite(scores), np.isfinite(read("g.h5")[1]))


def test_the_table_names_an_oracle(cli):
    assert cli(*arguments("plp", "--perfect")).startswith("detector: plp (oracle)\ngroups: 2 (A 4")
    assert "oracle" not in cli(*arguments("plp"))


def test_a_stranger_is_not_counted_as_a_miss(cli):
    summary = json.loads(cli(*arguments("gender", "--json", enroll="fewer")))
    assert (summary["trials"], summary["accuracy"]) == (14, 100)
    assert np.isfinite(read("g.h5")[1]).all(axis=1).sum() == 2


def test_enrolled_audio_is_no_test(cli):
    assert "--allow-overlap" in cli.error(*arguments("clusters", test="all"))
    assert "--allow-overlap" in cli.error(*arguments("dialect", "--train-subset", "test"))
    cli(*arguments("dialect", "--mixtures", 2, "--train-subset", "test", "--allow-overlap"))
    assert read("g.h5")[0]["overlap"] == 16


def test_results_do_not_depend_on_jobs(cli, monkeypatch):
    monkeypatch.setattr("sidtool.steps.group.TASK_VECTORS", 500)
    results = []
    for jobs in (1, 2):
        cli(*arguments("dialect", "--mixtures", 4, "--jobs", jobs))
        results.append(read("g.h5"))
    np.testing.assert_equal(*results)


def test_wrong_input(cli):
    shutil.copy("pfs.h5", "copy.h5")
    for given, message in [
        (["--detector", "pitch", "pfs.h5", "pfs.h5", "g.h5"], "extract --feat pitch"),
        (["--detector", "plp", "pitch.h5", "pitch.h5", "g.h5"], "--plp-form peaks"),
        (["pfs.h5", "pitch.h5", "g.h5"], "differ in their features"),
        (["m.h5", "pfs.h5", "g.h5"], "where a features archive is needed"),
        (["--rule", "literal", "pfs.h5", "pfs.h5", "g.h5"], "--rule does not apply"),
        (["--train-subset", "test", "pfs.h5", "pfs.h5", "g.h5"], "does not apply"),
        (["pfs.h5", "copy.h5", "copy.h5"], "copy.h5"),
    ]:
        assert message in cli.error("group", *given)


def test_only_true_labels_and_dialect_need_labels(cli):
    cli("extract", "--jobs", 1, "--feat", "pitch", "plain", "plain.h5")
    given = ("--subset", "test", "plain.h5", "pitch.h5", "g.h5")
    assert "spk2gender" in cli.error("group", "--detector", "gender", *given)
    assert "spk2region" in cli.error("group", "--detector", "dialect", *given)
    assert "groups: 2" in cli("group", "--detector", "pitch", *given)


def test_gender_of_adults_on_the_telephone(cli, corpora, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("prepare", "ntimit", corpora / "phone420", "data")
    for part, utterances in (("enroll", "0"), ("test", "0-1")):
        cli("subset", "--region", "dr1,dr2,dr3", "--utterances", utterances, f"data/{part}", part)
        cli("extract", "--jobs", 1, "--feat", "pitch", part, f"{part}.h5")
    printed = cli("group", "--detector", "pitch", "--json", "enroll.h5", "test.h5", "g.h5")
    assert json.loads(printed)["label_accuracy"] >= 90


def test_short_lists_are_not_a_first_stage(cli):
    cli(*arguments("gender"))
    options = ("--delta", "inf", "g.h5", "m.h5", "pfs.h5", "unordered.h5")
    assert "score --groups" in cli.error("rescore", *options)


def test_enrollment_and_test_files_may_have_the_same_names(cli, tmp_path):
    for sentence, part in enumerate(("enroll", "test")):
        for number in range(2):
            samples = call(make_voice(number), sentence, seconds=1.0)
            write_wav(tmp_path / part / f"person{number}" / "1.wav", samples, 8000)
        cli("extract", tmp_path / part, tmp_path / f"{part}.h5")
    files = (tmp_path / f"{name}.h5" for name in ("enroll", "test", "groups"))
    assert json.loads(cli("group", "--json", *files))["utterances"] == 4
