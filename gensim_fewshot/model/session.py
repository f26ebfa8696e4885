"""One call of `Word2Vec.train`: the bridge between gensim's model object and the kernel."""

import contextlib
import logging
import os
import time
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from gensim.models import word2vec as stock

from .._util.jit import Array
from .._util.progress import progress_bar
from .._util.threads import working
from ..corpus.chunks import Chunk, rows_of
from ..corpus.encoded import EncodedCorpus
from ..corpus.sources import Source, file_of, is_read_once, is_stored, read_rows
from ..corpus.spread import SpreadChunks, encode, is_spread
from ..errors import CorpusError
from ..files.schema import INFERRED
from ..text.reading import is_pipe
from ..training.epoch import Tally, Worker, make_workers, run_epoch
from ..training.rounds import run_rounds
from . import excerpt
from .alignment import align
from .copies import Copies
from .excerpt import Excerpt
from .rules import cue_weight

logger = logging.getLogger(stock.__name__)

_NO_LONGER_GUESSED = 5  # occurrences after which a guessed vector counts as a trained one
_SHORT = 20_000  # sentences in a list; a longer one is not worth measuring


def _written(corpus: Any) -> list[tuple[int, int]] | None:
    """Tells whether a corpus's files have been written again. None if some are not there."""
    files = corpus.text_files() if isinstance(corpus, Source) else None
    paths: list[Any] = files.paths if files else [file_of(corpus)]
    if None in paths or not all(map(os.path.isfile, paths)):
        return None
    return [(each.st_mtime_ns, each.st_size) for each in map(os.stat, paths)]


