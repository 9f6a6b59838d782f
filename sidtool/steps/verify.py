"""Whether recordings are of one enrolled person."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sidtool.corpus.batch import map_utterances
from sidtool.corpus.reader import find_audio
from sidtool.corpus.utterance import Utterance
from sidtool.features.pieces import RATES
from sidtool.files import StrPath
from sidtool.recognition.answers import UNUSABLE, Verification
from sidtool.recognizer import Recognizer


def verifications(
    people: Recognizer,
    name: str,
    audio: Iterable[StrPath],
    threshold: float,
    *,
    channel: str | None,
    jobs: int | None,
) -> Iterator[Verification]:
    """An answer for each file in `audio` (files or folders), the unusable ones too."""
    person = people.row_of(name)
    parts = map_utterances(
        [[Utterance(path, "", path)] for path in find_audio(audio)],
        lambda _, samples, rate: people.verify_speech(
            person, people.speech(samples, rate), threshold
        ),
        rate=RATES,
        channel=channel,
        jobs=jobs,
        label="verify",
        threads=bool(people.model.fingerprint),
    )
    for item in (item for some in parts for item in some):
        unusable = Verification("", name, reason=UNUSABLE, problem=item.problem)
        yield replace(unusable if item.result is None else item.result, path=item.utterance.source)
