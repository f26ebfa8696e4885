"""Brown's greedy merges over finished classes, which give the tree and its bit strings.

Merging classes a and b pools their cells in every row and column of the class bigram table. The
gain of that is kept for all pairs, and corrected after each merge for the lines that changed.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._util.jit import Array, helper, kernel
from .exchange import fast_log, growth


@helper
def _pooling(first: Any, second: Any) -> Any:
    """f(first + second) - f(first) - f(second), with f(n) = n log n."""
    small, large = min(first, second), max(first, second)
    return growth(large, small) - small * fast_log(small) if small > 0 else np.float32(0)


@helper
def _add_pooling(own: Any, others: Array, sign: Any, out: Array) -> None:
    if own > 0:
        for i in range(len(others)):
            out[i] += sign * _pooling(own, others[i])


@kernel
def _account_lines(lines: Array, sign: float, shared: Array) -> None:
    """shared[a, b] += sign * what pooling cells a and b of each line gains, for a < b."""
    for a in range(len(shared)):
        for line in range(len(lines)):
            _add_pooling(lines[line, a], lines[line, a + 1 :], sign, shared[a, a + 1 :])


@kernel
def _account_class(sides: Array, a: int, out: Array) -> None:
    """out[b] += what pooling classes a and b gains over all lines."""
    for side in range(2):
        for line in range(len(out)):
            _add_pooling(sides[side, line, a], sides[side, line], 1.0, out)


@kernel
def _best_pair(sides: Array, margins: Array, shared: Array, alive: Array, gains: Array) -> Any:
    best, first, second = -np.inf, 0, 0
    for a in range(len(alive)):
        if not alive[a]:
            continue
        aa, row_a, column_a = margins[2, a], margins[0, a], margins[1, a]
        ab, ba, bb = sides[0, a, a + 1 :], sides[1, a, a + 1 :], margins[2, a + 1 :]
        rows, columns = margins[0, a + 1 :], margins[1, a + 1 :]
        for i in range(len(ab)):
            # `shared` pooled the pair's four cells by rows and by columns, but they make one cell.
            by_lines = _pooling(aa, ba[i]) + _pooling(ab[i], bb[i])
            corner = _pooling(aa + ab[i], ba[i] + bb[i]) - by_lines
            gains[i] = corner - _pooling(row_a, rows[i]) - _pooling(column_a, columns[i])
        for b in range(a + 1, len(alive)):
            if gains[b - a - 1] + shared[a, b] > best and alive[b]:
                best, first, second = gains[b - a - 1] + shared[a, b], a, b
    return first, second


def merge_order(table: Array) -> Iterator[tuple[int, int]]:
    """Yield each pair (a, b) whose merge loses the least information. The union is then a."""
    sides = np.ascontiguousarray([table, table.T], np.float32)
    margins = np.array([table.sum(axis=1), table.sum(axis=0), table.diagonal()], np.float32)
    names, alive = np.arange(len(table)), np.ones(len(table), bool)
    shared, gains = np.zeros(table.shape), np.zeros(len(table), np.float32)
    _account_lines(sides.reshape(-1, len(table)), 1.0, shared)
    for _ in range(len(table) - 1):
        a, b = _best_pair(sides, margins, shared, alive, gains)
        yield int(names[a]), int(names[b])
        _account_lines(np.concatenate([sides[:, a], sides[:, b]]), -1.0, shared)
        for lines in (sides.swapaxes(0, 1), sides.swapaxes(0, 2), margins.T):
            lines[a] += lines[b]
            lines[b] = 0
        margins[2, a], alive[b] = sides[0, a, a], False
        _account_lines(sides[:, a].copy(), 1.0, shared)
        fresh = np.zeros(len(alive))
        _account_class(sides, a, fresh)
        shared[a], shared[:, a] = fresh, fresh
        if alive.mean() < 0.9:  # drop merged classes now and then: the work is quadratic in them
            sides = np.ascontiguousarray(sides[:, alive][:, :, alive])
            shared = np.ascontiguousarray(shared[alive][:, alive])
            margins = np.ascontiguousarray(margins[:, alive])
            names, alive = names[alive], alive[alive]


def bit_strings(merges: Iterable[tuple[int, int]]) -> list[str]:
    """Each class's path from the root. A lone class gets "0", so that no path is empty."""
    paths = {0: ""}
    for kept, absorbed in reversed(list(merges)):
        paths[kept], paths[absorbed] = paths[kept] + "0", paths[kept] + "1"
    return [paths[c] or "0" for c in range(len(paths))]
