"""What every source of evidence must be."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ..._util.jit import Array
from ..._util.linalg import dots, unit
from ..parts import Fit, Part
from ..space import Queries, Space
from ..study import Study
from ..typical import Typical

SOURCES: dict[str, type["Source"]] = {}


class Clues(NamedTuple):
    """What a source may go by, for n words."""

    space: Space
    fit: Fit
    queries: Queries
    typical: Typical
    mean: Array  # the direction of each word's centred mean of context
    lead: Array  # that of the first guess, which is the mean again if nothing has been fitted
    opening: Array  # the share of each word's occurrences that open their sentence


class Reading(NamedTuple):
    """What a source says of n words. It must not use their own rows."""

    views: Mapping[str, Array]  # (n, d) guesses, of at most unit length; zero for "no idea"
    signals: Mapping[str, Array] = {}  # (n,) numbers of about unit size, for the mixer to judge by
    graded: bool = False  # whether the views' lengths are signals too
    unfitted: Mapping[str, Array | float] = {}  # the views' weights while there is no mixer
    corrections: Mapping[str, Array | float] = {}  # weights to add to the mixer's
    words: tuple[
        Array, ...
    ] = ()  # the rows and weights of known words behind the views, to explain


def conflict(view: Array, lead: Array, shots: Array | int) -> Array:
    """From 0 to 1: how far a view falls short of the agreement that a true one would show."""
    expected = np.interp(np.log2(np.maximum(shots, 1)), [0, 6], [0.15, 0.45])
    return np.clip(1.5 - 1.5 * dots(unit(view), lead) / expected, 0, 1)


@dataclass(frozen=True)
class Source(ABC):
    """A subclass in any module of this folder joins every new fit. Its fields are its settings."""

    name: ClassVar[str]
    version: ClassVar[int] = 1
    retired: ClassVar[bool] = False  # if so it joins no new fit, and only reads for saved ones
    optional: ClassVar[bool] = False  # if so it joins only a fit that asks for it

    def __init_subclass__(cls) -> None:
        SOURCES[cls.name] = cls

    @abstractmethod
    def read(self, clues: Clues) -> Reading:
        """What it has learned is in clues.fit[self.name], if that is there and has arrays."""

    def part(self, arrays: dict[str, Array] | None = None, inputs: tuple[str, ...] = ()) -> Part:
        return Part(self.name, arrays or {}, asdict(self), inputs, version=self.version)

    def learn(self, study: Study, space: Space, fit: Fit, earlier: Fit) -> Part:
        """Called once `fit` has its adapter. `earlier` is the fit being refined, or empty."""
        return self.part()
