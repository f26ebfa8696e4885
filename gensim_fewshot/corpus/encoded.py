"""A corpus that has been read once and can be replayed as ids."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import nullcontext
from itertools import pairwise

import numpy as np

from .._util.jit import Array
from .._util.progress import progress_bar
from .._util.threads import working
from .chunks import Chunk, look_up
from .inputs import Corpus
from .sources import Source, is_read_once, read_words
from .spool import Spool

_IN_MEMORY = 2**25  # bytes of ids; more go to a temporary file


class EncodedCorpus:
    """The distinct words of a corpus, their counts, and (if `replay`) its text as their ids."""

    def __init__(
        self,
        corpus: Corpus | Source,
        replay: bool = True,
        most: int | None = _IN_MEMORY,
        workers: int | None = None,
    ) -> None:
        self.words: list[Hashable] = []
        self.sentences = self.tokens = 0
        self.spool = Spool(most)
        with working(workers) if is_read_once(corpus) else nullcontext():
            self._read(corpus, replay)

    def _read(self, corpus: Corpus | Source, replay: bool) -> None:
        counts = np.zeros(0, np.int64)
        for ids, bounds in progress_bar(read_words(corpus, self.words), "reading"):
            if len(counts) < len(self.words):
                counts = np.pad(counts, (0, len(self.words)))
            np.add.at(counts, ids, 1)
            self.sentences += len(bounds) - 1
            self.tokens += len(ids)
            if replay:
                self.spool.append(ids, bounds)
        self.counts = counts[: len(self.words)]

    def __iter__(self) -> Iterator[list[Hashable]]:
        """Replay the text as token lists."""
        for ids, bounds in self.chunks():
            tokens = [self.words[i] for i in ids.tolist()]
            yield from (tokens[start:end] for start, end in pairwise(bounds.tolist()))

    def __sizeof__(self) -> int:
        """By this, Dask leaves it where it is, and knows when to move it to disk."""
        return self.spool.nbytes + 70 * len(self.words)

    def chunks(self, rows: Array | None = None, some: slice = slice(None)) -> Iterable[Chunk]:
        """Replay the text, with rows[i] in place of word i if `rows` is given."""
        for ids, bounds in self.spool.read(some):
            yield Chunk(ids if rows is None else look_up(rows, ids), bounds)
