"""Brown's greedy merges over finished classes, which give the tree and its bit strings.

Merging classes a and b pools their cells in every row and column of the class bigram table. The
gain of that is kept for all pairs, and corrected after each merge for the lines that changed.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .._util.jit import Array, helper, kernel
from .._util.threads import allowed, parallel, slices
from .exchange import fast_log, growth

_SHARE = 128  # classes that are worth starting a thread for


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


def _shares(size: int) -> list[tuple[int, int]]:
    """A first class and a step for each thread, as the work on a class falls with its number."""
    count = min(allowed(), size // _SHARE + 1)
    return [(first, count) for first in range(count)]


def _account_lines(lines: Array, sign: float, shared: Array) -> None:
    """shared[a, b] += sign * what pooling cells a and b of each line gains, for a < b."""
    parallel(lambda share: _account_some(share, lines, sign, shared), _shares(len(shared)))


@kernel
def _account_some(share: tuple[int, int], lines: Array, sign: float, shared: Array) -> None:
    for a in range(share[0], len(shared), share[1]):
        for line in range(len(lines)):
            _add_pooling(lines[line, a], lines[line, a + 1 :], sign, shared[a, a + 1 :])


def _account_class(sides: Array, a: int) -> Array:
    """For each class b, what pooling it with class a gains over all lines."""
    out = np.zeros(sides.shape[1])
    parallel(lambda s: _account_range(sides, a, s.start, out[s]), slices(len(out), 4 * _SHARE))
    return out


@kernel
def _account_range(sides: Array, a: int, first: int, out: Array) -> None:
    for side in range(2):
        for line in range(sides.shape[1]):
            _add_pooling(
                sides[side, line, a], sides[side, line, first : first + len(out)], 1.0, out
            )


def _best_pair(*state: Array) -> tuple[int, int]:
    def search(share: tuple[int, int]) -> Any:
        return _best_of(share, state, np.zeros(len(state[-1]), np.float32))

    return min(parallel(search, _shares(len(state[-1]))))[1:]


@kernel
def _best_of(share: tuple[int, int], state: Any, gains: Array) -> Any:
    sides, margins, shared, alive = state
    best, first, second = -np.inf, 0, 0
    for a in range(share[0], len(alive), share[1]):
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
    return -best, first, second


def merge_order(table: Array) -> Iterator[tuple[int, int]]:
    """Yield each pair (a, b) whose merge loses the least information. The union is then a."""
    sides = np.ascontiguousarray([table, table.T], np.float32)
    margins = np.array([table.sum(axis=1), table.sum(axis=0), table.diagonal()], np.float32)
    names, alive = np.arange(len(table)), np.ones(len(table), bool)
    shared = np.zeros(table.shape)
    _account_lines(sides.reshape(-1, len(table)), 1.0, shared)
    for _ in range(len(table) - 1):
        a, b = _best_pair(sides, margins, shared, alive)
        yield int(names[a]), int(names[b])
        _account_lines(np.concatenate([sides[:, a], sides[:, b]]), -1.0, shared)
        for lines in (sides.swapaxes(0, 1), sides.swapaxes(0, 2), margins.T):
            lines[a] += lines[b]
            lines[b] = 0
        margins[2, a], alive[b] = sides[0, a, a], False
        _account_lines(sides[:, a].copy(), 1.0, shared)
        shared[a] = shared[:, a] = _account_class(sides, a)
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
