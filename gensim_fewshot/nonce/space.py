"""The known words: their vectors, how common they are, and plain sums over their contexts."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._util.jit import Array, kernel
from .._util.linalg import add_scaled, row_norms, unit
from .._util.progress import progress_bar
from .._util.threads import stream
from ..corpus.chunks import hash_words
from ..corpus.contexts import Contexts
from .typical import Crowd

Result = TypeVar("Result")

BATCH = 512
_HEAD = 200_000  # statistics and spelling use this many of the commonest words
_FEW = 1_000  # so many count as trained, however rare they are
_CROWD = 12_000  # trained words, evenly spaced, show how the vectors lie
_SMOOTHING = 1e-4  # a word that makes up this share of the text counts half (Arora et al. 2017)


class Queries(NamedTuple):
    """Words to guess."""

    contexts: Contexts
    spellings: Sequence[Any]  # None, to go by context alone
    own: Array  # the row that each word already has, which must not be used; or -1
    texts: Sequence[Sequence[Sequence[str]]] | None = None  # typed sentences, cut at each mention
    hints: Array | None = None  # (n, d): the sum of the unit vectors of words of the same kind

    def batches(self, size: int = BATCH) -> Iterator["Queries"]:
        if len(self.own) <= size:
            yield self
            return
        for start in range(0, len(self.own), size):
            part = slice(start, start + size)
            contexts = self.contexts.select(np.arange(*part.indices(len(self.own)))).trimmed()
            rest: list[Any] = [None if each is None else each[part] for each in self[1:]]
            yield Queries(contexts, *rest)

    def by_batch(
        self, function: Callable[["Queries"], Result], label: str, size: int = BATCH
    ) -> Iterable[Result]:
        """Share the batches among threads. The first goes alone, to build the common indexes."""
        batches = self.batches(size)
        results = chain(map(function, [next(batches)]), stream(function, batches))
        return progress_bar(results, label, -(-len(self.own) // size))


class Space:
    """The evidence. `shares` are the words' shares of running text; 0 marks one not to be used.

    If it is known that only the commonest so many were `trained` enough to mean much, those alone
    show how the vectors lie.
    """

    def __init__(
        self,
        words: Sequence[Any],
        index: Mapping[Any, int],
        vectors: Array,
        shares: Array,
        trained: int = _HEAD,
    ) -> None:
        self.words, self.index, self.vectors = words, index, vectors
        self.shares = shares.astype(np.float32)
        self.indexes: dict[str, Any] = {}  # by source, over the spellings of `head` alone
        self.derived: dict[Any, Any] = {}  # what sources have worked out from the vectors
        self._hashes = np.zeros(len(shares), np.uint32)
        self.weights = _SMOOTHING / (_SMOOTHING + self.shares)
        order = np.argsort(-self.shares, kind="stable")[: min(np.count_nonzero(shares), _HEAD)]
        self.head = order
        self.trained = order[: max(trained, _FEW)]
        self.sound = _best_third(self.trained)  # the well-trained words
        self.head_mass = np.zeros(len(shares), np.float32)  # the share of an average context
        self.head_mass[order] = (self.shares * self.weights)[order]
        self.head_mass /= max(self.head_mass.sum(dtype=np.float64), 1e-30)

    def rows(self, rows: Array) -> Array:
        """Vectors as float32. One that holds NaN or infinity says nothing, and reads as zero."""
        vectors = self.vectors[rows].astype(np.float32, copy=False)
        vectors[~np.isfinite(np.einsum("...i->...", vectors))] = 0
        return vectors

    def table(self, rows: Array) -> Array:
        """As `rows`, for distinct rows in order. It may be the matrix itself, so only read it."""
        first = self.vectors[: len(rows)]
        usable = first.dtype == np.float32 and first.flags.carray
        usable &= np.array_equal(rows[-1:], [len(rows) - 1])
        return first if usable and np.isfinite(np.einsum("ij->", first)) else self.rows(rows)

    def hashes(self, rows: Array) -> Array:
        """Of the words' spellings. Each is worked out once, when it is first needed."""
        new = rows[self._hashes[rows] == 0]
        self._hashes[new] = hash_words([self.words[row] for row in new.tolist()])
        return self._hashes[rows]

    @cached_property
    def centre(self) -> Array:
        """The average context. Uncentred sums all point this way, whatever the word."""
        return self.mean(self.head_mass[self.head])

    def mean(self, weights: Array) -> Array:
        """Of the vectors of `head`."""
        total = np.zeros(self.vectors.shape[1], np.float32)
        for start in range(0, len(self.head), 8192):
            total += weights[start : start + 8192] @ self.rows(self.head[start : start + 8192])
        return total / np.float32(max(weights.sum(dtype=np.float64), 1e-30))

    @cached_property
    def length(self) -> float:
        """The median length of a well-trained vector."""
        norms = row_norms(self.rows(_best_third(self.head)))
        norms = norms[norms > 1e-20]
        return float(np.median(norms)) if len(norms) else 1.0

    @cached_property
    def crowd(self) -> Crowd:
        rows = np.sort(self.trained[:: -(-len(self.trained) // _CROWD)])
        return Crowd(rows, unit(self.rows(rows)), np.isin(rows, self.sound))

    def compact(self, contexts: Contexts) -> tuple[Array, Contexts]:
        """The rows that some contexts use, and the contexts with ids that point into those rows."""
        if len(contexts.ids) >= 20 * len(self.shares):  # they use nearly all
            return np.arange(len(self.shares)), contexts
        if len(contexts.ids) < len(self.shares):
            known = contexts.ids >= 0
            rows, local = np.unique(contexts.ids[known], return_inverse=True)
            ids = np.full(len(known), -1, np.int32)
            ids[known] = local
        else:
            used = np.zeros(len(self.shares) + 2, bool)  # negative ids land in the last two
            used[contexts.ids] = True
            used[-2:] = False
            rows = np.flatnonzero(used)
            ids = np.where(used, used.cumsum() - 1, -1).astype(np.int32)[contexts.ids]
        return rows, contexts._replace(ids=ids)

    def centred_means(self, sums: Array, totals: Array, own: Array) -> Array:
        """Turn weighted sums into centred means. Row own[i], unless -1, is not in the centre."""
        mass = np.where(own >= 0, self.head_mass[own], 0)[:, None]
        centres = (self.centre - mass * self.rows(own)) / np.maximum(1 - mass, 1e-6)
        return (sums - totals[:, None] * centres) / np.maximum(totals[:, None], 1e-30)

    def additive(self, contexts: Contexts, own: Array) -> Array:
        """Each group's centred mean of context words, with common words weighted down."""
        rows, local = self.compact(contexts)
        return self.centred_means(*sum_contexts(self.table(rows), self.weights[rows], local), own)


def _best_third(rows: Array) -> Array:
    return rows[: min(max(len(rows) // 3, 100), 30_000)]


def sum_contexts(table: Array, weights: Array, contexts: Contexts) -> tuple[Array, Array]:
    """Each group's weighted sum of table rows, and its total weight."""
    groups = len(contexts.bounds) - 1
    sums, totals = np.zeros((groups, table.shape[1]), np.float32), np.zeros(groups, np.float32)
    owners = np.repeat(np.arange(groups), contexts.sizes)
    add_contexts(table, weights, (contexts.ids, contexts.places, owners), sums, totals)
    return sums, totals


@kernel
def add_contexts(table: Array, weights: Array, text: Any, sums: Array, totals: Array) -> None:
    ids, places, owners = text
    for i in range(len(places)):
        for at in range(places[i, 0], places[i, 2]):
            if ids[at] >= 0 and at != places[i, 1]:
                totals[owners[i]] += weights[ids[at]]
                add_scaled(sums[owners[i]], weights[ids[at]], table[ids[at]])
