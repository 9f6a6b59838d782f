"""Markdown tables, printed a row at a time, as benchmarks and recipes measure them."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path


def head(title: str, *columns: str) -> None:
    """Print a table's title and the names of its columns."""
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    """Print a row. Floats get three significant digits, or all of their whole part."""
    print(f"| {' | '.join(map(_cell, cells))} |", flush=True)


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a whole table, each row as soon as `rows` gives it."""
    head(title, *columns)
    for cells in rows:
        row(*cells)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}" if value < 10 else f"{value:.1f}" if value < 100 else f"{value:,.0f}"
    return str(value)


@contextmanager
def saved(path: Path) -> Iterator[None]:
    """What the block prints also goes to `path`, if the block succeeds."""
    printed = io.StringIO()
    try:
        with redirect_stdout(printed):
            yield
    finally:
        print(printed.getvalue(), end="", flush=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(printed.getvalue(), encoding="utf-8")
