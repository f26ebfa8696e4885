"""On random walks and baskets, the vectors are as good as stock gensim's."""

import runpy
from pathlib import Path

import gensim
import numpy as np
import pytest
from conftest import PLAIN

from gensim_fewshot import Word2Vec

sequences = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "sequences.py"))
graph, baskets = sequences["graph"], sequences["baskets"]

CASES = {
    "node2vec": (lambda: graph(1000, 10, 5, 80), {"window": 10, "vector_size": 64}),
    "tree": (lambda: graph(300, 6, 10, 40), {"window": 10, "hs": 1, "negative": 0, "epochs": 2}),
    "high rate": (lambda: graph(300, 6, 10, 40), {"window": 10, "alpha": 0.2}),
    "one negative for a wide window": (
        lambda: graph(1000, 15, 5, 20, hubs=0.7),
        {"window": 20, "alpha": 0.2, "negative": 1, "ns_exponent": -0.5, "vector_size": 16},
    ),
    "tiny graph": (lambda: graph(34, 2, 2, 20, outside=1), {"epochs": 300}),
    "one short epoch": (lambda: graph(100, 4, 4, 20), {"sample": 0, "alpha": 0.015}),
    "long baskets": (lambda: baskets(1000, 10, 600, 50, stray=0.6), {"window": 60, "epochs": 2}),
}


@pytest.mark.parametrize("name", CASES)
def test_structure_is_recovered_as_well_as_by_gensim(name):
    make, changes = CASES[name]
    task = make()
    settings = {"sg": 1, "min_count": 1, "workers": 1, "vector_size": 32, "epochs": 1} | changes

    def score(build, **extras):
        models = (build(task.sentences, seed=seed, **settings, **extras) for seed in range(3))
        return np.mean([task.score(model.wv) for model in models])

    stock = score(gensim.models.Word2Vec)
    assert stock > 0.3, "there must be something to match"
    assert score(Word2Vec, **PLAIN) > stock - 0.03
    assert score(Word2Vec) > stock - 0.03
