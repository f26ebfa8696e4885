"""Hashed positional bigram cues (Li, Wang and de Melo 2018, sections II.A and II.B).

A word also predicts four cues: the word before, the word after, the two before and the two after.
Each is hashed into one of `buckets` bins, and only the commonest bins get an output row.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._util.jit import Array, helper, kernel
from ..corpus.chunks import Chunk
from ..corpus.cues import cue_bin
from .sampling import alias_table, keep_thresholds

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


def _count_bins(chunks: Iterable[Chunk], hashes: Array, buckets: int) -> tuple[Array, Array]:
    """The bins that occur MIN_COUNT times or more, in order, and their counts."""
    counts, waiting = None, [np.zeros(0, np.int32)]
    for chunk in chunks:
        bins = np.empty(CUES * len(chunk.ids), np.int32)
        waiting.append(bins[: _list_bins(*chunk, hashes, buckets, bins)])
        if counts is None and sum(map(len, waiting)) > buckets // 8:
            counts = np.zeros(buckets, np.uint32)  # slower to clear than a short text is to sort
        while counts is not None and waiting:
            np.add.at(counts, waiting.pop(), np.uint32(1))
    if counts is None:
        bins, totals = np.unique(np.concatenate(waiting), return_counts=True)
        return bins[totals >= MIN_COUNT], totals[totals >= MIN_COUNT]
    common = np.flatnonzero(counts >= MIN_COUNT)
    return common, counts[common].astype(np.int64)


@kernel
def _fill_slots(bins: Array, keep: Array, slots: Array) -> None:
    for row in range(len(bins)):
        slot = find_slot(slots, bins[row])
        slots[slot, 0], slots[slot, 1], slots[slot, 2] = bins[row] + 1, row, keep[row]


def grow_table(table: CueTable, chunks: Iterable[Chunk], hashes: Array, buckets: int) -> CueTable:
    """Count the cues of a text, and give rows to the commonest bins. Trained rows are kept."""
    bins, counts = _count_bins(chunks, hashes, buckets)
    _, old, seen = np.intersect1d(table.bins, bins, assume_unique=True, return_indices=True)
    room = max(0, min(len(hashes), MAX_ROWS) - len(table.bins))
    new = np.delete(np.arange(len(bins)), seen)
    new = new[np.argsort(-counts[new], kind="stable")[:room]]

    all_counts = np.concatenate([table.counts, counts[new]])
    all_counts[old] += counts[seen]
    order = np.argsort(-all_counts, kind="stable")
    vectors = np.zeros((len(order), table.vectors.shape[1]), np.float32)
    vectors[np.argsort(order)[: len(table.bins)]] = table.vectors
    return CueTable(np.concatenate([table.bins, bins[new]])[order], all_counts[order], vectors)


def index_cues(
    table: CueTable, hashes: Array, counts: Array, buckets: int, exponent: float
) -> CueIndex:
    keep = np.maximum(keep_thresholds(counts, TARGET_SAMPLE), np.uint32(LEAST_KEPT * (2**32 - 1)))
    slots = np.zeros((4 << len(table.bins).bit_length(), 3), np.uint32)
    _fill_slots(np.array(table.bins), keep_thresholds(table.counts, SAMPLE), slots)
    return CueIndex(hashes, keep, buckets, slots, alias_table(table.counts ** float(exponent)))
