"""`Guesser`: from typed examples to vectors, with whatever has been fitted."""

from functools import cached_property

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from .._util.progress import progress_bar
from ..corpus.contexts import from_sentences
from ..errors import NotFittedError
from ..text.matching import Examples, Matcher, key_for
from .methods import METHODS
from .parts import Fit
from .space import BATCH, Queries, Space


class Guesser:
    """It holds indexes over the vocabulary, so that adding a word costs no pass over the rest."""

    def __init__(self, space: Space, fit: Fit) -> None:
        self.space, self.fit = space, fit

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
        contexts = from_sentences(self.matcher.find(examples, required))
        return Queries(contexts, keys if use_spelling else [None] * len(keys), own)

    def guess(self, queries: Queries, method: str = "learned") -> Array:
        """Vectors of a typical length; zero for a word whose contexts say nothing."""
        self.check(method)
        batches = progress_bar(queries.batches(), "guessing", -(-len(queries.own) // BATCH))
        found = [unit(METHODS[method].guess(self.space, self.fit, batch)) for batch in batches]
        return np.concatenate(found) * np.float32(self.space.length)
