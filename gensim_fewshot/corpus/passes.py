"""One pass over a text, by the same functions on this machine's threads or on a cluster."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._util import threads
from .._util.threads import stream, working
from .chunks import Chunk

Result = TypeVar("Result")


class Scattered(ABC):
    """Chunks that lie in shards on other machines, and stay there."""

    def __iter__(self) -> Iterator[Chunk]:
        raise TypeError("Text on a cluster cannot be read here. Pass the files without a client.")

    @abstractmethod
    def fold(self, function: Callable[[Iterable[Chunk], int], Any], merge: Any) -> Any: ...


def fold(
    chunks: Iterable[Chunk],
    function: Callable[[Iterable[Chunk], int], Result],
    merge: Callable[[Result, Result], Result],
) -> Result:
    """Call a function with the chunks and the number of each shard, and merge the results in order.

    A text on this machine is one shard. `merge` must leave its arguments as they are.
    """
    return chunks.fold(function, merge) if isinstance(chunks, Scattered) else function(chunks, 0)


def sample(
    chunks: Iterable[Chunk],
    function: Callable[[Chunk, np.random.Generator], Result],
    random: np.random.Generator,
) -> list[Result]:
    """A result for each chunk. Each has its own dice, so the threads' order does not matter."""
    return fold(chunks, partial(_sample, function, int(random.integers(2**62))), operator.add)


def _sample(function: Any, seed: int, chunks: Iterable[Chunk], shard: int) -> list[Any]:
    with working():
        return list(with_dice(function, chunks, seed, shard))


def with_dice(
    function: Callable[[Any, np.random.Generator], Result], items: Iterable[Any], *seed: int
) -> Iterator[Result]:
    def call(job: tuple[int, Any]) -> Result:
        return function(job[1], np.random.default_rng([*seed, job[0]]))

    return stream(call, enumerate(items))


def batched(chunks: Iterable[Chunk], tokens: int) -> Iterator[list[Chunk]]:
    return threads.batched(chunks, tokens, lambda chunk: len(chunk.ids))
