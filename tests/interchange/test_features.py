"""`export` and `import` of features, with no Kaldi installed."""

import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from sidtool.interchange import ark, htk
from tests.archive.world import SPEAKERS, assert_same, contents, matrices

RANKING = ["candidates", "scores", "offsets", "trials/id", "trials/speaker", "speakers/id"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(seed, rows=60, columns=3):
    return np.random.default_rng(seed).standard_normal((rows, columns), np.float32)


def kaldi_folder(name, entries):
    """feats.ark, feats.scp and utt2spk; a key's first letter is its speaker."""
    (folder := Path(name)).mkdir()
    data, lines = b"", []
    for key, matrix in entries.items():
        data += f"{key} ".encode()
        lines.append(f"{key} {name}/feats.ark:{len(data)}\n")
        data += ark.encode(matrix)
    (folder / "feats.ark").write_bytes(data)
    (folder / "feats.scp").write_text("".join(lines))
    (folder / "utt2spk").write_text("".join(f"{key} {key[0]}\n" for key in entries))
    return folder


@pytest.mark.parametrize("form", ["kaldi", "kaldi-text", "htk"])
def test_imported_features_train_score_and_rescore_like_our_own(cli, world, form):
    for part in ("enroll", "test"):
        cli("export", "--format", form, world / f"{part}.h5", f"the {part}")
        cli("import", f"the {part}", f"{part}.h5")
    assert_same("test.h5", world / "test.h5", ["vectors", "utterances/id", "utterances/speaker"])
    cli("train", "--mixtures", 2, "enroll.h5", "models.h5")
    cli("score", "models.h5", "test.h5", "scores.h5")
    assert_same("scores.h5", world / "scores.h5", RANKING)
    for name, folder in (("imported.h5", Path()), ("own.h5", world)):
        second = (folder / "enroll.h5", folder / "test.h5")
        cli("rescore", "--delta", "inf", "--mixtures", 1, world / "scores.h5", *second, name)
    assert_same("imported.h5", "own.h5", RANKING)
    assert "--allow-overlap" in cli.error("score", "models.h5", "enroll.h5", "x.h5")
    assert "imported against pfs" in cli.error("score", "models.h5", world / "test.h5", "x.h5")


def test_imports_of_another_dimension_or_label_do_not_fit(cli):
    cli("import", kaldi_folder("a", {"a1": noise(1), "b1": noise(2)}), "a.h5")
    cli("train", "--mixtures", 1, "a.h5", "models.h5")
    cli("import", kaldi_folder("wide", {"a2": noise(3, columns=4)}), "wide.h5")
    assert "dimension 3 against 4" in cli.error("score", "models.h5", "wide.h5", "x.h5")
    cli("import", "--label", "plp", kaldi_folder("plp", {"a2": noise(3)}), "plp.h5")
    assert "--label" in cli.error("score", "models.h5", "plp.h5", "x.h5")


def test_ranges_of_one_matrix_overlap_only_where_they_share_frames(cli):
    kaldi_folder("k", {"a": noise(1)})
    for name, rows in {"enroll": "0:39", "apart": "40:59", "across": "35:59"}.items():
        Path(f"k/{name}.scp").write_text(f"a k/feats.ark:2[{rows}]\n")
        cli("import", f"k/{name}.scp", f"{name}.h5")
    cli("train", "--mixtures", 1, "enroll.h5", "models.h5")
    cli("score", "models.h5", "apart.h5", "x.h5")
    assert "--allow-overlap" in cli.error("score", "models.h5", "across.h5", "x.h5")


def test_subsets_of_imported_features(cli):
    cli("import", kaldi_folder("k", {"a1": noise(1), "a2": noise(2), "b1": noise(3)}), "all.h5")
    cli("export", "--subset", kaldi_folder("part", {"a2": noise(2)}), "all.h5", "lists only")
    Path("part/wav.scp").write_text("call call.wav\n")
    Path("part/segments").write_text("a2 call 5.0 5.62\n")
    cli("export", "--subset", "part", "all.h5", "with segments")
    for folder in ("lists only", "with segments"):
        assert Path(folder, "utt2num_frames").read_text() == "a2 60\n"


def test_labels_travel_both_ways_in_c_order(cli):
    folder = kaldi_folder("k", {"b1": noise(1), "B1": noise(2), "a1": noise(3)})
    (folder / "spk2gender").write_text("b f\nB m\na f\n")
    cli("import", "k/feats.ark", "x.h5")
    cli("export", "x.h5", "out")
    assert Path("out/spk2gender").read_text() == "B m\na f\nb f\n"
    assert Path("out/spk2utt").read_text() == "B B1\na a1\nb b1\n"
    assert Path("out/feats.scp").read_text().split()[::2] == ["B1", "a1", "b1"]


def test_ids_never_choose_where_an_htk_file_goes(cli, tmp_path):
    keys = ["../../x", "/etc/y", "a/b", "a_b", "A_B", ".", "-", "é" * 240, "é" * 241]
    entries = {key: noise(seed) for seed, key in enumerate(keys)}
    cli("import", kaldi_folder("k", entries), "x.h5")
    cli("export", "--format", "htk", "x.h5", "out")
    assert len({path.name.lower() for path in tmp_path.glob("out/*.htk")}) == len(keys)
    cli("import", "out", "back.h5")
    assert_same("back.h5", "x.h5", ["vectors", "utterances/id"])


def test_htk_folders_and_lists(cli):
    Path("my htk/a").mkdir(parents=True)
    Path("my htk/a/sa1.MFC").write_bytes(htk.encode(noise(1), shift_ms=10))
    Path("my htk/a/._sa1.MFC").write_bytes(b"not features")
    Path("my htk/utt2spk").write_text("a/sa1 ann\n")
    cli("import", "my htk", "x.h5")
    np.testing.assert_array_equal(matrices("x.h5")["a/sa1"], noise(1))
    shutil.copy("my htk/a/sa1.MFC", "whole.mfc")
    Path("list").write_text('"my htk/a/sa1.MFC"\npart.mfc=whole.mfc[10,19]\nkey my htk/a/sa1.MFC\n')
    Path("utt2spk").write_text("sa1 ann\npart ann\nkey ann\n")
    cli("import", "--format", "htk", "list", "x.h5")
    found = matrices("x.h5")
    assert found.keys() == {"sa1", "part", "key"}
    np.testing.assert_array_equal(found["part"], noise(1)[10:20])


def test_htk_kinds_are_not_mixed(cli):
    for name, kind in (("a", 6), ("b", 11)):
        Path(f"{name}.htk").write_bytes(struct.pack(">iihHf", 1, 100_000, 4, kind, kind))
    Path("utt2spk").write_text("a s\nb s\n")
    message = cli.error("import", ".", "x.h5")
    assert "MFCC" in message and "PLP" in message


def test_a_list_from_windows_reads_as_the_clean_one(cli):
    scp = kaldi_folder("k", {"a1": noise(1), "b1": noise(2)}) / "feats.scp"
    cli("import", "k", "clean.h5")
    lines = [line.replace(" ", "\t") for line in reversed(scp.read_text().splitlines())]
    scp.write_bytes(" \r\n\r\n".join(lines).encode("utf-8-sig"))
    cli("import", "k", "windows.h5")
    assert_same("clean.h5", "windows.h5", ["vectors", "utterances/id", "utterances/speaker"])


@pytest.mark.parametrize("ending", ["|", "|[0:9]"])
@pytest.mark.parametrize("options", [[], ["--skip-bad"], ["--format", "htk"]])
def test_commands_run_only_when_allowed(cli, options, ending):
    Path("matrix").write_bytes(ark.encode(noise(1)))
    Path("feats.scp").write_text(f"a1 touch ran; cat matrix {ending}\n")
    Path("utt2spk").write_text("a1 a\n")
    message = cli.error("import", *options, "feats.scp", "x.h5")
    assert "feats.scp:1" in message and "--allow-commands" in message
    folder = kaldi_folder("k", {"a1": noise(1)})
    assert "--allow-commands" in cli.error("import", "--vad", "feats.scp", folder, "x.h5")
    assert not Path("ran").exists()
    cli("import", "--allow-commands", "feats.scp", "x.h5")
    np.testing.assert_array_equal(matrices("x.h5")["a1"][:10], noise(1)[:10])


def test_every_bad_utterance_is_listed_and_skipped_ones_count_as_failures(cli):
    bad = {"a2": noise(1) * np.nan, "a3": noise(1, rows=0)}
    folder = kaldi_folder("k", bad | {"b2": noise(2)})
    with open(folder / "feats.scp", "a") as scp, open(folder / "utt2spk", "a") as owners:
        scp.write("a4 gone.ark:2\na5 k/feats.ark:99999\na6 k/feats.ark:3[70:80]\n")
        owners.write("a4 a\na5 a\na6 a\na7 a\n")
    message = cli.error("import", "k", "x.h5")
    causes = ["6 problems", "NaN", "empty", "gone.ark", "file ends", "[70:80]", "utt2spk:7"]
    assert all(cause in message for cause in causes), message
    assert not Path("x.h5").exists()

    cli("import", "--skip-bad", "k", "x.h5")
    cli("import", kaldi_folder("e", {"b1": noise(3)}), "e.h5")
    cli("train", "--mixtures", 1, "e.h5", "models.h5")
    cli("score", "models.h5", "x.h5", "scores.h5")
    assert len(contents("scores.h5")[0]["trials/id"]) == 7
    assert json.loads(cli("evaluate", "--json", "scores.h5"))["systems"][0]["correct"] == 1
    assert "6 left out" in cli.run("export", "x.h5", "out").err


@pytest.mark.parametrize(
    ("second", "owners", "cause"),
    [
        (noise(2), "a1 a\n", "'b1' is not in"),
        (noise(2, columns=5), "a1 a\nb1 b\n", "5 dimensions, but"),
        (noise(1), "a1 a\nb1 b\n", "is the same audio as"),
    ],
)
def test_what_skip_bad_does_not_excuse(cli, second, owners, cause):
    (kaldi_folder("k", {"a1": noise(1), "b1": second}) / "utt2spk").write_text(owners)
    assert cause in cli.error("import", "--skip-bad", "k", "x.h5")


def test_a_key_twice_in_an_ark(cli):
    path = kaldi_folder("k", {"a1": noise(1)}) / "feats.ark"
    path.write_bytes(path.read_bytes() * 2)
    assert "duplicate key 'a1'" in cli.error("import", path, "x.h5")


def test_no_input_and_no_earlier_output_is_replaced(cli, world):
    folder = kaldi_folder("k", {"a1": noise(1)})
    before = (folder / "feats.ark").read_bytes()
    assert "will not replace" in cli.error("import", folder, folder / "feats.ark")
    assert "already exists" in cli.error("export", world / "test.h5", folder)
    assert (folder / "feats.ark").read_bytes() == before


def test_speakers_keep_their_names(cli, world):
    cli("export", world / "test.h5", "out")
    assert "Ann%20Lee/2.wav Ann%20Lee\n" in Path("out/utt2spk").read_text()
    cli("import", "out", "x.h5")
    assert set(contents("x.h5")[0]["utterances/speaker"]) == set(SPEAKERS)
