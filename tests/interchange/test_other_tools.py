"""Trial lists' labels, other programs' scores, NumPy's files and HTK's named entries."""

import json
from pathlib import Path

import numpy as np
import pytest

from sidtool.interchange import htk
from tests.archive.world import assert_same, contents, matrices

VECTORS = np.random.default_rng(0).normal(size=(3, 5)).astype(np.float32)
IDS = ["u2", "u0", "u1"]
PAIRS = [  # At a threshold of 1.5, one target in four is missed and one non-target accepted.
    *[("ann", f"a{n}", score, "target") for n, score in enumerate([1, 2, 3, 4])],
    *[("bob", f"a{n}", score, "nontarget") for n, score in enumerate([1.8, 0, -1, -2])],
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, lines):
    Path(name).write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
    return name


def figures(cli, scores):
    return json.loads(cli("evaluate", "--json", scores))["systems"][0]


@pytest.fixture
def vectors(cli):
    """Models of s0 to s3 and two tests of each, whose scores are comparable between trials."""
    random = np.random.default_rng(1)
    voices = 3 * random.normal(size=(4, 1, 6))
    for part, count in (("enroll", 6), ("test", 2)):
        write("utt2spk", [(f"s{who}-{n}", f"s{who}") for who in range(4) for n in range(count)])
        np.save("x.npy", (voices + random.normal(size=(4, count, 6))).reshape(-1, 6))
        cli("import", "x.npy", f"{part}.h5")
    cli("train", "--model", "plda", "enroll.h5", "models.h5")
    return [
        (f"s{m}", f"s{who}-{n}", m == who) for m in range(4) for who in range(4) for n in (0, 1)
    ]


def test_a_trial_lists_labels_are_the_truth(cli, vectors):
    words = ["score", "--trials", "trials", "models.h5", "test.h5"]
    write("trials", [(*pair, "target" if same else "nontarget") for *pair, same in vectors])
    assert "contradict" not in cli.run(*words, "right.h5").err
    write("trials", [(*pair, "nontarget" if same else "target") for *pair, same in vectors])
    assert "trials:1: 32 of the 32 labels contradict" in cli.run(*words, "inverted.h5").err
    right, inverted = figures(cli, "right.h5"), figures(cli, "inverted.h5")
    assert (right["targets"], inverted["targets"]) == (8, 24)
    assert right["eer"] < 40 and inverted["eer"] == pytest.approx(100 - right["eer"])
    for number in (1, 2):
        cli(*words, "--shard", f"{number}/2", f"{number}.h5")
    cli("merge", "1.h5", "2.h5", "merged.h5")
    assert_same("merged.h5", "inverted.h5")
    cli("fuse", "inverted.h5", "merged.h5", "fused.h5")
    assert figures(cli, "fused.h5")["eer"] == inverted["eer"]
    assert "32 contradict" in cli.run("evaluate", "fused.h5").err
    cli("export", "inverted.h5", "x.csv")
    assert [line[-1] for line in Path("x.csv").read_text().splitlines()].count("1") == 24


@pytest.mark.parametrize("line", ["1 a{n}.wav b{n}.wav", "u{n} bob target"])
def test_a_trial_list_in_the_wrong_format_gets_a_few_lines(cli, world, line):
    write("trials", [[line.format(n=n)] for n in range(3200)])
    inputs = world / "models.h5", world / "test.h5"
    message = cli.error("score", "--trials", "trials", *inputs, "x.h5")
    assert message.count("\n") == 4 and "3200 problems" in message and "`speaker " in message


@pytest.mark.parametrize("truth", ["column", "trials", "utt2spk"])
def test_another_programs_scores(cli, truth):
    write("scores", [pair if truth == "column" else pair[:3] for pair in PAIRS])
    write("labels", [(*pair[:2], pair[3]) for pair in reversed(PAIRS)])
    if truth == "utt2spk":
        write("utt2spk", [(f"a{n}", "ann") for n in range(4)])
    cli("import", *["--trials", "labels"] * (truth == "trials"), "scores", "x.h5")
    found = figures(cli, "x.h5")
    assert (found["eer"], found["targets"], found["accuracy"]) == (25, 4, 75)
    assert "import" in cli("info", "x.h5")


@pytest.mark.parametrize("words", [("1", "0"), ("tgt", "imp"), ("True", "False")])
def test_other_words_for_the_labels(cli, words):
    write("scores", [pair[:3] for pair in PAIRS])
    write("labels", [(*pair[:2], words[pair[3] != "target"]) for pair in PAIRS])
    cli("import", "--trials", "labels", "scores", "x.h5")
    assert figures(cli, "x.h5")["eer"] == 25


