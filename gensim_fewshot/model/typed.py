"""Typed text as all of a model's keys, the added ones too, and as vectors."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np
from scipy import sparse

from .._util.jit import Array
from ..corpus.chunks import offsets
from ..corpus.inputs import as_items, as_string
from ..files.schema import INFERRED
from ..nonce import pooling
from ..text.characters import fold
from ..text.keys import UNKNOWN, Keys, is_key
from ..text.matching import STOP, Matcher, Piece
from ..text.mentions import is_form, stem_of
from .fits import guesser_of, lowercase_of
from .gate import reads
from .rows import Vectors, column

_BATCH = 20_000  # texts


class _AddedPhrases:
    """Lets "breast cancers" reach the added key "breast_cancer", of which it was a mention."""

    def __init__(self, wv: Vectors) -> None:
        self._added = [wv.index_to_key[row] for row in np.flatnonzero(column(wv, INFERRED, bool))]
        self._index, self._language = wv.key_to_index, guesser_of(wv).language

    @cached_property
    def _endings(self) -> dict[str, list[tuple[str, int]]]:
        endings = defaultdict(list)
        for key in self._added:
            opening, _, last = fold(str(key)).replace(" ", "_").replace("-", "_").rpartition("_")
            if opening and last:
                endings[opening].append((last, self._index[key]))
        return endings

    def __call__(self, phrase: str) -> int:
        opening, _, form = fold(phrase).replace("-", "_").rpartition("_")
        for last, row in self._endings.get(opening, ()):
            near = form.startswith(stem_of(last))
            if near and (form == last or is_form(last, form, False, *self._language)):
                return row
        return UNKNOWN


def matcher_of(wv: Vectors) -> Matcher:
    """It follows additions without a pass over the vocabulary."""
    version = wv._changes.version
    seen, matcher = version.matcher or (0, None)
    if matcher is None or seen != len(version.rows):
        keys = matcher.keys if matcher else Keys(wv.key_to_index, None, lowercase_of(wv))
        keys.add((wv.index_to_key[row], row) for row in version.rows[seen:])
        version.matcher = len(version.rows), (matcher := Matcher(keys, _AddedPhrases(wv)))
    return matcher


def pieces_of(matcher: Matcher, text: Any) -> list[Piece]:
    """A token list is taken as it is."""
    if type(text) is not str:
        if isinstance(text, Iterable) and not isinstance(text, str | bytes):
            rows = ((matcher.keys.exact(token), token) for token in text)
            return [(row, token if row < 0 else None) for row, token in rows]
        text = as_string(text)
    return matcher.read(text)


@reads
def tokenize(wv: Vectors, text: Any) -> list[Any]:
    if isinstance(text, Iterable) and not isinstance(text, str | bytes):
        return list(text)
    pieces = pieces_of(matcher_of(wv), text)
    return [wv.index_to_key[row] if row >= 0 else new for row, new in pieces if row != STOP]


@reads
def resolve(wv: Vectors, typed: Any) -> Any:
    if is_key(typed) and typed in wv.key_to_index:
        return typed
    if not isinstance(typed, str):
        return None
    matcher, words = matcher_of(wv), typed.split()
    rows = (matcher.keys.row(mark.join(words)) for mark in ("_", "-") if words)
    if (row := next((row for row in rows if row >= 0), UNKNOWN)) >= 0:
        return wv.index_to_key[row]
    found = [key for key in tokenize(wv, typed) if any(map(str.isalnum, str(key)))]
    return found[0] if len(found) == 1 and found[0] in wv.key_to_index else None


def encode(wv: Vectors, texts: Iterable[Sequence[Piece]]) -> tuple[Array, Array, list[Hashable]]:
    """Ids, the bounds of each text among them, and the unknown words, whose ids follow the rows."""
    unknown: dict[Hashable, int] = {}
    pieces: list[Piece] = []
    ends, size = [0], len(wv)
    for text in texts:
        pieces += text
        ends.append(len(pieces))
    ids = np.fromiter(map(itemgetter(0), pieces), np.int64, len(pieces))
    for at in np.flatnonzero(ids == UNKNOWN).tolist():
        ids[at] = unknown.setdefault(pieces[at][1], size + len(unknown))
    return ids[ids != STOP], offsets(ids != STOP)[ends], list(unknown)


def embed(wv: Vectors, texts: Any, guess: bool, weights: Mapping[Any, float] | None) -> Array:
    if isinstance(texts, str):
        return _embed(wv, [texts], guess, weights)[0]
    found = [_embed(wv, batch, guess, weights) for batch in _batches(iter(as_items(texts)))]
    return np.concatenate([np.zeros((0, wv.vector_size), np.float32), *found])


def _batches(texts: Iterator[Any]) -> Iterator[list[Any]]:
    """A token list is copied at once, because an iterator may refill it."""
    while batch := [each[:] if type(each) is list else each for each in islice(texts, _BATCH)]:
        yield batch


@reads
def _embed(
    wv: Vectors, texts: list[Any], guess: bool, weights: Mapping[Any, float] | None
) -> Array:
    guesser, matcher = guesser_of(wv), matcher_of(wv)
    ids, bounds, unknown = encode(wv, (pieces_of(matcher, text) for text in texts))
    used, columns = np.unique(ids, return_inverse=True)
    rows = used[used < len(wv)]
    guesses = guesser.spell(unknown if guess else [None] * len(unknown))
    counts = sparse.csr_array(
        (np.ones(len(ids), np.float32), columns, bounds), (len(texts), len(used))
    )
    factors = np.ones(len(used))
    if weights is not None:
        keys = [*map(wv.index_to_key.__getitem__, rows.tolist()), *unknown]
        factors[:] = [weights.get(key, 1) for key in keys]
    return pooling.pool(guesser.space, counts, rows, guesses, factors)
