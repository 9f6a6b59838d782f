"""`verify` and `compare`, with and without a list of pairs."""

import json
import shutil
from itertools import product
from statistics import mean

import pytest

import sidtool
from sidtool.archive.scores import ScoreArchive
from sidtool.corpus.voices import speak
from sidtool.corpus.writer import write_wav


def test_verify_gives_identifys_score_at_a_lower_threshold(cli, voices, people):
    files = [voices.file(number) for number in range(12)]
    lines = [json.loads(one) for one in cli("verify", "--json", people, "v03", *files).splitlines()]
    assert [one["path"] for one in lines] == list(map(str, files))
    assert lines[3]["accepted"] and sum(one["accepted"] for one in lines) <= 3
    known = sidtool.Recognizer(people)
    assert lines[3]["score"] == pytest.approx(known.identify(files[3]).score, abs=1e-4)
    found = json.loads(cli("info", "--json", people))
    assert lines[3]["threshold"] == found["verify_threshold"] < found["threshold"]
    assert cli("verify", "--threshold", 99, people, "v03", files[3]).split("\t")[1:3] == [
        "v03",
        "rejected (below the threshold)",
    ]


def test_verify_names_a_wrong_name_and_never_accepts_a_bad_file(cli, voices, people, tmp_path):
    assert "did you mean v03?" in cli.error("verify", people, "V03", voices.file(3))
    result = cli.run("verify", "--json", people, "v03", tmp_path / "no.wav", voices.file(3))
    assert result.status == 1
    assert [json.loads(line)["accepted"] for line in result.out.splitlines()] == [False, True]


def test_compare_on_real_voices_from_other_days(cli, readers, campplus):
    first, second = (
        [readers.files(name, f"chapters48/{part}")[0] for name in readers.names[:3]]
        for part in ("enroll", "test")
    )
    errors, scores = 0, {True: [], False: []}
    for (i, a), (j, b) in product(enumerate(first), enumerate(second)):
        found = json.loads(cli("compare", "--json", "--network", campplus, a, b))
        assert found["same"] == (found["score"] >= found["threshold"])
        errors += found["same"] != (i == j)
        scores[i == j].append(found["score"])
    assert errors <= 1 and mean(scores[True]) > 0 > max(scores[False])


def test_compare_needs_speech_on_both_sides(cli, voices, tmp_path):
    write_wav(tmp_path / "short.wav", speak(voices.voice(0))[2000:6000], 8000)
    assert "short.wav" in cli.error("compare", voices.file(0), tmp_path / "short.wav")
    assert "two recordings" in cli.error("compare", voices.file(0))
    assert "--trials" in cli.error("compare", "--root", tmp_path, voices.file(0), voices.file(1))


@pytest.fixture
def pairs(voices, tmp_path):
    """A folder with narrowband and wideband files, and (same, first, second) for its pairs."""
    voices.folder(tmp_path / "wav", range(3), [0])
    for number in range(3):
        write_wav(
            tmp_path / f"wav/v{number:02}/w.wav", speak(voices.voice(number), 1, rate=16000), 16000
        )
    return [(i == j, f"v{i:02}/0.wav", f"v{j:02}/w.wav") for i in range(3) for j in range(3)] + [
        (False, "v00/w.wav", "v01/w.wav")
    ] * 2


def scored(path):
    with ScoreArchive(path) as archive:
        ranking = archive.ranking()
        targets = archive.are_targets(range(len(ranking)), ranking)
        sides = archive.speakers["id"][ranking.candidates], archive.trials["id"][ranking.owners]
        return sorted(zip(targets.tolist(), *sides, ranking.scores.tolist(), strict=True))


