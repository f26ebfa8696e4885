"""`BrownClusters`: classes of words that keep the same company (Brown et al. 1992)."""

import os
import zlib
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import smart_open
from scipy import sparse
from typing_extensions import Self

from ._util.jit import Array
from ._util.progress import progress_bar
from ._util.threads import working
from .clusters import exchange
from .clusters.bigrams import class_bigrams, count_bigrams, mutual_information
from .clusters.merges import bit_strings, merge_order
from .corpus.chunks import Chunk, rows_of
from .corpus.contexts import from_marked
from .corpus.encoded import EncodedCorpus
from .corpus.inputs import Corpus
from .corpus.matched import MatchedCorpus
from .corpus.sources import Source
from .errors import NoMentionError
from .files import staging
from .files.cluster_format import format_entries, read_entries
from .files.side_files import naming_errors
from .text.keys import Keys, key_for
from .text.matching import Matcher
from .text.mentions import Mentions, Sentences
from .text.reading import PathLike

MAX_CLUSTERS = 10_000  # the tree takes cubic time
TABLE_SUFFIX = ".bigrams.npz"


class _Rows(dict[Any, int]):
    """A cluster file spells every key as text, the nodes of a graph too."""

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(key if key in self else str(key), default)


class BrownClusters(Mapping[Any, str]):
    """A mapping from each word to its cluster's bit string. Make one with `fit` or `load`.

    `counts` says how often each word occurred.
    """

    def __init__(self, labels: Mapping[Any, str], counts: Mapping[Any, int]) -> None:
        self._labels, self.counts = dict(labels), dict(counts)
        self._names = sorted(set(self._labels.values()))
        self._table: Array | None = None  # class bigram counts, in the order of `_names`

    def __getitem__(self, word: Hashable) -> str:
        return self._labels[word]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._labels)

    def __len__(self) -> int:
        return len(self._labels)

    def __repr__(self) -> str:
        return f"BrownClusters<{len(self):,} words in {len(self._names):,} clusters>"

    @classmethod
    def fit(
        cls,
        corpus: Corpus,
        n_clusters: int = 2000,
        *,
        passes: int = 3,
        seed: int = 1,
        progress: bool | None = None,
        raw: bool | None = None,
        lowercase: bool = True,
        workers: int | None = None,
    ) -> Self:
        """Cluster every word of a corpus, however rare.

        Parameters
        ----------
        n_clusters : int
            Fewer are made if the corpus has fewer distinct words.
        passes : int
            Rounds of exchange over the whole vocabulary.
        seed : int
            Orders words of equal frequency.
        progress : bool, optional
            Whether to show progress bars. By default, only on a terminal.
        raw : bool, optional
            Whether to tokenise text as `Word2Vec.from_texts` does, with its `lowercase`, and not
            just at spaces. By default, strings are tokenised and files are not.
        workers : int, optional
            How many threads to use. By default, one for each core.
        """
        if not isinstance(n_clusters, int | np.integer) or not 1 <= n_clusters <= MAX_CLUSTERS:
            raise ValueError(f"n_clusters must be from 1 to {MAX_CLUSTERS:,}, not {n_clusters!r}.")
        if passes < 1:
            raise ValueError(f"passes must be at least 1, not {passes}.")
        source = Source(corpus)
        source.lowercase = lowercase if (not source.files if raw is None else raw) else None
        with working(workers):
            text = EncodedCorpus(source)
            if not text.tokens:
                raise ValueError("The corpus has no words to cluster.")
            order = np.argsort(np.random.default_rng(seed).random(len(text.words)) - text.counts)
            bigrams = count_bigrams(text.chunks(np.argsort(order).astype(np.int32)), len(order))
            size = min(int(n_clusters), len(order))
            classes = exchange.cluster(bigrams, size, passes, progress)
            table = class_bigrams(bigrams, classes, size)
            paths = bit_strings(progress_bar(merge_order(table), "merging", size - 1, progress))

        words = [text.words[i] for i in order.tolist()]
        labels = dict(zip(words, [paths[c] for c in classes.tolist()], strict=True))
        result = cls(labels, dict(zip(words, text.counts[order].tolist(), strict=True)))
        by_name = np.argsort(paths)
        result._table = table[np.ix_(by_name, by_name)]
        return result

    @property
    def mutual_information(self) -> float:
        """Brown's objective: the bits that a token's cluster tells of the next token's."""
        return mutual_information(self._statistics())

    def assign(self, word: Any, sentences: Sentences) -> str:
        """Place a new word where it suits the objective best, and return its bit string.

        No other word moves. `sentences` are as for `KeyedVectors.add_nonce`.
        """
        key = key_for(word, self)
        self._statistics()
        found = Mentions(word, self._matcher).gather(sentences)
        key = word if found.whole and isinstance(word, str) else key
        if key in self or str(key) in self:
            raise ValueError(f"{key!r} already has a cluster.")
        if found.skipped and not found.marked:
            raise NoMentionError(f"{word!r} occurs in none of its sentences")
        contexts = from_marked([found.marked])
        start, slot, end = contexts.places.T
        sides = contexts.ids[slot[slot + 1 < end] + 1], contexts.ids[slot[slot > start] - 1]
        met = [self._classes[ids[ids >= 0]] for ids in sides]
        if not sum(map(len, met)):
            raise ValueError(f"No known word stands next to {word!r}. Give more sentences.")
        self._labels[key] = self._names[exchange.best_class(self._tables, *met)]
        self.counts[key] = len(slot)
        return self._labels[key]

    @cached_property
    def _classes(self) -> Array:
        return rows_of(self._labels.values(), {name: c for c, name in enumerate(self._names)})

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(Keys(_Rows(zip(self, range(len(self._classes)), strict=False))))

    @cached_property
    def _tables(self) -> exchange.Tables:
        return exchange.make_tables(self._statistics())

    def _statistics(self) -> Array:
        if self._table is None:
            raise ValueError(
                "A cluster file alone does not say which clusters follow which. "
                "Give the text too: BrownClusters.load(path, corpus=...)."
            )
        return self._table

    def save(self, path: PathLike) -> None:
        """Write `wcluster`'s `paths` format, and beside it the small table that `assign` needs."""
        entries = [(label, str(word), self.counts[word]) for word, label in self._labels.items()]
        content = format_entries(entries, not any(name.strip("01") for name in self._names))
        with staging.staged(path) as name:
            with smart_open.open(name, "wb") as file:
                file.write(content)
            if self._table is not None and staging.is_local(path):
                table = sparse.coo_array(self._table)
                cells = [table.row, table.col, table.data]
                np.savez_compressed(name + TABLE_SUFFIX, cells=cells, owner=self._fingerprint())

    @classmethod
    def load(cls, path: PathLike, corpus: Corpus | None = None) -> Self:
        """Read a `paths` file, or a file of `word class` lines as ClusterCat and mkcls write.

        To `assign` words to clusters that another program made, give the `corpus` as well.
        """
        result = staging.read_whole(path, lambda locate: cls._read(path, locate, corpus is None))
        size = len(result._names)
        if corpus is not None:
            if size > MAX_CLUSTERS:
                raise ValueError(f"{path} has {size:,} clusters; the limit is {MAX_CLUSTERS:,}.")
            source, matcher = Source(corpus), result._matcher
            typed = matcher if source.typed and not source.files else None
            text = MatchedCorpus(EncodedCorpus(source), matcher.keys.index, len(result), typed)
            classes = np.append(result._classes, np.int32(size))  # the last is for unknown words
            chunks = text.chunks(np.ones(len(result), bool))
            pairs = count_bigrams((Chunk(classes[ids], bounds) for ids, bounds in chunks), size + 1)
            result._table = pairs.toarray()[:size, :size].astype(np.float64)
        return result

    @classmethod
    def _read(cls, path: PathLike, locate: staging.Locate, with_table: bool) -> Self:
        name = os.path.expanduser(path)
        entries = read_entries(locate(name))
        result = cls({w: label for label, w, _ in entries}, {w: count for _, w, count in entries})
        if with_table and os.path.exists(side_file := locate(name + TABLE_SUFFIX)):
            advice = "Delete it, or give the text: BrownClusters.load(path, corpus=...)."
            with naming_errors(side_file, advice), np.load(side_file, allow_pickle=False) as saved:
                if saved["owner"] == result._fingerprint():  # else the file was replaced or edited
                    rows, columns, counts = saved["cells"]
                    result._table = np.zeros((len(result._names),) * 2)
                    result._table[rows.astype(int), columns.astype(int)] = counts
        return result

    def _fingerprint(self) -> int:
        return sum(zlib.crc32(f"{label} {word}".encode()) for word, label in self._labels.items())
