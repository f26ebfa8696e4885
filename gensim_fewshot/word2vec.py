"""`Word2Vec`: gensim's interface over our kernel."""

import contextlib
import copy
import functools
import inspect
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from itertools import islice
from typing import Any

import numpy as np
from gensim.models import word2vec as stock
from typing_extensions import Self

from .callbacks import MemoryCallback, SessionMemory, is_worth_fitting
from .corpus.encoded import EncodedCorpus
from .corpus.inputs import Corpus, TextFiles
from .corpus.sources import Source, is_one_shot
from .errors import CorpusError, EmptyVocabularyError
from .files import gensim_format, schema
from .files.word2vec_format import MAX_DIMENSIONS
from .keyedvectors import KeyedVectors
from .model import alignment, conversion, hooks, order, rows, vocabulary
from .model.gate import Gate, reads, takes_turn
from .model.session import Session
from .nonce import memory
from .text.reading import is_path
from .training import cues

BIGRAM_BUCKETS = 20_000_000
_LIMITS = {
    "vector_size": (1, MAX_DIMENSIONS),
    "window": (1, 2**30),
    "negative": (0, 10_000),
    "workers": (1, 4096),
    "sample": (0, 2**62),
    "bigram_buckets": (0, cues.MAX_BUCKETS),
    "bigram_weight": (0, 100),
    "memory_size": (0, memory.MAX_SIZE),
}
_TRAIN = inspect.signature(stock.Word2Vec.train)
# This thread's call of `train`. It is no argument, so that overrides may keep gensim's signatures.
_SESSION: ContextVar[Session] = ContextVar("session")


