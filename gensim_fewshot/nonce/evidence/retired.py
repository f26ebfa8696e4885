"""Sources that add nothing to a new fit. They are here because saved mixers read them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._util.jit import Array, kernel
from ..._util.linalg import add_scaled, blend, dot, dots, softmax, unit
from ...corpus.contexts import Contexts
from .. import alacarte, memory
from ..spelling.letters import LONGEST, spelling_of
from ..spelling.ngrams import Ngrams
from .source import Clues, Reading, Source


@dataclass(frozen=True)
class Recall(Source):
    """Reads Mem2Vec's memory by its second keys, which are the adapter's guesses at its words."""

    name = "recall"
    retired = True
    neighbours: int = 32
    sharpness: float = 10  # of the attention over keys, which spreads over many slots
    value_sharpness: float = 50  # of that over their words, which picks out one or two
    # How much of the values less the keys is added to the mix, at 1, 4 and 16 sentences.
    correction: tuple[float, ...] = (0.12, 0.27, 0.7)
    shots: int = 8  # these two say how the keys and the correction were made
    small_text_correction: float = 0.4

    def read(self, clues: Clues) -> Reading:
        learned = clues.fit.get(self.name, self.part()).arrays
        keys, rows = learned.get("keys", clues.lead[:0]), learned.get("rows", np.zeros(0, int))
        slots, scores = memory.search(clues.lead, keys, rows, self.neighbours, clues.queries.own)
        values, attention = unit(clues.space.rows(rows[slots])), softmax(self.sharpness * scores)
        fits = dots(values, clues.lead[:, None]) + np.where(np.isfinite(scores), 0, -np.inf)
        shots = np.log(np.maximum(clues.queries.contexts.sizes, 1))
        correction = np.interp(shots, np.log([1, 4, 16]), self.correction)
        closest = blend(softmax(self.value_sharpness * fits), values)
        reads = {"values": blend(attention, values), "keys": blend(attention, keys[slots])}
        signals, words = {"best": 2 * scores.max(axis=1, initial=0)}, (rows[slots], attention)
        corrections = {"values": correction, "keys": -correction}
        views = {"closest": closest, **reads}
        return Reading(views, signals, graded=True, corrections=corrections, words=words)


@dataclass(frozen=True)
class Linear(Source):
    """À la carte's guess, where there was text enough for an adapter."""

    name = "linear"
    retired = True

    def read(self, clues: Clues) -> Reading:
        if "adapter" not in clues.fit:
            return Reading({"context": clues.mean})
        guesses = alacarte.infer(clues.fit["alacarte"], clues.space, clues.queries.contexts)
        return Reading({"context": unit(guesses)})


@dataclass(frozen=True)
class Echo(Source):
    """The context words that the adapter's guess resembles most."""

    name = "echo"
    retired = True
    sharpness: float = 20  # so that the nearest one or two prevail
    penalty: float = 1  # in the loss that its mixer was trained on

    def read(self, clues: Clues) -> Reading:
        rows, local = clues.space.compact(clues.queries.contexts)
        sums, table = np.zeros_like(clues.lead), unit(clues.space.rows(rows))
        _add_echoes(table, local, clues.lead, np.float32(self.sharpness), sums)
        return Reading({"context": unit(sums)})


@dataclass(frozen=True)
class Spelling(Source):
    """Two views: the words with n-grams in common, and the same favouring those that suit."""

    name = "spelling"
    retired = True
    matches: int = 21  # one of which may be the word itself
    power: int = 3  # on their likeness, so that one close relative outweighs many distant ones
    sharpness: float = 6  # of the preference for those that suit the context

    def read(self, clues: Clues) -> Reading:
        space, queries = clues.space, clues.queries
        # Not empty: numpy's einsum can give NaN for a sum over nothing.
        rows, scores = np.full((len(queries.own), 1), space.head[0]), 0 * clues.lead[:, :1]
        if any(word is not None for word in queries.spellings):
            if self.name not in space.indexes:
                known = [_cut_short(space.words[row]) for row in space.head.tolist()]
                space.indexes[self.name] = Ngrams(known, 1_500)
            spellings = list(map(_cut_short, queries.spellings))
            places, scores = space.indexes[self.name].search(spellings, self.matches)
            scores[(rows := space.head[places]) == queries.own[:, None]] = 0
        # Half trust at the frequency of the least of the words that count as well trained.
        least = space.shares[space.head[min(len(space.head) // 3, 50_000)]]
        trust, values = space.shares[rows] / (space.shares[rows] + least), unit(space.rows(rows))
        odds = {"alike": scores**self.power * trust}
        odds["fitting"] = odds["alike"] * np.exp(self.sharpness * dots(values, clues.lead[:, None]))
        views, signals = {}, {"found": np.sign(scores.sum(axis=1))}
        for name, weights in odds.items():
            weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-20)
            views[name] = blend(weights, values)
            signals[f"{name}.likeness"] = 2 * dots(weights, scores)
            signals[f"{name}.trust"] = 2 * dots(weights, trust)
        # With no mixer to ask, spelling counts so far as it is close and suits the context.
        close = np.clip(2.5 * signals["fitting.likeness"] - 2, 0, 1.5)
        unfitted = {"fitting": close * np.clip(5 * dots(clues.mean, views["fitting"]), 0, 1)}
        return Reading(views, signals, True, unfitted, words=(rows, odds["fitting"]))


def _cut_short(word: Any) -> str:
    return spelling_of(word[:LONGEST]) if isinstance(word, str) else ""


@kernel
def _add_echoes(table: Array, contexts: Contexts, guesses: Array, scale: Any, out: Array) -> None:
    ids, places, bounds = contexts
    for group in range(len(guesses)):
        for i in range(bounds[group], bounds[group + 1]):
            for word in ids[places[i, 0] : places[i, 2]]:
                if word >= 0:
                    weight = math.exp(scale * dot(guesses[group], table[word]))
                    add_scaled(out[group], np.float32(weight), table[word])
