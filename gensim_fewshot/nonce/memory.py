"""The Mem2Vec memory (Sun, Wang and Zong 2018, section 3). Numbers refer to its equations."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._util.jit import Array
from .._util.linalg import blend, dots, nearest, softmax, unit
from ..corpus.contexts import Contexts
from .space import Space

# The paper gives none of these. They were tuned on the training splits of Nonce and Chimeras.
NEIGHBOURS = 32  # k
THRESHOLD = 0.7  # beta
MIX = 0.1  # alpha
TRAINING_TEMPERATURE = 0.001
ADAPTATION_TEMPERATURE = 0.003

_BATCH = 512


@dataclass
class Memory:
    """The filled slots. A key is a prototype of contexts, and its value the word they surround.

    Values are kept as rows, so they stay current while the vectors train.
    """

    keys: Array
    rows: Array
    ages: Array

    @classmethod
    def empty(cls, width: int) -> "Memory":
        return cls(np.zeros((0, width), np.float32), np.zeros(0, np.int64), np.zeros(0, np.int64))

    def select(self, slots: Array) -> "Memory":
        return Memory(self.keys[slots], self.rows[slots], self.ages[slots])

    def youngest(self, size: int) -> "Memory":
        return self.select(np.sort(np.argsort(self.ages, kind="stable")[:size]))


def attention(scores: Array, width: int, temperature: float) -> Array:
    """Equations 3 and 4, over the slots that equations 1 and 2 (`nearest`) found."""
    return softmax(scores / np.float32(np.sqrt(width) * temperature))


def adapt(contexts: Array, keys: Array, scores: Array, temperature: float) -> Array:
    """Equation 10: mix each unit context with the read of its nearest keys."""
    read = blend(attention(scores, contexts.shape[1], temperature), keys)
    return MIX * read + (1 - MIX) * contexts


def consistency(key_reads: Array, value_reads: Array, contexts: Array, targets: Array) -> Array:
    """The gradient of equation 5 with respect to each context. The target's is its negative."""
    relations = key_reads - value_reads
    return relations * (0.5 - 0.5 * np.tanh(dots(relations, contexts - targets) / 2))[:, None]


def write(
    memory: Memory, size: int, queries: Array, rows: Array, slots: Array, agree: Array
) -> None:
    """Store a batch. Query i found `slots[i]`, whose values match its target where `agree[i]`."""
    memory.ages += len(queries)
    asker, place = np.nonzero(agree)
    moved = np.unique(slots[asker, place])
    np.add.at(memory.keys, slots[asker, place], queries[asker])
    memory.keys[moved], memory.ages[moved] = unit(memory.keys[moved]), 0  # equation 8

    novel = np.flatnonzero(~agree.any(axis=1))[-size:]
    free = min(len(novel), size - len(memory.rows))
    if free > 0:  # an unused slot is the oldest of all
        memory.keys = np.pad(memory.keys, ((0, free), (0, 0)))
        memory.rows = np.pad(memory.rows, (0, free))
        memory.ages = np.pad(memory.ages, (0, free), constant_values=2**62)
    oldest = np.argsort(-memory.ages, kind="stable")[: len(novel)]
    memory.keys[oldest], memory.rows[oldest] = queries[novel], rows[novel]  # equation 9
    memory.ages[oldest] = 0


def accumulate(
    memory: Memory,
    size: int,
    space: Space,
    examples: Contexts,
    targets: Array,
    rates: Array | None = None,
) -> None:
    """Read and write with one occurrence of each of `targets`, a batch at a time.

    With `rates`, one for each word, the vectors also take a step up the consistency term.
    """
    means = space.additive(examples, np.full(len(targets), -1))
    usable = np.flatnonzero(means.any(axis=1))
    least = 1 if len(memory.rows) > _BATCH else 8  # a new memory must be written before it is read
    for batch in np.array_split(usable, max(len(usable) // _BATCH, least)):
        queries, rows = unit(means[batch]), targets[batch]
        slots, scores = nearest(queries, memory.keys, NEIGHBOURS)
        values, own = (
            unit(space.rows(memory.rows[slots]) - space.centre),
            space.rows(rows) - space.centre,
        )
        if rates is not None:
            weights = attention(scores, queries.shape[1], TRAINING_TEMPERATURE)
            reads = blend(weights, memory.keys[slots]), blend(weights, values)
            _ascend(
                space, examples.select(batch), rows, consistency(*reads, means[batch], own), rates
            )
        write(memory, size, queries, rows, slots, dots(values, unit(own)[:, None]) > THRESHOLD)


def _ascend(space: Space, examples: Contexts, rows: Array, slopes: Array, rates: Array) -> None:
    """Pass each context's gradient to its words by weight, and the reverse to its target."""
    words, groups = examples.tokens()
    weights = space.weights[words] / np.bincount(groups, space.weights[words])[groups]
    words, groups = np.concatenate([words, rows]), np.concatenate([groups, np.arange(len(rows))])
    weights = np.concatenate([weights, -np.ones(len(rows))]) * rates[words]
    moved, local = np.unique(words, return_inverse=True)
    spread = sparse.coo_array(
        (weights.astype(np.float32), (local, groups)), (len(moved), len(rows))
    )
    space.vectors[moved] += spread @ slopes
