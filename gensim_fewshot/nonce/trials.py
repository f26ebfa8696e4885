"""Try guesses on held-out words: to fit the mixer, to choose between fits, and to calibrate."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._util.jit import Array
from .._util.linalg import count_ahead, unit
from ..reports import HeldOutScore
from . import mixer
from .evidence import Evidence, gather
from .parts import Fit, Part
from .space import Queries, Space
from .study import Episodes

_RIVALS = 20_000  # from which a rank among all words is estimated


def top_size(words: int) -> int:
    """A guess counts as good if the true vector would be among this many of its nearest words."""
    return int(np.clip(words // 100, 1, 100))


class Outcome(NamedTuple):
    """How one fit did."""

    ranks: Array  # of the true vectors
    skilful: bool  # whether they rank well above other words' vectors, as no prior alone would
    signals: list[str]
    numbers: Array

    @property
    def score(self) -> HeldOutScore:
        return HeldOutScore(float(np.median(self.ranks)), float(np.mean(1 / self.ranks)))


class Trials:
    """Episodes in which the spelling is true, or absent, or made up and so misleading."""

    def __init__(self, space: Space, episodes: Episodes, count: int, spelled: bool = True) -> None:
        self.settings = episodes.settings
        rows, contexts = episodes.draw(count)
        self.words, self.truths = len(np.unique(rows)), unit(space.rows(rows))
        self.vocabulary = int(np.count_nonzero(space.shares))
        words = [space.words[row] for row in rows.tolist()]
        others = episodes.random.integers(count, size=(count, 2)).tolist()
        lots = episodes.random.random(count)
        spellings = []
        for word, (first, second), lot in zip(words, others, lots, strict=True):
            if lot < self.settings.invented:  # one word's start on another's end, as in a brand
                start, end = str(words[first]), str(words[second])
                word = start[: 2 + first % (len(start) + 1)] + end[-1 - second % (len(end) + 1) :]
            spellings.append(word if spelled and lot < 1 - self.settings.unspelled else None)
        self.queries = Queries(contexts.trimmed(), spellings, rows)

    def evidence(self, space: Space, fit: Fit) -> Evidence:
        """Without the readings, which are bulky."""
        parts = [gather(space, fit, each)._replace(readings={}) for each in self.queries.batches()]
        vectors, numbers, pull, usable = (np.concatenate([p[i] for p in parts]) for i in range(4))
        return Evidence(vectors, numbers, pull, usable, parts[0].views, parts[0].signals, {})

    def run(self, space: Space, fit: Fit, sample: Array) -> Outcome:
        """`sample` holds unit vectors of words drawn evenly from the vocabulary."""
        guesses, numbers, sample = [], [], sample[:_RIVALS]
        for batch in self.queries.batches():
            evidence = gather(space, fit, batch)
            guesses.append(unit(mixer.combine(fit, evidence)))
            numbers.append(evidence.numbers)
        units, scale = np.vstack(guesses), self.vocabulary / len(sample)
        ranks = 1 + scale * count_ahead(units, self.truths, sample)
        strangers = 1 + scale * count_ahead(units, np.roll(self.truths, 1, axis=0), sample)
        skilful = bool(np.median(ranks) < self.settings.skill * np.median(strangers))
        return Outcome(ranks, skilful, evidence.signals, np.vstack(numbers))

    def _beats(self, new: Outcome, old: Outcome) -> bool:
        """Clearly in log rank, well above chance, and with no loss of MRR."""
        gains = np.log(old.ranks / new.ranks)
        clear = gains.mean() > self.settings.margin * gains.std() / np.sqrt(self.words)
        return bool(clear and new.skilful and new.score.mrr >= old.score.mrr)

    def choose(self, outcomes: Mapping[str, Outcome]) -> str:
        """Which to keep, of "new", "plain" (no adapter) and, if there is one, "earlier"."""
        new, plain, earlier = outcomes["new"], outcomes["plain"], outcomes.get("earlier")
        if self._beats(new, plain) and (earlier is None or self._beats(new, earlier)):
            return "new"
        # One odd text may favour the plain rule. An adapter goes only once it has lost all skill.
        if earlier is None or (not earlier.skilful and self._beats(plain, earlier)):
            return "plain"
        return "earlier"

    def calibrate(self, outcome: Outcome) -> Part:
        top = top_size(self.vocabulary)
        arrays = {"coefficients": mixer.calibrate(outcome.numbers, outcome.ranks <= top)}
        return Part("calibration", arrays, {"top": top}, tuple(outcome.signals))
