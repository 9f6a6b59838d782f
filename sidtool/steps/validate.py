"""Checking a corpus: its lists and all of its audio, in one pass."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sidtool.arguments import public
from sidtool.arrays import Rows
from sidtool.corpus.batch import Processed, map_utterances, problems_of
from sidtool.corpus.copies import find_twins
from sidtool.corpus.duplicates import named_twice
from sidtool.corpus.lists import condensed
from sidtool.corpus.reader import scan_corpus
from sidtool.corpus.utterance import Utterance, by_recording
from sidtool.features.pfs import Pfs
from sidtool.files import StrPath
from sidtool.tables import text

LISTED_SPEAKERS = 5


@dataclass(frozen=True)
class Validation:
    """Every problem of a corpus, and a summary of the part that is usable."""

    problems: list[str]
    speakers: int
    utterances: int
    hours: float
    rates: dict[int, int]  # Files at each sample rate in Hz.
    genders: dict[str, int]  # Speakers with each label.
    regions: dict[str, int]
    shortest: dict[str, float]  # Seconds of audio of the speakers who have the least.
    passed_over: dict[str, int]  # Files that are not audio, by extension.


@public
def validate(
    data: StrPath,
    *,
    rate: int = Pfs.rate,
    channel: str | None = None,
    allow_commands: bool = False,
    jobs: int | None = None,
) -> Validation:
    """Find all in `data` that `extract` would refuse or call damaged, at `rate` Hz.

    It also finds altered copies under two speakers' names, for which `extract` takes no time.
    """
    front_end = Pfs(rate=rate)

    def analyse(_: Utterance, samples: Rows, _rate: int) -> None:
        front_end.extract(samples)

    passed_over = Counter[str]()
    corpus, problems = scan_corpus(
        data, allow_commands=allow_commands, allow_flat=True, passed_over=passed_over
    )
    parts = map_utterances(
        by_recording(corpus),
        analyse,
        rate=rate,
        channel=channel,
        jobs=jobs,
        label="validate",
        contours=True,
    )
    processed = [item for part in parts for item in part]
    unusable, doubled = problems_of(processed)
    good = [item for item in processed if not item.problem]
    seconds = dict.fromkeys(sorted(each.speaker for each in corpus), 0.0)
    for item in good:
        seconds[item.utterance.speaker] += item.end - item.utterance.start
    people = {item.utterance.speaker: item.utterance for item in good}.values()
    files = {item.utterance.source: item.file_rate for item in good}
    warnings = dict.fromkeys(item.warning for item in good if item.warning)
    return Validation(
        problems=condensed(problems) + unusable + list(warnings) + doubled + _copied(good),
        speakers=len(people),
        utterances=len(good),
        hours=sum(seconds.values()) / 3600,
        rates=dict(Counter(sorted(files.values()))),
        genders=dict(Counter(sorted(each.gender for each in people if each.gender))),
        regions=dict(Counter(sorted(each.region for each in people if each.region))),
        shortest=dict(sorted(seconds.items(), key=lambda item: item[1])[:LISTED_SPEAKERS]),
        passed_over=dict(sorted(passed_over.items())),
    )


def _copied(good: Sequence[Processed[None]]) -> list[str]:
    """Messages for altered copies of one speaker's audio that are given to another."""
    contours, speakers = text(one.contour for one in good), (one.utterance.speaker for one in good)
    return [
        named_twice(good[second].utterance, good[first].utterance)
        for first, second in find_twins(contours, text(speakers))
        if good[first].digest != good[second].digest  # Or else their times have told.
    ]
