"""The kernel's vector loads and stores escape numba's bounds check, so guard rows watch them."""

import numpy as np
import pytest
from test_kernel import rules

from gensim_fewshot.corpus.chunks import Chunk, hash_words
from gensim_fewshot.training import cues
from gensim_fewshot.training.epoch import Worker
from gensim_fewshot.training.kernel import RUN
from gensim_fewshot.training.plan import Tree
from gensim_fewshot.training.sampling import alias_table, keep_thresholds
from gensim_fewshot.training.schedule import Schedule
from gensim_fewshot.training.tables import Weights

GUARD = 32  # rows on each side
OBJECTIVES = ["words", "tree", "words cues", "words tree cues"]


def setting(seed, objectives, cbow):
    """A worker and a chunk of odd sizes. The last worker's copies end its matrices."""
    random = np.random.default_rng(seed)

    def pick(*values):
        return values[random.integers(len(values))]

    words, size = pick(2, 3, 17, 61), pick(1, 7, 15, 16, 17, 33, 100)
    negative = pick(1, 5, 6, 11, 23) if "words" in objectives else 0
    length = pick(2, 13, RUN - 1, RUN, RUN, RUN + 1, 3 * RUN)  # RUN tokens fill a plan to the brim
    ids = random.integers(pick(-1, 0, 0), words, size=length, dtype=np.int32)
    chunk = Chunk(ids, np.unique([0, *random.integers(length, size=pick(0, 0, 9)), length]))

    depths = random.integers(1, pick(2, 7, 14), size=words) * ("tree" in objectives)
    nodes = random.integers(words - 1, size=depths.sum(), dtype=np.int32)
    tree = Tree(np.cumsum([0, *depths]), nodes, random.integers(2, size=len(nodes), dtype=np.int8))
    table, hashes = cues.empty_table(size), hash_words(range(words))
    if "cues" in objectives:
        table = cues.grow_table(table, [chunk] * cues.MIN_COUNT, hashes, 1009)
    settings = rules(
        cbow=cbow,
        cbow_mean=pick(True, False),
        window=pick(1, 5, 6, 13, 1000),
        shrink_windows=pick(True, False),
        negative=negative,
        keep=keep_thresholds(np.ones(words), 0),
        locks=np.ones(words, np.float32),
        noise=alias_table(np.ones(words)),
        tree=tree,
        cues=cues.index_cues(table, hashes, np.ones(words), 1009, table.counts**0.75),
    )
    heights = [words, words * bool(negative), (words - 1) * bool(len(nodes)), len(table.bins)]
    workers, hot = pick((1, 0), (1, 0), (2, 1), (3, words))
    weights = [
        Weights(random.normal(0, 0.1, (height, size)), range(min(hot, height)), workers)
        for height in heights
    ]
    worker = Worker(workers - 1, weights, settings, Schedule(workers))
    worker.warm_up = 0
    return worker, chunk, pick(0.02, 0.02, 0.06, 0.4), size


def train_guarded(worker, chunk, alpha, filling):
    """Train with every float matrix between guard rows. Return the matrices and their guards."""
    buffers = []

    def guard(value):
        if isinstance(value, tuple):
            parts = [guard(each) for each in value]
            return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
        if np.ndim(value) != 2 or value.dtype != np.float32:
            return value
        buffers.append(np.pad(value, ((GUARD, GUARD), (0, 0)), constant_values=filling))
        return buffers[-1][GUARD:-GUARD]

    worker.tables, worker.scratch = guard((tuple(worker.tables), worker.scratch))
    worker.train(chunk, (alpha, alpha), 7)
    guards = [each[ends].ravel() for each in buffers for ends in (np.s_[:GUARD], np.s_[-GUARD:])]
    return [each[GUARD:-GUARD] for each in buffers], np.concatenate(guards)


def strays(*case, spoil=lambda worker: None):
    """Whether training wrote outside its arrays, and whether it read outside them.

    Adding to NaN leaves no trace, so writes need a run with ordinary numbers in the guards.
    """
    runs = []
    for filling in (0.125, np.nan):
        worker, chunk, alpha, size = setting(*case)
        spoil(worker)
        runs.append(train_guarded(worker, chunk, alpha, filling))
    (plain, guards), (poisoned, _) = runs
    padding = [table.rows[:, size:] for table in worker.tables]
    wrote = (guards != 0.125).any() or any(np.nan_to_num(each).any() for each in padding)
    return bool(wrote), not all(map(np.array_equal, plain, poisoned))


@pytest.mark.parametrize("cbow", [False, True])
@pytest.mark.parametrize("objectives", OBJECTIVES)
def test_training_stays_inside_its_arrays(objectives, cbow):
    for seed in range(60):
        assert strays(seed, objectives, cbow) == (False, False), f"seed {seed}"


def test_the_guards_notice_an_array_that_is_a_row_short():
    def spoil(worker):
        worker.scratch = worker.scratch._replace(pooled=worker.scratch.pooled[:1])

    def spoil_inputs(worker):
        inputs, *outputs = worker.tables
        worker.tables = [inputs._replace(rows=inputs.rows[:-1], hot_count=0), *outputs]

    assert any(strays(seed, "words", True, spoil=spoil)[0] for seed in range(10))
    assert any(all(strays(seed, "words", False, spoil=spoil_inputs)) for seed in range(10))
