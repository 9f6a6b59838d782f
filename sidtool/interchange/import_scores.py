"""From another program's `speaker test score` lines to a score archive."""

import os
from collections.abc import Sequence

import numpy as np

from sidtool.archive.description import ScoreCommand, ScoreDescription
from sidtool.archive.pair_scores import write_pair_scores
from sidtool.corpus.datadir import read_speakers
from sidtool.corpus.lists import Trial, from_key, raise_for_lists, read_scored_trials
from sidtool.corpus.pairs import read_pair_list
from sidtool.corpus.utterance import Utterance
from sidtool.decision.ranking import Coverage
from sidtool.errors import SidtoolError
from sidtool.files import StrPath, refuse_input_as_output
from sidtool.models.base import ScoreType


def import_scores(
    source: StrPath, output: StrPath, *, trials: StrPath | None, utt2spk: StrPath | None
) -> None:
    """Write the score list `source` as a score archive.

    The truth is in the labels of the list itself or of `trials`, or else in `utt2spk`, by default
    the one beside `source`. With `trials`, only its pairs are kept.
    """
    refuse_input_as_output(output, [source, trials, utt2spk])
    scored = read_scored_trials(source)
    if trials is not None:
        scored = _listed(scored, read_pair_list(trials), source)
    pairs = [pair for pair, _ in scored]
    about = ScoreDescription(
        command=ScoreCommand.IMPORT,
        score_type=ScoreType.NORMALISED,
        coverage=Coverage.TRIAL_LIST,
        notes={"data": os.fspath(source), "trials": trials and os.fspath(trials)},
    )
    scores = np.array([score for _, score in scored])
    write_pair_scores(output, about, pairs, scores, _tests(pairs, source, utt2spk))


def _listed(
    scored: Sequence[tuple[Trial, float]], listed: Sequence[Trial], source: StrPath
) -> list[tuple[Trial, float]]:
    """The `listed` pairs with their scores, which are matched by name and not by position."""
    known = {(pair.speaker, from_key(pair.test)): (pair, score) for pair, score in scored}
    names = [(from_key(pair.speaker), from_key(pair.test)) for pair in listed]
    raise_for_lists(
        [
            f"{pair.origin}: {source} has no score for {pair.speaker} against {pair.test}; "
            "score it, or remove the line"
            for pair, name in zip(listed, names, strict=True)
            if name not in known
        ]
    )
    return [
        (own if pair.is_target is None else Trial(*own[:2], pair.origin, pair.is_target), score)
        for pair, (own, score) in zip(listed, (known[name] for name in names), strict=True)
    ]


def _tests(
    pairs: Sequence[Trial], source: StrPath, utt2spk: StrPath | None
) -> dict[str, Utterance]:
    """Each test utterance by its key, with its speaker if a list gives one."""
    unlabelled = [pair for pair in pairs if pair.is_target is None]
    if utt2spk is None and unlabelled:
        utt2spk = os.path.join(os.path.dirname(source), "utt2spk")
        if not os.path.exists(utt2spk):
            raise SidtoolError(
                f"{unlabelled[0].origin}: nothing says whether this pair is a target; give the "
                "labels with --trials, or the tests' speakers with --utt2spk"
            )
    known = {} if utt2spk is None else read_speakers(utt2spk)
    known = {one.id: one for one in known.values()} | known
    missing = {pair.test: pair.origin for pair in reversed(unlabelled) if pair.test not in known}
    raise_for_lists(
        [
            f"{origin}: the test {test!r} is not in {utt2spk}; add it there"
            for test, origin in reversed(missing.items())
        ]
    )
    return {pair.test: known.get(pair.test) or Utterance(pair.test, "", "") for pair in pairs}
