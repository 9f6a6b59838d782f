"""Corpora for the NTIMIT protocol: TIMIT's own tree, LibriSpeech, and synthetic voices."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from sidtool.arguments import public
from sidtool.corpus.datadir import write_datadirs
from sidtool.corpus.librispeech import read_librispeech
from sidtool.corpus.ntimit import MAX_SPEAKERS, SENTENCE_NAMES, SENTENCES, read_tree
from sidtool.corpus.reader import describe
from sidtool.corpus.telephone import RATE
from sidtool.corpus.utterance import Utterance, by_speaker
from sidtool.corpus.voices import call, make_voice
from sidtool.corpus.writer import generated_folder, write_wav
from sidtool.errors import SidtoolError, counted, raise_all
from sidtool.files import StrPath
from sidtool.parallel import ordered_map

log = logging.getLogger(__name__)


@public
def prepare_ntimit(
    root: StrPath, out: StrPath, *, test_sentences: Sequence[int] = (8, 9), skip_bad: bool = False
) -> None:
    """Write the data directories `out`/all, `out`/enroll and `out`/test.

    A speaker's sentences are numbered 0 to 9 in the string order of their names. The speakers
    under `train/` and `test/` are different people, and all are enrolled. One who does not have
    ten sentences is an error, or with `skip_bad` is left out.
    """
    tested = set(test_sentences)
    if not set() < tested < set(range(SENTENCES)) or len(tested) != len(test_sentences):
        raise SidtoolError(
            f"--test-sentences {','.join(map(str, test_sentences))}: "
            "give one to nine different numbers from 0 to 9, such as 8,9"
        )
    splits: dict[str, list[Utterance]] = {"all": [], "enroll": [], "test": []}
    problems = []
    for speaker, sentences in by_speaker(read_tree(os.fspath(root))).items():
        if len(sentences) != SENTENCES:
            folder = os.path.dirname(sentences[0].source)
            problems.append(f"{folder}: speaker {speaker} has {len(sentences)} sentences, not 10")
            continue
        splits["all"] += sentences
        for number, sentence in enumerate(sentences):
            splits["test" if number in tested else "enroll"].append(sentence)
    if not skip_bad or not splits["all"]:
        raise_all(problems, "restore the files, or give --skip-bad to leave such speakers out")
    for problem in problems:
        log.warning("left out %s", problem)
    write_datadirs({Path(out, name): utterances for name, utterances in splits.items()})
    for name, utterances in splits.items():
        log.info("%s: %s", Path(out, name), describe(utterances))


@public
def prepare_librispeech(root: StrPath, out: StrPath) -> None:
    """Write the data directory `out`: ten segments of 3 s from each reader under `root`."""
    utterances = read_librispeech(os.fspath(root))
    write_datadirs({Path(out): utterances})
    log.info("%s: %s", out, describe(utterances))


@public
def prepare_synthetic(
    out: StrPath, *, speakers: int = 60, seed: int = 0, jobs: int | None = None
) -> None:
    """Write ten telephone calls from each of `speakers` synthetic voices, in NTIMIT's tree."""
    if not 0 < speakers <= MAX_SPEAKERS:
        raise SidtoolError(f"--speakers {speakers}: give a number from 1 to {MAX_SPEAKERS}")
    with generated_folder(out) as draft:

        def record(number: int) -> int:
            voice = make_voice(number, seed=seed)
            folder = draft / ("test" if number % 3 == 2 else "train") / voice.region / voice.name
            for sentence, name in enumerate(SENTENCE_NAMES):
                write_wav(folder / f"{name}.wav", call(voice, sentence), RATE)
            return SENTENCES

        files = sum(ordered_map(record, range(speakers), jobs=jobs, label="voices"))
    log.info("%s: %s, %d files", out, counted(speakers, "synthetic speaker"), files)
