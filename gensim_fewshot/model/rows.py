"""The one way in which vectors change: `write` for some rows, or `assign` for an attribute.

Both wait for readers, keep the parts consistent, and note the change in the `Version`.
"""

import copy
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Number
from typing import Any, Protocol, TypeVar

import numpy as np

from .._util.jit import Array
from .._util.linalg import row_norms
from ..corpus.chunks import rows_of
from ..files.schema import INFERRED, PREFIX
from ..nonce.guesser import Guesser
from ..text.matching import Matcher
from ..training.sampling import ALWAYS
from . import order
from .gate import Gate, reads, takes_turn, writes

KEY_TYPES = (str, int, np.integer)
COPIED = ("index_to_key", "key_to_index", "vectors_lockf", "lifecycle_events")  # for a new owner
_LAYOUT = ("vectors", "index_to_key", "key_to_index", "expandos")
_LOGGED = 100_000  # more writes than rows, after which indexes start afresh and the log is dropped
_DEFAULTS = {"count": 1, "sample_int": ALWAYS}  # so that an added word can be trained


@dataclass
class Version:
    """What has changed, so that indexes can catch up. A new one means that anything may have."""

    rows: list[int] = field(default_factory=list)  # added or rewritten since, in order
    evidence: int = 0  # rises with each change that could alter a guess, as adding guesses cannot
    numbered: bool | None = None  # whether any key is a number; None until asked
    guesser: tuple[int, Guesser] | None = None  # and the evidence that it was made for
    matcher: tuple[int, Matcher] | None = None  # and how many of `rows` it has seen


@dataclass
class Changes:
    """What the write path keeps for one set of vectors. It is never saved or copied."""

    version: Version = field(default_factory=Version)
    buffers: dict[str, tuple[Array, Array]] = field(default_factory=dict)  # and the view in use
    lent: int = 0  # how many rows of the matrix a snapshot may still be reading


class Vectors(Protocol):
    """What this folder needs of our `KeyedVectors`."""

    vectors: Array
    vector_size: int
    vectors_lockf: Array
    norms: Array | None
    index_to_key: list[Any]
    key_to_index: dict[Any, int]
    expandos: dict[str, Array]
    next_index: int
    fewshot_parts: dict[str, Any]
    allocate_vecattrs: Callable[..., None]
    _gate: Gate
    _changes: Changes
    _word_order: order.Order

    def __len__(self) -> int: ...


Ours = TypeVar("Ours", bound=Vectors)


class _Buffer(np.ndarray):
    """Memory that its owner rewrites in place, and that other vectors therefore must not share."""


def _in_buffer(array: Any) -> bool:
    return isinstance(array, _Buffer) or (isinstance(array, np.ndarray) and _in_buffer(array.base))


def any_number(keys: Iterable[Any]) -> bool:
    return any(issubclass(kind, Number) for kind in set(map(type, keys)))


def locks_of(wv: Vectors, rows: Array | None = None) -> Array:
    """Each word's factor on its updates. gensim reads `vectors_lockf` modulo its length."""
    locks = np.asarray(getattr(wv, "vectors_lockf", 1), np.float32).ravel()
    return locks[(np.arange(len(wv)) if rows is None else rows) % len(locks)]


def column(wv: Vectors, name: str, dtype: type) -> Array:
    """A copy of a per-word attribute. Rows that stock gensim added without padding it read as 0."""
    values: Array = np.zeros(len(wv), dtype)
    stored = wv.expandos.get(name, values)[: len(wv)]
    values[: len(stored)] = stored
    return values


def assign(wv: Vectors, name: str, value: Any) -> None:
    # Setting `norms` to None is how gensim says that it has changed the matrix in place.
    moved = name == "vectors" or (name == "norms" and value is None)
    if not (moved or name in _LAYOUT or name.startswith(PREFIX)):
        object.__setattr__(wv, name, value)
        return
    with wv._gate.alone():
        if name in _LAYOUT:
            check_idle(wv)
        object.__setattr__(wv, name, value.copy() if moved and _in_buffer(value) else value)
        if moved:
            vars(wv)["norms"], wv._changes.buffers = None, {}
        if moved or name in _LAYOUT:
            wv._changes.version = Version()
        wv._changes.version.evidence += 1


def check_idle(wv: Vectors) -> None:
    """Other threads wait for training, so only the corpus's own code can get here in it."""
    if wv._gate.training is not None:
        raise RuntimeError(
            "The vectors cannot change while an epoch is reading its corpus. "
            "Change them in a callback, or after train returns."
        )


@reads
def frozen_state(wv: Vectors) -> dict[str, Any]:
    """The attributes as they are now, which no later write will reach."""
    state = {k: v for k, v in vars(wv).copy().items() if k not in ("_gate", "_changes")}
    for name in state.keys() & COPIED:
        state[name] = copy.copy(state[name])
    state["expandos"] = {name: values.copy() for name, values in wv.expandos.items()}
    wv._changes.lent = len(wv)
    return state | {"norms": None}


