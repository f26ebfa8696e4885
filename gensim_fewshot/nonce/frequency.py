"""Estimate how common each word is, for vectors that came without counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit


def estimate_shares(words: Sequence[Any], vectors: Array, usable: Array, seen: Array) -> Array:
    """Zipf's law over the row order, raised to the shares `seen` in a fitted text.

    Most trainers write common words first. Where that is plainly not so, the order is ignored.
    """
    ranks = np.cumsum(usable)
    telling = seen.sum() > 0.01  # a thousand tokens
    if telling and seen[ranks <= ranks[-1] / 5].sum() < 0.5 * seen.sum():
        return np.maximum(usable * seen[seen > 0].min() / 2, seen)
    rows = np.flatnonzero(usable)
    if not telling and is_shuffled([words[row] for row in rows[:20_000].tolist()]):
        ranks[rows] = guess_ranks([words[row] for row in rows.tolist()], vectors[rows])
    zipf = usable / (ranks + 1)
    return np.maximum(zipf / max(zipf.sum(), 1e-30), seen)


def _lengths(words: Sequence[Any]) -> Array:
    return np.fromiter((max(len(str(word)), 1) for word in words), np.float64, len(words))


def is_shuffled(words: Sequence[Any]) -> bool:
    """Common words are short, so a list in order of frequency starts with short words."""
    lengths = _lengths(words)
    varied = len(words) > 1000 and lengths.std() > 1.5
    return bool(varied and lengths[:100].mean() > 0.8 * lengths.mean())


def guess_ranks(words: Sequence[Any], vectors: Array) -> Array:
    """Common words are short, lower-case, and far from the direction that rare words share."""
    units = unit(np.nan_to_num(vectors))
    signs = [units @ units.mean(axis=0), np.log(_lengths(words))]
    rarity = sum((sign - sign.mean()) / max(sign.std(), 1e-20) for sign in signs)
    plain = np.array([str(word).isalpha() and str(word).islower() for word in words])
    return 1 + np.argsort(np.argsort(rarity - 2 * plain))
