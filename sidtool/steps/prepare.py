"""From a corpus in TIMIT's tree to Kaldi data directories."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from sidtool.corpus.datadir import write_datadirs
from sidtool.corpus.ntimit import SENTENCES, read_tree
from sidtool.corpus.reader import describe
from sidtool.corpus.utterance import Utterance, by_speaker
from sidtool.errors import SidtoolError, raise_all
from sidtool.files import StrPath

log = logging.getLogger(__name__)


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
