"""`Word2Vec`: gensim's interface over our kernel."""

import contextlib
import copy
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
from gensim.models import word2vec as stock
from typing_extensions import Self

from .callbacks import MemoryCallback
from .corpus.encoded import EncodedCorpus
from .corpus.sources import CorpusError, file_of
from .files import gensim_format
from .files.word2vec_format import MAX_DIMENSIONS
from .keyedvectors import KeyedVectors
from .model import hooks
from .model.gate import reads, takes_turn
from .model.session import Session
from .model.vocabulary import VocabularyModel
from .nonce.fitting import MAX_MEMORY_SIZE, MEMORY_SIZE
from .text.reading import is_path, is_pipe
from .training import cues
from .training.epoch import Tally, run_epoch

logger = logging.getLogger(stock.__name__)

BIGRAM_BUCKETS = 20_000_000
_LIMITS = {
    "vector_size": (1, MAX_DIMENSIONS),
    "window": (1, 2**30),
    "negative": (0, 10_000),
    "workers": (1, 4096),
    "sample": (0, 2**62),
    "bigram_buckets": (0, cues.MAX_BUCKETS),
    "bigram_weight": (0, 100),
    "memory_size": (0, MAX_MEMORY_SIZE),
}
# This thread's call of `train`. It is no argument, so that overrides may keep gensim's signatures.
_SESSION: ContextVar[Session] = ContextVar("session")


class _SessionMemory(MemoryCallback):
    """The default callback. It shares the session's text and working matrix, to copy neither."""

    def __init__(self, session: Session, memory_size: int) -> None:
        super().__init__((), memory_size)
        self._session, session.keeps_text = session, True

    def on_train_begin(self, model: Any) -> None:
        """The text is studied after the first epoch, as the user's callbacks may yet change it."""

    def _read(self) -> EncodedCorpus:
        return self._session.text

    def _editing(self, wv: Any) -> Any:
        matrix = self._session.inputs
        return super()._editing(wv) if matrix is None else contextlib.nullcontext(matrix)


