"""An epoch on a cluster.

In each *round*, every lane trains its own copy of the matrices on its next portion of the text.
The changed rows are summed up a tree, and passed down another to every copy.
"""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._util.cluster import Future, fetch
from .._util.jit import Array
from .._util.threads import allowed
from ..corpus.spread import SpreadChunks
from . import changes
from .changes import Changes
from .epoch import Tally, make_workers, run_epoch, weights_for
from .kernel import Rules

logger = logging.getLogger(__name__)

LEAST_ROUNDS = 20  # over all epochs
TOKENS_PER_WORD = 500  # of the vocabulary, in a lane's round: by then the transfers matter little
_SHORT_ROUND = 2**24  # tokens that are not worth cutting up, however few the words
_FETCH_EVERY = 8  # rounds. Dask never has to go further back than that for a lost result.
_HIGHEST_RATE = 0.1  # that a lane's own is raised to


class Outcome(NamedTuple):
    """Of a round, for one lane or several."""

    changes: list[Changes]
    tally: Tally


def run_rounds(
    chunks: SpreadChunks,
    matrices: Sequence[Array],
    setting: tuple[Rules, int],
    epochs: int,
    alpha_at: Callable[[Tally], float],
    random: np.random.Generator,
    report: Callable[[Tally], None],
) -> Tally:
    """Train `matrices` in place. `setting` has the rules, and how many words are busy."""
    cluster, tokens, tally = chunks.cluster, chunks.text.tokens, Tally()
    lanes, longest = range(len(cluster)), max(TOKENS_PER_WORD * len(matrices[0]), _SHORT_ROUND)
    count = math.ceil(max(LEAST_ROUNDS / epochs, tokens / len(lanes) / longest))
    settings, sent = cluster.share(setting), 0
    for first in range(0, count, _FETCH_EVERY):
        copies = cluster.share([np.array(each) for each in matrices])
        kept: list[Future] = []  # so that a lost copy is made again without training
        for number in range(first, min(first + _FETCH_EVERY, count)):
            cluster.settle()
            marks = (Tally(raw_words=tokens * each // count) for each in (number, number + 1))
            start, end = map(alpha_at, marks)
            boost = _boost(start, chunks.text.busy)
            # A rare word's changes are not averaged, and in skip-gram it suffers from the boost.
            most = 1.0 if setting[0].cbow else 1 / boost
            placed = []
            for lane in lanes:
                size, read, text = chunks.portion(lane, number, count)
                train = partial(
                    _train, read, size, (boost * start, boost * end), int(random.integers(2**62))
                )
                placed.append((lane, cluster.run(lane, train, copies[lane], settings[lane], *text)))
            kept.append(cluster.reduce(_add, placed))
            passed = zip(lanes, copies, cluster.broadcast(kept[-1]), strict=True)
            copies = [cluster.run(lane, partial(_apply, most), *given) for lane, *given in passed]
            del placed, passed
            done, size = fetch(cluster.run(0, _summarise, kept[-1]))
            report(tally := tally + done)
            sent += size
        for matrix, trained in zip(matrices, fetch(copies[0]), strict=True):
            matrix[:] = trained
    logger.info(
        "%i rounds on %i workers, of %i changed bytes each", count, len(lanes), sent / count
    )
    return tally


def _boost(alpha: float, lanes: int) -> float:
    """The factor on the rate. Merging averages what lanes agree on, so each must go further."""
    return max(1.0, min(math.sqrt(lanes), _HIGHEST_RATE / max(alpha, 1e-30)))


def _train(
    read: Any,
    size: int,
    rates: tuple[float, float],
    seed: int,
    matrices: list[Array],
    setting: tuple[Rules, int],
    *text: Any,
) -> Outcome:
    (rules, common), threads = setting, allowed()
    weights = [weights_for(kind, each, common, threads) for kind, each in enumerate(matrices)]

    def alpha_at(tally: Tally) -> float:
        return rates[0] + (rates[1] - rates[0]) * tally.raw_words / max(size, 1)

    workers, random = make_workers(weights, rules, threads), np.random.default_rng(seed)
    tally = run_epoch(read(*text), workers, alpha_at, random, lambda _: None)
    pairs = zip(matrices, weights, strict=True)
    return Outcome([changes.between(old, new.rows) for old, new in pairs], tally)


def _add(first: Outcome, second: Outcome) -> Outcome:
    return Outcome(
        list(map(changes.add, first.changes, second.changes)), first.tally + second.tally
    )


def _apply(most: float, matrices: list[Array], outcome: Outcome) -> list[Array]:
    limits = [most, *[1.0] * (len(matrices) - 1)]
    return list(map(changes.applied, matrices, outcome.changes, limits))


def _summarise(outcome: Outcome) -> tuple[Tally, int]:
    return outcome.tally, sum(array.nbytes for each in outcome.changes for array in each)