class Word2Vec(stock.Word2Vec):
    """A drop-in for `gensim.models.Word2Vec`: every argument and default is gensim's.

    Parameters
    ----------
    bigram_buckets : int
        Bins for hashed positional bigram cues (Li et al. 2018). 0 turns them off.
    bigram_weight : float, optional
        The cues' weight in the loss. More favours similarity and rare words over relatedness.
    memory_size : int
        Slots in the Mem2Vec memory (Sun et al. 2018). With 0, nothing is fitted for `add_nonce`.
    client : dask.distributed.Client, optional
        Its workers read `corpus_file` and train on it. `build_vocab` and `train` take one too.
    """

    wv: KeyedVectors
    bigram_buckets, memory_size = 0, 0  # for a model of gensim's, which trains on as it began
    bigram_weight: float | None = None
    _encoded: EncodedCorpus | None = None  # within the constructor: the file, read only once
    _constructing = False
    _word_order: order.Order = None
    _node_order: order.Order = None

    def __init__(
        self,
        sentences: Iterable[Sequence[Any]] | None = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        *args: Any,
        bigram_buckets: int = BIGRAM_BUCKETS,
        bigram_weight: float | None = None,
        memory_size: int = memory.DEFAULT_SIZE,
        client: Any = None,
        **kwargs: Any,
    ) -> None:
        self.bigram_buckets, self.bigram_weight = bigram_buckets, bigram_weight
        self.memory_size = memory_size
        if not hasattr(self, "wv"):
            self.wv = KeyedVectors(int(vector_size))
        schema.migrate(self.__dict__)
        corpus_file = vocabulary.opened_once(self, corpus_file)
        if client is not None:
            corpus_file = vocabulary.on_cluster(self, sentences, corpus_file, client)
        self._constructing = True
        try:
            super().__init__(sentences, corpus_file, int(vector_size), *args, **kwargs)
        finally:
            del self._constructing
            self.__dict__.pop("_encoded", None)

    @classmethod
    def from_texts(cls, texts: Corpus, lowercase: bool = True, **settings: Any) -> Self:
        """Train on raw text, which is split into sentences and words by Unicode's rules.

        The model remembers that, and reads later text alike, in `train` and `build_vocab` too.

        Parameters
        ----------
        texts : corpus
            Strings, such as a column of a DataFrame, or files. Empty cells are skipped.
        **settings
            The constructor's other arguments.
        """
        return cls(corpus_file=Source(texts, bool(lowercase)), **settings)

    @property
    def _gate(self) -> Gate:
        """A model shares its vectors' gate. Any vectors that it was given become ours first."""
        kind = type(self.wv)
        if not isinstance(self.wv, KeyedVectors):
            if kind is stock.KeyedVectors:  # in place: its owner expects it to train
                gensim_format.convert(self.wv, KeyedVectors)
            elif kind.__module__.startswith("gensim.") or not issubclass(kind, stock.KeyedVectors):
                self.wv = KeyedVectors.from_gensim(self.wv)
            else:  # the user's own class keeps its methods
                gensim_format.convert(self.wv, type(kind.__name__, (kind, KeyedVectors), {}))
        return self.wv._gate

    @takes_turn
    @functools.wraps(stock.Word2Vec.build_vocab, assigned=("__doc__",))
    def build_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: Any = None,
        *args: Any,
        client: Any = None,
        **kwargs: Any,
    ) -> None:
        corpus_file = vocabulary.opened_once(self, corpus_file)
        if client is not None:
            corpus_file = vocabulary.on_cluster(self, corpus_iterable, corpus_file, client)
        stock.Word2Vec.build_vocab(self, corpus_iterable, corpus_file, *args, **kwargs)

    build_vocab_from_freq = takes_turn(stock.Word2Vec.build_vocab_from_freq)
    scan_vocab = vocabulary.scan_vocab
    prepare_vocab = vocabulary.prepare_vocab
    make_cum_table = alignment.make_cum_table
    create_binary_tree = alignment.create_binary_tree
    save = gensim_format.save

    def __setattr__(self, name: str, value: Any) -> None:
        alignment.note_assignment(self, name, value)
        super().__setattr__(name, value)

    def prepare_weights(self, update: bool = False) -> None:
        if update or hasattr(self, "syn1neg") or hasattr(self, "syn1"):
            self.update_weights()
        else:
            self.init_weights()

    def init_weights(self) -> None:
        super().init_weights()
        self.__dict__.update(fewshot_parts={}, fewshot_cue_vectors=None)
        alignment.align(self)

    def update_weights(self) -> None:
        self.wv.resize_vectors(seed=self.seed)
        alignment.align(self)

    def reset_from(self, other_model: stock.Word2Vec) -> None:
        """Take a copy of another model's vocabulary, and start with fresh weights."""
        self.wv = KeyedVectors(self.vector_size)
        rows.set_keys(self.wv, other_model.wv.index_to_key)
        self.wv.expandos = {name: each.copy() for name, each in other_model.wv.expandos.items()}
        for name in (schema.INFERRED, "code", "point"):
            self.wv.expandos.pop(name, None)
        conversion.copy_tokenizer(other_model.wv, self.wv)
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words
        self.cum_table = None
        self.init_weights()

    def _check_corpus_sanity(
        self, corpus_iterable: Any = None, corpus_file: Any = None, passes: int = 1
    ) -> None:
        """gensim calls this before it reads a corpus, which is also the time to refuse settings."""
        for name, (least, most) in _LIMITS.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise ValueError(f"{name} must be between {least} and {most:,}, not {value}.")
        raw = schema.TOKENIZER in vars(self.wv)
        if (
            raw
            and corpus_file is None
            and (is_path(corpus_iterable) or isinstance(corpus_iterable, TextFiles))
        ):
            corpus_iterable, corpus_file = None, corpus_iterable
        if corpus_iterable is None and corpus_file is not None:
            try:  # unlike gensim, we read compressed files, pipes, and several files
                vocabulary.training_text(self, None, corpus_file)
            except FileNotFoundError as error:
                raise CorpusError(f"corpus_file must name one or more files. {error}") from None
            return
        if is_path(corpus_iterable) or isinstance(corpus_iterable, TextFiles):
            raise CorpusError(
                f"Expected an iterable of token lists, but got {corpus_iterable!r:.60}. "
                "To train on a file, pass it as corpus_file."
            )
        if passes > 1 and is_one_shot(corpus_iterable):
            raise CorpusError(
                f"A generator or iterator can be read only once, and training needs {passes} "
                "passes. Pass a list, a file, or an object whose __iter__ starts again."
            )
        super()._check_corpus_sanity(corpus_iterable, corpus_file, passes)

    def _check_training_sanity(self, *args: Any, **kwargs: Any) -> None:
        if not self.wv.key_to_index:
            raise EmptyVocabularyError("you must first build vocabulary before training the model")
        super()._check_training_sanity(*args, **kwargs)

    @functools.wraps(stock.Word2Vec.train, assigned=())
    def train(self, *args: Any, client: Any = None, **kwargs: Any) -> tuple[int, int]:
        """Train as gensim does, then refresh what `add_nonce` has learned."""
        given = _TRAIN.bind(self, *args, **kwargs).arguments
        del given["self"]
        names = "corpus_iterable", "corpus_file"
        given[names[1]] = vocabulary.opened_once(self, given.get(names[1]))
        if any(given.get(name) is not None for name in names):
            self._check_corpus_sanity(given.get(names[0]), given.get(names[1]))
        if client is not None:
            given[names[1]] = vocabulary.on_cluster(
                self, given.get(names[0]), given.get(names[1]), client
            )
        corpus = vocabulary.training_text(self, *map(given.get, names))
        if isinstance(corpus, Source):
            given |= dict(zip(names, (None, corpus), strict=True))
        given["callbacks"] = callbacks = list(given.get("callbacks", ()))
        session = Session(self, corpus, watched=bool(callbacks))
        if isinstance(corpus, Source):  # only we can know how many sentences raw text makes
            given |= {"total_examples": session.text.sentences, "total_words": session.text.tokens}
        # The user's callbacks may wait on other threads that write, so those go between epochs.
        with contextlib.nullcontext() if callbacks else self._gate.turn():
            alignment.align(self)
            own = any(isinstance(each, MemoryCallback) for each in callbacks)
            wanted = self.memory_size and not own and not hooks.is_hooked(self, corpus)
            if wanted and is_worth_fitting(session, given.get("epochs") or 1):
                callbacks.insert(0, SessionMemory(session, self.memory_size))
            earlier_epochs, running = self.epochs, _SESSION.set(session)
            try:
                return super().train(**given.pop("kwargs", {}), **given)
            except BaseException:
                self.epochs: int = earlier_epochs  # gensim sets it before it checks it
                raise
            finally:
                _SESSION.reset(running)
                session.close()

    def _clear_post_train(self) -> None:
        if session := _SESSION.get(None):
            session.close()
        if self.wv.norms is not None:  # to set it says that any row may have moved, which is costly
            super()._clear_post_train()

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
        session = _SESSION.get(None)
        if session is None or session.model is not self:  # our `train` was passed over
            session = Session(self, corpus, watched=True)
        if hooks.is_hooked(self, corpus):
            alignment.align(self)
            if isinstance(corpus, Source):
                corpus = session.text
                totals = cur_epoch, corpus.sentences, corpus.tokens
            return hooks.HookedEpoch(self).run(corpus, *totals)
        with session.attached(corpus):
            return session.run_epoch(*totals, report_delay)

    def _train_epoch_corpusfile(self, corpus_file: Any, *args: Any, **kwargs: Any) -> Any:
        return Word2Vec._train_epoch(self, corpus_file, *args, **kwargs)

    def predict_output_word(self, context_words_list: Sequence[Any], topn: int = 10) -> Any:
        predict = functools.partial(super().predict_output_word, context_words_list, topn)
        return alignment.while_aligned(self, predict) if hasattr(self, "syn1neg") else predict()

    @takes_turn
    def score(
        self, sentences: Any, total_sentences: int = 1_000_000, *args: Any, **kwargs: Any
    ) -> Any:
        alignment.align(self)
        self.wv.vectors = np.ascontiguousarray(self.wv.vectors, np.float32)
        # Read and checked here, because an error in one of gensim's threads hangs it.
        read = self.wv.tokenize if schema.TOKENIZER in vars(self.wv) else list
        checked = [read(sentence) for sentence in islice(sentences, total_sentences)]
        for sentence in checked:
            hash(tuple(sentence))
        return super().score(checked, total_sentences, *args, **kwargs)

    @reads
    def __getstate__(self) -> dict[str, Any]:
        private = ("_encoded", "_constructing")
        state = {name: value for name, value in vars(self).copy().items() if name not in private}
        rows.lend_outputs(self.wv)
        if self._gate.training is not None:  # the output matrices are live, so this must be too
            state["wv"] = rows.snapshot(self.wv)
            state["wv"].vectors = self._gate.training.copy()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        schema.migrate(self.__dict__)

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
            state["wv"] = state["wv"]._shell()
            return gensim_format.shell(stock.Word2Vec, state, order.ATTRIBUTES)

        return alignment.while_aligned(self, make)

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

        model = gensim_format.load(fname, mmap, adopt, trusted)
        model.wv = conversion.adopt(KeyedVectors, model.wv, fname)
        return model
