"""Find the words or the listed terms of a corpus that the vectors lack, and add them."""

import logging
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._util.jit import Array
from ..corpus.contexts import sample_contexts
from ..corpus.encoded import EncodedCorpus
from ..corpus.inputs import Corpus, as_items
from ..corpus.matched import MatchedCorpus
from ..corpus.sources import Source
from ..corpus.terms import sample_mentions
from ..files.schema import INFERRED
from ..nonce.evidence.affixes import for_real_words
from ..nonce.guesser import Guesser
from ..nonce.space import Queries
from ..text.characters import fold
from ..text.keys import is_missing, key_for
from ..text.mentions import Mentions
from .fits import guesser_of, read
from .new_words import store
from .rows import Vectors, column
from .typed import matcher_of

logger = logging.getLogger(__name__)

_OCCURRENCES = 100  # that are sampled of each word; more add next to nothing


def add(
    wv: Vectors, corpus: Corpus, min_count: int | None, words: Any, method: str, use_spelling: bool
) -> list[Any]:
    guesser_of(wv).check(method)
    if words is None:
        least = 2 if min_count is None else min_count
        keys, counts, queries = find(wv, read(wv, corpus), least)
    else:
        keys, counts, queries = _terms(wv, corpus, words, min_count or 1)
    queries = queries if use_spelling else queries._replace(spellings=[None] * len(keys))
    added = store(wv, keys, guess_real(wv, queries, method), counts)
    logger.info("added %i of %i words; the rest have no known word near", len(added), len(keys))
    return added


def guess_real(wv: Vectors, queries: Queries, method: str) -> Array:
    guesser = guesser_of(wv)
    return Guesser(guesser.space, for_real_words(guesser.fit)).guess(queries, method)


def find(wv: Vectors, text: MatchedCorpus, min_count: int) -> tuple[list[Any], Array, Queries]:
    """The words of a text that the model lacks, commonest first, with their counts and contexts."""
    size, counts, keys = len(wv), text.counts, matcher_of(wv).keys
    wanted = counts >= min_count
    wanted[:size] = False
    for i in np.flatnonzero(wanted).tolist() if text.typed else ():  # it may be an added one
        word = text.unknown[i - size]
        wanted[i] = (keys.row(word, True) if isinstance(word, str) else keys.exact(word)) < 0
    ids = np.flatnonzero(wanted)
    ids = ids[np.argsort(-counts[ids], kind="stable")]
    ids = np.array([i for i in ids.tolist() if not is_missing(text.unknown[i - size])], int)
    words = [text.unknown[i - size] for i in ids.tolist()]
    words = [word.item() if isinstance(word, np.generic) else word for word in words]
    chances = wanted * _OCCURRENCES / np.maximum(counts, 1)
    wanted[:size] = ~column(wv, INFERRED, bool)
    contexts = sample_contexts(text.chunks(wanted), chances, np.random.default_rng(1)).select(ids)
    contexts.ids[contexts.ids >= size] = -1
    spellings = [word if isinstance(word, str) else None for word in words]
    return words, counts[ids], Queries(contexts, spellings, np.full(len(ids), -1))


def _terms(
    wv: Vectors, corpus: Corpus, words: Any, min_count: int
) -> tuple[list[Any], Array, Queries]:
    """As `find`, for a list of words and phrases."""
    guesser, source = guesser_of(wv), Source(corpus)
    alone = isinstance(words, str) and not os.path.isfile(os.path.expanduser(words))
    if alone and words.lower().endswith((".txt", ".csv", ".tsv")):
        raise FileNotFoundError(
            f"There is no file {words!r}. If that is a term, pass it in a list."
        )
    words = [words] if alone else list(words if isinstance(words, Mapping) else as_items(words))
    text = EncodedCorpus(source)
    terms = _lacking(wv, words, None if source.typed else set(text.words))
    mentions = [Mentions(word, *guesser.language, placeholder=False) for word, _ in terms]
    groups, counts = sample_mentions(text, source.typed, mentions, _OCCURRENCES)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= max(min_count, 1))]
    keys = [key for _, key in terms]
    keys, groups = [keys[i] for i in order.tolist()], [groups[i] for i in order.tolist()]
    return keys, counts[order], guesser.queries(keys, groups, True)


def _lacking(wv: Vectors, words: list[Any], tokens: set[Any] | None) -> list[tuple[Any, Any]]:
    """Each distinct term that has no vector, with its key. `tokens` are those of token lists."""
    known = matcher_of(wv).keys
    terms: dict[Any, tuple[Any, Any]] = {}
    for word in words:
        if typed := tokens is None and isinstance(word, str):
            word = known.spell(word.strip()) if word.strip().isdigit() else word.strip()
        if is_missing(word) or word == "":
            continue
        key = key_for(word, tokens or ())
        caseless = typed and isinstance(key, str) and not known.cased
        row = known.row(key, seeking=True) if caseless else known.exact(key)
        if row < 0 and word not in wv.key_to_index:
            terms.setdefault(fold(key) if caseless else key, (word, key))
    return list(terms.values())
