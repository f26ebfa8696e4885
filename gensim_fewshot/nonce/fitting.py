"""Fit everything that guessing needs on one text, with effort in proportion to it."""

import logging
import zlib
from dataclasses import replace

import numpy as np

from ..corpus.contexts import sample_contexts
from ..corpus.matched import MatchedCorpus
from ..jit import Array
from ..vectors import count_ahead, unit
from . import adapter, alacarte, memory, mixer
from .adapter import Episodes
from .inference import Fitted, Inferrer, Queries
from .memory import Memory
from .mixer import Evidence
from .network import Weights
from .space import Space

logger = logging.getLogger(__name__)

MEMORY_SIZE = 20_000
MAX_MEMORY_SIZE = 10_000_000
MAX_EPISODES = 900_000
TOKENS_PER_EPISODE = 60
_MAX_CONTEXTS = 1_200_000
_WELL_TRAINED = 200  # occurrences; rarer words have noisier vectors, and are drawn less often
_MIN_WORDS = 20  # in each held-out part
_RIVALS = 50_000
COMMON_POWER = 0.75
COMMON_RIVALS = 0.2
OPENINGS = 5  # users often give a definition, which starts with the word


def check_memory_size(size: int) -> None:
    if not 1 <= size <= MAX_MEMORY_SIZE:
        raise ValueError(f"memory_size must be between 1 and {MAX_MEMORY_SIZE:,}, not {size}.")


