"""`KeyedVectors`: gensim's, plus new words from a sentence and better rare words."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._util.jit import Array
from .corpus.contexts import sample_contexts
from .corpus.matched import MatchedCorpus
from .corpus.sources import Corpus
from .evaluation import datasets, fewshot
from .guesser import Guesser
from .model import fits, rare_words
from .model.conversion import PersistentVectors
from .model.gate import reads, takes_turn
from .model.rows import INFERRED
from .nonce import explain
from .nonce.fitting import MEMORY_SIZE, check_memory_size, fit_text
from .nonce.inference import METHODS, Inferrer, Queries
from .nonce.trials import top_size
from .reports import Explanation, FitReport, RareWordReport, Scored
from .text.matching import Examples, Sentences, key_for
from .text.reading import PathLike

logger = logging.getLogger(__name__)

_OCCURRENCES = 100  # that `add_unknown_words` samples of each word; more add next to nothing


class KeyedVectors(PersistentVectors):
    """A drop-in for `gensim.models.KeyedVectors` that can learn words from examples."""

    @takes_turn
    def fit_memory(
        self, corpus: Corpus, *, memory_size: int = MEMORY_SIZE, seed: int = 1
    ) -> FitReport:
        """Learn from text how to guess words for vectors trained elsewhere. No vector changes.

        Parameters
        ----------
        corpus : path or iterable of token lists
            Any text in the vectors' language. A few million words give most of the gain. An earlier
            fit stays as it is, unless the new one beats it on held-out words of this text.
        """
        check_memory_size(memory_size)
        return self._fit(Guesser.of(self).read(self, corpus), memory_size, seed)

    def _fit(self, text: MatchedCorpus, memory_size: int = MEMORY_SIZE, seed: int = 1) -> FitReport:
        earlier = Inferrer(fits.space_of(self), fits.read_fitted(self).within(memory_size))
        # Without counts, the longest text so far tells how common each word is.
        recount = fits.real_counts(self) is None and text.counts.sum() >= earlier.fitted.tokens
        space = fits.space_of(self, text_shares=text.shares) if recount else earlier.space
        fitted, report = fit_text(space, text, memory_size, seed, earlier)
        with self._gate.alone():
            if recount and report.kept != "earlier":
                self.expandos[fits.SHARE] = text.shares
            fits.write_fitted(self, fitted)
        return report

    @reads
    def infer_nonce(
        self, word: str, sentences: Sentences, *, method: str = "learned", use_spelling: bool = True
    ) -> Array:
        """Return the vector that `add_nonce` would add. A known word's own row is not used."""
        return self._guess([(word, sentences)], method, use_spelling)[1][0]

    def add_nonce(
        self,
        word: str,
        sentences: Sentences,
        *,
        method: str = "learned",
        use_spelling: bool = True,
        replace: bool = False,
    ) -> Array:
        """Learn a word from examples, add it, and return its vector. No other vector moves.

        Parameters
        ----------
        word : str
            A phrase such as "black hole" is stored as "black_hole".
        sentences : str, or iterable of str or of token lists
            As people type them. The word itself, or ___, marks its place.
        method : {"learned", "mem2vec", "alacarte", "additive"}
        use_spelling : bool
            Whether "learned" may draw on known words that are spelled alike.
        replace : bool
            Whether a word that has a vector may get a new one.

        Raises
        ------
        ValueError
            If the word exists, is in no sentence, or has no known word near it. Nothing changes.
        """
        examples = {key_for(word): sentences}
        added = self.add_nonces(examples, method=method, use_spelling=use_spelling, replace=replace)
        return next(iter(added.values()))

    @takes_turn
    def add_nonces(
        self,
        examples: Mapping[str, Sentences],
        *,
        method: str = "learned",
        use_spelling: bool = True,
        replace: bool = False,
    ) -> dict[str, Array]:
        """`add_nonce` for a mapping of words to sentences: all or none. Returns vectors by key."""
        if not isinstance(examples, Mapping):
            raise ValueError(
                f"Expected a mapping of words to sentences, not {type(examples).__name__}."
            )
        keys = [key_for(word, self.key_to_index) for word in examples]
        for key, times in Counter(keys).items():
            if times > 1:
                raise ValueError(f"{key!r} is given {times} times. Pool its sentences.")
            if key in self.key_to_index and not replace:
                raise ValueError(
                    f"{key!r} already has a vector. Pass replace=True to overwrite it."
                )
        if not keys:
            return {}
        queries, vectors = self._guess(list(examples.items()), method, use_spelling)
        self._add_guesses(keys, vectors, queries.contexts.sizes)
        return dict(zip(keys, vectors, strict=True))

    def _guess(self, examples: Examples, method: str, use_spelling: bool) -> tuple[Queries, Array]:
        guesser = Guesser.of(self)
        guesser.inferrer.check(method)
        queries = guesser.queries(self, examples, use_spelling)
        vectors = guesser.vectors(queries, method).astype(self.vectors.dtype, copy=False)
        usable = vectors.any(axis=1) & np.isfinite(vectors).all(axis=1)
        if not usable.all():
            raise ValueError(
                f"There is no evidence for {examples[usable.argmin()][0]!r}: the model knows none "
                "of the words around it. Give a sentence with some common words."
            )
        return queries, vectors

    def _add_guesses(self, keys: Sequence[Any], vectors: Array, counts: Array) -> None:
        guesser = Guesser.of(self)
        # A trained word that is replaced keeps its count, and still serves as evidence.
        guessed = np.array([guesser.matcher.exact(key) < 0 for key in keys])
        columns = {INFERRED: guessed}
        if "count" in self.expandos:
            if len(self.expandos["count"]) != len(self):
                self.allocate_vecattrs()
            old = self.expandos["count"][[self.key_to_index.get(key, 0) for key in keys]]
            columns["count"] = np.where(guessed, counts, old)
        self._write(keys, vectors, columns)

    @takes_turn
    def add_unknown_words(
        self,
        corpus: Corpus,
        min_count: int = 2,
        *,
        method: str = "learned",
        use_spelling: bool = True,
    ) -> list[Any]:
        """Add every word that a corpus has `min_count` times and the model lacks.

        Returns the words, commonest first. One with no known word near it is left out.
        """
        guesser = Guesser.of(self)
        guesser.inferrer.check(method)
        text = guesser.read(self, corpus)
        size, counts = len(self), text.counts
        wanted = counts >= min_count
        wanted[:size] = False
        wanted[size:] &= np.array([word not in self.key_to_index for word in text.unknown], bool)
        ids = np.flatnonzero(wanted)
        ids = ids[np.argsort(-counts[ids], kind="stable")]
        if not len(ids):
            return []
        chances = wanted * _OCCURRENCES / np.maximum(counts, 1)
        wanted[:size] = ~fits.column(self, INFERRED, bool)
        contexts = sample_contexts(text.chunks(wanted), chances, np.random.default_rng(1)).select(
            ids
        )
        contexts.ids[contexts.ids >= size] = -1
        words = [text.unknown[i - size] for i in ids.tolist()]
        spellings = words if use_spelling else [None] * len(words)
        vectors = guesser.vectors(Queries(contexts, spellings, np.full(len(ids), -1)), method)
        usable = vectors.any(axis=1)
        logger.info(
            "adding %i words; %i more have no known word near them", usable.sum(), (~usable).sum()
        )
        words = [words[i] for i in np.flatnonzero(usable)]
        if words:
            self._add_guesses(words, vectors[usable], counts[ids[usable]])
        return words

    @reads
    def explain_nonce(
        self, word: str, sentences: Sentences, *, use_spelling: bool = True, topn: int = 8
    ) -> Explanation:
        """Show where `add_nonce` would put a word, why, and how sure it is. Changes nothing."""
        query, vectors = self._guess([(word, sentences)], "learned", use_spelling)
        guesser = Guesser.of(self)
        key = key_for(word, self.key_to_index)
        prototypes, matches, confidence = explain.recalled(guesser.inferrer, query)

        def named(rows: Array, scores: Array) -> Scored:
            rows, places = np.unique(rows, return_inverse=True)
            scores = np.bincount(places, scores, len(rows))
            best = np.argsort(-scores, kind="stable")[:topn]
            return [
                (self.index_to_key[rows[i]], float(scores[i])) for i in best if scores[i] >= 0.005
            ]

        return Explanation(
            word=key,
            occurrences=len(query.contexts.places),
            neighbours=[
                pair for pair in self.most_similar(vectors[0], topn=topn + 1) if pair[0] != key
            ][:topn],
            context_words=named(*explain.context_influence(guesser.inferrer, query)),
            prototypes=named(*prototypes),
            spelling_matches=named(*matches),
            confidence=confidence,
            top=top_size(int(np.count_nonzero(guesser.inferrer.space.shares))),
        )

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
    ) -> RareWordReport:
        """Estimate each rare word afresh, from its vector, its contexts and its spelling.

        Fits the vectors on `corpus` first, if they have not been. `counts` is as for `smooth_rare`,
        and is not needed if `corpus` is the training text.
        """
        return rare_words.refit(self, corpus, rare_count, counts)

    def evaluate_fewshot(
        self,
        corpus: Corpus,
        *,
        words: int = 500,
        shots: Sequence[int] = (1, 2, 4, 8, 16),
        methods: Sequence[str] = METHODS,
        seed: int = 1,
    ) -> fewshot.FewShotReport:
        """Hide known words, learn them back from a few sentences, and rank their true vectors.

        It fits afresh without the hidden words, and changes nothing.
        """
        wv = self._snapshot()
        return fewshot.evaluate(wv, Guesser.of(wv).read(wv, corpus), words, shots, methods, seed)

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
        guess = datasets.guess_with(wv := self._snapshot(), method, use_spelling)
        return datasets.score_ranks(
            guess, wv if truth is None else truth, datasets.read_sentences(path)
        )

    def evaluate_chimeras(
        self, path: PathLike, *, method: str = "learned"
    ) -> datasets.Correlations:
        """Score a Chimeras file: the mean Spearman of cosines with people's ratings."""
        wv = self._snapshot()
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
        guess = datasets.guess_with(wv := self._snapshot(), method, use_spelling)
        return datasets.score_crw(guess, wv, pairs, contexts, shots, draws)
