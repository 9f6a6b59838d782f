"""Labels of utterances, speakers and trials, as named columns of one length."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sidtool.arrays import Array

Table = dict[str, Array]  # A text column is an array of `str` objects.


def text(values: Iterable[str]) -> Array:
    """A text column."""
    return np.array(list(values), dtype=object)


def take(table: Mapping[str, Array], rows: Any) -> Table:
    """Some rows of every column."""
    return {name: column[rows] for name, column in table.items()}


def concatenate(tables: Sequence[Mapping[str, Array]]) -> Table:
    """The rows of all `tables`, one after another."""
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def among(column: Array, wanted: Collection[Any]) -> Array:
    """Which of a column's values are `wanted`."""
    return np.fromiter(map(wanted.__contains__, column), bool, len(column))


def positions(column: Array, wanted: Iterable[Any]) -> Array:
    """The row of each of `wanted` in a column of unique values, or -1 where it is absent."""
    index = {value: row for row, value in enumerate(column)}
    return np.array([index.get(value, -1) for value in wanted], dtype=np.int64)


def rows_by(table: Mapping[str, Array], key: str) -> dict[str, Array]:
    """The rows that share each value of column `key`; values and rows' ids in sorted order."""
    groups: dict[str, list[int]] = {}
    for row in np.argsort(table["id"], kind="stable").tolist():
        groups.setdefault(table[key][row], []).append(row)
    return {value: np.array(groups[value]) for value in sorted(groups)}
