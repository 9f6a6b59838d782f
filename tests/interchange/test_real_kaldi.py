"""Against Kaldi's own programs, found on the PATH or in $KALDI_BIN."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

from sidtool.archive.description import ScoreDescription
from sidtool.archive.scores import write_scores
from sidtool.decision.ranking import Coverage, Ranking
from sidtool.models.base import ScoreType
from sidtool.tables import take, text
from tests.archive.world import SPEAKERS, assert_same, contents, matrices

PROGRAMS = os.pathsep.join(filter(None, [os.environ.get("KALDI_BIN"), os.environ["PATH"]]))
MFCC = ("compute-mfcc-feats", "--sample-frequency=8000", "--dither=0")

pytestmark = pytest.mark.skipif(
    not shutil.which("copy-feats-to-htk", path=PROGRAMS), reason="no Kaldi: set KALDI_BIN"
)


def kaldi(*words, given=None):
    done = subprocess.run(
        words, input=given, capture_output=True, env=os.environ | {"PATH": PROGRAMS}, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def as_kaldi_reads(*words):
    """The matrices that copy-feats finds, from its text and so by no reader of ours."""
    found = {}
    for entry in kaldi("copy-feats", *words, "ark,t:-").decode().split("]")[:-1]:
        key, _, rows = entry.partition("[")
        found[key.strip()] = np.array([row.split() for row in rows.strip().split("\n")], float)
    return found


def assert_close(ours, theirs):
    assert ours.keys() == theirs.keys() and len(ours) == 8
    for key, matrix in ours.items():
        np.testing.assert_allclose(matrix, theirs[key], rtol=2e-6, atol=3e-5)


@pytest.fixture(scope="module")
def made(world, tmp_path_factory):
    """Kaldi data directories enroll/ and test/, with Kaldi's MFCCs."""
    root = tmp_path_factory.mktemp("kaldi")
    for part in ("enroll", "test"):
        (data := root / part).mkdir()
        files = {
            f"s{number}-{path.stem}": path
            for number, speaker in enumerate(SPEAKERS)
            for path in sorted((world / part / speaker).iterdir())
        }
        (data / "wav.scp").write_text("".join(f"{key} {path}\n" for key, path in files.items()))
        (data / "utt2spk").write_text("".join(f"{key} {key[:2]}\n" for key in files))
        kaldi(*MFCC, f"scp:{data}/wav.scp", f"ark,scp:{data}/feats.ark,{data}/feats.scp")
    return root


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, made):
    monkeypatch.chdir(tmp_path)
    shutil.copy(made / "test/utt2spk", ".")


@pytest.mark.parametrize(
    ("form", "reading"),
    [
        ("kaldi", ["scp:out/feats.scp"]),
        ("kaldi", ["ark:out/feats.ark"]),
        ("kaldi-text", ["scp:out/feats.scp"]),
        ("kaldi-text", ["ark:out/feats.ark"]),
        ("htk", ["--htk-in", "scp:out/htk.scp"]),
    ],
)
def test_kaldi_reads_our_features(cli, world, form, reading):
    cli("export", "--format", form, world / "test.h5", "out")
    assert_close(matrices(world / "test.h5"), as_kaldi_reads(*reading))


@pytest.mark.parametrize(
    "writing",
    [
        ["copy-feats"],
        ["copy-feats", "--compress=true"],
        ["copy-feats", "--compress=true", "--compression-method=3"],  # CM2
        ["copy-feats", "--compress=true", "--compression-method=5"],  # CM3
        ["text"],
    ],
    ids=" ".join,
)
def test_we_read_what_kaldi_writes(cli, made, writing):
    program, target = (["copy-feats"], "ark,t,scp") if writing == ["text"] else (writing, "ark,scp")
    kaldi(*program, f"scp:{made}/test/feats.scp", f"{target}:feats.ark,feats.scp")
    theirs = as_kaldi_reads("ark:feats.ark")
    for source in (".", "feats.ark", "scp:feats.scp"):
        cli("import", source, "out.h5")
        assert_close(matrices("out.h5"), theirs)


def test_we_read_kaldis_htk_files(cli, made):
    kaldi("copy-feats-to-htk", "--output-dir=.", f"scp:{made}/test/feats.scp")
    cli("import", ".", "htk.h5")
    cli("import", made / "test", "ark.h5")
    assert_same("htk.h5", "ark.h5", ["vectors", "offsets", "utterances/id", "utterances/audio"])


def test_ranges_commands_and_pipes_mean_what_they_do_to_kaldi(cli, made, tmp_path, monkeypatch):
    lines = (made / "test/feats.scp").read_text().splitlines()
    endings = ["[0:9,0:4]", "[:,2:6]", "[150:199,8:12]", "[5:5,0:4]"] * 2  # There are 198 frames.
    (tmp_path / "cut.scp").write_text("".join(map("{}{}\n".format, lines, endings)))
    cli("import", "cut.scp", "out.h5")
    assert_close(matrices("out.h5"), as_kaldi_reads("scp:cut.scp"))

    monkeypatch.setenv("PATH", PROGRAMS)
    commands = ("{} copy-matrix {} - |\n".format(*line.split()) for line in lines)
    (tmp_path / "run.scp").write_text("".join(commands))
    cli("import", "--allow-commands", "run.scp", "run.h5")
    ark = (made / "test/feats.ark").read_bytes()
    kaldi(sys.executable, "-m", "sidtool", "import", "ark:-", "piped.h5", given=ark)
    assert_same("run.h5", "piped.h5", ["vectors", "offsets", "utterances/id"])


