"""The learning rate, which follows the work that all the workers have done.

Each chunk brings its own stretch of the schedule, but chunks overlap, and a thread may stall. If it
kept to that stretch, it would undo at a high rate what the others had settled at a low one.
"""

import numpy as np

from .._util.jit import Array, helper

JOB = 10_000  # gensim holds the rate for so many tokens, which on a short text keeps it far higher
_END, _LEFT = range(2)


class Schedule:
    """For each worker: the rate at the end of its chunk, and the fall that it has yet to make."""

    def __init__(self, workers: int) -> None:
        self.board = np.empty((workers, 2))
        self.restart()

    def restart(self) -> None:
        """Forget the last epoch, whose rates may have been lower than the next one's."""
        self.board[:] = np.inf, 0


@helper
def rate_at(board: Array, worker: int, alphas: tuple[float, float], place: int, size: int) -> float:
    """Post that a worker is at `place` in a chunk of `size` tokens, and return the rate for it."""
    fall, size = alphas[0] - alphas[1], max(size, 1)
    board[worker, _END], board[worker, _LEFT] = alphas[1], fall * (1 - place / size)
    jobs = max((size + JOB // 2) // JOB, 1)
    end, left = alphas[1], fall * (1 - place * jobs // size / jobs)
    for other in range(len(board)):
        if other != worker:
            end, left = min(end, board[other, _END]), left + board[other, _LEFT]
    return end + left
