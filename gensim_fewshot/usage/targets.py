"""Find a word, a phrase, a list or a pattern in texts, and the words around each occurrence."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Set
from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array
from ..corpus.chunks import Chunk
from ..corpus.encoded import EncodedCorpus
from ..corpus.inputs import as_items, as_string
from ..corpus.matched import MatchedCorpus
from ..model.rows import Vectors
from ..model.typed import matcher_of
from ..nonce.space import add_contexts
from ..text.characters import fold
from ..text.keys import key_for, one_or_many
from ..text.words import is_stop, unpunctuated

_SHOWN = 25  # tokens on either side, at most, of a sentence that is shown


class Texts:
    """Text i is ids[bounds[i] : bounds[i + 1]]. Ids past the rows are unknown words."""

    def __init__(self, wv: Vectors, texts: Any) -> None:
        if isinstance(texts, Set):
            raise ValueError("A set of texts has no order, by which to pair them with labels.")
        self._wv, self.items = wv, list(as_items(texts))
        self.typed = isinstance(next((t for t in self.items if hasattr(t, "__len__")), ""), str)
        self._matcher = matcher_of(wv)
        text = EncodedCorpus(map(self._tokens, self.items))
        matched = MatchedCorpus(
            text, wv.key_to_index, len(wv), self._matcher if self.typed else None
        )
        self.unknown, self.counts = matched.unknown, matched.counts
        self.ids, self.bounds, self._origins, self._stops = matched.whole()

    def _tokens(self, text: Any) -> Any:
        return as_string(text).split() if self.typed else text

    def word(self, number: int) -> Any:
        size = len(self._wv)
        return self._wv.index_to_key[number] if number < size else self.unknown[number - size]

    def chunks(self) -> Iterator[Chunk]:
        yield Chunk(np.where(self.ids < len(self._wv), self.ids, -1).astype(np.int32), self.bounds)

    def sentence(self, start: int, end: int) -> str:
        """The text around some ids, as it was written."""
        tokens = self._tokens(self.items[np.searchsorted(self.bounds, start, "right") - 1])
        tokens = list(map(str, tokens))
        first, last = self._origins[[start, end - 1]].tolist()

        def ends(at: int) -> bool:
            return len(tokens[at]) != 2 and is_stop(tokens[at].rstrip("\"')")[-1:])

        low, high = max(first - _SHOWN, 0), min(last + _SHOWN + 1, len(tokens))
        opening = max((at + 1 for at in range(low, first) if ends(at)), default=0)
        closing = min((at + 1 for at in range(last, high) if ends(at)), default=len(tokens))
        shown = tokens[max(opening, low) : min(closing, high)]
        return " ".join(["..."] * (opening < low) + shown + ["..."] * (closing > high))

    def find(self, target: Any) -> "Hits":
        terms = one_or_many(target, self._wv.key_to_index)
        present = np.flatnonzero(self.counts)
        spellings = [self._spelling(self.word(number)) for number in present.tolist()]
        marked = [i for i, each in enumerate(spellings) if self.typed and not each.isalnum()]
        found = [np.zeros((0, 2), int)]
        for term in terms:
            key_for(term)
            for words in self._readings(term, set(spellings)):
                starts = None
                for at, word in enumerate(words):
                    fits = np.zeros(len(self.counts), bool)
                    fits[present] = list(map(test := _test(word), spellings))
                    # Text that was split at spaces gives a model keys such as "said,".
                    edges = at == 0, at == len(words) - 1
                    fits[present[marked]] |= np.fromiter(
                        (test(unpunctuated(spellings[i], *edges)) for i in marked), bool
                    )
                    if self._is_a_name(term):
                        fits &= np.arange(len(fits)) == self._wv.key_to_index[term]
                    starts = np.flatnonzero(fits[self.ids]) if starts is None else starts
                    starts = starts[fits[self.ids.take(starts + at, mode="clip")]]
                    if at and not str(words[at - 1]).endswith("."):  # no phrase spans two sentences
                        starts = starts[~self._stops.take(starts + at - 1, mode="clip")]
                assert starts is not None
                inside = (
                    starts + len(words)
                    <= self.bounds[np.searchsorted(self.bounds, starts, "right")]
                )
                found.append(starts[inside, None] + [0, len(words)])
        spans = np.concatenate(found)
        spans = spans[np.lexsort((-spans[:, 1], spans[:, 0]))]
        spans = spans[spans[:, 0] >= np.maximum.accumulate(np.append(0, spans[:, 1]))[:-1]]
        if not len(spans):
            raise ValueError(
                f"{target!r:.200} occurs in none of the texts. Other forms count only if you list "
                'them, or give a pattern such as "immigr*".'
            )
        return Hits(spans, np.searchsorted(self.bounds, spans[:, 0], "right") - 1)

    def _is_a_name(self, term: Any) -> bool:
        """Whether its capitals tell it from another key, as those of "US" do."""
        index = self._wv.key_to_index
        return isinstance(term, str) and term in index and term != term.lower() in index

    def _spelling(self, key: Any) -> Any:
        return fold(self._matcher.keys.untagged(str(key))) if self.typed else key

    def _readings(self, term: Any, spellings: set[Any]) -> set[tuple[Any, ...]]:
        """The ways in which a term may stand in the texts. A pattern comes compiled."""
        term = self._spelling(term)
        if not isinstance(term, str):
            return {(term,)}
        words = term.replace("_", " ").split() or [term]
        readings = {(term,), ("_".join(words),), (*words,)}
        if "*" in term and term not in spellings:
            readings.add((*" ".join(words).replace("-", " ").split(),))
            return {tuple(map(_pattern, reading)) for reading in readings}
        if self.typed and re.fullmatch(r"[\w\s'.-]+", term):  # as the matcher would have cut it
            pieces = [each for word in words for each in self._matcher.split(word, seeking=True)]
            keys = [self.word(row) if row >= 0 else new for row, new in pieces]
            readings.add(tuple(self._spelling(key) for key in keys if key is not None) or (term,))
        return readings

    def means(self, hits: "Hits", window: int) -> tuple[Array, Array]:
        """The plain mean of the known words around each hit, and whether it has any."""
        (starts, ends), wv = hits.spans.T, self._wv
        before = np.maximum(self.bounds[hits.texts], starts - window), starts, starts + 1
        after = ends - 1, ends - 1, np.minimum(self.bounds[hits.texts + 1], ends + window)
        places = np.concatenate([np.stack(before, axis=1), np.stack(after, axis=1)])
        rows = np.flatnonzero(self.counts[: len(wv)])
        table = wv.vectors[rows].astype(np.float32, copy=False)
        local = np.full(len(self.counts), -1, np.int32)
        local[rows] = np.where(np.isfinite(table).all(axis=1), np.arange(len(rows)), -1)
        sums, totals = (
            np.zeros((len(starts), wv.vector_size), np.float32),
            np.zeros(len(starts), np.float32),
        )
        text = local[self.ids], places, np.tile(np.arange(len(starts)), 2)
        add_contexts(table, np.ones(len(rows), np.float32), text, sums, totals)
        return sums / np.maximum(totals, 1)[:, None], totals > 0

    def background(self, taken: int) -> Array:
        """The mean of all known words, as far as they lie outside the `taken` tokens of windows."""
        rows = np.flatnonzero(self.counts[: len(self._wv)])
        mean = np.average(np.nan_to_num(self._wv.vectors[rows]), axis=0, weights=self.counts[rows])
        return mean * max(1 - taken / len(self.ids), 0)

    def forms(self, spans: Array) -> dict[str, int]:
        counted = Counter(tuple(self.ids[start:end].tolist()) for start, end in spans.tolist())
        return {" ".join(str(self.word(i)) for i in ids): n for ids, n in counted.most_common()}


class Hits(NamedTuple):
    spans: Array  # the start and end of each occurrence, among the ids
    texts: Array


def _pattern(word: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, re.split(r"\*+", word))))


def _test(word: Any) -> Callable[[Any], bool]:
    if isinstance(word, re.Pattern):
        return lambda key: isinstance(key, str) and word.fullmatch(key) is not None
    return lambda key: bool(key == word)
