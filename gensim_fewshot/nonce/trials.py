"""Try guesses on held-out words: to fit the mixer, to choose between fits, and to calibrate."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._util.jit import Array
from .._util.linalg import count_ahead, unit
from ..reports import HeldOutScore
from . import confidence, mixer, names
from .evidence import Evidence, gather
from .parts import Fit, Part
from .space import BATCH, Queries, Space
from .study import Episodes

_RIVALS = 20_000  # from which a rank among all words is estimated
_SKILL_TRIALS = 1_000


class Outcome(NamedTuple):
    """How one fit did."""

    ranks: Array  # of the true vectors
    skilful: bool  # whether the adapter ranks them well above other words, as no prior would
    signals: confidence.Signals

    @property
    def score(self) -> HeldOutScore:
        return HeldOutScore(float(np.median(self.ranks)), float(np.mean(1 / self.ranks)))


class Trials:
    """Episodes in which the spelling is true, or absent, or made up and so misleading."""

    def __init__(
        self, space: Space, episodes: Episodes, count: int, disguises: Sequence[float] = ()
    ) -> None:
        """Without `disguises`, the trials go by context alone."""
        self.settings = episodes.settings
        rows, contexts = episodes.draw(count)
        self.words, self.truths = len(np.unique(rows)), unit(space.rows(rows))
        self.vocabulary = int(np.count_nonzero(space.shares))
        spellings = [None] * count
        if disguises:
            spellings = names.disguise(space, rows, disguises, episodes.random)
        self.queries = Queries(contexts.trimmed(), spellings, rows)

    def evidence(self, space: Space, fit: Fit) -> Evidence:
        """Without the readings, which are bulky."""
        arrays: list[Array] = []
        parts = self.queries.by_batch(partial(gather, space, fit), "fitting")
        for number, part in enumerate(parts):
            size, found = len(self.truths), (part.vectors, part.numbers, part.usable)
            arrays = arrays or [np.empty((size, *a.shape[1:]), a.dtype) for a in found]
            for whole, some in zip(arrays, found, strict=True):
                whole[number * BATCH : (number + 1) * BATCH] = some
        vectors, numbers, usable = arrays
        return Evidence(vectors, numbers, usable, part.views, part.signals, {}, space.crowd.overall)

    def run(self, space: Space, fit: Fit, sample: Array, judged: bool = False) -> Outcome:
        """`sample` holds unit vectors of words drawn evenly from the vocabulary.

        The signals for the confidence are gathered only if the guesses are to be `judged`.
        """

        def guess(batch: Queries) -> tuple[Array, Array, confidence.Signals]:
            evidence = gather(space, fit, batch)
            guesses = mixer.combine(space, fit, batch, evidence)
            found = confidence.signals(space, fit, batch, evidence, guesses) if judged else {}
            return guesses, evidence.typical.place(evidence.view("adapter")), found

        (guesses, leads, found), sample = (
            zip(*self.queries.by_batch(guess, "checking"), strict=True),
            sample[:_RIVALS],
        )
        units, scale = np.vstack(guesses), self.vocabulary / len(sample)
        ranks = 1 + scale * count_ahead(units, self.truths, sample)
        first, truths = np.vstack(leads)[:_SKILL_TRIALS], self.truths[:_SKILL_TRIALS]
        own, other = 1 + count_ahead(first, np.stack([truths, np.roll(truths, 1, 0)]), sample)
        skilful = bool(np.median(own) < self.settings.skill * np.median(other))
        return Outcome(ranks, skilful, _joined(found))

    def _beats(self, new: Outcome, old: Outcome) -> bool:
        """Clearly in log rank, well above chance, and with no loss of MRR."""
        gains = np.log(old.ranks / new.ranks)
        clear = gains.mean() > self.settings.margin * gains.std() / np.sqrt(self.words)
        return bool(clear and new.skilful and new.score.mrr >= old.score.mrr)

    def choose(self, outcomes: Mapping[str, Outcome], outdated: bool) -> str:
        """Which to keep, of "new", "plain" (no adapter) and, if there is one, "earlier".

        An earlier fit that is `outdated` has the burden of proof.
        """
        new, plain, earlier = outcomes["new"], outcomes["plain"], outcomes.get("earlier")
        if self._beats(new, plain) and (
            earlier is None
            or (not self._beats(earlier, new) if outdated else self._beats(new, earlier))
        ):
            return "new"
        # One odd text may favour the plain rule. An adapter goes only once it has lost all skill.
        if earlier is None or (not earlier.skilful and self._beats(plain, earlier)):
            return "plain"
        return "earlier"

    def calibrate(self, outcome: Outcome, counts: Array) -> Part:
        """From a run that was `judged`. `counts` are those of the text."""
        top, shown = confidence.top_size(self.vocabulary), self.queries.contexts.sizes
        hits, shown = outcome.ranks <= top, shown / counts[self.queries.own]
        return confidence.learn(outcome.signals, hits, shown, top)


def _joined(parts: Sequence[confidence.Signals]) -> confidence.Signals:
    names = parts[0] if parts else ()
    return {name: np.concatenate([part[name] for part in parts]) for name in names}
