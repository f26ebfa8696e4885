"""Exchange clustering: move each word in turn to the class where Brown's objective is highest.

With N the class bigram counts and f(n) = n log n, the objective is, up to constants,
sum f(N[a, b]) - sum f(row totals) - sum f(column totals). A word's move changes only the cells of
the classes that it meets, so one word costs (classes that it meets) x (classes).
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._util.jit import Array, helper, kernel
from .._util.progress import progress_bar
from .bigrams import Neighbours, class_bigrams, neighbours

_RUN = 2048  # words between looks at the progress bar and at Ctrl-C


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


@kernel
def score_classes(tables: Tables, met: Met, loops: float, gains: Array) -> None:
    """gains[c] is the rise in the objective if a word that is in no class joins c."""
    size = len(gains)
    for c in range(size):
        gains[c] = 0
    for side in range(2):
        added, totals = np.float32(met.totals[side]), tables.totals[side]
        if added > 0:
            for c in range(size):
                gains[c] -= growth(np.float32(totals[c]), added)
        for other in met.classes[side, : met.sizes[side]]:
            added, row = np.float32(met.counts[side, other]), tables.rounded[side, other]
            for c in range(size):
                gains[c] += growth(row[c], added)
    # The cell (c, c) takes both sides and the loops at once, and was counted a side at a time.
    for i in range(size if loops else met.sizes[0]):
        c = i if loops else met.classes[0, i]
        if c >= size:  # the class of unplaced words, which none may join
            continue
        cell = tables.rounded[0, c, c]
        after, before = np.float32(met.counts[0, c]), np.float32(met.counts[1, c])
        if before + loops > 0:
            gains[c] += growth(cell + after, np.float32(before + loops))
        if before > 0:
            gains[c] -= growth(cell, before)


@kernel
def exchange(
    words: Array,
    sides: tuple[Neighbours, Neighbours],
    classes: Array,
    members: Array,
    tables: Tables,
    met: Met,
    gains: Array,
) -> None:
    """Move each of `words` to its best class.

    The classes to choose from are the first len(gains). A later one holds words still unplaced.
    """
    for word in words:
        own = classes[word]
        placed = own < len(gains)
        if placed and members[own] == 1:
            continue  # no class may become empty
        loops = gather(word, sides, classes, met)
        shift(tables, met, loops, own, -1)
        score_classes(tables, met, loops, gains)
        best = own if placed else 0
        top = gains[best]
        for c in range(len(gains)):
            if gains[c] > top:
                best, top = c, gains[c]
        shift(tables, met, loops, best, 1)
        classes[word] = best
        members[own] -= 1
        members[best] += 1
        for side in range(2):
            for other in met.classes[side, : met.sizes[side]]:
                met.counts[side, other] = 0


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
    met, gains = make_met(size + 1), np.zeros(size, np.float32)
    stages = [size << doubling for doubling in range(1, 5) if size << doubling < words]
    ends = [*stages, *[words] * passes]
    runs = [np.arange(at, min(at + _RUN, end)) for end in ends for at in range(0, end, _RUN)]
    for run in progress_bar(runs, "exchanging", len(runs), progress):
        exchange(run, sides, classes, members, tables, met, gains)
    return classes


def best_class(tables: Tables, following: Array, preceding: Array) -> int:
    """The class for a word that is in none, given the classes of its neighbours."""
    size = tables.totals.shape[1]
    met, gains = make_met(size), np.zeros(size, np.float32)
    for side, others in enumerate([following, preceding]):
        distinct, counts = np.unique(others, return_counts=True)
        met.counts[side, distinct], met.classes[side, : len(distinct)] = counts, distinct
        met.sizes[side], met.totals[side] = len(distinct), len(others)
    score_classes(tables, met, 0.0, gains)
    return int(gains.argmax())
