"""Ids that stay with rows when they move, by which any number of models can follow the vectors.

The vectors record the order that their words, and the nodes of their tree, are in now. Each model
records the order that its output rows are in.
"""

import numpy as np

from .._util.jit import Array

# The first rows' ids, and how many moves led there. None until a row moves. It is never edited.
Order = tuple[Array, int] | None
# Of models and vectors. No file needs them, as a model is aligned to be saved.
ATTRIBUTES = ("_word_order", "_node_order", "_settled", "_former")


def _ids(order: Order, rows: Array) -> Array:
    """A row that was added after the last move is known by its number and that move's."""
    known, moves = order or (rows[:0], 0)
    ids = rows.astype(np.int64) + (moves << 32)
    ids[rows < len(known)] = known[rows[rows < len(known)]]
    return ids


def after(order: Order, rows: Array) -> Order:
    """The order once only these rows are left."""
    return _ids(order, rows), (order[1] if order else 0) + 1


def find(now: Order, size: int, earlier: Order, earlier_size: int) -> Array:
    """Where each of `size` rows stood in an earlier order, or -1."""
    wanted, held = _ids(now, np.arange(size)), _ids(earlier, np.arange(earlier_size))
    _, some, places = np.intersect1d(wanted, held, assume_unique=True, return_indices=True)
    found = np.full(size, -1)
    found[some] = places
    return found
