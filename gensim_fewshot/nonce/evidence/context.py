"""Evidence from the words of the sentences alone."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._util.jit import Array, kernel
from ..._util.linalg import add_scaled, dot, unit
from ...corpus.contexts import Contexts
from .. import alacarte
from .source import Clues, Reading, Source


@dataclass(frozen=True)
class Mean(Source):
    """The centred mean of the context. Without a fit, it is most of the guess."""

    name = "mean"

    def read(self, clues: Clues) -> Reading:
        return Reading({"context": clues.mean}, unfitted={"context": 1})


@dataclass(frozen=True)
class Linear(Source):
    """À la carte's guess, where there was text enough for an adapter."""

    name = "linear"

    def read(self, clues: Clues) -> Reading:
        if "adapter" not in clues.fit:
            return Reading({"context": clues.mean})
        guesses = alacarte.infer(clues.fit["alacarte"], clues.space, clues.queries.contexts)
        return Reading({"context": unit(guesses)})


@dataclass(frozen=True)
class Echo(Source):
    """The context words that the adapter's guess resembles most."""

    name = "echo"
    sharpness: float = 20  # so that the nearest one or two prevail
    penalty: float = 1  # on resembling them, or a word's neighbours would be its own sentence

    def read(self, clues: Clues) -> Reading:
        rows, local = clues.space.compact(clues.queries.contexts)
        sums, table = np.zeros_like(clues.lead), unit(clues.space.rows(rows))
        _add_echoes(table, local, clues.lead, np.float32(self.sharpness), sums)
        # A sentence that opens with the word may define it, by words of its own kind.
        penalties = np.float32(self.penalty) * (1 - clues.opening[:, None].astype(np.float32))
        return Reading({"context": unit(sums)}, pull=-penalties * unit(sums))


@kernel
def _add_echoes(table: Array, contexts: Contexts, guesses: Array, scale: Any, out: Array) -> None:
    ids, places, bounds = contexts
    for group in range(len(guesses)):
        for i in range(bounds[group], bounds[group + 1]):
            for word in ids[places[i, 0] : places[i, 2]]:
                if word >= 0:
                    weight = math.exp(scale * dot(guesses[group], table[word]))
                    add_scaled(out[group], np.float32(weight), table[word])
