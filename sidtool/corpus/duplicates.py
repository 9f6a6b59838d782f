"""The same audio under two speakers' names, which would make both models wrong."""

from collections.abc import Sequence

from sidtool.corpus.utterance import Utterance

# People in a meeting talk over each other, even for the whole of a short remark. So two segments
# of one recording are the same audio only if they share this much of the longer one.
SAME_SEGMENT = 0.9
# No such excuse holds for a whole recording or a copy of one: this much of the shorter is enough.
SAME_COPY = 0.5


def duplicate_problems(
    utterances: Sequence[Utterance], digests: Sequence[str], ends: Sequence[float]
) -> list[str]:
    """A message for each utterance whose audio an earlier one gives to another speaker.

    `digests` are those of the utterances' recordings ("" is passed over) and `ends` the times, in
    seconds, at which the utterances end.
    """
    recordings: dict[str, list[tuple[Utterance, float]]] = {}
    for utterance, digest, end in zip(utterances, digests, ends, strict=True):
        if digest:
            recordings.setdefault(digest, []).append((utterance, end))
    problems = []
    for pieces in recordings.values():
        if len({utterance.speaker for utterance, _ in pieces}) == 1:
            continue
        running: list[tuple[Utterance, float]] = []
        for piece, end in sorted(pieces, key=lambda each: each[0].start):
            running = [each for each in running if each[1] > piece.start]
            twin = next((each[0] for each in running if _clash(*each, piece, end)), None)
            if twin is None:
                running.append((piece, end))
            else:
                problems.append(named_twice(piece, twin))
    return problems


def named_twice(one: Utterance, other: Utterance) -> str:
    """The message for two utterances that are the same audio."""
    return (
        f"{one.name} of speaker {one.speaker} is the same audio as {other.name} "
        f"of speaker {other.speaker}; remove the one that is wrongly named"
    )


def _clash(first: Utterance, first_end: float, second: Utterance, second_end: float) -> bool:
    if first.speaker == second.speaker:
        return False
    shared = min(first_end, second_end) - second.start
    shorter, longer = sorted([first_end - first.start, second_end - second.start])
    if first.source != second.source or first.is_whole or second.is_whole:
        return shared > SAME_COPY * shorter
    return shared >= SAME_SEGMENT * longer
