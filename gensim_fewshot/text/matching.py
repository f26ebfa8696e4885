"""Match text, as people type it, to a model's vocabulary."""

import re
import string
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

from .._util.jit import Array
from ..errors import NoMentionError
from .characters import fold, is_letter, is_unspaced, joins, lower, parted, unify

Sentences = str | Iterable[str | Sequence[Any]]
Examples = Sequence[tuple[str, Sentences | None]]

PLACEHOLDER = "___"
UNKNOWN, SLOT = -1, -2
MAX_WORD_LENGTH = 1_000
MAX_SENTENCES = 1_000_000

_PLACEHOLDERS = re.compile(r"(?<![^\W_])_{3,}")
_CACHED_TOKENS = 200_000


class Marked(NamedTuple):
    """A sentence that mentions a word."""

    rows: list[int]  # with SLOT at each mention
    pieces: list[str]  # the text before, between and after the mentions


def key_for(word: Any, keys: Container[Any] = ()) -> str:
    """The key that a new word is stored under: as given, but a phrase joined by underscores."""
    if isinstance(word, str) and word.strip() and len(word) <= MAX_WORD_LENGTH:
        return word if word in keys else "_".join(word.split())
    raise ValueError(
        f"A word must be a string of 1 to {MAX_WORD_LENGTH:,} characters, not {word!r:.60}."
    )


class Matcher:
    """Finds the rows for typed tokens. Rows that are not `usable`, or past it, are unknown."""

    def __init__(self, index: Mapping[Any, int], usable: Array | None = None) -> None:
        self._index = index
        self._usable = b"\1" * len(index) if usable is None else usable.tobytes()
        self._cache: dict[Hashable, list[int]] = {}

    def exact(self, key: Any) -> int:
        row = self._index.get(key, UNKNOWN)
        return row if 0 <= row < len(self._usable) and self._usable[row] else UNKNOWN

    @cached_property
    def _aliases(self) -> dict[str, int]:
        """For keys that `fold` changes: the earliest, and so the commonest, of each folded form."""
        aliases: dict[str, int] = {}
        for key, row in self._index.items():
            if isinstance(key, str) and (folded := fold(key)) != key and self.exact(key) >= 0:
                aliases.setdefault(folded, row)
        return aliases

    @cached_property
    def _sample(self) -> list[str]:
        keys = islice((key for key in self._index if self.exact(key) >= 0), 20_000)
        return [key for key in keys if isinstance(key, str)]

    @cached_property
    def _cased(self) -> bool:
        return sum(key != key.lower() for key in self._sample) > 0.02 * len(self._sample)

    @cached_property
    def _has_phrases(self) -> bool:
        return any("_" in key.strip("_") for key in self._sample)

    def row(self, token: str) -> int:
        """The row of the token as typed, or else in the model's form and case."""
        for form in (token, unified := unify(token), unified.lower()):
            if form in self._index and (row := self.exact(form)) >= 0:
                return row
        return self._aliases.get(lower(unified), UNKNOWN)

    def split(self, token: Any, seeking: bool = False) -> list[tuple[int, str | None]]:
        """The (row, None) of each piece of a token, or (UNKNOWN, its spelling as a new key).

        Punctuation is split off, and dropped unless the model knows it. When `seeking` new words,
        a short run of an unspaced script is taken for one, and not cut into known ones.
        """
        if not isinstance(token, str):
            return [(self.exact(token), None)]
        if (row := self.row(token)) >= 0:
            return [(row, None)]
        runs: list[str] = []  # words, and single marks
        for letters, run in groupby(unify(token), is_letter):
            text = "".join(run)
            runs += [text] if letters else text
        pieces: list[tuple[int, str | None]] = []
        start = 0
        while start < len(runs):
            end, row = self._longest_known(runs, start)
            if row >= 0:
                pieces.append((row, None))
            elif any(map(str.isalnum, word := "".join(runs[start:end]))):
                whole = not any(map(is_unspaced, word)) or (seeking and len(word) <= 4)
                key = word if self._cased else word.lower()
                pieces += [(UNKNOWN, key)] if whole else self._cut_unspaced(key)
            start = end
        return pieces

    def _longest_known(self, runs: list[str], start: int) -> tuple[int, int]:
        """Rejoin runs that make a key ("U.S.", "'s") or an unknown compound ("covid-19")."""
        end = start + 1
        while end + 1 < len(runs) and joins(*runs[end - 1 : end + 2]):
            end += 2
        parts = runs[start:end:2]
        if len(parts) > 1 and min(map(self.row, parts)) < 0:
            dotted = runs[end : end + 1] == ["."] and self.row("".join(runs[start : end + 1])) >= 0
            return end + dotted, self.row("".join(runs[start : end + dotted]))
        for end in range(min(len(runs), start + 8), start, -1):
            text = "".join(runs[start:end])
            # A model trained on raw text knows "dog," too, but "dog" is the better vector.
            whole = end == start + 1 or is_letter(text[-1]) or text.count(".") > 1
            if whole and (row := self.row(text)) >= 0:
                return end, row
        return start + 1, UNKNOWN

    def _cut_unspaced(self, text: str) -> list[tuple[int, str | None]]:
        """Take the longest known word at each point. What lies between them is a new word."""
        pieces: list[tuple[int, str | None]] = []
        start = 0
        while start < len(text):
            ends = range(min(len(text), start + 8), start, -1)
            end = next((end for end in ends if self.row(text[start:end]) >= 0), start + 1)
            if (row := self.row(text[start:end])) >= 0:
                pieces.append((row, None))
            else:
                earlier = pieces.pop()[1] if pieces and pieces[-1][1] else None
                pieces.append((UNKNOWN, (earlier or "") + text[start]))
            start = end
        return pieces

    def _join_phrases(self, tokens: list[Any]) -> Iterator[Any]:
        """Spell "New York," as "New_York," where the model has such a key."""
        start = 0
        while start < len(tokens):
            token, size = tokens[start], 1
            for longer in range(2, min(3, len(tokens) - start) + 1):
                phrase = "_".join(map(str, tokens[start : start + longer]))
                if self.row(phrase.strip(string.punctuation)) >= 0:
                    token, size = phrase, longer
            yield token
            start += size

    def rows(self, tokens: Iterable[Any]) -> list[int]:
        cache, rows = self._cache, []
        if self._has_phrases:
            tokens = self._join_phrases(list(tokens))
        if len(cache) > _CACHED_TOKENS:
            cache.clear()
        for token in tokens:
            if (found := cache.get(token)) is None:
                found = cache[token] = [row for row, _ in self.split(token)]
            rows += found
        return rows

    def find(self, examples: Examples, required: bool = True) -> list[list[Marked]]:
        """The sentences that mention each word. If `required`, it must occur in one of them.

        That does not hold for a word that is given none.
        """
        groups: list[list[Marked]] = []
        for word, sentences in examples:
            if sentences is None or (isinstance(sentences, list | tuple) and not sentences):
                groups.append([])
                continue
            needle = fold(key_for(word))
            needle = " ".join(needle.replace("_", " ").split()) or needle
            marked = (self._mark(needle, each) for each in _as_sentences(word, sentences))
            groups.append([each for each in marked if len(each.pieces) > 1])
            if required and not groups[-1]:
                raise NoMentionError(f"{word!r} occurs in none of its sentences")
        return groups

    def _mark(self, needle: str, sentence: Any) -> Marked:
        if isinstance(sentence, str):
            sentence = sentence.split()
        try:
            text = unify(" ".join(sentence))
        except TypeError:  # tokens that are not strings, such as the nodes of a graph
            parts = (self._mark(needle, [t]).rows if isinstance(t, str) else [] for t in sentence)
            found = (part or self.rows([t]) for part, t in zip(parts, sentence, strict=True))
            return Marked(rows := list(chain.from_iterable(found)), [""] * (rows.count(SLOT) + 1))
        rows, pieces, done = [], [], 0
        for start, end in sorted(_slots(needle, text)):
            if start >= done and not self._inside_word(text, start, end):
                pieces.append(text[done:start])
                rows += [*self.rows(pieces[-1].split()), SLOT]
                done = end
        return Marked(rows and rows + self.rows(text[done:].split()), [*pieces, text[done:]])

    def _inside_word(self, text: str, start: int, end: int) -> bool:
        """Whether a match is part of another word: "don" of "don't", or one character of two."""
        if text[end : end + 1] == "'":
            return bool(re.match(r"'t\b", text[end : end + 3]))
        if not (text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()):
            return False
        before, after = text[max(start - 8, 0) : start], text[end : end + 8]
        return self.row(before.rpartition(" ")[2] + text[start:end] + after.partition(" ")[0]) >= 0


