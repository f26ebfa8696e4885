"""Split UTF-8 bytes as `str.split` would, and number the words, without making Python strings."""

from array import array
from collections.abc import Hashable, Iterable
from itertools import takewhile
from typing import Any

import numpy as np

from .._util.jit import Array, helper, kernel, scramble
from .._util.simd import prefetch_to_read
from .._util.threads import allowed, is_abandoned, stream
from ..text.reading import PathLike, cut_files, read_blocks
from .chunks import Runs, look_up
from .spool import Spool

MAX_SENTENCE = 10_000  # longer lines are split, as gensim's LineSentence does
_SPAN = 2**22  # bytes; in a shorter one, too many of the words would be new and need merging
_AHEAD = 16  # tokens between the prefetch of a place in the table and its use
_HELD = 2**23  # bytes of ids that wait in memory for their turn; a whole file may have more


@helper
def _space_width(data: Array, at: int) -> int:
    """How many bytes the whitespace character at a position takes; 0 for any other character."""
    byte = data[at]
    if byte < 0xC2:
        return 1 if byte <= 32 and (byte >= 28 or 9 <= byte <= 13) else 0
    if byte == 0xC2:
        return 2 if data[at + 1] == 0x85 or data[at + 1] == 0xA0 else 0
    if 0xE1 <= byte <= 0xE3:
        code = (byte & 15) << 12 | (data[at + 1] & 63) << 6 | data[at + 2] & 63
        if 0x2000 <= code <= 0x200A or code in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000):
            return 3
    return 0


@helper
def _find(table: Array, key: Any) -> Any:
    slot = key & (len(table) - 1)
    while table[slot, 0] != key and table[slot, 0] != 0:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def _rehash(old: Array, new: Array) -> None:
    for i in range(len(old)):
        if old[i, 0]:
            slot = _find(new, old[i, 0])
            new[slot, 0], new[slot, 1] = old[i, 0], old[i, 1]


@kernel
def _hash_words(
    data: Array, length: int, keys: Array, places: Array, ends: Array
) -> tuple[int, int, int]:
    """Fill in each token's hash, its start and end, and the ends of sentences.

    Words are told apart by a 64-bit hash: two of ten million collide once in 370,000 corpora.
    `data` must end in whitespace. Returns the tokens, the sentences, and the open one's `length`.
    """
    tokens = sentences = at = 0
    while at < len(data):
        start, digest = at, np.uint64(0xCBF29CE484222325)
        while 32 < data[at] < 0xC2 or _space_width(data, at) == 0:
            digest = (digest ^ np.uint64(data[at])) * np.uint64(0x100000001B3)  # FNV-1a
            at += 1
        if at > start:
            keys[tokens], places[tokens, 0], places[tokens, 1] = scramble(digest), start, at
            tokens, length = tokens + 1, length + 1
        if length == MAX_SENTENCE or (length > 0 and (data[at] == 10 or data[at] == 13)):
            ends[sentences] = tokens
            sentences, length = sentences + 1, 0
        at += _space_width(data, at)
    return tokens, sentences, length


@kernel
def _number_words(
    data: Array, keys: Array, places: Array, table: Array, known: int, ids: Array, spelled: Array
) -> tuple[int, int]:
    """Fill `ids` and, with the new words, `spelled`. Returns its length, and the words `known`."""
    filled = 0
    for token in range(len(ids)):
        prefetch_to_read(table, keys[min(token + _AHEAD, len(ids) - 1)] & (len(table) - 1), 0)
        slot = _find(table, keys[token])
        if table[slot, 0] == 0:
            table[slot, 0], table[slot, 1] = keys[token], known
            known += 1
            for i in range(places[token, 0], places[token, 1] + 1):
                spelled[filled] = data[i] if i < places[token, 1] else 10
                filled += 1
        ids[token] = table[slot, 1]
    return filled, known


class Splitter:
    """Numbers words in order of first appearance."""

    def __init__(self) -> None:
        self._table = np.zeros((1, 2), np.int64)  # open hashing: (hash, id)
        self._known = self._length = 0

    def split(self, block: bytes) -> tuple[Array, Array, Array]:
        """The ids, the ends of sentences, and the bytes of the new words, one on each line."""
        most = len(block) // 2 + 1
        data = np.frombuffer(block + b" ", np.uint8)
        keys, ends = np.empty(most, np.int64), np.empty(most, np.int64)
        places = np.empty((most, 2), np.int64)
        tokens, sentences, self._length = _hash_words(data, self._length, keys, places, ends)
        if len(self._table) < (needed := 3 * self._known // 2 + tokens + 1):
            old, self._table = self._table, np.zeros((1 << needed.bit_length(), 2), np.int64)
            _rehash(old, self._table)
        ids, spelled = np.empty(tokens, np.int32), np.empty_like(data)
        found = _number_words(data, keys, places, self._table, self._known, ids, spelled)
        filled, self._known = found
        return ids, ends[:sentences], spelled[:filled]


def _words(spelled: Array) -> list[str]:
    return spelled.tobytes().decode().split("\n")[:-1]


def split_blocks(blocks: Iterable[bytes], words: list[Hashable]) -> Runs:
    """Yield (ids, sentence ends) for each block, and append each new word to the empty `words`."""
    for ids, ends, spelled in map(Splitter().split, blocks):
        words += _words(spelled)
        yield ids, ends


def split_files(paths: Iterable[PathLike], encoding: str, words: list[Hashable]) -> Runs:
    """As `split_blocks`. Threads number the words of a span each, and their numbers are merged."""
    parts = list(cut_files(paths, encoding, _SPAN) if allowed() > 1 else paths)
    if allowed() == 1 or len(parts) == 1:
        blocks = (block for path in parts for block in read_blocks(path, encoding))
        yield from split_blocks(blocks, words)
        return

    def split(path: PathLike) -> Spool:
        spool, splitter = Spool(_HELD), Splitter()
        for block in takewhile(lambda _: not is_abandoned(), read_blocks(path, encoding)):
            spool.append(*splitter.split(block))
        return spool

    whole = Splitter()
    for spool in stream(split, parts):
        numbers = array("i")
        for ids, ends, spelled in spool.read():
            found, _, new = whole.split(spelled.tobytes())
            numbers.frombytes(found.tobytes())
            words += _words(new)
            yield look_up(np.frombuffer(numbers, np.int32), ids), ends
