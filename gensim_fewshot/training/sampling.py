"""Who is trained how often: subsampling of common items, and draws of negatives."""

from typing import Any

import numpy as np

from .._util.jit import Array, below, helper, kernel
from .._util.simd import prefetch_to_read

ALL = slice(None)
ALWAYS = 2**32 - 1  # the threshold that no 32 random bits exceed
_EDGES = np.unique((1.03 ** np.arange(800)).astype(np.int64)) - 1


def keep_thresholds(counts: Array, sample: float, some: Array | slice = ALL) -> Array:
    """gensim's `sample_int`: an occurrence is kept when 32 random bits are at most this."""
    if not sample:
        return np.full(len(counts[some]), ALWAYS, np.uint32)
    limit = sample * counts.sum() if sample < 1 else int(sample * (3 + np.sqrt(5)) / 2)
    counts = np.maximum(counts[some], 1)
    share = (np.sqrt(counts / limit) + 1) * (limit / counts)
    return np.asarray(np.minimum(share, 1.0) * ALWAYS, np.uint32)


def has_long_tail(counts: Array) -> bool:
    """Whether most words are rare, and far rarer than the average, as in a long text."""
    return bool(2 * np.count_nonzero(counts <= int(min(counts.mean() / 6, 30))) > len(counts))


def draw_sorted(counts: Array, exponent: float, luck: Array) -> Array:
    """Turn numbers in [0, 1) into items, by a power of their counts, which are in order.

    Items within 3% of each other in rank count as equal, which spares a pass over them all.
    """
    edges = np.append(_EDGES[len(counts) > _EDGES], len(counts))
    weights = counts[(edges[:-1] + edges[1:]) // 2] ** exponent * np.diff(edges)
    total = np.append(0, weights.cumsum())
    return np.minimum(np.interp(luck * total[-1], total, edges).astype(np.int64), len(counts) - 1)


def alias_table(weights: Array) -> Array:
    """Walker's table for `draw`. Row i holds a 32-bit threshold and the item to use above it."""
    table = np.empty((len(weights), 2), np.uint32)
    if len(weights):
        shares = weights * (len(weights) / weights.sum(dtype=np.float64))
        _pair_up(shares.astype(np.float64), np.argsort(shares >= 1, kind="stable"), table)
    return table


@kernel
def _pair_up(shares: Array, order: Array, table: Array) -> None:
    """Top up each light item from a heavy one. `order` lists the light ones first."""
    heavy = 0
    while heavy < len(order) and shares[order[heavy]] < 1:
        heavy += 1
    for place in range(len(order)):
        item = order[place]
        table[item, 0], table[item, 1] = ALWAYS, item
        if place < heavy < len(order):
            donor = order[heavy]
            table[item, 0], table[item, 1] = shares[item] * ALWAYS, donor
            shares[donor] -= 1 - shares[item]
            if shares[donor] < 1:
                heavy += 1


@helper
def draw(table: Array, bits: Any) -> Any:
    """Turn 64 random bits into an item, in proportion to the table's weights."""
    item = below(bits, len(table))
    other = np.int64(table[item, 1])
    return item if np.uint32(bits) <= table[item, 0] else other


@helper
def prefetch_draw(table: Array, bits: Any) -> None:
    prefetch_to_read(table, below(bits, len(table)), 0)
