"""One call of `Word2Vec.train`: the bridge between gensim's model object and the kernel."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.progress import progress_bar
from ..corpus.chunks import Chunk
from ..corpus.encoded import EncodedCorpus
from ..corpus.sources import Corpus, hash_words, is_read_once, read_rows, rows_of
from ..text.reading import is_path
from ..training import cues, huffman
from ..training.epoch import Worker
from ..training.kernel import Rules
from ..training.sampling import alias_table, has_long_tail, keep_thresholds
from ..training.schedule import Schedule
from ..training.tables import Weights
from .rows import INFERRED, locks_of

SKIP_GRAM_CUE_WEIGHT = 0.6
CBOW_CUE_WEIGHT = 0.1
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

    def __init__(
        self,
        model: Any,
        corpus: Corpus,
        encoded: EncodedCorpus | None,
        watched: bool,
        report_delay: float,
    ) -> None:
        self.model, self.corpus, self._encoded = model, corpus, encoded
        self._written = _written(corpus)
        self.keeps_text = False  # whether the first epoch's text is wanted afterwards
        self._watched = watched  # by the user's callbacks, which may do anything between epochs
        self.report_delay = report_delay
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

    def chunks(self, epoch: int) -> Iterator[Chunk]:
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
    def attached(self, corpus: Corpus) -> Iterator[None]:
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

    def _attach(self) -> None:
        model = self.model
        model._align()
        self._check_rows()
        rules = self._rules()
        threads = max(model.workers, 1)
        words = len(model.wv)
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

    def _check_rows(self) -> None:
        """The kernel checks nothing, and programs edit these attributes by hand."""
        model, words = self.model, len(self.model.wv)
        if (last := max(model.wv.key_to_index.values(), default=0)) >= words:
            raise ValueError(f"wv.key_to_index has row {last:,}, but there are {words:,} vectors.")
        if model.fewshot_cue_vectors.shape != (len(model.fewshot_cue_bins), model.layer1_size):
            model._reset_cues()

    def _rules(self) -> Rules:
        model, columns = self.model, self.model.wv.expandos
        paths = (columns["code"], columns["point"]) if model.hs else (np.zeros(0), np.zeros(0))
        locks = locks_of(model.wv)
        return Rules(
            cbow=not model.sg,
            cbow_mean=bool(model.cbow_mean),
            window=int(model.window),
            shrink_windows=bool(model.shrink_windows),
            # It holds a graph's communities together, but makes rare words resemble their contexts.
            in_turn=not has_long_tail(columns["count"]),
            negative=int(model.negative),
            cue_weight=self._cue_weight(),
            compute_loss=bool(model.compute_loss),
            keep=columns["sample_int"].astype(np.uint32)
            if model.sample
            else keep_thresholds(locks, 0),
            locks=locks,
            noise=alias_table(self._noise_weights()),
            tree=huffman.flatten(*paths),
            cues=self._cue_index(),
        )

    def _noise_weights(self) -> Array:
        """From `cum_table`, which some programs set by hand."""
        if not self.model.negative:
            return np.zeros(0)
        return np.diff(self.model.cum_table.astype(np.float64), prepend=0)

    def _cue_weight(self) -> float:
        if self.model.bigram_weight is not None:
            return float(self.model.bigram_weight)
        return SKIP_GRAM_CUE_WEIGHT if self.model.sg else CBOW_CUE_WEIGHT

    def _cue_index(self) -> cues.CueIndex:
        model = self.model
        if not (model.bigram_buckets and model.negative and self._cue_weight()):
            return cues.index_cues(cues.empty_table(1), hash_words([]), np.zeros(0), 1, 1.0)
        table = cues.CueTable(
            model.fewshot_cue_bins, model.fewshot_cue_counts, model.fewshot_cue_vectors
        )
        hashes, buckets = hash_words(model.wv.index_to_key), int(model.bigram_buckets)
        if not self._cues_counted:
            chunks = self.text.chunks(rows_of(self.text.words, model.wv.key_to_index))
            table = cues.grow_table(table, chunks, hashes, buckets)
            model.fewshot_cue_bins, model.fewshot_cue_counts, model.fewshot_cue_vectors = table
            self._cues_counted = True
        return cues.index_cues(
            table, hashes, model.wv.expandos["count"], buckets, model.ns_exponent
        )
