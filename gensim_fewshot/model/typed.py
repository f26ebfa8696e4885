"""Typed text as all of a model's keys, the added ones too, and as vectors."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np
import regex
from scipy import sparse

from .._util.jit import Array
from ..corpus.chunks import offsets
from ..corpus.inputs import as_items, as_string
from ..files.schema import INFERRED
from ..nonce import pooling
from ..text.characters import fold, unify
from ..text.keys import UNKNOWN, Keys, is_key
from ..text.matching import STOP, Matcher, Piece
from ..text.mentions import is_form, stem_of
from .fits import guesser_of, lowercase_of
from .gate import reads
from .rows import Vectors, column

_AROUND = regex.compile(
    r"^[\s\p{Ps}\p{Quotation_Mark}]+|[\s\p{Pe}\p{Quotation_Mark}\p{Terminal_Punctuation}]+$"
)
_WORDS = regex.compile(r"[#@]?\w[\w\s'.-]*")
_BATCH = 20_000  # texts


class _AddedForms:
    """Lets "breast cancers" reach the added key "breast_cancer", of which it was a mention."""

    def __init__(self, wv: Vectors) -> None:
        self._added = [wv.index_to_key[row] for row in np.flatnonzero(column(wv, INFERRED, bool))]
        self._index, self._language = wv.key_to_index, guesser_of(wv).language

    @cached_property
    def _stems(self) -> dict[tuple[str, str], list[tuple[str, int]]]:
        """The last words of added keys, by what stands before them and by their stems."""
        stems = defaultdict(list)
        for key in self._added:
            opening, last = _last_word(str(key))
            stems[opening, stem_of(last)].append((last, self._index[key]))
        return stems

    def __call__(self, text: str) -> int:
        opening, form = _last_word(text)
        for size in range(len(form), max(len(form) - 8, 1), -1) if self._added else ():
            for last, row in self._stems.get((opening, form[:size]), ()):
                if form == last or is_form(last, form, False, *self._language):
                    return row
        return UNKNOWN


def _last_word(text: str) -> tuple[str, str]:
    return fold(text).replace(" ", "_").replace("-", "_").rpartition("_")[::2]


def matcher_of(wv: Vectors) -> Matcher:
    """It follows additions without a pass over the vocabulary."""
    version = wv._changes.version
    seen, matcher = version.matcher or (0, None)
    if matcher is None or seen != len(version.rows):
        keys = matcher.keys if matcher else Keys(wv.key_to_index, None, lowercase_of(wv))
        keys.add((wv.index_to_key[row], row) for row in version.rows[seen:])
        version.matcher = len(version.rows), (matcher := Matcher(keys, _AddedForms(wv)))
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
    matcher, trimmed = matcher_of(wv), _AROUND.sub("", typed)
    forms = (mark.join(text.split()) for text in (typed, trimmed) for mark in "_-")
    if (row := next((row for row in map(matcher.keys.row, forms) if row >= 0), UNKNOWN)) >= 0:
        return wv.index_to_key[row]
    # Reading it as text would drop any other mark, and "C++" does not mean "c".
    found = tokenize(wv, trimmed) if _WORDS.fullmatch(unify(trimmed)) else []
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
