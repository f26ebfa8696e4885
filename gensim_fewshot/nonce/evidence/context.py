"""Evidence from the words of the sentences alone."""

from dataclasses import dataclass

from .source import Clues, Reading, Source


@dataclass(frozen=True)
class Mean(Source):
    """The centred mean of the context."""

    name = "mean"
    extra: float = 0  # its weight beyond the mixer's, which `reach.py` chooses

    def read(self, clues: Clues) -> Reading:
        return Reading({"context": clues.mean}, corrections={"context": self.extra})
