"""The linear map from contexts to meanings, and the words near a meaning."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import nearest, unit
from ..corpus.chunks import Chunk
from ..model.fits import guesser_of
from ..model.rows import Vectors
from ..nonce import alacarte
from ..reports import Scored
from ..text.reading import is_path, open_bytes

_TAUGHT = 10  # occurrences, from which a word can teach the map
_SEEN, _FEW = 3, 200  # a neighbour occurs so often in the texts, unless that leaves so few


def linear_map(
    wv: Vectors, transform: Any, chunks: Iterable[Chunk], counts: Array
) -> tuple[Array, str]:
    """The matrix that a mean context is multiplied by, on its right, and where that came from."""
    guesser, width = guesser_of(wv), wv.vector_size
    if transform is not None:
        return _given(transform, width), "given"
    if "alacarte" in guesser.fit:
        return guesser.fit["alacarte"].arrays["transform"], "the model's own"
    if np.count_nonzero(counts >= _TAUGHT) >= 3 * width:
        part = alacarte.learn(guesser.space, chunks, counts, np.random.default_rng(1))
        return part.arrays["transform"], "fitted on the texts"
    # What a map would mostly do is to remove what all contexts share.
    common = unit(guesser.space.centre)
    return np.eye(width) - np.outer(common, common), "centring only, as the texts are too short"


def _given(transform: Any, width: int) -> Array:
    try:
        if is_path(transform):
            with open_bytes(transform) as file:
                saved = os.fspath(transform).endswith(".npy")
                transform = np.load(file, allow_pickle=False) if saved else np.loadtxt(file)
        matrix = np.array(transform, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"transform must be a matrix, a .npy file, or a file of numbers and spaces: {error}"
        ) from None
    if matrix.shape != (width, width):
        raise ValueError(
            f"transform must be {width} by {width} for these vectors, not {matrix.shape}."
        )
    if not np.isfinite(matrix).all():
        raise ValueError("transform holds NaN or infinity.")
    return matrix.T


class Candidates:
    """The words that may be named as neighbours. Those of the texts tell most about them."""

    def __init__(self, wv: Vectors, rows: Array) -> None:
        self.rows, self.words = rows, wv.index_to_key
        self.units = unit(np.nan_to_num(wv.vectors[rows].astype(np.float32, copy=False)))

    @classmethod
    def of_text(cls, wv: Vectors, counts: Array) -> "Candidates":
        return cls(wv, np.flatnonzero(counts >= (_SEEN if (counts >= _SEEN).sum() >= _FEW else 1)))

    def near(self, vectors: Array, topn: int, own: Array) -> list[Scored]:
        """The nearest to each vector, but for the row own[i]."""
        places, cosines = nearest(unit(vectors), self.units, topn + 1)
        return [
            [(self.words[r], cosine) for r, cosine in zip(rows, some, strict=True) if r != row][
                :topn
            ]
            for rows, some, row in zip(
                self.rows[places].tolist(), cosines.tolist(), own, strict=True
            )
        ]
