"""Approximate nearest neighbours through annoy, which is an optional extra."""

from importlib.util import find_spec
from typing import Any

from ._util.jit import Array


def have_annoy() -> bool:
    return find_spec("annoy") is not None


def plant(vectors: Array, trees: int) -> Any:
    """An annoy index over the rows of a matrix, by cosine. The same rows give the same index."""
    if not have_annoy():
        raise ImportError('This needs annoy. Install it with: pip install "annoy>=1.17"')
    from annoy import AnnoyIndex

    index = AnnoyIndex(vectors.shape[1], "angular")
    index.set_seed(1)
    for row, vector in enumerate(vectors):
        index.add_item(row, vector.tolist())
    index.build(trees, n_jobs=1)
    return index
