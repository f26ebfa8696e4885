"""What a `KeyedVectors` keeps between calls, so that adding a word costs no pass over the rest."""

import numpy as np

from ._util.jit import Array
from .corpus.encoded import EncodedCorpus
from .corpus.matched import MatchedCorpus
from .corpus.sources import Corpus
from .model import fits
from .model.rows import VectorStore
from .nonce.inference import Inferrer, Queries
from .text.matching import Examples, Matcher, key_for
from .text.reading import is_path


class Guesser:
    """An `Inferrer` and a `Matcher` for one set of vectors, valid until the evidence changes."""

    def __init__(self, wv: VectorStore) -> None:
        if len(wv.vectors) != len(wv) or not wv.key_to_index:
            raise ValueError("There are no vectors yet. Train or load some first.")
        self._evidence = wv._version.evidence
        self.inferrer = Inferrer(fits.space_of(wv), fits.read_fitted(wv))
        self.matcher = Matcher(wv.key_to_index, fits.usable_rows(wv))

    @classmethod
    def of(cls, wv: VectorStore) -> "Guesser":
        version = wv._version
        guesser: Guesser | None = version.guesser
        if guesser is None or guesser._evidence != version.evidence:
            earlier, guesser = guesser, cls(wv)
            if earlier is not None:
                guesser.inferrer.share_spelling(earlier.inferrer)
            version.guesser = guesser
        guesser.inferrer.space.vectors = wv.vectors  # it moves when it grows
        return guesser

    def queries(
        self, wv: VectorStore, examples: Examples, use_spelling: bool, required: bool = True
    ) -> Queries:
        keys = [key_for(word, wv.key_to_index) for word, _ in examples]
        own = np.array([self.matcher.exact(key) for key in keys], np.int32)
        spellings = keys if use_spelling else [None] * len(keys)
        return Queries(self.matcher.find(examples, required), spellings, own)

    def vectors(self, queries: Queries, method: str) -> Array:
        """Guesses of a typical length; zero where there is no evidence."""
        return self.inferrer.infer(queries, method) * np.float32(self.inferrer.space.length)

    def read(self, wv: VectorStore, corpus: Corpus) -> MatchedCorpus:
        """A file's lines are matched like typed sentences; token lists are taken as they are."""
        return fits.match(wv, EncodedCorpus(corpus), self.matcher if is_path(corpus) else None)