def snapshot(wv: Ours) -> Ours:
    """For long work, which must not hold writers up. It shares the matrix."""
    twin = object.__new__(type(wv))
    vars(twin).update(frozen_state(wv))
    return twin


def own_matrix(wv: Ours) -> Ours:
    """Copy a matrix that another object could change, as nothing would tell us of that."""
    if getattr(wv.vectors, "mode", None) != "r":  # a read-only map
        vars(wv)["vectors"] = _grown(wv, "vectors", wv.vectors, len(wv.vectors))
    return wv


@takes_turn
def add_vectors(
    wv: Vectors,
    keys: Any,
    weights: Any,
    extras: Mapping[str, Any] | None = None,
    replace: bool = False,
) -> None:
    """Add vectors, all or none. A repeated key's first counts, or with `replace` its last."""
    if isinstance(keys, KEY_TYPES):
        keys, weights = [keys], np.reshape(weights, (1, -1))
    keys = list(keys)
    if not keys:
        return
    with np.errstate(over="ignore"):
        vectors = np.asarray(weights).astype(wv.vectors.dtype, copy=False)
    if vectors.shape != (len(keys), wv.vector_size):
        raise ValueError(
            f"Expected {len(keys)} vector(s) of size {wv.vector_size}, "
            f"but got an array of shape {vectors.shape}."
        )
    if not np.isfinite(vectors).all():
        bad = keys[np.argmin(np.isfinite(vectors).all(axis=1))]
        raise ValueError(f"The vector for {bad!r} holds NaN or infinity.")
    columns = {}
    for name, values in (extras or {}).items():
        kind = wv.expandos[name].dtype if name in wv.expandos else None
        fixed = name in _DEFAULTS or (kind is not None and kind.kind in "mM")
        columns[name] = np.asarray(values, kind if fixed else None)
        if columns[name].dtype.kind in "SU":  # these have a fixed width, and would cut later ones
            columns[name] = np.asarray(values, object)
        if columns[name].shape != (len(keys),):
            raise ValueError(f"extras[{name!r}] needs one value for each of {len(keys)} keys.")

    places: dict[Any, int] = {}
    for place, key in enumerate(keys):
        if replace or not (key in places or key in wv.key_to_index):
            places[key] = place
    chosen = list(places.values()) if len(places) < len(keys) else slice(None)
    if places:
        write(wv, list(places), vectors[chosen], {n: v[chosen] for n, v in columns.items()})


@writes
def write(wv: Vectors, keys: Sequence[Any], vectors: Array, columns: Mapping[str, Array]) -> None:
    """Store checked vectors under distinct keys, old or new."""
    check_idle(wv)
    rows = rows_of(keys, wv.key_to_index)
    leaving, heirs = _unshared(wv, keys, rows)
    rows[leaving] = -1
    new = [keys[i] for i in np.flatnonzero(rows < 0).tolist()]
    before = len(wv)
    start = before - free_rows(wv)
    size = max(before, start + len(new))
    rows[rows < 0] = range(start, start + len(new))

    # Allocate everything first, so that running out of memory changes nothing.
    if rows.min() < wv._changes.lent:
        wv._changes.buffers.pop("vectors", None)
        wv._changes.lent = 0
    matrix = _grown(wv, "vectors", wv.vectors, size)
    attributes = {name: np.zeros(0, values.dtype) for name, values in columns.items()}
    attributes.update(wv.expandos)
    for name, values in attributes.items():
        if name in columns and not _holds(values.dtype, columns[name]):
            values = values.astype(np.result_type(values, columns[name]))
        attributes[name] = _grown(wv, "." + name, values, size)
        attributes[name][start : start + len(new)] = _DEFAULTS.get(name, 0)
    norms = None
    if wv.norms is not None and len(wv.norms) == before:
        norms = _grown(wv, "norms", wv.norms, size)
    if len(getattr(wv, "vectors_lockf", ())) == before > 1:
        wv.vectors_lockf = _grown(wv, "locks", wv.vectors_lockf, size)
        wv.vectors_lockf[before:] = 1

    # Rows before keys, for programs that read the attributes themselves.
    matrix[rows] = vectors
    if norms is not None:
        norms[rows] = row_norms(matrix[rows])
    if INFERRED in attributes:
        attributes[INFERRED][rows] = False
    for name, values in columns.items():
        attributes[name][rows] = values
    vars(wv).update(vectors=matrix, expandos=attributes, norms=norms)
    wv.index_to_key[start : start + len(new)] = new
    wv.key_to_index.update(zip(new, range(start, size), strict=False))
    wv.next_index = start + len(new)
    for row, key in heirs.items():
        wv.index_to_key[row] = key
    if leaving or len(wv._changes.version.rows) > size + _LOGGED:
        wv._changes.version = Version()
    version = wv._changes.version
    version.rows += rows.tolist()
    version.evidence += not np.all(columns.get(INFERRED, False))
    if any_number(new):
        version.numbered = True


