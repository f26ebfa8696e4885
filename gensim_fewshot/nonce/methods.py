"""The ways to guess a vector, by the names that users pass as `method`."""

from collections.abc import Callable
from typing import NamedTuple

from .._util.jit import Array
from .._util.linalg import unit
from . import alacarte, evidence, memory, mixer
from .parts import Fit
from .space import Queries, Space


class Method(NamedTuple):
    """`guess` gives a vector of any length for each word, or zero if nothing is known of it."""

    guess: Callable[[Space, Fit, Queries], Array]
    needs: str | None = None  # the kind of part that it cannot do without
    spelled: bool = False  # whether it can use a word's spelling


def _learned(space: Space, fit: Fit, queries: Queries) -> Array:
    found = evidence.gather(space, fit, queries) if len(queries.contexts.places) else None
    return mixer.combine(space, fit, queries, found)


def _additive(space: Space, fit: Fit, queries: Queries) -> Array:
    return unit(space.additive(queries.contexts, queries.own))


def _mem2vec(space: Space, fit: Fit, queries: Queries) -> Array:
    means = _additive(space, fit, queries)
    return memory.adapt(fit["memory"], means, queries.own) * means.any(axis=1, keepdims=True)


def _alacarte(space: Space, fit: Fit, queries: Queries) -> Array:
    usable = _additive(space, fit, queries).any(axis=1, keepdims=True)
    return alacarte.infer(fit["alacarte"], space, queries.contexts) * usable


METHODS = {
    "learned": Method(_learned, spelled=True),
    "mem2vec": Method(_mem2vec, needs="memory"),
    "alacarte": Method(_alacarte, needs="alacarte"),
    "additive": Method(_additive),
}
