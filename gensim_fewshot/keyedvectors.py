"""`KeyedVectors`: gensim's, plus new words from a sentence and better rare words."""

import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from gensim.models import keyedvectors as stock
from typing_extensions import Self

from ._util.jit import Array
from ._util.linalg import row_norms, unit
from ._util.threads import working
from .corpus.inputs import Corpus
from .evaluation import datasets, fewshot
from .files import gensim_format, schema
from .model import (
    conversion,
    fits,
    new_words,
    order,
    queries,
    rare_words,
    rows,
    spacy_vectors,
    typed,
    unknown_words,
)
from .model.gate import Gate, reads, takes_turn, writes
from .nonce import memory
from .nonce.explain import explain
from .nonce.methods import METHODS
from .reports import Explanation, FitReport, RareWordReport
from .text.keys import key_for
from .text.mentions import Sentences
from .text.reading import PathLike
from .usage import adapting, compare, scan
from .usage.reports import AdaptReport, ShiftReport, UsageReport

Like = Hashable | Iterable[Any] | None


class _Fresh(functools.cached_property[Any]):
    """Made on first use, since gensim's objects become ours without `__init__`; and only once."""

    def __get__(self, wv: Any, owner: Any = None) -> Any:
        return self if wv is None else vars(wv).setdefault(self.attrname, self.func(wv))


