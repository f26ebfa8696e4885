"""Which words share a stem, and by which rules (Soricut and Och 2015).

A rule swaps one affix for another, at the back of a word or at its front. It is named by a hash of
the two. It never changes a digit, since ids that differ by one have nothing to do with each other.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._util.jit import Array, helper, kernel, scramble
from ...corpus.chunks import runs
from .letters import Letters, Table, digest_of, extend, find, letters_of, table_of

BACK, FRONT, WHOLE, GAPPED = range(4)  # kinds of entry
PAIRED = 2**16  # words that rules are learned among, at most
LEAST_PAIRS = 3
_LONGEST = 7  # letters of an affix
_LOW = (
    22  # bits of an entry, below its stem's hash: 18 for the word, 1 the side, 3 the affix's size
)
_TEACHING, _SEARCHED = 24, 32  # the commonest words of a stem, which may have thousands


class Stems(NamedTuple):
    """Words are known by their places in the list that it was made from, commonest first."""

    letters: Letters
    shortest: int  # letters of a stem
    table: Table  # an entry for each way to cut each word
    affixes: Array  # by entry: a hash
    rules: Table
    pairs: Array  # sorted: the rule's hash in 32 bits, and its two words in 16 each
    sizes: Array  # by rule: its pairs


def index_stems(spellings: Sequence[str], paired: int = PAIRED) -> Stems:
    """Rules are learned among the first `paired` words, but find any."""
    paired = min(paired, PAIRED)
    letters = letters_of(spellings)
    # Where words are short, as in Chinese, a letter or two are a stem.
    shortest = int(np.clip(np.median(np.diff(letters.bounds)) / 2, 1, 3))
    entries = np.empty((2 * _LONGEST + 4) * len(spellings) + len(letters.codes), np.uint64)
    entries = entries[: _list_cuts(letters, shortest, entries)]  # the rest never takes any RAM
    entries.sort()
    affixes, inner = np.empty(len(entries), np.uint32), np.empty(len(entries), np.uint32)
    _list_affixes(letters, entries, affixes, inner)
    pairs = np.empty(_list_pairs(entries, affixes, inner, paired, entries[:0]), np.uint64)
    _list_pairs(entries, affixes, inner, paired, pairs)
    del inner
    pairs.sort()
    starts, sizes = runs((pairs >> np.uint64(32)).astype(np.int64))
    kept = sizes >= LEAST_PAIRS
    rules, pairs = table_of(pairs[starts[kept]]), pairs[kept.repeat(sizes)]
    return Stems(letters, shortest, table_of(entries), affixes, rules, pairs, sizes[kept])


def words_of(pairs: Array) -> Array:
    """Each pair's first word, whose affix has the lesser hash, and its second."""
    return np.stack([pairs >> np.uint64(16), pairs]).astype(np.uint16).astype(np.int64)


def has_pairs(stems: Stems, rules: Array, first: Array, second: Array) -> Array:
    """Whether each rule was learned from those very words, among others."""
    keys = stems.rules.entries[rules] >> np.uint64(32) << np.uint64(32)
    pairs = keys | (first << 16 | second).astype(np.uint64)
    found = stems.pairs[np.searchsorted(stems.pairs[:-1], pairs)]
    return (found == pairs) & (np.maximum(first, second) < PAIRED)


@helper
def _stem(letters: Letters, i: int, side: int, size: int) -> Any:
    """The hash of word i without an affix of `size` letters, and of its digits."""
    start, end = letters.bounds[i] + size * side, letters.bounds[i + 1] - size * (1 - side)
    return extend(digest_of(letters.codes, start, end, side), letters.numbers[i])


@helper
def _affix(letters: Letters, i: int, side: int, size: int) -> Any:
    start = letters.bounds[i] if side == FRONT else letters.bounds[i + 1] - size
    return np.uint32(digest_of(letters.codes, start, start + size, side) >> np.uint64(32))


@helper
def _gapped(letters: Letters, i: int, gap: int) -> Any:
    """The hash of word i without one letter, or whole if `gap` is its length."""
    start, end = letters.bounds[i], letters.bounds[i + 1]
    digest = digest_of(letters.codes, start, start + gap, GAPPED)
    for at in range(start + gap + 1, end):
        digest = extend(digest, letters.codes[at])
    return digest


@helper
def _gaps(letters: Letters, i: int, shortest: int) -> int:
    """A short word is one slip away from too many others."""
    return _length(letters, i) + 1 if _length(letters, i) > shortest + 1 else 0


@helper
def _rule(first: Any, second: Any) -> Any:
    both = np.uint64(min(first, second)) << np.uint64(32) | np.uint64(max(first, second))
    return scramble(both) >> np.uint64(32) << np.uint64(32)


@helper
def _high(entry: Any) -> Any:
    return entry >> np.uint64(_LOW) << np.uint64(_LOW)


@helper
def _word(entry: Any) -> Any:
    return np.int64(entry - _high(entry)) >> 4


@helper
def _length(letters: Letters, i: int) -> Any:
    return letters.bounds[i + 1] - letters.bounds[i]


@kernel
def _list_cuts(letters: Letters, shortest: int, entries: Array) -> int:
    count = 0
    for i in range(len(letters.numbers)):
        whole = digest_of(letters.codes, letters.bounds[i], letters.bounds[i + 1], WHOLE)
        entries[count] = _high(whole) | np.uint64(i << 4)
        count += 1
        for gap in range(_gaps(letters, i, shortest) if i < PAIRED else 0):
            entries[count] = _high(_gapped(letters, i, gap)) | np.uint64(i << 4)
            count += 1
        for side in range(2):
            for size in range(min(_LONGEST, _length(letters, i) - shortest) + 1):
                low = np.uint64(i << 4 | side << 3 | size)
                entries[count] = _high(_stem(letters, i, side, size)) | low
                count += 1
    return count


