"""Position-aware features of a word's contexts.

There are four blocks, each a unit-length sum of context vectors: the whole sentence, a window of
five, the word before and the word after. In the first two, a word's weight is learned from its
offset, its frequency and its vector.
"""

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array, kernel
from .._util.linalg import dots, main_axes, row_norms, unit
from .._util.padded import aligned_zeros, run_dots, run_sums
from ..corpus.contexts import RADIUS, Contexts
from .network import Weights
from .space import Space

BLOCKS = ("sentence", "window", "before", "after")
ATTENDED = 2
NEAR = 5
_REACH = ((-RADIUS, RADIUS), (-NEAR, NEAR), (-1, -1), (1, 1))  # the offsets that each block has
SCALARS = ("first", "last", "opening", "shots", "constant")  # the first three are shares of shots
INPUTS = (*BLOCKS, *SCALARS)
ATTENTION = ("by_offset", "by_frequency", "by_vector")
WIDEST = 384  # axes that the adapter works along; its cost grows with their square
_BANDS = 32  # of frequency, each a factor of two


class Lexicon(NamedTuple):
    """Context words, ready for pooling."""

    table: Array  # unit length, then centred and partly whitened; padded
    bands: Array


class Pooled(NamedTuple):
    """What `backward` needs. There is an entry for each word in each attended block."""

    sums: Array  # (groups, blocks, width)
    words: Array  # by entry
    weights: Array
    offsets: Array  # the entry's place in `by_offset`
    bands: Array  # and in `by_frequency`
    bounds: Array  # of the entries of each block and group, with the block changing last


def new_weights(space: Space) -> Weights:
    """Fit the whitening, and start from fixed weights that favour near and uncommon words."""
    rows = space.head[:30_000]
    mass = space.head_mass[rows] / space.head_mass[rows].sum()
    units = unit(space.rows(rows))
    centre = mass @ units
    centred = (units - centre) * np.sqrt(mass)[:, None]
    variances, axes = main_axes(centred, WIDEST)
    variances = np.maximum(variances, 1e-4 * variances.max() + 1e-20)
    whitener = axes * variances**-0.25 / np.sqrt(np.sqrt(variances).sum())

    distance = np.abs(np.arange(-RADIUS, RADIUS + 1))
    by_offset = np.zeros((ATTENDED, 2, len(distance)))  # apart for slots that open a sentence
    by_offset[0], by_offset[1] = np.exp(-distance / 6), np.log(np.maximum(NEAR + 1 - distance, 1))
    smoothing = np.array([[2e-4], [2e-3]])
    weights = {
        "centre": centre,
        "whitener": whitener,
        "by_offset": by_offset,
        "by_frequency": np.log(smoothing / (smoothing + 0.5 ** (np.arange(_BANDS) + 0.5))),
        "by_vector": np.zeros((ATTENDED, len(variances))),
    }
    if len(variances) < len(centre):  # the guesses then lie along the same axes, and the common one
        weights["basis"] = np.linalg.qr(np.column_stack([space.crowd.overall.direction, axes]))[0].T
    return {name: np.ascontiguousarray(value, np.float32) for name, value in weights.items()}


def lexicon(weights: Weights, space: Space, rows: Array) -> Lexicon:
    table = aligned_zeros(len(rows), width := weights["whitener"].shape[1])
    for start in range(0, len(rows), 8192):
        units = unit(space.rows(rows[start : start + 8192]))
        centred = (units - weights["centre"]) * units.any(axis=1, keepdims=True)
        table[start : start + 8192, :width] = centred @ weights["whitener"]
    bands = np.minimum(-np.log2(space.shares[rows] + 1e-30), _BANDS - 1)
    return Lexicon(table, bands.astype(np.uint8))


