"""Markdown tables, printed a row at a time, as benchmarks and recipes measure them."""

from collections.abc import Iterable, Sequence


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
