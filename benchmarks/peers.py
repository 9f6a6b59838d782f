"""sidtool beside librosa with scikit-learn, and beside Kaldi, on one corpus in NTIMIT's layout."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import JOBS, REPEATS, Cost, measure, sidtool
from sidtool.archive.scores import ScoreArchive
from sidtool.corpus.audio import read_audio
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.writer import write_wav
from sidtool.report.markdown import table
from sidtool.steps.evaluate import evaluate

HERE = Path(__file__).resolve().parent
STAGES = ("extract", "train", "score")
COLUMNS = 61  # Of [x, x², 1].

PRODUCT_RATE = """
import time, numpy as np
a = np.ones((3072, 3072), np.float32)
def seconds():
    start = time.perf_counter(); a @ a; return time.perf_counter() - start
print(2 * len(a) ** 3 / min(seconds() for _ in range(5)))
"""


@dataclass(frozen=True)
class Chain:
    name: str
    costs: Sequence[Cost]
    accuracy: float

    @property
    def times(self) -> list[float]:
        return [*(cost.seconds for cost in self.costs), sum(cost.seconds for cost in self.costs)]


def gmm(data: Path, work: Path) -> dict[tuple[str, str], dict[str, float]]:
    """Extract, train and score with 32 mixtures and 30 dimensions.

    Gives, for our search and the peers' EM, how many times as fast sidtool is at each stage.
    """
    feats, models = work / "feats.h5", work / "models.h5"
    start = [
        sidtool("extract", data / "all", output=feats, repeats=REPEATS),
        sidtool("train", "--subset", data / "enroll", feats, output=models, repeats=REPEATS),
    ]
    ours = {}
    for name, options in (("exact", []), ("pruned", ["--prune"])):
        scores = work / f"{name}.h5"
        cost = sidtool(
            "score",
            *options,
            "--subset",
            data / "test",
            models,
            feats,
            output=scores,
            repeats=REPEATS,
        )
        ours[name] = Chain(f"sidtool, {name}", [*start, cost], _accuracy(scores))
    programs: dict[str, list[object]] = {
        "librosa + scikit-learn": [sys.executable, HERE / "sklearn_peer.py"]
    }
    if _has_kaldi(data, work):
        programs["Kaldi"] = [HERE / "kaldi_peer.sh"]
    peers: dict[str, list[Chain]] = {"default": [], "tuned": []}
    for name, program in programs.items():
        costs = {
            "extract": measure(*program, "extract", "default", data, work, JOBS, repeats=REPEATS)
        }
        for tuning, chains in peers.items():
            for stage in ("train", "score", "accuracy"):
                costs[stage] = measure(*program, stage, tuning, data, work, JOBS)
            chosen = [costs[stage] for stage in STAGES]
            chains.append(Chain(f"{name}, {tuning} EM", chosen, float(costs["accuracy"].output)))
    table(
        "GMM experiment, in seconds",
        ["", *STAGES, "whole", "peak MB", "% correct"],
        [
            [chain.name, *chain.times, max(cost.megabytes for cost in chain.costs), chain.accuracy]
            for chain in (*peers["default"], *peers["tuned"], *ours.values())
        ],
    )
    leads = {
        (search, tuning): {
            stage: min(peer.times[i] for peer in chains) / chain.times[i]
            for i, stage in enumerate((*STAGES, "whole"))
        }
        for tuning, chains in peers.items()
        for search, chain in ours.items()
    }
    table(
        "Times as fast as the fastest peer at each stage, and at the whole job",
        ["", "peers' EM", *STAGES, "whole"],
        [[ours[search].name, tuning, *lead.values()] for (search, tuning), lead in leads.items()],
    )
    with ScoreArchive(work / "exact.h5") as exact, ScoreArchive(work / "pruned.h5") as pruned:
        full, cut = exact.ranking(), pruned.ranking()
        operations = (
            2 * COLUMNS * 32 * len(exact.speakers["id"]) * int(exact.trials["frames"].sum())
        )
    same = (full.at(0)[0] == cut.at(0)[0]) & (full.at(1)[0] == cut.at(1)[0])
    rate, limit = (
        operations / ours["exact"].costs[-1].seconds,
        JOBS * float(measure(sys.executable, "-c", PRODUCT_RATE).output),
    )
    print(f"\nPruning keeps the exact best two in {same.sum()} of {len(same)} trials.")
    print(
        f"Exact scoring, start-up included, runs at {rate / 1e9:.0f} GFLOP/s: "
        f"{100 * rate / limit:.0f} % of the float32 matrix-product rate of {JOBS} cores "
        f"({limit / 1e9:.0f} GFLOP/s)."
    )
    return leads


def ivector(data: Path, work: Path) -> None:
    """`enroll` beside Kaldi's i-vectors with PLDA."""
    people, scores = work / "people.h5", work / "people_scores.h5"
    people.unlink(missing_ok=True)
    costs = (
        sidtool("enroll", "--network", "none", data / "enroll", people),
        sidtool("score", people, data / "test", scores),
    )
    chains = [Chain("sidtool enroll --network none (from audio)", costs, _accuracy(scores))]
    if _has_kaldi(data, work):
        stages = ("extract", "ivector-train", "ivector-score", "ivector-accuracy")
        _, *rest, result = (
            measure(HERE / "kaldi_peer.sh", s, "default", data, work, JOBS) for s in stages
        )
        chains.append(Chain("Kaldi i-vector + PLDA (from features)", rest, float(result.output)))
    table(
        "With no pretrained network",
        ["", "train, s", "score, s", "train over sidtool's", "peak MB", "% correct"],
        [
            [
                c.name,
                *c.times[:2],
                c.times[0] / costs[0].seconds,
                (c.costs[0] + c.costs[1]).megabytes,
                c.accuracy,
            ]
            for c in chains
        ],
    )


def _accuracy(scores: Path) -> float:
    return float(evaluate(scores)["systems"][0]["accuracy"])


def _has_kaldi(data: Path, work: Path) -> bool:
    """Whether Kaldi is installed; if so, make it the PCM audio that it needs, off the clock."""
    if not shutil.which("compute-mfcc-feats", path=os.environ.get("KALDI_BIN")):
        print("\nKaldi is left out: put its programs on PATH, or their folder in KALDI_BIN.")
        return False
    corpus = read_corpus(data / "all")
    for one in corpus:
        write_wav(work / "wav" / f"{one.id}.wav", read_audio(one.source, rate=8000).samples, 8000)
    (work / "wav.scp").write_text("".join(f"{one.id} wav/{one.id}.wav\n" for one in corpus))
    return True
