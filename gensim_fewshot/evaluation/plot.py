"""The plot of `evaluate_fewshot`."""

from collections.abc import Mapping
from itertools import cycle

from ..files.figures import drawing
from ..text.reading import PathLike


def plot_ranks(lines: Mapping[str, Mapping[int, float]], title: str, path: PathLike) -> None:
    with drawing(path) as figure:
        axes = figure.subplots()
        for (method, ranks), marker in zip(lines.items(), cycle("osD^v"), strict=False):
            axes.loglog(list(ranks), list(ranks.values()), marker=marker, label=method)
            axes.set_xticks(list(ranks), map(str, ranks))
        axes.set_title(title, fontsize="medium")
        axes.set(xlabel="example sentences", ylabel="median rank of the true vector (1 is best)")
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
        axes.grid(alpha=0.3)
        figure.legend(loc="outside right center", frameon=False)
