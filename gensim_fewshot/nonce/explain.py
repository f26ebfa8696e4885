"""Trace a guess back to its evidence."""

import numpy as np

from .._util.jit import Array
from .._util.linalg import row_norms
from ..corpus.contexts import Contexts
from . import mixer
from .inference import Inferrer, Queries

Ranking = tuple[Array, Array]  # rows, and their scores

_OCCURRENCES = 32  # context words are traced on this many, evenly spaced
_CANDIDATES = 200


def context_influence(inferrer: Inferrer, query: Queries) -> Ranking:
    """How far the guess moves without each context word, as shares of the total."""
    places = query.contexts.places
    places = places[:: -(-len(places) // _OCCURRENCES)]
    ids, places, _ = Contexts(query.contexts.ids, places, np.array([0, len(places)])).trimmed()
    rows, counts = np.unique(ids[ids >= 0], return_counts=True)
    rows = rows[np.argsort(-counts * inferrer.space.weights[rows])[:_CANDIDATES]]
    left_out = np.append(rows, -1)[:, None]  # the last version is whole
    versions = np.arange(len(left_out) + 1)
    contexts = Contexts(
        np.where(ids == left_out, -1, ids).astype(np.int32).ravel(),
        (places + versions[:-1, None, None] * len(ids)).reshape(-1, 3),
        versions * len(places),
    )
    guesses = inferrer.infer(
        Queries(contexts, [*query.spellings] * len(left_out), query.own.repeat(len(left_out)))
    )
    moves = row_norms(guesses[:-1] - guesses[-1])
    return rows, moves / moves.sum()


def recalled(inferrer: Inferrer, query: Queries) -> tuple[Ranking, Ranking, float | None]:
    """The memory's slots, the spelling matches and the confidence, for one word."""
    evidence = inferrer.evidence(query)
    assert evidence.memory is not None and evidence.spelling is not None
    shares = mixer.mix(inferrer.fitted.mixer, evidence)[0]
    spelling_share = shares[mixer.SPELLED] + shares[mixer.SPELLED_AND_FITTING]
    coefficients = inferrer.fitted.calibration
    return (
        (evidence.memory.rows[0], evidence.memory.scores[0]),
        (evidence.spelling.rows[0], evidence.spelling.scores[0] * spelling_share),
        None
        if coefficients is None
        else float(mixer.confidence(coefficients, evidence.signals)[0]),
    )
