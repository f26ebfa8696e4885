"""Train on one chunk of ids: plan a run of tokens, apply the plan, and repeat."""

from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array, helper, kernel, scramble
from .._util.padded import fetch
from .._util.simd import LANES, advance, load, spread, store
from .cues import CueIndex
from .plan import (
    Kept,
    Plan,
    Tree,
    draw_noise,
    keep_tokens,
    plan_cues,
    plan_negatives,
    plan_tree,
    redraw,
)
from .schedule import rate_at
from .step import differentiate, inputs_per_step, log_loss, score, update
from .tables import Table, locate, merge

RUN = 256  # tokens planned at a time; the plan stays in the nearest cache
AHEAD = 2  # blocks between a row's prefetch and its use
SHARED_STEPS = 2  # then a window gets fresh negatives: one pushed on and on is only noise
MERGE_EVERY = 32  # runs
WORDS, NODES, BINS = range(3)  # the three kinds of output


class Rules(NamedTuple):
    """What stays the same through an epoch. An objective that is off has no output rows."""

    cbow: bool
    cbow_mean: bool
    window: int
    shrink_windows: bool
    in_turn: bool  # see `step.update`
    negative: int
    cue_weight: float
    compute_loss: bool
    keep: Array  # by word: the subsampling threshold
    locks: Array  # by word: the factor on its updates
    noise: Array
    tree: Tree
    cues: CueIndex


class Scratch(NamedTuple):
    """One worker's working space."""

    plan: Plan
    scores: Array
    pooled: Array  # CBOW: the pooled window, and its value before the step
    pooled_row: Array  # [0], and a lock of [1.0]: they let `pooled` stand in for a window
    pooled_lock: Array


@helper
def pool(inputs: Array, rows: Array, scale: float, pooled: Array) -> None:
    """Both rows of `pooled` become the scaled sum of a window."""
    column = 0
    while column < inputs.shape[1]:
        total, i = spread(0.0), 0
        while i < len(rows):
            total, i = total + load(inputs, rows[i], column), advance(i, 1)
        store(pooled, 0, column, total * scale)
        store(pooled, 1, column, total * scale)
        column = advance(column, LANES)


@helper
def unpool(inputs: Array, rows: Array, locks: Array, scale: float, pooled: Array) -> None:
    """Pass on how far the first row of `pooled` has moved from the second."""
    column = 0
    while column < inputs.shape[1]:
        change, i = (load(pooled, 0, column) - load(pooled, 1, column)) * scale, 0
        while i < len(rows):
            store(inputs, rows[i], column, load(inputs, rows[i], column) + change * locks[i])
            i = advance(i, 1)
        column = advance(column, LANES)


@helper
def six(picks: Array, block: int) -> Any:
    row = picks[block]
    return row[0], row[1], row[2], row[3], row[4], row[5]


