"""Read text, as people type it, as a model's keys."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import regex

from .characters import fold, unify
from .keys import UNKNOWN, Keys
from .words import GRAPHEME, SEGMENT

STOP = -3  # in place of a row: a sentence ends here

_LONGEST = 8  # segments or characters that are tried as one key
_COMMON = 200  # a short word that is among so many first keys may be a clitic, as "l" is in "l'eau"
_CACHED = 200_000
_CLOSING = regex.compile(r"[\p{Terminal_Punctuation}\p{Pe}\p{Quotation_Mark}--']", regex.V1)
_DASH = re.compile(r"(?<=\w)([\u2013\u2014]+|--+)(?=\w)")
_INNER_MARKS = regex.compile(r"(\W)")
_TRIMMED = regex.compile(r"(\p{P}*?)([#@]?\w.*?)((?:'\w)?\p{P}*)")


# A known word's row and None; UNKNOWN and the word as its key would be spelled; or STOP and None.
Piece = tuple[int, Hashable | None]
_Trimmed = tuple[str, str, str, str]
_FORM = itemgetter(2)


class _Cache(dict[str, Any]):
    def __init__(self, make: Callable[[str], Any]) -> None:
        self._make = make

    def __missing__(self, token: str) -> Any:
        if len(self) > _CACHED:
            self.clear()
        self[token] = found = self._make(token)
        return found


class Matcher:
    """`uninflect(text)` gives the row of a word or phrase of which that is another form, or -1."""

    def __init__(self, keys: Keys, uninflect: Callable[[str], int] | None = None) -> None:
        self.keys, self._uninflect = keys, uninflect
        self._pieces, self._trimmed = _Cache(self.split), _Cache(_trim)

    def read(self, text: str) -> list[Piece]:
        """Punctuation is split off, and dropped unless the model knows it."""
        tokens = text.split()
        if openings := self.keys.forms.openings:
            if "--" in text or "\u2013" in text or "\u2014" in text:
                tokens = [part for token in tokens for part in self._undashed(token)]
            trimmed = list(map(self._trimmed.__getitem__, tokens))
            if not openings.isdisjoint(map(_FORM, trimmed)) or "-" in text:
                return self._with_phrases(tokens, trimmed)
        return list(chain.from_iterable(map(self._pieces.__getitem__, tokens)))

    def rows(self, text: str) -> list[int]:
        return [row for row, _ in self.read(text) if row != STOP]

    def split(self, token: str, seeking: bool = False) -> list[Piece]:
        """The pieces of what stands between two spaces.

        When `seeking` new words, a short run of an unspaced script is taken for one, and is not
        cut into known ones.
        """
        if not token or (row := self.keys.row(token, seeking)) >= 0:
            return [(row, None)] if token else []
        word = token.rstrip(",.;:!?")  # most tokens that are left are of this one shape
        plain = word.isascii() and word.isalpha() and len(word) > 3 and len(token) - len(word) < 2
        if plain:
            row, mark = self.keys.row(word), token[len(word) :]
            stop = [(STOP, None)] * (mark in (".", "!", "?"))  # even if the mark has a vector
            return [
                (row, None) if row >= 0 else self._unknown(word, seeking),
                *self._pieces[mark],
                *stop,
            ]
        segments = list(SEGMENT.finditer(unify(token)))
        pieces: list[Piece] = []
        for row, start, end in self._cover([each[0] for each in segments], seeking):
            text, kind = segments[start][0], segments[start].lastgroup
            if row >= 0:
                pieces.append((row, None))
            elif kind == "word" and text.strip("_"):
                pieces += self._parts(text, seeking)
            elif kind == "run":
                pieces += (
                    [self._unknown(text, True)] if seeking and len(text) <= 4 else self._cut(text)
                )
            if segments[end - 1].lastgroup == "stop":
                pieces.append((STOP, None))
        return pieces

    def _undashed(self, token: str) -> list[str]:
        """A phrase may end or start at a dash that has no spaces around it."""
        parts = _DASH.split(token)
        known = len(parts) > 1 and max(self.keys.row(token), self._phrase(_trim(token)[1])) >= 0
        return [token] if known else parts

    def _unknown(self, word: str, seeking: bool) -> Piece:
        row = self._uninflect(word) if self._uninflect and not seeking else UNKNOWN
        return row, self.keys.spell(word) if row < 0 else None

    def _cover(self, parts: Sequence[str], seeking: bool) -> Iterator[tuple[int, int, int]]:
        """At each point, the row of the longest key (or -1), and the parts that make it."""
        start = 0
        while start < len(parts):
            for end in range(min(len(parts), start + _LONGEST), start, -1):
                text = "".join(parts[start:end])
                # A model trained on raw text knows "dog," too, but "dog" is the better vector.
                whole = end == start + 1 or text.count(".") > 1 or not _CLOSING.match(text[-1])
                if whole and (row := self.keys.row(text, seeking)) >= 0:
                    break
            yield row, start, end
            start = end

    def _parts(self, word: str, seeking: bool) -> list[Piece]:
        """An unknown word falls into its parts if those are known, as "well-known" does."""
        if word.isalnum() or word[0] in self.keys.signs:
            return [self._unknown(word, seeking)]
        head, apostrophe, tail = word.rpartition("'")
        for cut in (len(head) + 1, len(head), len(head) - 1) if apostrophe else ():
            if (
                min(rows := [self.keys.row(each, seeking) for each in (word[:cut], word[cut:])])
                >= 0
            ):
                return [(row, None) for row in rows]
        parts = [part for part in _INNER_MARKS.split(word) if part]
        found = [(row, parts[start]) for row, start, _ in self._cover(parts, seeking)]
        lacking = [part for row, part in found if row < 0 and not _INNER_MARKS.match(part)]
        known: list[Piece] = [(row, None) for row, _ in found if row >= 0]
        if known and not lacking:
            return known
        if apostrophe and len(tail) < len(head) and (end := self._clitic("'" + tail, tail, head)):
            return self.split(head, seeking) + [piece for piece in end if piece[0] >= 0]
        head, _, tail = word.partition("'")
        start = (
            self._clitic(head + "'", head, tail) if apostrophe and len(head) <= len(tail) else []
        )
        if start and (start[0][0] >= 0 or self.keys.row(tail, seeking) >= 0):
            return [piece for piece in start if piece[0] >= 0] + self.split(tail, seeking)
        return [self._unknown(word, seeking)]

    def _clitic(self, marked: str, plain: str, host: str) -> list[Piece]:
        """The short side of an apostrophe, if there is reason to think it a word of its own."""
        if (row := self.keys.row(marked)) >= 0 or 0 <= (row := self.keys.row(plain)) < _COMMON:
            return [(row, None)]
        return [(UNKNOWN, None)] * (len(plain) == 1 or self.keys.row(host) >= 0)

    def _cut(self, run: str) -> list[Piece]:
        """Take the longest known word at each point. What lies between them is a new word."""
        parts = GRAPHEME.findall(run)
        pieces: list[Piece] = []
        for known, some in groupby(self._cover(parts, False), lambda each: each[0] >= 0):
            if known:
                pieces += [(row, None) for row, _, _ in some]
            else:
                pieces.append(self._unknown("".join(parts[start] for _, start, _ in some), True))
        return pieces

    def _with_phrases(self, tokens: list[str], trimmed: list[_Trimmed]) -> list[Piece]:
        """Read "New York," as "New_York" and ",", where the model has such a key."""
        openings, found = self.keys.forms.openings, list(map(self._pieces.__getitem__, tokens))
        taken = 0
        for start, (before, phrase, form, after) in enumerate(trimmed):
            if start < taken or not (form in openings or "-" in phrase):
                continue
            end, row, left = start + 1, UNKNOWN, after
            if "-" in phrase and self.keys.row(phrase) < 0:
                row, taken = self._phrase(phrase.replace("-", "_")), end
            # A mark that opens a word ends the phrase. One that stands alone, as & does, need not.
            while form in openings and end < len(tokens) and not all(trimmed[end][:2]):
                phrase = f"{phrase}{after}_{trimmed[end][1]}"  # as "E. coli" has a mark within
                _, word, folded, after = trimmed[end]
                form, end = f"{form}_{folded}", end + 1
                if word and (longer := self._phrase(phrase)) >= 0:
                    row, taken, left = longer, end, after
                elif word and after[:1] == "." and (longer := self.keys.row(phrase + ".")) >= 0:
                    row, taken, left = longer, end, after[1:]  # as in "Apple Inc."
            if row >= 0:
                rest = self._pieces[left[2:] if left[1:2].isalnum() else left]
                found[start:taken] = [[]] * (taken - start)
                found[start] = [*self._pieces[before], (row, None), *rest]
        return list(chain.from_iterable(found))

    def _phrase(self, phrase: str) -> int:
        row = self.keys.row(phrase)
        if row < 0 and (row := self.keys.row(phrase.replace("-", "_"))) < 0:
            return self._uninflect(phrase) if self._uninflect else row
        # The ordinary words "the end" are not the title "The_End".
        if self.keys.cased and phrase.islower() and self.keys.exact(phrase) < 0:
            titled = phrase.title() in self.keys.index
            if titled and min(map(self.keys.exact, phrase.split("_"))) >= 0:
                return UNKNOWN
        return row


def _trim(token: str) -> _Trimmed:
    """The punctuation before a token's word, that word, its folded rest, and what follows it."""
    if token.isalpha() and token.isascii():
        return "", token, token.lower(), ""
    found = _TRIMMED.fullmatch(unify(token)) if len(token) < 100 else None
    before, word, after = found.groups() if found else (token, "", token)
    return before, word, fold(word + after).replace("-", "_"), after