def test_voice_decisions_choose_the_frames_that_kaldi_chooses(cli, made):
    features = f"scp:{made}/test/feats.scp"
    threshold = ["--vad-energy-threshold=0", "--vad-energy-mean-scale=1"]
    kaldi("compute-vad", *threshold, features, "ark,scp:vad.ark,vad.scp")
    kaldi("select-voiced-frames", features, "scp:vad.scp", "ark:voiced.ark")
    cli("import", "--vad", "vad.scp", made / "test", "out.h5")
    assert_close(matrices("out.h5"), as_kaldi_reads("ark:voiced.ark"))
    assert 0 < len(contents("out.h5")[0]["vectors"]) < 8 * 198


def test_an_empty_compressed_matrix_does_not_hide_the_next(cli, tmp_path):
    (tmp_path / "utt2spk").write_text("a s\nb s\n")
    kaldi("copy-feats", "--compress=true", "ark:-", "ark:x.ark", given=b"a [ ]\nb [ 1 2 ]\n")
    cli("import", "--skip-bad", "x.ark", "out.h5")
    assert {key: m.tolist() for key, m in matrices("out.h5").items()} == {"a": [], "b": [[1, 2]]}


def test_kaldis_features_identify_speakers(cli, made):
    for part in ("enroll", "test"):
        cli("import", made / part, f"{part}.h5")
    cli("train", "--mixtures", 2, "enroll.h5", "models.h5")
    cli("score", "models.h5", "test.h5", "scores.h5")
    assert json.loads(cli("evaluate", "--json", "scores.h5"))["systems"][0]["correct"] >= 5


def test_on_few_trials_compute_eer_rounds_up_to_a_whole_target(cli, tmp_path):
    pairs = [(n, "target" if n in (5, 7, 8) else "nontarget") for n in range(1, 9)]
    (tmp_path / "scores").write_text("".join(f"a u{n} {n} {label}\n" for n, label in pairs))
    cli("import", "scores", "x.h5")
    ours = json.loads(cli("evaluate", "--json", "x.h5"))["systems"][0]["eer"]
    theirs = kaldi("compute-eer", "-", given="".join(f"{n} {k}\n" for n, k in pairs).encode())
    assert (ours, float(theirs)) == pytest.approx((20, 33.33))


def test_compute_eer_agrees_on_our_scores_paired_by_line(cli, tmp_path):
    speakers, ids = text(f"s{n}" for n in range(5)), text(f"u{n}" for n in range(400))
    truth, blank, zeros = np.arange(400) % 5, text([""] * 400), np.zeros(400)
    scores = np.random.default_rng(0).standard_normal((400, 5)) + 2 * np.eye(5)[truth]
    labels = {"gender": blank, "region": blank}
    write_scores(
        "scores.h5",
        ScoreDescription(score_type=ScoreType.NORMALISED, coverage=Coverage.ALL),
        trials={"id": ids, "speaker": speakers[truth], "frames": truth + 1, **labels},
        utterances={"trial": ids, "id": ids, "audio": blank, "start": zeros, "end": zeros},
        speakers={"id": speakers, **take(labels, slice(5))},
        rankings=[Ranking.of(scores)],
    )
    (tmp_path / "trials").write_text(
        "".join(
            f"s{who} u{n} {'target' if who == truth[n] else 'nontarget'}\n"
            for who in range(5)
            for n in range(400)
        )
    )
    cli("export", "--trials", "trials", "scores.h5", "scores.txt")
    theirs = kaldi("sh", "-c", "paste trials scores.txt | awk '{ print $6, $3 }' | compute-eer -")
    ours = json.loads(cli("evaluate", "--json", "scores.h5"))["systems"][0]["eer"]
    assert ours == pytest.approx(15.9, abs=3)  # That of two unit Gaussians, two apart.
    assert float(theirs) == pytest.approx(ours, abs=100 / 400)  # Kaldi does not interpolate.


@pytest.mark.parametrize("format", ["kaldi", "kaldi-text"])
def test_imported_vectors_are_exported_as_vectors(cli, made, format):
    kaldi("matrix-sum-rows", f"scp:{made}/test/feats.scp", "ark:sums.ark")
    cli("import", "sums.ark", "x.h5")
    cli("export", "--format", format, "x.h5", "out")
    expected = kaldi("copy-vector", "ark:sums.ark", "ark:-")
    assert kaldi("copy-vector", "scp:out/feats.scp", "ark:-") == expected
    assert kaldi("copy-vector", "ark:out/feats.ark", "ark:-") == expected
    assert kaldi("ivector-mean", "ark:out/spk2utt", "scp:out/feats.scp", "ark,t:-").count(b"[") == 4


def test_a_wav_ark_gives_the_audio_of_its_files(cli, made):
    kaldi("wav-copy", f"scp:{made}/test/wav.scp", "ark,scp:wav.ark,wav.scp")
    cli("extract", "--jobs", 1, ".", "ark.h5")
    cli("extract", "--jobs", 1, made / "test", "files.h5")
    assert_same("ark.h5", "files.h5", ["vectors", "utterances/audio"])