@kernel
def _list_affixes(letters: Letters, entries: Array, affixes: Array, inner: Array) -> None:
    """Each affix's hash, and its letter beside the stem."""
    for at in range(len(entries)):
        i, low = _word(entries[at]), int(np.int64(entries[at] & np.uint64(15)))
        side, size = low >> 3, low & 7
        affixes[at] = _affix(letters, i, side, size)
        beside = letters.bounds[i] + size - 1 if side == FRONT else letters.bounds[i + 1] - size
        inner[at] = letters.codes[beside] if size else 0


@kernel
def _list_pairs(entries: Array, affixes: Array, inner: Array, paired: int, pairs: Array) -> int:
    """Two words pair off at the longest stem that they share. With no room, it only counts."""
    count = start = 0
    for at in range(len(entries)):
        start = start if _high(entries[at]) == _high(entries[start]) else at
        if at - start < _TEACHING and _word(entries[at]) < paired:
            for other in range(start, at):
                if inner[other] != inner[at]:
                    if len(pairs):
                        a, b = (at, other) if affixes[at] < affixes[other] else (other, at)
                        words = np.uint64(_word(entries[a]) << 16 | _word(entries[b]))
                        pairs[count] = _rule(affixes[a], affixes[b]) | words
                    count += 1
    return count


@helper
def _offer(found: Array, scores: Array, word: int, score: float) -> None:
    """Keep the best few, in order."""
    at = len(found) - 1
    if score > scores[at]:
        for each in found:
            if each == word:
                return
        while at > 0 and scores[at - 1] < score:
            found[at], scores[at] = found[at - 1], scores[at - 1]
            at -= 1
        found[at], scores[at] = word, score


@kernel
def find_by_rules(
    stems: Stems, words: Letters, worth: Array, trust: Array, found: Array, scores: Array
) -> None:
    """For each of `words`, the known ones that are one rule away, by the `worth` of that rule."""
    entries = stems.table.entries
    for i in range(len(found)):
        for side in range(2):
            for size in range(min(_LONGEST, _length(words, i) - stems.shortest) + 1):
                first = find(stems.table, _stem(words, i, side, size), _LOW)
                affix, stem = _affix(words, i, side, size), min(_length(words, i) - size, 7)
                for at in range(first, min(first + _SEARCHED, len(entries)) if first >= 0 else -1):
                    if _high(entries[at]) != _high(entries[first]):
                        break
                    rule, other = (
                        find(stems.rules, _rule(affix, stems.affixes[at]), 32),
                        entries[at],
                    )
                    if rule >= 0:
                        score = worth[rule] * trust[_word(other)] * stem
                        _offer(found[i], scores[i], _word(other), score)


@kernel
def find_inside(stems: Stems, words: Letters, trust: Array, found: Array, scores: Array) -> None:
    """For each of `words`, long known ones within it, as in a compound."""
    for i in range(len(found)):
        first, last = words.bounds[i], words.bounds[i + 1]
        for start in range(first, last):
            digest = digest_of(words.codes, start, start, WHOLE)
            for end in range(start + 1, last + 1):
                digest, edges = (
                    extend(digest, words.codes[end - 1]),
                    (start == first) + (end == last),
                )
                if end - start > stems.shortest - (edges > 0):
                    at = find(stems.table, digest, _LOW)
                    if at >= 0:
                        other = _word(stems.table.entries[at])
                        _offer(found[i], scores[i], other, (end - start + 3 * edges) * trust[other])


@kernel
def find_slips(stems: Stems, words: Letters, trust: Array, found: Array, scores: Array) -> None:
    """For each of `words`, known ones that are the same once either or both lose a letter."""
    entries = stems.table.entries
    for i in range(len(found)):
        for gap in range(_gaps(words, i, stems.shortest)):
            first = find(stems.table, _gapped(words, i, gap), _LOW)
            for at in range(first, min(first + 3, len(entries)) if first >= 0 else -1):
                if _high(entries[at]) == _high(entries[first]):
                    _offer(found[i], scores[i], _word(entries[at]), trust[_word(entries[at])])


@kernel
def relate(stems: Stems, words: Letters, owners: Array, others: Array, links: Array) -> None:
    """How each of `owners` is linked to a known word. See `Links` in `rules.py` for the rows."""
    known = stems.letters
    for at in range(len(owners)):
        i, other = owners[at], others[at]
        most, start, end = min(_length(words, i), _length(known, other)), 0, 0
        while start < most and (
            words.codes[words.bounds[i] + start] == known.codes[known.bounds[other] + start]
        ):
            start += 1
        while end < most and (
            words.codes[words.bounds[i + 1] - 1 - end]
            == known.codes[known.bounds[other + 1] - 1 - end]
        ):
            end += 1
        side, stem = (BACK, start) if start >= end else (FRONT, end)
        mine = _affix(words, i, side, _length(words, i) - stem)
        theirs = _affix(known, other, side, _length(known, other) - stem)
        possible = stem >= stems.shortest and words.numbers[i] == known.numbers[other]
        links[0, at] = find(stems.rules, _rule(mine, theirs), 32) if possible else -1
        links[1, at], links[2, at], links[3, at] = mine > theirs, start, end
        rest = _length(words, i) - start - end, _length(known, other) - start - end
        a, b = words.bounds[i] + start, known.bounds[other] + start
        swapped = rest == (2, 2) and (words.codes[a], words.codes[a + 1]) == (
            known.codes[b + 1],
            known.codes[b],
        )
        links[4, at], links[5, at] = max(rest) <= 1, swapped
