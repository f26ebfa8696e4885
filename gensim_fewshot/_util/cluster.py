"""Place work on a Dask cluster. Dask moves the data, and repeats whatever a lost worker held.

Every future here comes from a task, and none from `scatter`, whose data Dask could not make again.
"""

import asyncio
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .threads import working

Future = Any

_PATIENCE = 5  # seconds


class _Parcel:
    """Makes Dask pickle a result whole. It would send a dict one entry at a time."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        from dask.sizeof import sizeof

        return sizeof(self.value)


class Cluster:
    """A client's workers as numbered *lanes*. A lane's tasks go to one worker, while that lives."""

    def __init__(self, client: Any) -> None:
        if not hasattr(client, "nthreads") or client.asynchronous:
            raise TypeError(
                f"client must be a blocking dask.distributed.Client, such as Client(cluster), "
                f"not a {type(client).__name__}."
            )
        self._client, self._threads = client, client.nthreads()
        self._homes = sorted(self._threads)
        if not self._homes:
            raise ValueError("The cluster has no workers. Call client.wait_for_workers(n) first.")

    def __len__(self) -> int:
        return len(self._homes)

    def narrow(self, lanes: int) -> None:
        del self._homes[lanes:]

    def settle(self) -> None:
        """Give each lane whose worker has gone to the one that has the fewest."""
        alive = self._client.nthreads()
        self._threads |= alive
        for lane, home in enumerate(self._homes):
            if alive and home not in alive:
                self._homes[lane] = min(alive, key=self._homes.count)

    def run(self, lane: int, function: Callable[..., Any], *futures: Any, among: int = 1) -> Future:
        """Call a function with the results of futures. `among` tasks share the worker's threads."""
        import dask

        home = self._homes[lane]
        task = partial(_work, -(-self._threads[home] // among), function)
        place = {"workers": [home], "allow_other_workers": True}
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": 2**62}):
            return self._client.submit(task, *futures, key=_key(function), pure=False, **place)

    def share(self, value: Any) -> list[Future]:
        """A future of the value for each lane."""
        return self.broadcast(self.run(0, partial(_same, value)))

    def broadcast(self, future: Future) -> list[Future]:
        """Pass a result of lane 0 down a tree, so that no worker sends it more than twice."""
        copies = [future]
        for lane in range(1, len(self)):
            copies.append(self.run(lane, _same, copies[(lane - 1) // 2]))
        return copies

    def reduce(self, merge: Callable[..., Any], placed: Sequence[tuple[int, Future]]) -> Future:
        """Merge results in a tree, keeping their order. Each comes with its lane."""
        if len(placed) == 1:
            return placed[0][1]
        half = len(placed) // 2
        sides = self.reduce(merge, placed[:half]), self.reduce(merge, placed[half:])
        return self.run(placed[0][0], merge, *sides)


def fetch(future: Future) -> Any:
    while not future.done():
        try:
            future.exception(timeout=_PATIENCE)
        except (TimeoutError, asyncio.TimeoutError):
            future.client.run_on_scheduler(_wake)
    return future.result().value


def _wake(dask_scheduler: Any) -> None:
    """A task that was ready while every worker was down waits for its own, though any would do."""
    if dask_scheduler.running:
        stranded = [task.key for task in dask_scheduler.unrunnable if task.loose_restrictions]
        dask_scheduler.transitions(dict.fromkeys(stranded, "processing"), "wake")


def _key(function: Any) -> str:
    """The dashboard groups tasks by the start of this."""
    name = getattr(getattr(function, "func", function), "__name__", "get")
    return f"{name.strip('_')}-{uuid.uuid4().hex}"


def _same(value: Any) -> Any:
    return value


def _work(threads: int, function: Callable[..., Any], *parcels: _Parcel) -> _Parcel:
    with working(threads):
        return _Parcel(function(*(each.value for each in parcels)))
