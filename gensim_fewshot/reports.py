"""What `fit_memory`, `explain_nonce`, `smooth_rare` and `refit_rare` return."""

from dataclasses import dataclass, field
from typing import Any

Scored = list[tuple[Any, float]]


def printable(word: Any) -> str:
    """A word for a terminal or a table, where control characters must stay text."""
    return str(word) if str(word).isprintable() else repr(word)


class Report:
    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython then shows what `print` would."""
        printer.text(str(self))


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
class FitReport(Report):
    """What a text taught, and what was kept. The scores are None if it was too short to fit on."""

    tokens: int  # of the text, that the model knows
    kept: str  # "new"; "earlier", unchanged; or "plain", a fit with no adapter
    adapter: bool  # whether the vectors now have one
    words: int = 0  # held-out words that the scores rest on
    before: HeldOutScore | None = None  # of the vectors as they were
    candidate: HeldOutScore | None = None  # of the new fit
    after: HeldOutScore | None = None  # of what was kept
    encoder: str | None = None  # the name of the one that guesses now use
    revision: str | None = None  # the hub's commit, or a hash of a folder's weights
    encoder_scores: tuple[HeldOutScore, HeldOutScore] | None = None  # without it, and with it
    encoder_coverage: float | None = None  # the share of the commonest words that it knows

    def __str__(self) -> str:
        lines = [self._of_text()] if self.tokens else []
        if self.encoder is not None:
            lines.append(f"guesses use the encoder {printable(self.encoder)} ({self.revision:.19})")
        if self.encoder_coverage is not None and self.encoder_coverage < 0.4:
            lines.append(
                f"  it knows only {self.encoder_coverage:.0%} of the commonest words, and so will "
                "help little; one made for their language would do better"
            )
        if self.encoder_scores is not None:
            lines.append("  without:  {}\n  with it:  {}".format(*self.encoder_scores))
        if self.before is not None:
            lines.append("if the vectors were trained on this text, new sentences will score worse")
        return "\n".join(lines) or "guesses use no encoder"

    def _of_text(self) -> str:
        verdict = {
            "new": "kept the new fit",
            "earlier": "kept the earlier fit",
            "plain": "kept no adapter, so guesses follow the plain rule",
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
class Explanation(Report):
    """Why a word gets the vector that it does.

    `confidence` is the probability that its true vector is among the guess's `top` nearest words.
    It is None until the vectors have been fitted on enough text to calibrate it, and for a word
    without a sentence.
    """

    word: Any
    occurrences: int
    neighbours: Scored  # with their cosines
    context_words: Scored  # with their shares of how far the guess moves when one is left out
    prototypes: Scored  # words in the memory that stood in such places, with their shares
    spelling_matches: Scored  # known words spelled alike, with their weights in the guess
    confidence: float | None
    top: int
    encoder_words: Scored | None = None  # those that an encoder expects there, with their shares
    spelling_rules: list[str] = field(default_factory=list)  # how each of the matches was reached
    used: int = 0  # sentences
    skipped: int = 0  # those that do not mention the word
    forms: dict[str, int] = field(default_factory=dict)  # how the mentions were written

    def __str__(self) -> str:
        spelling = f"  spelling:    {_listed(self.spelling_matches)}"
        if self.spelling_rules:
            spelling += f"\n  reached by:  {'; '.join(map(printable, self.spelling_rules[:3]))}"
        if not self.occurrences:
            near = _listed(self.neighbours)
            return f"{printable(self.word)}, with no sentence\n  neighbours:  {near}\n{spelling}"
        confidence = "unknown until the vectors are fitted on enough text"
        if self.confidence is not None:
            confidence = (
                f"{self.confidence:.0%} that its true vector is among the {self.top} nearest"
            )
        expected = self.encoder_words
        encoder = "" if expected is None else f"  encoder:     {_listed(expected)}\n"
        forms = ", ".join(f"{printable(form)} {n:,}" for form, n in [*self.forms.items()][:6])
        return (
            f"{printable(self.word)}, from {self.occurrences:,} occurrence(s)\n"
            f"  sentences:   {self.used:,} used, {self.skipped:,} skipped as they have no mention\n"
            f"  written as:  {forms}\n"
            f"  neighbours:  {_listed(self.neighbours)}\n"
            f"  context:     {_listed(self.context_words)}\n"
            f"  memory:      {_listed(self.prototypes)}\n{encoder}"
            f"{spelling}\n"
            f"  confidence:  {confidence}"
        )


@dataclass(frozen=True)
class RareWordReport(Report):
    """What was done to the rare words."""

    words: list[Any] = field(repr=False)  # those whose vectors changed
    changed: int
    skipped: int  # rare words left alone for lack of evidence
    mean_cosine: float  # between the old and new vectors of `words`
    settings: dict[str, Any]  # the values used, given or chosen

    def __str__(self) -> str:
        settings = ", ".join(f"{name}={value}" for name, value in self.settings.items())
        moved = f"rare words (mean cosine to their old vectors {self.mean_cosine:.2f})"
        return f"changed {self.changed:,} {moved}, skipped {self.skipped:,}; {settings}"
