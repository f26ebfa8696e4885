"""gensim's `KeyedVectors`, with writes that are cheap and leave every part consistent."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from gensim.models import keyedvectors as stock

from .corpus.sources import rows_of
from .jit import Array
from .vectors import row_norms

INFERRED = "fewshot_inferred"  # a per-word attribute: the vector was guessed, not trained
_KEY_TYPES = (str, int, np.integer)
_DEFAULTS = {"count": 1, "sample_int": 2**32 - 1}  # so that an added word can be trained


def locks_of(wv: Any) -> Array:
    """Each word's factor on its updates. gensim reads `vectors_lockf` modulo its length."""
    locks = np.asarray(getattr(wv, "vectors_lockf", 1), np.float32).ravel()
    return locks[np.arange(len(wv)) % len(locks)]


class Changes:
    """A log that lets indexes catch up. A new log means that every row may have changed."""

    def __init__(self) -> None:
        self.rows: list[int] = []  # added or rewritten, in order
        self.given = 0  # how many of them were not guesses


class VectorStore(stock.KeyedVectors):
    """The part of `KeyedVectors` that gensim also has, without its traps."""

    vectors: Array
    norms: Array | None
    index_to_key: list[Any]
    key_to_index: dict[Any, int]
    expandos: dict[str, Array]
    next_index: int

    # Never saved: these attributes are made again on demand.
    _TRANSIENT: tuple[str, ...] = ("_buffers", "_changes", "_seen")
    _old_rows: Array | None = None  # after rows have moved: where each was, for a model to follow

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._TRANSIENT}

    @property
    def changes(self) -> Changes:
        self._notice_edits()
        if "_changes" not in vars(self):
            self._changes = Changes()
        return self._changes

    def __copy__(self) -> Self:
        """Share the matrix until either side writes."""
        self.__dict__.pop("_buffers", None)
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__getstate__())
        twin.index_to_key, twin.key_to_index = self.index_to_key.copy(), self.key_to_index.copy()
        twin.expandos = {name: values.copy() for name, values in self.expandos.items()}
        return twin

    def _glance(self) -> tuple[int, int, bytes]:
        return id(self.vectors), id(self.index_to_key), self.vectors[:4].tobytes()

    def _notice_edits(self) -> None:
        """Catch rebound attributes, and training by the owner of a matrix that we only borrow."""
        if self.__dict__.setdefault("_seen", now := self._glance()) != now:
            self._forget()
            self._seen = now

    def _forget(self) -> None:
        """Drop all that was derived from the vectors."""
        self.norms = None
        for name in self._TRANSIENT:
            self.__dict__.pop(name, None)

    def fill_norms(self, force: bool = False) -> None:
        """Compute the vectors' lengths. Pass `force=True` after editing `vectors` directly."""
        if force:
            self._forget()
        self._notice_edits()
        if self.norms is None or len(self.norms) != len(self.vectors):
            self.norms = row_norms(self.vectors)

    def __getitem__(self, key_or_keys: Any) -> Array:
        if type(key_or_keys) is str:
            return self.get_vector(key_or_keys)
        return super().__getitem__(key_or_keys)

    def get_vector(self, key: Any, norm: bool = False) -> Array:
        row = self.key_to_index.get(key)
        if norm or row is None:
            vector: Any = super().get_vector(key, norm)
        else:
            vector = self.vectors[row]
        # Our own buffer is rewritten in place, which must not reach a vector fetched earlier.
        if "_buffers" in self.__dict__:
            vector = vector.copy()
        vector.setflags(False)
        return vector

    @staticmethod
    def cosine_similarities(vector_1: Array, vectors_all: Array) -> Array:
        query, others = np.asarray(vector_1), np.asarray(vectors_all)
        return np.asarray(others @ (query / row_norms(1.0 * query[None])) / row_norms(1.0 * others))

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: Any = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        if indexer is not None and topn and not (clip_start or clip_end or restrict_vocab):
            items = [*stock._ensure_list(positive), *stock._ensure_list(negative)]
            keys = [item[0] if isinstance(item, tuple | list) else item for item in items]
            asked = {
                self.index_to_key[self.get_index(k)] for k in keys if isinstance(k, _KEY_TYPES)
            }
            found = super().most_similar(
                positive, negative, int(topn) + len(asked), indexer=indexer
            )
            return [pair for pair in found if pair[0] not in asked][: max(topn, 0)]
        if topn and self._free_rows():
            clip_end = min(clip_end or len(self), self.next_index)
            restrict_vocab = restrict_vocab and min(restrict_vocab, self.next_index)
        return super().most_similar(positive, negative, topn, clip_start, clip_end, restrict_vocab)

    def unit_normalize_all(self) -> None:
        if isinstance(self.vectors, np.memmap) or not self.vectors.flags.writeable:
            self.vectors = np.array(self.vectors)
        self.vectors /= row_norms(self.vectors)[:, None]
        self._forget()

    def add_vector(self, key: Any, vector: Array) -> int:
        """Add one vector and return its row. An existing key keeps its vector."""
        self.add_vectors([key], [vector])
        return self.key_to_index[key]

    def __setitem__(self, keys: Any, weights: Any) -> None:
        if not isinstance(keys, list):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        self.add_vectors(keys, weights, replace=True)

    def add_vectors(
        self,
        keys: Any,
        weights: Any,
        extras: Mapping[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        """Add vectors, all or none. A repeated key's first counts, or with `replace` its last."""
        if isinstance(keys, _KEY_TYPES):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        keys = list(keys)
        if not keys:
            return
        with np.errstate(over="ignore"):
            vectors = np.asarray(weights).astype(self.vectors.dtype, copy=False)
        if vectors.shape != (len(keys), self.vector_size):
            raise ValueError(
                f"Expected {len(keys)} vector(s) of size {self.vector_size}, "
                f"but got an array of shape {vectors.shape}."
            )
        if not np.isfinite(vectors).all():
            bad = keys[np.argmin(np.isfinite(vectors).all(axis=1))]
            raise ValueError(f"The vector for {bad!r} holds NaN or infinity.")
        columns = {}
        for name, values in (extras or {}).items():
            kind = self.expandos[name].dtype if name in self.expandos else None
            columns[name] = np.asarray(values, kind)
            if columns[name].shape != (len(keys),):
                raise ValueError(f"extras[{name!r}] needs one value for each of {len(keys)} keys.")

        places: dict[Any, int] = {}
        for place, key in enumerate(keys):
            if replace or not (key in places or key in self.key_to_index):
                places[key] = place
        chosen = list(places.values()) if len(places) < len(keys) else slice(None)
        if places:
            self._write(list(places), vectors[chosen], {n: v[chosen] for n, v in columns.items()})

    def _write(self, keys: Sequence[Any], vectors: Array, columns: Mapping[str, Array]) -> None:
        """Store checked vectors under distinct keys, old or new."""
        changes = self.changes
        new = [key for key in keys if key not in self.key_to_index]
        before = len(self)
        start = before - self._free_rows()
        size = max(before, start + len(new))

        # Allocate everything first, so that running out of memory changes nothing.
        matrix = self._grown("vectors", self.vectors, size)
        attributes = {name: np.zeros(0, values.dtype) for name, values in columns.items()}
        attributes.update(self.expandos)
        for name, values in attributes.items():
            attributes[name] = self._grown("." + name, values, size)
            attributes[name][start : start + len(new)] = _DEFAULTS.get(name, 0)
        norms = None
        if self.norms is not None and len(self.norms) == before:
            norms = self._grown("norms", self.norms, size)
        if len(getattr(self, "vectors_lockf", ())) == before > 1:
            self.vectors_lockf: Array = self._grown("locks", self.vectors_lockf, size)
            self.vectors_lockf[before:] = 1

        self.vectors, self.expandos, self.norms = matrix, attributes, norms
        self.index_to_key[start : start + len(new)] = new
        self.key_to_index.update(zip(new, range(start, size), strict=False))
        self.next_index = start + len(new)
        rows = rows_of(keys, self.key_to_index)
        matrix[rows] = vectors
        if norms is not None:
            norms[rows] = row_norms(matrix[rows])
        if INFERRED in attributes:
            attributes[INFERRED][rows] = False
        for name, values in columns.items():
            attributes[name][rows] = values
        self._seen = self._glance()
        changes.rows += rows.tolist()
        changes.given += len(rows) - int(np.sum(columns.get(INFERRED, 0)))

    def _free_rows(self) -> int:
        """How many rows of `KeyedVectors(size, count)` are still unused."""
        if self.next_index < len(self) and self.index_to_key[self.next_index] is None:
            return len(self) - self.next_index if self.index_to_key[-1] is None else 0
        return 0

    def _grown(self, name: str, array: Array, size: int) -> Array:
        """A writable array of `size` rows that starts as `array` does, with room to grow."""
        buffers = self.__dict__.setdefault("_buffers", {})
        buffer, view = buffers.get(name, (None, None))
        # Any other array may be mapped, borrowed or shared with another object.
        if view is not array or len(buffer) < size:
            buffer = np.zeros((size + size // 4 + 16, *array.shape[1:]), array.dtype)
            buffer[: min(len(array), size)] = array[:size]
        buffers[name] = buffer, buffer[:size]
        return np.asarray(buffers[name][1])

    def resize_vectors(self, seed: int = 0) -> None:
        if 1 < len(getattr(self, "vectors_lockf", ())) == len(self.vectors) < len(self):
            added = len(self) - len(self.vectors)
            self.vectors_lockf = np.pad(self.vectors_lockf, (0, added), constant_values=1)
        super().resize_vectors(seed)
        self._forget()

    def sort_by_descending_frequency(self) -> None:
        if len(self):
            self.allocate_vecattrs()
            self._select(np.argsort(self.expandos["count"], kind="stable")[::-1])

    def _select(self, rows: Array) -> None:
        """Keep these rows, in this order."""
        if len(self.vectors):
            self.vectors = self.vectors[rows]
            earlier = np.arange(len(self))
            if self._old_rows is not None:
                earlier = np.pad(
                    self._old_rows, (0, len(self) - len(self._old_rows)), constant_values=-1
                )
            self._old_rows = earlier[rows]
        if len(getattr(self, "vectors_lockf", ())) == len(self) > 1:
            self.vectors_lockf = self.vectors_lockf[rows]
        self.expandos = {name: values[rows] for name, values in self.expandos.items()}
        self._set_keys([self.index_to_key[row] for row in rows.tolist()])

    def _set_keys(self, keys: Iterable[Any]) -> None:
        self.index_to_key = list(keys)
        self.key_to_index = dict(zip(self.index_to_key, range(len(self)), strict=True))
        self.next_index = len(self)
        self._forget()
