"""People's names, and the ways in which different systems spell them."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sidtool.corpus.lists import NOT_IN_NAMES
from sidtool.corpus.utterance import Utterance
from sidtool.errors import SidtoolError, raise_all


def checked(name: str, origin: str) -> str:
    """`name`, if it can be a person's."""
    if not name.strip() or NOT_IN_NAMES.search(name):
        raise SidtoolError(f"{origin!r}: the name is not plain UTF-8 text; choose another")
    return name


class Spellings:
    """The names in use. macOS writes é as two characters and others as one, which is one name."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = set(names)
        self._known = {_composed(name): name for name in sorted(self._exact)}

    def find(self, name: str) -> str | None:
        """The spelling in use, if there is one."""
        return name if name in self._exact else self._known.get(_composed(name))

    def like(self, name: str) -> list[str]:
        """The names in use that differ from it at most in case."""
        folded = _composed(name).casefold()
        return [known for key, known in self._known.items() if key.casefold() == folded]

    def respelled(self, corpus: Sequence[Utterance]) -> list[Utterance]:
        """With each person under one name. A new one that differs only in case is an error."""
        cases = {key.casefold(): name for key, name in self._known.items()}
        spelling, problems = {}, []
        for name in sorted({one.speaker for one in corpus}, key=lambda n: (n != _composed(n), n)):
            if self.find(name) is None:
                if (other := cases.setdefault(_composed(name).casefold(), name)) != name:
                    problems.append(
                        f"are {other} and {name} one person? If so, spell them alike (`enroll "
                        "--rename` changes a name); if not, make them differ in more than case"
                    )
                self._known[_composed(name)] = name
            spelling[name] = self.find(name) or name
        raise_all(problems)
        return [replace(one, speaker=spelling[one.speaker]) for one in corpus]


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
