"""Estimate rare words afresh: `add_nonce`'s guess, more of the spelling, and the trained vector.

No episode can teach the mixer about the last, since a word that is rare enough to have a poor
vector has no true one to compare with. `docs/methods.md` says how the weights were chosen.
"""

from collections.abc import Iterable

import numpy as np

from .._util.jit import Array
from .._util.linalg import unit
from ..corpus.chunks import Chunk
from ..corpus.contexts import sample_contexts
from ..nonce import mixer
from ..nonce.evidence import gather
from ..nonce.evidence.affixes import Affixes
from ..nonce.guesser import Guesser
from ..nonce.space import Queries

# The mixer is wary of invented names, and seeks only rank. Most rare words of a text are real, and
# people judge them by their stems, so the relatives count for more, but not their rules' changes.
RELATIVES = 3
CROWDING = 8  # see `Crowd.damp`
HALF_TRUSTED = 10  # the count at which a trained vector weighs half as much as the guess
_OCCURRENCES = 64
_BATCH = 2_048  # rare words have few contexts, and a large batch shares more of their words


def refit(
    guesser: Guesser, rows: Array, counts: Array, seen: Array, chunks: Iterable[Chunk]
) -> Array:
    """New vectors for `rows`; zero for a word with no usable context.

    `counts` are those of training, and `seen` those of the text that `chunks` reads.
    """
    space, fit = guesser.space, guesser.fit
    fit = fit if Affixes.name in fit else fit.plus(Affixes().part())
    chances = np.zeros(len(seen))
    chances[rows] = _OCCURRENCES / seen[rows]
    contexts = sample_contexts(chunks, chances, np.random.default_rng(1)).select(rows)
    queries = Queries(contexts, [space.words[row] for row in rows.tolist()], rows)

    def estimate(batch: Queries) -> Array:
        evidence, count = gather(space, fit, batch), counts[batch.own, None]
        apart = space.crowd.overall.apart
        guesses = unit(apart(mixer.combine(space, fit, batch, evidence)))
        guesses += RELATIVES * evidence.select("affixes.clear") * evidence.view("affixes.words")
        # In a text other than the training one, a word may have far more contexts, or fewer.
        weights = np.sqrt(count / seen[batch.own, None])
        weights *= count / (count + HALF_TRUSTED) if "adapter" in fit else 1
        guesses += weights * unit(apart(space.rows(batch.own)))
        guesses = space.crowd.damp(guesses, batch.own, CROWDING)
        return space.crowd.overall.place(guesses) * evidence.usable[:, None]

    found = list(queries.by_batch(estimate, "refitting", _BATCH))
    return np.concatenate(found) * np.float32(space.length)
