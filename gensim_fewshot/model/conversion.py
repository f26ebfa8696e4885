"""Saving, loading and converting vectors."""

import logging
import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from gensim.models import keyedvectors as stock
from typing_extensions import Self

from ..corpus.sources import rows_of
from ..files import gensim_format
from ..files.staging import open_output
from ..files.word2vec_format import VectorFile, check_keys, write_rows
from ..text.reading import PathLike, is_path
from .gate import reads, takes_turn
from .rows import VectorStore, locks_of

logger = logging.getLogger(__name__)

_WRITE_ROWS = 4096


class PersistentVectors(gensim_format.SavesSafely, VectorStore):
    """The part of `KeyedVectors` that reads and writes files."""

    _part_of: str | None = None  # the file of the whole model that these were taken from

    @classmethod
    def from_gensim(cls, vectors: Any) -> Self:
        """Copy gensim's vectors, so that neither side's changes reach the other.

        Takes a `KeyedVectors`, or a model that has one as `wv`. fastText vectors become plain
        ones, for the words in their vocabulary. A matrix mapped read-only is shared.
        """
        result = cls._borrow(vectors)
        result._own_matrix()
        return result

    @classmethod
    def _borrow(cls, vectors: Any) -> Self:
        source = getattr(vectors, "wv", getattr(vectors, "kv", vectors))
        if not isinstance(source, stock.KeyedVectors):
            raise ValueError(f"Expected gensim's KeyedVectors, but got {type(vectors).__name__}.")
        if any(kind.__name__ == "PoincareKeyedVectors" for kind in type(source).__mro__):
            raise ValueError(
                "These are Poincaré vectors, whose distances are hyperbolic: cosines would give "
                "wrong neighbours. Use gensim.models.poincare for them."
            )
        if isinstance(source, VectorStore):
            source = source._snapshot()
        gensim_format.check_format(source, "The model")
        if len(source.vectors) != len(source):
            raise ValueError(f"{len(source):,} keys do not match {len(source.vectors):,} vectors.")
        result = cls(source.vector_size)
        for name, value in vars(source).items():
            if name.startswith(gensim_format.PREFIX):
                setattr(result, name, value)
            elif name in ("index_to_key", "key_to_index", "vectors_lockf", "lifecycle_events"):
                setattr(result, name, value if value is None else value.copy())
        result.expandos = {name: values.copy() for name, values in source.expandos.items()}
        result.__dict__.update(next_index=source.next_index, vectors=source.vectors)
        return result._index_all()

    def _index_all(self) -> Self:
        """Doc2Vec lists its plain integer tags without indexing them."""
        if len(self.key_to_index) < len(self):
            rows = {key: row for row, key in enumerate(self.index_to_key) if key is not None}
            self.key_to_index = rows | self.key_to_index
        return self

    @property
    def wv(self) -> Self:
        """Themselves. gensim's `load` returns a whole model if the file has one; ours does not."""
        return self

    @reads
    def vectors_for_all(
        self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> Self:
        result = super().vectors_for_all(keys, allow_inference, copy_vecattrs)
        result.__class__ = type(self)
        result.fewshot_ranked = getattr(self, "fewshot_ranked", 0) if copy_vecattrs else len(result)
        return result

    def _shell(self) -> Any:
        state = self.__getstate__()
        state.pop("_old_rows", None)
        state.pop("_part_of", None)
        shell = gensim_format.shell(stock.KeyedVectors, state)
        shell.allocate_vecattrs()
        return shell

    def save(self, fname_or_handle: Any, *args: Any, **kwargs: Any) -> None:
        """Save as gensim does, with its options. If this fails, the last save is still whole."""
        self._check_not_source(fname_or_handle)
        super().save(fname_or_handle, *args, **kwargs)

    def _taken_from(self, source: Any) -> Self:
        self._part_of = os.path.realpath(os.path.expanduser(source)) if is_path(source) else None
        return self

    def _check_not_source(self, target: Any) -> None:
        if is_path(target) and os.path.realpath(os.path.expanduser(target)) == self._part_of:
            raise ValueError(
                f"{target} holds a whole model, and these are only its word vectors. "
                "Save them under another name."
            )

    @classmethod
    def load(cls, fname: Any, mmap: str | None = None, *, trusted: bool = False) -> Self:
        """Open vectors saved by gensim or by us; given a whole model, its vectors.

        With `trusted=True` the file may name any class or function, and so run any code.
        """
        return cls._adopt(gensim_format.load(fname, mmap, lambda unpickled: None, trusted), fname)

    @classmethod
    def _adopt(cls, loaded: Any, source: Any) -> Self:
        """Take over the vectors of an object that was just loaded, and that nobody else holds."""
        vectors = getattr(loaded, "wv", loaded)
        gensim_format.check_format(vectors, source)
        if type(vectors) not in (stock.KeyedVectors, cls):
            return cls._borrow(loaded)._taken_from(source)
        gensim_format.convert(vectors, cls)
        vectors._taken_from(None if vectors is loaded else source)
        vectors.norms = None  # saved norms can only be stale
        if vectors.vectors is not None and len(vectors.vectors) not in (0, len(vectors)):
            raise ValueError(
                f"{source} has {len(vectors):,} keys, but its side file has "
                f"{len(vectors.vectors):,} vectors. They come from different saves."
            )
        return vectors._index_all()

    @classmethod
    def load_word2vec_format(
        cls,
        fname: PathLike,
        fvocab: PathLike | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: Any = np.float32,
        no_header: bool = False,
    ) -> Self:
        """Read word2vec, GloVe (`no_header=True`) or fastText `.vec` vectors, as gensim does."""
        file = VectorFile(fname, encoding, unicode_errors)
        keys, vectors = file.read(binary, no_header, limit, datatype)
        result = cls(vectors.shape[1], dtype=datatype)
        result._set_keys(keys)
        if repeats := len(keys) - len(result.key_to_index):
            logger.warning("%i duplicate words in %s, ignoring all but the first", repeats, fname)
            first = dict(zip(reversed(keys), reversed(range(len(keys))), strict=True))
            result._set_keys(dict.fromkeys(keys))
            vectors = vectors[rows_of(result.index_to_key, first)]
        result.vectors = vectors
        counts = np.arange(len(result), 0, -1)  # gensim's stand-in, which keeps the order on export
        if fvocab is not None:
            known = VectorFile(fvocab, "utf8", unicode_errors).read_counts()  # as in gensim
            missing = [key for key in result.index_to_key if key not in known]
            if missing and len(missing) == len(result):
                raise ValueError(f"{fvocab} holds none of the words of {fname}.")
            if missing:
                logger.warning("%s lacks %i words, such as %r", fvocab, len(missing), missing[0])
            counts = np.array([known.get(key, 1) for key in result.index_to_key], np.int64)
        result.expandos["count"], result.fewshot_ranked = counts, 0 if fvocab else len(counts)
        message = f"loaded {vectors.shape} matrix of type {vectors.dtype} from {fname}"
        result.add_lifecycle_event(
            "load_word2vec_format", msg=message, binary=binary, encoding=encoding
        )
        return result

    def save_word2vec_format(
        self,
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
        self._check_not_source(fname)
        wv = self._snapshot()
        wv.allocate_vecattrs()
        rows = np.arange(len(wv) - wv._free_rows())
        if sort_attr in wv.expandos:
            rows = np.argsort(-wv.expandos[sort_attr][rows].astype(np.float64), kind="stable")
        elif fvocab is not None:
            raise ValueError(f"Cannot store a vocabulary: there is no attribute {sort_attr!r}.")
        keys = [f"{prefix}{wv.index_to_key[row]}" for row in rows.tolist()]
        check_keys(keys)

        with open_output(fname, append) as file:
            if write_header:
                count = len(keys) if total_vec is None else total_vec
                file.write(f"{count} {self.vector_size}\n".encode())
            for start in range(0, len(keys), _WRITE_ROWS):
                part = slice(start, start + _WRITE_ROWS)
                write_rows(file, keys[part], wv.vectors[rows[part]], binary)
            if fvocab is not None:
                with open_output(fvocab, append) as vocabulary:
                    pairs = zip(keys, wv.expandos[sort_attr][rows].tolist(), strict=True)
                    vocabulary.writelines(f"{key} {count}\n".encode() for key, count in pairs)

    @takes_turn
    def intersect_word2vec_format(
        self,
        fname: PathLike,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take a file's vectors for the words that we have, and set their locks to `lockf`."""
        file = VectorFile(fname, encoding, unicode_errors)
        keys, vectors = file.read(binary, False, None, np.float32, only=self.key_to_index)
        if vectors.shape[1] != self.vector_size:
            raise ValueError(f"incompatible vector size {vectors.shape[1]} in file {fname}")
        self.add_vectors(keys, vectors, replace=True)
        self.vectors_lockf = locks_of(self)
        self.vectors_lockf[rows_of(keys, self.key_to_index)] = lockf
        message = f"merged {len(keys)} vectors into {self.vectors.shape} matrix from {fname}"
        self.add_lifecycle_event("intersect_word2vec_format", msg=message)
