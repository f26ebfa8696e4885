"""Words as arrays of letters, and sorted tables of their hashes, for kernels to search."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple
from unicodedata import category

import numpy as np

from ..._util.jit import Array, helper, kernel, scramble
from ...corpus.chunks import hash_words, offsets
from ...text.characters import fold

LONGEST = 48  # characters of a word; a longer key is a URL or an id
_JOINERS = re.compile(r"[-_\s]+")
_NO_DIGITS = re.compile(r"\D+")


class Letters(NamedTuple):
    """Word i is codes[bounds[i] : bounds[i + 1]]."""

    codes: Array
    bounds: Array
    numbers: Array  # a hash of each word's digits; 0 if it has none


def spelling_of(word: Any) -> str:
    """Without case. Only strings have one."""
    return fold(word) if isinstance(word, str) and len(word) <= LONGEST else ""


def is_code(spelling: str) -> bool:
    """Whether it has a digit, a symbol, or punctuation of a kind that joins no words."""
    marks = () if spelling.isalpha() else (category(each) for each in spelling.replace("'", ""))
    return any(kind[0] in "NSP" and kind not in ("Pc", "Pd") for kind in marks)


def is_word(spelling: str) -> bool:
    """Whether it is one word, and no code."""
    return spelling.isalpha() or not (is_code(spelling) or _JOINERS.search(spelling or " "))


def parts_of(word: Any) -> list[str]:
    """The words of a phrase, such as "black_hole" or "long-term"."""
    return _JOINERS.split(word) if isinstance(word, str) and not word.isalpha() else []


def codes_of(text: str) -> Array:
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.uint32)


def letters_of(spellings: Sequence[str]) -> Letters:
    codes = codes_of("".join(spellings))
    bounds = offsets(np.fromiter(map(len, spellings), np.int64, len(spellings)))
    numbers = hash_words([_NO_DIGITS.sub("", each) for each in spellings])
    return Letters(codes, bounds, numbers)


@helper
def extend(digest: Any, code: Any) -> Any:
    return scramble(np.uint64(digest) + np.uint64(code))


@helper
def digest_of(codes: Array, start: int, end: int, kind: int) -> Any:
    digest = scramble(kind + 1)
    for at in range(start, end):
        digest = extend(digest, codes[at])
    return digest


class Table(NamedTuple):
    """Sorted integers whose top bits are a hash. Those that begin with b start at starts[b]."""

    entries: Array
    starts: Array
    shift: int


def table_of(entries: Array) -> Table:
    """`entries` are sorted."""
    bits = max(len(entries).bit_length() - 1, 1)
    _list_starts(entries, 64 - bits, starts := np.empty((1 << bits) + 1, np.int32))
    return Table(entries, starts, 64 - bits)


@kernel
def _list_starts(entries: Array, shift: int, starts: Array) -> None:
    at = 0
    for bucket in range(len(starts)):
        while at < len(entries) and np.int64(entries[at] >> np.uint64(shift)) < bucket:
            at += 1
        starts[bucket] = at


@helper
def find(table: Table, digest: Any, low: int) -> int:
    """The first entry that equals `digest` but for its `low` bits, or -1."""
    bucket, wanted = np.int64(digest >> np.uint64(table.shift)), digest >> np.uint64(low)
    for at in range(table.starts[bucket], table.starts[bucket + 1]):
        if table.entries[at] >> np.uint64(low) == wanted:
            return at
    return -1
