"""Lists of pairs of recordings, as VoxCeleb and Kaldi write them."""

import os
from dataclasses import replace

from sidtool.corpus.datadir import is_datadir
from sidtool.corpus.datadir_lists import kaldi_ids
from sidtool.corpus.lists import TRIAL_LABELS, Trial, misshapen, raise_for_lists, read_lines
from sidtool.corpus.reader import read_corpus
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError
from sidtool.files import StrPath

FORM = "1|0 first second` or `first second target|nontarget"
LEADING_LABELS = {"1": True, "0": False}


def read_pair_list(path: StrPath) -> list[Trial]:
    """The lines of a list in either form, with the names as it spells them."""
    pairs, problems = [], []
    labels: dict[tuple[str, str], Trial] = {}
    for line, origin in read_lines(path):
        if (pair := _pair(line, origin)) is None:
            problems.append(misshapen(origin, FORM, line))
        elif (first := labels.setdefault(pair[:2], pair)).is_target != pair.is_target:
            problems.append(f"{origin}: this pair has another label at {first.origin}; keep one")
        else:
            pairs.append(pair)
    raise_for_lists(problems)
    if not pairs:
        raise SidtoolError(f"{path}: no trials; write `{FORM}` on each line")
    return pairs


def read_pairs(
    path: StrPath, root: StrPath | None, *, allow_commands: bool
) -> tuple[list[Trial], dict[str, Utterance]]:
    """The pairs, with the first recording as the `speaker`; and each recording by its name there.

    Names are paths from `root` (by default, the current directory), or the utterances of `root`
    if it is a Kaldi data directory. Its speakers then label the pairs that have no label.
    """
    pairs = read_pair_list(path)
    if root is not None and not os.path.isdir(root):
        raise SidtoolError(f"{root}: no such folder; give the one that the list's paths start from")
    origins = {name: pair.origin for pair in reversed(pairs) for name in pair[:2]}
    if root is not None and is_datadir(os.fspath(root)):
        corpus = read_corpus(root, allow_commands=allow_commands)
        keys = kaldi_ids(corpus)  # As its lists spell them, which may be with the speaker in front.
        known = {name: replace(one, id=name) for one in corpus for name in (keys[one.id], one.id)}
        remedy = f"is no utterance of {root}; to score enrolled speakers, use `score --trials`"
    else:
        files = {name: os.path.join(root or "", name) for name in origins}
        known = {n: Utterance(n, "", file) for n, file in files.items() if os.path.exists(file)}
        remedy = f"is not in {root or 'the current directory'}; give its folder as --root"
    missing = [name for name in reversed(origins) if name not in known]
    raise_for_lists([f"{origins[name]}: {name} {remedy}" for name in missing])
    pairs = [_labelled(pair, known) for pair in pairs]
    if len(bare := [pair for pair in pairs if pair.is_target is None]) < len(pairs):
        raise_for_lists(
            [f"{pair.origin}: no label, where other lines have one; add it" for pair in bare]
        )
    return pairs, {name: known[name] for name in sorted(origins)}


def _pair(line: str, origin: str) -> Trial | None:
    """Names may hold spaces if tabs separate the fields."""
    for fields in (line.split(), [field.strip() for field in line.split("\t") if field.strip()]):
        if len(fields) == 3 and fields[2].lower() in TRIAL_LABELS:
            return Trial(fields[0], fields[1], origin, TRIAL_LABELS[fields[2].lower()])
        if len(fields) == 3 and fields[0] in LEADING_LABELS:
            return Trial(fields[1], fields[2], origin, LEADING_LABELS[fields[0]])
        if len(fields) == 2:
            return Trial(fields[0], fields[1], origin)
    return None


def _labelled(pair: Trial, known: dict[str, Utterance]) -> Trial:
    first, second = (known[name].speaker for name in pair[:2])
    return pair._replace(is_target=first == second) if pair.is_target is None and first else pair
