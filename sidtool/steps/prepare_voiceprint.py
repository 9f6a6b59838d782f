"""The voice-print paper's protocol: seven pieces a speaker, each of which is the test in turn."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sidtool.archive.checks import overlapping
from sidtool.arguments import public
from sidtool.arrays import Array
from sidtool.corpus.batch import Processed, map_utterances, problems_of
from sidtool.corpus.datadir import fill_datadir, refuse_output_among_speakers
from sidtool.corpus.lists import as_key
from sidtool.corpus.reader import describe, read_corpus
from sidtool.corpus.utterance import Utterance, by_recording, by_speaker
from sidtool.corpus.writer import generated_folder, write_wav
from sidtool.errors import SidtoolError, raise_all, some
from sidtool.files import StrPath
from sidtool.parallel import ordered_map
from sidtool.tables import Table, text

log = logging.getLogger(__name__)

PIECE_SECONDS = 15
PIECES = {"enroll": 6, "test": 1}
ALL_PIECES = sum(PIECES.values())
ENROLLED_PIECES = (6, 4, 2)  # Table 4's 90, 60 and 30 s.
LEAST_SHARE = 0.95  # Of the speech wanted: cutting and coding may have lost a little.
GENDER_AND_NUMBER = re.compile(r"[fm][0-9]+")


@public
def prepare_voiceprint(
    corpus: StrPath, out: StrPath, *, rate: int = 8000, jobs: int | None = None
) -> None:
    """Decode 90 s of each speaker in `corpus`/enroll and 15 s in `corpus`/test, as pieces 0 to 6.

    `out`/all lists every piece. `out`/N/test lists piece N, and `out`/N/enroll90, enroll60 and
    enroll30 those that follow it in a circle; so N = 6 is the corpus's own split.
    """
    roots = {part: os.path.join(corpus, part) for part in PIECES}
    if not all(map(os.path.isdir, roots.values())):
        raise SidtoolError(f"{corpus}: give a folder that holds the corpora enroll/ and test/")
    refuse_output_among_speakers(out, roots.values())
    parts = {part: by_speaker(read_corpus(root)) for part, root in roots.items()}
    if odd := sorted(parts["enroll"].keys() ^ parts["test"].keys()):
        raise SidtoolError(f"{corpus}: {some(odd)} not in both enroll/ and test/; add or remove")
    names = list(parts["enroll"])
    sources = [one.source for part in parts.values() for own in part.values() for one in own]
    with generated_folder(out, [*roots.values(), *sources]) as draft:

        def decode(number: int) -> tuple[dict[str, list[Processed[Array]]], list[str]]:
            processed, pieces, short = {}, [], []
            for part, count in PIECES.items():
                wanted = count * PIECE_SECONDS * rate
                samples, processed[part] = _first(parts[part][names[number]], wanted, rate)
                pieces += np.array_split(samples, count)
                if len(samples) < LEAST_SHARE * wanted:
                    short.append(
                        f"{roots[part]}: {names[number]} has {len(samples) / rate:.1f} s of "
                        f"audio, not the {wanted // rate} s of the paper's protocol"
                    )
            for position, piece in enumerate(pieces):
                write_wav(draft / _audio_path(number, position), piece, rate)
            return processed, short

        decoded = list(ordered_map(decode, range(len(names)), jobs=jobs, label="decode"))
        used = {part: [one for parts, _ in decoded for one in parts[part]] for part in PIECES}
        _check_originals(used, roots["enroll"])
        raise_all([line for _, short in decoded for line in short], "add audio, or remove them")
        firsts = [own[0] for own in parts["enroll"].values()]
        corpora = _rotations(_with_genders(firsts), Path(out).resolve())
        for name, utterances in corpora.items():
            (draft / name).mkdir(parents=True)
            fill_datadir(draft / name, utterances)
    log.info("%s: %s", out, describe(corpora["all"]))


def _first(
    utterances: Sequence[Utterance], wanted: int, rate: int
) -> tuple[Array, list[Processed[Array]]]:
    """Up to `wanted` samples of the utterances end to end, and the utterances that were read."""
    samples = np.empty(0, np.float32)
    processed: list[Processed[Array]] = []
    for recording in by_recording(utterances):
        if len(samples) == wanted:
            break
        (part,) = map_utterances(
            [recording], lambda _, rows, _rate: rows[:wanted], rate=rate, jobs=1
        )
        heard = [item.result for item in part if item.result is not None]
        samples = np.concatenate([samples, *heard])[:wanted]
        processed += [item._replace(result=None) for item in part]
    return samples, processed


def _check_originals(used: dict[str, list[Processed[Array]]], origin: str) -> None:
    """Raise for bad or duplicate audio now: the new pieces have new digests, which hide it."""
    for problems in problems_of([*used["enroll"], *used["test"]]):
        raise_all(problems)

    def spans(processed: Sequence[Processed[Array]]) -> Table:
        return {
            "id": text(item.utterance.id for item in processed),
            "audio": text(item.digest for item in processed),
            "start": np.array([item.utterance.start for item in processed]),
            "end": np.array([item.end for item in processed]),
        }

    if shared := len(overlapping(spans(used["enroll"]), spans(used["test"]))):
        raise SidtoolError(f"{origin}: includes {shared} of the test utterances; keep them apart")


def _with_genders(speakers: list[Utterance]) -> list[Utterance]:
    """Where none is labelled and all are named like f19 or m26, the letter is the gender."""
    if all(not one.gender and GENDER_AND_NUMBER.fullmatch(one.speaker) for one in speakers):
        return [replace(one, gender=one.speaker[0]) for one in speakers]
    return speakers


def _rotations(speakers: Sequence[Utterance], home: Path) -> dict[str, list[Utterance]]:
    """Each data directory's utterances. `speakers` have an utterance each, for its labels."""

    def pieces(positions: Sequence[int]) -> list[Utterance]:
        return [
            Utterance(
                f"{as_key(one.speaker)}-{position}",
                one.speaker,
                str(home / _audio_path(number, position)),
                gender=one.gender,
                region=one.region,
            )
            for number, one in enumerate(speakers)
            for position in positions
        ]

    corpora = {"all": pieces(range(ALL_PIECES))}
    for test in range(ALL_PIECES):
        corpora[f"{test}/test"] = pieces([test])
        for count in ENROLLED_PIECES:
            following = [(test + 1 + step) % ALL_PIECES for step in range(count)]
            corpora[f"{test}/enroll{count * PIECE_SECONDS}"] = pieces(following)
    return corpora


def _audio_path(speaker: int, position: int) -> Path:
    return Path("wav", f"{speaker}-{position}.wav")
