"""For many words at once: the mean of their contexts, and how noisy that is."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .._util.jit import Array
from .._util.linalg import dots, unit
from ..corpus.chunks import offsets, spans
from ..corpus.contexts import locate_slots, pick_slots
from ..nonce.space import add_contexts

_OCCURRENCES = 600  # of a word, at most; past this, topics blur its mean more than chance does
_SHAPE_UNITS = 150  # that show the shape of a word's noise


class Profiles(NamedTuple):
    """An entry for each word. Its noise is the covariance of its mean."""

    means: Array
    units: Array  # how many independent pieces of evidence there are
    noise: Array  # the trace
    samples: list[Array]  # rows whose outer products add up to about the whole of it


class Occurrences:
    """A sample of the places of some words in a text."""

    def __init__(
        self, chunks: Iterable[tuple[Array, Array]], counts: Array, words: Array, window: int
    ) -> None:
        random, chances = np.random.default_rng(1), np.zeros(len(counts), np.float32)
        chances[words] = _OCCURRENCES / counts[words]
        texts, ends, slots = [np.zeros(0, np.int32)], [np.zeros(1, int)], [np.zeros(0, int)]
        for ids, bounds in chunks:
            slots.append(pick_slots(ids, chances, random) + ends[-1][-1])
            ends.append(bounds[1:] + ends[-1][-1] if len(bounds) > 1 else ends[-1][-1:])
            texts.append(ids)
        self._ids, self._bounds, self._window = np.concatenate(texts), np.concatenate(ends), window
        numbers = np.zeros(len(counts), np.int64)
        numbers[words] = np.arange(len(words))
        found = np.concatenate(slots)
        owners = numbers[self._ids[found]]
        self._slots = np.sort(owners << 40 | found) & (2**40 - 1)
        self._starts = offsets(np.bincount(owners, minlength=len(words)))

    def _openings(self, words: Array, bursts: bool) -> tuple[Array, Array, Array]:
        """The words' places, which of those open a unit, and how many units each word has."""
        sizes = self._starts[words + 1] - self._starts[words]
        slots = self._slots[spans(self._starts[words], sizes)]
        places = locate_slots(slots, self._bounds, self._window)
        opens = np.diff(np.searchsorted(self._bounds, slots, "right"), prepend=-1) != 0
        if bursts:  # a stretch of text, which ends where the word is absent if it soon is
            size = int(np.clip(len(self._ids) // 1000, 200, 5000))
            apart = (np.diff(slots // size, prepend=-1) != 0) & (
                np.diff(slots, prepend=0) > size // 2
            )
            opens &= apart | (np.diff(slots // (4 * size), prepend=-1) != 0)
        opens[offsets(sizes)[:-1][sizes > 0]] = True
        return places, opens, np.diff(offsets(opens)[offsets(sizes)])

    def burstiness(self, words: Array) -> Array:
        """How many lines of each word there are to a burst."""
        lines, bursts = (self._openings(words, each)[2] for each in (False, True))
        return lines / np.maximum(bursts, 1)

    def profiles(self, words: Array, table: Array, bursts: bool) -> Profiles:
        """A unit is a line or, with `bursts`, all of a word's lines that stand together."""
        means = np.zeros((len(words), table.shape[1]), np.float32)
        result = Profiles(means, np.zeros(len(words), int), np.zeros(len(words)), [])
        for i, vectors in enumerate(self._units(words, table, bursts)):
            result.units[i] = count = len(vectors)
            means[i] = vectors.sum(axis=0) / max(count, 1)
            vectors -= means[i]
            result.noise[i] = dots(vectors, vectors).sum() / max(count * (count - 1), 1)
            some = vectors[:: -(-max(count, 1) // _SHAPE_UNITS)]
            result.samples.append(some * np.float32(max(len(some) * (count - 1), 1) ** -0.5))
        return result

    def _units(self, words: Array, table: Array, bursts: bool) -> Iterator[Array]:
        """For each word, the direction of its context in each of its units that has one."""
        places, opens, units = self._openings(words, bursts)
        sums = np.zeros((units.sum(), table.shape[1]), np.float32)
        totals, ones = np.zeros(len(sums), np.float32), np.ones(len(table), np.float32)
        add_contexts(table, ones, (self._ids, places, np.cumsum(opens) - 1), sums, totals)
        bounds = offsets(totals > 0)[offsets(units)]
        sums = sums if totals.all() else sums[totals > 0]
        sums = unit(sums)  # so that a few set phrases cannot outweigh the rest
        return iter(np.split(sums, bounds[1:-1]))


def shape_of(samples: Array) -> tuple[float, float]:
    """The traces of the square and of the cube of the noise, from its samples."""
    products = samples @ samples.T
    np.fill_diagonal(products, 0)  # a sample agrees with itself, which says nothing of the noise
    return float(np.vdot(products, products)), float(np.vdot(products @ products, products))
