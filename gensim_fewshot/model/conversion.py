"""Make our vectors from gensim's, and convert them from and to the word2vec format."""

import copy
import logging
import os
from typing import IO, Any

import numpy as np
from gensim.models import keyedvectors as stock

from ..corpus.chunks import rows_of
from ..files import gensim_format
from ..files.schema import PREFIX, STAND_IN, TOKENIZER, migrate
from ..files.staging import open_output
from ..files.word2vec_format import VectorFile, check_keys, write_rows
from ..text.reading import PathLike, is_path
from .gate import takes_turn
from .rows import COPIED, Ours, Vectors, free_rows, locks_of, set_keys, shared_keys, snapshot

logger = logging.getLogger(__name__)

_WRITE_ROWS = 4096
_SHARED = ("vectors", "next_index")


def borrow(cls: type[stock.KeyedVectors], vectors: Any) -> Any:
    """Vectors of our class that share the matrix of gensim's, or of a model's."""
    source = getattr(vectors, "wv", getattr(vectors, "kv", vectors))
    if not isinstance(source, stock.KeyedVectors):
        raise ValueError(f"Expected gensim's KeyedVectors, but got {type(vectors).__name__}.")
    if any(kind.__name__ == "PoincareKeyedVectors" for kind in type(source).__mro__):
        raise ValueError(
            "These are Poincaré vectors, whose distances are hyperbolic: cosines would give "
            "wrong neighbours. Use gensim.models.poincare for them."
        )
    state = source.__getstate__() if hasattr(source, "_gate") else vars(source)
    if len(state["vectors"]) != len(keys := state["index_to_key"]):
        raise ValueError(f"{len(keys):,} keys do not match {len(state['vectors']):,} vectors.")
    kept = {name: state[name] for name in state if name.startswith(PREFIX) or name in _SHARED}
    kept |= {name: copy.copy(state[name]) for name in COPIED if name in state}
    kept["expandos"] = {name: values.copy() for name, values in state["expandos"].items()}
    migrate(kept)
    result = cls(source.vector_size)
    vars(result).update(kept)
    return _index_all(result)


def copy_tokenizer(source: Any, target: Any) -> None:
    if TOKENIZER in vars(source):
        setattr(target, TOKENIZER, dict(vars(source)[TOKENIZER]))


def _index_all(wv: Ours) -> Ours:
    """Doc2Vec lists its plain integer tags without indexing them."""
    if len(wv.key_to_index) < len(wv):
        rows = {key: row for row, key in enumerate(wv.index_to_key) if key is not None}
        wv.key_to_index = rows | wv.key_to_index
    return wv


def adopt(cls: type[stock.KeyedVectors], loaded: Any, source: Any) -> Any:
    """Take over the vectors of an object that was just loaded, and that nobody else holds."""
    wv = getattr(loaded, "wv", loaded)
    if type(wv) in (stock.KeyedVectors, cls):
        migrate(vars(wv), source)
        gensim_format.convert(wv, cls)
        wv.norms = None  # saved norms can only be stale
    else:
        wv = borrow(cls, loaded)
    if wv.vectors is not None and len(wv.vectors) not in (0, len(wv)):
        raise ValueError(
            f"{source} has {len(wv):,} keys, but its side file has {len(wv.vectors):,} vectors. "
            "They come from different saves."
        )
    wv._part_of = None if wv is loaded else _real_path(source)
    return _index_all(wv)


def _real_path(file: Any) -> str | None:
    return os.path.realpath(os.path.expanduser(file)) if is_path(file) else None


def check_not_source(wv: Vectors, target: Any) -> None:
    if is_path(target) and _real_path(target) == getattr(wv, "_part_of", None):
        raise ValueError(
            f"{target} holds a whole model, and these are only its word vectors. "
            "Save them under another name."
        )


