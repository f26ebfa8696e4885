"""Weigh the views of a word against each other, case by case, and say how sure the result is."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from .._util.jit import Array
from .._util.linalg import blend, dots, row_norms
from . import network
from .evidence import Evidence
from .parts import Fit, Part
from .study import Study


def mix(fit: Fit, evidence: Evidence) -> Array:
    """Each view's weight in the guess."""
    shares, part = np.zeros(evidence.vectors.shape[:2], np.float32), fit.get("mixer")
    if part is not None:
        places = [evidence.views.index(name) for name in part.outputs]
        shares[:, places] = network.forward(part.arrays, evidence.select(*part.inputs))[0]
        shares /= np.maximum(row_norms(blend(shares, evidence.vectors)), 1e-6)[:, None]
    for source, reading in evidence.readings.items():
        own: Mapping[str, Array | float] = reading.corrections if part else reading.unfitted
        for name, weights in own.items():
            shares[:, evidence.views.index(f"{source}.{name}")] += weights
    return shares


def combine(fit: Fit, evidence: Evidence) -> Array:
    return blend(mix(fit, evidence) * evidence.usable[:, None], evidence.vectors)


def learn(study: Study, evidence: Evidence, truths: Array, rivals: Array) -> Part:
    """Learn the mix on words that the adapter has not seen."""
    random, size = study.random, study.settings.mixer_hidden
    direct = np.zeros((len(evidence.signals), len(evidence.views)), np.float32)
    direct[evidence.signals.index("constant"), evidence.views.index("adapter")] = 1  # at first
    weights = network.new_layers(direct, size, 0.3, random)
    batch = int(np.clip(len(truths) // 16, 32, 256))
    steps = min(8 * len(truths) // batch, 600) + 1
    adam = network.Adam(weights, {"direct": 0.01, "inner": 0.02, "outer": 0.01}, steps)
    others = network.Rivals(rivals, 5 * batch, random)
    for _ in range(steps):
        picks = random.integers(len(truths), size=batch)
        signals, views = evidence.numbers[picks], evidence.vectors[picks]
        pull = evidence.pull[picks]
        shares, hidden = network.forward(weights, signals)
        guesses = blend(shares, views)
        slopes = network.contrast(guesses, truths[picks], others.against(guesses), pull)
        adam.step(network.backward(weights, signals, hidden, dots(views, slopes[:, None]))[0])
    return Part("mixer", weights, {"hidden": size}, (*evidence.signals,), (*evidence.views,))


def calibrate(signals: Array, hits: Array) -> Array:
    """Logistic regression, by Newton's method. All but the intercept is shrunk a little."""
    signals, coefficients = signals.astype(np.float64), np.zeros(signals.shape[1])
    penalty = np.diag([0.05] + [1.0] * (len(coefficients) - 1))
    for _ in range(12):
        chances = expit(signals @ coefficients)
        curvature = (signals.T * (chances * (1 - chances))) @ signals + penalty
        slopes = signals.T @ (hits - chances) - penalty @ coefficients
        coefficients += np.linalg.solve(curvature, slopes)
    return coefficients


def confidence(part: Part, evidence: Evidence) -> Array:
    return expit(evidence.select(*part.inputs) @ part.arrays["coefficients"])
