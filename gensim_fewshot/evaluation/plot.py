"""The plot of `evaluate_fewshot`."""

import os
from collections.abc import Mapping
from typing import Any

from ..files.staging import staged
from ..text.reading import PathLike


def new_figure(path: PathLike) -> Any:
    """Raises at once if the plot could not be written, so callers can check before long work."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise ImportError("Plots need matplotlib: pip install matplotlib") from None
    figure = Figure(figsize=(7.6, 4), dpi=110, layout="constrained")
    if os.path.splitext(path)[1][1:].lower() not in figure.canvas.get_supported_filetypes():
        raise ValueError(f"The name of the plot must end in .png, .svg or .pdf, unlike {path}.")
    return figure


def plot_ranks(lines: Mapping[str, Mapping[int, float]], title: str, path: PathLike) -> None:
    figure = new_figure(path)
    axes = figure.subplots()
    for (method, ranks), marker in zip(lines.items(), "osD^v", strict=False):
        axes.loglog(list(ranks), list(ranks.values()), marker=marker, label=method)
        axes.set_xticks(list(ranks), map(str, ranks))
    axes.set_title(title, fontsize="medium")
    axes.set(xlabel="example sentences", ylabel="median rank of the true vector (1 is best)")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    with staged(path) as name:
        figure.savefig(name)
