"""Holding the Python API to its promise: bad input, of a wrong type too, is a `SidtoolError`."""

import inspect
import os
from collections import abc
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import NoneType, UnionType
from typing import IO, Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np

from sidtool.errors import SettingError, SidtoolError, describe_os_error

P = ParamSpec("P")
R = TypeVar("R")

LEAST = {"jobs": 1, "seed": 0, "top": 1, "bootstrap": 0}  # Wherever an option has this name.
_LISTS = (abc.Sequence, abc.Collection, abc.Iterable, tuple)
_ALSO: dict[Any, Any] = {float: int | float, bool: int}
_WORDS = {str: "text", os.PathLike: "a path", int: "a whole number", float: "a number"}
_WORDS |= {bool: "True or False", Any: "anything"}


def public(function: Callable[P, R]) -> Callable[P, R]:
    """Check each call's arguments against the annotations, and give an `OSError` as our error.

    The function gets plain Python numbers and lists, also for NumPy's, which JSON cannot store.
    """
    signature = inspect.signature(function)

    @wraps(function, updated=())
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        call = signature.bind(*args, **kwargs)
        for name, given in call.arguments.items():
            parameter = signature.parameters[name]
            if parameter.kind is parameter.VAR_POSITIONAL:
                call.arguments[name] = [_checked(name, one, parameter.annotation) for one in given]
            else:
                call.arguments[name] = _checked(name, given, parameter.annotation)
        try:
            return function(*call.args, **call.kwargs)
        except BrokenPipeError:  # Not the input's fault: whoever read the output has gone.
            raise
        except OSError as error:
            raise SidtoolError(describe_os_error(error)) from error

    return checked


def _checked(name: str, given: Any, annotation: Any) -> Any:
    if name == "channel" and isinstance(given, int | np.integer):
        return str(given)  # The steps hold it as text, like "mix".
    try:
        value = _as(annotation, given)
    except TypeError:
        shown = repr(given)[:60].partition("\n")[0]
        raise SettingError(f"`{name}` must be {_in_words(annotation)}, not {shown}") from None
    if name in LEAST and isinstance(value, int) and value < LEAST[name]:
        raise SettingError(f"`{name}` must be at least {LEAST[name]}, not {value}")
    return value


def _as(annotation: Any, value: Any) -> Any:
    """`value` as the annotation has it. Raises `TypeError` if it is something else."""
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Any, IO, inspect.Parameter.empty):  # Audio is checked when it is read.
        return value
    if kind in (Union, UnionType):
        for one in parts:
            with suppress(TypeError):
                return _as(one, value)
        raise TypeError
    if kind in _LISTS and not isinstance(value, str | bytes):  # Letters are never what was meant.
        items = [_as(parts[0], item) for item in value]
        if kind is not tuple or len(items) == len(parts):
            return tuple(items) if kind is tuple else items
    if kind is abc.Mapping and isinstance(value, abc.Mapping):
        return {_as(parts[0], key): _as(parts[1], item) for key, item in value.items()}
    value = value.item() if isinstance(value, np.generic) else value
    if kind is int and isinstance(value, float) and value.is_integer():
        return int(value)
    if kind is Literal:
        fits = isinstance(value, str) and value in parts
    else:
        fits = kind not in _LISTS and isinstance(value, _ALSO.get(kind, kind))
    if not fits:
        raise TypeError
    return value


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
    if kind is abc.Mapping:
        return f"a dict from {_in_words(parts[0])} to {_in_words(parts[1])}"
    return _WORDS.get(kind, f"a {kind.__name__}")
