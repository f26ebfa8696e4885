"""Estimate rare words afresh: `add_nonce`'s guess, more of the spelling, and the trained vector.

How far to trust the last two is learned for each band of counts: 1, 2-3, 4-7 and so on.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .._util.jit import Array
from .._util.linalg import dots, unit
from .._util.progress import progress_bar
from ..corpus.chunks import Chunk
from ..corpus.contexts import Contexts, sample_contexts
from ..nonce import mixer
from ..nonce.evidence import gather
from ..nonce.guesser import Guesser
from ..nonce.network import ridge
from ..nonce.space import Queries

_TRIALS = 3_000  # words for each band's weights
_ENOUGH = 50  # with fewer, the defaults stand
_HALF_SOUND = 8  # occurrences at which a spelling match counts half
_CLOSE = 0.5  # the likeness from which a spelling match is taken for a relative
# Relatives judge a vector by topic alone, which flatters the trained one. Tuned on planted words.
_DISCOUNT = 0.4


class _Views(NamedTuple):
    """What the sources say of some words. A word without usable contexts has a guess of zero."""

    guess: Array
    context: Array
    spelling: Array  # centred, and scaled by how alike and how well trained the matches are
    likeness: Array


class Refitter:
    """`rows` are the rare words, and `seen` counts every word in the text that `chunks` reads."""

    def __init__(
        self, guesser: Guesser, rows: Array, counts: Array, seen: Array, chunks: Iterable[Chunk]
    ) -> None:
        self.fit, self.space, self.rows = guesser.fit, guesser.space, rows
        self.random = np.random.default_rng(1)
        self.soundness = (counts**2.0 / (counts**2.0 + _HALF_SOUND**2)).astype(np.float32)
        self.bands = np.log2(np.maximum(counts[rows], 1)).astype(int)
        # In a text other than the training one, a rare word may have many more contexts.
        self.context_bands = np.log2(np.minimum(seen[rows], 31)).astype(int)
        # The rarest words that are well trained: of all known cases, the most like the rare ones.
        limit = counts[rows].max()
        known = np.flatnonzero((counts > 2 * limit) & (seen > limit) & (self.space.shares > 0))
        known = known[np.argsort(counts[known], kind="stable")[: 4 * _TRIALS]]
        self.teachers = self.random.permutation(known)[:_TRIALS]
        self.common = unit(unit(self.space.rows(self.teachers)).sum(axis=0))
        chances = np.zeros(len(seen))
        for some in (rows, self.teachers):
            chances[some] = 64 / seen[some]
        self.contexts = sample_contexts(chunks, chances, self.random)

    def _centred(self, vectors: Array) -> Array:
        return vectors - np.outer(vectors @ self.common, self.common)

    def _batches(self, rows: Array, contexts: Contexts) -> Iterator[_Views]:
        spellings = [self.space.words[row] for row in rows.tolist()]
        for queries in Queries(contexts, spellings, rows).batches():
            evidence = gather(self.space, self.fit, queries)
            likeness = evidence.select("spelling.fitting.likeness")[:, 0] / 2
            matches, weights = evidence.readings["spelling"].words
            # Serial numbers and typos resemble other rare words, whose vectors are noise too.
            trust = likeness * dots(weights, self.soundness[matches])
            spelling = self._centred(evidence.view("spelling.alike")) * trust[:, None]
            guesses = mixer.combine(self.space, self.fit, queries, evidence)
            yield _Views(guesses, evidence.view("adapter"), spelling, likeness)

    def _views(self, rows: Array, shots: int) -> _Views:
        contexts = self.contexts.draw(rows, np.full(len(rows), shots), self.random).trimmed()
        return _Views(*map(np.concatenate, zip(*self._batches(rows, contexts), strict=True)))

    def _spelling_weight(self, band: int) -> float:
        """Least squares, on well-trained words that are shown as few contexts as the band has."""
        if len(self.teachers) < _ENOUGH:
            return 0.0
        views = self._views(self.teachers, int(1.4 * 2**band))
        inputs = np.column_stack([self._centred(views.guess).ravel(), views.spelling.ravel()])
        truths = self._centred(unit(self.space.rows(self.teachers)))
        guess, spelling = ridge(inputs, truths.ravel(), 1e-4)
        return float(np.clip(spelling / max(guess, 1e-3), 0, 5))

    def _trained_weight(self, band: int) -> float:
        """A rare word has no true vector to learn from, but a relative in spelling is a fair judge.

        Its errors are independent of both the trained vector's and the context's, so their
        agreement with it is in the ratio of their agreement with the truth.
        """
        rows = self.random.permutation(self.rows[self.bands == band])[:_TRIALS]
        views = self._views(rows, 2 << band)
        close = views.likeness > _CLOSE
        if "adapter" not in self.fit or close.sum() < _ENOUGH:
            return _DISCOUNT if "adapter" in self.fit else 1.0
        context = unit(self._centred(views.context[close]))
        trained = unit(self._centred(self.space.rows(rows[close])))
        judge, overlap = views.spelling[close], dots(context, trained).mean()
        ratio = min(dots(trained, judge).mean() / max(dots(context, judge).mean(), 1e-6), 1)
        return _DISCOUNT * float(np.clip((ratio - overlap) / max(1 - ratio * overlap, 1e-6), 0, 1))

    def refit(self) -> tuple[Array, dict[int, float], dict[int, float]]:
        """Return new vectors, zero for a word with no usable context, and two tables of weights.

        They weigh spelling and the trained vector, beside 1 for the guess, from each count up.
        """
        spelling = {b: self._spelling_weight(b) for b in np.unique(self.context_bands).tolist()}
        trained = {b: self._trained_weight(b) for b in np.unique(self.bands).tolist()}
        vectors = np.empty((len(self.rows), len(self.common)), np.float32)
        done = 0
        with progress_bar(None, "refitting", len(self.rows)) as bar:
            for views in self._batches(self.rows, self.contexts.select(self.rows)):
                part = slice(done, done := done + len(views.guess))
                mixed = views.guess.copy()
                for weights, bands, source in [
                    (spelling, self.context_bands, views.spelling),
                    (trained, self.bands, unit(self.space.rows(self.rows[part]))),
                ]:
                    mixed += np.array([weights[b] for b in bands[part].tolist()])[:, None] * source
                vectors[part] = unit(mixed) * views.guess.any(axis=1, keepdims=True)
                bar.update(len(mixed))
        vectors *= self.space.length
        tables = [{2**band: round(each[band], 2) for band in each} for each in (spelling, trained)]
        return vectors, tables[0], tables[1]
