"""Let any number of threads read one set of vectors while others take turns to write.

A writer first takes the `turn`, which holds off other writers while it works out its change, and is
`alone` only for the moment that it takes to store it. Readers take no lock unless a writer is
alone, or waiting to be.
"""

import contextlib
import functools
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from threading import get_ident
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])

_GATES: "weakref.WeakSet[Gate]" = weakref.WeakSet()


class Gate:
    """A readers-writer lock that a thread may take again, in any order, and that starves nobody."""

    def __init__(self) -> None:
        self._open()
        _GATES.add(self)

    def _open(self) -> None:
        self.inside: set[int] = set()  # threads
        self.stamp: object | None = object()  # new after each write, and None during one
        self._queued: set[int] = set()
        self._writer: int | None = None
        self.training: Any = None  # the working copy of the matrix, while an epoch moves that
        self.guests: set[int] = set()  # threads that work for the holder of the turn
        self._turn, self._guests_turn = threading.RLock(), threading.RLock()
        self._changed = threading.Condition()

    def enter(self, thread: int) -> None:
        self.inside.add(thread)  # first, so that a writer either sees us or is seen
        if self._writer is not None:
            with self._changed:
                if self._writer is not None:
                    self.inside.discard(thread)
                    self._queued.add(thread)
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: thread in self.inside)

    def leave(self, thread: int) -> None:
        self._queued.discard(thread)  # if its wait was interrupted
        self.inside.discard(thread)
        if self._writer is not None:
            with self._changed:
                self._changed.notify_all()

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        thread = get_ident()
        # A reader that writes steps out first, or it and a waiting writer would block each other.
        reading = thread in self.inside and self._writer != thread
        try:
            if reading:
                self.leave(thread)
            with self._guests_turn if thread in self.guests else self._turn:
                yield
        finally:
            if reading:
                self.enter(thread)

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        thread = get_ident()
        if self._writer == thread:
            yield
            return
        with self.turn():
            try:
                with self._changed:
                    self._writer = thread
                    self._changed.wait_for(lambda: not self.inside)
                    self.inside.add(thread)
                self.stamp = None
                yield
            finally:
                with self._changed:
                    self.stamp, self._writer = object(), None
                    self.inside.discard(thread)
                    while self._queued:  # they go before the next writer
                        self.inside.add(self._queued.pop())
                    self._changed.notify_all()


def _open_all() -> None:
    """A forked child has none of the threads that held its parent's gates."""
    for gate in _GATES:
        gate._open()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_open_all)


def reads(method: Method) -> Method:
    """Run a method while nothing is written. Its object has the gate as `_gate`."""

    @functools.wraps(method)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        gate, thread = self._gate, get_ident()
        if thread in gate.inside:
            return method(self, *args, **kwargs)
        try:
            gate.enter(thread)
            return method(self, *args, **kwargs)
        finally:
            gate.leave(thread)

    return cast(Method, guarded)


def takes_turn(method: Method, hold: Callable[[Gate], Any] = Gate.turn) -> Method:
    """Run a method while no other thread writes. Readers carry on."""

    @functools.wraps(method)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        with hold(self._gate):
            return method(self, *args, **kwargs)

    return cast(Method, guarded)


def writes(method: Method) -> Method:
    """Run a method while no other thread reads or writes."""
    return takes_turn(method, Gate.alone)


def gate_of(wv: object) -> Gate:
    """gensim's own vectors have no gate, and get one that nobody else holds."""
    return getattr(wv, "_gate", None) or Gate()
