"""Write a plot."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

from ..text.reading import PathLike
from .staging import staged


def new_figure(path: PathLike, height: float = 4) -> Any:
    """Raises if matplotlib is missing or the suffix is unknown, so call it before long work."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from None
    figure = Figure(figsize=(7.6, height), dpi=110, layout="constrained")
    if os.path.splitext(path)[1][1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"The name of the plot must end in .png, .svg or .pdf, unlike {path}.")
    return figure


@contextlib.contextmanager
def drawing(path: PathLike, height: float = 4) -> Iterator[Any]:
    yield (figure := new_figure(path, height))
    with staged(path) as name:
        figure.savefig(name)
