"""Share work among threads, and keep BLAS from competing with them."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_WORKERS = ContextVar("workers", default=1)
_LOCK = threading.Lock()
_holders: list[Any] = []  # the limit is the whole process's, so the last one out lifts it


@functools.cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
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
    """Let `parallel` use so many threads, but no more than there are cores."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    before = _WORKERS.set(min(workers or cores, cores))
    try:
        with one_blas_thread():
            yield
    finally:
        _WORKERS.reset(before)


def parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The results in order. Outside `working`, and within `function`, it is a plain loop."""
    tasks = list(items)
    if (count := min(_WORKERS.get(), len(tasks))) < 2:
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


def slices(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]
