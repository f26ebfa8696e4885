"""The one gradient step that every objective uses: a few input rows against six output rows.

Each output has a signed rate. With score = input . output, a rate r > 0 ascends
r * log sigmoid(score), a rate r < 0 ascends |r| * log sigmoid(-score), and 0 marks an empty place.
Rows are padded with zeros to whole registers, so no loop has a remainder.
"""

import math
from typing import Any

from .._util.jit import Array, helper
from .._util.simd import LANES, advance, load, spread, store, totals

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
    # Each branch is compiled with its own constants, and so keeps its loop in registers.
    if len(rows) == 1:
        _update(inputs, rows, 1, locks, outputs, picks, slopes, False)
    elif in_turn:
        _update(inputs, rows, len(rows), locks, outputs, picks, slopes, True)
    else:
        _update(inputs, rows, len(rows), locks, outputs, picks, slopes, False)


@helper
def _meet(x: Any, slope: Any, output: Any, moved: Any, change: Any, in_turn: bool) -> Any:
    """How far an output has moved, and how far the input `x` will, once they have met."""
    return moved + x * slope, change + (moved if in_turn else output) * slope


@helper
def _update(
    inputs: Array,
    rows: Array,
    count: int,
    locks: Array,
    outputs: Array,
    picks: Any,
    slopes: Array,
    in_turn: bool,
) -> None:
    zero, column = spread(-0.0), 0  # unlike 0.0, adding this compiles to nothing
    while column < inputs.shape[1]:
        b0, b1 = load(outputs, picks[0], column), load(outputs, picks[1], column)
        b2, b3 = load(outputs, picks[2], column), load(outputs, picks[3], column)
        b4, b5 = load(outputs, picks[4], column), load(outputs, picks[5], column)
        m0 = m1 = m2 = m3 = m4 = m5 = zero
        if in_turn:
            m0, m1, m2, m3, m4, m5 = b0, b1, b2, b3, b4, b5
        i = 0
        while True:
            x = load(inputs, rows[i], column)
            m0, even = _meet(x, slopes[i, 0], b0, m0, zero, in_turn)
            m1, odd = _meet(x, slopes[i, 1], b1, m1, zero, in_turn)
            m2, even = _meet(x, slopes[i, 2], b2, m2, even, in_turn)
            m3, odd = _meet(x, slopes[i, 3], b3, m3, odd, in_turn)
            m4, even = _meet(x, slopes[i, 4], b4, m4, even, in_turn)
            m5, odd = _meet(x, slopes[i, 5], b5, m5, odd, in_turn)
            store(inputs, rows[i], column, x + (even + odd) * locks[i])
            i = advance(i, 1)
            if count == 1 or i == count:
                break
        if in_turn:
            m0, m1, m2, m3, m4, m5 = m0 - b0, m1 - b1, m2 - b2, m3 - b3, m4 - b4, m5 - b5
        # Added to a fresh load, because two picks may be the same row.
        store(outputs, picks[0], column, m0 + load(outputs, picks[0], column))
        store(outputs, picks[1], column, m1 + load(outputs, picks[1], column))
        store(outputs, picks[2], column, m2 + load(outputs, picks[2], column))
        store(outputs, picks[3], column, m3 + load(outputs, picks[3], column))
        store(outputs, picks[4], column, m4 + load(outputs, picks[4], column))
        store(outputs, picks[5], column, m5 + load(outputs, picks[5], column))
        column = advance(column, LANES)
