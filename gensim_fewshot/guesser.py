"""What a `KeyedVectors` keeps between calls, so that adding a word costs no pass over the rest."""

from typing import Any

import numpy as np

from . import attributes
from .corpus.encoded import EncodedCorpus
from .corpus.files import is_path
from .corpus.matched import MatchedCorpus
from .corpus.matching import Examples, Matcher, key_for
from .corpus.sources import Corpus, rows_of
from .jit import Array
from .nonce.inference import Inferrer, Queries
from .store import INFERRED, VectorStore


class Guesser:
    """An `Inferrer` and a `Matcher` that follow the changes to one set of vectors."""

    def __init__(self, wv: VectorStore) -> None:
        if len(wv.vectors) != len(wv) or not wv.key_to_index:
            raise ValueError("There are no vectors yet. Train or load some first.")
        self._given = self._indexed = wv.changes.given
        self.hidden = self._guessed(wv)
        self.matcher = Matcher(wv.key_to_index, self.hidden)
        self.inferrer = Inferrer(attributes.space_of(wv), attributes.read_fitted(wv))

    @staticmethod
    def _guessed(wv: VectorStore) -> set[Any]:
        return {
            wv.index_to_key[row] for row in np.flatnonzero(attributes.column(wv, INFERRED, bool))
        }

    @classmethod
    def of(cls, wv: VectorStore) -> "Guesser":
        given = wv.changes.given  # first, as it may find the guesser outdated and drop it
        guesser: Guesser | None = vars(wv).get("_guesser")
        # The indexes over spellings are slow to build, and do without the last few additions.
        if guesser is None or given - guesser._indexed > len(wv) // 20:
            guesser = wv.__dict__["_guesser"] = cls(wv)
        elif given != guesser._given:
            guesser._given = given
            guesser.hidden &= cls._guessed(wv)
            guesser.matcher.forget()
            guesser.inferrer.space = attributes.space_of(wv)
        guesser.inferrer.space.vectors = wv.vectors  # it moves when it grows
        return guesser

    def queries(
        self, wv: VectorStore, examples: Examples, use_spelling: bool, required: bool = True
    ) -> Queries:
        keys = [key_for(word, wv.key_to_index) for word, _ in examples]
        own = rows_of(keys, wv.key_to_index)
        own[[key in self.hidden for key in keys]] = -1
        spellings = keys if use_spelling else [None] * len(keys)
        return Queries(self.matcher.find(examples, required), spellings, own)

    def vectors(self, queries: Queries, method: str) -> Array:
        """Guesses of a typical length; zero where there is no evidence."""
        return self.inferrer.infer(queries, method) * np.float32(self.inferrer.space.length)

    def read(self, wv: VectorStore, corpus: Corpus) -> MatchedCorpus:
        """A file's lines are matched like typed sentences; token lists are taken as they are."""
        return attributes.match(
            wv, EncodedCorpus(corpus), self.matcher if is_path(corpus) else None
        )
