"""Find many words and phrases in a corpus, in one pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._util.jit import Array
from ..text.characters import level, unify
from ..text.mentions import Marked, Mentions, stem_of
from ..text.words import parted
from .chunks import offsets
from .contexts import RADIUS
from .encoded import EncodedCorpus


def sample_mentions(
    text: EncodedCorpus, typed: bool, terms: Sequence[Mentions], most: int
) -> tuple[list[list[Marked]], Array]:
    """An even sample of at `most` so many sentences for each term, and its count of mentions."""
    kept: list[list[Any]] = [[] for _ in terms]
    counts, seen, random = np.zeros(len(terms), int), [0] * len(terms), np.random.default_rng(1)
    for number, tokens in _candidates(text, terms):
        sentence = unify(" ".join(tokens)) if typed else tokens
        if spans := terms[number].spans(sentence):
            counts[number] += len(spans)
            seen[number] += 1
            if seen[number] <= most:
                kept[number].append((sentence, spans))
            elif (place := random.integers(seen[number])) < most:
                kept[number][place] = sentence, spans
    pairs = zip(terms, kept, strict=True)
    return [[term.mark(*each) for each in some] for term, some in pairs], counts


def _candidates(text: EncodedCorpus, terms: Sequence[Mentions]) -> Iterator[tuple[int, list[Any]]]:
    """A term's number, and the part of a sentence in which the term's rarest word may stand."""
    spellings = [level(unify(str(word))) for word in text.words]
    haystack = "\n".join(spellings)
    starts = offsets(np.fromiter(map(len, spellings), np.int64, len(spellings)) + 1)
    holders: dict[str, Array] = {}

    def holding(word: str) -> Array:
        if (stem := stem_of(word)) not in holders:
            places, at = [], haystack.find(stem)
            while at >= 0:
                if parted(haystack, at) or (stem.isalpha() and not stem.islower()):
                    places.append(at)
                at = haystack.find(stem, at + 1)
            holders[stem] = np.unique(np.searchsorted(starts, places, "right") - 1)
        return holders[stem]

    owners = defaultdict(list)
    for number, term in enumerate(terms):
        rarest = min(map(holding, term.needles[-1]), key=lambda ids: text.counts[ids].sum())
        for word in rarest.tolist():
            owners[word].append(number)
    wanted = np.zeros(len(text.words), bool)
    wanted[list(owners)] = True
    for ids, bounds in text.chunks():
        hits = np.flatnonzero(wanted[ids])
        stretches: dict[tuple[int, int], list[int]] = {}
        lines = np.searchsorted(bounds, hits, "right")
        for at, word, line in zip(hits.tolist(), ids[hits].tolist(), lines.tolist(), strict=True):
            for number in owners[word]:
                stretches.setdefault((number, line), [at, at])[1] = at
        for (number, line), (first, last) in stretches.items():
            reach = RADIUS + len(terms[number].needles[0])
            start, end = max(bounds[line - 1], first - reach), min(bounds[line], last + reach + 1)
            yield number, [text.words[word] for word in ids[start:end].tolist()]
