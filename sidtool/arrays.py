"""Array types, and the offsets that cut one long matrix into its owners' rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
T = TypeVar("T")
BYTE = 127  # The largest magnitude that is stored in an int8.


class Rows(Protocol):
    """Anything with a length that gives an array when sliced: in memory or on disk."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> Array: ...


def offsets_of(counts: ArrayLike) -> Array:
    """Offsets (n + 1,) such that owner i has rows `offsets[i]:offsets[i + 1]`."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def take_rows(matrix: Rows, offsets: Array, owners: Array) -> Array:
    """The rows of `owners`, in their order, with one read for each run of neighbours."""
    if not len(owners):
        return matrix[0:0]
    first, last = (owners[ends] for ends in _stretches(np.diff(owners) != 1))
    spans = zip(offsets[first].tolist(), offsets[last + 1].tolist(), strict=True)
    parts = [matrix[start:stop] for start, stop in spans]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _stretches(breaks: Array) -> tuple[list[int], list[int]]:
    """The first and last item of each stretch, from whether one ends between two items."""
    cuts: list[int] = breaks.nonzero()[0].tolist()
    return [0, *(cut + 1 for cut in cuts)], [*cuts, len(breaks)]


def blocks(total: int, size: int) -> Iterator[slice]:
    """Slices of at most `size` that cover `range(total)`."""
    return (slice(start, min(start + size, total)) for start in range(0, total, size))


def spread(items: list[T], count: int) -> list[T]:
    """At most `count` of `items`, evenly spaced."""
    if len(items) <= count:
        return items
    return [items[i * len(items) // count] for i in range(count)]


def batches(costs: ArrayLike, budget: float) -> list[range]:
    """Runs of neighbouring items that each cost about `budget`, or one item that costs more."""
    ends = np.cumsum(costs)
    cuts = np.flatnonzero(np.diff(ends // budget)) + 1
    edges = [0, *cuts.tolist(), len(ends)]
    return [range(edges[i], edges[i + 1]) for i in range(len(edges) - 1) if len(ends)]


def runs(items: Iterable[T], cost: Callable[[T], int], budget: int) -> Iterator[list[T]]:
    """As `batches`, for items that arrive one by one: each list but the last reaches `budget`."""
    run: list[T] = []
    spent = 0
    for item in items:
        run.append(item)
        if (spent := spent + cost(item)) >= budget:
            yield run
            run, spent = [], 0
    if run:
        yield run


@dataclass(frozen=True)
class Picked:
    """Some rows of several matrices, which are numbered as if they were one. Read when sliced."""

    matrices: Sequence[Rows]
    rows: Array

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice, /) -> Array:
        if not len(wanted := self.rows[rows]):
            return self.matrices[0][0:0]
        owners = self._starts.searchsorted(wanted, "right") - 1
        within = wanted - self._starts[owners]
        first, last = _stretches((wanted[1:] != wanted[:-1] + 1) | (owners[1:] != owners[:-1]))
        spans = zip(
            *(one.tolist() for one in (owners[first], within[first], within[last])), strict=True
        )
        parts = [self.matrices[owner][start : end + 1] for owner, start, end in spans]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    @cached_property
    def _starts(self) -> Array:
        return offsets_of([len(one) for one in self.matrices])
