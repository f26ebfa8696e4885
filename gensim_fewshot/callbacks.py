"""`MemoryCallback`: Mem2Vec's knowledge accumulation, as a gensim callback."""

from typing import Any

from gensim.models.callbacks import CallbackAny2Vec

from . import attributes
from .corpus.encoded import EncodedCorpus
from .corpus.sources import Corpus, CorpusError, is_one_shot
from .nonce.fitting import MEMORY_SIZE, Study, check_memory_size
from .nonce.memory import Memory
from .store import locks_of

_TOKENS_PER_READ = 2_000  # a read costs about a hundred steps of word2vec, so it runs on a sample


class MemoryCallback(CallbackAny2Vec):
    """Fill the memory while a model trains, fit what `add_nonce` needs, and leave both on `wv`.

    Our `Word2Vec` runs one by default. On gensim's class, pass one in `callbacks` and afterwards
    call `KeyedVectors.from_gensim(model.wv)`. After each epoch it takes a sample of occurrences,
    moves their vectors up the consistency term, and writes them to the memory.

    Parameters
    ----------
    corpus : path or restartable iterable of token lists
        The training text, which gensim does not show to callbacks.
    memory_size : int
        The number of slots.
    """

    def __init__(self, corpus: Corpus, memory_size: int = MEMORY_SIZE) -> None:
        check_memory_size(memory_size)
        if is_one_shot(corpus):
            raise CorpusError("MemoryCallback would use up an iterator. Pass a list or a file.")
        self.corpus, self.memory_size = corpus, memory_size
        self._study: Study | None = None

    def _read(self) -> EncodedCorpus:
        return EncodedCorpus(self.corpus)

    def on_train_begin(self, model: Any) -> None:
        wv = model.wv
        matched = attributes.match(wv, self._read())
        # In proportion to the training that it follows, of which CBOW does less.
        effort = min(model.epochs / 5, 4) * (1 if model.sg else 0.7)
        self._study = Study(attributes.space_of(wv), matched, model.seed, effort)
        self._memory = (attributes.read_fitted(wv).memory or Memory.empty(wv.vector_size)).youngest(
            self.memory_size
        )
        self._epoch = 0

    def on_epoch_end(self, model: Any) -> None:
        assert self._study is not None
        wv = model.wv
        alpha = model.alpha + (model.min_alpha - model.alpha) * (self._epoch + 0.5) / model.epochs
        rates = alpha * locks_of(wv)
        reads = min(self._study.tokens // _TOKENS_PER_READ + 64, self.memory_size)
        self._study.remember(self._memory, self.memory_size, attributes.space_of(wv), reads, rates)
        wv.norms = None
        self._epoch += 1

    def on_train_end(self, model: Any) -> None:
        assert self._study is not None
        wv, study, self._study = model.wv, self._study, None
        fitted = study.fit(attributes.space_of(wv), self._memory, attributes.read_fitted(wv))
        attributes.write_fitted(wv, fitted)
