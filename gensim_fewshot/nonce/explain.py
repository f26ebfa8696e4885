"""Trace a guess back to its evidence."""

from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.linalg import row_norms, unit
from ..corpus.contexts import Contexts
from ..reports import Explanation, Scored
from ..text.mentions import Found
from . import confidence, mixer, slots
from .evidence import Evidence, gather
from .evidence.affixes import speller_of
from .guesser import Guesser
from .parts import Fit
from .space import Queries
from .spelling.speller import name_link

_OCCURRENCES = 32  # context words are traced on this many, evenly spaced
_CANDIDATES = 200
_SHARPNESS = 10
_RELIABLE = 0.6  # a rule that is less so links words by chance, and is not worth naming


def explain(
    guesser: Guesser, query: Queries, key: Any, found: Found, near: Scored, topn: int
) -> Explanation:
    """`near` holds the neighbours of the one word in `query`."""
    space, fit = guesser.space, guesser.fit
    # An encoder has nothing to read without a sentence, and need not be installed.
    fit = fit if len(query.contexts.places) else fit.base
    evidence = gather(space, fit, query)

    def named(rows: Array, scores: Array) -> Scored:
        rows, places = np.unique(rows, return_inverse=True)
        scores = np.bincount(places, scores, len(rows))
        best = np.argsort(-scores, kind="stable")[:topn]
        return [(space.words[rows[i]], float(scores[i])) for i in best if scores[i] >= 0.005]

    def recalled(source: str, share: float) -> Scored:
        words = evidence.readings[source].words if source in evidence.readings else ()
        return named(words[0].ravel(), words[1].ravel() * share) if words else []

    occurrences, spelling = (
        len(query.contexts.places),
        "affixes" if "affixes" in fit else "spelling",
    )
    matches, rules = recalled(spelling, _share_of(spelling, fit, evidence)), {}
    if query.spellings[0] is not None and (spelling == "affixes" or not occurrences):
        spelled = speller_of(space, fit).read(query.spellings, query.own)
        rows, links = spelled.relatives.rows, spelled.relatives.links
        matches = matches if occurrences else named(rows, spelled.shares)
        ruled = spelled.relatives.features["reliability"] > _RELIABLE
        for row, *link in zip(rows, ruled, links.start, links.end, strict=True):
            rules[space.words[row]] = name_link(key, space.words[row], *link)
    prototypes, chance = recalled("recall", min(occurrences, 1)), None
    if "slots" in fit and occurrences:
        rows, local = space.compact(query.contexts)
        rows, shares = slots.Reader(fit, space, rows).fillers(local)
        some = (shares > 0) & (rows != query.own[0])
        # Of the many that have stood in such places, those that the guess went along with.
        suits = (
            unit(evidence.typical.apart(unit(space.rows(rows[some])))) @ evidence.view("adapter")[0]
        )
        odds = shares[some] * np.exp(_SHARPNESS * suits)
        prototypes = named(rows[some], odds / max(odds.sum(), 1e-30))
    if fit.in_use("calibration") and occurrences:
        distinct = _without_repeats(query)
        judged = evidence if distinct is query else gather(space, fit, distinct)
        chance = float(confidence.estimate(space, fit, distinct, judged)[0])
    return Explanation(
        word=key,
        occurrences=occurrences,
        neighbours=[pair for pair in near if pair[0] != key][:topn],
        context_words=named(*_context_influence(Guesser(space, fit.base), query))
        if occurrences
        else [],
        prototypes=prototypes,
        spelling_matches=matches,
        confidence=chance,
        top=confidence.top_size(int(np.count_nonzero(space.shares))),
        encoder_words=recalled("encoder", 1) if "encoder" in fit else None,
        spelling_rules=[rules[word] for word, _ in matches if word in rules],
        used=len(found.marked),
        skipped=found.skipped,
        forms=dict(found.forms.most_common()),
    )


def _share_of(source: str, fit: Fit, evidence: Evidence) -> float:
    """The part of the guess that a source's views make up."""
    parts = mixer.mix(fit, evidence)[0, :, None] * evidence.vectors[0]
    own = parts[[view.startswith(f"{source}.") for view in evidence.views]].sum(axis=0)
    return float(np.clip(own @ unit(whole := parts.sum(axis=0)) / row_norms(whole), 0, 1))


def _without_repeats(query: Queries) -> Queries:
    """A copy of a sentence is no further evidence."""
    ids, places, _ = query.contexts
    kept = {(ids[a:b].tobytes(), at - a): (a, at, b) for a, at, b in places.tolist()}
    if len(kept) == len(places):
        return query
    contexts = Contexts(ids, np.array([*kept.values()]), np.array([0, len(kept)]))
    texts = query.texts and [[*dict.fromkeys(map(tuple, query.texts[0]))]]
    return query._replace(contexts=contexts, texts=texts)


def _context_influence(guesser: Guesser, query: Queries) -> tuple[Array, Array]:
    """The context words' rows, and how far the guess moves without each, as shares of the total."""
    places = query.contexts.places
    places = places[:: -(-len(places) // _OCCURRENCES)]
    ids, places, _ = Contexts(query.contexts.ids, places, np.array([0, len(places)])).trimmed()
    rows, counts = np.unique(ids[ids >= 0], return_counts=True)
    rows = rows[np.argsort(-counts * guesser.space.weights[rows])[:_CANDIDATES]]
    left_out = np.append(rows, -1)[:, None]  # the last version is whole
    versions = np.arange(len(left_out) + 1)
    ids_by_version = np.where(ids == left_out, -1, ids).astype(np.int32).ravel()
    moved = (places + versions[:-1, None, None] * len(ids)).reshape(-1, 3)
    contexts = Contexts(ids_by_version, moved, versions * len(places))
    spellings = [*query.spellings] * len(left_out)
    guesses = guesser.guess(Queries(contexts, spellings, query.own.repeat(len(left_out))))
    moves = row_norms(guesses[:-1] - guesses[-1])
    return rows, moves / max(moves.sum(), 1e-30)
