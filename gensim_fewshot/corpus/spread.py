"""A corpus that a cluster's workers read and keep. Only its words and counts come back."""

import logging
import operator
import os
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .._util.cluster import Cluster, Future, fetch
from .._util.jit import Array
from ..errors import CorpusError
from ..text.reading import PathLike, Span, cut_files, is_pipe, size_of
from ..text.tables import EmptyTableError
from .chunks import Chunk, offsets, rows_of
from .encoded import EncodedCorpus
from .inputs import TextFiles
from .passes import Scattered
from .sources import Source

logger = logging.getLogger(__name__)

_SHARD = 2**29  # bytes of text whose ids Dask treats as one object, to move or to spill to disk
_CUTS = 16  # spans for each shard, so that the shards come out about equal
_ADVICE = (
    "Split it into more files. Only plain UTF-8 files are divided for you, at their line ends."
)


class Shard(NamedTuple):
    lane: int
    text: Future  # of an `EncodedCorpus`


class Summary(NamedTuple):
    counts: Counter[Hashable]
    sentences: int
    sizes: list[list[int]]  # for each shard, the tokens of each chunk


class SpreadCorpus(EncodedCorpus):
    """With `most_words`, only the commonest so many, and the `kept`, survive each merge."""

    def __init__(
        self, source: Source, most_words: int | None = None, kept: Container[Hashable] = ()
    ) -> None:
        files = source.text_files()
        if files is None or any(map(is_pipe, files.paths)):
            raise CorpusError(
                "A cluster's workers read the text themselves, so it must be in files. "
                "Pass their names or URLs as corpus_file."
            )
        self.cluster = cluster = Cluster(source.client)
        groups = _divide(files, len(cluster))
        workers = len(cluster)
        cluster.narrow(len(groups))
        self.among = -(-len(groups) // len(cluster))
        read = partial(_read, files.column, files.encoding, source.lowercase, source.keys)
        self.shards = []
        for number, paths in enumerate(groups):
            lane = number * len(cluster) // len(groups)
            self.shards.append(
                Shard(lane, cluster.run(lane, partial(read, paths), among=self.among))
            )
        placed = [(lane, cluster.run(lane, _summarise, text)) for lane, text in self.shards]
        prune = partial(_pruned, most_words, kept if most_words else ())
        counts, self.sentences, self.sizes = fetch(cluster.reduce(partial(_add, prune), placed))
        counts = prune(counts)
        self.words, self.counts = list(counts), np.fromiter(counts.values(), np.int64, len(counts))
        self.tokens = sum(map(sum, self.sizes))
        self.busy = len({s.lane for s, sizes in zip(self.shards, self.sizes, strict=True) if sizes})
        if 0 < self.busy < workers:
            logger.warning("Only %i of the %i workers have text. %s", self.busy, workers, _ADVICE)

    def chunks(self, rows: Array | None = None, some: slice = slice(None)) -> "SpreadChunks":
        rows = np.arange(len(self.words)) if rows is None else rows
        known = np.flatnonzero(rows >= 0)
        index = {
            self.words[i]: row for i, row in zip(known.tolist(), rows[known].tolist(), strict=True)
        }
        return SpreadChunks(self, index)


class SpreadChunks(Scattered):
    """The text with each word's entry in `index` as its id."""

    def __init__(self, text: SpreadCorpus, index: dict[Hashable, int]) -> None:
        self.text, self.cluster = text, text.cluster
        self.cluster.settle()
        shared = self.cluster.share(index)
        self._rows = [
            self.cluster.run(lane, _rows, each, shared[lane]) for lane, each in text.shards
        ]

    def fold(self, function: Callable[[Iterable[Chunk], int], Any], merge: Any) -> Any:
        shared, placed = self.cluster.share(function), []
        for number, (lane, shard) in enumerate(self.text.shards):
            given = shared[lane], shard, self._rows[number]
            task = self.cluster.run(lane, partial(_scan, number), *given, among=self.text.among)
            placed.append((lane, task))
        return fetch(self.cluster.reduce(merge, placed))

    def portion(self, lane: int, number: int, count: int) -> tuple[int, Any, list[Future]]:
        """One of `count` even parts of a lane's text.

        Returns about its tokens, a function that yields its chunks, and that function's arguments.
        """
        own = [i for i, shard in enumerate(self.text.shards) if shard.lane == lane]
        sizes = offsets(np.array([sum(self.text.sizes[i]) for i in own])).tolist()
        start, end = (sizes[-1] * each // count for each in (number, number + 1))
        ranges, futures = [], []
        for i, (before, after) in zip(own, pairwise(sizes), strict=True):
            if max(start, before) < min(end, after):
                ranges.append((start - before, end - before))
                futures += [self.text.shards[i].text, self._rows[i]]
        return end - start, partial(_replay, ranges), futures


def encode(
    corpus: Any,
    workers: int,
    replay: bool = True,
    most_words: int | None = None,
    kept: Container[Hashable] = (),
) -> EncodedCorpus:
    """Read a corpus on its cluster, if it has one, and otherwise here."""
    if is_spread(corpus):
        return SpreadCorpus(corpus, most_words, kept)
    return EncodedCorpus(corpus, replay, workers=workers)


def is_spread(corpus: Any) -> bool:
    return isinstance(corpus, Source) and corpus.client is not None


def _divide(files: TextFiles, lanes: int) -> list[list[PathLike]]:
    """Cut the files into shards of about equal size, in order, and as many for each lane."""
    names = [
        os.fspath(path) for path in files.paths
    ]  # the workers have working folders of their own
    paths: list[PathLike] = [
        n if "://" in n else os.path.abspath(os.path.expanduser(n)) for n in names
    ]
    known = [size for size in map(size_of, paths) if size is not None]
    usual = max(sum(known) // max(len(known), 1), 1)  # stands in for the size of a URL
    total = sum(known) + usual * (len(paths) - len(known))
    count = lanes * (total // (lanes * _SHARD) + 1)
    if files.column is None:
        paths = list(cut_files(paths, files.encoding, max(total // (count * _CUTS), 2**12)))
    sizes = np.array([usual if (size := size_of(path)) is None else size for path in paths]) + 1
    owners = (sizes.cumsum() - sizes / 2) * count // sizes.sum()
    groups: dict[int, list[PathLike]] = {}
    for owner, path in zip(owners.tolist(), paths, strict=True):
        group = groups.setdefault(owner, [])
        last = group[-1] if group else None
        if isinstance(path, Span) and isinstance(last, Span) and last.end == path.start:
            group[-1] = replace(last, end=path.end)
        else:
            group.append(path)
    return list(groups.values())


def _read(
    column: str | None, encoding: str, lowercase: bool | None, keys: Any, paths: list[PathLike]
) -> EncodedCorpus:
    try:
        source = Source(TextFiles(paths, column, encoding), lowercase, tables=False)
        source.keys = keys
        return EncodedCorpus(source, most=None)
    except EmptyTableError:  # the other shards may have text
        return EncodedCorpus([], most=None)


def _summarise(text: EncodedCorpus) -> Summary:
    counts = Counter(dict(zip(text.words, text.counts.tolist(), strict=True)))
    return Summary(counts, text.sentences, [text.spool.lengths()])


def _add(prune: Callable[[Any], Any], first: Summary, second: Summary) -> Summary:
    both = Summary(*map(operator.add, first, second))
    return both._replace(counts=prune(both.counts))


def _pruned(
    most: int | None, kept: Container[Hashable], counts: Counter[Hashable]
) -> Counter[Hashable]:
    if not most or len(counts) <= most:
        return counts
    ranked = enumerate(counts.most_common())
    return Counter({word: count for rank, (word, count) in ranked if rank < most or word in kept})


def _rows(text: EncodedCorpus, index: dict[Hashable, int]) -> Array:
    return rows_of(text.words, index)


def _scan(number: int, function: Any, text: EncodedCorpus, rows: Array) -> Any:
    return function(text.chunks(rows), number)


def _replay(ranges: Sequence[tuple[int, int]], *shards: Any) -> Iterator[Chunk]:
    """The sentences of each shard that start within its range of tokens."""
    for (start, end), text, rows in zip(ranges, shards[::2], shards[1::2], strict=True):
        starts = offsets(np.array(text.spool.lengths()))
        some = slice(max(bisect_right(starts, start) - 1, 0), bisect_left(starts, end))
        for (ids, bounds), before in zip(text.chunks(rows, some), starts[some], strict=False):
            first, last = np.searchsorted(before + bounds[:-1], [start, end])
            if first < last:
                own = bounds[first : last + 1]
                yield Chunk(ids[own[0] : own[-1]], own - own[0])
