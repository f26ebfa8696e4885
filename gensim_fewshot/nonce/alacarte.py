"""À la carte embedding (Khodak et al. 2018): a linear map from mean context to word."""

import operator
from collections.abc import Iterable
from functools import partial

import numpy as np

from .._util.jit import Array
from ..corpus.chunks import Chunk
from ..corpus.contexts import Contexts, locate_slots, pick_slots
from ..corpus.passes import batched, fold, with_dice
from .network import ridge
from .parts import Part
from .space import Space, add_contexts, sum_contexts

WINDOW, MIN_COUNT = 5, 1_000
_PENALTY = 1e-4  # only enough to keep the regression stable
_OCCURRENCES = 1_000  # of each word, at most
_MOST_WORDS = 30_000  # far more than the map has rows
_BATCH = 2**20  # tokens that a thread sums by itself


def learn(
    space: Space, chunks: Iterable[Chunk], counts: Array, random: np.random.Generator
) -> Part:
    """Regress common words on their contexts. A small text lowers the bar for "common"."""
    width, used = space.vectors.shape[1], np.flatnonzero(counts)
    local = np.full(len(counts) + 1, -1, np.int32)
    local[used] = np.arange(len(used))
    wanted = max(min(int(np.count_nonzero(counts >= MIN_COUNT)), _MOST_WORDS), 10 * width)
    targets = np.argsort(-counts[used], kind="stable")[:wanted]
    chances, owners = np.zeros(len(used), np.float32), np.zeros(len(used), np.int64)
    chances[targets] = _OCCURRENCES / counts[used[targets]]
    owners[targets] = np.arange(len(targets))
    table, seed = space.table(used), int(random.integers(2**62))
    both = fold(chunks, partial(_sum, table, local, chances, owners, seed), operator.add)
    sums, totals = both[:, :-1], both[:, -1]
    transform = ridge(sums / np.maximum(totals, 1)[:, None], table[targets], _PENALTY)
    return Part("alacarte", {"transform": transform}, {"window": WINDOW, "min_count": MIN_COUNT})


def _sum(
    table: Array,
    local: Array,
    chances: Array,
    owners: Array,
    seed: int,
    chunks: Iterable[Chunk],
    shard: int,
) -> Array:
    """For each target, the sum of its contexts' vectors, and in a last column their number."""
    ones, size = np.ones(len(table), np.float32), np.count_nonzero(chances)

    def add_up(batch: list[Chunk], random: np.random.Generator) -> Array:
        sums, totals = np.zeros((size, table.shape[1]), np.float32), np.zeros(size, np.float32)
        for rows, bounds in batch:
            ids = local.take(rows)
            slots = pick_slots(ids, chances, random)
            places = locate_slots(slots, bounds, WINDOW)
            add_contexts(table, ones, (ids, places, owners[ids[slots]]), sums, totals)
        return np.column_stack([sums, totals])

    nothing = np.zeros((size, table.shape[1] + 1), np.float32)
    return sum(with_dice(add_up, batched(chunks, _BATCH), seed, shard), nothing)


def infer(part: Part, space: Space, contexts: Contexts) -> Array:
    """Like the paper, this reads whole example sentences, though it was fitted on windows."""
    rows, local = space.compact(contexts)
    sums, _ = sum_contexts(space.rows(rows), np.ones(len(rows), np.float32), local)
    return sums @ part.arrays["transform"]
