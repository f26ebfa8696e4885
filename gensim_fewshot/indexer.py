"""`AnnoyIndexer`: approximate `most_similar` that follows the vectors as they change."""

import contextlib
import io
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gensim.models import Word2Vec
from typing_extensions import Self

from ._util.jit import Array
from ._util.linalg import fingerprints, row_norms
from .files.side_files import naming_errors
from .files.staging import finish, open_output
from .keyedvectors import KeyedVectors
from .model.gate import Gate, reads, writes
from .model.rows import Version, free_rows
from .text.reading import PathLike, name_of, open_bytes

_FORMAT = 1


class _Match(NamedTuple):
    """How the index's items lay among the rows, when so many had been `written` in a `version`."""

    version: Version
    written: int
    rows: Array  # by item; -1 if no row has its vector any more
    others: Array  # the rows that no item stands for


class AnnoyIndexer:
    """Pass one as `most_similar(..., indexer=...)`. Needs the `annoy` extra.

    An annoy index cannot change, so rows written since it was built are searched exactly beside
    it, and every score comes from the live vectors. It is rebuilt once many rows have been written
    or removed, as after training.

    Parameters
    ----------
    model : KeyedVectors or Word2Vec
    num_trees : int
        More trees find more of the true neighbours, and take longer to build and to search.
    """

    def __init__(self, model: KeyedVectors | Word2Vec, num_trees: int = 20) -> None:
        if num_trees < 1:
            raise ValueError(f"num_trees must be at least 1, not {num_trees}.")
        self._start(model, num_trees)
        self._build()

    def _start(self, model: KeyedVectors | Word2Vec, num_trees: int) -> None:
        if not isinstance(getattr(model, "wv", model), KeyedVectors):
            raise ValueError(
                f"Expected our KeyedVectors or Word2Vec, but got {type(model).__name__}. "
                "Convert gensim's with KeyedVectors.from_gensim."
            )
        self.model, self.num_trees = model, num_trees
        self._building = threading.Lock()
        self._match: _Match | None = None

    @property
    def _gate(self) -> Gate:
        return self.model.wv._gate

    def _live(self) -> Array:
        wv = self.model.wv
        return wv.vectors[: len(wv) - free_rows(wv)]

    @reads
    def _build(self) -> None:
        vectors = self._live()
        index = _new_index(vectors.shape[1])
        index.set_seed(1)
        for row, vector in enumerate(vectors):
            index.add_item(row, vector.tolist())
        index.build(self.num_trees, n_jobs=1)
        self._index, self._marks = index, fingerprints(vectors)
        self._follow(self._marks)

    def _follow(self, marks: Array) -> _Match:
        """Items are known by their vectors, so that rows may move, and keys may be of any kind."""
        _, items, found = np.intersect1d(self._marks, marks, return_indices=True)
        rows, version = np.full(len(self._marks), -1), self.model.wv._changes.version
        rows[items] = found
        others = np.delete(np.arange(len(marks)), found)
        self._match = _Match(version, len(version.rows), rows, others)
        return self._match

    def _current(self) -> tuple[Any, _Match]:
        wv = self.model.wv
        with self._building:
            match = self._match
            if match is None or match.version is not wv._changes.version:
                match = self._follow(fingerprints(self._live()))
            gone = len(match.rows) - (len(wv) - len(match.others))
            unindexed = len(match.others) + len(match.version.rows) - match.written
            # Exact search is what a few rows can afford, but not what all rows may come to.
            if unindexed > min(max(1000, len(wv) // 20), len(wv) - 1) or 2 * gone > len(match.rows):
                self._build()
            return self._index, self._match or match

    @reads
    def most_similar(self, vector: Array, num_neighbors: int) -> list[tuple[Any, float]]:
        """The nearest keys to a vector, with their cosines."""
        wv, (index, match) = self.model.wv, self._current()
        written, asked = np.array(match.version.rows[match.written :], int), num_neighbors
        while True:
            found = match.rows[index.get_nns_by_vector(vector.tolist(), asked)]
            found = found[(found >= 0) & ~np.isin(found, written)]
            if len(found) >= num_neighbors or asked >= len(match.rows):
                break
            asked *= 2
        rows = np.unique(np.concatenate([found, written, match.others]))
        near = wv.vectors[rows]
        scores = near @ vector / row_norms(near) / row_norms(vector[None])
        best = np.argsort(-scores, kind="stable")[:num_neighbors]
        return [(wv.index_to_key[rows[i]], float(scores[i])) for i in best]

    def save(self, path: PathLike) -> None:
        """Write the index as one file. The vectors are not in it, so save those too."""
        np.savez(packed := io.BytesIO(), **self._arrays())  # a compressed file cannot seek
        with open_output(path) as file:
            file.write(packed.getbuffer())

    @classmethod
    def load(cls, path: PathLike, model: KeyedVectors | Word2Vec) -> Self:
        """Open an index for the vectors that it was built on. Some may have changed since."""
        result, name = object.__new__(cls), name_of(path)
        result._start(model, 1)
        finish(path)
        advice = "It should be a file that AnnoyIndexer.save wrote. If so, build the index again."
        with open_bytes(path, unzip=False) as file, naming_errors(name, advice):
            arrays = dict(np.load(file, allow_pickle=False))
            version, _, width = arrays["settings"].tolist()
        if version > _FORMAT:
            raise ValueError(f"{name} is of a later version. Upgrade gensim-fewshot.")
        result._restore(arrays)
        if width != model.wv.vector_size or not (result._matched() or not len(arrays["marks"])):
            raise ValueError(
                f"{name} was built on other vectors, or on these before more training. "
                "Build a new index with AnnoyIndexer(model)."
            )
        return result

    @reads
    def _matched(self) -> bool:
        return bool((self._follow(fingerprints(self._live())).rows >= 0).any())

    @writes  # annoy moves an index to the file that it saves, which no search may be reading
    def _arrays(self) -> dict[str, Any]:
        index, _ = self._current()
        with _scratch() as path:
            index.save(str(path))
            data = np.fromfile(path, np.uint8)
        settings = np.array([_FORMAT, self.num_trees, index.f])
        return {"settings": settings, "index": data, "marks": self._marks}

    def _restore(self, arrays: dict[str, Any]) -> None:
        _, self.num_trees, width = arrays["settings"].tolist()
        self._index, self._marks = _new_index(width), arrays["marks"]
        with _scratch() as path:
            arrays["index"].tofile(path)
            if len(self._marks):
                self._index.load(str(path))

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, **self._arrays()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start(state["model"], 1)
        self._restore(state)


def _new_index(width: int) -> Any:
    try:
        from annoy import AnnoyIndex
    except ImportError:
        raise ImportError('This needs annoy: pip install "annoy>=1.17"') from None
    return AnnoyIndex(width, "angular")


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    """annoy reads and writes only named files. It maps them, which outlasts their removal."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder, "index")
