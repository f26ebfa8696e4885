"""À la carte embedding (Khodak et al. 2018): a linear map from mean context to word."""

from collections.abc import Iterable

import numpy as np

from .._util.jit import Array
from ..corpus.chunks import Chunk
from ..corpus.contexts import Contexts, locate_slots, pick_slots
from .network import ridge
from .parts import Part
from .space import Space, add_contexts, sum_contexts

WINDOW, MIN_COUNT = 5, 1_000
_PENALTY = 1e-4  # only enough to keep the regression stable
_OCCURRENCES = 1_000  # of each word, at most


def learn(
    space: Space, chunks: Iterable[Chunk], counts: Array, random: np.random.Generator
) -> Part:
    """Regress common words on their contexts. A small text lowers the bar for "common"."""
    width, used = space.vectors.shape[1], np.flatnonzero(counts)
    local = np.full(len(counts) + 1, -1, np.int32)
    local[used] = np.arange(len(used))
    wanted = max(np.count_nonzero(counts >= MIN_COUNT), 10 * width)
    targets = np.argsort(-counts[used], kind="stable")[:wanted]
    chances, owners = np.zeros(len(used), np.float32), np.zeros(len(used), np.int64)
    chances[targets] = _OCCURRENCES / counts[used[targets]]
    owners[targets] = np.arange(len(targets))
    table, ones = space.rows(used), np.ones(len(used), np.float32)
    sums, totals = np.zeros((len(targets), width), np.float32), np.zeros(len(targets), np.float32)
    for rows, bounds in chunks:
        ids = local.take(rows)
        slots = pick_slots(ids, chances, random)
        places = locate_slots(slots, bounds, WINDOW)
        add_contexts(table, ones, (ids, places, owners[ids[slots]]), sums, totals)
    transform = ridge(sums / np.maximum(totals, 1)[:, None], table[targets], _PENALTY)
    return Part("alacarte", {"transform": transform}, {"window": WINDOW, "min_count": MIN_COUNT})


def infer(part: Part, space: Space, contexts: Contexts) -> Array:
    """Like the paper, this reads whole example sentences, though it was fitted on windows."""
    rows, local = space.compact(contexts)
    sums, _ = sum_contexts(space.rows(rows), np.ones(len(rows), np.float32), local)
    return sums @ part.arrays["transform"]
