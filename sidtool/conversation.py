"""From audio in any form to its turns, with or without enrolled people to name."""

from collections.abc import Callable, Collection, Sequence

from sidtool.corpus.turns import Conversation
from sidtool.features.pieces import Pieces
from sidtool.parallel import one_blas_thread
from sidtool.recognition.diarization import Speakers, speaker_bounds
from sidtool.recognition.model import Model
from sidtool.sounds import Sound, path_in, sides_of


def conversation_in(
    model: Model,
    audio: Sound,
    rate: int | None,
    *,
    speakers: Speakers,
    channel: int | str | None,
    jobs: int | None,
    name: Callable[[Sequence[Pieces], bool], list[str | None]] | None = None,
    enrolled: Collection[str] = (),
) -> Conversation:
    """A recording's turns. `name` gives a name or None for each speaker's speech."""
    from sidtool.recognition.diarization.naming import labelled_turns
    from sidtool.recognition.diarization.turns import find_turns

    least, most = speaker_bounds(speakers)
    numbers, sounds = zip(*sides_of(audio, rate, channel), strict=True)
    sides, rate, names = [one.samples for one in sounds], sounds[0].rate, None
    with one_blas_thread:
        found = find_turns(sides, rate, model, least=least, most=most, jobs=jobs)
    if name is not None:
        speech = [model.ensemble.segmenter.pieces(sides[s.side], rate, s.speech) for s in found]
        names = name(speech, least == 1)  # A shared name would undercut a given count.
    turns = labelled_turns(found, numbers, names, enrolled)
    return Conversation(path_in(audio), sounds[0].seconds, turns)
