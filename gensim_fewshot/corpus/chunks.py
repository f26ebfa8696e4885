"""Runs of sentences as integer ids."""

import zlib
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array, kernel

Runs = Iterator[tuple[Array, Array]]  # of ids, and of the ends of sentences

# Chunks start small, so that a short text still keeps several workers busy, and grow until a
# worker's wait for the GIL is negligible beside its work.
_SMALLEST, _LARGEST = 10_000, 128_000


class Chunk(NamedTuple):
    """Sentence i is ids[bounds[i] : bounds[i + 1]]. A negative id is a word that has no row."""

    ids: Array
    bounds: Array


def offsets(lengths: Array) -> Array:
    """Where each of a series of runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges starts[i] : starts[i] + lengths[i], end to end."""
    bounds = offsets(lengths)
    return np.asarray(np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], lengths))


def runs(values: Array) -> tuple[Array, Array]:
    """Where each run of equal values starts, and its length. None is negative."""
    starts = np.flatnonzero(np.diff(values, prepend=-1))
    return starts, np.diff(starts, append=len(values))


def cut_chunks(pieces: Iterable[tuple[Array, Array]]) -> Iterator[Chunk]:
    """Regroup (ids, sentence ends) pieces. A sentence may run on from one piece into the next.

    The cuts depend on the tokens alone, so one text trains to the same bits however it was stored.
    """
    ids, ends = np.zeros(0, np.int32), np.zeros(0, np.int64)
    done = 0
    for more_ids, more_ends in pieces:
        ids, ends = np.concatenate([ids, more_ids]), np.concatenate([ends, more_ends + len(ids)])
        while len(ends) and ends[-1] >= (size := min(max(done // 8, _SMALLEST), _LARGEST)):
            taken = int(np.searchsorted(ends, size)) + 1
            cut = int(ends[taken - 1])
            yield Chunk(ids[:cut], np.concatenate([[0], ends[:taken]]))
            ids, ends, done = ids[cut:], ends[taken:] - cut, done + cut
    if len(ends):
        yield Chunk(ids, np.concatenate([[0], ends]))


def look_up(table: Array, ids: Array) -> Array:
    """table[ids], for ids that are known to be in range. Unlike numpy, it does not copy them."""
    _look_up(table, ids, found := np.empty(len(ids), table.dtype))
    return found


@kernel
def _look_up(table: Array, ids: Array, found: Array) -> None:
    for i in range(len(ids)):
        found[i] = table[np.uint32(ids[i])]


def rows_of(words: Iterable[Hashable], index: Mapping[Any, int]) -> Array:
    """Each word's row, or -1."""
    return np.fromiter(map(index.get, words, repeat(-1)), np.int32)


def hash_words(words: Sequence[Hashable]) -> Array:
    """Hash by spelling, which is the same in every process and as the vocabulary grows."""
    spellings = (str(word).encode("utf-8", "surrogatepass") for word in words)
    return np.fromiter(map(zlib.crc32, spellings), np.uint32, len(words))
