"""The tables of `diarize` and `cluster`, as Markdown: talks.py [--only NAME,...] CORPORA WORK.

CORPORA holds talks, meetings14, chapters48, long50 and wide250, with `sounds` beside it (see
data/README.md). WORK keeps the tables, for publish.py. It needs the speaker network, and takes
about half an hour of one core.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import conversations
import numpy as np
import soundfile

import sidtool
from sidtool import networks
from sidtool.corpus.audio import read_audio
from sidtool.corpus.datadir import write_datadirs
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.turns import Turn
from sidtool.evaluation.diarization import TurnErrors, turn_errors
from sidtool.interchange.rttm import read_rttm
from sidtool.report.markdown import saved, table

Figures = dict[str, Any]
RATE = conversations.RATE

PLAIN_PASS = """
import sys, sherpa_onnx, soundfile
config = sherpa_onnx.SpeakerEmbeddingExtractorConfig(model=sys.argv[1], num_threads=1)
extractor = sherpa_onnx.SpeakerEmbeddingExtractor(config)
for path in sys.argv[2:]:
    samples, rate = soundfile.read(path, dtype="float32")
    for start in range(0, len(samples) - rate // 2, 10 * rate):
        stream = extractor.create_stream()
        stream.accept_waveform(rate, samples[start : start + 10 * rate])
        stream.input_finished()
        extractor.compute(stream)
"""
# A child's peak memory starts at its parent's, so commands are run by this small process.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Lab:
    corpora: Path
    work: Path
    network: str  # Its file.
    jobs: int | None

    def recordings(self, corpus: str) -> list[tuple[Path, list[Turn]]]:
        """Each audio file, with its reference turns."""
        truth = read_rttm(self.corpora / corpus)
        files = sorted((self.corpora / corpus).iterdir())
        return [(p, truth[p.stem]) for p in files if p.suffix in (".opus", ".flac")]

    def diarize(self, *audio: Any, **options: Any) -> list[Turn]:
        return sidtool.diarize(*audio, **{"network": self.network, "jobs": self.jobs} | options)

    def command(self, *words: object, network: str = "") -> Figures:
        """The cost of a whole run of sidtool with one worker."""
        options = ["--network", network or self.network, "--jobs", 1]
        return cost(sys.executable, "-m", "sidtool", "--quiet", *words, *options)


def cost(*words: object) -> Figures:
    """A command's CPU seconds and peak memory."""
    threads = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "OMP")}
    line = [sys.executable, "-c", METER, *map(str, words)]
    done = subprocess.run(line, env=os.environ | threads, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"failed: {words}")
    seconds, kilobytes = map(float, done.stdout.split())
    return {"cpu_seconds": seconds, "megabytes": kilobytes / 1024}


def speakers_in(turns: Iterable[Turn]) -> int:
    return len({turn.speaker for turn in turns})


def scored(pairs: Sequence[tuple[list[Turn], list[Turn]]]) -> Figures:
    """DER and its parts over some (reference, hypothesis), and how many have the right count."""
    errors = sum((turn_errors(*pair) for pair in pairs), TurnErrors())
    right = sum(speakers_in(truth) == speakers_in(found) for truth, found in pairs)
    return errors.percentages() | {"right_count": right, "recordings": len(pairs)}


def accuracy(lab: Lab) -> Figures:
    """On the two test sets, with the network and without."""
    return {
        f"{corpus}{title}": scored(
            [(truth, lab.diarize(path, network=network)) for path, truth in lab.recordings(corpus)]
        )
        for corpus in ("talks", "meetings14")
        for title, network in (("", lab.network), (", no network", "none"))
    }


def names(lab: Lab) -> Figures:
    """The share of talk time with a wrong name or none. A stranger's right name is "unknown"."""
    corpus, errors = read_corpus(lab.corpora / "chapters48/enroll"), TurnErrors()
    for path, truth in lab.recordings("talks"):
        known = path.with_suffix(".known").read_text().split()
        data, people = lab.work / path.stem, lab.work / f"{path.stem}.h5"
        write_datadirs({data: [one for one in corpus if one.speaker in known]})
        sidtool.enroll(data, people, network=lab.network, jobs=lab.jobs)
        sides = (
            [turn if turn.speaker in known else replace(turn, speaker="") for turn in turns]
            for turns in (truth, lab.diarize(path, people=people))
        )
        errors += turn_errors(*sides, by_name=True)
    return {"wrong_or_no_name": 100 * (errors.confusion + errors.missed) / errors.speech}


def simulated(lab: Lab) -> Figures:
    """On conversations like those that the settings were chosen on, but drawn anew."""
    pairs = {}
    for name in conversations.names(range(2, 3)):
        scene = conversations.conversation(lab.corpora, name)
        pairs[name] = scene.turns, lab.diarize(scene.samples, scene.rate)
    kinds = (*conversations.STYLES, *conversations.PLACES)
    return {kind: scored([pairs[name] for name in pairs if kind in name]) for kind in kinds}


def alone(lab: Lab) -> Figures:
    """How often one reader is one speaker, and the turns found in sounds that are no speech."""
    files = sorted(lab.corpora.glob("long50/test/*/*"))
    starts = (read_audio(path, rate=RATE).samples[: 5 * RATE] for path in files)
    short = [speakers_in(lab.diarize(samples, RATE)) for samples in starts]
    hour = lab.work / "hour.wav"
    long_recording(lab, hour, minutes=60, speakers=1)
    music = sorted(lab.corpora.parent.glob("sounds/music/*"))
    return {
        "one_speaker_in_5_s": short.count(1),
        "readers": len(short),
        "speakers_in_an_hour": speakers_in(lab.diarize(hour)),
        "turns_in_silence": len(lab.diarize(np.zeros(30 * RATE, np.float32), RATE)),
        "turns_in_music": sum(len(lab.diarize(path)) for path in music),
    }


