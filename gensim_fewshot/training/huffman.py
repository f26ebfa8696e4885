"""Keep a hierarchical softmax tree in step with a vocabulary that grows and shrinks."""

import heapq
import math
from itertools import pairwise

import numpy as np

from .._util.jit import Array
from ..corpus.chunks import offsets
from .plan import Tree


def has_path(codes: Array) -> Array:
    """Which words are in the tree. gensim pads the codes of added words with the integer 0."""
    return np.fromiter((hasattr(code, "__len__") for code in codes), bool, len(codes))


def graft(codes: Array, points: Array, counts: Array) -> None:
    """Give each word that has no path one, by splitting a leaf.

    A rebuilt tree would number its nodes afresh, and their trained rows would mean nothing.
    """
    placed = has_path(codes)

    def cost(word: int) -> tuple[float, int]:
        return len(codes[word]) + math.log2(max(counts[word], 1)), word

    leaves = [cost(word) for word in np.flatnonzero(placed).tolist()]
    heapq.heapify(leaves)
    for node, word in enumerate(np.flatnonzero(~placed).tolist(), start=len(leaves) - 1):
        _, host = heapq.heappop(leaves)
        points[word] = points[host] = np.append(points[host], node).astype(np.uint32)
        codes[word], codes[host] = (np.append(codes[host], bit).astype(np.uint8) for bit in (1, 0))
        heapq.heappush(leaves, cost(host))
        heapq.heappush(leaves, cost(word))


def flatten(codes: Array, points: Array) -> Tree:
    starts = offsets(np.fromiter(map(len, codes), np.int64, len(codes)))
    nodes, bits = (np.concatenate([np.zeros(0, int), *each]) for each in (points, codes))
    return Tree(starts, nodes.astype(np.int32), bits.astype(np.int8))


def prune(codes: Array, points: Array) -> Array:
    """Drop the nodes that no longer choose between words. Return the old numbers of the rest."""
    placed = np.flatnonzero(has_path(codes))
    starts, nodes, bits = flatten(codes[placed], points[placed])
    kept = np.intersect1d(nodes[bits == 0], nodes[bits == 1])
    staying = np.isin(nodes, kept)
    nodes, bits = (
        np.searchsorted(kept, nodes[staying]).astype(np.uint32),
        bits[staying].astype(np.uint8),
    )
    for word, (start, end) in zip(
        placed.tolist(), pairwise(offsets(staying)[starts].tolist()), strict=True
    ):
        points[word], codes[word] = nodes[start:end], bits[start:end]
    return kept
