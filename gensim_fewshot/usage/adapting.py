"""`adapt`: add a domain's missing words, and re-estimate its shifted ones."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import row_norms, unit
from ..corpus.chunks import rows_of
from ..corpus.contexts import sample_contexts
from ..corpus.matched import MatchedCorpus
from ..files.schema import INFERRED
from ..model import fits, new_words, unknown_words
from ..model.rows import Vectors, column, snapshot, write
from ..nonce.evidence.affixes import for_real_words
from ..nonce.guesser import Guesser
from ..nonce.space import Queries
from . import scan
from .reports import AdaptReport
from .shifts import LEAST_UNITS

_OCCURRENCES = 100  # that a word is estimated from
_STEADY, _DOUBT = 500, 50  # words that have not shifted: the most to use, and how few say little
_KEPT = 0.4  # the old vector's weight; it still says what kind of word this is
_SECOND = 0.6  # the second estimate's share of the result
_TRUSTED = 5  # added to a new word's count in that round, so that it passes for a trained one


def adapt(wv: Vectors, corpus: Any, min_count: int, fdr: float) -> AdaptReport:
    scan.check(min_count, fdr)
    text = fits.read(wv, corpus)
    if not text.counts[: len(wv)].any():
        raise ValueError("The corpus holds none of the model's words.")
    tested = scan.scan(wv, [text], 2 * LEAST_UNITS, 1, 5)
    shifts = {shift.word: shift for shift in tested if shift.q_value <= fdr}
    steady = [shift.word for shift in tested if shift.q_value > fdr]
    new, counts, queries = unknown_words.find(wv, text, min_count)
    keys, counts = (
        [*new, *shifts],
        np.append(counts, [shift.counts[0] for shift in shifts.values()]),
    )
    first = unknown_words.guess_real(wv, queries, "learned"), _moved(wv, text, list(shifts), steady)
    known = np.asarray((vectors := np.concatenate(first)).any(axis=1))
    if known.any():
        vectors[known] = _again(wv, text, [*compress(keys, known)], vectors[known], counts[known])
    written = set(new_words.store(wv, keys, vectors, counts.astype(np.int64)))
    changed = [word for word in shifts if word in written]
    return AdaptReport(
        [key for key in new if key in written], changed, [shifts[w] for w in changed]
    )


def _guess(guesser: Guesser, text: MatchedCorpus, rows: Array, spellings: Sequence[Any]) -> Array:
    """Unit vectors, without the common direction."""
    space, chances = guesser.space, np.zeros(text.size)
    chances[rows] = _OCCURRENCES / np.maximum(text.counts[rows], 1)
    wanted = np.pad(space.shares > 0, (0, text.size - len(space.shares))) | (chances > 0)
    contexts = sample_contexts(text.chunks(wanted), chances, np.random.default_rng(1)).select(rows)
    return unit(space.crowd.overall.apart(guesser.guess(Queries(contexts, spellings, rows))))


def _moved(wv: Vectors, text: MatchedCorpus, shifted: list[Any], steady: list[Any]) -> Array:
    """New vectors for the shifted words. Their relatives have the old sense, and are not used."""
    words = shifted + steady[:: len(steady) // _STEADY + 1] * bool(shifted)
    guesser, rows = fits.guesser_of(wv), rows_of(words, wv.key_to_index)
    typical, old = guesser.space.crowd.overall, guesser.space.rows(rows)
    guesses, known = _guess(guesser, text, rows, [None] * len(rows)), unit(typical.apart(old))
    # The topic draws every guess its way. The steady words show by how much.
    pull = (guesses - known)[len(shifted) :].sum(axis=0) / (len(rows) - len(shifted) + _DOUBT)
    vectors = typical.place(unit(guesses - pull) + _KEPT * known) * row_norms(old)[:, None]
    return (vectors * guesses.any(axis=1, keepdims=True))[: len(shifted)]


def _again(
    wv: Vectors, text: MatchedCorpus, keys: list[Any], vectors: Array, counts: Array
) -> Array:
    """Guess once more, from vectors that have the first guesses.

    A domain's own terms are the most telling part of each other's contexts. The spelling now counts
    for all, since the relatives of a shifted word have moved with it.
    """
    twin, rows = snapshot(wv), rows_of(keys, wv.key_to_index)
    columns = {
        INFERRED: np.array([not any(map(str.isalnum, str(key))) for key in keys]) & (rows < 0)
    }
    if "count" in wv.expandos:
        columns["count"] = np.where(
            rows < 0, counts + _TRUSTED, column(wv, "count", np.int64)[rows]
        )
    write(twin, keys, vectors, columns)
    guesser = fits.guesser_of(twin)
    text = MatchedCorpus(
        text.text, twin.key_to_index, len(twin), guesser.matcher if text.typed else None
    )
    spellings = [key if isinstance(key, str) else None for key in keys]
    guesser = Guesser(guesser.space, for_real_words(guesser.fit.base))
    second = _guess(guesser, text, rows_of(keys, twin.key_to_index), spellings)
    typical = fits.guesser_of(wv).space.crowd.overall
    mixed = _SECOND * second + (1 - _SECOND) * unit(typical.apart(vectors))
    return typical.place(mixed) * row_norms(vectors)[:, None]
