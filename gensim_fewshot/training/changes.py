"""What several machines have changed in their copies of a matrix, and how that is combined."""

from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array, helper, kernel
from .._util.threads import parallel, slices

_ROWS = 2**14  # for a thread at a time


class Changes(NamedTuple):
    """Only the rows that have changed. Eight bits of precision are plenty for a noisy step."""

    rows: Array  # in order
    sums: Array  # of the machines' changes: the upper halves of float32 numbers
    squares: Array  # the sum of their squared lengths


@helper
def _pack(value: Any) -> np.uint16:
    return np.uint16((np.float32(value).view(np.uint32) + np.uint32(0x8000)) >> np.uint32(16))


@helper
def _unpack(half: np.uint16) -> np.float32:
    return np.uint32(np.uint32(half) << np.uint32(16)).view(np.float32)


def between(old: Array, new: Array) -> Changes:
    """`new` may have further rows and columns."""
    squares = np.empty(len(old), np.float32)
    parallel(lambda s: _measure(old[s], new[s], squares[s]), slices(len(old), _ROWS))
    rows = np.flatnonzero(squares).astype(np.int32)
    sums = np.empty((len(rows), old.shape[1]), np.uint16)
    parallel(lambda s: _subtract(old, new, rows[s], sums[s]), slices(len(rows), _ROWS))
    return Changes(rows, sums, squares[rows])


@kernel
def _measure(old: Array, new: Array, squares: Array) -> None:
    for row in range(len(old)):
        total = np.float32(0)
        for i in range(old.shape[1]):
            total += (new[row, i] - old[row, i]) ** 2
        squares[row] = total


@kernel
def _subtract(old: Array, new: Array, rows: Array, sums: Array) -> None:
    for at in range(len(rows)):
        before, after = old[rows[at]], new[rows[at]]
        for i in range(len(before)):
            sums[at, i] = _pack(after[i] - before[i])


def add(first: Changes, second: Changes) -> Changes:
    changed = np.zeros(max(each.rows.max(initial=0) for each in (first, second)) + 1, bool)
    changed[first.rows] = changed[second.rows] = True
    rows, numbers = np.flatnonzero(changed).astype(np.int32), changed.cumsum() - 1
    sums, squares = np.zeros((len(rows), first.sums.shape[1]), np.uint16), np.zeros(len(rows), "f4")
    for each in (first, second):
        squares[places := numbers[each.rows]] += each.squares
        jobs = [(each.sums[s], places[s], sums) for s in slices(len(places), _ROWS)]
        parallel(lambda job: _add(*job), jobs)
    return Changes(rows, sums, squares)


@kernel
def _add(more: Array, places: Array, sums: Array) -> None:
    for at in range(len(places)):
        total = sums[places[at]]
        for i in range(len(total)):
            total[i] = _pack(_unpack(total[i]) + _unpack(more[at, i]))


def applied(matrix: Array, changes: Changes, most: float = 1.0) -> Array:
    """A copy with the changes added.

    Machines that start from the same row all correct its error, so the sum would overshoot, while
    the mean would waste what only one has seen. Each row therefore moves by the sum times
    min(most, sum of squares / square of the sum): the mean if they agree, and otherwise more.
    """
    result = matrix.copy()
    rows, sums, squares = changes
    parallel(lambda s: _apply(rows[s], sums[s], squares[s], most, result), slices(len(rows), _ROWS))
    return result


@kernel
def _apply(rows: Array, sums: Array, squares: Array, most: float, matrix: Array) -> None:
    for at in range(len(rows)):
        row, square = matrix[rows[at]], np.float32(1e-30)
        for i in range(len(row)):
            square += _unpack(sums[at, i]) ** 2
        factor = min(squares[at] / square, np.float32(most))
        for i in range(len(row)):
            row[i] += factor * _unpack(sums[at, i])
