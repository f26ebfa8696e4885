"""Occurrences of words, each with the text around it."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from .._util.jit import Array
from ..text.mentions import SLOT, Marked
from .chunks import Chunk, offsets, spans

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

    def trimmed(self) -> "Contexts":
        """A copy that holds no text but its own."""
        starts, lengths = self.places[:, 0], self.places[:, 2] - self.places[:, 0]
        places = self.places + (offsets(lengths)[:-1] - starts)[:, None]
        return Contexts(self.ids[spans(starts, lengths)], places, self.bounds)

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


def locate_slots(slots: Array, bounds: Array, radius: int = RADIUS) -> Array:
    """The places of some positions in a run of sentences."""
    after = np.searchsorted(bounds, slots, "right")
    starts = np.maximum(bounds[after - 1], slots - radius)
    ends = np.minimum(bounds[after], slots + radius + 1)
    return np.stack([starts, slots, ends], axis=1)


def pick_slots(ids: Array, chances: Array, random: np.random.Generator) -> Array:
    """Keep each occurrence of word w with probability chances[w]."""
    return np.flatnonzero((random.random(len(ids), np.float32) < chances.take(ids)) & (ids >= 0))


def sample_contexts(
    chunks: Iterable[Chunk], chances: Array, random: np.random.Generator, openings: float = 0
) -> Contexts:
    """Sample occurrences as `pick_slots` does. Group w holds word w's, in random order.

    An occurrence that opens its sentence gets a second chance, `openings` times as large.
    Where a word recurs in its own context it is blanked, since a new word could not lean on itself.
    """
    chances = chances.astype(np.float32)
    texts, owners = [np.zeros(0, np.int32)], [np.zeros(0, int)]
    places = [np.zeros((0, 3), np.int64)]
    size = 0
    for ids, bounds in chunks:
        slots = pick_slots(ids, chances, random)
        if openings:
            firsts = bounds[:-1][np.diff(bounds) > 0]
            odds = openings * chances[ids[firsts]] * (ids[firsts] >= 0)
            lucky = random.random(len(firsts)) < odds
            slots = np.union1d(slots, firsts[lucky])
        text, found, _ = Contexts(ids, locate_slots(slots, bounds), bounds).trimmed()
        text[text == np.repeat(ids[slots], found[:, 2] - found[:, 0])] = -1
        places.append(found + size)
        texts.append(text)
        owners.append(ids[slots])
        size += len(text)
    owner = np.concatenate(owners)
    order = np.argsort(owner + random.random(len(owner)))
    sizes = np.bincount(owner, minlength=len(chances))
    return Contexts(np.concatenate(texts), np.concatenate(places)[order], offsets(sizes))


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
