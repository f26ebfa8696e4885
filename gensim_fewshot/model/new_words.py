"""Guess words from what users pass, and add them to the vectors."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array
from ..errors import NoMentionError, NoSpellingError, WordExistsError
from ..files.schema import INFERRED
from ..nonce.guesser import Guesser
from ..nonce.methods import METHODS
from ..nonce.space import Queries
from ..text.keys import key_for
from ..text.mentions import Examples, Found, Mentions, Sentences
from .fits import guesser_of
from .refusals import Refusals
from .rows import Vectors, write

logger = logging.getLogger(__name__)


class Guesses(NamedTuple):
    """Each has an entry for each word that was guessed."""

    keys: list[Any]
    found: list[Found]
    queries: Queries
    vectors: Array  # zero for a word of which nothing is known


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
    replace: bool = True,
    partial: bool = False,
) -> Guesses:
    """If the result may be `partial`, a word without evidence is not refused."""
    guesser, refusals = guesser_of(wv), Refusals()
    guesser.check(method)
    likes = _likes([word for word, _ in examples], like)
    hinted = any(each is not None for each in likes)
    if hinted and method != "learned":
        raise ValueError(f"Only the learned method takes a hint, and {method!r} does not.")
    keys, found, hints = [], [], []
    for (word, sentences), kind in zip(examples, likes, strict=True):
        try:
            key = key_for(word, wv.key_to_index)
            mentions = Mentions(word, *guesser.language).gather(sentences)
            hint = guesser.hint(kind, word) if hinted else None
        except ValueError as error:
            refusals.note(word, str(error) if repr(word)[:60] in str(error) else f"{{}}: {error}")
            continue
        key = word if mentions.whole and isinstance(word, str) else key
        if key in wv.key_to_index and not replace:
            refusals.note(key, "{} already has a vector", WordExistsError)
        elif (
            mentions.marked
            or sentences is None
            or (type(sentences) in (list, tuple) and not sentences)
        ):
            keys.append(key)
            found.append(mentions)
            hints.append(hint)
        elif not partial:
            refusals.note(word, "{} occurs in none of its sentences", NoMentionError)
    for key, times in Counter(keys).items():
        if times > 1:
            refusals.note(key, f"{{}} is given {times} times. Pool its sentences")
    queries = guesser.queries(keys, [each.marked for each in found], use_spelling)
    queries = queries._replace(hints=np.array(hints) if hinted else None)
    vectors = guesser.guess(queries, method).astype(wv.vectors.dtype, copy=False)
    vectors[~np.isfinite(vectors).all(axis=1)] = 0
    for i in [] if partial else np.flatnonzero(~vectors.any(axis=1)).tolist():
        refusals.note(keys[i], *_no_evidence(guesser, found[i], method, use_spelling))
    refusals.check("With partial=True, words that only lack evidence are left out." * (not partial))
    return Guesses(keys, found, queries, vectors)


def _no_evidence(
    guesser: Guesser, found: Found, method: str, use_spelling: bool
) -> tuple[str, type[ValueError]]:
    problem = "There is no evidence for {}"
    if any(row >= 0 for each in found.marked for row in each.rows):
        return (
            f"{problem}: the known words around it point nowhere. Give more sentences",
            ValueError,
        )
    if found.marked:
        keys = ", ".join(f"{key!r:.40}" for key in guesser.matcher.keys.sample[:200][-3:])
        return (
            f"{problem}: the model knows none of the words around it. Its keys look like {keys}. "
            "Give a sentence with some of its words, or no sentence to go by the spelling",
            ValueError,
        )
    if use_spelling and METHODS[method].spelled:
        return f"{problem}: its spelling says nothing of its meaning", NoSpellingError
    unused = f"the method {method!r} does not use it" if use_spelling else "it is switched off"
    return f"{problem}: there is only its spelling, and {unused}", NoSpellingError


def add(
    wv: Vectors,
    examples: Mapping[Any, Sentences | None] | Iterable[Any],
    method: str,
    use_spelling: bool,
    like: Any,
    replace: bool,
    partial: bool,
) -> dict[Any, Array]:
    if not (pairs := _pairs(examples)):
        return {}
    return keep(wv, guess(wv, pairs, method, use_spelling, like, replace, partial))


def keep(wv: Vectors, guesses: Guesses) -> dict[Any, Array]:
    keys, found, queries, vectors = guesses
    used, skipped = sum(len(each.marked) for each in found), sum(each.skipped for each in found)
    logger.info("used %i sentences, and skipped %i that have no mention", used, skipped)
    added = store(wv, keys, vectors, np.maximum(queries.contexts.sizes, 1))
    return dict(zip(added, vectors[vectors.any(axis=1)], strict=True))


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


def store(wv: Vectors, keys: Sequence[Any], vectors: Array, counts: Array) -> list[Any]:
    """Write the vectors that are not zero, and return their keys."""
    guesser, some = guesser_of(wv), np.flatnonzero(vectors.any(axis=1))
    keys, vectors, counts = [keys[i] for i in some.tolist()], vectors[some], counts[some]
    if not keys:
        return []
    # A trained word that is replaced keeps its count, and still serves as evidence.
    guessed = np.array([guesser.matcher.keys.exact(key) < 0 for key in keys])
    columns = {INFERRED: guessed}
    if "count" in wv.expandos:
        if len(wv.expandos["count"]) != len(wv):
            wv.allocate_vecattrs()
        old = wv.expandos["count"][[wv.key_to_index.get(key, 0) for key in keys]]
        columns["count"] = np.where(guessed, counts, old)
    write(wv, keys, vectors, columns)
    return keys
