"""Evidence from a word's relatives: known words that differ by an affix, or are within it."""

from dataclasses import dataclass, replace

import numpy as np

from ..._util.jit import Array
from ..._util.linalg import dots_at, row_norms, unit
from ..parts import Fit, Part
from ..space import Queries, Space
from ..spelling.rules import total
from ..spelling.speller import Speller
from ..study import Study
from .source import Clues, Reading, Source, conflict

_MOST_SHOTS = 16
_VIEWS = ("words", "changes", "distinct", "fitting")


def speller_of(space: Space, fit: Fit) -> Speller:
    """With the fit's weights if it has any. A fit from before there were rules has none."""
    part = fit.get(Affixes.name)
    learned = part if part and part.arrays else None
    key = Affixes.name, learned and learned.arrays["direct"].tobytes()
    if key not in space.derived:
        speller = space.derived[key] = Speller(space, learned)
        space.derived[Affixes.name, speller.arrays["direct"].tobytes()] = speller
    return space.derived[key]


def spell(space: Space, fit: Fit, queries: Queries, some: Array) -> Array:
    """Guesses at `some` of the words from spelling alone; zero where it says nothing."""
    speller, own = speller_of(space, fit), queries.own[some]
    spelled = speller.read([queries.spellings[i] for i in some.tolist()], own)
    guesses = spelled.guesses * (speller.margins(spelled) > 0)[:, None]
    return space.crowd.damp(guesses, own, Affixes.crowding)


def for_real_words(fit: Fit) -> Fit:
    """The mixer is wary of invented names, but most of the unknown words of a text are real."""
    part = fit.get(Affixes.name)
    return fit.plus(replace(part, settings=part.settings | {"extra": 2})) if part else fit


@dataclass(frozen=True)
class Affixes(Source):
    """The relatives, their rules' changes, what is distinct in the sum, and those that suit."""

    name = "affixes"
    sharpness: float = 6  # of the preference for relatives that suit the context
    crowding: float = 1  # see `Crowd.damp`
    weight: float = 4  # beside the context of one sentence, while there is no mixer
    extra: float = 0  # the relatives' weight beyond the mixer's; see `for_real_words`

    def learn(self, study: Study, space: Space, fit: Fit, earlier: Fit) -> Part:
        if self.name in earlier:
            return earlier[self.name]
        speller = speller_of(space, Fit())
        return self.part(speller.arrays, speller.inputs)

    def read(self, clues: Clues) -> Reading:
        space, queries, shots = clues.space, clues.queries, clues.queries.contexts.sizes
        if all(word is None for word in queries.spellings):  # this spares building the rules
            views, none = dict.fromkeys(_VIEWS, 0 * clues.lead), np.zeros(len(shots))
            return Reading(views, {"clear": none, "conflict": none}, True)
        speller = speller_of(space, clues.fit)
        spelled = speller.read(queries.spellings, queries.own)
        found, lengths = spelled.relatives, row_norms(guesses := spelled.guesses)
        suits = dots_at(clues.lead, found.owners, found.vectors, np.arange(len(found.owners)))
        odds = spelled.shares * np.exp(self.sharpness * suits)
        odds /= np.maximum(np.bincount(found.owners, odds), 1e-30)[found.owners]
        distinct = unit(space.crowd.damp(guesses, queries.own, self.crowding)) * lengths[:, None]
        fitting = total(found.vectors, found.owners, odds, len(shots)) * lengths[:, None]

        gap = conflict(guesses, clues.lead, shots)
        # No trial has more sentences, so the mixer cannot know how much further they overrule.
        kept = 1 - (gap * (1 - _MOST_SHOTS / np.maximum(shots, _MOST_SHOTS))).astype(np.float32)
        views = {
            name: view * (kept / np.maximum(row_norms(view), 1))[:, None]
            for name, view in zip(
                _VIEWS, (spelled.words, spelled.changes, distinct, fitting), strict=True
            )
        }
        clear = np.clip(4 * speller.margins(spelled), 0, 1)
        weights = self.weight * clear * (1 - 0.75 * gap) * np.clip(shots, 1, 64) ** -0.25
        return Reading(
            views,
            {"clear": clear, "conflict": 3 * clear * gap},
            graded=True,
            unfitted={"words": weights, "changes": weights},
            corrections={"words": self.extra * clear},
            words=(found.rows, spelled.shares * kept[found.owners]),
        )
