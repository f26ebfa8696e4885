"""Run the kernel over one pass of a text, on several threads."""

import queue
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from ..corpus.chunks import Chunk
from .kernel import AHEAD, RUN, Rules, Scratch, train_chunk
from .plan import NOISE_PERIOD, Kept, Plan
from .simd import LANES
from .step import MAX_INPUTS, OUTPUTS
from .tables import Weights, aligned_zeros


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

    def __init__(self, number: int, weights: list[Weights], rules: Rules) -> None:
        self.inputs, *outputs = (each.table(number) for each in weights)
        self.outputs = tuple(outputs)
        self.active = tuple(len(each.matrix) > 0 for each in weights[1:])
        self.rules = rules
        longest = max(rules.negative + 1, np.diff(rules.tree.starts).max(initial=0))
        blocks = -(-longest // OUTPUTS)  # for one token
        height = (
            RUN * blocks + AHEAD + LANES
        )  # prefetches and whole-register reads overrun a little
        plan = Plan(
            starts=np.zeros(RUN + 1, np.uint32),
            picks=np.zeros((height, OUTPUTS), np.uint32),
            rates=np.zeros((height, OUTPUTS), np.float32),
            draws=np.zeros((NOISE_PERIOD, max(rules.negative + 1, OUTPUTS)), np.uint32),
        )
        self.scratch = Scratch(
            plan,
            scores=aligned_zeros(MAX_INPUTS, LANES),
            pooled=aligned_zeros(2, self.inputs.rows.shape[1]),
            pooled_row=np.zeros(1, np.uint32),
            pooled_lock=np.ones(1, np.float32),
        )

    def train(self, chunk: Chunk, alphas: tuple[float, float], seed: int) -> tuple[int, float]:
        """Return the number of tokens kept, and the loss."""
        words, rows, locks, *places = np.empty((len(Kept._fields), len(chunk.ids)), np.uint32)
        kept = Kept(words, rows, locks.view(np.float32), *places)
        return train_chunk(
            *chunk,
            alphas,
            seed,
            self.inputs,
            self.outputs,
            self.active,
            self.rules,
            kept,
            self.scratch,
        )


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
    tally = Tally()
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def job(chunk: Chunk, alphas: tuple[float, float], seed: int) -> tuple[int, float]:
        worker = idle.get()
        try:
            return worker.train(chunk, alphas, seed)
        finally:
            idle.put(worker)

    def collect(most: int) -> None:
        while len(pending) > most:
            for future in wait(pending, return_when=FIRST_COMPLETED).done:
                pending.remove(future)
                kept, loss = future.result()
                tally.kept_words, tally.loss = tally.kept_words + kept, tally.loss + loss
            report(tally)

    pending: set[Future[tuple[int, float]]] = set()
    pool = ThreadPoolExecutor(len(workers), thread_name_prefix="word2vec")
    try:
        for chunk in chunks:
            start = alpha_at(tally)
            tally.sentences += len(chunk.bounds) - 1
            tally.raw_words += len(chunk.ids)
            tally.jobs += 1
            alphas = (float(start), float(alpha_at(tally)))
            pending.add(pool.submit(job, chunk, alphas, int(random.integers(2**62))))
            collect(2 * len(workers))
        collect(0)
    finally:
        pool.shutdown(cancel_futures=True)
    return tally
