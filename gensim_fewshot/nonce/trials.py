"""Try guesses on held-out words: to fit the mixer, to choose between fits, and to calibrate."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._util.jit import Array
from .._util.linalg import count_ahead, unit
from ..reports import HeldOutScore
from . import mixer
from .adapter import Episodes
from .inference import Inferrer, Queries
from .mixer import Evidence
from .space import Space

_INVENTED, _UNSPELLED = 0.25, 0.3  # shares of trials; the rest have their true spelling
_RIVALS = 20_000


def top_size(words: int) -> int:
    """A guess counts as good if the true vector would be among this many of its nearest words."""
    return int(np.clip(words // 100, 1, 100))


class Outcome(NamedTuple):
    """How one fit did."""

    ranks: Array  # of the true vectors, estimated for the whole vocabulary
    strangers: Array  # the same for other words' vectors: what a prior alone achieves
    signals: Array

    @property
    def skilful(self) -> bool:
        return bool(np.median(self.ranks) < 0.7 * np.median(self.strangers))

    @property
    def score(self) -> HeldOutScore:
        return HeldOutScore(float(np.median(self.ranks)), float(np.mean(1 / self.ranks)))


class Trials:
    """Episodes in which the spelling is true, or absent, or made up and so misleading."""

    def __init__(self, space: Space, episodes: Episodes, count: int, spelled: bool = True) -> None:
        self.rows, contexts = episodes.draw(count)
        self.words = len(np.unique(self.rows))
        self.truths = unit(space.rows(self.rows))
        self.vocabulary = int(np.count_nonzero(space.shares))
        words = [space.words[row] for row in self.rows.tolist()]
        others = episodes.random.integers(count, size=(count, 2)).tolist()
        lots = episodes.random.random(count)
        spellings = []
        for word, (first, second), lot in zip(words, others, lots, strict=True):
            if lot < _INVENTED:  # one word's start on another's end, as product names often are
                start, end = str(words[first]), str(words[second])
                word = start[: 2 + first % (len(start) + 1)] + end[-1 - second % (len(end) + 1) :]
            spellings.append(word if spelled and lot < 1 - _UNSPELLED else None)
        self.queries = Queries(contexts.trimmed(), spellings, self.rows)

    def evidence(self, inferrer: Inferrer) -> Evidence:
        """Without the recalled words, which are bulky."""
        parts = [inferrer.evidence(part)[:4] for part in self.queries.batches()]
        sources, signals, shots, likeness = map(np.concatenate, zip(*parts, strict=True))
        return Evidence(sources, signals, shots, likeness)

    def run(self, inferrer: Inferrer, sample: Array) -> Outcome:
        """`sample` holds unit vectors of words drawn evenly from the vocabulary."""
        evidence, sample = self.evidence(inferrer), sample[:_RIVALS]
        guesses = unit(inferrer.combine(evidence))
        ranks, strangers = (
            1 + self.vocabulary / len(sample) * count_ahead(guesses, truths, sample)
            for truths in (self.truths, np.roll(self.truths, 1, axis=0))
        )
        return Outcome(ranks, strangers, evidence.signals)

    def _beats(self, new: Outcome, old: Outcome) -> bool:
        """By two standard errors in log rank, well above chance, and with no loss of MRR."""
        gains = np.log(old.ranks / new.ranks)
        clear = gains.mean() > 2 * gains.std() / np.sqrt(self.words)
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

    def calibrate(self, outcome: Outcome) -> Array:
        return mixer.calibrate(outcome.signals, outcome.ranks <= top_size(self.vocabulary))
