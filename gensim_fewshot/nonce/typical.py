"""The direction that trained vectors share, and how a guess is given its part of it.

A guess without it finds its neighbours, but they never find the guess.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._util.jit import Array
from .._util.linalg import dots, nearest, unit

_COLLAPSED = 0.8, 0.92  # the rare words' mean cosine, as they go from trained to barely trained


class Typical(NamedTuple):
    """The common direction, and a trained vector's cosine to it. Either may be given by word."""

    direction: Array
    cosine: Array

    @property
    def sine(self) -> Array:
        return np.sqrt(1 - self.cosine**2)

    def apart(self, vectors: Array) -> Array:
        """What sets each vector apart from the others."""
        return vectors - dots(vectors, self.direction)[..., None] * self.direction

    def place(self, vectors: Array) -> Array:
        """Unit vectors at the typical angle to the common direction. Zero stays zero."""
        common = self.cosine * self.direction * vectors.any(axis=-1, keepdims=True)
        return common + self.sine * unit(self.apart(vectors))


NOWHERE = Typical(np.zeros(1, np.float32), np.zeros(1, np.float32))  # it changes no direction


class Crowd:
    """How a sample of the unit vectors lies. `rows` are in order; `sound` ones are well trained.

    Each answer leaves out the word's own row, own[i], unless that is -1.
    """

    def __init__(self, rows: Array, units: Array, sound: Array) -> None:
        self._rows, self._units, self._sound = rows, units, sound & units.any(axis=1)
        self._sum, self._sound_sum = units.sum(axis=0), units[self._sound].sum(axis=0)
        self._size = np.count_nonzero(units.any(axis=1))
        self._inverses: dict[float, Array] = {}

    def _own(self, own: Array) -> tuple[Array, Array]:
        """Each word's own unit vector and whether it is sound; zeros if it is not in the sample."""
        at = np.searchsorted(self._rows, own) % len(self._rows)
        inside = (self._rows[at] == own)[:, None]
        return self._units[at] * inside, self._sound[at, None] & inside

    def typical(self, own: Array) -> Typical:
        units, sound = self._own(own)
        direction = unit(self._sum - units)
        sums, count = self._sound_sum - units * sound, self._sound.sum() - sound
        cosine = dots(sums, direction)[:, None] / np.maximum(count, 1)
        others = self._size - units.any(axis=1, keepdims=True) - count
        tail = dots(self._sum - units - sums, direction)[:, None] / np.maximum(others, 1)
        # After little training, rare words have barely left that direction. At the usual angle they
        # would bury a guess's true neighbours, so it stands further off, as the best words do.
        cosine -= np.maximum(tail - cosine, 0) * np.interp(tail, _COLLAPSED, [0, 0.5])
        return Typical(direction, np.clip(cosine, 0, 0.9999).astype(np.float32))

    @cached_property
    def overall(self) -> Typical:
        return Typical(*(each[0] for each in self.typical(np.array([-1]))))

    def density(self, vectors: Array, own: Array) -> Array:
        """The mean cosine of each unit vector to its ten nearest."""
        places, cosines = nearest(vectors, self._units, 11)
        kept = np.argsort(self._rows[places] == own[:, None], axis=1, kind="stable")[:, :10]
        return np.take_along_axis(cosines, kept, axis=1).mean(axis=1)

    def damp(self, vectors: Array, own: Array, crowding: float) -> Array:
        """Halve the directions that hold `crowding` times their share of the vectors, and so on.

        Rare words crowd into a few directions, and would bury the neighbours of a guess there.
        """
        if crowding not in self._inverses:
            gram = (self._units.T @ self._units).astype(np.float64)
            gram[np.diag_indices_from(gram)] += crowding * len(self._units) / len(gram)
            self._inverses[crowding] = np.linalg.inv(gram).astype(np.float32)
        inverse, units = self._inverses[crowding], self._own(own)[0]
        damped, some = vectors @ inverse, units.any(axis=1)
        solved = units[some] @ inverse  # Sherman and Morrison's formula takes the own row out
        more = dots(solved, vectors[some]) / np.maximum(1 - dots(solved, units[some]), 1e-6)
        damped[some] += more[:, None] * solved
        return damped