@pytest.mark.parametrize("names", [("ann", "bob", "a"), ("Ann Lee/0.wav", "Bo/0.wav", "Ann Lee/")])
def test_labels_in_voxcelebs_form(cli, names):
    spelling = {"ann": names[0], "bob": names[1]}
    pairs = [(spelling[a], b.replace("a", names[2]), *rest) for a, b, *rest in PAIRS]
    write("scores", [(a.replace(" ", "%20"), b.replace(" ", "%20"), n) for a, b, n, _ in pairs])
    lines = [f"{int(label == 'target')}\t{a}\t{b}\n" for a, b, _, label in reversed(pairs)]
    Path("labels").write_text("".join(lines))
    cli("import", "--trials", "labels", "scores", "x.h5")
    found = figures(cli, "x.h5")
    assert (found["eer"], found["targets"], found["non_targets"]) == (25, 4, 4)


def test_scores_of_several_models_of_one_person(cli):
    write("scores", [*PAIRS, ("ann2", "a0", 5, "target")])
    cli("import", "scores", "x.h5")
    found = figures(cli, "x.h5")
    assert (found["targets"], found["non_targets"], found["accuracy"]) == (5, 4, None)


def test_our_own_scores_come_back_the_same(cli, vectors):
    cli("score", "models.h5", "test.h5", "ours.h5")
    cli("export", "ours.h5", "scores")
    cli("import", "scores", "back.h5")
    assert_same("ours.h5", "back.h5", ["scores", "candidates", "trials/speaker"])
    cli("fuse", "ours.h5", "back.h5", "fused.h5")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([("ann", "a0", 1)], "scores:1: nothing says whether"),
        ([PAIRS[0], ("ann", "a1", "nan", "target")], "scores:2: the score nan"),
        ([PAIRS[0], ("ann", "a1", "1,5", "target")], "scores:2: expected `speaker utterance score"),
        ([PAIRS[0], PAIRS[0]], "scores:2: duplicate"),
        ([], "scores: empty"),
    ],
)
def test_a_bad_list_of_scores(cli, lines, cause):
    assert cause in cli.error("import", write("scores", lines), "x.h5")


def a_file_each():
    Path("x").mkdir()
    for key, vector in zip(IDS, VECTORS, strict=True):
        np.save(f"x/{key}.npy", vector[None, None])


@pytest.mark.parametrize(
    ("source", "save"),
    [
        ("x.npy", lambda: np.save("x", np.asfortranarray(VECTORS, ">f8"))),
        ("x.npz", lambda: np.savez_compressed("x", **dict(zip(IDS, VECTORS, strict=True)))),
        ("x.npz", lambda: np.savez("x", ids=IDS[::-1], speakers=IDS, embeddings=VECTORS[::-1])),
        ("x.npz", lambda: np.savez("x", VECTORS)),
        ("x", a_file_each),
    ],
)
def test_embeddings_from_numpy(cli, source, save):
    save()
    cli("import", "--utt2spk", write("who", [(key, key.upper()) for key in IDS]), source, "x.h5")
    found = matrices("x.h5")
    np.testing.assert_array_equal(np.concatenate([found[key] for key in IDS]), VECTORS)
    table, _ = contents("x.h5")
    assert [key.upper() for key in table["utterances/id"]] == list(table["utterances/speaker"])


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda: np.save("x", VECTORS[:2]), "has 2 rows, and utt2spk names 3"),
        (lambda: np.save("x", {"u0": VECTORS[0]}), "never unpickled"),
        (lambda: np.save("x", VECTORS * np.nan), "NaN"),
        (lambda: Path("x.npy").write_text("1 2\n"), "not a NumPy file"),
    ],
)
def test_a_bad_numpy_file(cli, save, cause):
    save()
    write("utt2spk", [(key, key) for key in IDS])
    assert cause in cli.error("import", "x.npy", "x.h5")


@pytest.mark.parametrize("ids", [("dr1/u1", "dr2/u2"), ("u1", "u2")])
def test_an_htk_entry_whose_name_has_a_folder(cli, ids):
    frames = np.arange(60, dtype=np.float32).reshape(20, 3)
    Path("all.mfc").write_bytes(htk.encode(frames, shift_ms=10))
    write("list", [["dr1/u1.mfc=all.mfc[0,9]"], ["dr2/u2.mfc=all.mfc[10,19]"]])
    write("utt2spk", [(key, "ann") for key in ids])
    cli("import", "--format", "htk", "list", "x.h5")
    np.testing.assert_array_equal([matrices("x.h5")[key] for key in ids], frames.reshape(2, 10, 3))
