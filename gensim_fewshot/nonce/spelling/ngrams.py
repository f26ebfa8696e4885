"""Find the words that share the most character n-grams with another, which forgives a typo."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..._util.jit import Array
from ..._util.linalg import top_k
from ...corpus.chunks import offsets
from .letters import codes_of

_SHORTEST, _LONGEST = 3, 6


def _ngrams(spellings: Sequence[str], buckets: int) -> sparse.csr_array:
    """Count each word's hashed character n-grams."""
    marked = [each and f"<{each}>" for each in spellings]
    codes = codes_of("".join(marked) + " " * _LONGEST).astype(np.uint64)
    lengths = np.fromiter(map(len, marked), np.int64, len(marked))
    size = int(lengths.sum())
    room = np.repeat(lengths.cumsum(), lengths) - np.arange(size)
    digest = np.zeros(size, np.uint64)
    grams = np.empty((size, _LONGEST + 1 - _SHORTEST), np.int32)
    for n in range(1, _LONGEST + 1):
        digest = (digest + codes[n - 1 : n - 1 + size]) * np.uint64(0x9E3779B97F4A7C15)
        digest ^= digest >> np.uint64(29)
        if n >= _SHORTEST:
            grams[:, n - _SHORTEST] = digest >> np.uint64(65 - buckets.bit_length())
    sizes = np.arange(_SHORTEST, _LONGEST + 1)
    starts = offsets(np.maximum(lengths[:, None] + 1 - sizes, 0).sum(axis=1)).astype(np.int32)
    found = grams[room[:, None] >= sizes]
    shape = len(marked), buckets
    return sparse.csr_array((np.ones(len(found), np.float32), found, starts), shape)


class Ngrams:
    """Cosine search over idf-weighted 3- to 6-grams, but for those in over `most` words."""

    def __init__(self, spellings: Sequence[str], most: int) -> None:
        self._buckets = 32 << len(spellings).bit_length()
        grams = _ngrams(spellings, self._buckets)
        spread = np.bincount(grams.indices, minlength=self._buckets).astype(np.float32)
        self._idf = np.log((len(spellings) + 2) / (spread + 1))
        grams = self._weighted(grams)
        grams.data[spread[grams.indices] > most] = 0
        grams.eliminate_zeros()
        self._postings = grams.T.tocsr()

    def _weighted(self, grams: sparse.csr_array) -> sparse.csr_array:
        grams.data = self._idf[grams.indices]
        owners = np.repeat(np.arange(grams.shape[0]), np.diff(grams.indptr))
        grams.data /= np.sqrt(np.bincount(owners, grams.data**2))[owners]
        return grams

    def search(self, spellings: Sequence[str], count: int) -> tuple[Array, Array]:
        """The places of each word's best matches, and their likeness; 0 where there is none."""
        scores = self._weighted(_ngrams(spellings, self._buckets)) @ self._postings
        places, best = top_k(scores.data, scores.indptr, count)
        found = np.append(scores.indices, 0)[places + scores.indptr[:-1, None]]
        return found, np.clip(best, 0, 1)
