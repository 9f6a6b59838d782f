"""The classic chain's speed against its targets."""

from pathlib import Path

from benchmarks import peers
from benchmarks.measure import CORPORA, REPEATS, sidtool
from sidtool.corpus.audio import read_audio
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.writer import write_wav
from sidtool.report.markdown import table

WIDE_RATE = 16000


def classic(data: Path, work: Path) -> None:
    """The GMM experiment beside the peers, scoring against a UBM, and voice prints."""
    leads = peers.gmm(data, work)
    exact, pruned = leads["exact", "default"], leads["pruned", "default"]
    table(
        "The classic chain's targets",
        ["", "measured", "target"],
        [
            ["`extract`, × the fastest peer", exact["extract"], 2],
            ["Exact `score`, × the fastest peer", exact["score"], 10],
            ["Pruned `score`, × the fastest peer", pruned["score"], 30],
            ["The whole job, pruned, × the tuned peers", leads["pruned", "tuned"]["whole"], 10],
            ["`score` with `--model map`, s", _map_seconds(data, work), 3],
            *_voice_prints(CORPORA / "long50/enroll", work),
        ],
    )


def _map_seconds(data: Path, work: Path) -> float:
    feats, models, scores = (work / f"map_{name}.h5" for name in ("feats", "models", "scores"))
    sidtool("extract", "--feat", "mfcc", data / "all", feats)
    sidtool("train", "--model", "map", "--subset", data / "enroll", feats, models)
    test = ["--subset", data / "test"]
    return sidtool("score", *test, models, feats, output=scores, repeats=REPEATS).seconds


def _voice_prints(corpus: Path, work: Path) -> list[list[object]]:
    """Rows for a wideband corpus of Opus files, and for a PCM copy that costs little to decode."""
    if not corpus.is_dir():
        print(f"\nVoice prints are left out: there is no {corpus}.")
        return []
    copy, seconds = work / "wide", 0.0
    for one in read_corpus(corpus):
        audio = read_audio(one.source, rate=WIDE_RATE)
        write_wav(copy / one.speaker / f"{one.id}.wav", audio.samples, WIDE_RATE)
        seconds += audio.seconds
    command, output = ["extract", "--feat", "voiceprint", "--rate", WIDE_RATE], work / "prints.h5"
    return [
        [
            f"Voice prints at 16 kHz {name}, × real time",
            seconds / sidtool(*command, *given, output=output, repeats=repeats).seconds,
            target,
        ]
        for name, given, repeats, target in (
            ("from WAV", [copy], REPEATS, "1,500"),
            ("from WAV on one core", ["--jobs", 1, copy], 1, ""),
            ("from Opus", [corpus], 1, ""),
        )
    ]