@pytest.mark.parametrize(
    "form",
    [
        lambda same, a, b: f"{int(same)} {a} {b}\n",
        lambda same, a, b: f"{a}\t{b}\t{'target' if same else 'nontarget'} \r\n\r\n",
    ],
)
def test_a_list_gets_compares_scores_and_its_own_labels(cli, pairs, tmp_path, form):
    (tmp_path / "list").write_text("\ufeff" + "".join(form(*pair) for pair in pairs))
    cli("compare", "--trials", tmp_path / "list", "--root", tmp_path / "wav", tmp_path / "s.h5")
    found = scored(tmp_path / "s.h5")
    assert [one[:3] for one in found] == sorted(pairs)
    for _, first, second, score in found[::3]:
        single = sidtool.compare(tmp_path / "wav" / first, tmp_path / "wav" / second)
        assert score == pytest.approx(single.score, abs=0.05)
    assert "EER" in cli("evaluate", tmp_path / "s.h5")


def test_a_data_directory_gives_the_ids_and_labels(cli, voices, tmp_path):
    (tmp_path / "wav.scp").write_text(
        "".join(
            f"{i} {voices.file(n, s)}\n" for i, n, s in (("a1", 0, 0), ("a2", 0, 1), ("b1", 1, 0))
        )
    )
    (tmp_path / "utt2spk").write_text("a1 a\na2 a\nb1 b\n")
    (tmp_path / "trials").write_text("a1 a2\na1 b1\n")
    cli("compare", "--trials", tmp_path / "trials", "--root", tmp_path, tmp_path / "s.h5")
    assert [one[:3] for one in scored(tmp_path / "s.h5")] == [
        (False, "a1", "b1"),
        (True, "a1", "a2"),
    ]


def test_ids_may_be_as_a_written_directory_lists_them(cli, voices, tmp_path):
    for number, name in enumerate(("Ann", "Ann-Marie")):
        (tmp_path / "known" / name).mkdir(parents=True)
        shutil.copy(voices.file(number), tmp_path / "known" / name / "1.wav")
    cli("subset", tmp_path / "known", tmp_path / "data")
    first, second = (tmp_path / "data/utt2spk").read_text().split()[::2]
    assert first == "Ann!Ann/1.wav"
    (tmp_path / "trials").write_text(f"{first} {second}\nAnn/1.wav {second}\n")
    cli("compare", "--trials", tmp_path / "trials", "--root", tmp_path / "data", tmp_path / "s.h5")
    one, other = (found[3] for found in scored(tmp_path / "s.h5"))
    assert one == pytest.approx(other, abs=1e-4) and one != 0


def test_compared_files_with_spaces_are_exported_as_one_field(cli, voices, tmp_path):
    for name, number in (("a b.wav", 0), ("c d.wav", 1)):
        shutil.copy(voices.file(number), tmp_path / name)
    (tmp_path / "list").write_text("0\ta b.wav\tc d.wav\n")
    cli("compare", "--trials", tmp_path / "list", "--root", tmp_path, tmp_path / "s.h5")
    cli("export", tmp_path / "s.h5", tmp_path / "scores")
    assert (tmp_path / "scores").read_text().split()[:-1] == ["a%20b.wav", "c%20d.wav"]


def test_bad_lists_and_recordings_are_named(cli, pairs, tmp_path):
    line = ["compare", "--trials", tmp_path / "list", "--root", tmp_path / "wav", tmp_path / "s.h5"]
    (tmp_path / "wav/bad.wav").write_text("text")
    for content, cause in {
        "yes v00/0.wav v01/0.wav": "list:1: expected",
        "1 v00/0.wav v01/0.wav\n0 v00/0.wav v01/0.wav": "another label",
        "1 v00/0.wav gone.wav": "list:1: gone.wav",
        "1 v00/0.wav v01/0.wav\nv00/0.wav v00/w.wav": "list:2: no label",
        "": "no trials",
        "1 v00/0.wav v00/w.wav\n0 v00/0.wav bad.wav": "--skip-bad",
    }.items():
        (tmp_path / "list").write_text(content)
        assert cause in cli.error(*line)
    assert not (tmp_path / "s.h5").exists()
    cli(*line, "--skip-bad")
    assert scored(tmp_path / "s.h5")[0] == (False, "v00/0.wav", "bad.wav", 0)
