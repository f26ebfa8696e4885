"""Small pieces of vector arithmetic that many modules need."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .jit import Array, helper, kernel
from .threads import parallel, slices


def row_norms(vectors: Array) -> Array:
    """Lengths to divide by: a zero row gets the least positive float, so it scores 0, not NaN."""
    kind = np.promote_types(vectors.dtype, np.float32)
    squares = np.einsum("...i,...i->...", vectors, vectors, dtype=kind)
    return np.maximum(np.sqrt(squares), np.finfo(kind).tiny)


def unit(vectors: Array) -> Array:
    return vectors / row_norms(vectors)[..., None]


def dots(first: Array, second: Array) -> Array:
    return np.einsum("...i,...i->...", first, second)


def dots_at(first: Array, some: Array, second: Array, others: Array) -> Array:
    """dots(first[some], second[others]), with no copy."""
    _dots_at(first, some, second, others, out := np.empty(len(some), np.float32))
    return out


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True, initial=-1e30))
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-30)


def blend(weights: Array, vectors: Array) -> Array:
    """For each of n items, the weighted sum of its k vectors: (n, k) and (n, k, d) to (n, d)."""
    return (weights.astype(np.float32)[:, None] @ vectors)[:, 0]


def top_k(values: Array, bounds: Array, k: int) -> tuple[Array, Array]:
    """The k largest of each run values[bounds[i] : bounds[i + 1]], best first.

    Returns their places in the run and their values. Short runs are padded with 0 and -inf.
    """
    places = np.zeros((len(bounds) - 1, k), np.int64)
    best = np.full(places.shape, -np.inf, np.float32)
    if k:
        _top_k(values, bounds.astype(np.int64), places, best, 0)
    return places, best


def nearest(queries: Array, keys: Array, k: int, norms: Array | None = None) -> tuple[Array, Array]:
    """For each query, the rows and scores of the k keys with the largest dot product.

    Each product is divided by its key's entry in `norms`, if those are given.
    """
    places = np.zeros((len(queries), min(k, len(keys))), np.int64)
    best = np.full(places.shape, -np.inf, np.float32)

    def search(part: slice) -> None:
        for block, scores in _products(queries[part], keys):
            if norms is not None:
                scores /= norms[block]
            bounds = np.arange(len(scores) + 1) * scores.shape[1]
            _top_k(scores.ravel(), bounds, places[part], best[part], block.start)

    step = min(max(len(queries) // 8, 64), 256)  # larger products are faster, but fewer
    parallel(search, slices(len(queries) if places.size else 0, step))
    return places, best


def main_axes(rows: Array, count: int) -> tuple[Array, Array]:
    """The `count` largest eigenvalues of rows.T @ rows, in rising order, and their vectors."""
    basis = None
    if rows.shape[1] > max(2 * count, 512):  # search a subspace, as the whole takes cubic time
        basis = np.random.default_rng(0).standard_normal((rows.shape[1], count + 32), np.float32)
        for _ in range(2):
            basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
        rows = rows @ basis
    values, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64))
    return values[-count:], axes[:, -count:] if basis is None else basis @ axes[:, -count:]


def fingerprints(vectors: Array) -> Array:
    """A hash of each row's bits. Equal rows get consecutive numbers."""
    factors = (
        np.random.RandomState(0).randint(2**63, size=vectors.shape[1], dtype=np.uint64) * 2 + 1
    )
    marks = np.zeros(len(vectors), np.uint64)
    for start in range(0, len(vectors), 4096):
        bits = np.ascontiguousarray(vectors[start : start + 4096], np.float32).view(np.uint32)
        marks[start : start + 4096] = bits @ factors
    ranked = marks[order := np.argsort(marks, kind="stable")]
    marks[order] += (np.arange(len(marks)) - np.searchsorted(ranked, ranked)).astype(np.uint64)
    return marks


def count_ahead(guesses: Array, truths: Array, rivals: Array) -> Array:
    """How many unit rivals are nearer to each unit guess than its truth is; all, for 0 or NaN.

    `truths` may be a stack of several sets, and the result is then one too.
    """
    bars = dots(guesses, truths) + 1e-6  # so that rounding cannot make a truth beat itself
    bars[..., ~guesses.any(axis=1)] = -1
    counts = np.zeros(bars.shape, np.int64)

    def count(part: slice) -> None:
        for _, scores in _products(guesses[part], rivals):
            for some, found in zip(np.atleast_2d(bars), np.atleast_2d(counts), strict=True):
                _count_above(scores, some[part].astype(np.float32), found[part])

    parallel(count, slices(len(guesses), 256))
    return counts


def _products(queries: Array, keys: Array) -> Iterator[tuple[slice, Array]]:
    """queries @ keys.T, for so few keys at a time that the scores stay in the cache."""
    queries = queries.astype(np.float32, copy=False)
    for block in slices(len(keys), 2**19 // len(queries)):
        yield block, queries @ keys[block].astype(np.float32, copy=False).T


@helper
def dot(first: Array, second: Array) -> Any:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@helper
def add_scaled(total: Array, weight: Any, vector: Array) -> None:
    for i in range(len(total)):
        total[i] += weight * vector[i]


@kernel
def add_rows(totals: Array, places: Array, weights: Array, table: Array, picks: Array) -> None:
    """totals[places] += weights * table[picks], with no copy, and with repeated places added up."""
    for i in range(len(places)):
        if weights[i]:
            add_scaled(totals[places[i]], weights[i], table[picks[i]])


@kernel
def _dots_at(first: Array, some: Array, second: Array, others: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = dot(first[some[i]], second[others[i]])


@kernel
def _count_above(scores: Array, bars: Array, counts: Array) -> None:
    for i in range(len(scores)):
        row, under = scores[i], 0
        for j in range(len(row)):
            under += row[j] <= bars[i]
        counts[i] += len(row) - under


@kernel
def _top_k(values: Array, bounds: Array, places: Array, best: Array, first: int) -> Any:
    for run in range(len(bounds) - 1):
        scores, top, rows = values[bounds[run] : bounds[run + 1]], best[run], places[run]
        for start in range(0, len(scores), 32):
            part, least, promising = scores[start : start + 32], top[-1], False
            for i in range(len(part)):  # vectorised; it rules out most parts at once
                promising |= part[i] > least
            for i in range(len(part) if promising else 0):
                at = len(top) - 1
                if part[i] > top[at]:
                    while at > 0 and top[at - 1] < part[i]:
                        top[at], rows[at] = top[at - 1], rows[at - 1]
                        at -= 1
                    top[at], rows[at] = part[i], first + start + i
