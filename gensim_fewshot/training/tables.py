"""Weight matrices laid out for the kernel, with a private copy of the busiest rows per worker.

Threads that write the same rows spend their time passing cache lines to each other. Each worker
therefore trains its own copy of the hot rows, and merges what it learned at short intervals.
"""

from typing import NamedTuple

import numpy as np

from .._util.jit import Array, helper
from .._util.padded import aligned_zeros
from .._util.threads import slices

CACHE = 2**20  # bytes that a core has to itself
# Young rows grow the same way in every worker, and `merge` would count that growth only once.
WARM_UP = 1_000_000  # tokens, over all workers, before the copies are used


class Table(NamedTuple):
    """One worker's view of a matrix."""

    rows: Array  # the shared ones, then each worker's copies and their state at the last merge
    hot_start: int
    hot_count: int
    private: int  # where this worker's copies start


class Weights:
    """A working copy of a matrix. `matrix` is a live view of it with the original's shape."""

    def __init__(self, original: Array, hot: range, workers: int) -> None:
        height, width = original.shape
        self.hot = hot
        self.rows = aligned_zeros(height + 2 * len(hot) * workers, width)
        self.matrix = self.rows[:height, :width]
        self.matrix[:] = original

    def squeezed(self) -> Array:
        """`matrix` without its padding, in the same memory. That is the end of this copy."""
        result = self.rows.reshape(-1)[: self.matrix.size].reshape(self.matrix.shape)
        for some in slices(len(result), 1024):
            result[some] = self.matrix[some]
        return result

    def table(self, worker: int) -> Table:
        private = len(self.matrix) + 2 * len(self.hot) * worker
        return Table(self.rows, self.hot.start, len(self.hot), private)


@helper
def locate(table: Table, row: int) -> int:
    """Where this worker trains a row."""
    offset = row - table.hot_start
    return table.private + offset if np.uint64(offset) < np.uint64(table.hot_count) else row


@helper
def merge(table: Table, publish: bool) -> None:
    """Add this worker's changes to the shared hot rows (if `publish`), and take fresh copies.

    Workers that start from the same stale row all correct the same error, and the sum of many
    such corrections diverges. So a worker adds only what the others have not: its own change, less
    the projection on theirs. (Gill et al. 2021 combine word2vec models across machines so.)
    """
    for offset in range(table.hot_count):
        shared = table.rows[table.hot_start + offset]
        own = table.rows[table.private + offset]
        base = table.rows[table.private + table.hot_count + offset]
        if publish:
            overlap, size = np.float32(0), np.float32(1e-30)
            for i in range(len(shared)):
                theirs = shared[i] - base[i]
                overlap += (own[i] - base[i]) * theirs
                size += theirs * theirs
            done = min(max(overlap / size, np.float32(0)), np.float32(1))
            for i in range(len(shared)):
                shared[i] += own[i] - base[i] - done * (shared[i] - base[i])
        for i in range(len(shared)):
            own[i] = base[i] = shared[i]
