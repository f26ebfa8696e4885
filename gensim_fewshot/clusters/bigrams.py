"""Counts of adjacent words, kept sparse."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._util.jit import Array
from .._util.threads import stream
from ..corpus.chunks import Chunk
from ..corpus.passes import batched

_BATCH = 2**22  # tokens counted at a time; only distinct pairs outlive a batch


class Neighbours(NamedTuple):
    """Word w meets words[i] counts[i] times, for starts[w] <= i < starts[w + 1]."""

    starts: Array
    words: Array
    counts: Array


def count_bigrams(chunks: Iterable[Chunk], words: int) -> sparse.csr_array:
    """[a, b] is how often b follows a. The text is read as one sequence, as `wcluster` reads it."""

    def texts() -> Iterator[Array]:
        ids = np.zeros(0, np.int32)
        for batch in batched(chunks, _BATCH):
            yield (ids := np.concatenate([ids[-1:], *(chunk.ids for chunk in batch)]))

    def count(ids: Array) -> sparse.csr_array:
        pairs, counts = np.unique(ids[:-1].astype(np.int64) * words + ids[1:], return_counts=True)
        starts = np.searchsorted(pairs, np.arange(words + 1) * words)
        return sparse.csr_array((counts, pairs % words, starts), (words, words))

    return sum(stream(count, texts()), sparse.csr_array((words, words), dtype=np.int64))


def neighbours(matrix: sparse.csr_array) -> Neighbours:
    starts, counts = matrix.indptr.astype(np.int64), matrix.data.astype(np.int64)
    return Neighbours(starts, matrix.indices.astype(np.int32), counts)


def class_bigrams(bigrams: sparse.csr_array, classes: Array, size: int) -> Array:
    """The dense table of how often one class follows another."""
    firsts = np.repeat(classes.astype(np.int64) * size, np.diff(bigrams.indptr))
    cells = np.bincount(firsts + classes[bigrams.indices], bigrams.data, size * size)
    return cells.reshape(size, size).astype(np.float64)


def mutual_information(table: Array) -> float:
    """Brown's objective, in bits, from a table of class bigram counts."""
    rows, columns = np.nonzero(table)
    cells, total = table[rows, columns], table.sum()
    expected = table.sum(axis=1)[rows] * table.sum(axis=0)[columns] / max(total, 1)
    return float(cells @ np.log2(cells / expected) / max(total, 1))
