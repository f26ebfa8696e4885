"""`MemoryCallback`: Mem2Vec's knowledge accumulation, as a gensim callback."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from gensim.models.callbacks import CallbackAny2Vec

from ._util.jit import Array
from ._util.threads import working
from .corpus.encoded import EncodedCorpus
from .corpus.inputs import Corpus
from .corpus.matched import MatchedCorpus
from .corpus.sources import Source, file_of, is_one_shot
from .errors import CorpusError
from .files.schema import migrate
from .model import fits
from .model.gate import gate_of
from .model.rows import locks_of
from .model.session import Session
from .nonce import memory
from .nonce.fitting import fit_study
from .nonce.guesser import Guesser
from .nonce.settings import Settings
from .nonce.study import Study
from .text.keys import Keys
from .text.matching import Matcher
from .text.reading import is_pipe

_TOKENS_PER_READ = 2_000  # a read costs about a hundred steps of word2vec, so it runs on a sample
_LAST_EPOCHS = 10  # enough to fill the memory from a tiny text, whose epochs take less than a read


def _effort(model: Word2Vec, epochs: int) -> float:
    """In proportion to the training that the fit follows, of which CBOW does less."""
    return min(epochs / 5, 4) * (1 if model.sg else 0.7)


def is_worth_fitting(session: Session, epochs: int) -> bool:
    """Not if the text is too short to teach an adapter, and the fit has seen much more."""
    if not (parts := session.model.wv.fewshot_parts):
        return True
    tokens = min(session.tokens(), 2**62)
    if Settings().episodes(tokens, _effort(session.model, epochs)) >= Settings.min_episodes:
        return True
    seen = parts["text"]["settings"]["tokens"] if "text" in parts else 0
    return "adapter" not in parts and 4 * tokens >= seen


class MemoryCallback(CallbackAny2Vec):
    """Fill the memory while a model trains, fit what `add_nonce` needs, and leave both on `wv`.

    Our `Word2Vec` runs one by default. On gensim's class, pass one in `callbacks` and afterwards
    call `KeyedVectors.from_gensim(model.wv)`. After each epoch it takes a sample of occurrences,
    moves their vectors up the consistency term, and writes them to the memory.

    Parameters
    ----------
    corpus : corpus
        The training text, which gensim does not show to callbacks.
    memory_size : int
        The number of slots.
    """

    def __init__(self, corpus: Corpus, memory_size: int = memory.DEFAULT_SIZE) -> None:
        memory.check_size(memory_size)
        if is_one_shot(corpus) or is_pipe(file_of(corpus)):
            raise CorpusError(
                "MemoryCallback would use up an iterator or a pipe. Pass a list or a file."
            )
        self.corpus, self.memory_size = corpus, memory_size
        self._study: Study | None = None
        self._epoch = 0

    def _read(self, wv: KeyedVectors) -> MatchedCorpus:
        """A file is split at spaces, as it is for training, unless that was on raw text."""
        source = Source(self.corpus, tables=False)
        raw = source.typed and (not source.files or fits.lowercase_of(wv) is not None)
        matcher = Matcher(Keys(wv.key_to_index)) if raw else None
        return MatchedCorpus(EncodedCorpus(source), wv.key_to_index, len(wv), matcher)

    @contextlib.contextmanager
    def _editing(self, wv: KeyedVectors) -> Iterator[Array]:
        """The matrix to move. Our own vectors may have readers, so theirs is moved in a copy."""
        matrix = np.array(wv.vectors) if hasattr(wv, "_gate") else wv.vectors
        yield matrix
        wv.vectors, wv.norms = matrix, None

    def _studied(self, model: Word2Vec) -> Study:
        """A sample of the text. It is drawn again if another callback has moved the words' rows."""
        wv = model.wv
        if self._study is None or wv.index_to_key[: len(self._words)] != self._words:
            effort = _effort(model, model.epochs)
            migrate(vars(wv))
            text, space = self._read(wv), fits.space_of(wv)
            self._study = Study(space, text, model.seed, effort, settings := Settings())
            self._words: list[Any] = list(wv.index_to_key)
            fit, size = fits.read_fit(wv), self.memory_size
            self._memory = memory.Memory.resume(fit, space, size, settings.memory)
        return self._study

    def on_train_begin(self, model: Word2Vec) -> None:
        self._study, self._epoch = None, 0
        with gate_of(model.wv).turn(), working(model.workers):
            self._studied(model)

    def on_epoch_end(self, model: Word2Vec) -> None:
        wv, self._epoch = model.wv, self._epoch + 1
        tiny = self._study is not None and self._study.tokens < _TOKENS_PER_READ
        if tiny and self._epoch <= model.epochs - _LAST_EPOCHS:
            return
        alpha = model.alpha + (model.min_alpha - model.alpha) * (self._epoch - 0.5) / model.epochs
        with gate_of(wv).turn(), working(model.workers), self._editing(wv) as matrix:
            study, space = self._studied(model), fits.space_of(wv)
            space.vectors = matrix
            due = study.tokens / _TOKENS_PER_READ
            reads = min(int(due) + 64, self.memory_size)
            # The extra reads fill the memory. On a short text they must not outweigh the training.
            rates = alpha * min(due / reads, 1) * locks_of(wv)
            study.remember(self._memory, space, reads, rates)

    def on_train_end(self, model: Word2Vec) -> None:
        wv = model.wv
        with gate_of(wv).turn(), working(model.workers):
            study, space = self._studied(model), fits.space_of(wv)
            earlier = Guesser(space, fits.read_fit(wv).within(self.memory_size))
            fit, _ = fit_study(study, space, self._memory, earlier, study.outweighs(earlier.fit))
            fits.write_fit(wv, fit)
        self._study = None


class SessionMemory(MemoryCallback):
    """The default callback. It shares the session's text and working matrix, to copy neither."""

    def __init__(self, session: Session, memory_size: int) -> None:
        super().__init__((), memory_size)
        self._session, session.keeps_text = session, True

    def on_train_begin(self, model: Word2Vec) -> None:
        """The text is studied after the first epoch, as the user's callbacks may yet change it."""

    def _read(self, wv: KeyedVectors) -> MatchedCorpus:
        return MatchedCorpus(self._session.text, wv.key_to_index, len(wv))

    def _editing(self, wv: KeyedVectors) -> Any:
        matrix = self._session.copies.inputs if self._session.copies else None
        return super()._editing(wv) if matrix is None else contextlib.nullcontext(matrix)
