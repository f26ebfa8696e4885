"""`Guesser`: from typed examples to vectors, with whatever has been fitted."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from .._util.threads import working
from ..corpus.contexts import from_marked
from ..errors import NotFittedError
from ..text.keys import Keys, is_key, key_for, one_or_many
from ..text.matching import Matcher
from ..text.mentions import Examples, Marked, Mentions, Rules
from .evidence import new_parts
from .methods import METHODS
from .parts import Fit
from .space import BATCH, Queries, Space
from .spelling.inflections import Inflections
from .spelling.rules import rules_of


class Guesser:
    """It holds indexes over the vocabulary, so that adding a word costs no pass over the rest."""

    def __init__(self, space: Space, fit: Fit, lowercase: bool | None = None) -> None:
        self.space, self.fit, self._lowercase = space, fit or Fit().plus(*new_parts()), lowercase

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(Keys(self.space.index, self.space.shares > 0, self._lowercase))

    @cached_property
    def _inflections(self) -> Inflections:
        return Inflections(rules_of(self.space))

    @property
    def language(self) -> tuple[Matcher, Rules]:
        """What it takes to find mentions. The rules are worked out only once they are asked."""
        return self.matcher, lambda word, form: self._inflections.links(word, form)

    def check(self, method: str) -> None:
        if method not in list(METHODS):
            raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
        if METHODS[method].needs not in (None, *self.fit):
            raise NotFittedError(f"The method {method!r} must be fitted on text")

    def queries(
        self, keys: Sequence[Any], groups: Sequence[Sequence[Marked]], use_spelling: bool
    ) -> Queries:
        own = np.array([self.matcher.keys.exact(key) for key in keys], np.int32)
        spellings = [key if use_spelling and isinstance(key, str) else None for key in keys]
        texts = [[each.pieces for each in group] for group in groups]
        return Queries(from_marked(groups), spellings, own, texts)

    def test_queries(self, examples: Examples, use_spelling: bool) -> Queries:
        """As the public test sets mean them: only the word itself marks a place."""
        found = (Mentions(word, self.matcher, None, False).gather(each) for word, each in examples)
        keys = [key_for(word, self.space.index) for word, _ in examples]
        return self.queries(keys, [each.marked for each in found], use_spelling)

    def hint(self, like: Any, word: Any) -> Array:
        """The sum of the unit vectors of one word or several, which `word` is said to be like."""
        index, rows = self.space.index, []
        for each in [] if like is None else one_or_many(like, index):
            row = index.get(each, -1) if is_key(each) else -1
            if row < 0 and isinstance(each, str) and each.strip():
                row = index.get(key_for(each), self.matcher.keys.row(key_for(each)))
            if row < 0:
                raise ValueError(f"{word!r} cannot be like {each!r:.60}, which has no vector.")
            if row == index.get(key_for(word, index)):
                raise ValueError(f"{word!r} cannot be like itself. Name other words of its kind.")
            rows.append(row)
        return np.asarray(unit(self.space.rows(np.array(rows, int))).sum(axis=0))

    def guess(self, queries: Queries, method: str = "learned") -> Array:
        """Vectors of a typical length; zero for a word of which nothing is known."""
        self.check(method)
        if not len(queries.own):
            return np.zeros((0, self.space.vectors.shape[1]), np.float32)
        guess = partial(METHODS[method].guess, self.space, self.fit)
        # One batch is left to BLAS's own threads, unless they would get in the way of torch's.
        with working() if len(queries.own) > BATCH or "encoder" in self.fit else nullcontext():
            found = list(queries.by_batch(lambda batch: unit(guess(batch)), "guessing"))
        return np.concatenate(found) * np.float32(self.space.length)

    def spell(self, words: Sequence[Any]) -> Array:
        """Guesses from spelling alone, for which an encoder need not be installed."""
        if not any(isinstance(word, str) for word in words):
            return np.zeros((len(words), self.space.vectors.shape[1]), np.float32)
        return self.guess(self.queries(words, [[]] * len(words), True))
