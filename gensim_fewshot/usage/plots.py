"""The plot of `compare_usage`: the effects, and then a panel for each covariate."""

import textwrap
from collections.abc import Container, Mapping, Sequence
from typing import Any

from ..files.figures import drawing
from ..reports import printable
from ..text.reading import PathLike

_ROW = 0.24  # inches
_WORDS = 30  # at most, in a panel of groups


def _label(text: Any) -> str:
    """Dollar signs would make it a formula."""
    text = printable(text)
    return (text if len(text) <= 40 else f"{text[:37]}...").replace("$", r"\$")


def draw(
    title: str,
    effects: Mapping[str, Any],
    panels: Mapping[str, Sequence[Any]],
    trends: Container[str | None],
    path: PathLike,
) -> None:
    words = {
        name: [
            (g, c) for g in groups for c in g.distinctive[: max(min(_WORDS // len(groups), 8), 1)]
        ]
        for name, groups in panels.items()
    }
    rows = [len(effects) + 2, *(12 if name in trends else len(words[name]) + 2 for name in panels)]
    with drawing(path, 1 + _ROW * sum(rows) + 0.8 * len(rows)) as figure:
        first, *others = figure.subplots(len(rows), height_ratios=rows)
        figure.suptitle(title.replace("$", r"\$"))
        _effects(first, effects)
        for axes, (name, groups) in zip(others, panels.items(), strict=True):
            if name in trends:
                _trend(axes, name, groups)
            else:
                _words(axes, groups, words[name])


def _intervals(axes: Any, rows: Sequence[tuple[Any, ...]]) -> None:
    """Each row is a label, a value, the ends of its interval, and a colour."""
    for place, (_, value, low, high, colour) in enumerate(rows):
        axes.plot([low, high], [place, place], color=colour)
        axes.plot(value, place, "o", color=colour)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set_ylim(len(rows) - 0.3, -0.7)
    axes.axvline(0, color="grey", linewidth=0.8)
    axes.grid(alpha=0.3)


def _effects(axes: Any, effects: Mapping[str, Any]) -> None:
    rows = [
        (f"{_label(name)}  (p = {each.p_value:.3f})", each.distance, each.low, each.high, "black")
        for name, each in effects.items()
    ]
    _intervals(axes, rows)
    axes.set_xlabel("debiased squared distance, with its 95% interval")


def _words(axes: Any, groups: Sequence[Any], words: Sequence[tuple[Any, Any]]) -> None:
    colours = {group.name: f"C{number}" for number, group in enumerate(groups)}
    _intervals(axes, [(_label(c.word), *c[1:], colours[group.name]) for group, c in words])
    lines = [axes.plot([], [], "o", color=colour)[0] for colour in colours.values()]
    axes.legend(lines, [f" {_label(name)}" for name in colours], fontsize="small", frameon=False)
    axes.set_xlabel("cosine to the group, less that to the rest")


def _trend(axes: Any, name: str, groups: Sequence[Any]) -> None:
    changes = [group.change for group in groups]
    places = [0, *(at for at, change in enumerate(changes) if change)]
    distance, low, high = (
        [0, *(getattr(change, part) for change in changes if change)]
        for part in ("distance", "low", "high")
    )
    axes.plot(places, distance, "o-")
    axes.fill_between(places, low, high, alpha=0.2)
    axes.axhline(0, color="grey", linewidth=0.8)
    labels = [textwrap.fill(_label(g.name.removeprefix(f"{name}=")), 12) for g in groups]
    if len(groups) <= 8:  # there is room for what sets each apart
        clear = ([_label(c.word)[:14] for c in g.distinctive if c.low > 0][:3] for g in groups)
        labels = ["\n".join([label, *words]) for label, words in zip(labels, clear, strict=True)]
    step = -(-len(groups) // 12)
    axes.set_xticks(range(len(groups))[::step], labels[::step], fontsize="small")
    axes.set(xlabel=_label(name), ylabel="distance from the first")
    axes.grid(alpha=0.3)