def length(lab: Lab) -> Figures:
    """Time, memory and errors for six speakers over 18 minutes and over three hours."""
    figures, audio, rttm = {}, lab.work / "long.wav", lab.work / "long.rttm"
    for minutes in (18, 180):
        truth = long_recording(lab, audio, minutes=minutes, speakers=6)
        used = lab.command("diarize", audio, "--output", rttm)
        found = read_rttm(rttm)[audio.stem]
        figures[f"{minutes} minutes"] = used | scored([(truth, found)])
        figures[f"{minutes} minutes"]["speakers"] = speakers_in(found)
    return figures


def long_recording(lab: Lab, path: Path, *, minutes: int, speakers: int) -> list[Turn]:
    """Each reader has 105 s of speech, so turns are cut from it at random, again and again."""
    random, turns, now = np.random.default_rng(1), [], 0.0
    readers = conversations.speakers_of(lab.corpora, "unheard")[2::5][:speakers]
    speech = [np.concatenate([conversations.trimmed(file) for file in own]) for own in readers]
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        while now < 60 * minutes:
            who, size = random.integers(speakers), int(random.uniform(2, 12) * RATE)
            start, pause = random.integers(len(speech[who]) - size), random.integers(RATE)
            file.write(np.pad(speech[who][start : start + size], (0, pause)).clip(-1, 1))
            turns.append(Turn(now, now + size / RATE, str(who)))
            now += (size + pause) / RATE
    return turns


def clusters(lab: Lab) -> Figures:
    """The adjusted Rand index of `cluster`, against the folders' names."""
    from sklearn.metrics import adjusted_rand_score

    figures = {}
    for corpus in ("long50", "chapters48"):
        for title, network in (("", lab.network), (", no network", "none")):
            found = sidtool.cluster(
                lab.corpora / corpus, network=network, jobs=lab.jobs, skip_bad=True
            )
            truth, labels = zip(
                *((Path(o.path).parent.name, o.cluster or 0) for o in found), strict=True
            )
            counts = {"groups": len(set(labels)), "speakers": len(set(truth))}
            figures[corpus + title] = {"ari": adjusted_rand_score(truth, labels)} | counts
    return figures


def many(lab: Lab) -> Figures:
    """`cluster` on 20,000 clips of 1.2 s. Without the network its vectors are the longest."""
    random, folder, size = np.random.default_rng(0), lab.work / "many", int(1.2 * RATE)
    speech = [conversations.trimmed(path) for path in sorted(lab.corpora.glob("wide250/*/*"))]
    speech = [one for one in speech if len(one) > size]
    folder.mkdir()
    for number in range(20_000):
        clip = speech[number % len(speech)]
        start = random.integers(len(clip) - size)
        soundfile.write(folder / f"{number}.wav", clip[start : start + size].clip(-1, 1), RATE)
    return lab.command("cluster", "--skip-bad", folder, network="none")


def speed(lab: Lab) -> Figures:
    """CPU seconds on talks, beside sherpa-onnx embedding all of the audio once, 10 s at a time."""
    files = [path for path, _ in lab.recordings("talks")]
    ours = lab.command("diarize", *files, "--output", lab.work / "talks.rttm")["cpu_seconds"]
    peer = cost(sys.executable, "-c", PLAIN_PASS, lab.network, *files)["cpu_seconds"]
    seconds = sum(soundfile.info(path).duration for path in files)
    return {"audio_seconds": seconds, "diarize": ours, "plain_pass": peer, "speed": peer / ours}


MEASURES: dict[str, tuple[Callable[[Lab], Figures], str]] = {
    "turns": (accuracy, "Who spoke when, % of the speech"),
    "names": (names, "`talks`, with the known people enrolled"),
    "simulated": (simulated, "Simulated conversations, % of the speech"),
    "alone": (alone, "One speaker, or none"),
    "length": (length, "Six speakers in one long recording, on one core"),
    "clusters": (clusters, "`cluster`"),
    "many": (many, "`cluster` on 20,000 files, with no network"),
    "speed": (speed, "`diarize` on `talks`, in CPU seconds"),
}
HEADINGS = {
    "der": "DER",
    "ari": "Adjusted Rand index",
    "cpu_seconds": "CPU seconds",
    "right_count": "Right number of speakers",
    "wrong_or_no_name": "% of the speech with a wrong name, or none",
}


def show(title: str, figures: Figures) -> None:
    """Print one row of figures, or a row for each of several sets."""
    rows = figures if isinstance(next(iter(figures.values())), dict) else {"sidtool": figures}
    keys = next(iter(rows.values()))
    headings = (HEADINGS.get(key, key.replace("_", " ").capitalize()) for key in keys)
    table(title, ["", *headings], ([name, *own.values()] for name, own in rows.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--only", default=",".join(MEASURES), help="default: %(default)s")
    parser.add_argument("--jobs", type=int)
    given = parser.parse_args()
    if unknown := set(given.only.split(",")) - MEASURES.keys():
        parser.error(f"no measure {unknown.pop()}")
    logging.disable(logging.WARNING)
    if (network := networks.for_new_work(None)) is None:
        parser.error("it needs the speaker network")
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(given.corpora.resolve(), Path(folder), network.path, given.jobs)
        for name in given.only.split(","):
            measure, title = MEASURES[name]
            with saved(given.work / "tables" / f"talks-{name}.md"):
                show(title, measure(lab))


if __name__ == "__main__":
    main()
