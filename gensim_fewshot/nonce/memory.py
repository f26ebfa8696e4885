"""The Mem2Vec memory (Sun, Wang and Zong 2018, section 3). Numbers refer to its equations."""

from dataclasses import asdict, dataclass

import numpy as np
from scipy import sparse

from .._util.jit import Array
from .._util.linalg import blend, dots, nearest, softmax, unit
from ..corpus.contexts import Contexts
from .parts import Fit, Part
from .settings import MemorySettings
from .space import Space

DEFAULT_SIZE, MAX_SIZE = 20_000, 10_000_000
_BATCH = 512


def check_size(size: int) -> None:
    if not 1 <= size <= MAX_SIZE:
        raise ValueError(f"memory_size must be between 1 and {MAX_SIZE:,}, not {size}.")


@dataclass
class Memory:
    """The filled slots. A key is a prototype of contexts, and its value the word they surround.

    Values are kept as rows, so they stay current while the vectors train.
    """

    keys: Array
    rows: Array
    ages: Array
    size: int
    settings: MemorySettings

    @classmethod
    def resume(cls, fit: Fit, space: Space, size: int, settings: MemorySettings) -> "Memory":
        """A copy of a fit's memory, or an empty one."""
        if "memory" in fit:
            return cls(**fit.within(size)["memory"].arrays, size=size, settings=settings)
        keys, none = np.zeros((0, space.vectors.shape[1]), np.float32), np.zeros(0, np.int64)
        return cls(keys, none, none, size, settings)

    def part(self) -> Part:
        arrays = {"keys": self.keys, "rows": self.rows, "ages": self.ages}
        return Part("memory", arrays, asdict(self.settings))


def search(queries: Array, keys: Array, rows: Array, k: int, own: Array) -> tuple[Array, Array]:
    """Equations 1 and 2: the k nearest slots and their cosines; -inf for one that holds own[i]."""
    slots, scores = nearest(queries, keys, k)
    return slots, np.where(rows[slots] == own[:, None], np.float32(-np.inf), scores)


def attention(scores: Array, width: int, temperature: float) -> Array:
    """Equations 3 and 4, over the nearest slots."""
    return softmax(scores / np.float32(np.sqrt(width) * temperature))


def adapt(part: Part, contexts: Array, own: Array) -> Array:
    """Equation 10: mix each unit context with the read of its nearest keys."""
    keys, settings = part.arrays["keys"], MemorySettings(**part.settings)
    slots, scores = search(contexts, keys, part.arrays["rows"], settings.neighbours, own)
    weights = attention(scores, contexts.shape[1], settings.adaptation_temperature)
    return settings.mix * blend(weights, keys[slots]) + (1 - settings.mix) * contexts


def consistency(key_reads: Array, value_reads: Array, contexts: Array, targets: Array) -> Array:
    """The gradient of equation 5 with respect to each context. The target's is its negative."""
    relations = key_reads - value_reads
    return relations * (0.5 - 0.5 * np.tanh(dots(relations, contexts - targets) / 2))[:, None]


def write(memory: Memory, queries: Array, rows: Array, slots: Array, agree: Array) -> None:
    """Store a batch. Query i found `slots[i]`, whose values match its target where `agree[i]`."""
    memory.ages += len(queries)
    asker, place = np.nonzero(agree)
    moved = np.unique(slots[asker, place])
    np.add.at(memory.keys, slots[asker, place], queries[asker])
    memory.keys[moved], memory.ages[moved] = unit(memory.keys[moved]), 0  # equation 8

    novel = np.flatnonzero(~agree.any(axis=1))[-memory.size :]
    free = min(len(novel), memory.size - len(memory.rows))
    if free > 0:  # an unused slot is the oldest of all
        memory.keys = np.pad(memory.keys, ((0, free), (0, 0)))
        memory.rows = np.pad(memory.rows, (0, free))
        memory.ages = np.pad(memory.ages, (0, free), constant_values=2**62)
    oldest = np.argsort(-memory.ages, kind="stable")[: len(novel)]
    memory.keys[oldest], memory.rows[oldest] = queries[novel], rows[novel]  # equation 9
    memory.ages[oldest] = 0


def accumulate(
    memory: Memory, space: Space, examples: Contexts, targets: Array, rates: Array | None
) -> None:
    """Read and write with one occurrence of each of `targets`, a batch at a time.

    With `rates`, one for each word, the vectors also take a step up the consistency term.
    """
    means = space.additive(examples, np.full(len(targets), -1))
    usable = np.flatnonzero(means.any(axis=1))
    least = 1 if len(memory.rows) > _BATCH else 8  # a new memory must be written before it is read
    for batch in np.array_split(usable, max(len(usable) // _BATCH, least)):
        queries, rows = unit(means[batch]), targets[batch]
        slots, scores = nearest(queries, memory.keys, memory.settings.neighbours)
        values = unit(space.rows(memory.rows[slots]) - space.centre)
        own = space.rows(rows) - space.centre
        if rates is not None:
            weights = attention(scores, queries.shape[1], memory.settings.training_temperature)
            reads = blend(weights, memory.keys[slots]), blend(weights, values)
            slopes = consistency(*reads, means[batch], own)
            _ascend(space, examples.select(batch), rows, slopes, rates)
        agree = dots(values, unit(own)[:, None]) > memory.settings.threshold
        write(memory, queries, rows, slots, agree)


def _ascend(space: Space, examples: Contexts, rows: Array, slopes: Array, rates: Array) -> None:
    """Pass each context's gradient to its words by weight, and the reverse to its target."""
    words, groups = examples.tokens()
    weights = space.weights[words] / np.bincount(groups, space.weights[words])[groups]
    words, groups = np.concatenate([words, rows]), np.concatenate([groups, np.arange(len(rows))])
    weights = np.concatenate([weights, -np.ones(len(rows))]) * rates[words]
    moved, local = np.unique(words, return_inverse=True)
    shape = len(moved), len(rows)
    spread = sparse.coo_array((weights.astype(np.float32), (local, groups)), shape)
    space.vectors[moved] += spread @ slopes
