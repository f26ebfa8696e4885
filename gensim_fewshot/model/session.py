"""One call of `Word2Vec.train`: the bridge between gensim's model object and the kernel."""

import contextlib
import logging
import os
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from gensim.models import word2vec as stock

from .._util.jit import Array
from .._util.progress import progress_bar
from ..corpus.chunks import Chunk, hash_words, rows_of
from ..corpus.encoded import EncodedCorpus
from ..corpus.sources import file_of, is_read_once, is_stored, read_rows
from ..errors import CorpusError
from ..files.schema import INFERRED
from ..text.reading import is_path, is_pipe
from ..training.epoch import Tally, Worker, run_epoch
from ..training.schedule import Schedule
from ..training.tables import Weights
from .alignment import align
from .rules import count_cues, cue_weight, rules_of

logger = logging.getLogger(stock.__name__)

_TRAINED = 5  # occurrences after which a guessed vector counts as a trained one
HOT_ROWS = 400  # per matrix; with their copies they fill about half of a core's own cache
HOT_COUNT = 1_000  # a word with fewer occurrences needs every one of its updates, and gets no copy


def _written(corpus: Any) -> tuple[int, int] | None:
    """Tells whether a file has been written again."""
    is_file = is_path(corpus) and os.path.isfile(corpus)
    return (os.stat(corpus).st_mtime_ns, os.path.getsize(corpus)) if is_file else None


class Session:
    """Holds the text, and the padded working copies of the model's matrices.

    While they are attached, the output matrices are views of the copies, so that the originals take
    no memory. `wv.vectors` stays as it was, for readers, until the copy is published.
    """

    def __init__(self, model: stock.Word2Vec, corpus: Any, watched: bool) -> None:
        self.model, self.corpus = model, corpus
        self._encoded: EncodedCorpus | None = vars(model).pop("_encoded", None)
        self._written = _written(corpus)
        self.keeps_text = False  # whether the first epoch's text is wanted afterwards
        self._watched = watched  # by the user's callbacks, which may do anything between epochs
        self.workers: list[Worker] = []
        self.inputs: Array | None = None  # the working copy of `wv.vectors`
        self._outputs: list[str] = []
        self._trained: Array | None = None  # words that are no longer guesses
        self._cues_counted = False
        self.bar = progress_bar(None, "training", total=1)

    @property
    def text(self) -> EncodedCorpus:
        """A file's text, or an iterable's on the first epoch: it is read once, not once more."""
        self._encoded = self._encoded or EncodedCorpus(self.corpus)
        return self._encoded

    def _chunks(self, epoch: int) -> Iterator[Chunk]:
        wv = self.model.wv
        if is_read_once(self.corpus) or (epoch == 0 and (self._encoded or self.keeps_text)):
            chunks = self.text.chunks(rows_of(self.text.words, wv.key_to_index))
        else:
            chunks = read_rows(self.corpus, wv.key_to_index)
        if epoch or INFERRED not in wv.expandos:
            yield from chunks
            return
        seen = np.zeros(len(wv) + 1, np.int64)  # the last is for unknown words
        for chunk in chunks:
            np.add.at(seen, chunk.ids, 1)
            yield chunk
        self._trained = seen[:-1] >= _TRAINED

    @contextlib.contextmanager
    def attached(self, corpus: Any) -> Iterator[None]:
        """For one epoch. The working copies stand for the next, unless callbacks come between."""
        if corpus is not self.corpus or _written(corpus) not in (None, self._written):
            self.corpus, self._encoded, self._written = corpus, None, _written(corpus)
        try:
            if not self.workers:
                self._attach()
            self.workers[0].schedule.restart()
            yield
        finally:
            if self._watched:
                self._detach()
        if self.workers and not (is_read_once(self.corpus) or type(self.corpus) in (list, tuple)):
            self._publish()  # the corpus's own code may look at the vectors, or save them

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
        pace = 1 / model.workers if is_stored(corpus) and epoch + 1 < model.epochs else 1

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
        tally = run_epoch(self._chunks(epoch), self.workers, alpha_at, random, report)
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

    def _attach(self) -> None:
        model = self.model
        align(model)
        # The kernels check nothing, and programs edit these attributes by hand.
        if (last := max(model.wv.key_to_index.values(), default=0)) >= (words := len(model.wv)):
            raise ValueError(f"wv.key_to_index has row {last:,}, but there are {words:,} vectors.")
        hashes = hash_words(model.wv.index_to_key if cue_weight(model) else [])
        if cue_weight(model) and not self._cues_counted:
            count_cues(model, self.text, hashes)
            self._cues_counted = True
        rules = rules_of(model, hashes)
        threads = max(model.workers, 1)
        common = np.count_nonzero(model.wv.expandos["count"][:HOT_ROWS] >= HOT_COUNT)
        hot = int(common) if threads > 1 else 0
        roots = range(max(words - 1 - hot, 0), words - 1)  # the top of a tree has the last rows
        bins = len(rules.cues.noise)
        outputs = []
        for name, in_use, busy in [
            ("syn1neg", model.negative, range(hot)),
            ("syn1", model.hs, roots),
            ("fewshot_cue_vectors", bins, range(hot)[:bins]),
        ]:
            if in_use:
                outputs.append(Weights(getattr(model, name), busy, threads))
                self._outputs.append(name)
                setattr(model, name, outputs[-1].matrix)
            else:
                outputs.append(Weights(np.zeros((0, 1)), range(0), threads))
        inputs = Weights(model.wv.vectors, range(hot), threads)
        self.inputs = inputs.matrix
        self._freeze()
        weights, schedule = [inputs, *outputs], Schedule(threads)
        self.workers = [Worker(number, weights, rules, schedule) for number in range(threads)]

    def _freeze(self) -> None:
        """Refuse changes to `wv`, which the working copy would undo."""
        wv = self.model.wv
        wv._gate.training, wv.__dict__["vectors"] = self.inputs, wv.vectors.view()
        wv.vectors.setflags(write=False)

    def _publish(self) -> None:
        assert self.inputs is not None
        wv = self.model.wv
        with wv._gate.alone():
            wv._gate.training = None
            wv.vectors = self.inputs  # frees the old matrix before the new one is made
            wv.vectors = self.inputs.copy()
            if self._trained is not None:
                wv.expandos[INFERRED] = wv.expandos[INFERRED] & ~self._trained
            self._trained = None
            if self.workers:
                self._freeze()

    def _detach(self) -> None:
        """Give the model contiguous matrices again, which gensim's own kernels rely on."""
        self.workers = []
        if self.inputs is not None:
            self._publish()
            self.inputs = None
        while self._outputs:
            name = self._outputs.pop()
            setattr(self.model, name, np.ascontiguousarray(getattr(self.model, name)))

    def close(self) -> None:
        self._detach()
        self.bar.close()
