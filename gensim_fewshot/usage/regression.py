"""Embedding regression (Rodriguez et al. 2023), with the debiasing of Green et al. 2025."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from .._util.jit import Array
from .._util.linalg import dots
from ..corpus.chunks import runs

_DRAWS = 2**22  # numbers, in one batch of permutations


class Cells(NamedTuple):
    """Occurrences that share a cluster and all covariates, as one row. A cluster's weigh 1."""

    means: Array
    weights: Array
    clusters: Array  # in order
    first: Array  # an occurrence of each

    def select(self, some: Array) -> "Cells":
        return Cells(*(each[some] for each in self))


class Estimate(NamedTuple):
    distance: float
    raw_distance: float
    low: float
    high: float
    p_value: float


def sum_by(groups: Array, vectors: Array, weights: Array | None = None) -> Array:
    factors = np.ones(len(groups), vectors.dtype) if weights is None else weights
    return sparse.csr_array((factors, (groups, np.arange(len(groups))))) @ vectors


def to_cells(vectors: Array, design: Array, clusters: Array) -> Cells:
    keys = np.column_stack([clusters, design])
    _, first, cells = np.unique(keys, return_index=True, return_inverse=True, axis=0)
    sizes, clusters = np.bincount(cells := cells.ravel()), clusters[first]
    means = sum_by(cells, vectors.astype(np.float64), 1 / sizes[cells])
    return Cells(means, sizes / np.bincount(clusters, sizes)[clusters], clusters, first)


def regress(
    cells: Cells, design: Array, clustered: bool, permutations: int, random: np.random.Generator
) -> list[Estimate]:
    """The effect of each column of `design`, which has a row for each cell and no intercept."""
    roots = np.sqrt(cells.weights)[:, None]
    basis, upper = np.linalg.qr(
        roots * np.column_stack([np.ones(len(roots)), design - design.mean(0)])
    )
    targets, inverse = roots * cells.means, np.linalg.inv(upper)[1:]
    projected = basis.T @ targets
    residuals = targets - basis @ projected
    size, width = basis.shape
    owners = np.unique(cells.clusters, return_inverse=True)[1]
    # Residuals are smaller than errors. conText's one factor corrects that only for equal groups.
    inflated = _inflated(basis, owners) if clustered else basis * np.sqrt(size / (size - width))
    found = []
    for row in inverse:
        effect, weights = row @ projected, basis @ row
        scores = sum_by(owners, residuals, inflated @ row)
        raw = float(effect @ effect)
        distance = raw - float(np.vdot(scores, scores))
        ends = _interval(distance, effect, scores, np.bincount(owners, weights**2))
        null = residuals + np.outer(weights / (weights @ weights), effect)
        p_value = _p_value(weights, null.astype(np.float32), owners, permutations, random)
        if permutations and raw <= 1e-12 * (row @ row) * np.vdot(targets, targets):
            p_value = 1.0  # all contexts are the same, and only rounding differs
        found.append(Estimate(distance, raw, *ends, p_value))
    return found


def _inflated(basis: Array, owners: Array) -> Array:
    """Bell and McCaffrey's correction (CR2), from each cluster's leverage."""
    starts, sizes = runs(owners)
    result = basis / np.sqrt(np.maximum(1 - dots(basis, basis), 1e-9))[:, None]
    for size in np.unique(sizes[sizes > 1]).tolist():
        rows = starts[sizes == size, None] + np.arange(size)
        left, values, right = np.linalg.svd(basis[rows], full_matrices=False)
        values = values / np.sqrt(np.maximum(1 - values**2, 1e-9))
        result[rows] = (left * values[:, None]) @ right
    return result


def _interval(distance: float, effect: Array, scores: Array, shares: Array) -> tuple[float, float]:
    """The true distances under which this one would be no surprise, at 95%.

    `scores` are the jackknife's changes to the effect, by cluster. At a true distance x, the
    estimate's variance is `floor` + x * `slope`.
    """
    along, scores = scores @ effect, scores.astype(np.float32)
    gram = scores.T @ scores if len(scores) > len(effect) else scores @ scores.T
    squares = [np.square(each, dtype=float).sum() for each in (gram, dots(scores, scores))]
    floor, slope = (
        2 * max(squares[0] - squares[1], 0),
        4 * along @ along / max(effect @ effect, 1e-300),
    )
    bar = stats.t.ppf(0.975, max(shares.sum() ** 2 / (shares @ shares) - 1, 1)) ** 2
    middle = distance + bar * slope / 2
    reach = np.sqrt(max(middle**2 - distance**2 + bar * floor, 0))
    low = (
        middle - reach
        if distance**2 > bar * floor and distance > 0
        else distance - np.sqrt(bar * floor)
    )
    return float(low), float(max(middle + reach, 0))


def _p_value(
    weights: Array, null: Array, owners: Array, permutations: int, random: np.random.Generator
) -> float:
    """How often shuffled residuals give as large an effect, relative to its noise.

    Clusters within which the covariates vary cannot trade places, so their signs are drawn instead.
    """
    if not permutations:
        return float("nan")
    weights, shuffled = weights.astype(np.float32), owners[-1] + 1 == len(owners)
    if not shuffled:
        null, weights = sum_by(owners, null, weights), np.ones(owners[-1] + 1, np.float32)
    squares = dots(null, null)

    def ratios(draws: Array) -> Array:
        effects = draws @ null
        return dots(effects, effects) / np.maximum(draws**2 @ squares, 1e-30)

    observed, larger, step = ratios(weights[None])[0], 0, max(_DRAWS // len(weights), 1)
    for start in range(0, permutations, step):
        shape = min(step, permutations - start), len(weights)
        if shuffled:
            draws = random.permuted(np.broadcast_to(weights, shape), axis=1)
        else:
            draws = random.choice(np.array([-1, 1], np.float32), shape)
        larger += np.sum(ratios(draws) >= observed * (1 - 1e-4))  # ties count, if rounded
    return float((larger + 1) / (permutations + 1))


def contrast(cells: Cells, inside: Array, words: Array, tests: int) -> tuple[Array, Array]:
    """How much nearer each unit vector is to the mean of the cells `inside` than to the rest's.

    Returns those differences of cosines, and margins that hold for so many `tests` at once.
    """
    owners = np.unique(cells.clusters, return_inverse=True)[1]
    along, differences = cells.means @ words.T, np.zeros(len(words))
    scores, units = np.zeros_like(along), []
    for sign, some in [(1, inside), (-1, ~inside)]:
        shares = cells.weights * some / (cells.weights @ some)
        mean = shares @ cells.means
        length = max(float(np.linalg.norm(mean)), 1e-30)
        cosines = words @ mean / length
        changes = along - np.outer(cells.means @ mean / length, cosines)
        units.append(max(len(np.unique(owners[some])) - 1, 1))
        scores += changes * (sign * shares * np.sqrt(1 + 1 / units[-1]) / length)[:, None]
        differences += sign * cosines
    errors = np.linalg.norm(sum_by(owners, scores), axis=0)
    return differences, stats.t.ppf(1 - 0.025 / tests, min(units)) * errors