class KeyedVectors(stock.KeyedVectors):
    """A drop-in for `gensim.models.KeyedVectors` that can learn words from examples."""

    vectors: Array
    norms: Array | None
    _gate: Any = _Fresh(lambda _: Gate())
    _changes: Any = _Fresh(lambda _: rows.Changes())
    _word_order: order.Order = None
    _node_order: order.Order = None

    def __init__(
        self, vector_size: int, count: int = 0, dtype: Any = np.float32, mapfile_path: Any = None
    ) -> None:
        schema.migrate(self.__dict__)
        super().__init__(vector_size, count, dtype, mapfile_path)

    @takes_turn
    def fit_memory(
        self,
        corpus: Corpus | None = None,
        *,
        encoder: PathLike | Literal[False] | None = None,
        memory_size: int = memory.DEFAULT_SIZE,
        seed: int = 1,
        workers: int | None = None,
    ) -> FitReport:
        """Learn from text how to guess words for vectors trained elsewhere. No vector changes.

        Parameters
        ----------
        corpus : files, strings or token lists
            Any text in the vectors' language. A few million words give most of the gain. An earlier
            fit stays as it is, unless the new one beats it on held-out words of this text.
        encoder : str or path, optional
            A masked language model, by its name on the Hugging Face hub or its folder, to read the
            sentences of every later guess. It needs no corpus, but needs the `encoder` extra.
            False stops the use of one.
        workers : int, optional
            How many threads to use. By default, one for each core.
        """
        memory.check_size(memory_size)
        with working(workers):
            return fits.fit_memory(self, corpus, encoder, memory_size, seed)

    @reads
    def infer_nonce(
        self,
        word: Hashable,
        sentences: Sentences | None = None,
        *,
        method: str = "learned",
        use_spelling: bool = True,
        like: Like = None,
    ) -> Array:
        """Return the vector that `add_nonce` would add. A known word's own row is not used."""
        return new_words.guess(self, [(word, sentences)], method, use_spelling, like).vectors[0]

    def add_nonce(
        self,
        word: Hashable,
        sentences: Sentences | None = None,
        *,
        method: str = "learned",
        use_spelling: bool = True,
        like: Like = None,
        replace: bool = False,
    ) -> Array:
        """Learn a word from examples, add it, and return its vector. No other vector moves.

        Parameters
        ----------
        word : str, or any other key
            A phrase such as "black hole" is stored as "black_hole", unless it is one token of a
            token list.
        sentences : str, or iterable of str or of token lists, optional
            The word, a form of it such as its plural, or ___ marks its place. Strings are matched
            to the model, and token lists are taken as they are. With none, the word is guessed
            from its spelling.
        method : {"learned", "mem2vec", "alacarte", "additive"}
        use_spelling : bool
            Whether "learned" may draw on known words that are spelled alike.
        like : str or iterable of str, optional
            One or more known words of the same kind, as "headphones" is for "AirPods".
        replace : bool
            Whether a word that has a vector may get a new one.

        Raises
        ------
        ValueError
            If the word exists, is in no sentence, or has no known word near it; or if there is only
            its spelling, and that says nothing. Nothing changes.
        """
        key_for(word)  # it may not be hashable
        added = self.add_nonces(
            {word: sentences}, method=method, use_spelling=use_spelling, like=like, replace=replace
        )
        return next(iter(added.values()))

    @takes_turn
    def add_nonces(
        self,
        examples: Mapping[Any, Sentences | None] | Iterable[str],
        *,
        method: str = "learned",
        use_spelling: bool = True,
        like: Like | Mapping[Any, Like] = None,
        replace: bool = False,
        partial: bool = False,
    ) -> dict[Any, Array]:
        """`add_nonce` for a mapping of words to sentences: all or none. Returns vectors by key.

        A list of words is guessed from spelling. `like` is one hint for all the words, or a mapping
        of some of them to their hints. With `partial`, words without evidence are left out.
        """
        return new_words.add(self, examples, method, use_spelling, like, replace, partial)

    @takes_turn
    def add_unknown_words(
        self,
        corpus: Corpus,
        min_count: int | None = None,
        *,
        words: Iterable[Any] | PathLike | None = None,
        method: str = "learned",
        use_spelling: bool = True,
        workers: int | None = None,
    ) -> list[Any]:
        """Add every word that a corpus has `min_count` times and the model lacks.

        Returns the words, commonest first. One with no known word near it is left out.

        Parameters
        ----------
        min_count : int, optional
            By default 2, or 1 with `words`.
        words : iterable or path, optional
            Add only these words and phrases. A file has one on each line.
        """
        with working(workers):
            return unknown_words.add(self, corpus, min_count, words, method, use_spelling)

    @reads
    def explain_nonce(
        self,
        word: Hashable,
        sentences: Sentences | None = None,
        *,
        use_spelling: bool = True,
        like: Like = None,
        topn: int = 8,
    ) -> Explanation:
        """Show where `add_nonce` would put a word, why, and how sure it is. Changes nothing."""
        guessed = new_words.guess(self, [(word, sentences)], "learned", use_spelling, like)
        (key,), (found,), query, (vector,) = guessed
        near = self.most_similar(vector, topn=topn + 1)
        return explain(fits.guesser_of(self), query, key, found, near, topn)

    @writes
    def remove(self, keys: Any) -> None:
        """Delete one key or several, with their vectors: all or, if one is absent, none.

        A model that has these vectors, and an `AnnoyIndexer` of them, follow by themselves.
        """
        if keys := queries.as_keys(self, keys):
            rows.remove(self, keys)
            fits.forget(self)

    # Typed text.

    def tokenize(self, text: str) -> list[Any]:
        """The keys that a text stands for, with phrases joined. Unknown words keep their places."""
        return typed.tokenize(self, text)

    def resolve(self, text: Any) -> Any:
        """The key that a typed word or phrase means, or None."""
        return typed.resolve(self, text)

    def embed(
        self, texts: Any, *, guess: bool = True, weights: Mapping[Any, float] | None = None
    ) -> Array:
        """Return a vector for each string or token list, or one vector for one string.

        It is a centred mean of unit length in which common words count for less, or zero for an
        empty text. With `guess`, unknown words count too, by their spelling, but are not added.
        `weights` holds further factors for some keys.
        """
        return typed.embed(self, texts, guess, weights)

    def most_similar_batch(
        self, keys_or_vectors: Any, topn: int = 10, *, restrict_vocab: int | None = None
    ) -> list[list[tuple[Any, float]]]:
        """What `most_similar` returns for each key or vector, at a fraction of the time."""
        return queries.most_similar_batch(self, keys_or_vectors, topn, restrict_vocab)

    # Meaning across groups.

    def compare_usage(
        self,
        target: Any,
        texts: Corpus,
        by: Any,
        *,
        window: int = 6,
        transform: Any = None,
        cluster: Any = True,
        permutations: int = 1000,
        topn: int = 10,
        seed: int = 1,
    ) -> UsageReport:
        """Test whether a word's meaning differs between groups of texts, and show how.

        Parameters
        ----------
        target : str, or list of str
            A word, a phrase, or a pattern such as "immigr*". Several count as one.
        by : sequence, mapping of sequences, or DataFrame
            A label, number or date for each text. Each label is compared with the first in order.
        transform : matrix or path, optional
            The à la carte matrix A, which takes a mean context m to A m. By default it is the
            model's own, or else is fitted on the texts.
        cluster : bool or sequence
            What counts as independent: each text, each occurrence (False), or each of some ids.
        """
        how = window, transform, cluster, permutations, topn, seed
        return compare.compare(self, target, texts, by, *how)

    def shifted_words(
        self,
        corpus: Corpus,
        other: Corpus | None = None,
        min_count: int = 20,
        *,
        fdr: float = 0.05,
        topn: int = 10,
    ) -> ShiftReport:
        """Find the words that a corpus uses otherwise than `other` does, or than the model.

        About the share `fdr` of those listed may be there by chance. With 1, all words are listed.
        """
        return scan.shifted_words(rows.snapshot(self), corpus, other, min_count, fdr, topn)

    @takes_turn
    def adapt(self, corpus: Corpus, min_count: int = 2, *, fdr: float = 0.3) -> AdaptReport:
        """Add the words of a domain that the model lacks, and re-estimate those that have shifted.

        `min_count` is as for `add_unknown_words`, and `fdr` as for `shifted_words`.
        """
        return adapting.adapt(self, corpus, min_count, fdr)

    # Rare words, and measuring.

    @takes_turn
    def smooth_rare(
        self,
        clusters: Any,
        *,
        alpha: float | None = None,
        rare_count: int = 22,
        common_count: int | None = None,
        normalize: bool = True,
        counts: Mapping[Any, int] | Corpus | None = None,
    ) -> RareWordReport:
        """Move each rare word toward the common words of its cluster (Li et al. 2018, II.C).

        Parameters
        ----------
        clusters : BrownClusters, mapping of words to labels, groups of words, or a cluster file
        alpha : float, optional
            The centroid's share of the result. By default a gentler rule applies, which adds
            only what sets the cluster apart, and less for a word seen once or twice.
        rare_count, common_count : int
            A word is rare up to the first count, and common above the second (by default the same).
        normalize : bool
            Mix directions and keep each word's length. False gives the paper's formula, under which
            long common vectors swamp short rare ones.
        counts : mapping or corpus, optional
            Needed if the vectors came without counts.
        """
        return rare_words.smooth(self, clusters, alpha, rare_count, common_count, normalize, counts)

    @takes_turn
    def refit_rare(
        self,
        corpus: Corpus,
        *,
        rare_count: int = 22,
        counts: Mapping[Any, int] | Corpus | None = None,
        workers: int | None = None,
    ) -> RareWordReport:
        """Estimate each rare word afresh, from its vector, its contexts and its spelling.

        Fits the vectors on `corpus` first, if they have not been. `counts` is as for `smooth_rare`,
        and is not needed if `corpus` is the training text.
        """
        with working(workers):
            return rare_words.refit(self, corpus, rare_count, counts)

    def evaluate_fewshot(
        self,
        corpus: Corpus,
        *,
        held_out: Corpus | bool = False,
        words: int = 500,
        shots: Sequence[int] = (1, 2, 4, 8, 16),
        methods: Sequence[str] = tuple(METHODS),
        seed: int = 1,
    ) -> fewshot.FewShotReport:
        """Hide known words, learn them back from a few sentences, and rank their true vectors.

        It fits afresh on `corpus` without the hidden words, and changes nothing.

        Parameters
        ----------
        held_out : corpus or bool
            Text that the vectors were not trained on, to take the sentences from; or True, if that
            holds for `corpus`. Training sentences flatter every method, so without it the result
            is labelled as unfair.
        """
        return fewshot.evaluate(rows.snapshot(self), corpus, held_out, words, shots, methods, seed)

    def evaluate_nonce(
        self,
        path: PathLike,
        *,
        truth: Any = None,
        method: str = "learned",
        use_spelling: bool = True,
    ) -> datasets.Ranks:
        """Score a Definitional Nonce file of `word TAB sentence` lines.

        `truth` holds the true vectors, by default these. For a fair score, remove the test words
        from these before fitting.
        """
        guess = datasets.guess_with(wv := rows.snapshot(self), method, use_spelling)
        items = datasets.read_sentences(path)
        return datasets.score_ranks(guess, wv if truth is None else truth, items)

    def evaluate_chimeras(
        self, path: PathLike, *, method: str = "learned"
    ) -> datasets.Correlations:
        """Score a Chimeras file: the mean Spearman of cosines with people's ratings."""
        wv = rows.snapshot(self)
        return datasets.score_chimeras(datasets.guess_with(wv, method, False), wv, path)

    def evaluate_crw(
        self,
        pairs: PathLike,
        contexts: PathLike,
        *,
        shots: Sequence[int] = (1, 4, 16),
        draws: int = 3,
        method: str = "learned",
        use_spelling: bool = True,
    ) -> datasets.Correlations:
        """Score Contextual Rare Words: `word TAB rare TAB rating` and `rare TAB sentence` lines."""
        guess = datasets.guess_with(wv := rows.snapshot(self), method, use_spelling)
        return datasets.score_crw(guess, wv, pairs, contexts, shots, draws)

    # Files, and gensim's own classes.

    @classmethod
    def from_gensim(cls, vectors: Any) -> Self:
        """Copy gensim's vectors, so that neither side's changes reach the other.

        Takes a `KeyedVectors`, or a model that has one as `wv`. fastText vectors become plain
        ones, for the words in their vocabulary. A matrix mapped read-only is shared.
        """
        return rows.own_matrix(conversion.borrow(cls, vectors))

    @classmethod
    def from_spacy(cls, nlp: Any) -> Self:
        """Copy a spaCy pipeline's vectors. Keys that share a row there share one here."""
        return spacy_vectors.from_spacy(cls, nlp)

    def to_spacy(self, nlp: Any) -> Any:
        """Put a copy of these vectors in place of a spaCy pipeline's own, and return the pipeline.

        Its tokenizer learns to keep added words and phrases whole.
        """
        return spacy_vectors.to_spacy(self, nlp)

    @classmethod
    def load(cls, fname: Any, mmap: str | None = None, *, trusted: bool = False) -> Self:
        """Open vectors saved by gensim or by us; given a whole model, its vectors.

        With `trusted=True` the file may name any class or function, and so run any code.
        """
        loaded = gensim_format.load(fname, mmap, lambda unpickled: None, trusted)
        return conversion.adopt(cls, loaded, fname)

    def save(self, fname_or_handle: Any, *args: Any, **kwargs: Any) -> None:
        """Save as gensim does, with its options. If this fails, the last save is still whole."""
        conversion.check_not_source(self, fname_or_handle)
        gensim_format.save(self, fname_or_handle, *args, **kwargs)

    def _shell(self) -> stock.KeyedVectors:
        private = (*order.ATTRIBUTES, "_part_of")
        shell = gensim_format.shell(stock.KeyedVectors, self.__getstate__(), private)
        shell.allocate_vecattrs()
        return shell

    load_word2vec_format: Any = classmethod(conversion.load_word2vec_format)
    save_word2vec_format = conversion.save_word2vec_format
    intersect_word2vec_format = conversion.intersect_word2vec_format

    @property
    def wv(self) -> Self:
        """Themselves. gensim's `load` returns a whole model if the file has one; ours does not."""
        return self

    @reads
    def vectors_for_all(
        self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> Self:
        result = super().vectors_for_all(keys, allow_inference, copy_vecattrs)
        if len(result) and not (copy_vecattrs and "count" in self.expandos):
            result.expandos[schema.STAND_IN] = result.expandos["count"].copy()
        vars(result).update(fewshot_format=schema.FORMAT, fewshot_parts={})
        result.__class__ = type(self)
        conversion.copy_tokenizer(self, result)
        return result

    __getstate__ = rows.frozen_state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        schema.migrate(self.__dict__)

    def __copy__(self) -> Self:
        return rows.own_matrix(rows.snapshot(self))

    # gensim's writes.

    __setattr__ = rows.assign
    add_vectors = rows.add_vectors
    allocate_vecattrs = writes(stock.KeyedVectors.allocate_vecattrs)

    @takes_turn
    def unit_normalize_all(self) -> None:
        self.vectors = np.asarray(unit(self.vectors), self.vectors.dtype)

    @takes_turn
    def add_vector(self, key: Any, vector: Array) -> int:
        """Add one vector and return its row. An existing key keeps its vector."""
        self.add_vectors([key], [vector])
        return self.key_to_index[key]

    def __setitem__(self, keys: Any, weights: Any) -> None:
        if not isinstance(keys, list):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        self.add_vectors(keys, weights, replace=True)

    @writes
    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        super().set_vecattr(key, attr, val)
        self._changes.version.evidence += attr == "count" or attr.startswith(schema.PREFIX)

    @writes
    def resize_vectors(self, seed: int = 0) -> None:
        if 1 < len(getattr(self, "vectors_lockf", ())) == len(self.vectors) < len(self):
            added = len(self) - len(self.vectors)
            self.vectors_lockf: Array = np.pad(self.vectors_lockf, (0, added), constant_values=1)
        super().resize_vectors(seed)

    @writes
    def sort_by_descending_frequency(self) -> None:
        if len(self):
            self.allocate_vecattrs()
            counts = self.expandos["count"][: len(self) - rows.free_rows(self)]
            rows.select(self, np.argsort(counts, kind="stable")[::-1])

    def fill_norms(self, force: bool = False) -> None:
        """Compute the vectors' lengths. Pass `force=True` after editing `vectors` directly."""
        if force:
            self.norms = None
        queries.norms_of(self)

    # gensim's queries. Those that look more than once must see no write in between.

    get_index = queries.get_index
    get_vector = queries.get_vector
    most_similar = queries.most_similar
    _stack = reads(stock.KeyedVectors.__getitem__)
    closer_than = reads(stock.KeyedVectors.closer_than)
    distances = reads(stock.KeyedVectors.distances)
    doesnt_match = reads(stock.KeyedVectors.doesnt_match)
    get_mean_vector = reads(stock.KeyedVectors.get_mean_vector)
    get_normed_vectors = reads(stock.KeyedVectors.get_normed_vectors)
    get_vecattr = reads(stock.KeyedVectors.get_vecattr)
    most_similar_cosmul = reads(stock.KeyedVectors.most_similar_cosmul)
    most_similar_to_given = reads(stock.KeyedVectors.most_similar_to_given)
    n_similarity = reads(stock.KeyedVectors.n_similarity)
    rank_by_centrality = reads(stock.KeyedVectors.rank_by_centrality)
    relative_cosine_similarity = reads(stock.KeyedVectors.relative_cosine_similarity)
    similarity = reads(stock.KeyedVectors.similarity)
    wmdistance = reads(stock.KeyedVectors.wmdistance)

    def __getitem__(self, key_or_keys: Any) -> Array:
        if type(key_or_keys) is str or isinstance(key_or_keys, rows.KEY_TYPES):
            return self.get_vector(key_or_keys)
        return (self.get_vector if queries.is_odd_key(self, key_or_keys) else self._stack)(
            key_or_keys
        )

    @staticmethod
    def cosine_similarities(vector_1: Array, vectors_all: Array) -> Array:
        query, others = np.asarray(vector_1), np.asarray(vectors_all)
        return np.asarray(others @ (query / row_norms(1.0 * query[None])) / row_norms(1.0 * others))

    # These two swap `key_to_index` while they run, which other threads must not see.
    def evaluate_word_analogies(self, *args: Any, **kwargs: Any) -> Any:
        return stock.KeyedVectors.evaluate_word_analogies(rows.snapshot(self), *args, **kwargs)

    def evaluate_word_pairs(self, *args: Any, **kwargs: Any) -> Any:
        return stock.KeyedVectors.evaluate_word_pairs(rows.snapshot(self), *args, **kwargs)
