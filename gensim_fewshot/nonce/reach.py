"""Make sure that known words find a guess, as they would find its true vector.

In clicks and small texts a word's neighbours are the very words that it occurs with. The loss
keeps a guess away from those, since they are its rivals, and then nothing leads to the guess.
"""

import numpy as np

from .._util.jit import Array
from .._util.linalg import count_ahead, dots, nearest, unit
from . import mixer
from .evidence import gather, new_parts
from .evidence.context import Mean
from .parts import Fit, Part
from .space import Queries, Space

_POOL = 20_000  # common words, among which neighbours are sought
_NEIGHBOURS = 5
_KEPT = 0.85  # of the MRR
_WEIGHTS = (0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3)


def learn(space: Space, fit: Fit, queries: Queries) -> Part:
    """The least extra weight of the context's mean with which guesses are found often enough.

    That is as often as true vectors are, or else as often as the guesses of the plain rule.
    """
    rows = space.head[:_POOL]
    pool, truths = unit(space.rows(rows)), unit(space.rows(queries.own))
    near = nearest(truths, pool, _NEIGHBOURS + 1)[0]
    others = rows[near] != queries.own[:, None]
    some, places = np.unique(near, return_inverse=True)
    bars = nearest(pool[some], pool, max(len(pool) // 500, 20))[1][places.reshape(near.shape), -1]

    def reach(vectors: Array) -> float:
        return float(np.mean((dots(pool[near], vectors[:, None]) >= bars)[others]))

    plain = Fit().plus(*new_parts())
    usual = reach(mixer.combine(space, plain, queries, gather(space, plain, queries)))
    true, evidence = reach(truths), gather(space, fit, queries)
    chosen, floor = 0.0, None
    for weight in _WEIGHTS:
        reading = evidence.readings["mean"]._replace(corrections={"context": weight})
        evidence.readings["mean"] = reading
        guesses = mixer.combine(space, fit, queries, evidence)
        mrr = np.mean(1 / (1 + count_ahead(guesses, truths, pool)))
        floor = _KEPT * mrr if floor is None else floor
        # Rank may go only where a plain mean is found about as often as the truth, as in clicks.
        if mrr < floor and usual < _KEPT * true:
            break
        chosen = weight
        if reach(guesses) >= min(true, usual):
            break
    return Mean(chosen).part()
