"""fingerprint.py OUTPUT [COMMAND...]: digests by which a recipe tells that a step is up to date.

Prints the digest of the command and of all that it reads, if there is a command, and then that of
OUTPUT. It uses the standard library alone, since it runs twice for every step.
"""

import hashlib
import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec

LISTS = ("wav.scp", "segments", "utt2spk", "spk2utt", "spk2gender", "spk2region")


def state(path: str) -> Iterator[object]:
    """Sizes and times of the files under `path`. Lists are often written again, so their text."""
    name = os.path.basename(path)
    if os.path.isdir(path):
        for inner in sorted(set(os.listdir(path)) - {"__pycache__"}):
            yield inner
            yield from state(os.path.join(path, inner))
    elif name in LISTS and os.path.isfile(path):
        with open(path, "rb") as file:
            lines = file.read().splitlines()
        yield lines
        for line in lines if name == "wav.scp" else ():
            for audio in line.split(maxsplit=1)[1:]:
                yield times(audio.strip())
    else:
        yield times(path)


def times(path: str | bytes) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def main(output: str, *command: str) -> None:
    if command:
        package = find_spec("sidtool")
        code = list(package.submodule_search_locations or []) if package else []
        inputs = [word for word in command if word != output and os.path.exists(word)]
        print(digest(command, [list(state(path)) for path in inputs + code]), end=" ")
    print(digest(list(state(output))))


if __name__ == "__main__":
    main(*sys.argv[1:])
