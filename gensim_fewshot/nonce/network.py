"""The little machine learning that fitting needs: one hidden layer, one loss, and Adam."""

from collections.abc import Mapping

import numpy as np

from .._util.jit import Array, kernel
from .._util.linalg import dots, row_norms, unit

Weights = dict[str, Array]

SHARPNESS = 25.0
_EARLIER_GUESSES = 48


def ridge(inputs: Array, targets: Array, penalty: float) -> Array:
    """Least squares, with a penalty given as a share of the mean eigenvalue."""
    gram = (inputs.T @ inputs).astype(np.float64)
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


def contrast(guesses: Array, truths: Array, rivals: Array, pull: Array | float = 0.0) -> Array:
    """The gradient, for each guess, of a loss that wants its unit truth to rank first.

    The loss is the cross-entropy of a softmax over SHARPNESS times the cosines to all truths and
    unit rivals, less the unit guess's dot product with `pull`.
    """
    norms = np.maximum(row_norms(guesses), 1e-6)[:, None]
    units = guesses / norms
    rivals = np.concatenate([truths, rivals])
    odds = np.exp((units * np.float32(SHARPNESS)) @ rivals.T)  # cosines are bounded: no overflow
    slopes = odds @ rivals / odds.sum(axis=1, keepdims=True)
    slopes = SHARPNESS * slopes - SHARPNESS * truths - pull
    return (slopes - dots(slopes, units)[:, None] * units) / norms


class Rivals:
    """Draws the unit vectors that a batch of guesses must not be mistaken for.

    Besides known words, these are some guesses of the batch before. Without them all guesses lean
    the same way, and added words become each other's nearest neighbours.
    """

    def __init__(self, known: Array, count: int, random: np.random.Generator) -> None:
        self.known, self.count, self.random = known, count, random
        self._earlier = known[:0]

    def against(self, guesses: Array) -> Array:
        earlier, self._earlier = self._earlier, unit(guesses[:_EARLIER_GUESSES])
        picks = self.random.integers(len(self.known), size=self.count)
        return np.concatenate([self.known[picks], earlier])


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
