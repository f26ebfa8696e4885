"""Fit everything that guessing needs on one text, with effort in proportion to it."""

import copy
import logging
from dataclasses import replace

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from ..corpus.contexts import sample_contexts
from ..corpus.matched import MatchedCorpus
from ..corpus.sources import hash_words
from ..reports import FitReport
from . import adapter, alacarte, memory, mixer
from .adapter import Episodes
from .inference import Fitted, Inferrer
from .memory import Memory
from .network import Weights
from .space import Space
from .trials import Trials

logger = logging.getLogger(__name__)

MEMORY_SIZE = 20_000
MAX_MEMORY_SIZE = 10_000_000
MAX_EPISODES = 900_000
TOKENS_PER_EPISODE = 60
_MAX_CONTEXTS = 400_000  # for each unit of effort, up to three: they are most of the fit's memory
_WELL_TRAINED = 200  # occurrences; rarer words have noisier vectors, and are drawn less often
_MIN_WORDS = 20  # in each held-out part
_MIN_EPISODES = 200
_RIVALS = 50_000
OPENINGS = 5  # users often give a definition, which starts with the word


def check_memory_size(size: int) -> None:
    if not 1 <= size <= MAX_MEMORY_SIZE:
        raise ValueError(f"memory_size must be between 1 and {MAX_MEMORY_SIZE:,}, not {size}.")


