"""Make the savers of one file take turns, whether they are threads or processes.

The locks are the operating system's, so they end with a process that is killed.
"""

import contextlib
import errno
import os
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from pathlib import Path

from .replacing import beside

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


class _Turn:
    """The threads' lock on one file. It also serves on a mount that has no locks."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.taken = False


_turns: weakref.WeakValueDictionary[Path, _Turn] = weakref.WeakValueDictionary()
_turns_lock = threading.Lock()
_descriptors: set[int] = set()


@contextlib.contextmanager
def turn(path: Path) -> Iterator[None]:
    """Wait until nobody else is saving to a file, under any of the links that lead to it."""
    real = Path(os.path.realpath(path))
    with _turns_lock:
        ours = _turns.setdefault(real, _Turn())
    with ours.lock:
        nested, ours.taken = ours.taken, True
        try:
            with contextlib.nullcontext() if nested else _process_turn(real):
                yield
        finally:
            ours.taken = nested


@contextlib.contextmanager
def _process_turn(path: Path) -> Iterator[None]:
    lock_file = beside(path, ".staging-lock")
    while opened := _open(lock_file, path):
        name, descriptor = opened
        _descriptors.add(descriptor)
        held = False
        try:
            # The last holder deletes the file, and a lock on a deleted file excludes nobody.
            if held := not _lock(descriptor) or _is_named(descriptor, name):
                yield
                return
        finally:
            _release(descriptor, lock_file if held and name == lock_file else None)
    yield


def _open(lock_file: Path, path: Path) -> tuple[Path, int] | None:
    """The lock file; or another user's; or in a read-only folder, the file itself."""
    ways = [(lock_file, os.O_RDWR | os.O_CREAT), (lock_file, os.O_RDONLY)]
    for name, flags in [*ways * 3, (path, os.O_RDONLY)]:  # it may vanish between two tries
        with contextlib.suppress(OSError):
            return name, os.open(name, flags, 0o666)
    return None


def _lock(descriptor: int) -> bool:
    """Wait for the lock. False means that the file system has none."""
    while True:
        try:
            if sys.platform == "win32":
                os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)  # a locked byte cannot be read
                msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
            else:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        except OSError as error:
            if not (sys.platform == "win32" and error.errno == errno.EACCES):
                return False
            time.sleep(0.02)
        else:
            return True


def _is_named(descriptor: int, name: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), name.stat())
    except OSError:
        return False


def _release(descriptor: int, lock_file: Path | None) -> None:
    # POSIX must delete the file while it is locked. Windows cannot until everyone has closed it.
    with contextlib.ExitStack() as closing:
        if descriptor in _descriptors:  # not so after a fork
            _descriptors.remove(descriptor)
            closing.callback(os.close, descriptor)
        if sys.platform == "win32":
            closing.close()
        if lock_file:
            with contextlib.suppress(OSError):
                lock_file.unlink()


def _forget_after_fork() -> None:
    """A child would keep its parent's locks for as long as it lived."""
    global _turns_lock
    _turns_lock = threading.Lock()
    _turns.clear()
    while _descriptors:
        os.close(_descriptors.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_after_fork)
