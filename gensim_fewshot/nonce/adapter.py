"""The adapter: a network from context features to a word's vector, fitted on few-shot episodes."""

import copy
from dataclasses import asdict, replace

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from .._util.progress import progress_bar
from ..corpus.contexts import Contexts
from . import features, network
from .parts import Part
from .settings import AdapterSettings
from .space import Space
from .study import Episodes


def guess(part: Part, space: Space, contexts: Contexts) -> Array:
    """A vector for each group of occurrences. Its length tells how sure the adapter is."""
    rows, local = space.compact(contexts)
    words = features.lexicon(part.arrays, space, rows)
    inputs, _ = features.extract(part.arrays, words, local, part.settings["blocks"])
    return network.forward(part.arrays, inputs)[0]


def learn(space: Space, episodes: Episodes, rivals: Array, count: int, start: Part | None) -> Part:
    """Train on about `count` episodes, from `start` or else from a ridge regression.

    `rivals` holds unit vectors of the words that a guess must not be mistaken for.
    """
    random, width = episodes.random, space.vectors.shape[1]
    settings = AdapterSettings(**start.settings) if start else episodes.settings.adapter
    weights = copy.deepcopy(start.arrays) if start else features.new_weights(space)
    rows, local = space.compact(episodes.contexts)
    words, episodes = features.lexicon(weights, space, rows), replace(episodes, contexts=local)
    if start is None:
        targets, contexts = episodes.draw(min(count // 2, 100 * width))
        inputs, _ = features.extract(weights, words, contexts, settings.blocks)
        penalty = 8 * inputs.shape[1] / len(inputs) ** 1.25
        direct = network.ridge(inputs, unit(space.rows(targets)), penalty)
        units = min(max(count // settings.episodes_per_unit, 16), settings.max_hidden)
        weights |= network.new_layers(direct, units, 0.4, random)

    batch = int(np.clip(count // 300, 64, 512))
    steps = max(count // batch, 1)
    rate = settings.rate * min(1, steps / 300) ** 0.5
    rates = {"direct": rate, "inner": settings.inner_pace * rate, "outer": rate / 3}
    rates |= dict.fromkeys(features.ATTENTION, settings.attention_pace * rate)
    adam, others = network.Adam(weights, rates, steps), network.Rivals(rivals, 2 * batch, random)
    attended = features.ATTENDED * width
    for _ in progress_bar(range(steps), "fitting", steps):
        targets, contexts = episodes.draw(batch)
        inputs, sums = features.extract(weights, words, contexts, settings.blocks)
        guesses, hidden = network.forward(weights, inputs)
        slopes = network.contrast(guesses, unit(space.rows(targets)), others.against(guesses))
        gradients, slopes = network.backward(weights, inputs, hidden, slopes, attended)
        adam.step(gradients | features.backward(weights, words, contexts, sums, slopes))
    for name, old in start.arrays.items() if start else ():
        weights[name] = settings.refinement * weights[name] + (1 - settings.refinement) * old
    return Part("adapter", weights, asdict(settings), (*features.BLOCKS, *features.SCALARS))
