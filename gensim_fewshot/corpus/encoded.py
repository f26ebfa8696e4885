"""A corpus that has been read once and can be replayed as ids."""

import tempfile
import weakref
from collections.abc import Hashable, Iterator
from itertools import pairwise

import numpy as np

from .._util.jit import Array
from .._util.progress import progress_bar
from .chunks import Chunk
from .inputs import Corpus
from .sources import Source, read_words

_IN_MEMORY = 2**25  # bytes of ids; more go to a temporary file


class EncodedCorpus:
    """The distinct words of a corpus, their counts, and (if `replay`) its text as their ids."""

    def __init__(self, corpus: Corpus | Source, replay: bool = True) -> None:
        self.words: list[Hashable] = []
        self.sentences = self.tokens = 0
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._sizes: list[tuple[int, int]] = []
        counts = np.zeros(0, np.int64)
        for ids, bounds in progress_bar(read_words(corpus, self.words), "reading"):
            if len(counts) < len(self.words):
                counts = np.pad(counts, (0, len(self.words)))
            np.add.at(counts, ids, 1)
            self.sentences += len(bounds) - 1
            self.tokens += len(ids)
            if replay:
                self._file.write(ids.data)
                self._file.write(bounds.data)
                self._sizes.append((len(ids), len(bounds)))
        self.counts = counts[: len(self.words)]

    def __iter__(self) -> Iterator[list[Hashable]]:
        """Replay the text as token lists."""
        for ids, bounds in self.chunks():
            tokens = [self.words[i] for i in ids.tolist()]
            yield from (tokens[start:end] for start, end in pairwise(bounds.tolist()))

    def chunks(self, rows: Array | None = None) -> Iterator[Chunk]:
        """Replay the text, with rows[i] in place of word i if `rows` is given."""
        position = 0
        for tokens, bounds in self._sizes:
            self._file.seek(position)
            ids = np.frombuffer(self._file.read(4 * tokens), np.int32)
            starts = np.frombuffer(self._file.read(8 * bounds), np.int64)
            position = self._file.tell()
            # Copies, since numba would compile each kernel again for read-only arrays.
            yield Chunk(ids.copy() if rows is None else rows.take(ids), starts.copy())
