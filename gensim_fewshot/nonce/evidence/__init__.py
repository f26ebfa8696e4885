"""Gather what all the sources of evidence say of some words."""

import importlib
import pkgutil
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from ..._util.jit import Array
from ..._util.linalg import dots, row_norms, unit
from ...corpus.chunks import offsets
from .. import adapter
from ..parts import Fit, Part
from ..space import Queries, Space
from ..typical import NOWHERE, Typical
from .source import SOURCES, Clues, Reading, Source

CROWDING = 6  # see `Crowd.damp`

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")


class Evidence(NamedTuple):
    """All that is known of n words. A source's views and signals are named "source.name"."""

    vectors: Array  # (n, views, d)
    numbers: Array  # (n, signals)
    usable: Array  # whether any known word stands near the word
    views: list[str]
    signals: list[str]
    readings: dict[str, Reading]
    typical: Typical

    def view(self, name: str) -> Array:
        return self.vectors[:, self.views.index(name)]

    def select(self, *signals: str) -> Array:
        return self.numbers.take([self.signals.index(name) for name in signals], axis=1)


def new_parts(without: Container[str] = ()) -> list[Part]:
    """What a fit has before it has learned anything."""
    sources = [source for source in SOURCES.values() if not (source.retired or source.optional)]
    parts = [source().part() for source in sources if source.name not in without]
    return [Part("typical", settings={"crowding": CROWDING}), *parts]


def sources_of(fit: Fit) -> list[Source]:
    """Those that a fit was made with, under the same settings."""
    return [SOURCES[kind](**part.settings) for kind, part in fit.items() if kind in SOURCES]


def gather(space: Space, fit: Fit, queries: Queries) -> Evidence:
    contexts, shots = queries.contexts, queries.contexts.sizes
    # A fit from before guesses had the typical direction would lose most of its skill with it.
    typical = space.crowd.typical(queries.own) if "typical" in fit else NOWHERE
    mean = typical.apart(space.additive(contexts, queries.own))
    guesses = mean
    if "adapter" in fit:
        guesses = typical.apart(adapter.guess(fit, space, contexts, queries.own))
    opens = offsets(contexts.places[:, 0] == contexts.places[:, 1])
    opening = np.diff(opens[contexts.bounds]) / np.maximum(shots, 1)
    clues = Clues(space, fit, queries, typical, unit(mean), unit(guesses), opening)
    readings = {source.name: source.read(clues) for source in sources_of(fit)}

    views, graded = {"adapter": clues.lead}, []
    own_signals: dict[str, Array] = {}
    for source, reading in readings.items():
        views |= {f"{source}.{name}": typical.apart(view) for name, view in reading.views.items()}
        graded += [f"{source}.{name}" for name in reading.views if reading.graded]
        own_signals |= {f"{source}.{name}": signal for name, signal in reading.signals.items()}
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
    return Evidence(vectors, numbers, usable, [*views], [*signals], readings, typical)
