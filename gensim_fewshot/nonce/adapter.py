"""The adapter: a network from context features to a word's vector, fitted on few-shot episodes."""

import copy
from collections.abc import Container
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from .._util.progress import progress_bar
from .._util.threads import parallel, slices
from ..corpus.contexts import Contexts
from . import features, network, slots
from .network import Weights
from .parts import Fit, Part
from .settings import AdapterSettings
from .space import BATCH, Space
from .study import Episodes

_PARTS = 4  # of a full batch; smaller products would be slower


class _Inputs:
    """Makes the network's inputs, for contexts whose ids point into `rows`."""

    def __init__(
        self, weights: Weights, blocks: Container[str], fit: Fit, space: Space, rows: Array
    ) -> None:
        self.weights, self.blocks = weights, blocks
        self.words = features.lexicon(weights, space, rows)
        self._slots = slots.Reader(fit, space, rows) if "slots" in blocks else None

    def __call__(self, contexts: Contexts, own: Array) -> tuple[Array, features.Pooled]:
        more = [self._slots.read(contexts, own)] if self._slots else []
        return features.extract(self.weights, self.words, contexts, self.blocks, *more)

    def in_parts(self, contexts: Contexts, own: Array) -> Array:
        """The inputs alone, for many groups."""

        def some(part: slice) -> Array:
            return self(contexts.select(np.arange(part.start, part.stop)), own[part])[0]

        return np.concatenate(parallel(some, slices(len(own), BATCH)))


def guess(fit: Fit, space: Space, contexts: Contexts, own: Array) -> Array:
    """A vector for each group of occurrences. Its length tells how sure the adapter is."""
    part, (rows, local) = fit["adapter"], space.compact(contexts)
    inputs, _ = _Inputs(part.arrays, part.settings["blocks"], fit, space, rows)(local, own)
    guesses = network.forward(part.arrays, inputs)[0]
    return guesses @ part.arrays["basis"] if "basis" in part.arrays else guesses


def learn(fit: Fit, space: Space, episodes: Episodes, rivals: Array, count: int) -> Part:
    """Train on about `count` episodes, from the fit's adapter or else from a ridge regression.

    `rivals` holds unit vectors of the words that a guess must not be mistaken for.
    """
    random, start, typical = episodes.random, fit.get("adapter"), space.crowd.overall
    settings = AdapterSettings(**start.settings) if start else episodes.settings.adapter
    weights = copy.deepcopy(start.arrays) if start else features.new_weights(space)
    width = weights["whitener"].shape[1]

    def narrowed(vectors: Array) -> Array:
        return vectors @ weights["basis"].T if "basis" in weights else vectors

    if "basis" in weights:
        typical, rivals = (
            typical._replace(direction=unit(narrowed(typical.direction))),
            narrowed(rivals),
        )
    rows, local = space.compact(episodes.contexts)
    extract = _Inputs(weights, settings.blocks, fit, space, rows)
    episodes = replace(episodes, contexts=local)
    if start is None:
        targets, contexts = episodes.draw(min(count // 2, 100 * width))
        inputs = extract.in_parts(contexts, targets)
        penalty = 8 * inputs.shape[1] / len(inputs) ** 1.25
        distinct = typical.apart(narrowed(unit(space.rows(targets)))) / typical.sine
        direct = network.ridge(inputs, distinct, penalty)
        units = min(max(count // settings.episodes_per_unit, 16), settings.max_hidden)
        weights |= network.new_layers(direct, units, 0.4, random)
        del inputs

    batch = int(np.clip(count // 300, 64, 512))
    steps = max(count // batch, 1)
    rate = settings.rate * min(1, steps / 300) ** 0.5
    rates = {"direct": rate, "inner": settings.inner_pace * rate, "outer": rate / 3}
    rates |= dict.fromkeys(features.ATTENTION, settings.attention_pace * rate)
    adam = network.Adam(weights, rates, steps)
    contest = network.Contest(rivals, 2 * batch, typical, random)
    attended = features.ATTENDED * width
    # The cuts do not depend on the number of threads, so neither does the result.
    parts = slices(batch, -(-batch // (_PARTS if batch >= 400 else 1 + (batch >= 200))))

    def descend(
        targets: Array, contexts: Contexts, truths: Array, others: Any, part: slice
    ) -> tuple[Weights, Array]:
        """The gradients from part of a batch, and its guesses."""
        contexts = contexts.select(np.arange(part.start, part.stop))
        inputs, pooled = extract(contexts, targets[part])
        guesses, hidden = network.forward(weights, inputs)
        slopes = network.contrast(guesses, truths[part], others[0], others[1], typical)
        gradients, slopes = network.backward(weights, inputs, hidden, slopes, attended)
        return gradients | features.backward(weights, extract.words, pooled, slopes), guesses

    for _ in progress_bar(range(steps), "fitting", steps):
        targets, contexts = episodes.draw(batch)
        truths = narrowed(unit(space.rows(targets)))
        task = partial(descend, targets, contexts, truths, contest.rivals(truths))
        (gradients, guesses), *rest = parallel(task, parts)
        for name in gradients:
            for more, _ in rest:
                gradients[name] += more[name]
        contest.note(guesses)
        adam.step(gradients)
    for name, old in start.arrays.items() if start else ():
        weights[name] = settings.refinement * weights[name] + (1 - settings.refinement) * old
    recalled = slots.BLOCKS if "slots" in settings.blocks else ()
    return Part("adapter", weights, asdict(settings), (*features.INPUTS, *recalled))
