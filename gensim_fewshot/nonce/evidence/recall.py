"""Evidence from the memory: known words that were used as the new one is."""

from dataclasses import dataclass, replace

import numpy as np

from ..._util.linalg import blend, dots, softmax, unit
from .. import adapter, memory
from ..parts import Fit, Part
from ..space import Space
from ..study import Study
from .source import Clues, Reading, Source


@dataclass(frozen=True)
class Recall(Source):
    """Gives each slot a second key, the adapter's guess at its word, and reads the nearest."""

    name = "recall"
    neighbours: int = 32
    sharpness: float = 10  # of the attention over keys, which spreads over many slots
    value_sharpness: float = 50  # of that over their words, which picks out one or two
    shots: int = 8  # occurrences behind each key
    # Trained to rank, the guess lacks what all words of its kind share. The memory's values less
    # its keys put that back, at some cost in rank. This is how much, at 1, 4 and 16 sentences.
    correction: tuple[float, ...] = (0.12, 0.27, 0.7)
    small_text_correction: float = 0.4  # the further share for a fit on 3M tokens; none from 50M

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

    def learn(self, study: Study, space: Space, fit: Fit, earlier: Fit) -> Part:
        rows, source = fit["memory"].arrays["rows"], self
        keys = np.zeros((len(rows), space.vectors.shape[1]), np.float32)
        if self.name in earlier:  # a word that is not in this text keeps its key
            old, slots = earlier[self.name].arrays, np.full(len(space.shares), -1)
            slots[old["rows"]] = np.arange(len(old["rows"]))
            keys[slots[rows] >= 0] = old["keys"][slots[rows][slots[rows] >= 0]]
        else:
            ends = np.log([3e6, 5e7]), [self.small_text_correction, 0]
            more = np.interp(np.log(study.tokens), *ends)
            correction = 1 - (1 - np.array(self.correction)) * (1 - more)
            source = replace(self, correction=tuple(correction.tolist()))
        sizes = study.contexts.sizes[rows]
        redo = np.flatnonzero((sizes >= self.shots) | ((sizes > 0) & ~keys.any(axis=1)))
        for some in np.split(redo, range(4096, len(redo), 4096)) if len(redo) else []:
            contexts = study.contexts.draw(rows[some], np.full(len(some), self.shots), study.random)
            keys[some] = unit(adapter.guess(fit["adapter"], space, contexts.trimmed()))
        return source.part({"keys": keys, "rows": rows}, ("memory", "adapter"))
