"""`AnnoyIndexer`: approximate `most_similar` that follows the vectors as they change."""

import threading
from typing import Any

import numpy as np
from gensim.models import Word2Vec

from ._util.jit import Array
from ._util.linalg import row_norms
from .keyedvectors import KeyedVectors
from .model.gate import Gate, reads
from .model.rows import free_rows


class AnnoyIndexer:
    """Pass one as `most_similar(..., indexer=...)`. Needs the `annoy` extra.

    An annoy index cannot change, so rows written since it was built are searched exactly beside
    it, and every score comes from the live vectors. It is rebuilt once they are many, or after
    training.

    Parameters
    ----------
    model : KeyedVectors or Word2Vec
    num_trees : int
        More trees find more of the true neighbours, and take longer to build and to search.
    """

    def __init__(self, model: KeyedVectors | Word2Vec, num_trees: int = 20) -> None:
        if not isinstance(getattr(model, "wv", model), KeyedVectors):
            raise ValueError(
                f"Expected our KeyedVectors or Word2Vec, but got {type(model).__name__}. "
                "Convert gensim's with KeyedVectors.from_gensim."
            )
        if num_trees < 1:
            raise ValueError(f"num_trees must be at least 1, not {num_trees}.")
        self.model, self.num_trees = model, num_trees
        self._building = threading.Lock()
        self._build()

    @property
    def _vectors(self) -> KeyedVectors:
        return self.model.wv

    @property
    def _gate(self) -> Gate:
        return self._vectors._gate

    @reads
    def _build(self) -> None:
        wv = self._vectors
        try:
            from annoy import AnnoyIndex
        except ImportError:
            raise ImportError('This needs annoy: pip install "annoy>=1.17"') from None
        index = AnnoyIndex(wv.vectors.shape[1], "angular")
        index.set_seed(1)
        for row in range(len(wv) - free_rows(wv)):
            index.add_item(row, wv.vectors[row].tolist())
        index.build(self.num_trees, n_jobs=1)
        self._built = index, wv._changes.version, len(wv._changes.version.rows)

    @reads
    def most_similar(self, vector: Array, num_neighbors: int) -> list[tuple[Any, float]]:
        """The nearest keys to a vector, with their cosines."""
        wv = self._vectors
        with self._building:
            _, version, seen = self._built
            if wv._changes.version is not version or len(version.rows) - seen > max(
                1000, len(wv) // 20
            ):
                self._build()
            index, version, seen = self._built
        written = version.rows[seen:]
        outdated = sum(row < index.get_n_items() for row in written)  # these waste places
        found = index.get_nns_by_vector(vector.tolist(), num_neighbors + outdated)
        rows = np.unique(np.array(found + written, int))
        near = wv.vectors[rows]
        scores = near @ vector / row_norms(near) / row_norms(vector[None])
        best = np.argsort(-scores, kind="stable")[:num_neighbors]
        return [(wv.index_to_key[rows[i]], float(scores[i])) for i in best]
