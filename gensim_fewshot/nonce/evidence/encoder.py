"""Evidence from a pretrained masked language model: the words that it expects in the place."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..._util.jit import Array
from ..._util.linalg import dots, row_norms, unit
from ...corpus.chunks import rows_of
from ..space import Queries, Space
from .source import Clues, Reading, Source

if TYPE_CHECKING:
    from ..language_model import LanguageModel

_MOST_SHARED = 30_000
_LEAST_SHARED = 10
_TOKENS = 200  # the likeliest, which are all that count
_CHARACTERS = 1_000  # on either side, so that an endless sentence costs no more


class Bridge:
    """A ridge regression from the model's tokens to the vectors, on the words that both have.

    It is worked out when it is needed, and not saved, so that it follows further training.
    """

    def __init__(self, model: "LanguageModel", space: Space, source: "Encoder") -> None:
        self.model, self.rows = model, np.full(len(model.words), -1)
        whole = np.array([word is not None for word in model.words])
        for form in (str.capitalize, str.lower, str):  # the last that the vectors know counts
            rows = rows_of((word and form(word) for word in model.words), space.index)
            usable = whole & (rows >= 0) & (rows < len(space.shares))
            usable[usable] = space.shares[rows[usable]] > 0
            self.rows[usable] = rows[usable]
        known = np.flatnonzero(self.rows >= 0)
        rows, firsts = np.unique(self.rows[known], return_index=True)
        if len(rows) < _LEAST_SHARED:
            raise ValueError(
                f"The encoder {source.model!r} knows only {len(rows)} of the vectors' words. "
                "Choose one for their language."
            )
        # Common words are expected everywhere. Tokens are numbered roughly by their frequency.
        weights = source.smoothing / (source.smoothing + space.shares[self.rows[known]])
        self.weights = np.interp(np.arange(len(whole)), known, weights).astype(np.float32) * whole
        common = np.sort(np.argsort(-space.shares[rows], kind="stable")[:_MOST_SHARED])
        self._shared, self._tokens = rows[common], known[firsts][common]
        self._centre = model.embeddings[self._tokens].mean(axis=0)
        inputs, self._targets = self._inputs(self._tokens), unit(space.rows(self._shared))
        gram = (inputs.T @ inputs).astype(np.float64)
        gram[np.diag_indices_from(gram)] += source.penalty * gram.diagonal().mean() + 1e-20
        self._inverse, self._sums = np.float32(np.linalg.inv(gram)), inputs.T @ self._targets
        # Without text to try it on: does it know the language, and does it see words alike?
        some = slice(None, None, len(inputs) // 500 + 1)
        apart = space.crowd.overall.apart
        guesses = self._map(inputs[some], self._shared[some])
        self.skill = dots(unit(apart(guesses)), unit(apart(self._targets[some]))).mean()
        self.coverage = np.isin(space.head[:2_000], rows).mean()
        self.trust = float(min(self.coverage / 0.8, 1) ** 2 * np.clip(self.skill / 0.4, 0.1, 1))

    def _inputs(self, tokens: Array) -> Array:
        return unit(self.model.embeddings[tokens] - self._centre)

    def _map(self, inputs: Array, own: Array) -> Array:
        """As if row own[i] had been left out of the regression."""
        at = np.searchsorted(self._shared, own) % len(self._shared)
        left_out = self._inputs(self._tokens[at]) * (self._shared[at] == own)[:, None]
        solved, other = inputs @ self._inverse, left_out @ self._inverse
        solved += (
            other * (dots(other, inputs) / np.maximum(1 - dots(other, left_out), 1e-6))[:, None]
        )
        return solved @ self._sums - dots(solved, left_out)[:, None] * self._targets[at]

    def read(self, passages: Sequence[Sequence[tuple[str, str]]], own: Array) -> tuple[Array, ...]:
        """For each word: the mean of its expected tokens as a vector, those, and their shares."""
        tokens, odds = self.model.fill(
            [p for each in passages for p in each], self.weights, _TOKENS
        )
        odds /= np.maximum(odds.sum(axis=1, keepdims=True), 1e-30)
        most = max(max(map(len, passages)), 1) * tokens.shape[1]
        found, shares = np.zeros((len(own), most), np.int64), np.zeros((len(own), most), np.float32)
        means, start = np.zeros((len(own), len(self._centre)), np.float32), 0
        for i, each in enumerate(passages):
            some, start = slice(start, start + len(each)), start + len(each)
            size = tokens[some].size
            found[i, :size], shares[i, :size] = tokens[some].ravel(), odds[some].ravel()
            shares[i] /= max(len(each), 1)
            means[i] = shares[i, :size] @ self._inputs(found[i, :size])
        return self._map(means, own), found, shares


@dataclass(frozen=True)
class Encoder(Source):
    """Two views: the mean of the expected words, and what is distinct in it."""

    name = "encoder"
    optional = True
    model: str = ""  # a name on the hub, or a folder
    revision: str = ""
    radius: int = 24  # words on either side
    occurrences: int = 8  # that it reads of a word, at most
    smoothing: float = 1e-5  # a word that makes up this share of the text counts half
    penalty: float = 0.3  # of the regression, as a share of the mean eigenvalue
    crowding: float = 2  # see `Crowd.damp`
    weight: float = 1.5  # beside 1 for the rest, where no text has shown a better one

    @classmethod
    def open(cls, name: str, space: Space) -> "Encoder":
        """Load a model as it is now, and check that it suits the vectors."""
        from .. import language_model

        if os.path.isdir(folder := os.path.expanduser(name)):
            name = os.path.abspath(folder)
        source = cls(name, language_model.revision_of(name))
        source.bridge(space)
        return source

    def bridge(self, space: Space) -> Bridge:
        from .. import language_model

        if self not in space.derived:
            model = language_model.load(self.model, self.revision)
            space.derived[self] = Bridge(model, space, self)
        return space.derived[self]

    def read(self, clues: Clues) -> Reading:
        space, queries = clues.space, clues.queries
        bridge = self.bridge(space)
        passages = [list(self._passages(space, queries, i)) for i in range(len(queries.own))]
        means, tokens, shares = bridge.read(passages, queries.own)
        means = clues.typical.apart(means)
        distinct = unit(space.crowd.damp(means, queries.own, self.crowding))
        views = {"expected": unit(means), "distinct": distinct}
        signals = {"length": np.log(np.maximum(row_norms(means), 1e-3)) + 2}
        weight, rows = self.weight * bridge.trust, bridge.rows[tokens]
        return Reading(
            views,
            signals,
            unfitted={"expected": weight},
            corrections={} if "encoder mixer" in clues.fit else dict.fromkeys(views, weight / 2),
            words=(np.maximum(rows, 0), shares * (rows >= 0) * (rows != queries.own[:, None])),
        )

    def _passages(self, space: Space, queries: Queries, i: int) -> Iterator[tuple[str, str]]:
        """The text before and after some evenly spaced occurrences, without other mentions."""
        ids, places, bounds = queries.contexts
        count = int(bounds[i + 1] - bounds[i])
        chosen = {n * count // self.occurrences for n in range(self.occurrences if count else 0)}
        if queries.texts is None:
            for start, slot, end in places[[bounds[i] + n for n in sorted(chosen)]].tolist():
                sides = ids[start:slot][-self.radius :], ids[slot + 1 : end][: self.radius]
                before, after = (" ".join(str(space.words[w]) for w in s if w >= 0) for s in sides)
                yield before.replace("_", " "), " " + after.replace("_", " ")
            return
        mentions = ((pieces, at) for pieces in queries.texts[i] for at in range(1, len(pieces)))
        for n, (pieces, at) in enumerate(mentions):
            if n in chosen:
                before = "".join(pieces[max(at - self.radius, 0) : at])[-_CHARACTERS:]
                after = "".join(pieces[at : at + self.radius])[:_CHARACTERS]
                before = " ".join(before.split()[-self.radius :])
                yield before, " " * after.startswith(" ") + " ".join(after.split()[: self.radius])
