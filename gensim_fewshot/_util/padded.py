"""Matrices whose rows are padded with zeros to whole registers, so no loop has a remainder."""

from typing import Any

import numpy as np

from .jit import Array, helper, kernel
from .simd import (
    LANES,
    LINE,
    advance,
    load,
    per_line,
    prefetch,
    prefetch_to_read,
    spread,
    store,
    totals,
)

_AHEAD = 8  # rows between a prefetch and its use


def aligned_zeros(height: int, width: int, dtype: Any = np.float32) -> Array:
    """A padded matrix that starts on a cache line."""
    width = -(-width // LANES) * LANES
    flat = np.zeros(height * width + LINE, dtype)
    skip = -flat.ctypes.data % LINE // flat.itemsize
    return flat[skip : skip + height * width].reshape(height, width)


def padded(matrix: Array, dtype: Any = np.float32) -> Array:
    rows = aligned_zeros(len(matrix), matrix.shape[1], dtype)
    rows[:, : matrix.shape[1]] = matrix
    return rows


def run_dots(table: Array, rows: Array, bounds: Array, vectors: Array) -> Array:
    """Run i is rows[bounds[i] : bounds[i + 1]]. Each of its rows of `table`, times vectors[i]."""
    out = np.empty(bounds[-1] + LANES, np.float32)
    _run_dots(table, rows, bounds, padded(vectors), out)
    return out[: bounds[-1]]


def run_sums(table: Array, rows: Array, bounds: Array, weights: Array) -> Array:
    """For each such run, the weighted sum of its rows of `table`, with their padding."""
    _run_sums(table, rows, bounds, weights, sums := aligned_zeros(len(bounds) - 1, table.shape[1]))
    return sums


@helper
def _four(rows: Array, at: int) -> Any:
    """Past the end, the last row stands in."""
    last = len(rows) - 1
    a, b = rows[min(at, last)], rows[min(at + 1, last)]
    return a, b, rows[min(at + 2, last)], rows[min(at + 3, last)]


@helper
def fetch(matrix: Array, rows: Any, writing: bool = True) -> None:
    """Start to bring some rows into the cache."""
    column = 0
    while column < matrix.shape[1]:
        for row in rows:
            if writing:
                prefetch(matrix, row, column)
            else:
                prefetch_to_read(matrix, row, column)
        column = advance(column, per_line(matrix))


@kernel
def _run_dots(table: Array, rows: Array, bounds: Array, vectors: Array, out: Array) -> None:
    for run in range(len(bounds) - 1):
        for at in range(bounds[run], bounds[run + 1], 4):
            fetch(table, _four(rows, at + _AHEAD), False)
            (a, b, c, d), column = _four(rows, at), 0
            s0 = s1 = s2 = s3 = spread(0.0)
            while column < table.shape[1]:
                x = load(vectors, run, column)
                s0, s1 = s0 + x * load(table, a, column), s1 + x * load(table, b, column)
                s2, s3 = s2 + x * load(table, c, column), s3 + x * load(table, d, column)
                column = advance(column, LANES)
            store(out, at, 0, totals((s0, s1, s2, s3)))  # later stores overwrite the surplus


@kernel
def _run_sums(table: Array, rows: Array, bounds: Array, weights: Array, sums: Array) -> None:
    for run in range(len(bounds) - 1):
        last = bounds[run + 1] - 1
        for at in range(bounds[run], last + 1, 4):
            fetch(table, _four(rows, at + _AHEAD), False)
            (a, b, c, d), (w0, w1, w2, w3), column = _four(rows, at), _four(weights, at), 0
            w1, w2, w3 = w1 * (at + 1 <= last), w2 * (at + 2 <= last), w3 * (at + 3 <= last)
            while column < table.shape[1]:
                first = load(table, a, column) * w0 + load(table, b, column) * w1
                second = load(table, c, column) * w2 + load(table, d, column) * w3
                store(sums, run, column, load(sums, run, column) + (first + second))
                column = advance(column, LANES)
