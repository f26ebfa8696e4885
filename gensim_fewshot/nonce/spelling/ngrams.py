"""Find the words that share the most character n-grams with another, which forgives a typo."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..._util.jit import Array
from ..._util.linalg import top_k
from ..._util.threads import slices
from ...corpus.chunks import offsets
from .letters import codes_of

_SHORTEST, _LONGEST = 3, 6
_PIECE = 8_192  # words


def _ngrams(spellings: Sequence[str], buckets: int) -> tuple[Array, Array]:
    """The words' hashed character n-grams, end to end, and where each word's start."""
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
    return grams[room[:, None] >= sizes], starts


class Ngrams:
    """Cosine search over idf-weighted 3- to 6-grams, but for those in over `most` words."""

    def __init__(self, spellings: Sequence[str], most: int) -> None:
        self._buckets = 32 << len(spellings).bit_length()
        # In pieces, as the working arrays are many times the size of the result.
        parts = slices(max(len(spellings), 1), _PIECE)
        pieces = [_ngrams(spellings[part], self._buckets) for part in parts]
        counts = np.zeros(self._buckets + 1, np.int32)
        for grams, _ in pieces:
            np.add.at(counts, grams, np.int32(1))
        # Most buckets are empty, so only the others get a column. The rest share the last.
        self._used = np.append(np.flatnonzero(counts), self._buckets).astype(np.int32)
        spread = counts[self._used].astype(np.float32)
        self._idf = np.log((len(spellings) + 2) / (spread + 1))
        columns = counts  # its memory serves again
        columns[self._used] = np.arange(len(self._used))
        tables = []
        while pieces:
            grams, starts = pieces.pop(0)
            tables.append(table := self._weighted(columns[grams], starts))
            table.data[spread[table.indices] > most] = 0
            table.eliminate_zeros()
        self._postings = sparse.vstack(tables, "csr").T.tocsr()

    def _weighted(self, columns: Array, starts: Array) -> sparse.csr_array:
        weights, shape = self._idf[columns], (len(starts) - 1, len(self._idf))
        owners = np.repeat(np.arange(shape[0]), np.diff(starts))
        weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
        return sparse.csr_array((weights, columns, starts), shape)

    def search(self, spellings: Sequence[str], count: int) -> tuple[Array, Array]:
        """The places of each word's best matches, and their likeness; 0 where there is none."""
        grams, starts = _ngrams(spellings, self._buckets)
        columns = self._used.searchsorted(grams)
        columns[self._used[columns] != grams] = len(self._used) - 1
        scores = self._weighted(columns.astype(np.int32), starts) @ self._postings
        places, best = top_k(scores.data, scores.indptr, count)
        found = np.append(scores.indices, 0)[places + scores.indptr[:-1, None]]
        return found, np.clip(best, 0, 1)
