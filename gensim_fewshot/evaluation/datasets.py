"""Scorers for the public few-shot benchmarks: Nonce, Chimeras and Contextual Rare Words.

An item that the model refuses counts against it: as the worst rank, or as no correlation.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gensim.models import KeyedVectors
from scipy.stats import spearmanr

from .._util.jit import Array
from .._util.linalg import count_ahead, dots, unit
from ..model.fits import guesser_of
from ..model.rows import Vectors
from ..text.mentions import PLACEHOLDER, Examples
from ..text.reading import PathLike, read_lines

Guess = Callable[[Examples], Array]  # a vector for each example; zero for a refusal


@dataclass(frozen=True)
class Ranks:
    """Where each word's true vector ranks among all words, by cosine to the guess."""

    ranks: Array = field(repr=False)
    skipped: int = 0  # items with no true vector

    @property
    def mrr(self) -> float:
        return float(np.mean(1 / self.ranks))

    @property
    def median_rank(self) -> float:
        return float(np.median(self.ranks))

    def __str__(self) -> str:
        items = f"{len(self.ranks):,} words, {self.skipped:,} skipped"
        return f"MRR {self.mrr:.3f}, median rank {self.median_rank:,.0f} ({items})"


@dataclass(frozen=True)
class Correlations:
    """Spearman's correlation with people's ratings, for each item or each draw of sentences."""

    values: Array = field(repr=False)
    skipped: int = 0  # items or pairs whose known words the model lacks
    short: int = 0  # words that had fewer sentences than the draws needed

    @property
    def spearman(self) -> float:
        return float(np.mean(self.values))

    def __str__(self) -> str:
        short = f", {self.short} short of sentences" if self.short else ""
        counts = f"mean of {len(self.values)}, {self.skipped} skipped{short}"
        return f"Spearman {self.spearman:.3f} ({counts})"


def rank_guesses(guesses: Array, rows: Array, units: Array) -> Array:
    return np.minimum(1 + count_ahead(unit(guesses), units[rows], units), len(units))


def _fields(
    path: PathLike, names: Sequence[str], encoding: str = "utf-8"
) -> Iterator[tuple[int, list[str]]]:
    for number, line in read_lines(path, encoding):
        if not line.startswith("#"):
            fields = [each.strip() for each in line.strip().split("\t")]
            if len(fields) != len(names):
                expected = ", ".join(names)
                raise ValueError(f"{path}, line {number}: expected {expected}, separated by tabs.")
            yield number, fields


def _ratings(text: str, count: int, path: PathLike, line: int) -> Array:
    try:
        return np.array(text.split(","), float).reshape(count)
    except ValueError:
        problem = f"expected {count} rating(s), but found {text!r:.60}"
        raise ValueError(f"{path}, line {line}: {problem}.") from None


def read_sentences(path: PathLike) -> list[tuple[str, str]]:
    return [(word, sentence) for _, (word, sentence) in _fields(path, ["word", "sentence"])]


def read_chimeras(path: PathLike) -> Iterator[tuple[list[str], list[str], Array]]:
    """Sentences, probe words and ratings. The published files are Latin-1."""
    names = ["id", "sentences", "probes", "ratings"]
    for line, (_, text, probes, ratings) in _fields(path, names, "latin-1"):
        words = [probe.strip() for probe in probes.split(",")]
        yield text.split("@@"), words, _ratings(ratings, len(words), path, line)


def guess_with(wv: Vectors, method: str, use_spelling: bool) -> Guess:
    def guess(examples: Examples) -> Array:
        if not examples:
            raise ValueError("The model knows none of the words that this file needs.")
        guesser = guesser_of(wv)
        return guesser.guess(guesser.test_queries(examples, use_spelling), method)

    return guess


def _spearman(cosines: Array, ratings: Any) -> float:
    varied = np.ptp(cosines) and np.ptp(ratings)
    return float(spearmanr(cosines, ratings).statistic) if varied else 0.0


def score_ranks(guess: Guess, truth: KeyedVectors, items: Examples) -> Ranks:
    known = [item for item in items if item[0] in truth.key_to_index]
    guesses = guess(known)
    rows = np.array([truth.key_to_index[word] for word, _ in known])
    return Ranks(rank_guesses(guesses, rows, unit(truth.vectors)), len(items) - len(known))


def score_chimeras(guess: Guess, wv: KeyedVectors, path: PathLike) -> Correlations:
    items = list(read_chimeras(path))
    known = [item for item in items if sum(probe in wv.key_to_index for probe in item[1]) > 1]
    guesses = guess([(PLACEHOLDER, sentences) for sentences, _, _ in known])
    values = []
    for vector, (_, probes, ratings) in zip(guesses, known, strict=True):
        present = [i for i, probe in enumerate(probes) if probe in wv.key_to_index]
        values.append(_spearman(unit(wv[[probes[i] for i in present]]) @ vector, ratings[present]))
    return Correlations(np.array(values), len(items) - len(known))


def score_crw(
    guess: Guess,
    wv: KeyedVectors,
    pairs: PathLike,
    contexts: PathLike,
    shots: Sequence[int],
    draws: int,
) -> Correlations:
    """Each draw takes the next sentences of each word in the file, so that no two share any."""
    if draws < 1 or min(shots, default=0) < 1:
        raise ValueError("draws and every one of shots must be at least 1.")
    sentences = defaultdict(list)
    for word, sentence in read_sentences(contexts):
        sentences[word].append(sentence)
    lines = _fields(pairs, ["word", "rare word", "rating"])
    rated = [(a, b, _ratings(rating, 1, pairs, n)[0]) for n, (a, b, rating) in lines]
    known = [pair for pair in rated if pair[0] in wv.key_to_index]
    values, start = [], 0
    for size in np.repeat(shots, draws):
        items = [(rare, sentences[rare][start : start + size]) for _, rare, _ in known]
        if items and not any(some for _, some in items):
            needed = sum(shots) * draws
            raise ValueError(f"{contexts} has too few sentences: each word needs {needed}.")
        guesses = unit(guess(items))
        cosines = dots(guesses, unit(wv[[word for word, _, _ in known]]))
        values.append(_spearman(cosines, [rating for _, _, rating in known]))
        start += size
    short = {rare for _, rare, _ in known if len(sentences[rare]) < start}
    return Correlations(np.array(values), len(rated) - len(known), len(short))
