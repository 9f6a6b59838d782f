"""Settings declared once, for the command line, the archives and the checks on them alike."""

import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any, ClassVar, Generic, Self, TypeVar

from sidtool.errors import SettingError, SidtoolError

T = TypeVar("T", bool, int, float, str)


def setting(
    default: T,
    help: str,
    *,
    least: float = -math.inf,
    most: float = math.inf,
    choices: Sequence[str] = (),
    must_match: bool = True,
    option: bool = True,
) -> T:
    """A field of `Settings`. With `must_match` false, enrollment and test may differ in it.

    With `option` false the command line does not offer it. Archives store it all the same, so
    that a later change of its default cannot change how they score.
    """
    metadata = {"help": help, "range": (least, most), "choices": choices, "option": option}
    return field(default=default, metadata=metadata, compare=must_match)


def constant(default: T, help: str) -> T:
    """A number that is not negative, which archives store and the command line does not offer."""
    return setting(default, help, least=0, option=False)


def part(default: "S") -> "S":
    """A field of `Settings` that holds the settings of one of its parts."""
    metadata = {"range": (-math.inf, math.inf), "choices": (), "option": False}
    return field(default=default, metadata=metadata)


def inherited(owner: type["Settings"], name: str, default: T) -> T:
    """The setting `name` of `owner`, with its help and limits but another default."""
    (item,) = (item for item in fields(owner) if item.name == name)
    return field(default=default, metadata=item.metadata, compare=item.compare)


def flag(name: str) -> str:
    """The command-line spelling of a setting's name."""
    return "--" + name.replace("_", "-")


def with_flags(error: SettingError) -> str:
    """The error's message, with each setting spelled as on the command line."""
    return re.sub(r"`(\w+)`", lambda found: flag(found[1]), str(error))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A named, frozen set of `setting` fields, checked when it is made."""

    name: ClassVar[str]

    def __post_init__(self) -> None:
        for item in fields(self):
            value, kind = getattr(self, item.name), type(item.default)
            (least, most), choices = item.metadata["range"], item.metadata["choices"]
            most, problem = min(most, sys.maxsize) if kind is int else most, ""
            if not isinstance(value, (int, float) if kind is float else kind):
                problem = f"of type {kind.__name__}"
            elif choices and value not in choices:
                problem = f"one of {', '.join(choices)}"
            elif isinstance(value, float) and not math.isfinite(value):
                problem = "a finite number"
            elif isinstance(value, int | float) and not least <= value <= most:
                problem = f"at least {least:g}" if value < least else f"at most {most:g}"
            if problem:
                raise SettingError(f"`{item.name}` must be {problem}, not {value!r}")

    def describe(self) -> dict[str, Any]:
        """The name and every setting, as archives store them."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        parts = {name: one.describe() for name, one in values.items() if isinstance(one, Settings)}
        return {"name": self.name} | values | parts

    @classmethod
    def described(cls, description: Mapping[str, Any]) -> Self:
        """The inverse of `describe`; settings left out take their defaults."""
        given = {name: value for name, value in description.items() if name != "name"}
        for item in fields(cls):
            if isinstance(item.default, Settings) and item.name in given:
                given[item.name] = item.default.described(given[item.name])
        return cls(**given)

    @classmethod
    def agree(cls, name: str, first: Any, second: Any) -> bool:
        """Whether two values of the setting `name` give features that can be compared."""
        return bool(first == second)


S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Registry(Generic[S]):
    """The implementations of one role, each imported when it is first asked for."""

    role: str
    entries: Mapping[str, str]  # Name to "module:Class".

    def __getitem__(self, name: str) -> type[S]:
        if name not in self.entries:
            raise SidtoolError(f"unknown {self.role} {name!r}; known: {', '.join(self.entries)}")
        module, _, attribute = self.entries[name].partition(":")
        found: type[S] = getattr(import_module(module), attribute)
        return found

    def classes(self) -> list[type[S]]:
        return [self[name] for name in self.entries]

    def build(self, description: Mapping[str, Any]) -> S:
        """The inverse of `Settings.describe`; settings left out take their defaults."""
        given = dict(description)
        kind = self[given.pop("name")]
        if unknown := sorted(given.keys() - {item.name for item in fields(kind)}):
            raise SettingError(f"`{unknown[0]}` does not apply to {self.role} {kind.name}")
        return kind.described(given)

    def differences(self, first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
        """How two descriptions differ in what must match, as 'setting a against b'."""
        if first["name"] != second["name"]:
            return [f"{self.role} {first['name']} against {second['name']}"]
        kind = self[first["name"]] if first["name"] in self.entries else Settings
        free = {item.name for item in fields(kind) if not item.compare}
        defaults = {item.name: item.default for item in fields(kind)}  # For older archives.
        first, second = {**defaults, **first}, {**defaults, **second}
        return [
            f"{flag(key)} {first.get(key)} against {second.get(key)}"
            for key in sorted({*first, *second} - free)
            if not kind.agree(key, first.get(key), second.get(key))
        ]
