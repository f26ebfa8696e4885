"""Decide what to train, ahead of the arithmetic.

Negative sampling, hierarchical softmax and bigram cues differ only in which output rows a position
meets, and at what rates. Each is planned into blocks of six outputs, which one loop then applies.
Knowing the rows in advance also lets that loop prefetch them.
"""

from typing import Any, NamedTuple

import numpy as np

from .._util.jit import Array, below, helper, scramble
from .._util.simd import advance, prefetch_to_read
from ..corpus.cues import cue_bin
from .cues import CUES, CueIndex, find_slot
from .sampling import draw, prefetch_draw
from .step import OUTPUTS
from .tables import Table, locate


class Kept(NamedTuple):
    """The tokens of a chunk that survive subsampling. Windows are taken over these."""

    words: Array
    rows: Array  # where this worker trains each word's input row
    locks: Array
    places: Array  # position in the chunk as written
    sentences: Array
    first: Array  # the window is first[i] <= j < last[i], without i itself
    last: Array


class Plan(NamedTuple):
    """The blocks for a run of kept tokens. Its token i has starts[i] <= b < starts[i + 1]."""

    starts: Array
    picks: Array  # (blocks, OUTPUTS) output rows
    rates: Array  # their signed rates; see `step`
    draws: Array  # (noise period, places in a token's blocks) negatives


class Tree(NamedTuple):
    """Huffman paths, concatenated. Word w has starts[w] <= i < starts[w + 1]."""

    starts: Array
    nodes: Array
    codes: Array


@helper
def keep_tokens(
    ids: Array, bounds: Array, keep: Array, window: int, shrink: bool, seed: int, kept: Kept
) -> int:
    """Drop unknown and subsampled tokens, draw a window for each that is left, and count them."""
    count = 0
    for sentence in range(len(bounds) - 1):
        start = count
        place = bounds[sentence]
        while place < bounds[sentence + 1]:
            word = ids[place]
            bits = scramble(seed + place)
            at = np.uint64(count)
            kept.words[at], kept.places[at], kept.sentences[at] = word, place, sentence
            kept.last[at] = window - below(bits, window) * shrink  # the radius, for now
            count += (word >= 0) & (np.uint32(bits) <= keep[word])
            place = advance(place, 1)
        i = start
        while i < count:
            radius = np.int64(kept.last[i])
            kept.first[i], kept.last[i] = max(start, i - radius), min(count, i + radius + 1)
            i = advance(i, 1)
    return count


def noise_period(window: int) -> int:
    """Tokens this far apart meet the same negatives, whose rows are then still in cache.

    It is a power of two that spans three whole windows, so no input meets one draw twice.
    """
    return max(32, 1 << (6 * window).bit_length())


@helper
def turn(draws: Array, token: int) -> int:
    """The row of `draws` that holds a token's negatives."""
    return token & (len(draws) - 1)


@helper
def draw_noise(noise: Array, table: Table, seed: int, draws: Array) -> None:
    """Draw the negatives for a run of tokens."""
    flat = 0
    while flat < draws.size:  # asked for together, the table's rows take one wait, not many
        prefetch_draw(noise, scramble(seed + flat))
        flat = advance(flat, 1)
    flat = 0
    for i in range(len(draws)):
        for j in range(draws.shape[1]):
            draws[i, j] = locate(table, draw(noise, scramble(seed + flat)))
            flat = advance(flat, 1)


@helper
def plan_negatives(words: Array, negative: int, table: Table, alpha: float, plan: Plan) -> None:
    """Each word, and `negative` draws that its window shares (Ji et al. 2016)."""
    block = 0
    for i in range(len(words)):
        own = locate(table, words[i])
        draws = plan.draws[turn(plan.draws, i)]
        first, done = block, 0
        while done <= negative:
            for j in range(OUTPUTS):
                other = draws[done + j] if done + j <= negative else own
                plan.picks[block, j], plan.rates[block, j] = other, 0 if other == own else -alpha
            block, done = advance(block, 1), advance(done, OUTPUTS)
        plan.picks[first, 0], plan.rates[first, 0] = own, alpha
        plan.starts[i + 1] = block


@helper
def redraw(noise: Array, negative: int, table: Table, seed: int, first: int, plan: Plan) -> None:
    """Give fresh negatives to the word whose blocks start at `first`."""
    own, alpha = plan.picks[first, 0], plan.rates[first, 0]
    place = 1
    while place <= negative:
        other = locate(table, draw(noise, scramble(seed + place)))
        at = first + place // OUTPUTS, place % OUTPUTS
        plan.picks[at], plan.rates[at] = other, 0 if other == own else -alpha
        place = advance(place, 1)


@helper
def plan_tree(words: Array, tree: Tree, table: Table, alpha: float, plan: Plan) -> None:
    """The nodes on each word's Huffman path."""
    block = 0
    for i in range(len(words)):
        end = tree.starts[words[i] + 1]
        for start in range(tree.starts[words[i]], end, OUTPUTS):
            for j in range(OUTPUTS):
                at = min(start + j, end - 1)
                plan.picks[block, j] = locate(table, tree.nodes[at])
                plan.rates[block, j] = alpha * (1 - 2 * tree.codes[at]) * (start + j < end)
            block += 1
        plan.starts[i + 1] = block


@helper
def plan_cues(
    text: Any, cues: CueIndex, negative: int, table: Table, alpha: float, seed: int, plan: Plan
) -> None:
    """Each word's cues, from the text as written, and negatives in the rest of one block.

    The negatives are shared and scaled so as to weigh as much as `negative` draws for each cue.
    """
    ids, bounds, places, sentences = text
    block = 0
    for i in range(len(places)):  # first the bins alone, so that their look-ups can overlap
        if np.uint32(scramble(seed - i)) <= cues.keep[ids[places[i]]]:
            start, end = bounds[sentences[i]], bounds[sentences[i] + 1]
            for cue in range(CUES):
                bin_ = cue_bin(ids, start, end, places[i], cue, cues.hashes, cues.buckets)
                plan.picks[block, cue] = bin_ + 1
                prefetch_to_read(cues.slots, bin_ & (len(cues.slots) - 1), 0)
            block += 1
        plan.starts[i + 1] = block

    block = planned = 0
    for i in range(len(places)):
        if plan.starts[i + 1] > planned:
            found = 0
            for cue in range(CUES):
                slot = find_slot(cues.slots, plan.picks[planned, cue] - 1)
                plan.picks[block, found] = cues.slots[slot, 1]
                found += np.uint32(scramble(seed + 1 + i * CUES + cue)) < cues.slots[slot, 2]
            noise_rate = -alpha * negative * found / (OUTPUTS - found)
            for j in range(OUTPUTS):
                own = locate(table, plan.picks[block, j])
                other = plan.draws[turn(plan.draws, block), j]
                plan.picks[block, j] = own if j < found else other
                plan.rates[block, j] = alpha if j < found else noise_rate
            block, planned = block + (found > 0), planned + 1
        plan.starts[i + 1] = block
