"""One vector for a whole text: a centred, weighted mean, after Arora et al. 2017."""

from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from .space import Space

# A word that makes up this share of the text counts half. The paper's is lower, but then "not" and
# "great" count for too little.
_SMOOTHING = 5e-3
_REPEATS = 0.75  # the power of a word's count in a text


def pool(space: Space, counts: Any, rows: Array, guesses: Array, factors: Array) -> Array:
    """`counts` is sparse, with a column for each of `rows` and then for each of `guesses`."""
    if "text centre" not in space.derived:
        shares = space.shares[space.head]
        space.derived["text centre"] = space.mean(shares * _weights(shares))
    table, shares = np.concatenate([space.rows(rows), guesses]), np.zeros(len(factors), np.float32)
    counted = np.flatnonzero(rows < len(space.shares))  # later rows are added words, and so rare
    shares[counted] = space.shares[rows[counted]]
    weights = (_weights(shares) * factors * table.any(axis=1)).astype(np.float32)
    counts.sum_duplicates()
    return unit(
        counts.power(_REPEATS) @ ((table - space.derived["text centre"]) * weights[:, None])
    )


def _weights(shares: Array) -> Array:
    return _SMOOTHING / (_SMOOTHING + shares)
