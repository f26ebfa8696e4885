"""Neighbourhood-based smoothing (Li, Wang and de Melo 2018, section II.C).

In both functions `labels` numbers each word's cluster or is -1, `rare` and `common` are masks, and
the result is the rows that move and their new vectors.
"""

import numpy as np
from scipy import sparse

from .._util.jit import Array
from .._util.linalg import row_norms, unit

# Tuned on planted words, for skip-gram and CBOW at 5 and 15 epochs.
_PULL = 0.5  # on a word whose cluster is certain
_LEAST_OWN = 0.1
_HALF_CERTAIN = 2  # occurrences at which a word's cluster is half believed
_HALF_TRAINED = 1_000  # occurrences at which a word has half its weight in a centroid


def _centroids(vectors: Array, labels: Array, weights: Array, size: int) -> Array:
    shares = (weights / np.bincount(labels, weights, size)[labels]).astype(vectors.dtype)
    places = labels, np.arange(len(labels))
    return sparse.csr_array((shares, places), (size, len(labels))) @ vectors


def _parties(labels: Array, rare: Array, common: Array) -> tuple[Array, Array]:
    """The rare words whose cluster has common words, and the common words that have a cluster."""
    members = np.flatnonzero(common & (labels >= 0))
    return np.flatnonzero(rare & np.isin(labels, labels[members])), members


def _floats(vectors: Array) -> Array:
    return vectors.astype(np.promote_types(vectors.dtype, np.float32), copy=False)


def smooth(
    vectors: Array, labels: Array, rare: Array, common: Array, alpha: float, normalize: bool
) -> tuple[Array, Array]:
    """The paper's formula; with `normalize`, on unit vectors and keeping each word's length."""
    rows, members = _parties(labels, rare & (alpha > 0), common)
    old, others = _floats(vectors[rows]), _floats(vectors[members])
    others = unit(others) if normalize else others
    centroids = _centroids(others, labels[members], np.ones(len(members)), labels.max() + 1)
    new = (1 - alpha) * (unit(old) if normalize else old) + alpha * centroids[labels[rows]]
    return rows, unit(new) * row_norms(old)[:, None] if normalize else new


def smooth_gently(
    vectors: Array, labels: Array, rare: Array, common: Array, counts: Array
) -> tuple[Array, Array]:
    """Add what sets each cluster apart, so far as the word's count makes its cluster credible.

    Rare vectors already share too much, and a plain centroid would add to that.
    """
    rows, members = _parties(labels, rare, common)
    old, others = _floats(vectors[rows]), unit(_floats(vectors[members]))
    weights = counts[members] / (counts[members] + _HALF_TRAINED)
    centroids = _centroids(others, labels[members], weights, labels.max() + 1)
    if len(members):  # the mean of a few clusters is mostly their own, so less of it is removed
        shared = weights @ others / weights.sum()
        centroids -= shared * (1 - 1 / len(np.unique(labels[members])))
    # The pull follows the part of a vector that other rare words lack, which depends on the model.
    units = unit(old)
    own = np.sqrt(np.maximum(1 - (units @ unit(units.sum(axis=0))) ** 2, _LEAST_OWN**2))
    pulls = _PULL * own * counts[rows] / (counts[rows] + _HALF_CERTAIN)
    new = units + pulls.astype(old.dtype)[:, None] * centroids[labels[rows]]
    return rows, unit(new) * row_norms(old)[:, None]
