"""A sample of one text's contexts, from which fitting draws its episodes."""

from dataclasses import dataclass

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from .._util.threads import trim_heaps
from ..corpus.chunks import offsets
from ..corpus.contexts import Contexts, sample_contexts
from ..corpus.matched import MatchedCorpus
from . import memory
from .parts import Fit
from .settings import Settings
from .space import Space


@dataclass
class Episodes:
    """Draws tasks of the kind that users set: a few occurrences of a word, and the word's row."""

    contexts: Contexts
    rows: Array
    summed_chances: Array
    random: np.random.Generator
    settings: Settings

    def draw(self, count: int) -> tuple[Array, Contexts]:
        total = self.summed_chances
        rows = self.rows[np.searchsorted(total, self.random.random(count) * total[-1])]
        shots = self.random.choice(self.settings.shots, count)
        return rows, self.contexts.draw(rows, shots, self.random)


class Study:
    """An `effort` of 1 takes about as long as four epochs of skip-gram on the text."""

    def __init__(
        self, space: Space, text: MatchedCorpus, seed: int, effort: float, settings: Settings
    ) -> None:
        self.text, self.random, self.settings = text, np.random.default_rng(seed), settings
        self.usable, self._effort = space.shares > 0, effort
        self.counts = text.counts[: len(self.usable)] * self.usable
        self.tokens = int(self.counts.sum())
        self.budget = settings.episodes(self.tokens, effort)
        worth = np.minimum(self.counts / settings.well_trained, 1) ** 1.5
        self.max_contexts = settings.max_contexts * np.clip(effort, 1, 3)
        most = min(3 * self.budget + 1000, self.max_contexts)
        chances = worth * most / max(worth.sum(), 1e-9) / np.maximum(self.counts, 1)
        chunks = text.chunks(self.usable)
        self.contexts = sample_contexts(chunks, chances, self.random, settings.openings)
        trim_heaps()
        self.rows = np.flatnonzero(self.contexts.sizes)
        self.worth = worth[self.rows]

    def outweighs(self, earlier: Fit) -> bool:
        """Whether to start afresh. A short text, or a brief look, only refines a long study."""
        return 4 * min(self._effort, 1) * self.tokens >= earlier.tokens

    def remember(
        self, state: memory.Memory, space: Space, count: int, rates: Array | None = None
    ) -> None:
        """Show the memory `count` occurrences, spread over words and not by their frequency."""
        rounds = -(-count // max(len(self.rows), 1))
        # The smallest go first, which favours well-trained words.
        luck = self.random.random((rounds, len(self.rows))) / self.worth
        targets = np.tile(self.rows, rounds)[np.argsort(luck, axis=None)[:count]]
        targets = self.random.permutation(targets)
        examples = self.contexts.draw(targets, np.ones(len(targets), int), self.random).trimmed()
        memory.accumulate(state, space, examples, targets, rates)

    def episodes(self, some: Array | slice = slice(None)) -> Episodes:
        rows, settings = self.rows[some], self.settings
        favour = np.sqrt(np.clip(self.counts[rows], settings.well_trained, settings.telling))
        chances = self.worth[some] * favour
        return Episodes(self.contexts, rows, chances.cumsum(), self.random, settings)

    def split(self, space: Space) -> list[Episodes]:
        """Words for the adapter, the mixer and the check. By spelling, so that a split lasts."""
        lots = space.hashes(self.rows) % 100
        check = lots < self.settings.check_percent
        held_out = lots < self.settings.check_percent + self.settings.mixer_percent
        return [self.episodes(some) for some in (~held_out, held_out & ~check, check)]

    def forget(self, rows: Array) -> None:
        """Free the contexts of some words, which will not be drawn again."""
        sizes = self.contexts.sizes
        sizes[rows] = 0
        kept = self.contexts.select(np.flatnonzero(sizes)).trimmed()
        self.contexts = kept._replace(bounds=offsets(sizes))

    def rivals(self, space: Space) -> Array:
        """Unit vectors of an even sample of words."""
        sample = self.random.permutation(np.flatnonzero(self.usable))[: self.settings.rivals]
        return unit(space.rows(sample))
