"""Split UTF-8 bytes as `str.split` would, and number the words, without making Python strings."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from .._util.jit import Array, helper, kernel, scramble

MAX_SENTENCE = 10_000  # longer lines are split, as gensim's LineSentence does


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
def _split(
    data: Array, table: Array, known: int, length: int, ids: Array, ends: Array, spelled: Array
) -> tuple[int, int, int, int]:
    """Fill `ids`, `ends` and, with the new words, `spelled`. `data` must end in whitespace.

    Words are told apart by a 64-bit hash: two of ten million collide once in 370,000 corpora.
    Returns how much of each array was filled, and the `length` of the sentence left open.
    """
    tokens = sentences = filled = at = 0
    while at < len(data):
        start, digest = at, np.uint64(0xCBF29CE484222325)
        while 32 < data[at] < 0xC2 or _space_width(data, at) == 0:
            digest = (digest ^ np.uint64(data[at])) * np.uint64(0x100000001B3)  # FNV-1a
            at += 1
        if at > start:
            key = np.int64(scramble(digest))
            slot = _find(table, key)
            if table[slot, 0] == 0:
                table[slot, 0], table[slot, 1] = key, known
                known += 1
                for i in range(start, at + 1):
                    spelled[filled] = data[i] if i < at else 10
                    filled += 1
            ids[tokens] = table[slot, 1]
            tokens, length = tokens + 1, length + 1
        if length == MAX_SENTENCE or (length > 0 and (data[at] == 10 or data[at] == 13)):
            ends[sentences] = tokens
            sentences, length = sentences + 1, 0
        at += _space_width(data, at)
    return tokens, sentences, filled, length


def split_blocks(blocks: Iterable[bytes], words: list[Hashable]) -> Iterator[tuple[Array, Array]]:
    """Yield (ids, sentence ends) for each block, and append each new word to the empty `words`."""
    table = np.zeros((1, 2), np.int64)  # open hashing: (hash, id)
    length = 0
    for block in blocks:
        most = len(block) // 2 + 1
        if len(table) < (needed := 2 * len(words) + most + 1):
            old, table = table, np.zeros((1 << needed.bit_length(), 2), np.int64)
            _rehash(old, table)
        data = np.frombuffer(block + b" ", np.uint8)
        ids, ends, spelled = np.empty(most, np.int32), np.empty(most, np.int64), np.empty_like(data)
        sizes = _split(data, table, len(words), length, ids, ends, spelled)
        tokens, sentences, filled, length = sizes
        words += spelled[:filled].tobytes().decode().split("\n")[:-1]
        yield ids[:tokens], ends[:sentences]
    if length:
        yield np.zeros(0, np.int32), np.zeros(1, np.int64)
