"""A corpus as rows of an existing vocabulary."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from .._util.jit import Array
from ..text.matching import STOP, Matcher
from .chunks import Chunk, offsets, rows_of, spans
from .encoded import EncodedCorpus
from .raw import expand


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
        self.text, self.size, rows = text, size, rows_of(text.words, index)
        self.typed = matcher is not None
        unknown: dict[Hashable, int] = {}
        missing = np.flatnonzero(rows < 0)
        lengths, found = np.ones(len(rows), np.int64), []
        if matcher is None:
            self.unknown: list[Any] = [text.words[i] for i in missing.tolist()]
            found = list(range(size, size + len(missing)))
        else:
            for i in missing.tolist():
                lengths[i] = len(pieces := matcher.split(str(text.words[i]), seeking=True))
                for row, new in pieces:
                    found.append(
                        row if new is None else unknown.setdefault(new, size + len(unknown))
                    )
            self.unknown = list(unknown)
        self._starts = offsets(lengths)
        self._pieces = np.repeat(rows, lengths).astype(np.int32)
        self._pieces[np.repeat(rows < 0, lengths)] = found
        self._plain = (lengths == 1).all() and STOP not in found
        words, counts = np.maximum(self._pieces + 1, 0), np.repeat(text.counts, lengths)
        self.counts = np.bincount(words, counts, size + len(self.unknown) + 1)[1:].astype(np.int64)

    @property
    def shares(self) -> Array:
        """Each row's share of the text, shrunk so that a short one makes no word seem common."""
        return (self.counts[: self.size] / (self.counts.sum() + 100_000)).astype(np.float32)

    def chunks(self, wanted: Array, sentences: bool = True) -> Iterable[Chunk]:
        """Replay the text, with -1 for every id where `wanted` is false or ends.

        Without `sentences`, each line is one, whatever marks it holds.
        """
        wanted = np.pad(wanted, (0, len(self.counts) + 1 - len(wanted)))
        kept = wanted[np.maximum(self._pieces, -1)] | (self._pieces == STOP)
        pieces = np.where(kept, self._pieces, -1).astype(np.int32)
        if self._plain:
            return self.text.chunks(pieces)
        kept = (pieces != STOP) | sentences
        starts, pieces = offsets(kept)[self._starts], pieces[kept]

        def split(chunk: Chunk) -> Chunk:
            ids, ends, _ = expand(chunk.ids, chunk.bounds[1:], starts, pieces)
            return Chunk(ids, np.concatenate([[0], ends]))

        return map(split, self.text.chunks())

    def whole(self) -> tuple[Array, Array, Array, Array]:
        """All ids, and the bounds of the lines.

        Then, for each id, the place of its token in its line, and whether it ends a sentence.
        """
        kept = self._pieces != STOP
        stopped = np.append(~kept[1:], False)
        stopped[self._starts[1:] - 1] = False  # the next piece is another token's
        starts, none = offsets(kept)[self._starts], np.zeros(0, np.int32)
        picks, places, sizes, widths = [none], [none], [none], np.diff(starts)
        for tokens, bounds in self.text.chunks():
            picks.append(spans(starts[tokens], lengths := widths[tokens]).astype(np.int32))
            places.append(spans(0 * bounds[1:], np.diff(bounds)).astype(np.int32).repeat(lengths))
            sizes.append(np.diff(offsets(lengths)[bounds]))
        chosen, bounds = np.concatenate(picks), offsets(np.concatenate(sizes))
        return self._pieces[kept][chosen], bounds, np.concatenate(places), stopped[kept][chosen]
