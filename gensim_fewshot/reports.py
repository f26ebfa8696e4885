"""What `fit_memory`, `explain_nonce`, `smooth_rare` and `refit_rare` return."""

from dataclasses import dataclass, field
from typing import Any

Scored = list[tuple[Any, float]]


def printable(word: Any) -> str:
    """A word for a terminal or a table, where control characters must stay text."""
    return str(word) if str(word).isprintable() else repr(word)


def _listed(pairs: Scored) -> str:
    return ", ".join(f"{printable(word)} {score:.2f}" for word, score in pairs) or "none"


@dataclass(frozen=True)
class HeldOutScore:
    """Where the true vectors of held-out words rank among all words, by cosine to their guesses."""

    median_rank: float
    mrr: float

    def __str__(self) -> str:
        return f"median rank {self.median_rank:,.0f}, MRR {self.mrr:.3f}"


@dataclass(frozen=True)
class FitReport:
    """What a text taught, and what was kept.

    Attributes
    ----------
    tokens : int
        How many of the text's tokens the model knows.
    kept : {"new", "earlier", "plain"}
        The new fit; the earlier one, unchanged; or a fit with no adapter, which takes a plain mean.
    adapter : bool
        Whether the vectors now have an adapter.
    words : int
        How many held-out words the scores rest on.
    before, candidate, after : HeldOutScore or None
        The scores of the vectors as they were, of the new fit, and of what was kept.
        They are None if the text was too short to try a fit on.
    """

    tokens: int
    kept: str
    adapter: bool
    words: int = 0
    before: HeldOutScore | None = None
    candidate: HeldOutScore | None = None
    after: HeldOutScore | None = None

    def __str__(self) -> str:
        verdict = {
            "new": "kept the new fit",
            "earlier": "kept the earlier fit",
            "plain": "kept no adapter, so guesses take a plain mean of the context",
        }[self.kept]
        if self.before is None:
            return f"read {self.tokens:,} known tokens, too few to fit on; {verdict}"
        reason = "" if self.kept == "new" else "the new fit is not clearly better; "
        return (
            f"fitted on {self.tokens:,} known tokens, and tried on {self.words:,} held-out words\n"
            f"  before:   {self.before}\n"
            f"  new fit:  {self.candidate}\n"
            f"{reason}{verdict}"
        )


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
