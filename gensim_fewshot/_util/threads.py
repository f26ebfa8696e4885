"""Share work among threads, and keep BLAS from competing with them."""

import contextlib
import ctypes
import functools
import os
import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextvars import ContextVar
from numbers import Integral
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKERS = ContextVar("workers", default=0)  # 0 outside `working`
_ENDED: ContextVar[threading.Event | None] = ContextVar("ended", default=None)
_LONG = 50  # items in a stream
_LOCK = threading.Lock()
_holders: list[Any] = []  # the limit is the whole process's, so the last one out lifts it


@functools.cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def _one_blas_thread() -> Iterator[None]:
    """After each product, BLAS's idle threads spin for a while on cores that others could use."""
    with _LOCK:
        _holders.append(_holders[0] if _holders else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _LOCK:
            limit = _holders.pop()
            if not _holders:
                limit.restore_original_limits()


@contextlib.contextmanager
def working(workers: int | None = None) -> Iterator[None]:
    """Let `parallel` and `stream` use so many threads, but no more than there are cores.

    By default they use as many as an enclosing call allows, or else every core.
    """
    if workers is not None and not (isinstance(workers, Integral) and workers > 0):
        raise ValueError(f"workers must be a whole number from 1 up, not {workers!r:.60}.")
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    before = _WORKERS.set(min(workers or _WORKERS.get() or cores, cores))
    try:
        with _one_blas_thread():
            yield
    finally:
        _WORKERS.reset(before)


def allowed() -> int:
    """How many threads may share the work in hand."""
    return _WORKERS.get() or 1


def parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results in order. Outside `working`, and within `function`, it is a plain loop."""
    tasks = list(items)
    if (count := min(allowed(), len(tasks))) < 2:
        return list(map(function, tasks))
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    numbers = iter(range(len(tasks)))

    def work() -> None:
        before = _WORKERS.set(1)
        try:
            while not errors and (number := next(numbers, None)) is not None:
                results[number] = function(tasks[number])
        except BaseException as error:
            errors.append(error)
        finally:
            _WORKERS.reset(before)

    # Plain threads, because an executor refuses work once the main thread has ended.
    threads = [threading.Thread(target=work, daemon=True) for _ in range(count - 1)]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(tasks))]


def stream(
    function: Callable[[Item], Result], items: Iterable[Item], count: int | None = None
) -> Generator[Result, None, None]:
    """As `parallel`, for more items or results than fit in memory, and on `count` threads if given.

    Items are taken in the calling thread, a few ahead of the results. An error on either side, or
    Ctrl-C, comes out once the items under way are done, and so does `close`.
    """
    if count is None and allowed() < 2:
        yield from map(function, items)
        return
    count = count or allowed()
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
    replies: deque[queue.SimpleQueue[Any]] = deque()
    threads: list[threading.Thread] = []
    ended, taken = threading.Event(), 0

    def work() -> None:
        _WORKERS.set(1)
        _ENDED.set(ended)
        while (job := jobs.get()) and not ended.is_set():
            try:
                job[1].put((function(job[0]), None))
            except BaseException as error:
                job[1].put((None, error))

    def first_result() -> Result:
        result, error = replies.popleft().get()
        if error is not None:
            raise error
        return result

    try:
        for item in items:
            taken += 1
            if len(threads) < count:
                (thread := threading.Thread(target=work, daemon=True)).start()
                threads.append(thread)
            replies.append(queue.SimpleQueue())
            jobs.put((item, replies[-1]))
            if len(replies) > 2 * count:
                yield first_result()
        while replies:
            yield first_result()
    finally:
        ended.set()
        for _ in range(count):
            jobs.put(None)
        for thread in threads:
            thread.join()
    if taken >= _LONG:
        trim_heaps()


def trim_heaps() -> None:
    """Call this between stages. glibc keeps what a thread has freed for that thread alone."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def is_abandoned() -> bool:
    """Whether nobody waits for this thread's item of a `stream` any longer."""
    return bool((ended := _ENDED.get()) and ended.is_set())


def slices(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def batched(
    items: Iterable[Item], least: int, size_of: Callable[[Item], int]
) -> Iterator[list[Item]]:
    """Lists of items whose sizes add up to `least` or more, apart from the last."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + size_of(item)) >= least:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
