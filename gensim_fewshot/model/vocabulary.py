"""gensim's `Word2Vec` up to training: the vocabulary, and the arrays that must match it."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import compress, islice
from typing import Any

import numpy as np
from gensim import utils
from gensim.models import keyedvectors
from gensim.models import word2vec as stock

from .._util.jit import Array
from ..corpus.encoded import EncodedCorpus
from ..corpus.sources import CorpusError, file_of, is_one_shot, is_read_once, rows_of
from ..keyedvectors import KeyedVectors
from ..text.reading import PathLike, is_path, is_pipe, read_lines
from ..training import huffman
from ..training.sampling import keep_thresholds
from .gate import Gate, reads, takes_turn, writes
from .hooks import overrides
from .rows import INFERRED

logger = logging.getLogger(stock.__name__)  # programs listen to gensim's logger for progress


class VocabularyModel(stock.Word2Vec):
    """Builds the same vocabulary as gensim, with arrays in place of its loops over words."""

    wv: KeyedVectors
    raw_vocab: Any
    min_count: int
    sample: float
    cum_table: Any
    _encoded: EncodedCorpus | None = None  # within the constructor: the file, read only once
    _constructing = False

    @property
    def _gate(self) -> Gate:
        """A model shares its vectors' gate. Any vectors that it was given become ours first."""
        kind = type(self.wv)
        if kind is keyedvectors.KeyedVectors:  # in place: its owner expects it to train
            self.wv.__class__ = KeyedVectors
        elif kind.__module__.startswith("gensim.") or not isinstance(
            self.wv, keyedvectors.KeyedVectors
        ):
            self.wv = KeyedVectors.from_gensim(self.wv)
        elif not isinstance(self.wv, KeyedVectors):  # the user's own class keeps its methods
            self.wv.__class__ = type(kind.__name__, (kind, KeyedVectors), {})
        return self.wv._gate

    build_vocab = takes_turn(stock.Word2Vec.build_vocab)
    build_vocab_from_freq = takes_turn(stock.Word2Vec.build_vocab_from_freq)

    def _check_corpus_sanity(
        self, corpus_iterable: Any = None, corpus_file: Any = None, passes: int = 1
    ) -> None:
        is_file = is_path(corpus_file) and os.path.isfile(corpus_file)
        if corpus_iterable is None and (is_file or is_pipe(corpus_file)):
            return  # unlike gensim, we read compressed files and pipes
        if is_path(corpus_iterable):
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

    def scan_vocab(
        self,
        corpus_iterable: Any = None,
        corpus_file: PathLike | None = None,
        progress_per: int = 10000,
        workers: int | None = None,
        trim_rule: Any = None,
    ) -> tuple[int, int]:
        corpus: Any = corpus_iterable if corpus_file is None else corpus_file
        logger.info("collecting all words and their counts")
        if self._constructing and is_read_once(corpus):
            self._encoded = EncodedCorpus(corpus)
        # Pruning as it goes is gensim's to define.
        if self.max_vocab_size or overrides(self, VocabularyModel, ["_scan_vocab"]):
            if self._encoded is None and corpus_file is not None:
                corpus = (line.split() for _, line in read_lines(corpus_file))
            sentences = self._encoded or corpus
            return tuple(super().scan_vocab(sentences, None, progress_per, None, trim_rule))
        if not self._constructing and file_of(corpus) is None:
            corpus = _tolerate_strings(corpus)
        text = self._encoded or EncodedCorpus(corpus, replay=False)
        self.raw_vocab = defaultdict(int, zip(text.words, text.counts.tolist(), strict=True))
        logger.info(
            "collected %i word types from a corpus of %i raw words and %i sentences",
            len(text.words),
            text.tokens,
            text.sentences,
        )
        return text.tokens, text.sentences

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: Any = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        min_count, sample = min_count or self.min_count, sample or self.sample
        words, counts = self._retained(min_count, trim_rule)
        share = keep_thresholds(counts, sample) / (2**32 - 1)
        report = {
            "drop_unique": len(self.raw_vocab) - len(words),
            "retain_total": int(counts.sum()),
            "downsample_unique": int(np.count_nonzero(share < 1)),
            "downsample_total": int(share @ counts),
            "num_retained_words": len(words),
        }
        self.add_lifecycle_event(
            "prepare_vocab",
            msg=f"effective_min_count={self.effective_min_count} retains {len(words)} unique words "
            f"and a {report['retain_total']} word corpus; sample={sample} leaves about "
            f"{report['downsample_total']}",
        )
        if dry_run:
            return report
        if not update:
            self.min_count, self.sample = min_count, sample
        self._merge_words(words, counts, sample, update)
        if not keep_raw_vocab:
            self.raw_vocab = defaultdict(int)
        return report

    def _retained(self, min_count: int, trim_rule: Any) -> tuple[list[Any], Array]:
        counts = np.array(list(self.raw_vocab.values()), None if self.raw_vocab else np.int64)
        if self.max_final_vocab is not None and self.max_final_vocab < len(counts):
            min_count = max(min_count, np.sort(counts)[::-1][self.max_final_vocab].item() + 1)
        self.effective_min_count = min_count
        keep = counts >= min_count
        if trim_rule is not None:
            pairs = self.raw_vocab.items()
            keep[:] = [utils.keep_vocab_item(*pair, min_count, trim_rule) for pair in pairs]
        return list(compress(self.raw_vocab, keep)), counts[keep]

    @writes
    def _merge_words(self, words: list[Any], counts: Array, sample: float, update: bool) -> None:
        """Words that stay keep their trained rows, with or without `update`."""
        if update and not len(self.wv.vectors):
            raise RuntimeError(
                "You cannot do an online vocabulary-update of a model which has no prior "
                "vocabulary. Call build_vocab without update first."
            )
        self._align()
        wv = self.wv
        wv._check_idle()
        if update:
            rows = rows_of(self.raw_vocab, wv.key_to_index)
            seen = np.array(list(self.raw_vocab.values()), np.int64)
            wv.expandos["count"] = wv.expandos["count"].copy()
            wv.expandos["count"][rows[rows >= 0]] += seen[rows >= 0]
        else:
            rows = rows_of(words, wv.key_to_index)
            wv._select(rows[rows >= 0])
            wv.expandos["count"] = counts[rows >= 0]
            wv.expandos.pop("code", None)
            wv.expandos.pop("point", None)
        new = rows_of(words, wv.key_to_index) < 0
        words, counts = list(compress(words, new)), counts[new]
        if self.null_word and "\0" not in wv.key_to_index:
            words, counts = [*words, "\0"], np.append(counts, 1)
        wv._set_keys(wv.index_to_key + words)
        wv.expandos["count"] = np.concatenate([wv.expandos["count"], counts])
        # From all counts. gensim uses the new text's alone, and then hardly trains on a short one.
        wv.expandos["sample_int"] = keep_thresholds(wv.expandos["count"], sample)
        if len(wv.vectors):
            wv.resize_vectors(seed=self.seed)
        if self.sorted_vocab and not update:
            wv.sort_by_descending_frequency()
        if self.negative:
            self.make_cum_table()

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        self.wv.allocate_vecattrs()
        counts = self.wv.expandos.get("count", np.ones(len(self.wv))).astype(np.float64)
        total = np.cumsum(np.where(counts > 0, counts, 1) ** float(self.ns_exponent))
        self.cum_table = np.round(total / total[-1:] * domain).astype(np.uint32)

    def prepare_weights(self, update: bool = False) -> None:
        if update or hasattr(self, "syn1neg") or hasattr(self, "syn1"):
            self.update_weights()
        else:
            self.init_weights()
        self._align()

    def update_weights(self) -> None:
        self.wv.resize_vectors(seed=self.seed)
        self._align()

    def create_binary_tree(self) -> None:
        """gensim asks for words by row number, which numbers as keys would answer instead."""
        rows = keyedvectors.KeyedVectors(1, len(self.wv))
        rows.expandos["count"] = self.wv.expandos["count"]
        stock._assign_binary_codes(rows)
        self.wv.expandos.update(rows.expandos)

    def reset_from(self, other_model: Any) -> None:
        """Take a copy of another model's vocabulary, and start with fresh weights."""
        self.wv = KeyedVectors(self.vector_size)
        self.wv._set_keys(other_model.wv.index_to_key)
        self.wv.expandos = {name: each.copy() for name, each in other_model.wv.expandos.items()}
        self.wv.expandos.pop(INFERRED, None)
        self.corpus_count = other_model.corpus_count
        self.corpus_total_words = other_model.corpus_total_words
        self.cum_table = None
        self.init_weights()
        self._align()

    @writes
    def _align(self) -> None:
        """Catch up with whatever was done to `wv`, which has no link back to its model."""
        wv = self.wv
        if not hasattr(wv, "vectors_lockf"):
            wv.vectors_lockf = np.ones(1, np.float32)
        if wv.vectors is None or not len(wv.vectors):
            return
        if (wv.vectors.shape, self.layer1_size) != ((len(wv), wv.vector_size), wv.vector_size):
            raise ValueError(
                f"wv.vectors has shape {wv.vectors.shape}, but the model has {len(wv)} words "
                f"of size {self.layer1_size}."
            )
        wv.allocate_vecattrs()
        counts = wv.expandos.setdefault("count", np.ones(len(wv), np.int64))
        if "sample_int" not in wv.expandos:
            wv.expandos["sample_int"] = keep_thresholds(counts, self.sample)
        if not counts.all():  # stock gensim's add_vector leaves words that would never train
            wv.expandos["sample_int"][counts == 0] = 2**32 - 1
            counts[counts == 0] = 1
        moved, wv._old_rows = wv._old_rows, None
        if self.negative:
            self.syn1neg = self._matching("syn1neg", moved)
            if moved is not None or self.cum_table is None or len(self.cum_table) != len(wv):
                self.make_cum_table()
        if self.hs:
            self._align_tree()

    def _align_tree(self) -> None:
        columns = self.wv.expandos
        placed = np.count_nonzero(huffman.has_path(columns.get("code", np.zeros(0))))
        shrunk = getattr(self, "syn1", None) is not None and len(self.syn1) > len(self.wv)
        if shrunk or placed <= max(len(self.wv) // 2, 1):  # too little of the old tree is left
            columns["code"], columns["point"] = np.zeros((2, len(self.wv)), object)
            if len(self.wv) > 1:
                self.create_binary_tree()
            else:
                columns["code"][0], columns["point"][0] = (
                    np.zeros(0, np.uint8),
                    np.zeros(0, np.uint32),
                )
            self.syn1: Any = None
        elif placed < len(self.wv):
            huffman.graft(columns["code"], columns["point"], columns["count"])
        self.syn1 = self._matching("syn1", None)

    def _matching(self, name: str, moved: Array | None) -> Array:
        """An output matrix with a row for each word: the word's old one, or zeros."""
        shape = (len(self.wv), self.layer1_size)
        old = getattr(self, name, None)
        if old is None:
            return np.zeros(shape, np.float32)
        if old.shape[1:] != shape[1:]:
            raise ValueError(f"{name} has shape {old.shape}, but the model needs {shape}.")
        if moved is None and old.shape == shape:
            return np.asanyarray(old)
        moved = np.arange(shape[0]) if moved is None else moved
        had_row = np.flatnonzero((moved >= 0) & (moved < len(old)))
        result = np.zeros(shape, np.float32)
        result[had_row] = old[moved[had_row]]
        return result

    @reads
    def _while_aligned(self, read: Callable[[], Any]) -> Any:
        """Call `read` on an aligned model. One that is already so need not wait for training."""
        wv, names = self.wv, ["syn1neg", "cum_table"] * bool(self.negative) + ["syn1"] * self.hs
        arrays = [wv.expandos.get("sample_int"), *(getattr(self, name, None) for name in names)]
        sized = all(each is not None and len(each) == len(wv) for each in arrays)
        if sized and wv._old_rows is None:
            return read()
        with self._gate.turn():
            self._align()
            return read()

    def predict_output_word(self, context_words_list: Sequence[Any], topn: int = 10) -> Any:
        predict = partial(super().predict_output_word, context_words_list, topn)
        return self._while_aligned(predict) if hasattr(self, "syn1neg") else predict()

    @takes_turn
    def score(
        self, sentences: Any, total_sentences: int = 1_000_000, *args: Any, **kwargs: Any
    ) -> Any:
        self._align()
        self.wv.vectors = np.ascontiguousarray(self.wv.vectors, np.float32)
        # Read and checked here, because an error in one of gensim's threads hangs it.
        checked = [list(sentence) for sentence in islice(sentences, total_sentences)]
        for sentence in checked:
            hash(tuple(sentence))
        return super().score(checked, total_sentences, *args, **kwargs)


def _tolerate_strings(sentences: Iterable[Any]) -> Iterator[Any]:
    """As gensim's does, `build_vocab` only warns of strings. `train` refuses them."""
    warned = False
    for sentence in sentences:
        if isinstance(sentence, str):
            if not warned:
                logger.warning(
                    "Each 'sentences' item should be a list of words (usually unicode strings). "
                    "This corpus holds plain strings."
                )
            sentence, warned = list(sentence), True
        yield sentence