def _holds(kind: Any, values: Array) -> bool:
    """Whether a column of this dtype can take the values without changing them."""
    if np.can_cast(values.dtype, kind) or values.dtype.kind == kind.kind == "f":
        return True
    with np.errstate(invalid="ignore"):
        return values.dtype != object and np.array_equal(values.astype(kind), values)


def shared_keys(wv: Vectors) -> dict[Any, int]:
    """The keys that share a row which `index_to_key` lists under another, as spaCy's do."""
    if len(wv.key_to_index) <= len(wv) - free_rows(wv):
        return {}
    return {key: row for key, row in wv.key_to_index.items() if wv.index_to_key[row] != key}


def _unshared(wv: Vectors, keys: Sequence[Any], rows: Array) -> tuple[list[int], dict[int, Any]]:
    """Which of `keys` must leave their rows to others, and the keys that those rows then go by."""
    if rows.max() < 0 or not (shared := shared_keys(wv)):
        return [], {}
    given, heirs = set(keys), {}
    for key, row in reversed(shared.items()):
        if key not in given and wv.index_to_key[row] in given:
            heirs[row] = key
    pairs = enumerate(zip(keys, rows.tolist(), strict=True))
    return [i for i, (key, row) in pairs if key in shared or row in heirs], heirs


def free_rows(wv: Vectors) -> int:
    """How many rows of `KeyedVectors(size, count)` are still unused."""
    if wv.next_index < len(wv) and wv.index_to_key[wv.next_index] is None:
        return len(wv) - wv.next_index if wv.index_to_key[-1] is None else 0
    return 0


def _grown(wv: Vectors, name: str, array: Array, size: int) -> Array:
    """A writable array of `size` rows that starts as `array` does, with room to grow."""
    buffers = wv._changes.buffers
    buffer, view = buffers.get(name, (array, None))
    # Any other array may be mapped, borrowed or shared with another object.
    if view is not array or len(buffer) < size:
        buffer = _Buffer((size + size // 4 + 16, *array.shape[1:]), array.dtype)
        buffer[: min(len(array), size)] = array[:size]
    buffer[len(array) : size] = 0
    buffers[name] = buffer, np.asarray(buffer[:size])
    return buffers[name][1]


def own_output(wv: Vectors, name: str, matrix: Array) -> Array:
    """A model's output matrix, in memory that may be rewritten in place until `lend_outputs`."""
    return _grown(wv, "model." + name, matrix, len(matrix))


def lend_outputs(wv: Vectors) -> None:
    for name in list(wv._changes.buffers):
        if name.startswith("model."):
            wv._changes.buffers.pop(name, None)


@writes
def remove(wv: Vectors, keys: Sequence[Any]) -> None:
    """Drop distinct keys, all of which are there, and the rows that no other key shares."""
    check_idle(wv)
    wv.allocate_vecattrs()
    rows = rows_of(keys, wv.key_to_index)
    leaving, heirs = _unshared(wv, keys, rows)
    kept = np.delete(np.arange(len(wv) - free_rows(wv)), np.delete(rows, leaving))
    select(wv, kept, heirs, set(keys))


@writes
def select(
    wv: Vectors, rows: Array, names: Mapping[int, Any] = {}, without: Container[Any] = ()
) -> None:
    """Keep these rows, in this order: some under other `names`, and `without` some shared keys."""
    places = np.full(len(wv), -1)
    places[rows] = np.arange(len(rows))
    shared = {key: int(places[row]) for key, row in shared_keys(wv).items() if key not in without}
    if len(wv.vectors):
        wv.vectors = wv.vectors[rows]
        wv._word_order = order.after(wv._word_order, rows)
    if len(getattr(wv, "vectors_lockf", ())) == len(wv) > 1:
        # A single lock would apply to every later word too.
        wv.vectors_lockf = wv.vectors_lockf[rows] if len(rows) > 1 else np.ones(1, np.float32)
    wv.expandos = {name: values[rows] for name, values in wv.expandos.items()}
    keys = [names.get(row, wv.index_to_key[row]) for row in rows.tolist()]
    set_keys(wv, keys, {key: row for key, row in shared.items() if row >= 0})


@writes
def set_keys(wv: Vectors, keys: Iterable[Any], shared: Mapping[Any, int] = {}) -> None:
    wv.index_to_key = list(keys)
    wv.key_to_index = dict(zip(wv.index_to_key, range(len(wv)), strict=True))
    wv.key_to_index.update(shared)
    wv.next_index = len(wv)
