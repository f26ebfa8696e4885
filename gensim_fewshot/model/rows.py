"""gensim's `KeyedVectors`, with writes that are cheap and leave every part consistent."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Number
from typing import Any

import numpy as np
from gensim.models import keyedvectors as stock
from typing_extensions import Self

from .._util.jit import Array
from .._util.linalg import row_norms, unit
from ..corpus.sources import rows_of
from ..files.gensim_format import PREFIX
from .gate import Gate, reads, takes_turn, writes

INFERRED = "fewshot_inferred"  # a per-word attribute: the vector was guessed, not trained
_KEY_TYPES = (str, int, np.integer)
_LAYOUT = ("vectors", "index_to_key", "key_to_index", "expandos")
_DEFAULTS = {"count": 1, "sample_int": 2**32 - 1}  # so that an added word can be trained


def locks_of(wv: Any) -> Array:
    """Each word's factor on its updates. gensim reads `vectors_lockf` modulo its length."""
    locks = np.asarray(getattr(wv, "vectors_lockf", 1), np.float32).ravel()
    return locks[np.arange(len(wv)) % len(locks)]


def gate_of(wv: Any) -> Gate:
    """gensim's own vectors have no gate, and get one that nobody else holds."""
    return wv._gate if isinstance(wv, VectorStore) else Gate()


class Version:
    """Says what has changed, so that indexes can catch up. A new one means that anything may have.

    Attributes
    ----------
    rows : list
        Those added or rewritten since, in order.
    evidence : int
        Rises with every change that could alter a guess, which adding guesses does not.
    """

    def __init__(self) -> None:
        self.rows: list[int] = []
        self.evidence = 0
        self.numbered: bool | None = None  # whether any key is a number; None until asked
        self.guesser: Any = None


