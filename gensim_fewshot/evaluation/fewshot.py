"""Self-evaluation without labels: hide known words, and learn them back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from ..corpus.chunks import Chunk, offsets
from ..corpus.contexts import sample_contexts
from ..corpus.inputs import Corpus
from ..errors import NotHeldOutError
from ..model import fits
from ..model.rows import Vectors
from ..nonce.fitting import fit_text
from ..nonce.guesser import Guesser
from ..nonce.memory import DEFAULT_SIZE
from ..nonce.methods import METHODS
from ..nonce.parts import Fit
from ..nonce.settings import Settings
from ..nonce.space import Queries
from ..reports import Report
from ..text.reading import PathLike
from .datasets import Ranks, rank_guesses
from .plot import plot_ranks

_MIN_WORDS = 10


@dataclass(frozen=True)
class Score:
    method: str
    shots: int
    median_rank: float
    mrr: float


@dataclass(frozen=True)
class FewShotReport(Report):
    """How well each method finds a hidden word's true vector among `vocabulary` words."""

    words: list[Any] = field(repr=False)
    vocabulary: int
    scores: list[Score]
    held_out: bool = False  # whether the sentences are ones that the vectors were not trained on

    @property
    def _label(self) -> str:
        if self.held_out:
            return "On held-out sentences, which the vectors never saw"
        return "NOT HELD OUT: far too good if the vectors were trained on this text"

    @property
    def _subject(self) -> str:
        return f"{len(self.words):,} hidden words among {self.vocabulary:,}"

    def _by_method(self) -> dict[str, list[Score]]:
        return {s.method: [t for t in self.scores if t.method == s.method] for s in self.scores}

    def __str__(self) -> str:
        rows = self._by_method()
        table = [["sentences", *(str(score.shots) for score in next(iter(rows.values())))]]
        for method, scores in rows.items():
            table.append([method, *(f"{s.median_rank:,.0f} ({s.mrr:.3f})" for s in scores)])
        lines = (f"{row[0]:<19}" + "".join(f"{cell:>16}" for cell in row[1:]) for row in table)
        return "\n".join([f"Median rank (and MRR) of {self._subject}", self._label, *lines])

    def plot(self, path: PathLike) -> None:
        """Draw median rank against sentences, as PNG, SVG or PDF by the name. Needs `plot`."""
        methods = self._by_method().items()
        lines = {method: {s.shots: s.median_rank for s in scores} for method, scores in methods}
        plot_ranks(lines, f"Finding {self._subject}\n{self._label}", path)


def evaluate(
    wv: Vectors,
    corpus: Corpus,
    held_out: Corpus | bool,
    words: int,
    shots: Sequence[int],
    methods: Sequence[str],
    seed: int,
) -> FewShotReport:
    if not methods or not set(methods) <= set(METHODS):
        raise ValueError(f"methods must list some of {', '.join(METHODS)}, not {methods!r}.")
    if words < 1 or min(shots, default=0) < 1:
        raise ValueError("words and every one of shots must be at least 1.")
    random = np.random.default_rng(seed)
    usable = (fits.space_of(wv).shares > 0) & wv.vectors.any(axis=1)
    text = fits.read(wv, corpus)
    counts = seen = text.counts[: len(wv)] * usable
    chunks: Iterable[Chunk] = text.chunks(usable)
    if not isinstance(held_out, bool | None):
        chunks = _unseen(fits.read(wv, held_out).chunks(usable), chunks)
        seen = np.bincount(np.concatenate([i[i >= 0] for i, _ in chunks]), minlength=len(wv))
    # Common enough to have a trustworthy vector, but not the few words that every sentence needs.
    least = max(*shots, min(100, np.sort(counts)[::-1][: 10 * words][-1]))
    pool = np.flatnonzero(counts >= least)
    pool = pool[np.argsort(-counts[pool], kind="stable")[len(pool) // 10 :]]
    if len(pool) < 5 * min(words, _MIN_WORDS):
        raise ValueError(
            f"The corpus is too small: only {len(pool)} of the model's words occur {least} times "
            "or more. Give more text, or ask for fewer shots."
        )
    words, pool = min(words, len(pool) // 5), pool[seen[pool] >= max(shots)]
    if len(pool) < min(words, _MIN_WORDS):
        raise ValueError(
            f"The held-out text is too small: only {len(pool)} of the words that could be hidden "
            f"occur in it {max(shots)} times. Give more text, or ask for fewer shots."
        )
    hidden = random.choice(pool, min(words, len(pool)), replace=False)

    space = fits.space_of(wv, hidden, text.shares)
    encoder = fits.read_fit(wv).get("encoder") if "learned" in methods else None
    fit, _ = fit_text(space, text, Guesser(space, Fit()), DEFAULT_SIZE, seed, Settings(), encoder)
    guesser = Guesser(space, fit)
    chances = np.zeros(len(wv))
    chances[hidden] = (4 * max(shots) + 30) / seen[hidden]
    contexts = sample_contexts(chunks, chances, random)
    contexts.ids[np.isin(contexts.ids, hidden)] = -1
    keys, units = [wv.index_to_key[row] for row in hidden], unit(wv.vectors)
    scores = []
    for count in shots:
        examples = contexts.draw(hidden, np.full(len(hidden), count), random).trimmed()
        for method in methods:
            for spelled in [True, False] if METHODS[method].spelled else [False]:
                queries = Queries(examples, keys if spelled else [None] * len(keys), hidden)
                ranks = Ranks(rank_guesses(guesser.guess(queries, method), hidden, units))
                name = method if spelled == METHODS[method].spelled else f"{method}, context"
                scores.append(Score(name, int(count), ranks.median_rank, ranks.mrr))
    return FewShotReport(keys, len(wv), scores, held_out is not False and held_out is not None)


def _unseen(chunks: Iterable[Chunk], others: Iterable[Chunk]) -> list[Chunk]:
    """Without the sentences that `others` has too."""
    taken = np.unique(np.concatenate([[0], *map(_fingerprints, others)]))
    kept = []
    for chunk in chunks:
        marks, lengths = _fingerprints(chunk), np.diff(chunk.bounds)
        new = taken[np.searchsorted(taken, marks) % len(taken)] != marks
        kept.append(Chunk(chunk.ids[new.repeat(lengths)], offsets(lengths[new])))
    if not any((ids >= 0).any() for ids, _ in kept):
        raise NotHeldOutError(
            "The held-out text has no sentence with known words that is not in the corpus too"
        )
    return kept


def _fingerprints(chunk: Chunk) -> Array:
    """A hash of each sentence's words and their places."""
    ids, bounds = chunk
    places = np.arange(len(ids)) - bounds[:-1].repeat(np.diff(bounds))
    mixed = (ids + 2 + (places << 32)) * 0x2545F4914F6CDD1D
    return np.diff(offsets((mixed ^ mixed >> 29) * mixed)[bounds])
