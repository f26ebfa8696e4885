"""Guess words from what users pass, and add them to the vectors."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._util.jit import Array
from ..corpus.contexts import sample_contexts
from ..corpus.sources import Corpus
from ..errors import WordExistsError
from ..files.schema import INFERRED
from ..nonce.space import Queries
from ..text.matching import Examples, Sentences, key_for
from .fits import guesser_of, read
from .rows import Vectors, column, write

logger = logging.getLogger(__name__)

_OCCURRENCES = 100  # that `add_unknown` samples of each word; more add next to nothing


def _likes(words: Sequence[Any], like: Any) -> list[Any]:
    """The hint for each word, or None."""
    if not isinstance(like, Mapping):
        return [list(like) if isinstance(like, Iterator) else like] * len(words)
    if strays := like.keys() - set(words):
        raise ValueError(f"like has a hint for {strays.pop()!r:.60}, which is not being added.")
    return [like.get(word) for word in words]


def guess(
    wv: Vectors, examples: Examples, method: str, use_spelling: bool, like: Any
) -> tuple[Queries, Array]:
    guesser = guesser_of(wv)
    guesser.check(method)
    queries = guesser.queries(examples, use_spelling)
    likes = _likes([word for word, _ in examples], like)
    if any(each is not None for each in likes):
        if method != "learned":
            raise ValueError(f"Only the learned method takes a hint, and {method!r} does not.")
        hints = map(guesser.hint, likes, (word for word, _ in examples))
        queries = queries._replace(hints=np.array(list(hints)))
    vectors = guesser.guess(queries, method).astype(wv.vectors.dtype, copy=False)
    usable = vectors.any(axis=1) & np.isfinite(vectors).all(axis=1)
    if not usable.all():
        raise ValueError(
            f"There is no evidence for {examples[usable.argmin()][0]!r}: the model knows none "
            "of the words around it. Give a sentence with some common words."
        )
    return queries, vectors


def add(
    wv: Vectors,
    examples: Mapping[str, Sentences],
    method: str,
    use_spelling: bool,
    like: Any,
    replace: bool,
) -> dict[str, Array]:
    if not isinstance(examples, Mapping):
        raise ValueError(f"Expected a mapping of words to sentences, not {examples!r:.60}.")
    keys = [key_for(word, wv.key_to_index) for word in examples]
    for key, times in Counter(keys).items():
        if times > 1:
            raise ValueError(f"{key!r} is given {times} times. Pool its sentences.")
        if key in wv.key_to_index and not replace:
            raise WordExistsError(f"{key!r} already has a vector")
    if not keys:
        return {}
    queries, vectors = guess(wv, list(examples.items()), method, use_spelling, like)
    _store(wv, keys, vectors, queries.contexts.sizes)
    return dict(zip(keys, vectors, strict=True))


def _store(wv: Vectors, keys: Sequence[Any], vectors: Array, counts: Array) -> None:
    guesser = guesser_of(wv)
    # A trained word that is replaced keeps its count, and still serves as evidence.
    guessed = np.array([guesser.matcher.exact(key) < 0 for key in keys])
    columns = {INFERRED: guessed}
    if "count" in wv.expandos:
        if len(wv.expandos["count"]) != len(wv):
            wv.allocate_vecattrs()
        old = wv.expandos["count"][[wv.key_to_index.get(key, 0) for key in keys]]
        columns["count"] = np.where(guessed, counts, old)
    write(wv, keys, vectors, columns)


def add_unknown(
    wv: Vectors, corpus: Corpus, min_count: int, method: str, use_spelling: bool
) -> list[Any]:
    guesser = guesser_of(wv)
    guesser.check(method)
    text = read(wv, corpus)
    size, counts = len(wv), text.counts
    wanted = counts >= min_count
    wanted[:size] = False
    wanted[size:] &= np.array([word not in wv.key_to_index for word in text.unknown], bool)
    ids = np.flatnonzero(wanted)
    ids = ids[np.argsort(-counts[ids], kind="stable")]
    if not len(ids):
        return []
    chances = wanted * _OCCURRENCES / np.maximum(counts, 1)
    wanted[:size] = ~column(wv, INFERRED, bool)
    random = np.random.default_rng(1)
    contexts = sample_contexts(text.chunks(wanted), chances, random).select(ids)
    contexts.ids[contexts.ids >= size] = -1
    words = [text.unknown[i - size] for i in ids.tolist()]
    spellings = words if use_spelling else [None] * len(words)
    vectors = guesser.guess(Queries(contexts, spellings, np.full(len(ids), -1)), method)
    usable = np.flatnonzero(vectors.any(axis=1))
    logger.info("adding %i of %i words; the rest have no known word near", len(usable), len(words))
    words = [words[i] for i in usable]
    if words:
        _store(wv, words, vectors[usable], counts[ids[usable]])
    return words
