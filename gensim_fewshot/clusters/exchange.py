"""Exchange clustering: move each word in turn to the class where Brown's objective is highest.

With N the class bigram counts and f(n) = n log n, the objective is, up to constants,
sum f(N[a, b]) - sum f(row totals) - sum f(column totals). A word's move changes only the cells of
the classes that it meets, so one word costs (classes that it meets) x (classes).

Threads find the best class for each word of a batch. Those moves are then made in turn, each only
if it still helps.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._util.jit import Array, helper, kernel
from .._util.progress import progress_bar
from .._util.threads import allowed, parallel, slices
from .bigrams import Neighbours, class_bigrams, neighbours

_LEAST, _MOST = (
    64,
    8192,
)  # words in a batch. Rarer words change the tables less, so more go at once.


class Tables(NamedTuple):
    """Class bigram counts. Each has two sides: 0 for what follows a class, 1 for what precedes.

    pairs[side, other, c] is how often class c has class `other` on that side. Both sides are
    stored, so that scoring every c reads a contiguous row.
    """

    pairs: Array
    totals: Array  # (side, class)
    rounded: Array  # `pairs` in float32, which scoring reads at twice the speed


class Met(NamedTuple):
    """The classes that one word meets. Scratch space, zero between words."""

    counts: Array  # (side, class)
    classes: Array  # (side, i) for i < sizes[side]
    sizes: Array
    totals: Array  # (side,) all the word's bigrams, those with itself too


class State(NamedTuple):
    sides: tuple[Neighbours, Neighbours]
    classes: Array  # by word
    members: Array  # by class: how many words it has
    tables: Tables


def make_tables(table: Array) -> Tables:
    pairs = np.ascontiguousarray(np.stack([table.T, table]))
    return Tables(pairs, pairs.sum(axis=1), pairs.astype(np.float32))


def make_met(size: int) -> Met:
    classes, sizes = np.zeros((2, size + 1), np.int64), np.zeros(2, np.int64)
    return Met(np.zeros((2, size)), classes, sizes, np.zeros(2))


@helper
def _log_series(z: Any) -> Any:
    """log((1 + z) / (1 - z)), for |z| < 0.18."""
    return z * (np.float32(2) + z * z * (np.float32(2 / 3) + z * z * np.float32(0.4)))


@helper
def growth(count: Any, added: Any) -> Any:
    """f(count + added) - f(count), for added > 0, in float32 without cancellation."""
    new = count + added
    z = added / (new + count)  # the series gives log(new / count) where the plain log would cancel
    ratio = _log_series(z) if z < np.float32(0.17) else fast_log(new / max(count, np.float32(1)))
    return added * fast_log(new) + count * ratio


@helper
def fast_log(x: Any) -> Any:
    """log(x) within 2e-6, from arithmetic alone so that loops over it vectorise."""
    bits = np.float32(x).view(np.int32)
    # The offset makes the mantissa span sqrt(2) ** +-1.
    exponent = np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23)
    mantissa = np.int32(bits - np.int32(exponent << np.int32(23))).view(np.float32)
    series = _log_series((mantissa - np.float32(1)) / (mantissa + np.float32(1)))
    return np.float32(np.int32(exponent)) * np.float32(0.6931471805599453) + series


@helper
def gather(word: int, sides: tuple[Neighbours, Neighbours], classes: Array, met: Met) -> float:
    """Fill `met`, and return how often the word follows itself."""
    loops = 0.0
    for side in range(2):
        near, size, total = sides[side], 0, 0.0
        for i in range(near.starts[word], near.starts[word + 1]):
            total += near.counts[i]
            if near.words[i] == word:
                loops = near.counts[i]
            else:
                other = classes[near.words[i]]
                met.classes[side, size] = other
                size += met.counts[side, other] == 0
                met.counts[side, other] += near.counts[i]
        met.sizes[side], met.totals[side] = size, total
    return loops


@helper
def shift(tables: Tables, met: Met, loops: float, own: int, sign: int) -> None:
    """Add a word's bigrams to class `own`, or with a sign of -1 take them out."""
    for side in range(2):
        tables.pairs[side, own, own] += sign * loops
        tables.totals[side, own] += sign * met.totals[side]
        for other in met.classes[side, : met.sizes[side]]:
            tables.pairs[side, other, own] += sign * met.counts[side, other]
            tables.pairs[1 - side, own, other] += sign * met.counts[side, other]
            tables.rounded[side, other, own] = tables.pairs[side, other, own]
            tables.rounded[1 - side, own, other] = tables.pairs[1 - side, own, other]
    tables.rounded[0, own, own] = tables.rounded[1, own, own] = tables.pairs[0, own, own]


@helper
def _without(
    tables: Tables, met: Met, loops: float, own: int, side: int, other: int, c: int
) -> Any:
    """A cell as it would be without a word of class `own`."""
    mine = (c == own) * met.counts[side, other] + (other == own) * met.counts[1 - side, c]
    return np.float32(tables.pairs[side, other, c] - mine - (c == own and other == own) * loops)


