"""Weigh the views of a word against each other, case by case."""

import numpy as np

from .._util.jit import Array
from .._util.linalg import blend, dots, row_norms, unit
from . import network
from .evidence import Evidence
from .evidence.affixes import spell
from .parts import Fit, Part
from .space import Queries, Space
from .study import Study

HINT = 0.7  # its weight beside one sentence; with WordNet's siblings as hints, nearest the truth
_STEPS = 1_000  # at most


def mix(fit: Fit, evidence: Evidence) -> Array:
    """Each view's weight in the guess."""
    shares, part = np.zeros(evidence.vectors.shape[:2], np.float32), fit.in_use("mixer")
    if part is not None:
        places = [evidence.views.index(name) for name in part.outputs]
        shares[:, places] = network.forward(part.arrays, evidence.select(*part.inputs))[0]
        shares /= np.maximum(row_norms(blend(shares, evidence.vectors)), 1e-6)[:, None]
    else:
        shares[:, evidence.views.index("adapter")] = 1
    for source, reading in evidence.readings.items():
        for name, weights in (reading.corrections if part else reading.unfitted).items():
            shares[:, evidence.views.index(f"{source}.{name}")] += weights
    return shares


def combine(space: Space, fit: Fit, queries: Queries, evidence: Evidence | None) -> Array:
    """The guesses, of unit length; zero for a word of which nothing is known.

    A word without sentences goes by its spelling. If no word has any, no `evidence` is needed.
    """
    if evidence is None:
        guesses = np.zeros((len(queries.own), space.vectors.shape[1]), np.float32)
        typical = space.crowd.typical(queries.own)
    else:
        guesses = blend(mix(fit, evidence) * evidence.usable[:, None], evidence.vectors)
        typical = evidence.typical
        if "typical" in fit and "mixer" not in fit:  # a mixer has learned to do as much
            guesses = space.crowd.damp(guesses, queries.own, fit["typical"].settings["crowding"])
    bare = np.flatnonzero(queries.contexts.sizes == 0)
    if any(queries.spellings[i] is not None for i in bare.tolist()):
        guesses[bare] = spell(space, fit, queries, bare)
    if queries.hints is not None:
        weights = HINT * np.clip(queries.contexts.sizes, 1, 16, dtype=np.float32)[:, None] ** -0.25
        guesses = unit(typical.apart(guesses)) + weights * unit(typical.apart(queries.hints))
    return typical.place(guesses)


def learn(
    study: Study, evidence: Evidence, truths: Array, rivals: Array, start: Part | None = None
) -> Part:
    """Learn the mix on words that the adapter has not seen. `start` may know fewer sources."""
    random, size = study.random, study.settings.mixer_hidden
    direct = np.zeros((len(evidence.signals), len(evidence.views)), np.float32)
    weights = network.new_layers(direct, size, 0.3, random)
    if start is None:
        direct[evidence.signals.index("constant"), evidence.views.index("adapter")] = 1
    else:
        inputs = [evidence.signals.index(name) for name in start.inputs]
        outputs = [evidence.views.index(name) for name in start.outputs]
        weights["inner"][:] = 0
        direct[np.ix_(inputs, outputs)] = start.arrays["direct"]
        weights["inner"][inputs] = start.arrays["inner"]
        weights["outer"][:, outputs] = start.arrays["outer"]
    batch = int(np.clip(len(truths) // 16, 32, 256))
    steps = min(8 * len(truths) // batch, _STEPS) + 1
    adam = network.Adam(weights, {"direct": 0.01, "inner": 0.02, "outer": 0.01}, steps)
    contest = network.Contest(rivals, 5 * batch, evidence.typical, random)
    for _ in range(steps):
        picks = random.integers(len(truths), size=batch)
        signals, views = evidence.numbers[picks], evidence.vectors[picks]
        shares, hidden = network.forward(weights, signals)
        slopes = contest.slopes(blend(shares, views), truths[picks])
        adam.step(network.backward(weights, signals, hidden, dots(views, slopes[:, None]))[0])
    return Part("mixer", weights, {"hidden": size}, (*evidence.signals,), (*evidence.views,))
