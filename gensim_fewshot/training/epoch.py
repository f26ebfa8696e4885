"""Run the kernel over one pass of a text, on several threads."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from .._util.jit import Array
from .._util.padded import aligned_zeros
from .._util.simd import LANES
from .._util.threads import stream
from ..corpus.chunks import Chunk
from .kernel import AHEAD, NODES, RUN, Rules, Scratch, train_chunk
from .plan import Kept, Plan, noise_period
from .schedule import Schedule
from .step import MAX_INPUTS, OUTPUTS
from .tables import CACHE, WARM_UP, Weights


@dataclass
class Tally:
    """How far an epoch has come."""

    sentences: int = 0
    raw_words: int = 0
    kept_words: int = 0
    jobs: int = 0
    loss: float = 0.0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


class Worker:
    """What one thread needs to itself."""

    def __init__(
        self, number: int, weights: Sequence[Weights], rules: Rules, schedule: Schedule
    ) -> None:
        self.number, self.schedule = number, schedule
        self.tables = [each.table(number) for each in weights]  # the inputs, then the outputs
        self.active = tuple(len(each.matrix) > 0 for each in weights[1:])
        self.rules = rules
        self.warm_up = WARM_UP // len(schedule.board)  # tokens still to train on shared rows alone
        longest = max(rules.negative + 1, np.diff(rules.tree.starts).max(initial=0))
        blocks = -(-longest // OUTPUTS)  # for one token
        height = RUN * blocks + AHEAD + LANES  # prefetches and register reads overrun a little
        # Reusing negatives adds noise, and saves little where every row stays in cache anyway.
        cached = weights[1].matrix.nbytes <= CACHE
        period = RUN if cached else min(noise_period(rules.window), RUN)
        plan = Plan(
            starts=np.zeros(RUN + 1, np.uint32),
            picks=np.zeros((height, OUTPUTS), np.uint32),
            rates=np.zeros((height, OUTPUTS), np.float32),
            draws=np.zeros((period, max(rules.negative + 1, OUTPUTS)), np.uint32),
        )
        self.scratch = Scratch(
            plan,
            scores=aligned_zeros(MAX_INPUTS, LANES),
            pooled=aligned_zeros(2, weights[0].rows.shape[1]),
            pooled_row=np.zeros(1, np.uint32),
            pooled_lock=np.ones(1, np.float32),
        )

    def train(self, chunk: Chunk, alphas: tuple[float, float], seed: int) -> tuple[int, float]:
        """Return the number of tokens kept, and the loss."""
        words, rows, locks, *places = np.empty((len(Kept._fields), len(chunk.ids)), np.uint32)
        kept = Kept(words, rows, locks.view(np.float32), *places)
        tables = [t._replace(hot_count=0) if self.warm_up > 0 else t for t in self.tables]
        state: Any = tables[0], tuple(tables[1:]), self.active, self.rules, kept, self.scratch
        count, loss = train_chunk(*chunk, alphas, self.schedule.board, self.number, seed, *state)
        self.warm_up -= count
        return count, loss


def weights_for(kind: int, matrix: Array, common: int, threads: int) -> Weights:
    """A working copy of the inputs (kind 0) or of an output matrix. `common` words are busy."""
    hot, last = common * (threads > 1), len(matrix) - 1
    # The top of a tree has the last rows.
    busy = range(max(last - hot, 0), max(last, 0)) if kind == NODES + 1 else range(hot)[: last + 1]
    return Weights(matrix, busy, threads)


def make_workers(weights: Sequence[Weights], rules: Rules, threads: int) -> list[Worker]:
    schedule = Schedule(threads)
    return [Worker(number, weights, rules, schedule) for number in range(threads)]


def run_epoch(
    chunks: Iterable[Chunk],
    workers: list[Worker],
    alpha_at: Callable[[Tally], float],
    random: np.random.Generator,
    report: Callable[[Tally], None],
    brief: bool = False,
) -> Tally:
    """Read in this thread while the workers train. A `brief` text is not worth another thread."""
    tally, free, own = Tally(), workers[::-1], threading.local()

    def jobs() -> Iterator[Any]:
        for chunk in chunks:
            start = alpha_at(tally)
            tally.sentences += len(chunk.bounds) - 1
            tally.raw_words += len(chunk.ids)
            tally.jobs += 1
            yield chunk, (float(start), float(alpha_at(tally))), int(random.integers(2**62))

    def train(job: Any) -> tuple[int, float]:
        if not hasattr(own, "worker"):  # a thread keeps to one, whose rows are in its core's cache
            own.worker = free.pop()
        return own.worker.train(*job)

    workers[0].schedule.restart()
    results = (train(job) for job in jobs()) if brief else stream(train, jobs(), len(workers))
    with contextlib.closing(results):
        for kept, loss in results:
            tally.kept_words, tally.loss = tally.kept_words + kept, tally.loss + loss
            report(tally)
    return tally
