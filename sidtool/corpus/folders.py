"""Finding audio in folders, and reading one that has a subfolder or a file for each speaker."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator

from sidtool.corpus.datadir import is_datadir, read_labels
from sidtool.corpus.decode import holds_audio
from sidtool.corpus.lists import NOT_IN_NAMES, as_key
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError, raise_all, some
from sidtool.files import StrPath

log = logging.getLogger(__name__)

# A file named so is meant as audio, and is an error if it is not. Others are told by content.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".sph", ".nist", ".wv1", ".wv2", ".mp3", ".ogg", ".oga", ".opus", ".m4a"),
    *(".aac", ".webm", ".wma", ".amr", ".aif", ".aiff", ".au", ".caf", ".w64", ".aifc"),
    *(".ac3", ".eac3", ".mp2", ".mka", ".m4b", ".spx", ".wv", ".ape"),
)
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_SPLIT = re.compile(
    r"(?i)(train(ing)?|test(ing)?|enroll?(ment)?|dev|eval|valid(ation)?)([-_](clean|other).*)?"
)
_TIMIT_SENTENCE = re.compile(r"(?i)(^|/)dr[1-8]/[fm]\w{3}\d/s[aix]\d+\.[^/]+$")


def walk(folder: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """The path of each file under `folder` that is not hidden; through links, but not in loops."""
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError as error:
        raise SidtoolError(f"{folder}: {error.strerror}; give a folder that can be read") from None
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _SYSTEM_FOLDERS:
            continue
        if not entry.is_dir():
            yield entry.path
        elif not entry.is_symlink():
            yield from walk(entry.path, above)
        else:
            target = os.path.join(os.path.realpath(entry.path), "")
            passed = above | {os.path.join(os.path.realpath(folder), "")}
            if not any(place.startswith(target) for place in passed):
                yield from walk(entry.path, passed)


def audio_under(folder: str, passed_over: Counter[str] | None = None) -> list[str]:
    """The sorted paths of the audio files anywhere under `folder`.

    The other files are counted in `passed_over`, by extension.
    """
    found = []
    for path in walk(folder):
        if is_audio(path):
            found.append(path)
        elif passed_over is not None:
            passed_over[os.path.splitext(path)[1].lower() or "no extension"] += 1
    return sorted(found)


def is_audio(path: str) -> bool:
    """Whether a file is named like audio, or holds some."""
    if path.lower().endswith(AUDIO_SUFFIXES):
        return True
    if not os.path.isfile(path):
        if not os.path.exists(path):  # Perhaps a speaker's folder, on a disk that is not there.
            log.warning("%s: left out, as it is a link that leads nowhere", path)
        return False
    return holds_audio(path)


def read_folders(
    root: str, problems: list[str], passed_over: Counter[str] | None, *, allow_flat: bool
) -> list[Utterance]:
    """An utterance for each audio file, named by its path below `root`.

    With `allow_flat`, if no subfolder holds audio, each file is a speaker: Ann.wav, Bo.m4a.
    """
    prefix = os.path.join(root, "")
    files: dict[str, list[str]] = {}
    loose = []
    for path in audio_under(root, passed_over):
        speaker, nested, _ = path[len(prefix) :].partition("/")
        if nested:
            files.setdefault(speaker, []).append(path[len(prefix) :])
        else:
            loose.append(speaker)
    if allow_flat and not files:
        for name in loose:
            files.setdefault(os.path.splitext(name)[0], []).append(name)
        loose = []
    _refuse_wrong_level(root, files, loose)
    if loose:
        log.warning("%s: left out, as they are in no speaker's folder: %s", root, some(loose))
    genders, regions = read_labels(root, set(map(as_key, files)), problems)
    utterances = []
    for speaker, names in files.items():
        if not speaker.strip() or NOT_IN_NAMES.search(speaker):
            problems.append(f"{prefix + speaker!r}: the name is not plain UTF-8 text; rename it")
            continue
        gender, region = genders.get(as_key(speaker), ""), regions.get(as_key(speaker), "")
        utterances += [
            Utterance(as_key(name), speaker, prefix + name, 0.0, None, gender, region)
            for name in names
        ]
    return utterances


def is_flat(path: StrPath) -> bool:
    """Whether it is a folder whose speakers, if it has any, are files and not subfolders."""
    folder = os.fspath(path)
    if not os.path.isdir(folder) or is_datadir(folder):
        return False
    return not any(_is_nested(file, folder) and is_audio(file) for file in walk(folder))


def refuse_left_out(path: StrPath) -> None:
    """Raise if reading this folder would pass over something that may be a person."""
    folder = os.fspath(path)
    if not os.path.isdir(folder) or is_datadir(folder):
        return
    depths = {file: _is_nested(file, folder) for file in audio_under(folder)}
    loose = [file for file, nested in depths.items() if not nested] * any(depths.values())
    problems = [f"{file}: in no speaker's folder, though other recordings are" for file in loose]
    problems += [f"{f}: a link that leads nowhere" for f in walk(folder) if not os.path.exists(f)]
    raise_all(problems, "--sync would forget whoever this is; mend or remove it")


def _is_nested(file: str, folder: str) -> bool:
    return os.sep in os.path.relpath(file, folder)


def _refuse_wrong_level(root: str, files: dict[str, list[str]], loose: list[str]) -> None:
    """Raise if the subfolders of `root` are evidently not speakers."""
    if any(_TIMIT_SENTENCE.search(name) for names in files.values() for name in names[:50]):
        raise SidtoolError(
            f"{root}: this is a TIMIT or NTIMIT tree, not a folder per speaker; "
            "run `sidtool prepare ntimit ROOT OUT` and give OUT/enroll or OUT/test"
        )
    with os.scandir(root) as listing:
        folders = sorted(entry.name for entry in listing if entry.is_dir())
    corpora = [name for name in folders if is_datadir(os.path.join(root, name))]
    corpora = corpora or _splits([name for names in files.values() for name in names])
    if corpora:
        paths = [os.path.join(root, name) for name in corpora]
        raise SidtoolError(
            f"{root}: its subfolders are corpora, not speakers; give one of them: {some(paths)}"
        )
    if loose and not files:
        raise SidtoolError(
            f"{root}: its audio files are in no speaker's subfolder; "
            "give the folder above it, or put each speaker's files in a subfolder"
        )
    silent = [
        name
        for name in folders
        if name not in files and name[0] != "." and name not in _SYSTEM_FOLDERS
    ]
    if silent and files:
        log.warning("%s: left out, as they hold no audio: %s", root, some(silent))


def _splits(names: list[str], wrapper: str = "") -> list[str]:
    """The subfolders such as `train` and `test`, perhaps inside a wrapper, that hold speakers."""
    tops = {name.partition("/")[0] for name in names if "/" in name}
    splits = set(filter(_SPLIT.fullmatch, tops))
    nested = {name.partition("/")[0] for name in names if name.count("/") > 1}
    # One person may be called Dev, and may keep their own files in train/ and test/.
    several = len(splits) > 1
    if (splits & nested and (several or splits == tops)) or (
        several and splits == tops and not wrapper
    ):
        return sorted(wrapper + name for name in splits)
    if len(tops) == 1 and nested:
        return _splits([name.partition("/")[2] for name in names], f"{wrapper}{tops.pop()}/")
    return []