class _Fresh:
    """An attribute made on first use: gensim's objects become ours without `__init__`."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        return self if instance is None else vars(instance).setdefault(self._name, self._make())


class _Buffer(np.ndarray):
    """Memory that its owner rewrites in place, and that other vectors therefore must not share."""


def _in_buffer(array: Any) -> bool:
    return isinstance(array, _Buffer) or (isinstance(array, np.ndarray) and _in_buffer(array.base))


def _any_number(keys: Iterable[Any]) -> bool:
    return any(issubclass(kind, Number) for kind in set(map(type, keys)))


class VectorStore(stock.KeyedVectors):
    """The part of `KeyedVectors` that gensim also has, without its traps.

    Everything changes through `_write`, which stores some rows, or by assigning to an attribute.
    Both wait for readers, and keep the `Version`.
    """

    vectors: Array
    norms: Array | None
    index_to_key: list[Any]
    key_to_index: dict[Any, int]
    expandos: dict[str, Array]
    next_index: int

    _gate, _version, _buffers = _Fresh(Gate), _Fresh(Version), _Fresh(dict)
    _lent = 0  # how many rows of the matrix a snapshot may still be reading
    _TRANSIENT = ("_gate", "_version", "_buffers", "_lent")  # never saved or copied
    _old_rows: Array | None = None  # after rows have moved: where each was, for a model to follow

    def __setattr__(self, name: str, value: Any) -> None:
        # Setting `norms` to None is how gensim says that it has changed the matrix in place.
        moved = name == "vectors" or (name == "norms" and value is None)
        if not (moved or name in _LAYOUT or name.startswith(PREFIX)):
            super().__setattr__(name, value)
            return
        with self._gate.alone():
            if name in _LAYOUT:
                self._check_idle()
            if name == "vectors" and _in_buffer(value):
                value = value.copy()
            super().__setattr__(name, value)
            if moved:
                self.__dict__.update(norms=None, _buffers={})
            if moved or name in _LAYOUT:
                self._version = Version()
            self._version.evidence += 1

    def _check_idle(self) -> None:
        """Other threads wait for training, so only the corpus's own code can get here in it."""
        if self._gate.training is not None:
            raise RuntimeError(
                "The vectors cannot change while an epoch is reading its corpus. "
                "Change them in a callback, or after train returns."
            )

    @reads
    def __getstate__(self) -> dict[str, Any]:
        """The attributes as they are now, which no later write will reach."""
        state = {k: v for k, v in vars(self).copy().items() if k not in self._TRANSIENT}
        for name in (*_LAYOUT[1:], "vectors_lockf", "lifecycle_events"):
            if name in state:
                state[name] = copy.copy(state[name])
        state["expandos"] = {name: values.copy() for name, values in self.expandos.items()}
        self._lent = len(self)
        return state | {"norms": None}

    def _snapshot(self) -> Self:
        """For long work, which must not hold writers up. It shares the matrix."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__getstate__())
        return twin

    def __copy__(self) -> Self:
        twin = self._snapshot()
        twin._own_matrix()
        return twin

    def _own_matrix(self) -> None:
        """Copy a matrix that another object could change, as nothing would tell us of that."""
        if getattr(self.vectors, "mode", None) != "r":  # a read-only map
            self.__dict__["vectors"] = self._grown("vectors", self.vectors, len(self.vectors))

    def fill_norms(self, force: bool = False) -> None:
        """Compute the vectors' lengths. Pass `force=True` after editing `vectors` directly."""
        if force:
            self.norms = None
        if (norms := self.norms) is None or len(norms) != len(self.vectors):
            self._measure()

    @reads
    def _measure(self) -> None:
        self.norms = row_norms(self.vectors)

    def get_index(self, key: Any, default: Any = None) -> Any:
        """A key's row. As in gensim an integer may stand for a row, but not if keys are numbers."""
        if (row := self.key_to_index.get(key)) is not None:
            return row
        if isinstance(key, int | np.integer) and self._is_row(key):
            return key
        if default is None:
            raise KeyError(f"Key '{key}' not present")
        return default

    @reads
    def _is_row(self, number: Any) -> bool:
        if self._version.numbered is None:
            self._version.numbered = _any_number(self.index_to_key)
        return 0 <= number < len(self) and not self._version.numbered

    def __getitem__(self, key_or_keys: Any) -> Array:
        if type(key_or_keys) is str or isinstance(key_or_keys, _KEY_TYPES):
            return self.get_vector(key_or_keys)
        return self._stack(key_or_keys)

    _stack = reads(stock.KeyedVectors.__getitem__)

    def get_vector(self, key: Any, norm: bool = False) -> Array:
        """A copy of a key's vector, which later writes do not change."""
        # Programs call this in tight loops, so it tries without the gate, and checks afterwards.
        gate = self._gate
        stamp = None if norm else gate.stamp
        if stamp is not None:
            try:
                vector = self.vectors[self.key_to_index[key]].copy()
            except LookupError:
                stamp = None
        if stamp is None or gate.stamp is not stamp:
            vector = self._fetch(key, norm)
        vector.setflags(False)
        return vector

    @reads
    def _fetch(self, key: Any, norm: bool) -> Array:
        row = self.get_index(key)
        if not norm:
            return self.vectors[row].copy()
        self.fill_norms()
        assert self.norms is not None
        return self.vectors[row] / self.norms[row]

    # gensim's queries that look more than once.
    closer_than = reads(stock.KeyedVectors.closer_than)
    distances = reads(stock.KeyedVectors.distances)
    doesnt_match = reads(stock.KeyedVectors.doesnt_match)
    get_mean_vector = reads(stock.KeyedVectors.get_mean_vector)
    get_normed_vectors = reads(stock.KeyedVectors.get_normed_vectors)
    get_vecattr = reads(stock.KeyedVectors.get_vecattr)
    most_similar_cosmul = reads(stock.KeyedVectors.most_similar_cosmul)
    most_similar_to_given = reads(stock.KeyedVectors.most_similar_to_given)
    n_similarity = reads(stock.KeyedVectors.n_similarity)
    rank_by_centrality = reads(stock.KeyedVectors.rank_by_centrality)
    relative_cosine_similarity = reads(stock.KeyedVectors.relative_cosine_similarity)
    similarity = reads(stock.KeyedVectors.similarity)
    wmdistance = reads(stock.KeyedVectors.wmdistance)
    allocate_vecattrs = writes(stock.KeyedVectors.allocate_vecattrs)

    # These two swap `key_to_index` while they run, which other threads must not see.
    def evaluate_word_analogies(self, *args: Any, **kwargs: Any) -> Any:
        return super(VectorStore, self._snapshot()).evaluate_word_analogies(*args, **kwargs)

    def evaluate_word_pairs(self, *args: Any, **kwargs: Any) -> Any:
        return super(VectorStore, self._snapshot()).evaluate_word_pairs(*args, **kwargs)

    @writes
    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        super().set_vecattr(key, attr, val)
        self._version.evidence += attr == "count" or attr.startswith(PREFIX)

    @staticmethod
    def cosine_similarities(vector_1: Array, vectors_all: Array) -> Array:
        query, others = np.asarray(vector_1), np.asarray(vectors_all)
        return np.asarray(others @ (query / row_norms(1.0 * query[None])) / row_norms(1.0 * others))

    @reads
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

    @takes_turn
    def unit_normalize_all(self) -> None:
        self.vectors = np.asarray(unit(self.vectors), self.vectors.dtype)

    @takes_turn
    def add_vector(self, key: Any, vector: Array) -> int:
        """Add one vector and return its row. An existing key keeps its vector."""
        self.add_vectors([key], [vector])
        return self.key_to_index[key]

    def __setitem__(self, keys: Any, weights: Any) -> None:
        if not isinstance(keys, list):
            keys, weights = [keys], np.reshape(weights, (1, -1))
        self.add_vectors(keys, weights, replace=True)

    @takes_turn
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

    @writes
    def _write(self, keys: Sequence[Any], vectors: Array, columns: Mapping[str, Array]) -> None:
        """Store checked vectors under distinct keys, old or new."""
        self._check_idle()
        rows = rows_of(keys, self.key_to_index)
        new = [keys[i] for i in np.flatnonzero(rows < 0).tolist()]
        before = len(self)
        start = before - self._free_rows()
        size = max(before, start + len(new))
        rows[rows < 0] = range(start, start + len(new))

        # Allocate everything first, so that running out of memory changes nothing.
        if rows.min() < self._lent:
            self._buffers.pop("vectors", None)
            self._lent = 0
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

        # Rows before keys, for programs that read the attributes themselves.
        matrix[rows] = vectors
        if norms is not None:
            norms[rows] = row_norms(matrix[rows])
        if INFERRED in attributes:
            attributes[INFERRED][rows] = False
        for name, values in columns.items():
            attributes[name][rows] = values
        self.__dict__.update(vectors=matrix, expandos=attributes, norms=norms)
        self.index_to_key[start : start + len(new)] = new
        self.key_to_index.update(zip(new, range(start, size), strict=False))
        self.next_index = start + len(new)
        version = self._version
        version.rows += rows.tolist()
        version.evidence += not np.all(columns.get(INFERRED, False))
        if _any_number(new):
            version.numbered = True

    def _free_rows(self) -> int:
        """How many rows of `KeyedVectors(size, count)` are still unused."""
        if self.next_index < len(self) and self.index_to_key[self.next_index] is None:
            return len(self) - self.next_index if self.index_to_key[-1] is None else 0
        return 0

    def _grown(self, name: str, array: Array, size: int) -> Array:
        """A writable array of `size` rows that starts as `array` does, with room to grow."""
        buffers = self._buffers
        buffer, view = buffers.get(name, (None, None))
        # Any other array may be mapped, borrowed or shared with another object.
        if view is not array or len(buffer) < size:
            buffer = _Buffer((size + size // 4 + 16, *array.shape[1:]), array.dtype)
            buffer[: min(len(array), size)] = array[:size]
        buffer[len(array) : size] = 0
        buffers[name] = buffer, np.asarray(buffer[:size])
        return buffers[name][1]

    @writes
    def resize_vectors(self, seed: int = 0) -> None:
        if 1 < len(getattr(self, "vectors_lockf", ())) == len(self.vectors) < len(self):
            added = len(self) - len(self.vectors)
            self.vectors_lockf = np.pad(self.vectors_lockf, (0, added), constant_values=1)
        super().resize_vectors(seed)

    @writes
    def sort_by_descending_frequency(self) -> None:
        if len(self):
            self.allocate_vecattrs()
            self._select(np.argsort(self.expandos["count"], kind="stable")[::-1])

    @writes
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

    @writes
    def _set_keys(self, keys: Iterable[Any]) -> None:
        self.index_to_key = list(keys)
        self.key_to_index = dict(zip(self.index_to_key, range(len(self)), strict=True))
        self.next_index = len(self)
