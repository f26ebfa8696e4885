"""What `nonce` needs, read from and kept on any gensim `KeyedVectors` as plain attributes.

Plain arrays, lists and dicts are what lets stock gensim open, grow and save a model without losing
them. The memory names its words by key, so that rows may move.
"""

from typing import Any

import numpy as np

from .._util.jit import Array
from ..corpus.encoded import EncodedCorpus
from ..corpus.matched import MatchedCorpus
from ..corpus.sources import rows_of
from ..files.gensim_format import FORMAT, PREFIX
from ..nonce.frequency import guess_ranks, is_shuffled
from ..nonce.inference import Fitted
from ..nonce.memory import Memory
from ..nonce.space import Space
from ..text.matching import Matcher
from .rows import INFERRED, gate_of

SHARE = "fewshot_share"  # per word: its share of the fitted text, for vectors without real counts
_PARTS = ("alacarte", "adapter", "mixer", "addresses", "calibration", "tokens")


def column(wv: Any, name: str, dtype: type) -> Array:
    """A copy of a per-word attribute. Rows that stock gensim added without padding it read as 0."""
    values: Array = np.zeros(len(wv), dtype)
    stored = wv.expandos.get(name, values)[: len(wv)]
    values[: len(stored)] = stored
    return values


def real_counts(wv: Any) -> Array | None:
    """The words' counts; None if there are none, or only the ranks that a loader made up."""
    counts = column(wv, "count", np.int64)
    given = counts[~column(wv, INFERRED, bool)]
    if not len(given) or (given.max() <= 1 and "sample_int" not in wv.expandos):
        return None
    steps = np.diff(given[: min(max(given[0], 2), 1000)])
    if getattr(wv, "fewshot_ranked", 0):  # our loader made up ranks to this; are they still there?
        return (
            None
            if given.max() <= wv.fewshot_ranked and np.sum(steps >= 0) <= len(steps) / 10
            else counts
        )
    ranks = len(steps) and np.mean(steps == -1) > 0.9 and "sample_int" not in wv.expandos
    return None if ranks else counts


def usable_rows(wv: Any) -> Array:
    """Guessed vectors are never evidence, which is why the order of additions cannot matter."""
    usable = ~column(wv, INFERRED, bool)
    if len(wv) and wv.index_to_key[-1] is None:
        usable &= np.array([key is not None for key in wv.index_to_key])
    return usable


def space_of(wv: Any, hidden: Array | None = None, text_shares: Array | None = None) -> Space:
    usable = usable_rows(wv)
    if hidden is not None:
        usable[hidden] = False
    if (counts := real_counts(wv)) is not None:
        shares = np.maximum(counts, 1) * usable / max(counts[usable].sum(), 1)
    else:
        seen = column(wv, SHARE, np.float32) if text_shares is None else text_shares
        shares = _estimate_shares(wv, usable, seen * usable)
    return Space(wv.index_to_key, wv.vectors, shares)


def _estimate_shares(wv: Any, usable: Array, seen: Array) -> Array:
    """Without counts: Zipf's law over the row order, raised to what a fitted text has shown.

    Most trainers write common words first. Where that is plainly not so, the order is ignored.
    """
    ranks = np.cumsum(usable)
    telling = seen.sum() > 0.01  # a thousand tokens
    if telling and seen[ranks <= ranks[-1] / 5].sum() < 0.5 * seen.sum():
        return np.maximum(usable * seen[seen > 0].min() / 2, seen)
    rows = np.flatnonzero(usable)
    if not telling and is_shuffled([wv.index_to_key[row] for row in rows[:20_000].tolist()]):
        ranks[rows] = guess_ranks([wv.index_to_key[row] for row in rows.tolist()], wv.vectors[rows])
    zipf = usable / (ranks + 1)
    return np.maximum(zipf / max(zipf.sum(), 1e-30), seen)


def match(wv: Any, text: EncodedCorpus, matcher: Matcher | None = None) -> MatchedCorpus:
    return MatchedCorpus(text, rows_of(text.words, wv.key_to_index), len(wv), matcher)


def read_fitted(wv: Any) -> Fitted:
    stored = {name: getattr(wv, PREFIX + name, None) for name in _PARTS}
    fitted = Fitted(**{name: value for name, value in stored.items() if value is not None})
    if getattr(wv, "fewshot_memory_keys", None) is not None:
        rows = rows_of(wv.fewshot_memory_words, wv.key_to_index).astype(np.int64)
        present = np.flatnonzero(rows >= 0)
        fitted.memory = Memory(wv.fewshot_memory_keys, rows, wv.fewshot_memory_ages).select(present)
        fitted.addresses = None if fitted.addresses is None else fitted.addresses[present]
    return fitted


def write_fitted(wv: Any, fitted: Fitted) -> None:
    values = {PREFIX + name: getattr(fitted, name) for name in _PARTS}
    if fitted.memory is not None:
        values["fewshot_memory_keys"] = fitted.memory.keys
        values["fewshot_memory_ages"] = fitted.memory.ages
        values["fewshot_memory_words"] = [wv.index_to_key[row] for row in fitted.memory.rows]
    with gate_of(wv).alone():
        for name, value in {**values, "fewshot_format": FORMAT}.items():
            setattr(wv, name, value)
