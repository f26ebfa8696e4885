"""One call of `Word2Vec.train`: the bridge between gensim's model object and the kernel."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from .corpus.chunks import Chunk
from .corpus.encoded import EncodedCorpus
from .corpus.files import is_path
from .corpus.sources import Corpus, hash_words, read_rows, rows_of
from .jit import Array
from .progress import progress_bar
from .store import INFERRED, locks_of
from .training import cues, huffman
from .training.epoch import Worker
from .training.kernel import Rules
from .training.sampling import alias_table, keep_thresholds
from .training.tables import Weights

SKIP_GRAM_CUE_WEIGHT = 0.6
CBOW_CUE_WEIGHT = 0.1
_TRAINED = 5  # occurrences after which a guessed vector counts as a trained one
HOT_ROWS = 400  # per matrix; with their copies they fill about half of a core's own cache
HOT_COUNT = 1_000  # a word with fewer occurrences needs every one of its updates, and gets no copy


class Session:
    """Holds the text, and the padded working copies of the model's matrices.

    While they are attached, the model's attributes are views of the copies, so the originals take
    no memory and readers still see live values.
    """

    def __init__(
        self, model: Any, corpus: Corpus, encoded: EncodedCorpus | None, watched: bool
    ) -> None:
        self.model, self.corpus, self._encoded = model, corpus, encoded
        self._watched = watched  # by the user's callbacks, which may do anything between epochs
        self.workers: list[Worker] = []
        self._attached: list[tuple[Any, str]] = []
        self._cues_counted = False
        self.bar = progress_bar(None, "training", total=1)

    @cached_property
    def text(self) -> EncodedCorpus:
        """A file's text, or an iterable's on the first epoch: it is read once, not once more."""
        return self._encoded or EncodedCorpus(self.corpus)

    def chunks(self, epoch: int) -> Iterator[Chunk]:
        wv = self.model.wv
        if is_path(self.corpus) or (epoch == 0 and "text" in vars(self)):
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
        wv.expandos[INFERRED] = wv.expandos[INFERRED] & (seen[:-1] < _TRAINED)

    def attach(self) -> None:
        """Make the working copies and the workers, unless they stand from the last epoch."""
        if self.workers:
            return
        model = self.model
        model._align()
        rules = self._rules()
        threads = max(model.workers, 1)
        words = len(model.wv)
        common = np.count_nonzero(model.wv.expandos["count"][:HOT_ROWS] >= HOT_COUNT)
        hot = int(common) if threads > 1 else 0
        roots = range(max(words - 1 - hot, 0), words - 1)  # the top of a tree has the last rows
        weights = []
        for owner, name, in_use, busy in [
            (model.wv, "vectors", True, range(hot)),
            (model, "syn1neg", model.negative, range(hot)),
            (model, "syn1", model.hs, roots),
            (
                model,
                "fewshot_cue_vectors",
                len(rules.cues.noise),
                range(hot)[: len(rules.cues.noise)],
            ),
        ]:
            if in_use:
                weights.append(Weights(getattr(owner, name), busy, threads))
                self._attached.append((owner, name))
                setattr(owner, name, weights[-1].matrix)
            else:
                weights.append(Weights(np.zeros((0, 1)), range(0), threads))
        self.workers = [Worker(number, weights, rules) for number in range(threads)]

    def end_epoch(self, last: bool) -> None:
        self.model.wv._forget()
        if last:
            self.bar.close()
        if last or self._watched:
            self.detach()

    def detach(self) -> None:
        """Give the model contiguous matrices again, which gensim's own kernels rely on."""
        self.workers = []
        if self._attached:
            self.model.wv._forget()
        while self._attached:
            owner, name = self._attached.pop()
            setattr(owner, name, np.ascontiguousarray(getattr(owner, name)))

    def _rules(self) -> Rules:
        model, columns = self.model, self.model.wv.expandos
        paths = (columns["code"], columns["point"]) if model.hs else (np.zeros(0), np.zeros(0))
        locks = locks_of(model.wv)
        return Rules(
            cbow=not model.sg,
            cbow_mean=bool(model.cbow_mean),
            window=int(model.window),
            shrink_windows=bool(model.shrink_windows),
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
