"""The exceptions that bad input raises, and helpers for their messages."""

import os
from collections.abc import Sequence


class SidtoolError(Exception):
    """Bad input. The message is one line: the file (and line), the cause and the remedy."""


class SettingError(SidtoolError):
    """A setting that cannot work. The message gives settings' Python names, in backticks.

    The command line shows each as its option instead: `min_f0` as --min-f0.
    """


def describe_os_error(error: OSError) -> str:
    """One line, with the file if the error names one."""
    cause = os.strerror(error.errno) if error.errno else " ".join(str(error).split())
    return f"{error.filename}: {cause}" if error.filename else cause


def some(names: Sequence[object], limit: int = 5) -> str:
    """The first few of `names`, for a message that must stay on one line."""
    shown = ", ".join(str(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit} more"


def raise_all(problems: Sequence[str], remedy: str = "", *, count: int = 0) -> None:
    """Raise one error with a line for each problem, if any. They may stand for `count` in all."""
    if len(problems) == 1:
        raise SidtoolError(f"{problems[0]} ({remedy})" if remedy else problems[0])
    if problems:
        count = count or len(problems)
        head = f"{count} problems ({remedy}):" if remedy else f"{count} problems:"
        raise SidtoolError("\n  ".join([head, *problems]))


def counted(count: int, noun: str) -> str:
    """As in "1 speaker" and "2 speakers"."""
    return f"{count} {noun}{'s' * (count != 1)}"
