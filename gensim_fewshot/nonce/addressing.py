"""Look up the nearest keys of a finished memory."""

from functools import cached_property
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import dots, nearest
from ..forest import have_annoy, plant

ANNOY_FROM = 50_000_000  # numbers in the keys; below this, the exact product is faster
_TREES = 20
_EFFORT = 3_000  # keys that a search inspects; annoy's default finds too few of the nearest


class Addresses:
    """Unit keys that no longer change, each with the row of its value."""

    def __init__(self, keys: Array, rows: Array) -> None:
        self.keys, self.rows = keys, rows

    @cached_property
    def _forest(self) -> Any:
        return plant(self.keys, _TREES) if self.keys.size >= ANNOY_FROM and have_annoy() else None

    def search(self, queries: Array, k: int, own: Array) -> tuple[Array, Array]:
        """Each query's k nearest slots and their cosines; -inf for a slot that holds row own[i]."""
        if self._forest is None:
            slots, scores = nearest(queries, self.keys, k)
        else:
            slots = np.array(
                [self._forest.get_nns_by_vector(each, k, _EFFORT) for each in queries.tolist()]
            )
            scores = dots(self.keys[slots], queries[:, None])
        return slots, np.where(self.rows[slots] == own[:, None], np.float32(-np.inf), scores)