class Word2Vec(gensim_format.SavesSafely, VocabularyModel):
    """A drop-in for `gensim.models.Word2Vec`: every argument and default is gensim's.

    Parameters
    ----------
    bigram_buckets : int
        Bins for hashed positional bigram cues (Li et al. 2018). 0 turns them off.
    bigram_weight : float, optional
        The cues' share of the loss. More favours similarity and rare words over relatedness.
    memory_size : int
        Slots in the Mem2Vec memory (Sun et al. 2018). With 0, nothing is fitted for `add_nonce`.
    """

    def __init__(
        self,
        sentences: Iterable[Sequence[Any]] | None = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        *args: Any,
        bigram_buckets: int = BIGRAM_BUCKETS,
        bigram_weight: float | None = None,
        memory_size: int = MEMORY_SIZE,
        **kwargs: Any,
    ) -> None:
        self.bigram_buckets, self.bigram_weight = bigram_buckets, bigram_weight
        self.memory_size = memory_size
        if not hasattr(self, "wv"):
            self.wv = KeyedVectors(int(vector_size))
        self._reset_cues()
        self._constructing = True
        try:
            super().__init__(sentences, corpus_file, int(vector_size), *args, **kwargs)
        finally:
            del self._constructing
            self.__dict__.pop("_encoded", None)

    def _reset_cues(self) -> None:
        table = cues.empty_table(max(self.wv.vector_size, 0))
        self.fewshot_cue_bins, self.fewshot_cue_counts, self.fewshot_cue_vectors = table

    def init_weights(self) -> None:
        super().init_weights()
        self._reset_cues()

    def _check_corpus_sanity(self, *args: Any, **kwargs: Any) -> None:
        """gensim calls this before it reads a corpus, which is also the time to refuse settings."""
        for name, (least, most) in _LIMITS.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise ValueError(f"{name} must be between {least} and {most:,}, not {value}.")
        super()._check_corpus_sanity(*args, **kwargs)

    def train(
        self,
        corpus_iterable: Iterable[Sequence[Any]] | None = None,
        corpus_file: Any = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Sequence[Any] = (),
        **kwargs: Any,
    ) -> tuple[int, int]:
        """Train as gensim does, then refresh what `add_nonce` has learned."""
        corpus = corpus_file if corpus_iterable is None else corpus_iterable
        encoded = self.__dict__.pop("_encoded", None)
        session = Session(self, corpus, encoded, bool(callbacks), report_delay)
        # The user's callbacks may wait on other threads that write, so those go between epochs.
        with contextlib.nullcontext() if callbacks else self._gate.turn():
            callbacks = list(callbacks)
            self._align()
            given = any(isinstance(each, MemoryCallback) for each in callbacks)
            if self.memory_size and not given and not self._hooked(corpus):
                callbacks.insert(0, _SessionMemory(session, self.memory_size))
            earlier_epochs, running = self.epochs, _SESSION.set(session)
            try:
                return tuple(
                    super().train(
                        corpus_iterable,
                        corpus_file,
                        total_examples,
                        total_words,
                        epochs,
                        start_alpha,
                        end_alpha,
                        word_count,
                        queue_factor,
                        report_delay,
                        compute_loss,
                        callbacks,
                        **kwargs,
                    )
                )
            except BaseException:
                self.epochs: int = earlier_epochs  # gensim sets it before it checks it
                raise
            finally:
                _SESSION.reset(running)
                session.close()

    def _clear_post_train(self) -> None:
        if session := _SESSION.get(None):
            session.close()
        super()._clear_post_train()

    def _hooked(self, corpus: Any) -> bool:
        names = hooks.FILE_HOOKS if is_path(corpus) else hooks.ITERABLE_HOOKS
        return hooks.overrides(self, Word2Vec, names)

    def _do_train_job(self, sentences: Any, alpha: float, inits: Any) -> tuple[int, int]:
        """Only a subclass's own hook leads here."""
        train = super()._do_train_job
        # A class that comes after ours may have its own hook, whose jobs must stay as they are.
        if train.__func__ is not stock.Word2Vec._do_train_job:
            return train(sentences, alpha, inits)
        kept = sum(train(job, alpha, inits)[0] for job in hooks.short_jobs(sentences))
        return kept, self._raw_word_count(sentences)

    @takes_turn
    def _train_epoch(
        self,
        data_iterable: Any,
        cur_epoch: int = 0,
        total_examples: int | None = None,
        total_words: int | None = None,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        callbacks: Sequence[Any] = (),
    ) -> tuple[int, int, int]:
        corpus, totals = data_iterable, (cur_epoch, total_examples, total_words)
        if self._hooked(corpus):
            self._align()
            return hooks.HookedEpoch(self).run(corpus, is_path(corpus), *totals)
        session = _SESSION.get(None)
        if session is None or session.model is not self:  # our `train` was passed over
            session = Session(self, corpus, None, True, report_delay)
        with session.attached(corpus):
            return self._run_epoch(session, corpus, *totals)

    def _train_epoch_corpusfile(self, corpus_file: Any, *args: Any, **kwargs: Any) -> Any:
        return Word2Vec._train_epoch(self, corpus_file, *args, **kwargs)

    def _run_epoch(
        self,
        session: Session,
        corpus: Any,
        cur_epoch: int,
        total_examples: int | None,
        total_words: int | None,
    ) -> tuple[int, int, int]:
        started = reported = time.perf_counter()
        chunks = session.chunks(cur_epoch)

        def progress(tally: Tally) -> float:
            if total_examples and not is_path(corpus):
                return tally.sentences / total_examples
            words = session.text.tokens if is_path(corpus) else total_words
            return tally.raw_words / words if words else 0

        # On a file, each of gensim's workers lowers the rate by its own share of the text alone.
        # Following that keeps results level with gensim's; the last epoch still ends at min_alpha.
        pace = 1 / self.workers if is_path(corpus) and cur_epoch + 1 < self.epochs else 1

        def report(tally: Tally) -> None:
            nonlocal reported
            done = (cur_epoch + min(progress(tally), 1)) / self.epochs
            session.bar.update(max(0, min(done, 0.999) - session.bar.n))
            if (now := time.perf_counter()) - reported >= session.report_delay:
                logger.info(
                    "EPOCH %i - PROGRESS: at %.2f%% examples, %.0f words/s",
                    cur_epoch,
                    100 * progress(tally),
                    tally.kept_words / (now - started),
                )
                reported = now

        random = np.random.default_rng(int.from_bytes(self.random.bytes(8), "little"))
        tally = run_epoch(
            chunks,
            session.workers,
            lambda tally: self._get_next_alpha(pace * progress(tally), cur_epoch),
            random,
            report,
        )
        once = self._constructing or isinstance(corpus, Iterator) or is_pipe(file_of(corpus))
        if once and not tally.sentences and (total_examples or total_words):
            raise CorpusError(
                "The corpus is an iterator or a pipe that has been used up. Pass a list, a file, "
                "or an object whose __iter__ starts again."
            )
        self.running_training_loss += tally.loss
        elapsed = time.perf_counter() - started
        self.total_train_time += elapsed
        self._log_epoch_end(
            cur_epoch,
            tally.sentences,
            total_examples,
            tally.raw_words,
            total_words,
            tally.kept_words,
            elapsed,
            is_path(corpus),
        )
        return tally.kept_words, tally.raw_words, tally.jobs

    @reads
    def __getstate__(self) -> dict[str, Any]:
        state = {
            k: v for k, v in vars(self).copy().items() if k not in ("_encoded", "_constructing")
        }
        if self._gate.training is not None:  # the output matrices are live, so this must be too
            state["wv"] = self.wv._snapshot()
            state["wv"].vectors = self._gate.training.copy()
        return state

    @reads
    def __copy__(self) -> Self:
        """With vectors of its own: training one model must not leave the other half changed."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__getstate__())
        for name in ("wv", "random", "lifecycle_events"):
            setattr(twin, name, copy.copy(getattr(twin, name, None)))
        return twin

    def _shell(self) -> Any:
        def make() -> Any:
            state = self.__getstate__()
            return gensim_format.shell(stock.Word2Vec, {**state, "wv": state["wv"]._shell()})

        return self._while_aligned(make)

    @classmethod
    def load(
        cls, fname: Any, mmap: str | None = None, rethrow: bool = False, *, trusted: bool = False
    ) -> Self:
        """Open a model saved by gensim or by us. One of gensim's goes on training as it began.

        With `trusted=True` the file may name any class or function, and so run any code.
        """

        def adopt(model: Any) -> None:
            if not isinstance(model, stock.Word2Vec):
                raise AttributeError(
                    f"{fname} holds a {type(model).__name__}, which Word2Vec cannot load. "
                    "For vectors alone, use KeyedVectors.load."
                )
            if hasattr(model, "dv") or hasattr(getattr(model, "wv", None), "bucket"):
                raise ValueError(
                    f"{fname} holds a {type(model).__name__} model, which trains differently. "
                    "KeyedVectors.load reads its word vectors."
                )
            gensim_format.convert(model, cls)

        return gensim_format.load(fname, mmap, adopt, trusted)._adopted(fname)

    def _adopted(self, source: Any) -> Self:
        """Fill in what a model of gensim's lacks."""
        self.wv = KeyedVectors._adopt(self.wv, source)
        for name, plain in [("bigram_buckets", 0), ("bigram_weight", None), ("memory_size", 0)]:
            self.__dict__.setdefault(name, plain)
        if getattr(self, "fewshot_cue_vectors", None) is None:
            self._reset_cues()
        return self