def fit_text(
    space: Space, text: MatchedCorpus, memory_size: int, seed: int, earlier: Inferrer
) -> tuple[Fitted, FitReport]:
    """Fit for vectors that are already trained, and which stay as they are."""
    check_memory_size(memory_size)
    study = Study(space, text, seed, effort=5)
    if len(study.rows) < 2:
        raise ValueError(
            "The corpus holds next to no words that the model knows. It should be text in the "
            "model's language: a file with a sentence on each line, or token lists."
        )
    # These vectors have not moved, so a working adapter knows things that this text may not teach.
    longer = study.tokens > 2 * earlier.fitted.tokens
    afresh = study.outweighs(earlier.fitted) and (longer or not study.finds_skill(earlier))
    kept = None if afresh else earlier.fitted.memory
    state = copy.deepcopy(kept) or Memory.empty(space.vectors.shape[1])
    study.remember(state, memory_size, space, min(study.tokens // 400 + 320, 2 * memory_size))
    return study.fit(space, state, earlier, afresh)


class Study:
    """A sample of one text's contexts, and the fitting that draws on it."""

    def __init__(self, space: Space, text: MatchedCorpus, seed: int, effort: float = 1) -> None:
        """An `effort` of 1 takes about as long as two epochs of training on the text."""
        self.text, self.random = text, np.random.default_rng(seed)
        self._usable = space.shares > 0
        self.counts = text.counts[: len(self._usable)] * self._usable
        self.tokens = int(self.counts.sum())
        self._effort = effort
        self.budget = min(int(effort * self.tokens / TOKENS_PER_EPISODE), MAX_EPISODES)
        worth = np.minimum(self.counts / _WELL_TRAINED, 1) ** 1.5
        most = _MAX_CONTEXTS * np.clip(effort, 1, 3)
        wanted = worth * min(3 * self.budget + 1000, most) / max(worth.sum(), 1e-9)
        chances = wanted / np.maximum(self.counts, 1)
        self.contexts = sample_contexts(text.chunks(self._usable), chances, self.random, OPENINGS)
        self.rows = np.flatnonzero(self.contexts.sizes)
        self.worth = worth[self.rows]

    def outweighs(self, earlier: Fitted) -> bool:
        """Whether to start afresh. A short text, or a brief look, only refines a long study."""
        return 4 * min(self._effort, 1) * self.tokens >= earlier.tokens

    def finds_skill(self, earlier: Inferrer) -> bool:
        """Whether there is an adapter that does better than chance on this text."""
        if earlier.fitted.adapter is None:
            return False
        episodes = Episodes(self.contexts, self.rows, self.worth, self.random)
        trials = Trials(earlier.space, episodes, 500, spelled=False)
        return trials.run(earlier, self._rivals(earlier.space)[0]).skilful

    def remember(
        self, state: Memory, size: int, space: Space, count: int, rates: Array | None = None
    ) -> None:
        """Show the memory `count` occurrences, spread over words and not by their frequency."""
        rounds = -(-count // max(len(self.rows), 1))
        # The smallest go first, which favours well-trained words.
        luck = self.random.random((rounds, len(self.rows))) / self.worth
        targets = np.tile(self.rows, rounds)[np.argsort(luck, axis=None)[:count]]
        targets = self.random.permutation(targets)
        examples = self.contexts.draw(targets, np.ones(len(targets), int), self.random).trimmed()
        memory.accumulate(state, size, space, examples, targets, rates)

    def fit(
        self, space: Space, state: Memory, earlier: Inferrer, afresh: bool
    ) -> tuple[Fitted, FitReport]:
        """Return a new fit if it beats the earlier one on held-out words, and otherwise that."""
        standing = earlier if earlier.fitted.adapter is not None else None
        parts = self._split(space)
        enough = min(len(p.rows) for p in parts) >= _MIN_WORDS and self.budget >= _MIN_EPISODES
        if standing is not None and not enough:
            return standing.fitted, FitReport(self.tokens, "earlier", True)
        tokens = max(self.tokens, earlier.fitted.tokens)
        plain = Inferrer(space, Fitted(state, earlier.fitted.alacarte, tokens=tokens))
        if afresh and self.tokens:
            chunks = self.text.chunks(self._usable)
            plain.fitted.alacarte = alacarte.fit(space, chunks, self.counts, self.random)
        if not enough:
            return plain.fitted, FitReport(self.tokens, "plain", False)

        training, mixing, checking = parts
        sample, rivals = self._rivals(space)
        afresh = afresh or standing is None
        start = Fitted() if afresh else earlier.fitted
        weights = adapter.fit(space, training, rivals, self.budget, start.adapter)
        addresses = self._addresses(space, state, weights, start)
        learned = replace(plain.fitted, adapter=weights, addresses=addresses)
        new = Inferrer(space, replace(learned, mixer=start.mixer, calibration=start.calibration))
        if afresh:
            trials = Trials(space, mixing, min(self.budget // 25 + 200, 16_000))
            evidence = trials.evidence(new)
            new.fitted.mixer = mixer.fit(evidence, trials.truths, rivals, self.tokens, self.random)
            plain.share_spelling(new)

        # An earlier fit must be beaten on context alone, or any nonsense could win by spelling.
        count = min(self.budget // 80 + 200, 4_000)
        trials = Trials(space, checking, count, spelled=standing is None)
        fits = {"plain": plain, "new": new} | ({"earlier": standing} if standing else {})
        outcomes = {name: trials.run(each, sample) for name, each in fits.items()}
        kept = trials.choose(outcomes)
        if standing is None:
            fits[kept].fitted.calibration = trials.calibrate(outcomes[kept])
        elif kept == "plain" or (kept == "new" and afresh):
            spelled = Trials(space, checking, count)
            fits[kept].fitted.calibration = spelled.calibrate(spelled.run(fits[kept], sample))
        before = outcomes["earlier" if standing else "plain"]
        scores = (each.score for each in (before, outcomes["new"], outcomes[kept]))
        report = FitReport(self.tokens, kept, kept != "plain", trials.words, *scores)
        logger.info("%s", report)
        return fits[kept].fitted, report

    def _split(self, space: Space) -> list[Episodes]:
        """Words for the adapter, the mixer and the check. By spelling, so that a split lasts."""
        lots = hash_words([space.words[row] for row in self.rows.tolist()]) % 100
        parts = [lots >= 14, (lots >= 5) & (lots < 14), lots < 5]
        return [Episodes(self.contexts, self.rows[p], self.worth[p], self.random) for p in parts]

    def _rivals(self, space: Space) -> tuple[Array, Array]:
        """Unit vectors of an even sample of words, and of that sample plus common words.

        Common words are few, but would fill the guesses' neighbour lists if they were not rivals.
        """
        sample = self.random.permutation(np.flatnonzero(self._usable))[:_RIVALS]
        odds = space.shares[space.head].astype(np.float64) ** 0.75
        common = self.random.choice(space.head, len(sample) // 5, p=odds / odds.sum())
        rivals = unit(space.rows(np.concatenate([sample, common])))
        return rivals[: len(sample)], rivals

    def _addresses(self, space: Space, state: Memory, weights: Weights, earlier: Fitted) -> Array:
        """The adapter's guess at each slot's word. A word not in this text keeps its old one."""
        addresses = np.zeros(state.keys.shape, np.float32)
        if earlier.memory is not None and earlier.addresses is not None:
            slots = np.full(len(space.shares), -1)
            slots[earlier.memory.rows] = np.arange(len(earlier.memory.rows))
            known = slots[state.rows] >= 0
            addresses[known] = earlier.addresses[slots[state.rows[known]]]
        sizes = self.contexts.sizes[state.rows]
        redo = np.flatnonzero((sizes >= 8) | ((sizes > 0) & ~addresses.any(axis=1)))
        for part in np.split(redo, range(4096, len(redo), 4096)) if len(redo) else []:
            contexts = self.contexts.draw(state.rows[part], np.full(len(part), 8), self.random)
            addresses[part] = unit(adapter.guess(weights, space, contexts.trimmed()))
        return addresses