def load_word2vec_format(
    cls: type[stock.KeyedVectors],
    fname: PathLike | IO[bytes],
    fvocab: PathLike | IO[bytes] | None = None,
    binary: bool = False,
    encoding: str = "utf8",
    unicode_errors: str = "strict",
    limit: int | None = None,
    datatype: Any = np.float32,
    no_header: bool = False,
) -> Any:
    """Read word2vec, GloVe (`no_header=True`) or fastText `.vec` vectors, as gensim does."""
    file = VectorFile(fname, encoding, unicode_errors)
    keys, vectors = file.read(binary, no_header, limit, datatype)
    result = cls(vectors.shape[1], dtype=datatype)
    set_keys(result, keys)
    if repeats := len(keys) - len(result.key_to_index):
        logger.warning("%i duplicate words in %s, ignoring all but the first", repeats, fname)
        first = dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
        set_keys(result, dict.fromkeys(keys))
        vectors = vectors[rows_of(result.index_to_key, first)]
    result.vectors = vectors
    counts = ranks = np.arange(len(result), 0, -1)  # gensim's stand-in keeps the order on export
    if fvocab is not None:
        known = VectorFile(fvocab, "utf8", unicode_errors).read_counts()  # as in gensim
        missing = [key for key in result.index_to_key if key not in known]
        if missing and len(missing) == len(result):
            raise ValueError(f"{fvocab} holds none of the words of {fname}.")
        if missing:
            logger.warning("%s lacks %i words, such as %r", fvocab, len(missing), missing[0])
        counts = np.array([known.get(key, 1) for key in result.index_to_key], np.int64)
    # An export writes stand-ins to `fvocab` too, and no long list of real counts equals them.
    made_up = fvocab is None or (len(ranks) > 1_000 and np.array_equal(counts, ranks))
    result.expandos = {"count": counts} | ({STAND_IN: ranks.copy()} if made_up else {})
    message = f"loaded {vectors.shape} matrix of type {vectors.dtype} from {fname}"
    event = {"msg": message, "binary": binary, "encoding": encoding}
    result.add_lifecycle_event("load_word2vec_format", **event)
    return result


def save_word2vec_format(
    wv: Vectors,
    fname: PathLike,
    fvocab: PathLike | None = None,
    binary: bool = False,
    total_vec: int | None = None,
    write_header: bool = True,
    prefix: str = "",
    append: bool = False,
    sort_attr: str = "count",
) -> None:
    """Write the word2vec format, as gensim does. It holds vectors only: nothing fitted."""
    check_not_source(wv, fname)
    wv = snapshot(wv)
    wv.allocate_vecattrs()
    rows = np.arange(len(wv) - free_rows(wv))
    if sort_attr in wv.expandos:
        rows = np.argsort(-wv.expandos[sort_attr][rows].astype(np.float64), kind="stable")
    elif fvocab is not None:
        raise ValueError(f"Cannot store a vocabulary: there is no attribute {sort_attr!r}.")
    keys = [f"{prefix}{wv.index_to_key[row]}" for row in rows.tolist()]
    if shared := shared_keys(wv):  # the format has no way to share a row
        keys, rows = (
            keys + [f"{prefix}{key}" for key in shared],
            np.append(rows, [*shared.values()]),
        )
    check_keys(keys)

    with open_output(fname, append) as file:
        if write_header:
            count = len(keys) if total_vec is None else total_vec
            file.write(f"{count} {wv.vector_size}\n".encode())
        for start in range(0, len(keys), _WRITE_ROWS):
            part = slice(start, start + _WRITE_ROWS)
            write_rows(file, keys[part], wv.vectors[rows[part]], binary)
        if fvocab is not None:
            with open_output(fvocab, append) as vocabulary:
                pairs = zip(keys, wv.expandos[sort_attr][rows].tolist(), strict=True)
                vocabulary.writelines(f"{key} {count}\n".encode() for key, count in pairs)


@takes_turn
def intersect_word2vec_format(
    wv: stock.KeyedVectors,
    fname: PathLike,
    lockf: float = 0.0,
    binary: bool = False,
    encoding: str = "utf8",
    unicode_errors: str = "strict",
) -> None:
    """Take a file's vectors for the words that we have, and set their locks to `lockf`."""
    file = VectorFile(fname, encoding, unicode_errors)
    keys, vectors = file.read(binary, False, None, np.float32, only=wv.key_to_index)
    if vectors.shape[1] != wv.vector_size:
        raise ValueError(f"incompatible vector size {vectors.shape[1]} in file {fname}")
    wv.add_vectors(keys, vectors, replace=True)
    wv.vectors_lockf = locks_of(wv)
    wv.vectors_lockf[rows_of(keys, wv.key_to_index)] = lockf
    message = f"merged {len(keys)} vectors into {wv.vectors.shape} matrix from {fname}"
    wv.add_lifecycle_event("intersect_word2vec_format", msg=message)