def extract(
    weights: Weights, words: Lexicon, contexts: Contexts, blocks: Container[str], *more: Array
) -> tuple[Array, Pooled]:
    """Each group's features, followed by `more`."""
    sizes, (starts, slots, ends) = contexts.sizes, contexts.places.T
    room = int((ends - starts).sum()) + (2 * NEAR + 3) * len(slots) + 1
    rows, offsets, bands = np.empty((3, room), np.uint32)
    bounds = np.zeros(len(BLOCKS) * len(sizes) + 1, np.int64)
    edges = np.zeros((len(sizes), len(SCALARS)), np.float32)
    _list_entries(contexts, words.bands, (rows, offsets, bands), bounds, edges)
    edges[:, 3], edges[:, 4] = np.log(np.clip(sizes, 1, 16)) / 2, 1

    attended = bounds[: ATTENDED * len(sizes) + 1]
    rows, offsets, bands = rows[: bounds[-1]], offsets[: attended[-1]], bands[: attended[-1]]
    by_block = bounds[len(sizes) * np.arange(ATTENDED + 1)]
    scores = run_dots(words.table, rows, by_block, weights["by_vector"])
    scores += weights["by_offset"].take(offsets) + weights["by_frequency"].take(bands)
    shares = np.ones(len(rows), np.float32)
    np.exp(np.minimum(scores, 15), out=shares[: len(scores)])
    sums = run_sums(words.table, rows, bounds, shares)[:, : weights["by_vector"].shape[1]]
    sums = sums.reshape(len(BLOCKS), len(sizes), -1).swapaxes(0, 1)
    sums[:, [i for i, name in enumerate(BLOCKS) if name not in blocks]] = 0
    pooled = Pooled(sums, rows, shares[: len(scores)], offsets, bands, attended)
    return np.concatenate([*unit(sums).swapaxes(0, 1), edges, *more], axis=1), pooled


def backward(weights: Weights, words: Lexicon, pooled: Pooled, slopes: Array) -> Weights:
    """From the gradient of the attended blocks' features, that of the attention weights."""
    sums = pooled.sums[:, :ATTENDED]
    slopes, units, width = slopes.reshape(sums.shape), unit(sums), sums.shape[-1]
    lengths = np.maximum(row_norms(sums), 1e-9)[..., None]
    slopes = (slopes - dots(slopes, units)[..., None] * units) / lengths
    slopes = slopes.swapaxes(0, 1).reshape(-1, width)
    slopes = pooled.weights * run_dots(words.table, pooled.words, pooled.bounds, slopes)
    by_block = np.ascontiguousarray(pooled.bounds[:: len(sums)])
    gradients = {"by_vector": run_sums(words.table, pooled.words, by_block, slopes)[:, :width]}
    for name, places in [("by_offset", pooled.offsets), ("by_frequency", pooled.bands)]:
        gradients[name] = np.zeros_like(weights[name])
        np.add.at(gradients[name].reshape(-1), places, slopes)
    return gradients


@kernel
def _list_entries(contexts: Contexts, bands: Array, out: Any, bounds: Array, edges: Array) -> None:
    (ids, places, groups), count = contexts, 0
    for block in range(len(BLOCKS)):
        low, high = _REACH[block]
        for group in range(len(edges)):
            share = (block == 0) / max(groups[group + 1] - groups[group], 1)
            for i in range(groups[group], groups[group + 1]):
                start, slot, end = places[i, 0], places[i, 1], places[i, 2]
                opening = int(slot - start < 2)
                edges[group, 0] += share * (slot == start)
                edges[group, 1] += share * (slot == end - 1)
                edges[group, 2] += share * opening
                middle = (2 * block + opening) * (2 * RADIUS + 1) + RADIUS
                for at in range(max(start, slot + low), min(end, slot + high + 1)):
                    word, entry = ids[np.uint64(at)], np.uint64(count)
                    out[0][entry], out[1][entry] = word, middle + at - slot
                    out[2][entry] = block * _BANDS + (bands[np.uint64(word)] if word >= 0 else 0)
                    count += word >= 0
            bounds[block * len(edges) + group + 1] = count