def fit_text(
    space: Space, text: MatchedCorpus, memory_size: int, seed: int, earlier: Fitted
) -> Fitted:
    """Fit for vectors that are already trained, and which stay as they are."""
    check_memory_size(memory_size)
    study = Study(space, text, seed, effort=5)
    if len(study.rows) < 2:
        raise ValueError(
            "The corpus holds next to no words that the model knows. It should be text in the "
            "model's language: a file with a sentence on each line, or token lists."
        )
    if study.outweighs(earlier):
        earlier = Fitted()
    state = (earlier.memory or Memory.empty(space.vectors.shape[1])).youngest(memory_size)
    study.remember(state, memory_size, space, min(study.tokens // 400 + 320, 2 * memory_size))
    return study.fit(space, state, earlier)


def top_size(words: int) -> int:
    """A guess counts as good if the true vector would be among this many of its nearest words."""
    return int(np.clip(words // 100, 1, 100))


class Study:
    """A sample of one text's contexts, and the fitting that draws on it."""

    def __init__(self, space: Space, text: MatchedCorpus, seed: int, effort: float = 1) -> None:
        """An `effort` of 1 takes about as long as two epochs of training on the text."""
        self.text, self.random = text, np.random.default_rng(seed)
        self._usable = space.shares > 0
        self.counts = text.counts[: len(self._usable)] * self._usable
        self.tokens = int(self.counts.sum())
        self.budget = min(int(effort * self.tokens / TOKENS_PER_EPISODE), MAX_EPISODES)
        worth = np.minimum(self.counts / _WELL_TRAINED, 1) ** 1.5
        wanted = worth * min(3 * self.budget + 1000, _MAX_CONTEXTS) / max(worth.sum(), 1e-9)
        chances = wanted / np.maximum(self.counts, 1)
        self.contexts = sample_contexts(text.chunks(self._usable), chances, self.random, OPENINGS)
        self.rows = np.flatnonzero(self.contexts.sizes)
        self.worth = worth[self.rows]

    def outweighs(self, earlier: Fitted) -> bool:
        """Whether to start afresh. A short text only refines what a long one taught."""
        return 4 * self.tokens >= earlier.tokens

    def remember(
        self, state: Memory, size: int, space: Space, count: int, rates: Array | None = None
    ) -> None:
        """Show the memory `count` occurrences, spread over words and not by their frequency."""
        rounds = -(-count // max(len(self.rows), 1))
        luck = (
            self.random.random((rounds, len(self.rows))) / self.worth
        )  # favours well-trained words
        targets = np.tile(self.rows, rounds)[np.argsort(luck, axis=None)[:count]]
        targets = self.random.permutation(targets)
        examples = self.contexts.draw(targets, np.ones(len(targets), int), self.random).trimmed()
        memory.accumulate(state, size, space, examples, targets, rates)

    def fit(self, space: Space, state: Memory, earlier: Fitted) -> Fitted:
        """Return the best of a new adapter, the `earlier` one and none, by held-out episodes."""
        fitted = replace(earlier, memory=state, tokens=max(self.tokens, earlier.tokens))
        substantial = self.outweighs(earlier)
        if self.tokens and substantial:
            chunks = self.text.chunks(self._usable)
            fitted.alacarte = alacarte.fit(space, chunks, self.counts, self.random)
        if earlier.adapter is not None:
            fitted.addresses = self._addresses(space, state, earlier.adapter, earlier)
        # By spelling, so that a word stays held out when training goes on.
        names = (
            str(space.words[row]).encode("utf-8", "surrogatepass") for row in self.rows.tolist()
        )
        lots = np.fromiter(map(zlib.crc32, names), np.int64, len(self.rows)) % 100
        parts = [lots >= 14, (lots >= 5) & (lots < 14), lots < 5]
        if min(part.sum() for part in parts) < _MIN_WORDS or self.budget < 200:
            return fitted
        training, mixing, checking = (
            Episodes(self.contexts, self.rows[part], self.worth[part], self.random)
            for part in parts
        )
        sample = self.random.permutation(np.flatnonzero(self._usable))[:_RIVALS]
        # Common words are few, but would fill the guesses' neighbour lists if they were not rivals.
        odds = space.shares[space.head].astype(np.float64) ** COMMON_POWER
        common = self.random.choice(
            space.head, int(len(sample) * COMMON_RIVALS), p=odds / odds.sum()
        )
        rivals = unit(space.rows(np.concatenate([sample, common])))
        fresh = replace(fitted)
        start = None if substantial else earlier.adapter
        fresh.adapter = adapter.fit(space, training, rivals, self.budget, start)
        fresh.addresses = self._addresses(
            space, state, fresh.adapter, earlier if start else Fitted()
        )
        inferrer = Inferrer(space, fresh)
        if start is None:
            rows, queries = self._trials(space, mixing, min(self.budget // 25 + 200, 16_000))
            evidence = _evidence(inferrer, queries)
            fresh.mixer = mixer.fit(
                evidence, unit(space.rows(rows)), rivals, self.tokens, self.random
            )

        bare = replace(fitted, adapter=None, mixer=None, addresses=None)
        candidates = [bare if substantial or earlier.adapter is None else fitted, fresh]
        return self._choose(inferrer, candidates, checking, rivals[: len(sample)], substantial)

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

    def _trials(self, space: Space, episodes: Episodes, count: int) -> tuple[Array, Queries]:
        """Episodes in which the spelling is true, or absent, or made up and so misleading."""
        rows, contexts = episodes.draw(count)
        words = [space.words[row] for row in rows.tolist()]
        others = self.random.integers(count, size=(count, 2)).tolist()
        spellings = []
        for word, (first, second), luck in zip(
            words, others, self.random.random(count), strict=True
        ):
            if luck < 0.25:  # one word's start on another's end, as product names often are
                start, end = str(words[first]), str(words[second])
                word = start[: 2 + first % (len(start) + 1)] + end[-1 - second % (len(end) + 1) :]
            spellings.append(word if luck < 0.7 else None)
        return rows, Queries(contexts.trimmed(), spellings, rows)

    def _choose(
        self,
        fresh: Inferrer,
        candidates: list[Fitted],
        episodes: Episodes,
        rivals: Array,
        calibrate: bool,
    ) -> Fitted:
        """The second candidate, if it ranks held-out words clearly better than the first."""
        space = fresh.space
        rows, queries = self._trials(space, episodes, min(self.budget // 80 + 200, 4_000))
        truths, rivals = unit(space.rows(rows)), rivals[:20_000]
        scale = self._usable.sum() / len(rivals)
        ranks, signals = [], []
        for candidate in candidates:
            inferrer = Inferrer(space, candidate)
            inferrer.spelling = fresh.spelling
            evidence = _evidence(inferrer, queries)
            ranks.append(1 + scale * count_ahead(unit(inferrer.combine(evidence)), truths, rivals))
            signals.append(evidence.signals)
        gains = np.log(ranks[0] / ranks[1])
        clear = gains.mean() > 2 * gains.std() / np.sqrt(len(np.unique(rows)))
        best = int(clear and np.mean(1 / ranks[1]) >= np.mean(1 / ranks[0]))
        logger.info(
            "held-out median rank: %.0f with the new adapter, %.0f without; %s it",
            np.median(ranks[1]),
            np.median(ranks[0]),
            "keeping" if best else "dropping",
        )
        if calibrate or candidates[best].calibration is None:
            hits = ranks[best] <= top_size(int(self._usable.sum()))
            candidates[best].calibration = mixer.calibrate(signals[best], hits)
        return candidates[best]


def _evidence(inferrer: Inferrer, queries: Queries) -> Evidence:
    """Sources and signals for many words. The recalled words, which are bulky, are left out."""
    parts = [inferrer.evidence(part)[:4] for part in queries.batches()]
    sources, signals, shots, likeness = map(np.concatenate, zip(*parts, strict=True))
    return Evidence(sources, signals, shots, likeness)
