"""Occurrences of words, each with the text around it."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._util.jit import Array, kernel, scramble
from ..text.mentions import SLOT, Marked
from .chunks import Chunk, offsets, spans
from .passes import sample

RADIUS = 32  # tokens kept on either side; further ones say little, and sentences may be endless


class Contexts(NamedTuple):
    """Occurrences, grouped by word: group g has places[bounds[g] : bounds[g + 1]].

    A place is (start, slot, end): the word stands at ids[slot], in the text ids[start:end].
    """

    ids: Array
    places: Array
    bounds: Array

    @property
    def sizes(self) -> Array:
        return np.diff(self.bounds)

    def select(self, groups: Array) -> "Contexts":
        sizes = self.sizes[groups]
        return Contexts(self.ids, self.places[spans(self.bounds[groups], sizes)], offsets(sizes))

    def trimmed(self, blanked: bool = False) -> "Contexts":
        """A copy that holds no text but its own. If `blanked`, a word is -1 in its context."""
        starts, bounds = self.places[:, 0], offsets(self.places[:, 2] - self.places[:, 0])
        _copy_texts(self.ids, self.places, blanked, ids := np.empty(bounds[-1], self.ids.dtype))
        return Contexts(ids, self.places + (bounds[:-1] - starts)[:, None], self.bounds)

    def tokens(self) -> tuple[Array, Array]:
        """Every known context word, and the group that it belongs to."""
        lengths = self.places[:, 2] - self.places[:, 0]
        ids = self.ids[spans(self.places[:, 0], lengths)]
        groups = np.repeat(np.repeat(np.arange(len(self.sizes)), self.sizes), lengths)
        return ids[ids >= 0], groups[ids >= 0]

    def draw(self, groups: Array, shots: Array, random: np.random.Generator) -> "Contexts":
        """Episodes: for each of `groups`, up to `shots` of its occurrences, without repeats."""
        starts = self.bounds[groups]
        sizes = self.bounds[groups + 1] - starts
        shots = np.minimum(shots, sizes)
        turns = spans(random.integers(np.maximum(sizes, 1)), shots) % np.repeat(sizes, shots)
        return Contexts(self.ids, self.places[np.repeat(starts, shots) + turns], offsets(shots))


@kernel
def _copy_texts(ids: Array, places: Array, blanked: bool, out: Array) -> None:
    filled = 0
    for i in range(len(places)):
        for word in ids[places[i, 0] : places[i, 2]]:
            out[filled] = -1 if blanked and word == ids[places[i, 1]] else word
            filled += 1


def locate_slots(slots: Array, bounds: Array, radius: int = RADIUS) -> Array:
    """The places of some positions in a run of sentences."""
    after = np.searchsorted(bounds, slots, "right")
    starts = np.maximum(bounds[after - 1], slots - radius)
    ends = np.minimum(bounds[after], slots + radius + 1)
    return np.stack([starts, slots, ends], axis=1)


def pick_slots(ids: Array, chances: Array, random: np.random.Generator) -> Array:
    """Keep each occurrence of word w with probability chances[w]."""
    slots = np.empty(len(ids), np.int64)
    return slots[: _pick(ids, chances, int(random.integers(2**62)), slots)].copy()


@kernel
def _pick(ids: Array, chances: Array, seed: int, slots: Array) -> int:
    found = 0
    for at in range(len(ids)):
        slots[found], luck = at, np.int64(scramble(seed + at) >> np.uint64(11)) * 2.0**-53
        found += (ids[at] >= 0) & (luck < chances[max(ids[at], 0)])
    return found


def sample_contexts(
    chunks: Iterable[Chunk], chances: Array, random: np.random.Generator, openings: float = 0
) -> Contexts:
    """Sample occurrences as `pick_slots` does. Group w holds word w's, in random order.

    An occurrence that opens its sentence gets a second chance, `openings` times as large.
    Where a word recurs in its own context it is blanked, since a new word could not lean on itself.
    """
    found = sample(chunks, partial(_sample_chunk, chances.astype(np.float32), openings), random)
    found.append((np.zeros(0, np.int32), np.zeros((0, 3), np.int64), np.zeros(0, np.int32)))
    starts = offsets(np.array([len(text) for text, _, _ in found]))
    ids, places, owners = map(np.concatenate, zip(*found, strict=True))
    places += starts[:-1].repeat([len(each) for _, each, _ in found])[:, None]
    del found
    order = np.argsort(owners + random.random(len(owners)))
    return Contexts(ids, places[order], offsets(np.bincount(owners, minlength=len(chances))))


def _sample_chunk(
    chances: Array, openings: float, chunk: Chunk, random: np.random.Generator
) -> tuple[Array, Array, Array]:
    """The text around some occurrences, their places in that, and their words."""
    ids, bounds = chunk
    slots = pick_slots(ids, chances, random)
    if openings:
        firsts = bounds[:-1][np.diff(bounds) > 0]
        odds = openings * chances[ids[firsts]] * (ids[firsts] >= 0)
        slots = np.union1d(slots, firsts[random.random(len(firsts)) < odds])
    text, places, _ = Contexts(ids, locate_slots(slots, bounds), bounds).trimmed(blanked=True)
    return text, places, ids[slots]


def from_marked(groups: Sequence[Sequence[Marked]]) -> Contexts:
    return from_sentences([[each.rows for each in group] for group in groups])


def from_sentences(groups: Sequence[Sequence[Sequence[int]]]) -> Contexts:
    """Each group is a word's sentences as ids, with SLOT wherever it stands."""
    sentences = list(chain.from_iterable(groups))
    ids = np.fromiter(chain.from_iterable(sentences), np.int32)
    bounds = offsets(np.fromiter(map(len, sentences), np.int64))
    slots = np.flatnonzero(ids == SLOT)
    group_starts = bounds[offsets(np.fromiter(map(len, groups), np.int64))]
    return Contexts(ids, locate_slots(slots, bounds), np.searchsorted(slots, group_starts))
