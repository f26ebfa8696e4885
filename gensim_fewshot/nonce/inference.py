"""From occurrences to vectors, by each of the four methods."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array
from .._util.linalg import blend, unit
from .._util.progress import progress_bar
from ..corpus.contexts import Contexts
from . import adapter, alacarte, memory, mixer
from .addressing import Addresses
from .memory import Memory
from .mixer import Evidence, Recall
from .network import Weights
from .space import Space
from .spelling import SpellingIndex

METHODS = ("learned", "mem2vec", "alacarte", "additive")
_BATCH = 512


@dataclass
class Fitted:
    """All that was learned from text. Any part is absent if there was too little to fit it on."""

    memory: Memory | None = None
    alacarte: Array | None = None
    adapter: Weights | None = None
    mixer: Weights | None = None
    addresses: Array | None = None  # for each memory slot, a second key: the adapter's guess
    calibration: Array | None = None
    tokens: int = 0  # in the largest text fitted on

    def within(self, memory_size: int) -> "Fitted":
        """The same, with at most so many slots in the memory."""
        if self.memory is None:
            return self
        slots = np.sort(np.argsort(self.memory.ages, kind="stable")[:memory_size])
        addresses = None if self.addresses is None else self.addresses[slots]
        return replace(self, memory=self.memory.select(slots), addresses=addresses)


class Queries(NamedTuple):
    """Words to guess."""

    contexts: Contexts
    spellings: Sequence[Any]  # None, to go by context alone
    own: Array  # the row that each word already has, which must not be used; or -1

    def batches(self) -> Iterator["Queries"]:
        if len(self.own) <= _BATCH:
            yield self
            return
        for start in range(0, len(self.own), _BATCH):
            part = slice(start, start + _BATCH)
            contexts = self.contexts.select(np.arange(*part.indices(len(self.own)))).trimmed()
            yield Queries(contexts, self.spellings[part], self.own[part])


class Inferrer:
    """Guesses vectors in a space, with whatever has been fitted for it."""

    def __init__(self, space: Space, fitted: Fitted) -> None:
        self.space, self.fitted = space, fitted

    @cached_property
    def spelling(self) -> SpellingIndex:
        return SpellingIndex(self.space.words, self.space.head)

    def share_spelling(self, other: "Inferrer") -> None:
        """Take over the other's index, which is slow to build, if it is of the same words."""
        same = other.space.words is self.space.words
        if same and "spelling" in vars(other) and np.array_equal(other.space.head, self.space.head):
            self.spelling = other.spelling

    @cached_property
    def _keys(self) -> Addresses:
        assert self.fitted.memory is not None
        return Addresses(self.fitted.memory.keys, self.fitted.memory.rows)

    @cached_property
    def _addresses(self) -> Addresses:
        fitted = self.fitted
        if fitted.memory is None or fitted.addresses is None:
            return Addresses(*astuple(Memory.empty(self.space.vectors.shape[1]))[:2])
        return Addresses(fitted.addresses, fitted.memory.rows)

    def check(self, method: str) -> None:
        if method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
        needs = {"mem2vec": self.fitted.memory, "alacarte": self.fitted.alacarte}
        if needs.get(method, True) is None:
            raise ValueError(
                f"method={method!r} must be fitted on text. Call fit_memory(corpus) first."
            )

    def infer(self, queries: Queries, method: str = "learned") -> Array:
        """Unit vectors; zero for a word whose contexts say nothing."""
        self.check(method)
        parts = progress_bar(queries.batches(), "guessing", -(-len(queries.own) // _BATCH))
        return np.concatenate([unit(self._infer(part, method)) for part in parts])

    def _infer(self, queries: Queries, method: str) -> Array:
        if method == "learned":
            return self.combine(self.evidence(queries))
        additive = unit(self.space.additive(queries.contexts, queries.own))
        if method == "additive":
            return additive
        if method == "alacarte":
            guesses = self._linear(queries)
        else:
            slots, scores = self._keys.search(additive, memory.NEIGHBOURS, queries.own)
            guesses = memory.adapt(
                additive, self._keys.keys[slots], scores, memory.ADAPTATION_TEMPERATURE
            )
        return guesses * additive.any(axis=1, keepdims=True)

    def _linear(self, queries: Queries) -> Array:
        assert self.fitted.alacarte is not None
        return alacarte.infer(self.fitted.alacarte, self.space, queries.contexts)

    def combine(self, evidence: Evidence) -> Array:
        usable = evidence.sources[:, mixer.ADDITIVE].any(axis=1, keepdims=True)
        return blend(mixer.mix(self.fitted.mixer, evidence) * usable, evidence.sources)

    def evidence(self, queries: Queries) -> Evidence:
        space, weights = self.space, self.fitted.adapter
        additive = space.additive(queries.contexts, queries.own)
        guesses = additive if weights is None else adapter.guess(weights, space, queries.contexts)
        context = unit(guesses)
        linear = additive if weights is None else self._linear(queries)
        reads = [guesses, additive, linear, space.echoes(queries.contexts, context)]
        slots, scores = self._addresses.search(context, memory.NEIGHBOURS, queries.own)
        rows = self._addresses.rows[slots]
        recalled = Recall(rows, scores, unit(space.rows(rows)))
        keys = self._addresses.keys[slots]
        alike, trust = self.matches(queries)
        return mixer.gather(reads, queries.contexts, recalled, keys, alike, trust)

    def matches(self, queries: Queries) -> tuple[Recall, Array]:
        """Words spelled alike, and how well trained each is, from 0 to 1."""
        space = self.space
        if any(word is not None for word in queries.spellings):
            rows, scores = self.spelling.search(queries.spellings, queries.own)
        else:
            rows, scores = (
                np.zeros((len(queries.own), 0), int),
                np.zeros((len(queries.own), 0), np.float32),
            )
        # Half trust at the frequency of the least of the words that count as well trained.
        shares = space.shares[rows]
        trust = shares / (shares + space.shares[space.head[min(len(space.head) // 3, 50_000)]])
        return Recall(rows, scores, unit(space.rows(rows))), trust
