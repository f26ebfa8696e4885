"""Guess which words are common, for vectors with no counts, no text and no useful row order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit


def _lengths(words: Sequence[Any]) -> Array:
    return np.fromiter((max(len(str(word)), 1) for word in words), np.float64, len(words))


def is_shuffled(words: Sequence[Any]) -> bool:
    """Common words are short, so a list in order of frequency starts with short words."""
    lengths = _lengths(words)
    return bool(
        len(words) > 1000 and lengths.std() > 1.5 and lengths[:100].mean() > 0.8 * lengths.mean()
    )


def guess_ranks(words: Sequence[Any], vectors: Array) -> Array:
    """Common words are short, lower-case, and far from the direction that rare words share."""
    units = unit(np.nan_to_num(vectors))
    signs = [units @ units.mean(axis=0), np.log(_lengths(words))]
    rarity = sum((sign - sign.mean()) / max(sign.std(), 1e-20) for sign in signs)
    plain = np.array([str(word).isalpha() and str(word).islower() for word in words])
    return 1 + np.argsort(np.argsort(rarity - 2 * plain))
