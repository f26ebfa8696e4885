"""Progress bars for long work."""

import logging
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(
    items: Iterable[Any] | None, label: str, total: float | None = None, show: bool | None = None
) -> "tqdm[Any]":
    """By default a bar shows on a terminal, after a second, unless logging reports progress."""
    if show is None and logging.getLogger("gensim").isEnabledFor(logging.INFO):
        show = False
    layout = "{l_bar}{bar}| {elapsed}<{remaining}" if total else "{desc}: {elapsed}"
    disable = None if show is None else not show
    return tqdm(
        items or (),
        label,
        total,
        leave=False,
        disable=disable,
        delay=0 if show else 1,
        bar_format=layout,
    )
