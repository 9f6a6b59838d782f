"""Archives that each release wrote, from synthetic voices, open whole and decide as they did.

Never change a release's folder. A release that changes the format adds a folder of its own.
"""

import json
from pathlib import Path

import pytest

from sidtool.archive.scores import ScoreArchive
from sidtool.corpus.voices import call, make_voice
from sidtool.corpus.writer import write_wav

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))


def ranked_names(path):
    with ScoreArchive(path) as archive:
        names = archive.speakers["id"]
        lists = archive.ranking().short_lists()
        return {
            trial: names[best].tolist()
            for trial, best in zip(archive.trials["id"], lists, strict=True)
        }


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, monkeypatch):
    monkeypatch.chdir(request.param)
    return json.loads((request.param / "expected.json").read_text())


def test_every_archive_opens_whole(cli, release):
    for name, expected in release["info"].items():
        found = json.loads(cli("info", "--json", name))
        assert {key: found[key] for key in expected} == expected


def test_stored_scores_give_the_same_results(cli, release):
    assert ranked_names("scores.h5") == release["gmm"]
    assert (
        json.loads(cli("evaluate", "--json", "scores.h5"))["systems"][0]["correct"]
        == release["correct"]
    )


@pytest.mark.parametrize(
    ("system", "models", "features"),
    [("gmm", "models.h5", "features.h5"), ("people", "people.h5", "stack.h5")],
)
def test_stored_models_and_features_give_the_same_decisions(
    cli, release, tmp_path, system, models, features
):
    cli("score", models, features, tmp_path / "scores.h5")
    assert ranked_names(tmp_path / "scores.h5") == release[system]


def test_stored_people_are_identified_and_can_be_added_to(cli, release, tmp_path):
    for number in (0, 9):
        write_wav(tmp_path / f"{number}.wav", call(make_voice(number), 7), 8000)
    write_wav(tmp_path / "new/voice9/a.wav", call(make_voice(9), 0, seconds=6), 8000)
    people = tmp_path / "people.h5"
    people.write_bytes(Path("people.h5").read_bytes())

    def named(number):
        return json.loads(
            cli("identify", "--json", "--closed-set", people, tmp_path / f"{number}.wav")
        )["speaker"]

    assert named(0) == "voice0"
    cli("enroll", tmp_path / "new", people)
    assert [named(0), named(9)] == ["voice0", "voice9"]
