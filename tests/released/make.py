"""Freeze this version's archives, and the answers that they give, in a folder of its name.

    python -m tests.released.make

Run it from the project's root, with the version set, when a release changes the format; first add
what is new in that format to `write_archives` and `QUESTIONS`. It will not replace a folder: before
the release, delete that to make it again. All the speech is synthetic.
"""

import json
import os
import shutil
from contextlib import chdir, redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from sidtool import __version__, networks
from sidtool.cli.main import run
from sidtool.corpus.voices import call, make_voice, speak
from sidtool.corpus.writer import write_wav
from sidtool.features.pieces import NARROW_RATE, WIDE_RATE
from sidtool.recognition.ensemble import Ensemble
from sidtool.recognition.members import MEMBERS
from sidtool.recognition.members.network import NetworkMember
from sidtool.recognition.model import Model, _shipped
from tests.released.replay import answer, write_networks

SECONDS = 2.0
NAMES = {0: "Ann", 1: "Zoë Bo", 2: "Cleo", 3: "Dev", 4: "Eve", 20: "newcomer"}
WIDEBAND = {1, 3}
PEOPLE = ("classic.h5", "network.h5", "frozen.h5")
NETWORK = dict(zip(PEOPLE, ("none", "toy.onnx", "own.onnx"), strict=True))
CLIPS = "audio/narrow.wav audio/wide.wav audio/stranger.wav audio/clear.wav"
FACTS = ("kind", "speakers", "utterances", "vectors", "trials", "scores", "enrolled")
QUESTIONS = [
    "export scores.h5 new.txt",
    "export pairs.h5 new.txt",
    *(
        f"score {inputs} new.h5 && export new.h5 new.txt"
        for inputs in ("gmm.h5 features.h5", "cosine.h5 vectors.h5", "plda.h5 vectors.h5")
    ),
    "extract --feat stack audio/more new.stack && score --allow-overlap classic.h5 new.stack new.h5"
    " && export new.h5 new.txt",
    *(f"identify --json --network {NETWORK[name]} {name} {CLIPS}" for name in PEOPLE),
    *(f"verify --json --network {NETWORK[name]} {name} Ann audio/narrow.wav" for name in PEOPLE),
]


def sidtool(*arguments):
    with redirect_stdout(StringIO()) as output:
        if run([str(argument) for argument in arguments]):
            raise SystemExit(f"failed: sidtool {arguments}")
    return output.getvalue()


def speech(number, sentence, *, wide):
    """Samples and their rate. Each voice has vowels of its own, which a tiny model can tell."""
    voice = make_voice(number)
    shift = np.random.default_rng(number).lognormal(0, 0.15, voice.formants.shape)
    voice = replace(voice, formants=voice.formants * shift)
    if not wide:
        return call(voice, sentence, seconds=SECONDS), NARROW_RATE
    samples = speak(voice, sentence, seconds=SECONDS, rate=WIDE_RATE)
    hiss = np.random.default_rng([number, sentence]).standard_normal(len(samples), np.float32)
    return samples + 0.1 * np.abs(samples) * hiss, WIDE_RATE  # Highs that move with the speech.


def write_corpus(folder, numbers, sentences, wideband=()):
    for number in numbers:
        for sentence in sentences:
            path = Path(folder, NAMES.get(number, f"voice{number}"), f"{sentence}.wav")
            write_wav(path, *speech(number, sentence, wide=number in wideband))


def tiny(member, long):
    if isinstance(member, NetworkMember):
        toy = networks.for_new_work("toy.onnx", offline="")
        front_end = replace(member.front_end, network=toy.path, fingerprint=toy.fingerprint)
        return replace(member, front_end=front_end, narrow_share=0.5, wide_share=1.0)
    sizes = {"mixtures": 56 if member.label == long else 2, "delta_columns": 2}
    sizes["frames_per_mixture"] = 100
    sizes |= {"rank": 16} if member.name == "plda" else {"rank": 2, "cohort_rank": 4}
    return replace(member, back_end=replace(member.back_end, **sizes))