def _slots(needle: str, text: str) -> Iterator[tuple[int, int]]:
    if PLACEHOLDER in text:
        yield from (match.span() for match in _PLACEHOLDERS.finditer(text))
    haystack = lower(text)
    if " " in needle:  # "black hole" also stands for "black_hole" and "black-hole"
        needle, haystack = needle.replace("-", " "), haystack.replace("_", " ").replace("-", " ")
    start = haystack.find(needle) if needle else -1
    while start >= 0:
        end = start + len(needle)
        if (start == 0 or parted(text[start - 1], text[start])) and (
            end == len(text) or parted(text[end - 1], text[end])
        ):
            yield start, end
        start = haystack.find(needle, start + 1)


def _as_sentences(word: str, sentences: Any) -> list[Any]:
    if isinstance(sentences, str):
        return [sentences]
    each = sentences if isinstance(sentences, Iterable) else [sentences]
    if len(found := list(islice(each, MAX_SENTENCES + 1))) > MAX_SENTENCES:
        raise ValueError(f"{word!r} has over {MAX_SENTENCES:,} sentences. A sample will do.")
    for sentence in found:
        if isinstance(sentence, bytes) or not hasattr(sentence, "__len__"):
            raise ValueError(
                f"A sentence for {word!r} must be a string or a list of tokens, "
                f"not {sentence!r:.60}."
            )
    return found
