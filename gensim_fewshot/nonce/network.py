"""The little machine learning that fitting needs: one hidden layer, one loss, and Adam."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._util.jit import Array, kernel
from .._util.linalg import dots, row_norms
from .._util.threads import parallel, slices
from .typical import Typical

Weights = dict[str, Array]

SHARPNESS = 26  # on the cosines. More gains rank, but then fewer words find the guess.
_STANDS_FOR = 50  # words of the vocabulary, for each sampled rival
_EARLIER_GUESSES = 48


def ridge(inputs: Array, targets: Array, penalty: float) -> Array:
    """Least squares, with a penalty given as a share of the mean eigenvalue."""
    parts = np.array_split(inputs, 4 if inputs.shape[1] < 2048 else 1)  # each takes a whole matrix
    gram: Any = np.sum(parallel(lambda part: part.T @ part, parts), axis=0, dtype=np.float64)
    gram[np.diag_indices_from(gram)] += penalty * gram.diagonal().mean() + 1e-20
    return np.ascontiguousarray(np.linalg.solve(gram, inputs.T @ targets), np.float32)


def new_layers(direct: Array, hidden: int, scale: float, random: np.random.Generator) -> Weights:
    """A network that starts out as the linear map `direct`."""
    inner = scale * random.standard_normal((len(direct), hidden), np.float32)
    outer = np.zeros((hidden, direct.shape[1]), np.float32)
    return {"direct": direct, "inner": inner, "outer": outer}


def forward(weights: Weights, inputs: Array) -> tuple[Array, Array]:
    """Return the outputs, and the hidden layer that `backward` needs."""
    hidden = np.maximum(inputs @ weights["inner"], 0)
    return inputs @ weights["direct"] + hidden @ weights["outer"], hidden


def backward(
    weights: Weights, inputs: Array, hidden: Array, slopes: Array, wanted: int = 0
) -> tuple[Weights, Array]:
    """From the outputs' gradient: the weights', and that of the first `wanted` inputs."""
    inside = (slopes @ weights["outer"].T) * (hidden > 0)
    gradients = {"direct": inputs.T @ slopes, "inner": inputs.T @ inside}
    gradients["outer"] = hidden.T @ slopes
    return gradients, slopes @ weights["direct"][:wanted].T + inside @ weights["inner"][:wanted].T


class Contest:
    """The loss. Each guess, once it has the typical direction, must rank its own word first.

    It is the cross-entropy of a softmax over cosines to the vocabulary, which is estimated from a
    sample: the batch's other truths, and `count` of the unit vectors `known`. Some guesses of the
    batch before are rivals too, or added words would become each other's nearest neighbours.
    """

    def __init__(
        self, known: Array, count: int, typical: Typical, random: np.random.Generator
    ) -> None:
        self.known, self.count, self.typical, self.random = known, count, typical, random
        self._earlier = known[:0]

    def slopes(self, guesses: Array, truths: Array) -> Array:
        rivals = self.rivals(truths)
        self.note(guesses)

        def slopes(part: slice) -> Array:
            return contrast(guesses[part], truths[part], *rivals, self.typical)

        return np.concatenate(parallel(slopes, slices(len(guesses), 128)))

    def rivals(self, truths: Array) -> tuple[Array, Array]:
        """Those for one batch, and their weights."""
        sample = self.known[self.random.integers(len(self.known), size=self.count)]
        rivals = np.concatenate([truths, self._earlier, sample])
        weights = np.ones(len(rivals), np.float32)
        weights[-self.count :] = _STANDS_FOR
        return rivals, weights

    def note(self, guesses: Array) -> None:
        self._earlier = self.typical.place(guesses[:_EARLIER_GUESSES])


def contrast(
    guesses: Array, truths: Array, rivals: Array, weights: Array, typical: Typical
) -> Array:
    """That loss's gradient. The truths are among the `rivals`, which have `weights`."""
    apart = typical.apart(guesses)
    norms = np.maximum(row_norms(apart), 1e-6)[:, None]
    # Where all vectors are much alike, so are their cosines.
    sharpness = np.float32(SHARPNESS) / typical.sine**2
    odds = (sharpness * typical.place(guesses)) @ rivals.T
    _weigh(odds, odds.max(axis=1), weights, totals := np.empty_like(odds[:, 0]))
    expected = odds @ rivals / totals[:, None]
    slopes = typical.apart(sharpness * typical.sine * (expected - truths))
    return (slopes - dots(slopes, apart)[:, None] * apart / norms**2) / norms


@kernel
def _weigh(scores: Array, tops: Array, weights: Array, totals: Array) -> None:
    """Replace each score by its weight times exp(score - top), and sum the rows, in one pass."""
    for i in range(len(scores)):
        row, total = scores[i], np.float32(0)
        for j in range(len(row)):
            # Any less would give slow subnormals. A series and six squarings can be vectorised.
            x, odds = max(row[j] - tops[i], np.float32(-40)) / np.float32(64), np.float32(1)
            for n in range(5, 0, -1):
                odds = np.float32(1) + odds * x / np.float32(n)
            for _ in range(6):
                odds *= odds
            row[j] = odds * weights[j]
            total += odds * weights[j]
        totals[i] = total


class Adam:
    """Updates weights in place, at rates that warm up and then fall to zero."""

    def __init__(self, weights: Weights, rates: Mapping[str, float], steps: int) -> None:
        self.weights, self.rates, self.steps, self.done = weights, rates, steps, 0
        self.moments = {name: np.zeros((2, weights[name].size), np.float32) for name in rates}

    def step(self, gradients: Weights) -> None:
        share = min(1, (self.done + 1) / min(20, self.steps / 4)) * (1 - self.done / self.steps)
        self.done += 1
        share *= np.sqrt(1 - 0.99**self.done) / (1 - 0.9**self.done)
        for name, rate in self.rates.items():
            flat = self.weights[name].reshape(-1)
            means, squares = self.moments[name]
            _adam(flat, gradients[name].reshape(-1), means, squares, np.float32(rate * share))


@kernel
def _adam(weights: Array, gradients: Array, means: Array, squares: Array, rate: np.float32) -> None:
    for i in range(len(weights)):
        slope = gradients[i] + np.float32(1e-15)  # keeps idle moments out of the slow subnormals
        means[i] += np.float32(0.1) * (slope - means[i])
        squares[i] += np.float32(0.01) * (slope * slope - squares[i])
        weights[i] -= rate * means[i] / (np.sqrt(squares[i]) + np.float32(1e-6))
