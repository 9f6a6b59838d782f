"""Printing a line for each recording."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any, ClassVar, Protocol, TypeVar

import click

from sidtool.corpus.batch import raise_unless_skipped
from sidtool.report.sheets import printable


class Answer(Protocol):
    """A dataclass that says if its file was unusable."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def problem(self) -> str | None: ...


A = TypeVar("A", bound=Answer)


def print_answers(
    answers: Iterable[A], fields: Callable[[A], list[str]], *, as_json: bool, skip_bad: bool
) -> None:
    """Print each as it comes. An unusable file is an error only after all have been answered."""
    problems = []
    for answer in answers:
        problems.append(answer.problem)
        click.echo(
            json.dumps(asdict(answer)) if as_json else "\t".join(map(printable, fields(answer)))
        )
    raise_unless_skipped(problems, skip_bad=skip_bad)
