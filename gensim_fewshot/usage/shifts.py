"""Which of many words are used in another sense: by two texts, or by a text and the model."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from .._util.jit import Array
from .._util.linalg import dots, row_norms, unit
from .profiles import Occurrences, Profiles, shape_of

LEAST_UNITS = 5  # on each side, or a word's noise cannot be judged
_BATCH = 512  # words
_PROBES = 300  # words, that show how the text behaves
_CAUTION = 1.1  # three moments cannot tell all of a tail, and thousands of words reach far into it
_MANY = 10  # words, from which their median shows what is usual
_SPREAD = 0.2  # of the distances that a topic causes, as a share of their median
_DISTINCT = 0.3  # of the median word's squared length; a mean context below this says little
_COMMON_SPREAD = 0.4  # of the cosines that a topic gives the commonest words
_AGREEMENT = 0.65  # a cosine that nearly all words reach in text of the model's own kind


class Shifts(NamedTuple):
    """An entry for each word. The p-value is NaN if it has too few units."""

    distances: Array
    p_values: Array
    means: list[Array]  # of its contexts, on each side


def _whitened(
    sides: list[Occurrences], size: int, table: Array, counts: Array
) -> tuple[Array, Array]:
    """A centred table in which a context's noise is even, and the way back.

    Otherwise a few directions, such as that of numbers and dates, would drown the rest.
    """
    table = table - (counts / counts.sum()).astype(np.float32) @ table
    probes = np.arange(0, size, -(-size // (4 * _PROBES)))
    samples = [each for side in sides for each in side.profiles(probes, table, False).samples]
    rows = np.concatenate([each / max(np.linalg.norm(each), 1e-20) for each in samples])
    values, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64))
    scales = (values / max(values.mean(), 1e-30) + 0.05) ** -0.5
    return (table @ (axes * scales).astype(np.float32)), (axes / scales).T.astype(np.float32)


def _profiles(side: Occurrences, words: Array, table: Array, bursts: bool) -> Profiles:
    parts = [
        side.profiles(each, table, bursts)
        for each in np.split(words, range(_BATCH, len(words), _BATCH))
    ]
    means, units, noise = (np.concatenate([part[i] for part in parts]) for i in range(3))
    return Profiles(means, units, noise, [each for part in parts for each in part.samples])


def between_texts(
    first: Occurrences, second: Occurrences, size: int, table: Array, counts: Array
) -> Shifts:
    """`table` has a row for each id of the texts, which occurs `counts` times in all."""
    table, back = _whitened([first, second], size, table, counts)
    words = np.arange(size)
    # One article can hold most of a word's lines. Try whether that matters, where it would most.
    burstiness = first.burstiness(words) + second.burstiness(words)
    probes = np.argsort(-burstiness, kind="stable")[:_PROBES]
    trial = [_profiles(side, probes, table, False) for side in (first, second)]
    excess = dots(gaps := trial[0].means - trial[1].means, gaps) / np.maximum(
        trial[0].noise + trial[1].noise, 1e-30
    )
    bursts = bool(np.median(excess) > 1.15)

    one, other = (_profiles(side, words, table, bursts) for side in (first, second))
    some = np.flatnonzero(np.minimum(one.units, other.units) >= LEAST_UNITS)
    distances, p_values = np.zeros(size), np.full(size, np.nan)
    if len(some):
        distances[some], p_values[some] = _compared(one, other, some)
    return Shifts(distances, p_values, [one.means @ back, other.means @ back])


def _compared(one: Profiles, other: Profiles, some: Array) -> tuple[Array, Array]:
    many = len(some) >= _MANY
    means = [side.means[some] for side in (one, other)]
    gaps, noise = means[0] - means[1], np.maximum(one.noise + other.noise, 1e-20)[some]
    gaps -= np.median(gaps, axis=0) * many  # what another topic does to all words
    # As a share of how distinct the word's contexts are, or set phrases would lead the list.
    sums = means[0] + means[1]
    sums -= np.median(sums, axis=0) * many
    scales = np.maximum((dots(sums, sums) + dots(gaps, gaps)) / 2 - noise, 0)
    scales += np.median(scales) / 2 + 1e-9
    distances = (dots(gaps, gaps) - noise) / scales

    shapes = [_shape_if_same(one, other, i, gap) for i, gap in zip(some, gaps, strict=True)]
    square, cube = (np.array(shapes) / noise[:, None] ** [2, 3]).T
    square = np.maximum(square, 1 / gaps.shape[1])
    # The topic also moves each word its own way, so a word must exceed what is usual.
    usual = max(float(np.median(distances)), 0) * many
    errors = np.hypot(_CAUTION * np.sqrt(2 * square) * noise / scales, _SPREAD * usual)
    # A chi-squared with the same skew, made an F since the noise is itself estimated.
    freedom = np.clip(square**3 / np.maximum(cube, 1e-30) ** 2, 1, 1 / square).clip(1)
    doubt = sum((side.noise[some] / noise) ** 2 / (side.units[some] - 1) for side in (one, other))
    ratios = 1 + (distances - usual) / errors * np.sqrt(2 / freedom)
    return distances, stats.f.sf(ratios, freedom, freedom / np.maximum(doubt, 1e-9))


def _shape_if_same(one: Profiles, other: Profiles, i: int, gap: Array) -> tuple[float, float]:
    """If the sides do not differ, the gap between them is part of a word's noise.

    That matters for a set phrase that happens to occur on one side only.
    """
    parts, total = [], one.units[i] + other.units[i]
    for side, sign in [(one, 1), (other, -1)]:
        samples, count = side.samples[i], side.units[i]
        scale = sign * (1 - count / total) / np.sqrt(len(samples) * (count - 1))
        parts.append(samples + np.float32(scale) * gap)
    return shape_of(np.concatenate(parts))


def from_model(
    side: Occurrences, vectors: Array, commonness: Array, table: Array, counts: Array
) -> Shifts:
    """Compare each word's contexts with those that its vector predicts, as other words' do."""
    size = len(vectors)
    table, back = _whitened([side], size, table, counts)
    found = _profiles(side, np.arange(size), table, True)
    if np.median(found.units) < LEAST_UNITS:  # the text is short, or is sorted by word
        found = _profiles(side, np.arange(size), table, False)
    some = np.flatnonzero(found.units >= LEAST_UNITS)
    distances, p_values = np.zeros(size), np.full(size, np.nan)
    if len(some) > 2:
        seen, noise = found.means[some] - found.means[some].mean(axis=0), found.noise[some]
        expected = _expected(unit(vectors[some]), np.linalg.inv(back), unit(seen))
        # Noise lengthens a mean, and so would lower the cosines of rare words.
        squares = np.maximum(dots(seen, seen) - noise, np.maximum(noise / 4, 1e-30))
        cosines = dots(seen, expected) / np.sqrt(squares)
        slopes = (expected - seen * (cosines / np.sqrt(squares))[:, None]) / np.sqrt(squares)[
            :, None
        ]
        errors = [
            np.linalg.norm(found.samples[i] @ slope) for i, slope in zip(some, slopes, strict=True)
        ]
        # A word that stands anywhere, as "the" does, has no contexts to disagree with.
        cosines = 1 - (1 - cosines) * np.minimum(squares / (_DISTINCT * np.median(squares)), 1)
        # A common word has many uses, and any topic shows only some of them.
        spreads = _COMMON_SPREAD * commonness[some]
        scores = (min(_AGREEMENT, np.quantile(cosines, 0.75)) - cosines) / np.hypot(errors, spreads)
        distances[some], p_values[some] = 2 - 2 * cosines, stats.t.sf(scores, found.units[some] - 1)
    return Shifts(distances, p_values, [found.means @ back])


def _expected(vectors: Array, whitener: Array, seen: Array) -> Array:
    """A word's own direction, corrected by a ridge regression from which it is left out."""
    vectors = (vectors - vectors.mean(axis=0)).astype(np.float64)
    own = vectors @ whitener
    rest = seen - own * max(np.vdot(seen, own), 0) / max(np.vdot(own, own), 1e-30)
    gram = vectors.T @ vectors
    solved = vectors @ np.linalg.inv(
        gram + (10 * np.mean(row_norms(vectors) ** 2) + 1e-20) * np.eye(len(gram))
    )
    errors = (rest - solved @ (vectors.T @ rest)) / (1 - dots(solved, vectors))[:, None]
    return unit(seen - errors)


def q_values(p_values: Array) -> Array:
    """The least false discovery rate at which each would be reported (Benjamini and Hochberg)."""
    result, tested = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    if tested.any():
        result[tested] = stats.false_discovery_control(p_values[tested])
    return result