def write_model(path, long=None):
    """The built-in model's members, shrunk, with its calibrations.

    The member `long` has summaries that are long enough to be stored in bytes.
    """
    ensemble = Ensemble([tiny(one, long) for kind in MEMBERS.classes() for one in kind.built_in()])
    population = [
        [
            ensemble.analyse(ensemble.segmenter.levelled(samples), rate)
            for samples, rate in (speech(number, n, wide=n < 2) for n in range(5))
        ]
        for number in range(100, 116)
    ]
    with open(path, "wb") as file:
        Model(ensemble.fitted(population), _shipped().calibrations).save(file)


@patch("sidtool.recognition.model.LARGE", 500)  # So that tiny parameters are at half precision.
def write_archives():
    """In the current directory."""
    write_corpus("known", range(3), range(3))
    write_corpus("test", range(3), [5])
    sidtool("extract", "known", "known.features")
    sidtool("extract", "test", "features.h5")
    sidtool("train", "--mixtures", 4, "known.features", "gmm.h5")
    with patch("sidtool.archive.base.LONG_COLUMN", 3):
        sidtool("score", "gmm.h5", "features.h5", "scores.h5")

    for corpus, output in (("known", "known.vectors"), ("test", "vectors.h5")):
        sidtool("extract", "--feat", "embedding", "--network", "toy.onnx", corpus, output)
    for back_end in ("cosine", "plda"):
        sidtool("train", "--model", back_end, "known.vectors", f"{back_end}.h5")

    Path("pairs").write_text("1 Ann/0.wav Ann/1.wav\n0 Ann/0.wav Cleo/0.wav\n")
    sidtool("compare", "--network", "none", "--trials", "pairs", "--root", "known", "pairs.h5")

    def enroll(corpus, name, *options):
        sidtool("enroll", "--model", "tiny.npz", "--network", NETWORK[name], *options, corpus, name)

    write_model("tiny.npz", long="isv-mel")
    write_corpus("ten", range(10), range(2), WIDEBAND)
    enroll("ten", "network.h5")
    write_model("tiny.npz")
    write_corpus("few", range(4), range(4), WIDEBAND)
    write_corpus("others", range(30, 33), [0])
    enroll("few", "classic.h5", "--background", "others")
    # With no wideband speech, the wide members have no datasets.
    write_corpus("many", range(8), range(2))
    with (
        patch("sidtool.recognition.enrollment.MOST_KEPT", 5),
        patch("sidtool.archive.base.LONG_COLUMN", 3),
    ):
        enroll("many", "frozen.h5", "--false-accept", 2)


def write_audio():
    """It is frozen too, so that the synthetic voices are free to change."""
    write_wav(Path("audio/narrow.wav"), *speech(0, 5, wide=False))
    write_wav(Path("audio/wide.wav"), *speech(1, 5, wide=True))
    write_wav(Path("audio/stranger.wav"), *speech(30, 0, wide=False))  # A background voice.
    # An enrolled recording, of which the first pass is sure.
    write_wav(Path("audio/clear.wav"), *speech(3, 0, wide=True))
    write_corpus("audio/more", [20], [0])
    write_corpus("audio/more", [0], [0])  # Every archive has this recording already.


def expectations(names):
    described = {name: json.loads(sidtool("info", "--json", name)) for name in names}
    return {
        "info": {n: {k: one[k] for k in FACTS if k in one} for n, one in described.items()},
        "networks": NETWORK,
        "answers": {question: answer(sidtool, question) for question in QUESTIONS},
    }


def main():
    folder = Path(__file__).resolve().with_name(__version__)
    if folder.exists():
        raise SystemExit(f"{folder} exists, and a release's folder never changes")
    os.environ["SIDTOOL_NETWORK"] = "none"
    with TemporaryDirectory() as scratch, chdir(scratch):
        write_networks()
        write_archives()
        write_audio()
        names = sorted(path.name for path in Path().glob("*.h5"))
        expected = json.dumps(expectations(names), indent=1)
        shutil.copytree("audio", folder / "audio")
        for name in names:
            shutil.copyfile(name, folder / name)
        (folder / "expected.json").write_text(expected + "\n")


if __name__ == "__main__":
    main()
