"""`AnnoyIndexer`: approximate `most_similar` that follows the vectors as they change."""

from typing import Any

import numpy as np

from .forest import plant
from .jit import Array
from .keyedvectors import KeyedVectors
from .vectors import row_norms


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

    def __init__(self, model: Any, num_trees: int = 20) -> None:
        if not isinstance(getattr(model, "wv", model), KeyedVectors):
            raise ValueError(
                f"Expected our KeyedVectors or Word2Vec, but got {type(model).__name__}. "
                "Convert gensim's with KeyedVectors.from_gensim."
            )
        if num_trees < 1:
            raise ValueError(f"num_trees must be at least 1, not {num_trees}.")
        self.model, self.num_trees = model, num_trees
        self._build(getattr(model, "wv", model))

    def _build(self, vectors: KeyedVectors) -> None:
        self.index = plant(vectors.vectors[: len(vectors) - vectors._free_rows()], self.num_trees)
        self._changes, self._seen = vectors.changes, len(vectors.changes.rows)

    def most_similar(self, vector: Array, num_neighbors: int) -> list[tuple[Any, float]]:
        """The nearest keys to a vector, with their cosines."""
        vectors: KeyedVectors = getattr(self.model, "wv", self.model)
        behind = len(self._changes.rows) - self._seen
        if vectors.changes is not self._changes or behind > max(1000, len(vectors) // 20):
            self._build(vectors)
        written = self._changes.rows[self._seen :]
        outdated = sum(row < self.index.get_n_items() for row in written)  # these waste places
        found = self.index.get_nns_by_vector(vector.tolist(), num_neighbors + outdated)
        rows = np.unique(np.array(found + written, int))
        near = vectors.vectors[rows]
        scores = near @ vector / row_norms(near) / row_norms(vector[None])
        best = np.argsort(-scores, kind="stable")[:num_neighbors]
        return [(vectors.index_to_key[rows[i]], float(scores[i])) for i in best]
