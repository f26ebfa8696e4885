"""A corpus as rows of an existing vocabulary."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from .._util.jit import Array
from ..text.matching import Matcher
from .chunks import Chunk, offsets, rows_of, spans
from .encoded import EncodedCorpus


class MatchedCorpus:
    """Ids below `size` are rows. Id `size + i` is `unknown[i]`, a word that has no row.

    A `matcher` reads the words that have no row as typed text, which may split them.
    """

    def __init__(
        self,
        text: EncodedCorpus,
        index: Mapping[Any, int],
        size: int,
        matcher: Matcher | None = None,
    ) -> None:
        self._text, self.size, rows = text, size, rows_of(text.words, index)
        unknown: dict[Hashable, int] = {}
        missing = np.flatnonzero(rows < 0)
        self._lengths = np.ones(len(rows), np.int64)
        found = []
        if matcher is None:
            self.unknown: list[Any] = [text.words[i] for i in missing.tolist()]
            found = list(range(size, size + len(missing)))
        else:
            for i in missing.tolist():
                pieces = matcher.split(text.words[i], seeking=True)
                self._lengths[i] = len(pieces)
                for row, new in pieces:
                    found.append(unknown.setdefault(new, size + len(unknown)) if new else row)
            self.unknown = list(unknown)
        self._starts = offsets(self._lengths)
        self._pieces = np.repeat(rows, self._lengths).astype(np.int32)
        self._pieces[np.repeat(rows < 0, self._lengths)] = found
        counts = np.repeat(text.counts, self._lengths)
        totals = np.bincount(self._pieces + 1, counts, size + len(self.unknown) + 1)
        self.counts = totals[1:].astype(np.int64)

    @property
    def shares(self) -> Array:
        """Each row's share of the text, shrunk so that a short one makes no word seem common."""
        return (self.counts[: self.size] / (self.counts.sum() + 100_000)).astype(np.float32)

    def chunks(self, wanted: Array) -> Iterator[Chunk]:
        """Replay the text, with -1 for every id where `wanted` is false or ends."""
        wanted = np.pad(wanted, (0, len(self.counts) + 1 - len(wanted)))
        pieces = np.where(wanted[self._pieces], self._pieces, -1).astype(np.int32)
        if (self._lengths == 1).all():
            yield from self._text.chunks(pieces)
            return
        for ids, bounds in self._text.chunks():
            lengths = self._lengths[ids]
            yield Chunk(pieces[spans(self._starts[ids], lengths)], offsets(lengths)[bounds])
