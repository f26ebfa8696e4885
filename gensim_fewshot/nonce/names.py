"""Spellings for trials. A mixer that only met true ones would trust every chance resemblance."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import dots, unit
from .space import Space

_MODELS = 2_000  # words whose letters the inventions follow
_LONGEST = 12
_CANDIDATES = 16


def disguise(
    space: Space, rows: Array, shares: Sequence[float], random: np.random.Generator
) -> list[Any]:
    """In these `shares`, no spelling, an invented name or another word's; else the true one."""
    words = [space.words[row] for row in rows.tolist()]
    invented = invent([str(word) for word in words[:_MODELS]], len(words), random)
    others = [words[i] for i in _false_friends(space, rows, random)]
    kinds = np.searchsorted(np.cumsum(shares), random.random(len(words)))
    choices = zip(invented, others, words, kinds, strict=True)
    return [(None, name, other, word)[kind] for name, other, word, kind in choices]


def _false_friends(space: Space, rows: Array, random: np.random.Generator) -> Array:
    """For each word, the nearest of a few others, since two senses are seldom quite unrelated."""
    units = space.crowd.overall.apart(unit(space.rows(rows)))
    others = (np.arange(len(rows))[:, None] + np.arange(1, _CANDIDATES + 1)) % len(rows)
    cosines = np.stack([dots(units, units[each]) for each in others.T], axis=1)
    cosines[(rows[others] == rows[:, None]) | (random.random(others.shape) < 0.5)] = -1
    return others[np.arange(len(rows)), cosines.argmax(axis=1)]


def invent(words: Sequence[str], count: int, random: np.random.Generator) -> list[str]:
    """Names that could be words: each letter follows the two before it as it does in `words`."""
    follow = defaultdict(list)
    for word in words:
        for at in range(len(word) + 1):
            follow[word[max(at - 2, 0) : at]].append(word[at : at + 1])
    names = []
    for lots in random.integers(2**31, size=(count, _LONGEST)).tolist():
        name = ""
        for lot in lots:
            letters = follow[name[-2:]]
            if not (letter := letters[lot % len(letters)]):
                break
            name += letter
        names.append(name)
    return names
