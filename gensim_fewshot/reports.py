"""What `explain_nonce`, `smooth_rare` and `refit_rare` return."""

from dataclasses import dataclass, field
from typing import Any

Scored = list[tuple[Any, float]]


def printable(word: Any) -> str:
    """A word for a terminal or a table, where control characters must stay text."""
    return str(word) if str(word).isprintable() else repr(word)


def _listed(pairs: Scored) -> str:
    return ", ".join(f"{printable(word)} {score:.2f}" for word, score in pairs) or "none"


@dataclass(frozen=True)
class Explanation:
    """Why a word gets the vector that it does.

    Attributes
    ----------
    neighbours : list of (word, cosine)
    context_words : list of (word, share)
        Each word's share of how far the guess moves when one context word is left out.
    prototypes : list of (word, attention)
        The memory's slots that were read: words that have been used in a like way.
    spelling_matches : list of (word, weight)
        Known words spelled alike, with their weight in the guess.
    confidence : float or None
        The probability that the word's true vector is among the guess's `top` nearest words.
        None until the vectors have been fitted on enough text to calibrate it.
    """

    word: str
    occurrences: int
    neighbours: Scored
    context_words: Scored
    prototypes: Scored
    spelling_matches: Scored
    confidence: float | None
    top: int

    def __str__(self) -> str:
        confidence = "unknown until the vectors are fitted on enough text"
        if self.confidence is not None:
            confidence = (
                f"{self.confidence:.0%} that its true vector is among the {self.top} nearest"
            )
        return (
            f"{printable(self.word)}, from {self.occurrences:,} occurrence(s)\n"
            f"  neighbours:  {_listed(self.neighbours)}\n"
            f"  context:     {_listed(self.context_words)}\n"
            f"  memory:      {_listed(self.prototypes)}\n"
            f"  spelling:    {_listed(self.spelling_matches)}\n"
            f"  confidence:  {confidence}"
        )


@dataclass(frozen=True)
class RareWordReport:
    """What was done to the rare words.

    Attributes
    ----------
    words : list
        Those whose vectors changed.
    skipped : int
        Rare words left alone for lack of evidence.
    mean_cosine : float
        Between the old and new vectors of `words`.
    settings : dict
        The values used, given or chosen.
    """

    words: list[Any] = field(repr=False)
    changed: int
    skipped: int
    mean_cosine: float
    settings: dict[str, Any]

    def __str__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self.settings.items())
        return (
            f"changed {self.changed:,} rare words (mean cosine to their old vectors "
            f"{self.mean_cosine:.2f}), skipped {self.skipped:,}; {settings}"
        )
