"""Find the key that one typed word means."""

from collections import Counter
from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import regex

from .._util.jit import Array
from .characters import bare, fold, lower, unify

UNKNOWN = -1
MAX_WORD_LENGTH = 1_000

_SAMPLE = 20_000  # keys, which show how the rest are spelled
_TAGGED = regex.compile(r"(?<=\P{Lu})[_|/]\p{Lu}+$")
_PREFIXED = regex.compile(r".*?[/:](?=\p{L}[^/:]*$)")


def key_for(word: Any, keys: Container[Any] = ()) -> Any:
    """The key that a new word is stored under: as given, but a phrase joined by underscores."""
    if isinstance(word, str):
        if word.strip() and len(word) <= MAX_WORD_LENGTH:
            return word if word in keys else "_".join(word.split())
    elif is_key(word):
        return word.item() if isinstance(word, np.generic) else word
    raise ValueError(
        f"A word must be a string of 1 to {MAX_WORD_LENGTH:,} characters, or an id such as a "
        f"number, not {word!r:.60}."
    )


def is_missing(cell: Any) -> bool:
    """Whether a value is how Python, numpy or pandas marks an empty cell."""
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def is_key(value: Any) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return not is_missing(value)


def one_or_many(value: Any, index: Container[Any]) -> list[Any]:
    """Keys as a list. A tuple counts as one if it is a key."""
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return list(value) if several and not (is_key(value) and value in index) else [value]


@dataclass
class _Forms:
    """Keys by other forms of them. The earliest, and so the commonest, key of each form counts."""

    folded: dict[str, int] = field(default_factory=dict)
    bare: dict[str, int] = field(default_factory=dict)
    openings: set[str] = field(default_factory=set)  # of phrases: their first word, two words, ...


class Keys:
    """A vocabulary. If `usable` is given, rows that are not, or that are past it, are unknown.

    `lowercase` is how the training text was read, if that is known.
    """

    def __init__(
        self, index: Mapping[Any, int], usable: Array | None = None, lowercase: bool | None = None
    ) -> None:
        self.index, self._lowercase = index, lowercase
        self._usable = None if usable is None else usable.tobytes()

    def exact(self, key: Any) -> int:
        row, usable = self.index.get(key, UNKNOWN), self._usable
        return row if usable is None or (0 <= row < len(usable) and usable[row]) else UNKNOWN

    @cached_property
    def sample(self) -> list[Any]:
        return list(islice((key for key in self.index if self.exact(key) >= 0), _SAMPLE))

    def _share(self, found: Iterable[Any]) -> float:
        return sum(map(bool, found)) / max(len(self.sample), 1)

    @cached_property
    def _words(self) -> list[str]:
        return [key for key in self.sample if isinstance(key, str)]

    @cached_property
    def cased(self) -> bool:
        if self._lowercase is not None:
            return not self._lowercase
        return self._share(word != word.lower() for word in map(self.untagged, self._words)) > 0.02

    @cached_property
    def _accented(self) -> bool:
        return self._share(fold(word) != bare(word) for word in self._words) > 0.02

    @cached_property
    def signs(self) -> set[str]:
        """Which of # and @ open words here."""
        return {word[0] for word in self._words if word[1:2].isalpha()} & {"#", "@"}

    @cached_property
    def _numbered(self) -> bool:
        return self._share(isinstance(key, int | np.integer) for key in self.sample) > 0.5

    @cached_property
    def _tagged(self) -> bool:
        return self._share(map(_TAGGED.search, self._words)) > 0.8

    @cached_property
    def _prefix(self) -> str:
        """What most keys start with, as in "/c/en/dog". Among several, none could be chosen."""
        found = Counter(match[0] for word in self._words if (match := _PREFIXED.match(word)))
        return next((text for text, n in found.most_common(1) if n > 0.8 * len(self.sample)), "")

    def untagged(self, key: str) -> str:
        """Without the prefix or the tag, as in "dog_NOUN", that this vocabulary's keys carry."""
        key = key.removeprefix(self._prefix)
        return _TAGGED.sub("", key) if self._tagged else key

    def spell(self, word: str) -> Hashable:
        """A typed word that has no key, in the form that its key would have."""
        if self._numbered and word.isascii() and word.isdigit() and len(word) < 100:
            return int(word) if word == str(int(word)) else word
        return self._prefix + (word if self.cased else lower(word))

    @cached_property
    def forms(self) -> _Forms:
        return self._note(_Forms(), self.index.items())

    def add(self, pairs: Iterable[tuple[Any, int]]) -> None:
        """Learn of keys that have joined the index, with their rows."""
        if "forms" in vars(self):
            self._note(self.forms, pairs)

    def _note(self, forms: _Forms, pairs: Iterable[tuple[Any, int]]) -> _Forms:
        marked = self._tagged or self._prefix
        for key, row in pairs:
            text = key if type(key) is str else str(key)
            if (text is key and text.isascii() and text.isalpha() and text.islower()) or (
                self.exact(key) < 0
            ):
                continue
            form = fold(self.untagged(text) if marked else text).replace(" ", "_")
            if form != key:
                forms.folded.setdefault(form, row)
            if "_" in form and "-" in form:
                forms.folded.setdefault(form := form.replace("-", "_"), row)
            if not form.isascii() and (stripped := bare(form)) != form:
                forms.bare.setdefault(stripped, row)
            while opening := form.rpartition("_")[0]:
                forms.openings.add(form := opening)
        return forms

    def row(self, token: str, seeking: bool = False) -> int:
        """The row of the token as typed, or else without its case, and then without its accents.

        When `seeking` new words, an accent makes another word, if the vocabulary has accents.
        """
        index, form = self.index, token.lower()
        if token in index and (row := self.exact(token)) >= 0:
            return row
        if token.isascii():  # the same steps, for text that has only its case to lose
            row = self.exact(form) if form in index else UNKNOWN
            forms = self.forms
            return row if row >= 0 else forms.folded.get(form, forms.bare.get(form, UNKNOWN))
        if (row := self.exact(unified := unify(token))) >= 0 or (
            row := self.exact(lower(unified))
        ) >= 0:
            return row
        if (row := self.folded(form := fold(unified))) >= 0:
            return row
        if (stripped := bare(form)) != form:
            if not stripped or (seeking and self._accented and stripped[0].isalpha()):
                return UNKNOWN
            if (row := self.folded(stripped)) >= 0:
                return row
        return self.forms.bare.get(stripped, UNKNOWN)

    def folded(self, form: str) -> int:
        return row if (row := self.exact(form)) >= 0 else self.forms.folded.get(form, UNKNOWN)
