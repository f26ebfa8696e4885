"""The one gradient step that every objective uses: a few input rows against six output rows.

Each output has a signed rate. With score = input . output, a rate r > 0 ascends
r * log sigmoid(score), a rate r < 0 ascends |r| * log sigmoid(-score), and 0 marks an empty place.
Rows are padded with zeros to whole cache lines, so no loop has a remainder.
"""

import math
from typing import Any

from .._util.jit import Array, helper
from .simd import LANES, advance, load, spread, store, totals

LIMIT = 6.0  # as in gensim, a score this large gets no gradient; high rates diverge otherwise
OUTPUTS = 6  # gensim's default is one positive and five negatives; twelve sums fit AVX2's registers
MAX_INPUTS = 12
MAX_PUSH = 0.31  # the rate times the inputs of a step: all twelve fit at gensim's default rate


@helper
def inputs_per_step(alpha: float) -> int:
    """A step scores all its inputs before it moves an output, so too many would overshoot."""
    return max(int(MAX_PUSH / max(alpha, MAX_PUSH / (MAX_INPUTS + 0.5))), 1)


@helper
def tanh(x: Any) -> Any:
    """A Padé approximation, within 1e-5 for scores inside the limit, and finite beyond it."""
    square = min(x * x, LIMIT**2)
    above = ((square + 378.0) * square + 17325.0) * square + 135135.0
    under = ((square * 28.0 + 3150.0) * square + 62370.0) * square + 135135.0
    return x * above / under


@helper
def score(inputs: Array, rows: Array, outputs: Array, picks: Any, scores: Array) -> None:
    """scores = inputs[rows] @ outputs[picks].T"""
    for i in range(len(rows)):
        s0 = s1 = s2 = s3 = s4 = s5 = spread(0.0)
        column = 0
        while column < inputs.shape[1]:
            x = load(inputs, rows[i], column)
            s0 = s0 + x * load(outputs, picks[0], column)
            s1 = s1 + x * load(outputs, picks[1], column)
            s2 = s2 + x * load(outputs, picks[2], column)
            s3 = s3 + x * load(outputs, picks[3], column)
            s4 = s4 + x * load(outputs, picks[4], column)
            s5 = s5 + x * load(outputs, picks[5], column)
            column = advance(column, LANES)
        store(scores, i, 0, totals((s0, s1, s2, s3, s4, s5)))


@helper
def log_loss(scores: Array, count: int, rates: Array, block: int) -> float:
    """The loss that a step descends, times the learning rate."""
    loss = 0.0
    for i in range(count):
        j = 0
        while j < OUTPUTS:
            rate = rates[block, j]
            margin = scores[i, j] if rate > 0 else -scores[i, j]
            loss += abs(rate) * (math.log1p(math.exp(-abs(margin))) + max(-margin, 0.0))
            j = advance(j, 1)
    return loss


@helper
def differentiate(scores: Array, count: int, rates: Array, block: int) -> None:
    """Replace each score by its slope, |rate| * (label - sigmoid(score))."""
    half = load(rates, block, 0) * 0.5
    size = max(half, 0.0 - half)
    i = 0
    while i < count:
        x = load(scores, i, 0)
        within = min(max((LIMIT - max(x, 0.0 - x)) * 1e9, 0.0), 1.0)
        store(scores, i, 0, (half - size * tanh(x * 0.5)) * within)
        i = advance(i, 1)


@helper
def update(
    inputs: Array,
    rows: Array,
    locks: Array,
    outputs: Array,
    picks: Any,
    slopes: Array,
    in_turn: bool,
) -> None:
    """Move both sides.

    With `in_turn`, each input meets the outputs as the inputs before it have left them, as in
    gensim. That draws the inputs of a window towards each other.
    """
    column = 0
    while column < inputs.shape[1]:
        b0, b1 = load(outputs, picks[0], column), load(outputs, picks[1], column)
        b2, b3 = load(outputs, picks[2], column), load(outputs, picks[3], column)
        b4, b5 = load(outputs, picks[4], column), load(outputs, picks[5], column)
        o0, o1, o2, o3, o4, o5 = b0, b1, b2, b3, b4, b5
        i = 0
        while i < len(rows):
            x = load(inputs, rows[i], column)
            g0, g1, g2 = slopes[i, 0], slopes[i, 1], slopes[i, 2]
            g3, g4, g5 = slopes[i, 3], slopes[i, 4], slopes[i, 5]
            if in_turn:
                change = (o0 * g0 + o1 * g1 + o2 * g2) + (o3 * g3 + o4 * g4 + o5 * g5)
            else:
                change = (b0 * g0 + b1 * g1 + b2 * g2) + (b3 * g3 + b4 * g4 + b5 * g5)
            store(inputs, rows[i], column, x + change * locks[i])
            o0, o1, o2 = o0 + x * g0, o1 + x * g1, o2 + x * g2
            o3, o4, o5 = o3 + x * g3, o4 + x * g4, o5 + x * g5
            i = advance(i, 1)
        # Added to a fresh load, because two picks may be the same row.
        store(outputs, picks[0], column, o0 + (load(outputs, picks[0], column) - b0))
        store(outputs, picks[1], column, o1 + (load(outputs, picks[1], column) - b1))
        store(outputs, picks[2], column, o2 + (load(outputs, picks[2], column) - b2))
        store(outputs, picks[3], column, o3 + (load(outputs, picks[3], column) - b3))
        store(outputs, picks[4], column, o4 + (load(outputs, picks[4], column) - b4))
        store(outputs, picks[5], column, o5 + (load(outputs, picks[5], column) - b5))
        column = advance(column, LANES)
