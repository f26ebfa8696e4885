"""Ids that stay with rows when they move, by which any number of models can follow the vectors.

The vectors record the order that their words, and the nodes of their tree, are in now. Each model
records the order that its output rows are in.
"""

import numpy as np

from .._util.jit import Array

# The first rows' ids, and how many moves led there. None until a row moves. It is never edited.
Order = tuple[Array, int] | None
ATTRIBUTES = ("_word_order", "_node_order")  # no file needs them, as a model is aligned to be saved


def ids_of(order: Order, rows: Array) -> Array:
    """A row that was added after the last move is known by its number and that move's."""
    known, moves = order or (rows[:0], 0)
    ids = rows.astype(np.int64) + (moves << 32)
    ids[rows < len(known)] = known[rows[rows < len(known)]]
    return ids


def after(order: Order, rows: Array) -> Order:
    """The order once only these rows are left."""
    return ids_of(order, rows), (order[1] if order else 0) + 1


def find(now: Order, rows: Array, earlier: Order, size: int) -> Array:
    """Where each of `rows` stood among `size` rows in an earlier order, or -1."""
    wanted, held = ids_of(now, rows), ids_of(earlier, np.arange(size))
    _, some, places = np.intersect1d(wanted, held, return_indices=True)
    found = np.full(len(rows), -1)
    found[some] = places
    return found


def matched(now: Order, places: Array, size: int) -> Order:
    """An order of `size` rows, in which `find` gives these `places`."""
    ids, rows = np.full(size, -1), np.flatnonzero(places >= 0)
    ids[places[rows]] = ids_of(now, rows)
    return ids, -1