class Session:
    """Holds the text, and the working copies of the model's matrices while they are attached."""

    def __init__(self, model: stock.Word2Vec, corpus: Any, watched: bool) -> None:
        self.model, self.corpus = model, corpus
        self._encoded: EncodedCorpus | None = vars(model).pop("_encoded", None)
        self._written = _written(corpus)
        self.keeps_text = False  # whether the first epoch's text is wanted afterwards
        self._watched = watched  # by the user's callbacks, which may do anything between epochs
        self.copies: Copies | Excerpt | None = None
        self._workers: list[Worker] = []
        self._trained: Array | None = None  # words that are no longer guesses
        self._known: set[Any] | None = None  # the keys in the last epoch
        self._cues_counted = self._begun = False
        self.bar = progress_bar(None, "training", total=1)

    @property
    def text(self) -> EncodedCorpus:
        """A file's text, or an iterable's on the first epoch: it is read once, not once more."""
        if self._encoded is None:
            model = self.model
            limit = model.max_vocab_size, model.wv.key_to_index
            self._encoded = encode(self.corpus, model.workers, True, *limit)
        return self._encoded

    def tokens(self) -> float:
        """The corpus's size, or infinity if finding that would take long or run the user's code."""
        corpus, plain = self.corpus, {list, tuple}
        if is_read_once(corpus):
            # Before the first epoch, a callback may yet write the file.
            return self.text.tokens if self._begun or not self._watched else np.inf
        if type(corpus) in plain and len(corpus) < _SHORT and set(map(type, corpus)) <= plain:
            return sum(map(len, corpus))
        return np.inf

    def _chunks(self, epoch: int, copies: Copies | Excerpt) -> Iterable[Chunk]:
        wv, stored = self.model.wv, is_read_once(self.corpus) or isinstance(copies, Excerpt)
        marked = not epoch and INFERRED in wv.expandos
        if not (stored or (epoch == 0 and (self._encoded or self.keeps_text))):
            chunks = read_rows(self.corpus, wv.key_to_index)
            return self._counted(chunks) if marked else chunks
        if marked:
            rows = rows_of(self.text.words, wv.key_to_index)
            self._trained = (
                np.bincount(rows + 1, self.text.counts, len(wv) + 1)[1:] >= _NO_LONGER_GUESSED
            )
        return self.text.chunks(copies.ids_of(self.text))

    def _counted(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        seen = np.zeros(len(self.model.wv) + 1, np.int64)  # the last is for unknown words
        for chunk in chunks:
            np.add.at(seen, chunk.ids, 1)
            yield chunk
        self._trained = seen[:-1] >= _NO_LONGER_GUESSED

    @contextlib.contextmanager
    def attached(self, corpus: Any) -> Iterator[None]:
        """For one epoch. The working copies stand for the next, unless callbacks come between."""
        if corpus is not self.corpus or _written(corpus) not in (None, self._written):
            self._detach()
            self.corpus, self._encoded, self._written = corpus, None, _written(corpus)
        self._begun = True
        try:
            if self.copies is None:
                self.copies = copies = self._copy()
                self._workers = make_workers(copies.weights, copies.rules, copies.threads)
            yield
        except BaseException:
            self._trained = None
            raise
        finally:
            if self._watched:
                self._detach()
        if self.copies and not (is_read_once(corpus) or type(corpus) in (list, tuple)):
            self.copies.publish()  # the corpus's own code may look at the vectors, or save them

    def run_epoch(
        self, epoch: int, total_examples: int | None, total_words: int | None, delay: float
    ) -> tuple[int, int, int]:
        """Return what gensim's epoch does: the words kept, the words read, and the jobs."""
        model, corpus = self.model, self.corpus
        started = reported = time.perf_counter()

        def progress(tally: Tally) -> float:
            if total_examples and not is_stored(corpus):
                return tally.sentences / total_examples
            words = self.text.tokens if is_stored(corpus) else total_words
            return tally.raw_words / words if words else 0

        # On a file, each of gensim's workers lowers the rate by its own share of the text alone.
        # Following that keeps results level with gensim's; the last epoch still ends at min_alpha.
        shared = is_stored(corpus) and not is_spread(corpus)
        pace = 1 / model.workers if shared and epoch + 1 < model.epochs else 1

        def alpha_at(tally: Tally) -> float:
            return model._get_next_alpha(pace * progress(tally), epoch)

        def report(tally: Tally) -> None:
            nonlocal reported
            done = (epoch + min(progress(tally), 1)) / model.epochs
            self.bar.update(max(0, min(done, 0.999) - self.bar.n))
            if (now := time.perf_counter()) - reported >= delay:
                figures = epoch, 100 * progress(tally), tally.kept_words / (now - started)
                logger.info("EPOCH %i - PROGRESS: at %.2f%% examples, %.0f words/s", *figures)
                reported = now

        random = np.random.default_rng(int.from_bytes(model.random.bytes(8), "little"))
        assert self.copies is not None
        if isinstance(chunks := self._chunks(epoch, self.copies), SpreadChunks):
            matrices = [each.matrix for each in self.copies.weights]
            setting = self.copies.rules, self.copies.common
            tally = run_rounds(chunks, matrices, setting, model.epochs, alpha_at, random, report)
        else:
            brief = isinstance(self.copies, Excerpt)
            tally = run_epoch(chunks, self._workers, alpha_at, random, report, brief)
        once = model._constructing or isinstance(corpus, Iterator) or is_pipe(file_of(corpus))
        if once and not tally.sentences and (total_examples or total_words):
            raise CorpusError(
                "The corpus is an iterator or a pipe that has been used up. Pass a list, a file, "
                "or an object whose __iter__ starts again."
            )
        model.running_training_loss += tally.loss
        elapsed = time.perf_counter() - started
        model.total_train_time += elapsed
        counted = tally.sentences, total_examples, tally.raw_words, total_words, tally.kept_words
        model._log_epoch_end(epoch, *counted, elapsed, is_stored(corpus))
        return tally.kept_words, tally.raw_words, tally.jobs

    def _copy(self) -> Copies | Excerpt:
        model, spread = self.model, is_spread(self.corpus)
        align(model)
        if spread and model.max_vocab_size:  # the counts were pruned, of any word added since too
            known, self._known = self._known, set(model.wv.key_to_index)
            self._encoded = self._encoded if known is None or known >= self._known else None
        epochs = 1 if self._watched else model.epochs  # for which the copies stand
        if not (self.keeps_text or spread or model._constructing) and self._is_short(epochs):
            if not is_read_once(self.corpus):
                self._encoded = None  # a callback may have changed the list
            if excerpt.will_do(model, self.text):
                return Excerpt(model, self.text, epochs)
        text = self.text if cue_weight(model) and not self._cues_counted else None
        self._cues_counted |= text is not None
        private = model._constructing and not self._watched
        with working(model.workers):
            return Copies(model, text, 1 if spread else model.workers, private)

    def _is_short(self, epochs: int) -> bool:
        return self.tokens() * excerpt.draws_for(self.model, 1, epochs) < len(self.model.wv)

    def _detach(self) -> None:
        copies, trained = self.copies, self._trained
        self.copies, self._workers, self._trained = None, [], None
        if copies is not None:
            copies.release(trained)

    def close(self) -> None:
        self._detach()
        self.bar.close()