@helper
def apply_plan(
    kept: Kept,
    start: int,
    end: int,
    kind: int,
    together: int,
    seed: int,
    inputs: Array,
    table: Table,
    rules: Rules,
    scratch: Scratch,
) -> float:
    """Step through the plan for kept tokens start..end, and return the loss times the rate.

    The inputs of a token are its window, or for cues the token itself. A step takes `together`
    of them.
    """
    plan, scores, outputs = scratch.plan, scratch.scores, table.rows
    alone = kind == BINS
    pooling = rules.cbow and not alone
    loss = 0.0
    for centre in range(start, end):
        first, last = (centre, centre + 1) if alone else (kept.first[centre], kept.last[centre])
        blocks = range(plan.starts[centre - start], plan.starts[centre - start + 1])
        if len(blocks) == 0 or (last - first == 1 and not alone):
            continue
        own_row, own_lock = kept.rows[centre], kept.locks[centre]
        if not alone:
            fetch(inputs, (kept.rows[min(centre + rules.window + 2, len(kept.rows) - 1)],))
            # The window's first word takes the centre's place, which makes the inputs one slice.
            kept.rows[centre], kept.locks[centre] = kept.rows[first], kept.locks[first]
            first += 1
        window, window_locks = kept.rows[first:last], kept.locks[first:last]
        source, rows, locks = inputs, window, window_locks
        if pooling:
            pool(inputs, window, 1 / len(window) if rules.cbow_mean else 1.0, scratch.pooled)
            source, rows, locks = scratch.pooled, scratch.pooled_row, scratch.pooled_lock

        done = 0
        while True:
            stop = min(done + SHARED_STEPS * together, len(rows))
            for block in blocks:
                picks = six(plan.picks, block)
                part = done
                while part < stop:
                    some = rows[part : part + together]
                    score(source, some, outputs, picks, scores)
                    if rules.compute_loss:
                        loss += log_loss(scores, len(some), plan.rates, block)
                    differentiate(scores, len(some), plan.rates, block)
                    if part == done:  # here, as the processor is waiting for the slopes anyway
                        fetch(outputs, six(plan.picks, block + AHEAD))
                    update(source, some, locks[part:], outputs, picks, scores, rules.in_turn)
                    part = advance(part, together)
            if stop == len(rows):
                break
            done = stop
            if kind == WORDS:
                seed = int(np.int64(scramble(seed)))
                redraw(rules.noise, rules.negative, table, seed, blocks.start, plan)
                fetch(outputs, six(plan.picks, blocks.start))

        if pooling:
            scale = 1.0 if rules.cbow_mean else 1 / len(window)
            unpool(inputs, window, window_locks, scale, scratch.pooled)
        kept.rows[centre], kept.locks[centre] = own_row, own_lock
    return loss


@kernel
def train_chunk(
    ids: Array,
    bounds: Array,
    alphas: tuple[float, float],
    board: Array,
    worker: int,
    seed: int,
    inputs: Table,
    outputs: tuple[Table, ...],
    active: tuple[bool, ...],
    rules: Rules,
    kept: Kept,
    scratch: Scratch,
) -> tuple[int, float]:
    """Train with a rate that falls between `alphas`. Return the tokens kept and the loss."""
    count = keep_tokens(ids, bounds, rules.keep, rules.window, rules.shrink_windows, seed, kept)
    for i in range(count):
        kept.rows[i], kept.locks[i] = locate(inputs, kept.words[i]), rules.locks[kept.words[i]]
    tables = (inputs, *outputs)
    loss = 0.0
    for start in range(0, count + RUN, RUN):
        place = np.int64(kept.places[start]) if start < count else len(ids)
        alpha: Any = np.float32(rate_at(board, worker, alphas, int(place), len(ids)))
        if start % (RUN * MERGE_EVERY) == 0 or start >= count:
            for i in range(len(tables)):
                merge(tables[i], start > 0)
        if start >= count:
            break
        end = min(start + RUN, count)
        together = inputs_per_step(alpha)
        words, plan = kept.words[start:end], scratch.plan
        for kind in range(len(outputs)):
            if not active[kind]:
                continue
            table = outputs[kind]
            dice = seed + ((start + kind + 1) << 32)
            if kind == WORDS:
                draw_noise(rules.noise, table, dice, plan.draws)
                plan_negatives(words, rules.negative, table, alpha, plan)
            elif kind == NODES:
                plan_tree(words, rules.tree, table, alpha, plan)
            else:
                text = ids, bounds, kept.places[start:end], kept.sentences[start:end]
                rate = alpha * rules.cue_weight
                draw_noise(rules.cues.noise, table, -dice, plan.draws)
                plan_cues(text, rules.cues, rules.negative, table, rate, dice, plan)
            scaled = apply_plan(
                kept, start, end, kind, together, ~dice, inputs.rows, table, rules, scratch
            )
            if kind != BINS and alpha > 0:  # the loss keeps gensim's meaning: words, not cues
                loss += scaled / alpha
    return count, loss