@kernel
def score_classes(
    tables: Tables, met: Met, loops: float, own: int, first: int, gains: Array
) -> None:
    """gains[i] is the rise in the objective if a word, once out of class `own`, joins first + i."""
    size = len(gains)
    for i in range(size):
        gains[i] = 0
    for side in range(2):
        added, totals = np.float32(met.totals[side]), tables.totals[side, first:]
        if added > 0:
            for i in range(size):
                gains[i] -= growth(
                    np.float32(totals[i] - (first + i == own) * met.totals[side]), added
                )
        for other in met.classes[side, : met.sizes[side]]:
            added, row = np.float32(met.counts[side, other]), tables.rounded[side, other, first:]
            before = gains[own - first] if first <= own < first + size else np.float32(0)
            if other == own:  # the word's own bigrams are all along this row
                cells, mine = tables.pairs[side, other, first:], met.counts[1 - side, first:]
                for i in range(size):
                    gains[i] += growth(np.float32(cells[i] - mine[i]), added)
            else:
                for i in range(size):
                    gains[i] += growth(row[i], added)
            if first <= own < first + size:
                cell = _without(tables, met, loops, own, side, other, own)
                gains[own - first] = before + growth(cell, added)
    # The cell (c, c) takes both sides and the loops at once, and was counted a side at a time.
    for i in range(size if loops else met.sizes[0]):
        c = first + i if loops else met.classes[0, i]
        if not first <= c < first + size:
            continue
        cell = _without(tables, met, loops, own, 0, c, c)
        after, before = np.float32(met.counts[0, c]), np.float32(met.counts[1, c])
        if before + loops > 0:
            gains[c - first] += growth(cell + after, np.float32(before + loops))
        if before > 0:
            gains[c - first] -= growth(cell, before)


@helper
def _clear(met: Met) -> None:
    for side in range(2):
        for other in met.classes[side, : met.sizes[side]]:
            met.counts[side, other] = 0


@kernel
def propose(state: State, words: Array, met: Met, gains: Array, choices: Array) -> None:
    """Find each word's best among the first len(gains) classes. The next holds unplaced words."""
    for i in range(len(words)):
        own: Any = np.int64(state.classes[words[i]])
        loops = gather(words[i], state.sides, state.classes, met)
        score_classes(state.tables, met, loops, own, 0, gains)
        best = own if own < len(gains) else 0
        top = gains[best]
        for c in range(len(gains)):
            if gains[c] > top:
                best, top = c, gains[c]
        choices[i] = best
        _clear(met)


@kernel
def move(state: State, words: Array, met: Met, gains: Array, choices: Array) -> None:
    sides, classes, members, tables = state
    for i in range(len(words)):
        own: Any = np.int64(classes[words[i]])
        best = choices[i]
        placed = own < len(gains)
        if best == own or (placed and members[own] == 1):  # no class may become empty
            continue
        loops = gather(words[i], sides, classes, met)
        if placed:
            score_classes(tables, met, loops, own, own, gains[:1])
            score_classes(tables, met, loops, own, best, gains[1:2])
        if not placed or gains[1] > gains[0]:
            shift(tables, met, loops, own, -1)
            shift(tables, met, loops, best, 1)
            classes[words[i]] = best
            members[own] -= 1
            members[best] += 1
        _clear(met)


def _exchange(state: State, words: Array, size: int) -> None:
    def choose(some: slice) -> None:
        propose(state, words[some], make_met(size + 1), np.zeros(size, np.float32), choices[some])

    choices = np.zeros(len(words), np.int64)
    parallel(choose, slices(len(words), -(-len(words) // (4 * allowed()))))
    move(state, words, make_met(size + 1), np.zeros(size, np.float32), choices)


def _batches(end: int) -> Iterator[tuple[int, int]]:
    start = 0
    while start < end:
        yield start, (start := min(start + min(max(start // 8, _LEAST), _MOST), end))


def cluster(bigrams: sparse.csr_array, size: int, passes: int, progress: bool | None) -> Array:
    """Return a class for each word. Words must be numbered by falling frequency.

    The commonest words found the classes. The rest join in stages of doubling size, and common
    words are revisited at each stage, since they are few and decide most of the objective.
    """
    words = bigrams.shape[0]
    classes = np.minimum(np.arange(words), size).astype(np.int32)
    members = np.bincount(classes, minlength=size + 1)
    tables = make_tables(class_bigrams(bigrams, classes, size + 1))
    sides = neighbours(bigrams), neighbours(bigrams.T.tocsr())
    stages = [size << doubling for doubling in range(1, 5) if size << doubling < words]
    batches = [each for end in [*stages, *[words] * passes] for each in _batches(end)]
    for batch in progress_bar(batches, "exchanging", len(batches), progress):
        _exchange(State(sides, classes, members, tables), np.arange(*batch), size)
    return classes


def best_class(tables: Tables, following: Array, preceding: Array) -> int:
    """The class for a word that is in none, given the classes of its neighbours."""
    size = tables.totals.shape[1]
    met, gains = make_met(size), np.zeros(size, np.float32)
    for side, others in enumerate([following, preceding]):
        distinct, counts = np.unique(others, return_counts=True)
        met.counts[side, distinct], met.classes[side, : len(distinct)] = counts, distinct
        met.sizes[side], met.totals[side] = len(distinct), len(others)
    score_classes(tables, met, 0.0, -1, 0, gains)
    return int(gains.argmax())
