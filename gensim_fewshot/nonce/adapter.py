"""The adapter: a network from context features to a word's vector, fitted on few-shot episodes."""

from dataclasses import dataclass, replace

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from .._util.progress import progress_bar
from ..corpus.contexts import Contexts
from . import features, network
from .network import Weights
from .space import Space

SHOTS = (1, 1, 1, 2, 2, 3, 4, 4, 8, 16)  # an episode's number of sentences is drawn from these
RATE = 3e-3


@dataclass
class Episodes:
    """Draws tasks of the kind that users set: a few occurrences of a word, and the word's row."""

    contexts: Contexts
    rows: Array
    chances: Array
    random: np.random.Generator

    def draw(self, count: int) -> tuple[Array, Contexts]:
        total = self.chances.cumsum()
        rows = self.rows[np.searchsorted(total, self.random.random(count) * total[-1])]
        return rows, self.contexts.draw(rows, self.random.choice(SHOTS, count), self.random)


def guess(weights: Weights, space: Space, contexts: Contexts) -> Array:
    """A vector for each group of occurrences. Its length tells how sure the adapter is."""
    rows, local = space.compact(contexts)
    inputs, _ = features.extract(weights, features.lexicon(weights, space, rows), local)
    return network.forward(weights, inputs)[0]


def fit(
    space: Space, episodes: Episodes, rivals: Array, count: int, start: Weights | None
) -> Weights:
    """Train on about `count` episodes, from the weights in `start` or else from a ridge regression.

    `rivals` holds unit vectors of the words that a guess must not be mistaken for.
    """
    random, width = episodes.random, space.vectors.shape[1]
    weights = {
        name: np.array(value) for name, value in (start or features.new_weights(space)).items()
    }
    rows, local = space.compact(episodes.contexts)
    words, episodes = features.lexicon(weights, space, rows), replace(episodes, contexts=local)
    batch = int(np.clip(count // 300, 64, 512))
    if start is None:
        targets, contexts = episodes.draw(min(count // 2, 100 * width))
        inputs, _ = features.extract(weights, words, contexts)
        direct = network.ridge(
            inputs, unit(space.rows(targets)), 8 * inputs.shape[1] / len(inputs) ** 1.25
        )
        weights |= network.new_layers(direct, int(np.clip(count // 1000, 16, 512)), 0.4, random)

    steps = max(count // batch, 1)
    rate = RATE * min(1, steps / 300) ** 0.5
    rates = {"direct": rate, "inner": 15 * rate, "outer": rate / 3}
    adam = network.Adam(weights, rates | dict.fromkeys(features.ATTENTION, 10 * rate), steps)
    others = network.Rivals(rivals, 2 * batch, random)
    for _ in progress_bar(range(steps), "fitting", steps):
        targets, contexts = episodes.draw(batch)
        inputs, sums = features.extract(weights, words, contexts)
        guesses, hidden = network.forward(weights, inputs)
        slopes = network.contrast(guesses, unit(space.rows(targets)), others.against(guesses))
        gradients, slopes = network.backward(
            weights, inputs, hidden, slopes, features.ATTENDED * width
        )
        adam.step(gradients | features.backward(weights, words, contexts, sums, slopes))
    if start is None:
        return weights
    # Halfway keeps most of what this text teaches, and most of what the earlier one did.
    return {name: (weights[name] + start[name]) / 2 for name in weights}
