"""Holding the Python API to its promise: bad input, of a wrong type too, is a `SidtoolError`."""

import inspect
import os
from collections import abc
from collections.abc import Callable
from functools import wraps
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import IO, Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

from sidtool.errors import SettingError, SidtoolError, describe_os_error

P = ParamSpec("P")
R = TypeVar("R")

LEAST = {"jobs": 1, "seed": 0}  # Of the options that many steps share.
_NUMBERS = {int: Integral, float: Real}  # NumPy's numbers belong to these too.
_LISTS = (abc.Sequence, abc.Collection, abc.Iterable, tuple)
_WORDS = {str: "text", os.PathLike: "a path", int: "a whole number", float: "a number"}


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Check each call's arguments against the annotations, and give an `OSError` as our error."""
    signature = inspect.signature(function)

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        if isinstance(kwargs.get("channel"), Integral):  # The steps hold it as text, like "mix".
            kwargs["channel"] = str(kwargs["channel"])
        for name, given in signature.bind(*args, **kwargs).arguments.items():
            parameter = signature.parameters[name]
            for value in given if parameter.kind is parameter.VAR_POSITIONAL else [given]:
                _check(name, value, parameter.annotation)
        try:
            return function(*args, **kwargs)
        except BrokenPipeError:  # Not the input's fault: whoever read the output has gone.
            raise
        except OSError as error:
            raise SidtoolError(describe_os_error(error)) from error

    return checked


def _check(name: str, value: Any, annotation: Any) -> None:
    if not _fits(value, annotation):
        shown = repr(value)[:60].partition("\n")[0]
        raise SettingError(f"`{name}` must be {_in_words(annotation)}, not {shown}")
    if name in LEAST and value is not None and value < LEAST[name]:
        raise SettingError(f"`{name}` must be at least {LEAST[name]}, not {value}")


def _fits(value: Any, annotation: Any) -> bool:
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Any, bool, IO):  # Anything is true or false, and files are known by `read`.
        return True
    if kind in (Union, UnionType):
        return any(_fits(value, one) for one in parts)
    if kind is Literal:
        return isinstance(value, str) and value in parts
    if kind is abc.Iterable and isinstance(value, abc.Iterator):  # A look would use it up.
        return True
    if kind in _LISTS:
        # Text is a sequence too, but taking it letter by letter is never what was meant.
        is_list = isinstance(value, abc.Collection) and not isinstance(value, str | bytes)
        is_list = is_list and (kind is not tuple or len(value) == len(parts))
        return is_list and all(_fits(item, parts[0]) for item in value)
    return isinstance(value, _NUMBERS.get(kind, kind))


def _in_words(annotation: Any) -> str:
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        is_path = os.PathLike[str] in parts
        kinds = [one for one in parts if one is not NoneType and not (is_path and one is str)]
        return " or ".join(map(_in_words, kinds))
    if kind is Literal:
        return " or ".join(map(repr, parts))
    if kind in _LISTS:
        return f"a {'pair' if kind is tuple else 'list'} (each {_in_words(parts[0])})"
    return _WORDS.get(kind, f"a {kind.__name__}")
