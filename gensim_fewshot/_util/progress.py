"""Progress bars for long work."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import std


class Bar(std.tqdm):  # type: ignore[type-arg]
    """tqdm, without its lasting effects on the process.

    Its default lock fixes multiprocessing's start method, and its monitor thread never ends.
    """

    monitor_interval = 0
    _lock = std.TqdmDefaultWriteLock.th_lock  # type: ignore[attr-defined]


def progress_bar(
    items: Iterable[Any] | None, label: str, total: float | None = None, show: bool | None = None
) -> Bar:
    """By default a bar shows on a terminal, after a second, unless logging reports progress."""
    delay = 0 if show else 1
    if sys.stderr is None or getattr(sys.stderr, "closed", False):
        show = False
    elif show is None:
        terminal = getattr(sys.stderr, "isatty", bool)()
        show = terminal and not logging.getLogger("gensim").isEnabledFor(logging.INFO)
    layout = "{l_bar}{bar}| {elapsed}<{remaining}" if total else "{desc}: {elapsed}"
    return Bar(items or (), label, total, False, disable=not show, delay=delay, bar_format=layout)
