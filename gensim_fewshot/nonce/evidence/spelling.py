"""Evidence from the known words that are spelled most like the new one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ..._util.jit import Array
from ..._util.linalg import blend, dots, row_norms, top_k, unit
from ...corpus.chunks import offsets, rows_of
from ...text.characters import fold
from .source import Clues, Reading, Source, conflict

_SHORTEST, _LONGEST = 3, 6
_MOST_SHOTS = 16
_MAX_CHARACTERS = 48  # of a word; long keys such as URLs would only fill the index
_MAX_POSTINGS = 1_500  # a commoner n-gram says too little to be worth a search


@dataclass(frozen=True)
class Spelling(Source):
    """Two views: the words spelled alike, and the same favouring those that suit the context."""

    name = "spelling"
    matches: int = 21  # one of which may be the word itself
    power: int = 3  # on their likeness, so that one close relative outweighs many distant ones
    sharpness: float = 6  # of the preference for those that suit the context
    crowding: float = 1  # for the views of what is distinct in those words; see `Crowd.damp`

    def read(self, clues: Clues) -> Reading:
        space, queries = clues.space, clues.queries
        # Not empty: numpy's einsum can give NaN for a sum over nothing.
        rows, scores = np.full((len(queries.own), 1), space.head[0]), 0 * clues.lead[:, :1]
        if any(word is not None for word in queries.spellings):
            if self.name not in space.indexes:
                space.indexes[self.name] = SpellingIndex(space.words, space.head)
            index = space.indexes[self.name]
            rows, scores = index.search(queries.spellings, queries.own, self.matches)
            # In a trial, a false friend stands for a new word, and so has no row either.
            scores[rows == rows_of(queries.spellings, space.index)[:, None]] = 0
        # Half trust at the frequency of the least of the words that count as well trained.
        least = space.shares[space.head[min(len(space.head) // 3, 50_000)]]
        trust, values = space.shares[rows] / (space.shares[rows] + least), unit(space.rows(rows))
        odds = {"alike": scores**self.power * trust}
        odds["fitting"] = odds["alike"] * np.exp(self.sharpness * dots(values, clues.lead[:, None]))
        views, signals = {}, {"found": np.sign(scores.sum(axis=1))}
        for name, weights in odds.items():
            weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-20)
            views[name] = blend(weights, values)
            signals[f"{name}.likeness"] = 2 * dots(weights, scores)
            signals[f"{name}.trust"] = 2 * dots(weights, trust)
            apart = clues.typical.apart(views[name])
            distinct = space.crowd.damp(apart, queries.own, self.crowding)
            views[f"{name}.distinct"] = unit(distinct) * row_norms(views[name])[:, None]
        # With no mixer to ask, spelling counts so far as it is close and suits the context.
        close = np.clip(2.5 * signals["fitting.likeness"] - 2, 0, 1.5)
        unfitted = {"fitting": close * np.clip(5 * dots(clues.mean, views["fitting"]), 0, 1)}
        if "typical" in clues.fit:
            firm = np.clip(signals["alike.likeness"] * signals["alike.trust"] - 1, 0, 1)
            apart, shots = clues.typical.apart(views["alike"]), queries.contexts.sizes
            signals["conflict"] = 3 * firm * (gap := conflict(apart, clues.lead, shots))
            # No trial has more sentences, so the mixer cannot know how much further they overrule.
            kept = 1 - (gap * (1 - _MOST_SHOTS / np.maximum(shots, _MOST_SHOTS))).astype(np.float32)
            views = {name: kept[:, None] * view for name, view in views.items()}
            odds["fitting"] *= kept[:, None]
        return Reading(views, signals, True, unfitted, words=(rows, odds["fitting"]))


def _ngrams(words: Sequence[Any], buckets: int) -> sparse.csr_array:
    """Count each word's hashed character n-grams. Only strings have a spelling."""
    marked = [f"<{fold(w[:_MAX_CHARACTERS])}>" if isinstance(w, str) else "" for w in words]
    text = "".join(marked) + " " * _LONGEST
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)
    lengths = np.fromiter(map(len, marked), np.int64, len(marked))
    size = int(lengths.sum())
    room = np.repeat(lengths.cumsum(), lengths) - np.arange(size)
    digest = np.zeros(size, np.uint64)
    grams = np.empty((size, _LONGEST + 1 - _SHORTEST), np.int32)
    for n in range(1, _LONGEST + 1):
        digest = (digest + codes[n - 1 : n - 1 + size]) * np.uint64(0x9E3779B97F4A7C15)
        digest ^= digest >> np.uint64(29)
        if n >= _SHORTEST:
            grams[:, n - _SHORTEST] = digest >> np.uint64(65 - buckets.bit_length())
    sizes = np.arange(_SHORTEST, _LONGEST + 1)
    starts = offsets(np.maximum(lengths[:, None] + 1 - sizes, 0).sum(axis=1)).astype(np.int32)
    found = grams[room[:, None] >= sizes]
    return sparse.csr_array((np.ones(len(found), np.float32), found, starts), (len(words), buckets))


class SpellingIndex:
    """Cosine search over idf-weighted character 3- to 6-grams."""

    def __init__(self, words: Sequence[Any], rows: Array) -> None:
        self.rows = rows
        self._buckets = 32 << len(rows).bit_length()
        grams = _ngrams([words[row] for row in rows.tolist()], self._buckets)
        spread = np.bincount(grams.indices, minlength=self._buckets).astype(np.float32)
        self._idf = np.log((len(rows) + 2) / (spread + 1))
        grams = self._weighted(grams)
        grams.data[spread[grams.indices] > _MAX_POSTINGS] = 0
        grams.eliminate_zeros()
        self._postings = grams.T.tocsr()

    def _weighted(self, grams: sparse.csr_array) -> sparse.csr_array:
        grams.data = self._idf[grams.indices]
        owners = np.repeat(np.arange(grams.shape[0]), np.diff(grams.indptr))
        grams.data /= np.sqrt(np.bincount(owners, grams.data**2))[owners]
        return grams

    def search(self, words: Sequence[Any], own: Array, count: int) -> tuple[Array, Array]:
        """The rows and similarities of each word's best matches, but never row own[i]."""
        scores = self._weighted(_ngrams(words, self._buckets)) @ self._postings
        places, best = top_k(scores.data, scores.indptr, count)
        found = np.append(scores.indices, 0)[places + scores.indptr[:-1, None]]
        rows = self.rows[found]
        return rows, np.where(rows == own[:, None], 0, np.clip(best, 0, 1))
