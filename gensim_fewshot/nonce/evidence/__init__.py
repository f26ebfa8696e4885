"""Gather what all the sources of evidence say of some words."""

import importlib
import pkgutil
from typing import NamedTuple

import numpy as np

from ..._util.jit import Array
from ..._util.linalg import dots, row_norms, unit
from ...corpus.chunks import offsets
from .. import adapter
from ..parts import Fit
from ..space import Queries, Space
from .source import SOURCES, Clues, Reading, Source

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


class Evidence(NamedTuple):
    """All that is known of n words. A source's views and signals are named "source.name"."""

    vectors: Array  # (n, views, d)
    numbers: Array  # (n, signals)
    pull: Array
    usable: Array  # whether any known word stands near the word
    views: list[str]
    signals: list[str]
    readings: dict[str, Reading]

    def view(self, name: str) -> Array:
        return self.vectors[:, self.views.index(name)]

    def select(self, *signals: str) -> Array:
        return self.numbers.take([self.signals.index(name) for name in signals], axis=1)


def sources_of(fit: Fit) -> list[Source]:
    """Those that a fit was made with, under the same settings; for no fit, all."""
    if not fit:
        return [source() for source in SOURCES.values()]
    return [SOURCES[kind](**part.settings) for kind, part in fit.items() if kind in SOURCES]


def gather(space: Space, fit: Fit, queries: Queries) -> Evidence:
    contexts, shots = queries.contexts, queries.contexts.sizes
    mean = space.additive(contexts, queries.own)
    guesses = adapter.guess(fit["adapter"], space, contexts) if "adapter" in fit else mean
    opens = offsets(contexts.places[:, 0] == contexts.places[:, 1])
    opening = np.diff(opens[contexts.bounds]) / np.maximum(shots, 1)
    clues = Clues(space, fit, queries, unit(mean), unit(guesses), opening)
    readings = {source.name: source.read(clues) for source in sources_of(fit)}

    views, graded, pull = {"adapter": clues.lead}, [], np.zeros_like(mean)
    own_signals: dict[str, Array] = {}
    for source, reading in readings.items():
        views |= {f"{source}.{name}": view for name, view in reading.views.items()}
        graded += [f"{source}.{name}" for name in reading.views if reading.graded]
        own_signals |= {f"{source}.{name}": signal for name, signal in reading.signals.items()}
        pull += reading.pull
    vectors = np.stack(list(views.values()), axis=1)
    agreements = dict(zip(views, 2 * dots(vectors, clues.lead[:, None]).T, strict=True))
    lengths = dict(zip(views, row_norms(vectors).T, strict=True))
    signals = {
        "constant": np.ones(len(shots)),
        "opening": opening,
        "shots": np.log(np.clip(shots, 1, 16)) / 2,
        "adapter.length": np.clip(np.log(row_norms(guesses)), -3, 3),
        **{f"{name}.agreement": agreements[name] for name in views if name != "adapter"},
        **{f"{name}.length": lengths[name] for name in graded},
        **own_signals,
    }
    numbers = np.array(list(signals.values()), np.float32).T
    usable = np.asarray(mean.any(axis=1))
    return Evidence(vectors, numbers, pull, usable, [*views], [*signals], readings)
