"""Tokenise raw text. Each distinct token between spaces is looked at once, however common it is."""

from array import array
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from .._util.jit import Array, kernel
from ..text import words as tokeniser
from ..text.characters import lower, unify
from ..text.matching import STOP
from .chunks import Runs

_END = -4  # of one token's pieces


class _Ids(dict[str, int]):
    """The id of each piece, as it was written."""

    def __init__(self, words: list[Hashable], lowercase: bool, keys: Mapping[str, str]) -> None:
        self._keys = keys
        self._words, self._lowercase, self["\n"] = words, lowercase, _END

    def __missing__(self, piece: str) -> int:
        if self._lowercase and not piece.islower() and (word := lower(piece)) != piece:
            found = self[word]
        elif len(piece) == 1 and tokeniser.is_stop(piece):
            found = STOP
        else:
            found = len(self._words)
            self._words.append(self._keys.get(piece, piece))
        self[piece] = found
        return found


def tokenized(
    runs: Iterable[tuple[Array, Array]],
    tokens: list[Any],
    words: list[Hashable],
    lowercase: bool,
    keys: Mapping[str, str],
) -> Runs:
    """Turn (ids, line ends) that point into `tokens` into (ids, sentence ends) for `words`."""
    ids_of, pieces, starts = _Ids(words, lowercase, keys), array("i"), array("q", [0])
    length = 0
    for ids, ends in runs:
        if new := tokens[len(starts) - 1 :]:
            found = tokeniser.tokens(unify("\n".join([*new, ""])))
            numbers = np.fromiter(map(ids_of.__getitem__, found), np.int32, len(found))
            marks = np.flatnonzero(numbers == _END)
            starts.frombytes((len(pieces) + marks - np.arange(len(marks))).tobytes())
            pieces.frombytes(numbers[numbers != _END].tobytes())
            tokens[-len(new) :] = [None] * len(new)  # their spellings have served their purpose
        ids, ends, length = expand(ids, ends, np.asarray(starts), np.asarray(pieces), length)
        yield ids, ends


def expand(
    ids: Array, ends: Array, starts: Array, pieces: Array, length: int = 0
) -> tuple[Array, Array, int]:
    """Put pieces[starts[i] : starts[i + 1]] in place of each id i, and end a sentence at a STOP.

    No sentence is left empty. `length` is that of the sentence left open, before and after.
    """
    size = int((starts.take(ids + 1) - starts.take(ids)).sum())
    new_ids, new_ends = np.empty(size, np.int32), np.empty(size + 1, np.int64)
    tokens, sentences, length = _expand(ids, ends, starts, pieces, length, new_ids, new_ends)
    return new_ids[:tokens], new_ends[:sentences], length


@kernel
def _expand(
    ids: Array, ends: Array, starts: Array, pieces: Array, length: int, out: Array, out_ends: Array
) -> tuple[int, int, int]:
    tokens = sentences = at = 0
    for line in range(len(ends) + 1):
        while at < (ends[line] if line < len(ends) else len(ids)):
            for i in range(starts[ids[at]], starts[ids[at] + 1]):
                if pieces[i] != STOP:
                    out[tokens] = pieces[i]
                    tokens, length = tokens + 1, length + 1
                elif length:
                    out_ends[sentences] = tokens
                    sentences, length = sentences + 1, 0
            at += 1
        if length and line < len(ends):
            out_ends[sentences] = tokens
            sentences, length = sentences + 1, 0
    return tokens, sentences, length
