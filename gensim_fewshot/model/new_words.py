"""Guess words from what users pass, and add them to the vectors."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._util.jit import Array
from ..corpus.contexts import sample_contexts
from ..corpus.sources import Corpus
from ..errors import NoSpellingError, WordExistsError
from ..files.schema import INFERRED
from ..nonce.evidence.affixes import for_real_words
from ..nonce.guesser import Guesser
from ..nonce.methods import METHODS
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
    wv: Vectors,
    examples: Examples,
    method: str,
    use_spelling: bool,
    like: Any,
    partial: bool = False,
) -> tuple[Queries, Array]:
    """If the result may be `partial`, a word of which nothing is known gets zero."""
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
    vectors[~np.isfinite(vectors).all(axis=1)] = 0
    if not partial and len(lacking := np.flatnonzero(~vectors.any(axis=1))):
        word = repr(examples[lacking[0]][0])
        others = f" (nor for {len(lacking) - 1:,} more; partial=True would leave them out)"
        problem = f"There is no evidence for {word}{others * (len(lacking) > 1)}"
        if queries.contexts.sizes[lacking[0]]:
            raise ValueError(
                f"{problem}: the model knows none of the words around it. Give a sentence with "
                "some common words, or no sentence to go by its spelling."
            )
        if use_spelling and METHODS[method].spelled:
            raise NoSpellingError(f"{problem}: its spelling says nothing of its meaning")
        unused = f"the method {method!r} does not use it" if use_spelling else "it is switched off"
        raise NoSpellingError(f"{problem}: there is only its spelling, and {unused}")
    return queries, vectors


def add(
    wv: Vectors,
    examples: Mapping[str, Sentences | None] | Iterable[str],
    method: str,
    use_spelling: bool,
    like: Any,
    replace: bool,
    partial: bool,
) -> dict[str, Array]:
    pairs = _pairs(examples)
    keys = [key_for(word, wv.key_to_index) for word, _ in pairs]
    for key, times in Counter(keys).items():
        if times > 1:
            raise ValueError(f"{key!r} is given {times} times. Pool its sentences.")
        if key in wv.key_to_index and not replace:
            raise WordExistsError(f"{key!r} already has a vector")
    if not keys:
        return {}
    queries, vectors = guess(wv, pairs, method, use_spelling, like, partial)
    found = np.flatnonzero(vectors.any(axis=1))
    keys, vectors = [keys[i] for i in found.tolist()], vectors[found]
    if keys:
        _store(wv, keys, vectors, np.maximum(queries.contexts.sizes[found], 1))
    return dict(zip(keys, vectors, strict=True))


def _pairs(examples: Any) -> Examples:
    if isinstance(examples, Mapping):
        return list(examples.items())
    if isinstance(examples, Iterable) and not isinstance(examples, str | bytes):
        words = list(examples)
        # A table's cells are as likely to be sentences by word, and would be misread.
        if all(isinstance(word, str) for word in words) and not hasattr(examples, "items"):
            return [(word, None) for word in dict.fromkeys(words)]
    raise ValueError(
        f"Expected a mapping of words to sentences, or a list of words, not {examples!r:.60}."
    )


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
    guesser = Guesser(guesser.space, for_real_words(guesser.fit))
    vectors = guesser.guess(Queries(contexts, spellings, np.full(len(ids), -1)), method)
    usable = np.flatnonzero(vectors.any(axis=1))
    logger.info("adding %i of %i words; the rest have no known word near", len(usable), len(words))
    words = [words[i] for i in usable]
    if words:
        _store(wv, words, vectors[usable], counts[ids[usable]])
    return words
