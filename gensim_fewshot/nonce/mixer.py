"""Weigh the sources of a guess against each other, case by case, and say how sure the result is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from .._util.jit import Array
from .._util.linalg import blend, dots, row_norms, softmax, unit
from ..corpus.chunks import offsets
from ..corpus.contexts import Contexts
from . import network
from .network import Weights

# The sources of a guess, in order.
(
    ADAPTER,
    ADDITIVE,  # the centred mean of the context
    LINEAR,  # à la carte's guess
    ECHO,  # the context words that the adapter's guess resembles most
    CLOSEST,  # the memory's values that it resembles most
    VALUES,  # the memory's reads
    KEYS,
    SPELLED,  # words spelled alike
    SPELLED_AND_FITTING,  # the same, favouring those that suit the context
) = SOURCES = range(9)

_OPENING = 1  # the signal for the share of occurrences that open their sentence
ECHO_PENALTY = 1.0  # in the loss, on resembling the example's own words
# How much of the memory's correction to apply, at 1, 4 and 16 sentences. More brings the guess
# closer to a trained vector, and costs some rank; with many sentences there is rank to spare.
CORRECTION = (0.12, 0.27, 0.7)
SMALL_TEXT_CORRECTION = 0.4  # the further share that a fit on 3M tokens needs; none from 50M


class Recall(NamedTuple):
    """Known words that a search found, best first: (n, k) scores and (n, k, d) unit vectors."""

    rows: Array
    scores: Array
    values: Array


class Evidence(NamedTuple):
    """All that is known of n words."""

    sources: Array  # (n, SOURCES, d), each of about unit length, or zero
    signals: Array  # (n, signals): what the mixer judges the sources by
    shots: Array  # the number of occurrences
    likeness: Array  # how alike the spelling matches are, from 0 to 1
    memory: Recall | None = None  # with the scores turned into attention weights
    spelling: Recall | None = None


def gather(
    reads: Sequence[Array],
    contexts: Contexts,
    memory: Recall,
    keys: Array,
    spelling: Recall,
    trust: Array,
) -> Evidence:
    """`reads` are the sources that come from context, and `keys` those of the recalled slots.

    `trust` is from 0 to 1 for each spelling match.
    """
    context, shots = unit(reads[0]), contexts.sizes
    opens = offsets(contexts.places[:, 0] == contexts.places[:, 1])
    opening = np.diff(opens[contexts.bounds]) / np.maximum(shots, 1)
    attention = softmax(10 * memory.scores)
    fits = dots(memory.values, context[:, None]) + np.where(np.isfinite(memory.scores), 0, -np.inf)
    alike = spelling.scores**3 * trust
    agreed = alike * np.exp(6 * dots(spelling.values, context[:, None]))
    alike, agreed = (
        each / np.maximum(each.sum(axis=1, keepdims=True), 1e-20) for each in (alike, agreed)
    )
    sources = np.stack(
        [
            *map(unit, reads),
            blend(softmax(50 * fits), memory.values),
            blend(attention, memory.values),
            blend(attention, keys),
            blend(alike, spelling.values),
            blend(agreed, spelling.values),
        ],
        axis=1,
    )
    signals = np.column_stack(
        [
            np.ones(len(shots)),
            opening,
            np.log(np.clip(shots, 1, 16)) / 2,
            np.clip(np.log(row_norms(reads[0])), -3, 3),
            2 * dots(sources[:, 1:], context[:, None]),
            row_norms(sources[:, CLOSEST:]),
            2 * memory.scores.max(axis=1, initial=0),
            spelling.scores.any(axis=1),
            *(
                2 * dots(weights, each)
                for weights in (alike, agreed)
                for each in (spelling.scores, trust)
            ),
        ]
    )
    return Evidence(
        sources,
        signals.astype(np.float32),
        shots,
        dots(agreed, spelling.scores),
        memory._replace(scores=attention),
        spelling._replace(scores=agreed),
    )


def mix(weights: Weights | None, evidence: Evidence) -> Array:
    """Each source's weight in the guess."""
    sources = evidence.sources
    if weights is None:  # the context, and spelling so far as it is close and suits the context
        shares = np.zeros(sources.shape[:2], np.float32)
        fit = dots(sources[:, ADDITIVE], sources[:, SPELLED_AND_FITTING])
        shares[:, ADDITIVE] = 1
        shares[:, SPELLED_AND_FITTING] = np.clip(5 * evidence.likeness - 2, 0, 1.5) * np.clip(
            5 * fit, 0, 1
        )
        return shares
    shares = network.forward(weights, evidence.signals)[0]
    shares /= np.maximum(row_norms(blend(shares, sources)), 1e-6)[:, None]
    # Trained to rank, the guess lacks what all words of its kind share. The memory knows what that
    # is: its values less its keys, the relation that equation 5 of Sun et al. holds constant.
    correction = np.interp(
        np.log(np.maximum(evidence.shots, 1)), np.log([1, 4, 16]), weights["correction"]
    )
    shares[:, VALUES] += correction
    shares[:, KEYS] -= correction
    return shares


def fit(
    evidence: Evidence, truths: Array, rivals: Array, tokens: int, random: np.random.Generator
) -> Weights:
    """Learn the mix on words that the adapter has not seen."""
    direct = np.zeros((evidence.signals.shape[1], len(SOURCES)), np.float32)
    direct[0, ADAPTER] = 1  # at first, the adapter alone
    weights = network.new_layers(direct, 32, 0.3, random)
    batch = int(np.clip(len(truths) // 16, 32, 256))
    steps = min(8 * len(truths) // batch, 600) + 1
    adam = network.Adam(weights, {"direct": 0.01, "inner": 0.02, "outer": 0.01}, steps)
    others = network.Rivals(rivals, 5 * batch, random)
    for _ in range(steps):
        picks = random.integers(len(truths), size=batch)
        signals, sources = evidence.signals[picks], evidence.sources[picks]
        shares, hidden = network.forward(weights, signals)
        # A sentence that opens with the word may define it, by words of its own kind.
        pull = -ECHO_PENALTY * (1 - signals[:, _OPENING, None]) * sources[:, ECHO]
        guesses = blend(shares, sources)
        slopes = network.contrast(guesses, truths[picks], others.against(guesses), pull)
        adam.step(network.backward(weights, signals, hidden, dots(sources, slopes[:, None]))[0])
    further = np.interp(np.log(tokens), np.log([3e6, 5e7]), [SMALL_TEXT_CORRECTION, 0])
    return weights | {"correction": 1 - (1 - np.array(CORRECTION)) * (1 - further)}


def calibrate(signals: Array, hits: Array) -> Array:
    """Logistic regression, by Newton's method. All but the intercept is shrunk a little."""
    signals, coefficients = signals.astype(np.float64), np.zeros(signals.shape[1])
    penalty = np.diag([0.05] + [1.0] * (len(coefficients) - 1))
    for _ in range(12):
        chances = expit(signals @ coefficients)
        curvature = (signals.T * (chances * (1 - chances))) @ signals + penalty
        coefficients += np.linalg.solve(
            curvature, signals.T @ (hits - chances) - penalty @ coefficients
        )
    return coefficients


def confidence(coefficients: Array, signals: Array) -> Array:
    return expit(signals @ coefficients)
