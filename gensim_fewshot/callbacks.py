"""`MemoryCallback`: Mem2Vec's knowledge accumulation, as a gensim callback."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from gensim.models.callbacks import CallbackAny2Vec

from ._util.jit import Array
from .corpus.encoded import EncodedCorpus
from .corpus.sources import Corpus, CorpusError, file_of, is_one_shot
from .model import fits
from .model.rows import VectorStore, gate_of, locks_of
from .nonce.fitting import MEMORY_SIZE, Study, check_memory_size
from .nonce.inference import Inferrer
from .nonce.memory import Memory
from .text.reading import is_pipe

_TOKENS_PER_READ = 2_000  # a read costs about a hundred steps of word2vec, so it runs on a sample
_LAST_EPOCHS = 10  # enough to fill the memory from a tiny text, whose epochs take less than a read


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
        if is_one_shot(corpus) or is_pipe(file_of(corpus)):
            raise CorpusError(
                "MemoryCallback would use up an iterator or a pipe. Pass a list or a file."
            )
        self.corpus, self.memory_size = corpus, memory_size
        self._study: Study | None = None
        self._epoch = 0

    def _read(self) -> EncodedCorpus:
        return EncodedCorpus(self.corpus)

    @contextlib.contextmanager
    def _editing(self, wv: Any) -> Iterator[Array]:
        """The matrix to move. Our own vectors may have readers, so theirs is moved in a copy."""
        matrix = np.array(wv.vectors) if isinstance(wv, VectorStore) else wv.vectors
        yield matrix
        wv.vectors, wv.norms = matrix, None

    def _studied(self, model: Any) -> Study:
        """A sample of the text. It is drawn again if another callback has moved the words' rows."""
        wv = model.wv
        if self._study is None or wv.index_to_key[: len(self._words)] != self._words:
            # In proportion to the training that it follows, of which CBOW does less.
            effort = min(model.epochs / 5, 4) * (1 if model.sg else 0.7)
            matched = fits.match(wv, self._read())
            self._study = Study(fits.space_of(wv), matched, model.seed, effort)
            self._words: list[Any] = list(wv.index_to_key)
            earlier = fits.read_fitted(wv).within(self.memory_size)
            self._memory = earlier.memory or Memory.empty(wv.vector_size)
        return self._study

    def on_train_begin(self, model: Any) -> None:
        self._study, self._epoch = None, 0
        with gate_of(model.wv).turn():
            self._studied(model)

    def on_epoch_end(self, model: Any) -> None:
        wv, self._epoch = model.wv, self._epoch + 1
        tiny = self._study is not None and self._study.tokens < _TOKENS_PER_READ
        if tiny and self._epoch <= model.epochs - _LAST_EPOCHS:
            return
        alpha = model.alpha + (model.min_alpha - model.alpha) * (self._epoch - 0.5) / model.epochs
        with gate_of(wv).turn(), self._editing(wv) as matrix:
            study, space = self._studied(model), fits.space_of(wv)
            space.vectors = matrix
            due = study.tokens / _TOKENS_PER_READ
            reads = min(int(due) + 64, self.memory_size)
            # The extra reads fill the memory. On a short text they must not outweigh the training.
            rates = alpha * min(due / reads, 1) * locks_of(wv)
            study.remember(self._memory, self.memory_size, space, reads, rates)

    def on_train_end(self, model: Any) -> None:
        wv = model.wv
        with gate_of(wv).turn():
            study, space = self._studied(model), fits.space_of(wv)
            earlier = Inferrer(space, fits.read_fitted(wv).within(self.memory_size))
            fitted, _ = study.fit(space, self._memory, earlier, study.outweighs(earlier.fitted))
            fits.write_fitted(wv, fitted)
        self._study = None
