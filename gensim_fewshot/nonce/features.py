"""Position-aware features of a word's contexts.

There are four blocks, each a unit-length sum of context vectors: the whole sentence, a window of
five, the word before and the word after. In the first two, a word's weight is learned from its
offset, its frequency and its vector.
"""

import math
from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array, helper, kernel
from .._util.linalg import add_scaled, dot, dots, main_axes, row_norms, unit
from .._util.simd import LINE, prefetch_to_read
from ..corpus.contexts import RADIUS, Contexts
from .network import Weights
from .space import Space

BLOCKS = ("sentence", "window", "before", "after")
ATTENDED = 2
NEAR = 5
SCALARS = ("first", "last", "opening", "shots", "constant")  # the first three are shares of shots
INPUTS = (*BLOCKS, *SCALARS)
ATTENTION = ("by_offset", "by_frequency", "by_vector")
WIDEST = 384  # axes that the adapter works along; its cost grows with their square
_AHEAD = 4  # words between the prefetch of a row and its use
_BANDS = 32  # of frequency, each a factor of two


class Lexicon(NamedTuple):
    """Context words, ready for pooling."""

    table: Array  # unit length, then centred and partly whitened
    bands: Array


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
    table = np.empty((len(rows), weights["whitener"].shape[1]), np.float32)
    for start in range(0, len(rows), 8192):
        units = unit(space.rows(rows[start : start + 8192]))
        centred = (units - weights["centre"]) * units.any(axis=1, keepdims=True)
        table[start : start + 8192] = centred @ weights["whitener"]
    bands = np.minimum(-np.log2(space.shares[rows] + 1e-30), _BANDS - 1)
    return Lexicon(table, bands.astype(np.int64))


def extract(
    weights: Weights, words: Lexicon, contexts: Contexts, blocks: Container[str], *more: Array
) -> tuple[Array, Array]:
    """Return each group's features followed by `more`, and the sums that `backward` needs."""
    sizes = contexts.sizes
    sums = np.zeros((len(sizes), len(BLOCKS), words.table.shape[1]), np.float32)
    scalars = np.ones((len(sizes), len(SCALARS)), np.float32)
    scalars[:, :3] = 0
    _pool(words, contexts, tuple(weights[name] for name in ATTENTION), sums, scalars)
    sums[:, [i for i, name in enumerate(BLOCKS) if name not in blocks]] = 0
    scalars[:, 3] = np.log(np.clip(sizes, 1, 16)) / 2
    return np.concatenate([unit(sums).reshape(len(sizes), -1), scalars, *more], axis=1), sums


def backward(
    weights: Weights, words: Lexicon, contexts: Contexts, sums: Array, slopes: Array
) -> Weights:
    """From the gradient of the attended blocks' features, that of the attention weights."""
    sums = sums[:, :ATTENDED]
    slopes, units = slopes.reshape(sums.shape), unit(sums)
    lengths = np.maximum(row_norms(sums), 1e-9)[..., None]
    slopes = (slopes - dots(slopes, units)[..., None] * units) / lengths
    attention = tuple(weights[name] for name in ATTENTION)
    gradients = tuple(np.zeros_like(each) for each in attention)
    _unpool(words, contexts, attention, np.ascontiguousarray(slopes), gradients)
    return dict(zip(ATTENTION, gradients, strict=True))


@helper
def _weight(attention: Any, block: int, opening: int, offset: int, band: int, vector: Array) -> Any:
    by_offset, by_frequency, by_vector = attention
    score = by_offset[block, opening, offset + RADIUS] + by_frequency[block, band]
    return np.float32(math.exp(min(score + dot(by_vector[block], vector), np.float32(15))))


@helper
def _look_ahead(table: Array, contexts: Contexts, i: int, at: int) -> None:
    """Fetch the row of the word that is a few places on, in this context or the next."""
    ids, places, _ = contexts
    later, following = at + _AHEAD, min(i + 1, len(places) - 1)
    if later >= places[i, 2]:
        later = min(places[following, 0] + later - places[i, 2], len(ids) - 1)
    for column in range(0, table.shape[1], LINE):
        prefetch_to_read(table, max(ids[later], 0), column)


@kernel
def _pool(words: Lexicon, contexts: Contexts, attention: Any, sums: Array, edges: Array) -> None:
    ids, places, bounds = contexts
    for group in range(len(bounds) - 1):
        share = 1 / max(bounds[group + 1] - bounds[group], 1)
        for i in range(bounds[group], bounds[group + 1]):
            start, slot, end = places[i, 0], places[i, 1], places[i, 2]
            opening = int(slot - start < 2)
            edges[group, 0] += share * (slot == start)
            edges[group, 1] += share * (slot == end - 1)
            edges[group, 2] += share * opening
            for at in range(start, end):
                _look_ahead(words.table, contexts, i, at)
                if ids[at] < 0:
                    continue
                vector, band, offset = words.table[ids[at]], words.bands[ids[at]], at - slot
                for block in range(1 + (abs(offset) <= NEAR) + (abs(offset) == 1)):
                    if block < ATTENDED:
                        weight = _weight(attention, block, opening, offset, band, vector)
                    else:
                        weight, block = np.float32(1), block + (offset > 0)
                    add_scaled(sums[group, block], weight, vector)


@kernel
def _unpool(words: Lexicon, contexts: Contexts, attention: Any, slopes: Array, out: Any) -> None:
    ids, places, bounds = contexts
    for group in range(len(bounds) - 1):
        for i in range(bounds[group], bounds[group + 1]):
            start, slot, end = places[i, 0], places[i, 1], places[i, 2]
            opening = int(slot - start < 2)
            for at in range(start, end):
                _look_ahead(words.table, contexts, i, at)
                if ids[at] < 0:
                    continue
                vector, band, offset = words.table[ids[at]], words.bands[ids[at]], at - slot
                for block in range(1 + (abs(offset) <= NEAR)):
                    weight = _weight(attention, block, opening, offset, band, vector)
                    slope = weight * dot(slopes[group, block], vector)
                    out[0][block, opening, offset + RADIUS] += slope
                    out[1][block, band] += slope
                    add_scaled(out[2][block], slope, vector)
