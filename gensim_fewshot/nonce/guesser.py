"""`Guesser`: from typed examples to vectors, with whatever has been fitted."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from .._util.progress import progress_bar
from ..corpus.contexts import from_marked
from ..errors import NotFittedError
from ..text.matching import Examples, Matcher, key_for
from .evidence import new_parts
from .methods import METHODS
from .parts import Fit
from .space import BATCH, Queries, Space


class Guesser:
    """It holds indexes over the vocabulary, so that adding a word costs no pass over the rest."""

    def __init__(self, space: Space, fit: Fit) -> None:
        self.space, self.fit = space, fit or Fit().plus(*new_parts())

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.space.index, self.space.shares > 0)

    def check(self, method: str) -> None:
        if method not in list(METHODS):
            raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
        if METHODS[method].needs not in (None, *self.fit):
            raise NotFittedError(f"The method {method!r} must be fitted on text")

    def queries(self, examples: Examples, use_spelling: bool, required: bool = True) -> Queries:
        keys = [key_for(word, self.space.index) for word, _ in examples]
        own = np.array([self.matcher.exact(key) for key in keys], np.int32)
        groups = self.matcher.find(examples, required)
        contexts = from_marked(groups)
        texts = [[each.pieces for each in group] for group in groups]
        return Queries(contexts, keys if use_spelling else [None] * len(keys), own, texts)

    def hint(self, like: Any, word: str) -> Array:
        """The sum of the unit vectors of one word or several, which `word` is said to be like."""
        index, rows = self.space.index, []
        several = isinstance(like, Iterable) and not isinstance(like, str | bytes)
        for each in like if several else [] if like is None else [like]:
            row = index.get(each, -1) if isinstance(each, Hashable) else -1
            if row < 0 and isinstance(each, str) and each.strip():
                row = index.get(key_for(each), self.matcher.row(key_for(each)))
            if row < 0:
                raise ValueError(f"{word!r} cannot be like {each!r:.60}, which has no vector.")
            if row == index.get(key_for(word, index)):
                raise ValueError(f"{word!r} cannot be like itself. Name other words of its kind.")
            rows.append(row)
        return np.asarray(unit(self.space.rows(np.array(rows, int))).sum(axis=0))

    def guess(self, queries: Queries, method: str = "learned") -> Array:
        """Vectors of a typical length; zero for a word of which nothing is known."""
        self.check(method)
        batches = progress_bar(queries.batches(), "guessing", -(-len(queries.own) // BATCH))
        found = [unit(METHODS[method].guess(self.space, self.fit, batch)) for batch in batches]
        return np.concatenate(found) * np.float32(self.space.length)
