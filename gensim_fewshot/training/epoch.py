"""Run the kernel over one pass of a text, on several threads."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..corpus.chunks import Chunk
from .kernel import AHEAD, RUN, Rules, Scratch, train_chunk
from .plan import Kept, Plan, noise_period
from .schedule import Schedule
from .simd import LANES
from .step import MAX_INPUTS, OUTPUTS
from .tables import CACHE, WARM_UP, Weights, aligned_zeros


@dataclass
class Tally:
    """How far an epoch has come."""

    sentences: int = 0
    raw_words: int = 0
    kept_words: int = 0
    jobs: int = 0
    loss: float = 0.0


class Worker:
    """What one thread needs to itself."""

    def __init__(
        self, number: int, weights: list[Weights], rules: Rules, schedule: Schedule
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


def run_epoch(
    chunks: Iterable[Chunk],
    workers: list[Worker],
    alpha_at: Callable[[Tally], float],
    random: np.random.Generator,
    report: Callable[[Tally], None],
) -> Tally:
    """Read in this thread while the workers train.

    An error on either side, or Ctrl-C, comes out of this call once the jobs under way have ended.
    """
    tally, under_way = Tally(), 0
    jobs: queue.SimpleQueue[tuple[Chunk, tuple[float, float], int] | None] = queue.SimpleQueue()
    results: queue.SimpleQueue[tuple[int, float] | BaseException] = queue.SimpleQueue()

    def work(worker: Worker) -> None:
        while job := jobs.get():
            try:
                results.put(worker.train(*job))
            except BaseException as error:
                results.put(error)

    def collect(most: int) -> None:
        nonlocal under_way
        while under_way > most:
            if isinstance(result := results.get(), BaseException):
                raise result
            under_way -= 1
            tally.kept_words, tally.loss = tally.kept_words + result[0], tally.loss + result[1]
            report(tally)

    # Plain threads, because an executor refuses work once the main thread has ended.
    threads: list[threading.Thread] = []
    try:
        for chunk in chunks:
            if len(threads) < len(workers):
                thread = threading.Thread(target=work, args=[workers[len(threads)]], daemon=True)
                thread.start()
                threads.append(thread)
            start = alpha_at(tally)
            tally.sentences += len(chunk.bounds) - 1
            tally.raw_words += len(chunk.ids)
            tally.jobs += 1
            jobs.put((chunk, (float(start), float(alpha_at(tally))), int(random.integers(2**62))))
            under_way += 1
            collect(2 * len(workers))
        collect(0)
    finally:
        with contextlib.suppress(queue.Empty):
            while True:
                jobs.get_nowait()
        for _ in workers:
            jobs.put(None)
        for thread in threads:
            thread.join()
    return tally
