"""The text of a data directory's lists, by the rules of Kaldi's `validate_data_dir.sh`."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from sidtool.corpus.audio import read_audio
from sidtool.corpus.lists import ID_SEPARATOR, as_key
from sidtool.corpus.utterance import Command, Utterance, by_recording, by_speaker
from sidtool.errors import SidtoolError

# Kaldi rejects a spk2gender that leaves speakers out, and its fix_data_dir.sh deletes them.
SOME_GENDERS = "spk2gender.partial"
# Kaldi's extract-segments reads a channel from a fifth column, but its checks reject one.
CHANNELS = "utt2channel"
LISTS = (
    *("wav.scp", "segments", CHANNELS),
    *("utt2spk", "spk2utt", "spk2gender", SOME_GENDERS, "spk2region"),
)

Tables = dict[str, dict[str, str]]
"""For each list's name, its values by key."""


def kaldi_ids(utterances: Sequence[Utterance]) -> dict[str, str]:
    """The key under which each id is listed.

    Kaldi needs the utterances to sort as their speakers do. Where the ids would not (`Ann/1.wav`
    follows `Ann-Marie/1.wav`), each gets its speaker's name and a separator in front.
    """
    owners = {each.id: _speaker_key(each.speaker) for each in utterances}
    if _sorts_by_speaker(owners):
        return {name: name for name in owners}
    return {name: f"{speaker}{ID_SEPARATOR}{name}" for name, speaker in owners.items()}


def original_ids(owners: Mapping[str, str]) -> dict[str, str]:
    """The reverse of `kaldi_ids`: the id of each key of an utt2spk, given as `owners`."""
    if all(key.startswith(speaker + ID_SEPARATOR) for key, speaker in owners.items()):
        ids = {key: key[len(speaker) + 1 :] for key, speaker in owners.items()}
        bare = {ids[key]: speaker for key, speaker in owners.items()}
        if len(bare) == len(owners) and not _sorts_by_speaker(bare):
            return ids
    return {key: key for key in owners}


def datadir_texts(utterances: Sequence[Utterance]) -> dict[str, str]:
    """The text of each list of the data directory that holds `utterances`."""
    keys = kaldi_ids(utterances)
    tables: Tables = {"wav.scp": {}, "segments": {}}
    tables[CHANNELS] = {keys[each.id]: each.channel or "" for each in utterances}
    if all(each.is_whole and each.channel is None for each in utterances):
        tables["wav.scp"] = {keys[each.id]: _scp_entry(each.source) for each in utterances}
    else:
        for group in by_recording(utterances):
            recording = min(keys[each.id] for each in group)
            tables["wav.scp"][recording] = _scp_entry(group[0].source)
            length = _seconds(group[0].source) if any(each.end is None for each in group) else -1
            for each in group:
                times = f"{round(each.start, 6)} {round(each.end or length, 6)}"
                tables["segments"][keys[each.id]] = f"{recording} {times}"
    return list_texts(tables | speaker_tables(utterances, keys))


def speaker_tables(utterances: Sequence[Utterance], keys: Mapping[str, str]) -> Tables:
    """The lists that say who speaks, with the utterances under their `kaldi_ids`."""
    speakers = {_speaker_key(name): own for name, own in by_speaker(utterances).items()}
    genders = {name: own[0].gender for name, own in speakers.items()}
    return {
        "utt2spk": {keys[each.id]: name for name, own in speakers.items() for each in own},
        "spk2utt": {name: " ".join(keys[one.id] for one in own) for name, own in speakers.items()},
        "spk2gender" if all(genders.values()) else SOME_GENDERS: genders,
        "spk2region": {name: own[0].region for name, own in speakers.items()},
    }


def list_texts(tables: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """The text of each list that has lines, in C-locale order (for UTF-8, code-point order)."""
    texts = {
        name: "".join(f"{key} {value}\n" for key, value in sorted(table.items()) if value)
        for name, table in tables.items()
    }
    return {name: text for name, text in texts.items() if text}


def _speaker_key(name: str) -> str:
    return as_key(name).replace(ID_SEPARATOR, "%21")


def _sorts_by_speaker(owners: Mapping[str, str]) -> bool:
    speakers = [owners[key] for key in sorted(owners)]
    return speakers == sorted(speakers)


def _seconds(source: str) -> float:
    """A recording's length. Kaldi's programs take -1 for it, but its checks do not."""
    with suppress(SidtoolError):  # Lists can be written where the audio is not at hand.
        return read_audio(source, rate=None, channel="0").seconds
    return -1


def _scp_entry(source: str) -> str:
    if isinstance(source, Command):
        return source
    path = source if os.path.isabs(source) else os.path.join(os.getcwd(), source)
    if path[-1] == "|" or path[-1].isspace() or any(map(_breaks_a_line, set(path))):
        raise SidtoolError(f"{source!r}: wav.scp cannot hold this file's name; rename the file")
    return path


def _breaks_a_line(character: str) -> bool:
    return character in "\r\n" or "\udc80" <= character <= "\udcff"
