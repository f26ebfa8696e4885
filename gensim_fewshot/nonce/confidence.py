"""How likely it is that a word's true vector is among the nearest words to its guess."""

import numpy as np
from scipy.special import expit

from .._util.jit import Array
from .._util.linalg import dots_at, unit
from . import mixer, slots
from .evidence import Evidence, gather
from .evidence.source import conflict
from .parts import Fit, Part
from .space import Queries, Space

Signals = dict[str, Array]

_STRANGENESS = 10  # in log odds, for text of which nothing is familiar; set on other domains
_TOKENS = 100_000  # at most, of those that one batch of words is judged on
_PRIOR = 20  # pairs of words, so that a few cannot seem very strange
_DEFINING = 0.9  # what the log odds gain if the word opens its sentence; set on definitions
_EXPOSURE = 0.6  # the power that best foretold held-out text, from 0.5M to 70M tokens


def top_size(words: int) -> int:
    """A guess counts as good if the true vector would be among this many of its nearest words."""
    return int(np.clip(words // 100, 1, 100))


def signals(
    space: Space, fit: Fit, queries: Queries, evidence: Evidence, guesses: Array
) -> Signals:
    """The mixer's signals, and those that only tell how far to believe the result."""
    found, contexts = dict(zip(evidence.signals, evidence.numbers.T, strict=True)), queries.contexts
    # The adapter doubts a definition, of which it saw few, but its words support the guess.
    found["running length"] = found["adapter.length"] * (1 - found["opening"])
    found["support"] = _support(space, queries, evidence)
    found["crowding"] = 5 * space.crowd.density(guesses, queries.own)
    if "slots" in fit:
        rows, local = space.compact(contexts)
        found["familiar"], found["all"] = slots.Reader(fit, space, rows).familiarity(local)
    else:  # single words must do in place of pairs
        owners, size = np.arange(len(guesses)).repeat(contexts.sizes), len(guesses)
        found["familiar"] = np.bincount(contexts.tokens()[1], minlength=size)
        found["all"] = np.bincount(owners, contexts.places[:, 2] - contexts.places[:, 0] - 1, size)
    return found


def _support(space: Space, queries: Queries, evidence: Evidence) -> Array:
    """How much like the first guess the likest words of an average context are."""
    (ids, groups), sizes = queries.contexts.tokens(), queries.contexts.sizes
    step = len(ids) // _TOKENS + 1
    rows, local = np.unique(ids[::step], return_inverse=True)
    words = unit(space.crowd.overall.apart(space.rows(rows)))
    leads = np.ascontiguousarray(evidence.view("adapter"))
    likeness = np.exp(8 * dots_at(words, local, leads, np.ascontiguousarray(groups[::step])))
    return np.log1p(step * np.bincount(groups[::step], likeness, len(sizes)) / sizes.clip(1)) / 2


def _strangeness(found: Signals, usual: float) -> Array:
    """What the log odds lose, if less of the text is familiar than the `usual` share."""
    lack = (found["all"] - found["familiar"] / max(usual, 1e-6)) / (found["all"] + _PRIOR)
    return _STRANGENESS * np.maximum(lack, 0) ** 2


def _table(found: Signals, names: tuple[str, ...]) -> Array:
    return np.stack([found[name] for name in names], axis=1).astype(np.float64)


def learn(found: Signals, hits: Array, shown: Array, top: int) -> Part:
    """`shown` is the share of each word's occurrences in the text that its trial had.

    A vector that was trained on a sentence is easier to find from it. That effect is fitted too,
    and then left out, since a user's sentences are new.
    """
    names = tuple(name for name in found if name not in ("familiar", "all", "adapter.length"))
    usual = float(found["familiar"].sum() / max(found["all"].sum(), 1))
    table = np.column_stack([_table(found, names), (10 * shown) ** _EXPOSURE])
    coefficients = regress(table, hits, -_strangeness(found, usual))
    if coefficients[-1] < 0:
        coefficients = regress(table[:, :-1], hits, -_strangeness(found, usual))
    arrays = {"coefficients": coefficients[: len(names)]}
    return Part("calibration", arrays, {"top": top, "familiar": usual}, names)


def regress(table: Array, hits: Array, offsets: Array | float = 0.0) -> Array:
    """Logistic regression, by Newton's method. All but the intercept is shrunk a little."""
    coefficients = np.zeros(table.shape[1])
    penalty = np.diag([0.05] + [1.0] * (len(coefficients) - 1))
    for _ in range(12):
        chances = expit(table @ coefficients + offsets)
        curvature = (table.T * (chances * (1 - chances))) @ table + penalty
        slopes = table.T @ (hits - chances) - penalty @ coefficients
        coefficients += np.linalg.solve(curvature, slopes)
    return coefficients


def estimate(space: Space, fit: Fit, queries: Queries, evidence: Evidence) -> Array:
    """Either side of a conflict may be the wrong one, so it halves what the context would give."""
    chances = _chances(space, fit, queries, evidence)
    conflicts = [name for name in evidence.signals if name.endswith(".conflict")]
    doubt = evidence.select("constant", *conflicts)[:, 1:].max(axis=1, initial=0) / 3
    if doubt.any():
        bare = queries._replace(spellings=[None] * len(doubt))
        chances -= doubt * np.maximum(
            chances - _chances(space, fit, bare, gather(space, fit, bare)), 0
        )
    if queries.hints is not None:
        hints, lead = evidence.typical.apart(queries.hints), evidence.view("adapter")
        doubt = np.maximum(doubt, conflict(hints, lead, 1) * hints.any(axis=1))
    return chances * (1 - doubt / 2) * evidence.usable


def _chances(space: Space, fit: Fit, queries: Queries, evidence: Evidence) -> Array:
    """Without any hint, as no trial could show how good users' hints are."""
    part = fit.in_use("calibration")
    assert part is not None
    guesses = mixer.combine(space, fit, queries._replace(hints=None), evidence)
    found = signals(space, fit, queries, evidence, guesses)
    odds = _table(found, part.inputs) @ part.arrays["coefficients"]
    if "familiar" in part.settings:
        odds += _DEFINING * found["opening"] - _strangeness(found, part.settings["familiar"])
    return expit(odds)
