"""Ctrl-C stops a command wherever it lands."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def heeding_ctrl_c() -> Iterator[None]:
    """Raise again, at the next function call, a `KeyboardInterrupt` that Python has to drop.

    One that lands in a finaliser is printed and forgotten, and h5py runs a finaliser for each of
    its many short-lived objects.
    """
    usual = sys.unraisablehook

    def dropped(report: "sys.UnraisableHookArgs") -> None:
        if issubclass(report.exc_type, KeyboardInterrupt):
            sys.setprofile(_interrupt)
        else:
            usual(report)

    sys.unraisablehook = dropped
    try:
        yield
    except SystemError as error:  # What h5py makes of one that lands in its callbacks.
        cause: BaseException | None = error
        while cause and not isinstance(cause, KeyboardInterrupt):
            cause = cause.__context__
        raise cause or error from None
    finally:
        sys.unraisablehook = usual


def _interrupt(_: FrameType, event: str, __: object) -> None:
    if event == "call":
        raise KeyboardInterrupt  # Python also removes a profile function that raises.
