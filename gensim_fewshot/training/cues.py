"""Hashed positional bigram cues (Li, Wang and de Melo 2018, sections II.A and II.B).

A word also predicts four cues: the word before, the word after, the two before and the two after.
Each is hashed into one of `buckets` bins, and only the commonest bins get an output row.
"""

import operator
from collections import deque
from collections.abc import Iterable
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._util.jit import Array, helper, kernel
from .._util.simd import count_one, prefetch
from .._util.threads import stream
from ..corpus.chunks import Chunk
from ..corpus.cues import cue_bin
from ..corpus.passes import Scattered, batched, fold
from .sampling import ALL, ALWAYS, alias_table, keep_thresholds

MAX_BUCKETS = 2**30
MIN_COUNT = 10  # a rarer bin is not trained enough to teach a word anything
MAX_ROWS = 400_000  # and at most one for each word: memory follows the vocabulary, not the corpus
SAMPLE = 1e-4  # subsampling of common cues; "the" before a word says little about it
TARGET_SAMPLE = 1e-5  # and of the words that predict them: common words have cues to spare
LEAST_KEPT = 0.25
CUES = 4


class CueTable(NamedTuple):
    """The bins that have a row, commonest first."""

    bins: Array
    counts: Array
    vectors: Array


class CueIndex(NamedTuple):
    """What the kernel needs to find cues."""

    hashes: Array  # by word
    keep: Array  # by word: the threshold for predicting cues at all
    buckets: int
    slots: Array  # an open hash table of (bin + 1, row, keep threshold); zeros when free
    noise: Array  # alias table over rows


def empty_table(width: int) -> CueTable:
    return CueTable(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, width), np.float32))


@helper
def find_slot(slots: Array, bin_: int) -> int:
    """The slot that holds a bin, or the free one where it would go."""
    slot = bin_ & (len(slots) - 1)
    while (slots[slot, 0] != bin_ + 1) & (slots[slot, 0] != 0):
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _list_bins(ids: Array, bounds: Array, hashes: Array, buckets: int, bins: Array) -> int:
    found = 0
    for sentence in range(len(bounds) - 1):
        start, end = bounds[sentence], bounds[sentence + 1]
        for at in range(start, end):
            for cue in range(CUES):
                bins[found] = cue_bin(ids, start, end, at, cue, hashes, buckets)
                found += (bins[found] >= 0) & (ids[at] >= 0)
    return found


def list_bins(chunk: Chunk, hashes: Array, buckets: int) -> Array:
    bins = np.empty(CUES * len(chunk.ids), np.int32)
    return bins[: _list_bins(*chunk, hashes, buckets, bins)]


@kernel
def _tally(bins: Array, counts: Array) -> None:
    for i in range(len(bins)):
        prefetch(counts, bins[min(i + 24, len(bins) - 1)], 0)
        count_one(counts, bins[i])


def _count_bins(
    hashes: Array, buckets: int, least: int, chunks: Iterable[Chunk], shard: int
) -> sparse.csr_array:
    """One row, with the count of each bin that occurs `least` times or more."""
    chunks = iter(chunks)
    start = next(batched(chunks, long := buckets // 32 + 1), [])
    if sum(len(chunk.ids) for chunk in start) < long:  # quicker to sort than a table is to clear
        found = [list_bins(chunk, hashes, buckets) for chunk in start]
        bins, totals = np.unique(np.concatenate([np.zeros(0, int), *found]), return_counts=True)
        bins, totals = bins[totals >= least], totals[totals >= least]
    else:
        counts = np.zeros(buckets, np.uint32)
        deque(stream(lambda c: _tally(list_bins(c, hashes, buckets), counts), chain(start, chunks)))
        bins = np.flatnonzero(counts >= least)
        totals = counts[bins].astype(np.int64)
    return sparse.csr_array((totals, bins.astype(np.int32), [0, len(bins)]), (1, buckets))


@kernel
def _fill_slots(bins: Array, keep: Array, slots: Array) -> None:
    for row in range(len(bins)):
        slot = find_slot(slots, bins[row])
        slots[slot, 0], slots[slot, 1], slots[slot, 2] = bins[row] + 1, row, keep[row]


def room_in(table: CueTable, words: int) -> int:
    return max(0, min(words, MAX_ROWS) - len(table.bins))


def grow_table(table: CueTable, chunks: Iterable[Chunk], hashes: Array, buckets: int) -> CueTable:
    """Count the cues of a text, and give rows to the commonest bins. Trained rows are kept."""
    least = 1 if isinstance(chunks, Scattered) else MIN_COUNT  # the shards' counts may add up
    found = fold(chunks, partial(_count_bins, hashes, buckets, least), operator.add)
    bins, counts = (each[found.data >= MIN_COUNT] for each in (found.indices, found.data))
    _, old, seen = np.intersect1d(table.bins, bins, assume_unique=True, return_indices=True)
    new = np.delete(np.arange(len(bins)), seen)
    new = new[np.argsort(-counts[new], kind="stable")[: room_in(table, len(hashes))]]

    all_counts = np.concatenate([table.counts, counts[new]])
    all_counts[old] += counts[seen]
    order = np.argsort(-all_counts, kind="stable")
    vectors = np.zeros((len(order), table.vectors.shape[1]), np.float32)
    vectors[np.argsort(order)[: len(table.bins)]] = table.vectors
    return CueTable(np.concatenate([table.bins, bins[new]])[order], all_counts[order], vectors)


def rows_among(table: CueTable, bins: Array) -> Array:
    """The rows of those bins that have one, and a few more. It needs no index of the table."""
    marks = np.zeros(2**18, bool)
    marks[bins & (len(marks) - 1)] = True
    return np.flatnonzero(marks.take(table.bins & (len(marks) - 1)))


def index_cues(
    table: CueTable,
    hashes: Array,
    counts: Array,
    buckets: int,
    noise: Array,
    words: Array | slice = ALL,
    rows: Array | slice = ALL,
) -> CueIndex:
    """For some `words`, which have `hashes`, and some `rows`, which have `noise` as weights."""
    keep = keep_thresholds(counts, TARGET_SAMPLE, words)
    keep, bins = np.maximum(keep, np.uint32(LEAST_KEPT * ALWAYS)), np.array(table.bins[rows])
    slots = np.zeros((4 << len(bins).bit_length(), 3), np.uint32)
    _fill_slots(bins, keep_thresholds(table.counts, SAMPLE, rows), slots)
    return CueIndex(hashes, keep, buckets, slots, alias_table(noise))
