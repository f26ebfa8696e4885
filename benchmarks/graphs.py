"""Quality and speed on random walks, baskets and real item sequences, beside stock gensim."""

import lzma
import time

import gensim
import numpy as np
from common import PLAIN, header, parse, row
from sequences import baskets, graph, next_item
from threadpoolctl import threadpool_limits

from gensim_fewshot import Word2Vec

BASE = {"sg": 1, "min_count": 1, "vector_size": 32, "workers": 1}
NODE2VEC = {"vector_size": 128, "window": 10, "epochs": 1}
MODELS = [(gensim.models.Word2Vec, {}), (Word2Vec, PLAIN), (Word2Vec, {})]


def graphs(data):
    """Yield each corpus's name, its task, and the settings to try on it."""
    yield "34 nodes", graph(34, 2, 2, 20, outside=1), [{"epochs": 500}, {"epochs": 300, "sg": 0}]
    yield (
        "300 nodes",
        graph(300, 6, 10, 40),
        [
            {"alpha": 0.01},
            {"alpha": 0.2, "window": 10, "epochs": 1},
            {"alpha": 0.2, "window": 10, "sg": 0},
            {"negative": 1, "sample": 0, "vector_size": 16},
            {"negative": 20, "epochs": 1},
            {"hs": 1, "negative": 0, "window": 10, "epochs": 2},
        ],
    )
    yield (
        "300 nodes, long walks",  # each node is common enough for the workers to copy its rows
        graph(300, 6, 10, 200),
        [{"epochs": 1, "workers": 2}, {"epochs": 1, "workers": 8}],
    )
    yield "1,000 nodes", graph(1000, 10, 10, 80), [NODE2VEC, {"window": 10, "epochs": 2, "sg": 0}]
    yield (
        "1,000 nodes with hubs",
        graph(1000, 15, 5, 20, hubs=0.7),
        [
            {"sample": 0, "window": 10},
            {"alpha": 0.2, "window": 20, "negative": 1, "ns_exponent": -0.5, "epochs": 1},
        ],
    )
    yield "1,000 nodes, bipartite", graph(1000, 10, 5, 40, sides=2), [{"epochs": 3}]
    yield "5,000 nodes, short walks", graph(5000, 25, 10, 8), [{"epochs": 3, "vector_size": 64}]


def shopping(data):
    yield "Baskets of 8", baskets(500, 10, 3000, 8, stray=0.6), [{"window": 10, "epochs": 10}]
    yield (
        "Baskets of 50",
        baskets(2000, 20, 2000, 50, stray=0.5),
        [
            {"window": 5},
            {"window": 100, "epochs": 2},
            {"window": 100, "epochs": 2, "ns_exponent": 0},
            {"window": 100, "epochs": 10, "sg": 0},
        ],
    )
    yield "Baskets of 150", baskets(2000, 10, 400, 150, stray=0.5), [{"window": 200, "epochs": 1}]


def real(data):
    for name, file, settings in [
        ("Clicks", "diginetica", [{"min_count": 5}, {"min_count": 5, "sg": 0, "epochs": 10}]),
        ("Reviews", "amazon-video", [{"min_count": 5, "window": 10, "alpha": 0.05}]),
    ]:
        with lzma.open(data.folder / "items" / f"{file}.txt.xz", "rt") as lines:
            yield name, next_item([line.split() for line in lines]), settings


def measure(task, settings, seeds):
    """The mean score and CPU seconds of each of MODELS. They take turns, to share any drift."""
    results = np.zeros((seeds, len(MODELS), 2))
    for seed, which in np.ndindex(results.shape[:2]):
        build, extras = MODELS[which]
        start = time.process_time()
        model = build(task.sentences, seed=seed, **BASE | settings | extras)
        seconds = time.process_time() - start
        with threadpool_limits(1):  # BLAS's threads would spin on, in the next model's CPU time
            results[seed, which] = task.score(model.wv), seconds
    return results.mean(axis=0).T


if __name__ == "__main__":
    parts = {"graphs": graphs, "baskets": shopping, "real": real}
    data, options = parse(__doc__, parts, seeds={"type": int, "default": 3})
    Word2Vec(graph(1000, 10, 5, 40).sentences, **BASE)  # compiles
    header("Corpus", "Settings", "Stock", "Plain", "Default", "Speed, plain", "Speed, default")
    for part in options.only:
        for name, task, grid in parts[part](data):
            for settings in grid:
                scores, (stock, *ours) = measure(task, settings, options.seeds)
                label = ", ".join(f"{key}={value}" for key, value in settings.items())
                row(name, f"`{label}`", *scores, *(f"{stock / each:.1f}x" for each in ours))
