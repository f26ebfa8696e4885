"""`Speller`: from a word's spelling to a vector."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._util.jit import Array
from ..._util.linalg import row_norms
from ..parts import Part
from ..space import Space
from . import weighing
from .letters import spelling_of
from .rules import Relatives, rules_of, total

_SCRAMBLED = 400  # words, which show what a spelling that says nothing gets by chance
_LEAST = 0.18  # the expected cosine, below which a guess is noise in any vocabulary


class Spelled(NamedTuple):
    """What spelling says of some words. The guesses are `words` plus `changes`."""

    relatives: Relatives
    shares: Array  # by relative
    words: Array  # the relatives' weighted sum
    changes: Array  # and that of what their rules do to them

    @property
    def guesses(self) -> Array:
        """Without the common direction. Each is as long as its expected cosine to the truth."""
        return self.words + self.changes


class Speller:
    """`learned` is a fit's part. Without one, it learns from the vocabulary."""

    def __init__(self, space: Space, learned: Part | None = None) -> None:
        self._rules = rules_of(space)
        self.arrays, self.inputs = (
            (learned.arrays, learned.inputs) if learned else weighing.learn(self._rules)
        )
        if learned is None:
            random = np.random.default_rng(1)
            some = [spelling_of(space.words[row]) for row in random.choice(space.sound, _SCRAMBLED)]
            some = ["".join(random.permutation(list(each))) for each in some if len(each) > 5]
            chance = row_norms(self.read([*some, ""], np.full(len(some) + 1, -1)).guesses)
            self.arrays["least"] = np.array([max(np.quantile(chance, 0.9), _LEAST)], np.float32)

    def read(self, words: Sequence[Any], own: Array) -> Spelled:
        found = self._rules.relatives(words, own)
        shares, factors, _ = weighing.weigh(
            self.arrays, weighing.table(found, self.inputs), found.owners
        )
        sums = total(found.vectors, found.owners, shares, len(words))
        changes = total(found.changes, found.owners, shares * factors, len(words))
        return Spelled(found, shares, sums, changes)

    def margins(self, spelled: Spelled) -> Array:
        """How much longer each guess is than noise would be."""
        bars = np.where(spelled.relatives.firm, _LEAST, self.arrays["least"])
        return row_norms(spelled.guesses) - bars


def name_link(word: Any, relative: Any, ruled: bool, start: int, end: int) -> str:
    """In words, how a relative was reached. The two share `start` and `end` letters."""
    mine, theirs = spelling_of(word), spelling_of(relative)
    if mine == theirs:
        return f"another case of {relative}"
    if not ruled:
        return f"contains {relative}" if theirs in mine else f"is spelled like {relative}"
    old, new = (f"-{w[start:]}" if start >= end else f"{w[:-end]}-" for w in (mine, theirs))
    change = f"{new} added" if old == "-" else f"{old} removed" if new == "-" else f"{old} to {new}"
    return f"{change}, from {relative}"
